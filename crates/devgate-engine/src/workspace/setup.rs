//! What a finished `setup` made, and which changes make that stale.

use std::path::Path;

use devgate_git::Tree;
use devgate_lang::paths;
use devgate_lang::project::Effect;
use devgate_lang::project::judge::judge;
use devgate_model::ids::Commit;
use serde::{Deserialize, Serialize};

use crate::preflight::in_checkout;

#[derive(Serialize, Deserialize)]
pub struct Setup {
    /// Of the command and the copied files.
    pub key: String,
    pub at: Commit,
    /// Patterns for what it made.
    pub made: Vec<String>,
    #[serde(default)]
    pub empty_folders: Vec<String>,
    /// Nothing that it made comes from the project's code.
    #[serde(default)]
    pub only_installs: bool,
}

impl Setup {
    /// What was installed lasts until a manifest changes. Anything else may come from any file.
    pub fn depends_on(&self, path: &str, command: &str) -> bool {
        !self.only_installs || paths::feeds_setup(path) || command.contains(path)
    }

    /// `unknown` are the tree's extra paths that are no tool's usual output.
    pub fn is_installation(&self, command: &str, tree: &Path, unknown: &[String]) -> bool {
        let is_own = |path: &&String| self.made.contains(&Tree::pattern_for(path));
        // A generator may write among the installed packages.
        let builds =
            in_checkout(tree, |project| judge(command, &project.root()).has(Effect::Build));
        !builds && unknown.iter().filter(is_own).all(|path| paths::is_apart_from_code(path))
    }
}
