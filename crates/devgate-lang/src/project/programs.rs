//! The programs that belong to no one language.

use devgate_model::service::ServiceKind;

use super::call::{Call, Wrapper};
use super::ecosystem::{Reading, Script, Tools};
use super::effect::Effect::{self, *};
use super::folder::Folder;

pub const TOOLS: Tools = &[
    (
        Publishes,
        "git push, git tag !-l|--list|--points-at|--sort, docker|podman|buildah push|--push|login, \
         gh|glab|tea|hub create|upload|merge|comment|edit|delete|api,  aws|gcloud|gsutil|az|doctl|kubectl|heroku|fly|flyctl|vercel|netlify, \
         firebase|surge|ansible-playbook|ssh|scp|sftp|lftp|rclone|s3cmd|fastlane, rsync *:*, \
         helm push|install|upgrade, terraform|tofu|terragrunt apply|destroy|plan, \
         pulumi|cdk|sam|serverless|sls|wrangler|railway|kamal|cap|eb up|deploy|publish, \
         goreleaser !check, codecov|codecovcli|coveralls|goveralls|sonar-scanner|cc-test-reporter, \
         sentry-cli|mike, mkdocs gh-deploy|deploy, buf push",
    ),
    (
        Machine,
        "sudo|su|doas|apt|apt-get|aptitude|add-apt-repository|apt-key|dpkg|yum|dnf|apk|pacman, \
         zypper|brew|choco|snap|systemctl|service|sysctl|useradd|adduser|chown|locale-gen|mount, \
         update-alternatives|ldconfig|crontab|conda|mamba|micromamba|nvm|asdf|sdk|ssh-add|gpg, \
         ssh-agent|ssh-keyscan, mise install|use, git config --global|--system",
    ),
    (
        Rewrites,
        "git commit|add|reset|checkout|switch|merge|rebase|stash|apply|am|restore|pull|clean, \
         patch, clang-format -i, shfmt|buf -w, terraform|tofu fmt !-check, dprint ^fmt, \
         taplo fmt|format !--check, codespell|typos -w|--write-changes",
    ),
    (Container, "docker|docker-compose|podman|podman-compose|buildah|kind|minikube|act|vagrant"),
    (
        Network,
        "git clone|fetch|ls-remote, curl|wget, gh|glab|tea|hub, trivy|snyk|grype|osv-scanner|lychee",
    ),
    (Aside, "mkdocs|doxygen|hugo|mdbook|valgrind|commitlint|gitlint|hyperfine, pwsh|powershell"),
    (Watches, "watch|watchexec|entr|nodemon|air"),
    (
        Migrates,
        "psql|createdb|dropdb|createuser|pg_restore|mysql|mariadb|mongosh|mongo|mongorestore, \
         mysqladmin !ping, flyway|liquibase|dbmate|goose|migrate|atlas|sqitch",
    ),
    (
        Lint,
        "shellcheck|yamllint|actionlint|hadolint|markdownlint*|codespell|typos|cspell|vale|zizmor, \
         editorconfig-checker|semgrep|gitleaks|tflint|ansible-lint|reuse, sqlfluff|buf|helm lint",
    ),
    (
        Format,
        "shfmt -d, clang-format --dry-run|-n, dprint check, terraform|tofu|taplo|buf fmt|format",
    ),
    (Test, "bats|prove|shellspec, bazel|bazelisk|swift|zig|dart|flutter|sbt|stack|cabal|dune test"),
    (Inspects, "test|[|[[|grep|egrep|rg|diff|cmp|jq, git diff"),
    (
        Nothing,
        "echo|printf|true|false|:|exit|return|set|unset|export|local|declare|readonly|shift|trap, \
         shopt|cd|pushd|popd|pwd|ls|cat|head|tail|wc|sort|uniq|tr|cut|awk|sed|find|tee|date|sleep, \
         wait|kill|read|which|type|command|uname|whoami|id|nproc|printenv|env|df|du|free|ulimit, \
         basename|dirname|realpath|readlink|mktemp|seq|tput|file|stat|tree|umask|break|continue, \
         git|lcov|genhtml|pg_isready|redis-cli|mysqladmin|nc|wait-for-it*|wait-on|rm|rmdir|yes, \
         sha256sum|md5sum|shasum|lscpu|hostname|getopts|hash|eval",
    ),
];

pub const WRAPPERS: &[Wrapper] = &[
    Wrapper { words: "env|time|nice|nohup|exec|command|stdbuf|setsid", valued: "-u|-n|-C" },
    Wrapper { words: "timeout *", valued: "-k|-s|--signal|--kill-after" },
    Wrapper { words: "xargs", valued: "-n|-I|-P|-L|-d" },
    Wrapper { words: "xvfb-run", valued: "-s|-n|-e|--server-args" },
    Wrapper { words: "mise exec|x", valued: "" },
];

