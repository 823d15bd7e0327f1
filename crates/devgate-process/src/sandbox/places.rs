//! Where tools keep their caches, and where people keep their credentials.

use std::path::PathBuf;

use devgate_model::text::decode_lossy;

use crate::environment::Environment;

const TEMPORARY: &[&str] = &["/tmp", "/var/tmp"];

const DEVICES: &[&str] = &[
    "/dev/shm",
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];

/// Never a folder on `PATH`, nor one that holds a tool's settings.
const CACHE_FOLDERS: &[&str] = &[
    "$XDG_CACHE_HOME",
    #[cfg(target_os = "macos")]
    "$HOME/Library/Caches",
    "$CARGO_HOME/registry",
    "$CARGO_HOME/git",
    "$SCCACHE_DIR",
    "$CCACHE_DIR",
    "$HOME/.npm",
    "$npm_config_cache",
    "$NPM_CONFIG_CACHE",
    "$COREPACK_HOME",
    "$PNPM_HOME/store",
    // The versions of pnpm that projects pin, as Corepack keeps them too.
    "$PNPM_HOME/.tools",
    "$pnpm_config_store_dir",
    "$npm_config_store_dir",
    "$XDG_STATE_HOME/pnpm",
    "$YARN_CACHE_FOLDER",
    "$YARN_GLOBAL_FOLDER",
    "$BUN_INSTALL/install/cache",
    "$BUN_INSTALL_CACHE_DIR",
    "$PIP_CACHE_DIR",
    "$UV_CACHE_DIR",
    "$POETRY_CACHE_DIR",
    "$PRE_COMMIT_HOME",
    "$GOPATH/pkg",
    "$GOMODCACHE",
    "$GOCACHE",
    "$GOTMPDIR",
    "$HOME/.m2/repository",
    "$MAVEN_USER_HOME/wrapper",
    "$GRADLE_USER_HOME/.tmp",
    "$GRADLE_USER_HOME/caches",
    "$GRADLE_USER_HOME/daemon",
    "$GRADLE_USER_HOME/jdks",
    "$GRADLE_USER_HOME/native",
    "$GRADLE_USER_HOME/notifications",
    "$GRADLE_USER_HOME/workers",
    "$GRADLE_USER_HOME/wrapper",
];

const CACHE_LOCKS: &[&str] = &["$CARGO_HOME/.package-cache", "$CARGO_HOME/.package-cache-mutate"];

const SECRETS: &[&str] = &[
    "$HOME/.ssh",
    "$HOME/.netrc",
    "$NETRC",
    "$HOME/.git-credentials",
    "$XDG_CONFIG_HOME/git/credentials",
    "$HOME/.config/gh/hosts.yml",
    "$XDG_CONFIG_HOME/gh/hosts.yml",
    "$GH_CONFIG_DIR/hosts.yml",
    "$XDG_CONFIG_HOME/hub",
    "$XDG_CONFIG_HOME/glab-cli",
    "$GLAB_CONFIG_DIR/config.yml",
    "$HOME/.python-gitlab.cfg",
    "$XDG_CONFIG_HOME/tea",
    "$HOME/.tea",
    "$XDG_DATA_HOME/forgejo-cli",
    "$XDG_CONFIG_HOME/.jira",
    "$HOME/.jira.d",
    "$XDG_CONFIG_HOME/linear",
    "$HOME/Library/Application Support/glab-cli",
    "$HOME/Library/Application Support/tea",
];

/// Builds and agents need these, so they are closed only to isolated children.
const OTHER_LOGINS: &[&str] = &[
    "$HOME/.aws",
    "$HOME/.azure",
    "$XDG_CONFIG_HOME/gcloud",
    "$HOME/.kube",
    "$HOME/.docker/config.json",
    "$HOME/.gnupg",
    "$HOME/.pgpass",
    "$HOME/.pypirc",
    "$HOME/.gem/credentials",
    "$HOME/.vault-token",
    "$CLAUDE_CONFIG_DIR/.credentials.json",
    "$CODEX_HOME/auth.json",
    "$GEMINI_CLI_HOME/.gemini/oauth_creds.json",
    "$XDG_DATA_HOME/opencode/auth.json",
];

/// The temporary folders, devices and caches that are `wanted`. Missing caches are created, since
/// a child could not do so itself.
pub fn shared(
    environment: &Environment,
    is_isolated: bool,
    wanted: impl Fn(&PathBuf) -> bool,
) -> Vec<PathBuf> {
    let expand = |templates| expand(environment, templates).filter(&wanted).collect::<Vec<_>>();
    let (folders, locks) = (expand(CACHE_FOLDERS), expand(CACHE_LOCKS));
    // Under a read-only home the tool fails as it would without a sandbox.
    for folder in folders.iter().filter(|folder| !folder.exists()) {
        let _ = std::fs::create_dir_all(folder);
    }
    for lock in locks.iter().filter(|lock| !lock.exists()) {
        let _ = std::fs::File::create_new(lock);
    }
    let temporary = if is_isolated { &[] } else { TEMPORARY };
    [expand(temporary), expand(DEVICES), folders, locks].concat()
}

/// With the links inside those that are folders, as a dotfile manager leaves them.
pub fn secrets(environment: &Environment, is_isolated: bool) -> Vec<PathBuf> {
    let others = if is_isolated { OTHER_LOGINS } else { &[] };
    let places: Vec<_> = expand(environment, SECRETS).chain(expand(environment, others)).collect();
    let entries = places.iter().filter_map(|place| place.read_dir().ok()).flatten().flatten();
    let links: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| path.is_symlink()).collect();
    // `NETRC=/dev/null` is no secret.
    places.into_iter().chain(links).filter(|path| path.is_file() || path.is_dir()).collect()
}

/// The settings of those repositories that keep a token in a remote's address or, as CI checkouts
/// do, in a header.
pub fn git_settings_with_tokens(folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let files =
        folders.iter().flat_map(|folder| [folder.join("config"), folder.join(".git/config")]);
    let holds_token = |line: &str| {
        let address = line.split_once("https://").or_else(|| line.split_once("http://"));
        let authority = address.and_then(|(_, rest)| rest.split('/').next());
        line.contains("extraheader") || authority.is_some_and(|authority| authority.contains('@'))
    };
    files.filter(move |file| {
        std::fs::read(file)
            .is_ok_and(|text| decode_lossy(&text).to_lowercase().lines().any(holds_token))
    })
}

fn expand(environment: &Environment, templates: &[&str]) -> impl Iterator<Item = PathBuf> {
    templates.iter().filter_map(|template| environment.path(template))
}
