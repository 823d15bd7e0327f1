//! Keeps pnpm to the user's store. Unable to write beside that, it would make one in the tree.

use std::path::{Path, PathBuf};

use crate::environment::Environment;

/// Read by pnpm 11.
const VARIABLE: &str = "pnpm_config_store_dir";
/// Read by pnpm 10 and older. npm warns of it, so it is set only where pnpm is in use.
const OLDER_VARIABLE: &str = "npm_config_store_dir";

const USERS_SETTINGS: &[&str] = &[
    "$HOME/.npmrc",
    "$XDG_CONFIG_HOME/pnpm/rc",
    "$XDG_CONFIG_HOME/pnpm/config.yaml",
    "$HOME/Library/Preferences/pnpm/rc",
];

pub fn keep_to_store(environment: &mut Environment, trees: &[PathBuf]) {
    let exported = [VARIABLE, OLDER_VARIABLE, "NPM_CONFIG_STORE_DIR"];
    let exported = exported.iter().find_map(|name| environment.get(name)).map(PathBuf::from);
    let chosen = exported.or_else(|| configured_store(environment));
    let Some(store) = chosen.or_else(|| environment.path("$PNPM_HOME/store")) else { return };
    if trees.iter().any(|tree| has_project(tree)) {
        environment.set(OLDER_VARIABLE, &store);
    }
    environment.set(VARIABLE, store);
}

fn configured_store(environment: &Environment) -> Option<PathBuf> {
    let files = USERS_SETTINGS.iter().filter_map(|file| environment.path(file));
    files.filter_map(|file| std::fs::read_to_string(file).ok()).find_map(|text| {
        let mut settings = text.lines().filter_map(|line| line.split_once(['=', ':']));
        let (_, value) =
            settings.rfind(|(key, _)| ["store-dir", "storeDir"].contains(&key.trim()))?;
        let value = value.trim().trim_matches(['"', '\'']);
        environment.path(&value.replacen("~/", "$HOME/", 1)).filter(|path| path.is_absolute())
    })
}

/// At the root, or in a folder such as `web`.
fn has_project(tree: &Path) -> bool {
    let folders = tree.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    folders.chain([tree.to_owned()]).any(|folder| folder.join("pnpm-lock.yaml").exists())
}
