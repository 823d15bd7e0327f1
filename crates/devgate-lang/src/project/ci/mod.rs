//! The jobs that CI runs for a pull request, in one form for every CI system.

mod actions;
mod expression;
mod github;
mod gitlab;
mod matrix;

use std::collections::BTreeMap;

use regex::regex;

pub use self::actions::arguments;
use super::folder::Folder;
use super::judge::Variables;
use super::toolchain::Toolchain;

/// Stands for the root of the tree in commands and variables.
pub const ROOT: &str = "${DEVGATE_TREE}";

/// One job, for one entry of its matrix. What could not be evaluated is left as `${{ … }}`.
#[derive(Clone, Default)]
pub struct Job {
    pub file: String,
    /// Its id and its title.
    pub names: Vec<String>,
    pub variables: Variables,
    pub services: BTreeMap<String, Container>,
    /// The versions that it asks for.
    pub toolchains: Vec<(&'static Toolchain, String)>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Container {
    pub image: String,
    pub variables: Variables,
    /// The ports that it publishes, as `outer:inner` or `inner`.
    pub ports: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub name: String,
    /// Shell text, or the name of an action that stands for no known command.
    pub script: String,
    pub dir: String,
    /// Its own, over the job's.
    pub variables: Variables,
    pub obstacle: Option<Obstacle>,
    /// CI runs it only for another entry of the matrix.
    pub is_for_another_entry: bool,
}

/// Why a step cannot be taken, whatever its commands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Action,
    OtherShell,
    MayFail,
    Secret,
    Deploys,
}

/// The jobs of each CI system that the project has files for. Each is read when it is asked for.
pub fn systems<'a>(root: &'a Folder) -> impl Iterator<Item = Vec<Job>> + 'a {
    let of_actions = github::FOLDERS.iter().map(|folder| github::jobs(root, folder));
    of_actions.chain(std::iter::once_with(|| gitlab::jobs(root))).filter(|jobs| !jobs.is_empty())
}

/// The first expression in a text that could not be evaluated.
pub fn unevaluated(text: &str) -> Option<&str> {
    Some(regex!(r"(?s)\$\{\{.*?(\}\}|$)|\$\[\[.*?\]\]").find(text)?.as_str())
}

pub fn holds_secret(text: &str) -> bool {
    regex!(r"(?i)\$\{\{[^}]*\b(secrets\b|(github|gitea|forgejo)\.token)").is_match(text)
}