/// What flags say about any program.
pub fn of_flags(call: &Call) -> Option<Effect> {
    let rewrites = "--fix|--fix-only|--write|--apply|--apply-unsafe|--in-place|--autocorrect*|\
                    --auto-correct*|--updateSnapshot|--update-snapshot*|--snapshot-update|--bless";
    let partial = "--changed|--onlyChanged|--only-changed|--changedSince|--affected|--since|\
                   --from-ref|--staged|--lastCommit|--new-from-rev|--testmon|--picked|--dirty";
    [(Rewrites, rewrites), (Watches, "--watch|--watchAll|--looponfail"), (Partial, partial)]
        .into_iter()
        .find(|(_, flags)| call.has(flags))
        .map(|(effect, _)| effect)
}

pub fn only_prints_its_version(call: &Call) -> bool {
    let asks = ["--version", "-version", "-V", "-vV", "version", "--help", "--info"];
    matches!(&call.arguments[..], [only] if asks.contains(&only.as_str()))
}

pub fn read(call: &Call, folder: &Folder) -> Option<Reading> {
    if let Some(kind) = started_service(call) {
        return Some(Starts(kind).into());
    }
    let operands = call.operands("-m|-e|-t");
    if call.is("sh|bash|dash|zsh") && call.has("-c|-ec|-lc|-exc|-euc") {
        let text = call.operands("-o|-eo|-euo").first()?.to_string();
        return Some(vec![Script::new("", text, folder)].into());
    }
    if call.fits("find -exec|-execdir") {
        let start = call.arguments.iter().position(|word| word.starts_with("-exec"))?;
        return Some(
            vec![Script::new("", super::shell::join(&call.arguments[start + 1..]), folder)].into(),
        );
    }
    let is_own = |word: &&str| word.contains("localhost") || word.contains("127.0.0.1");
    let targets = if call.is("mkdir|touch|tee") {
        &operands[..]
    } else if call.is("cp|mv|ln|install|chmod") || call.fits("sed|perl -i*|-pi*") {
        &operands[operands.len().saturating_sub(1)..]
    } else if call.is("rm") && operands.iter().any(|path| path.starts_with(['/', '~'])) {
        &operands[..]
    } else if call.is("curl|wget") && operands.iter().any(is_own) {
        return Some(Inspects.into());
    } else {
        return None;
    };
    let keeps_content = call.is("mkdir|touch|chmod");
    let moves_own_file = call.is("mv") && operands.first().is_some_and(|it| folder.has(it));
    let effects = targets.iter().map(|target| match of_writing(target, folder) {
        Rewrites if keeps_content => Files,

        Files if moves_own_file => Rewrites,
        effect => effect,
    });
    Some(Reading { effects: effects.collect(), ..Reading::default() })
}

/// What writing to a path does.
pub fn of_writing(path: &str, folder: &Folder) -> Effect {
    let is_home = path.starts_with('~') || path.starts_with("$HOME") || path.starts_with("${HOME");
    // A checkout may hold the user's own `.env`, which git does not track.
    let is_local = crate::paths::file_name(path) == ".env";
    if path.starts_with("/dev/") || path.starts_with("$GITHUB_") || path.starts_with("${GITHUB_") {
        Nothing
    } else if is_home
        || path.starts_with('/')
            && !regex::regex!(r"^(/private|/var)?/(tmp|folders)/").is_match(path)
    {
        Machine
    } else if folder.has_file(path) && !is_local {
        Rewrites
    } else {
        Files
    }
}

/// The kind of server that a call starts on CI's machine.
fn started_service(call: &Call) -> Option<ServiceKind> {
    let words = || call.arguments.iter().map(String::as_str);
    if call.fits("docker|podman ^run") {
        return words().find_map(ServiceKind::of_image).filter(|_| call.has("-d|--detach|-d*"));
    }
    if call.is("redis-server|valkey-server|mongod") {
        return server_kind(call.program.trim_end_matches("-server"));
    }
    if !call.fits("sudo|systemctl|service|brew start|restart") {
        return None;
    }
    let units = words().filter_map(|word| word.rsplit('/').next()?.split(['.', '@', '-']).next());
    units.into_iter().find_map(server_kind)
}

/// `mongod` and `mysqld` are servers too.
fn server_kind(name: &str) -> Option<ServiceKind> {
    ServiceKind::named(name).or_else(|| ServiceKind::named(name.strip_suffix('d')?))
}
