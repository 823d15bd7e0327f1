//! The variables that keep a tree's builds and imports inside that tree.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::runners::RUNNERS;

/// For setup, agents, hooks and checks in `tree`, a worktree of the user's `checkout`.
/// `toolchains` go before the user's `PATH`.
pub fn environment(
    tree: &Path,
    checkout: &Path,
    toolchains: &[PathBuf],
) -> Vec<(OsString, OsString)> {
    let mut variables = Variables::of_this_process();
    variables.prepend_paths("PATH", toolchains.to_vec());
    Project { tree, checkout, dir: "" }.isolate(&mut variables);
    variables.into_changes()
}

pub(crate) struct Project<'a> {
    pub tree: &'a Path,
    pub checkout: &'a Path,
    /// The folder of the check, which is empty for the root.
    pub dir: &'a str,
}

impl Project<'_> {
    pub fn isolate(&self, variables: &mut Variables) {
        for runner in RUNNERS {
            runner.isolate(self, variables);
        }
    }
}

/// Changes to the variables that a child would inherit.
pub(crate) struct Variables<'a> {
    inherited: &'a dyn Fn(&str) -> Option<OsString>,
    changes: BTreeMap<&'static str, OsString>,
}

impl<'a> Variables<'a> {
    pub fn over(inherited: &'a dyn Fn(&str) -> Option<OsString>) -> Self {
        Self { inherited, changes: BTreeMap::new() }
    }

    pub fn of_this_process() -> Self {
        Self::over(&|name| env::var_os(name))
    }

    pub fn get(&self, name: &str) -> Option<OsString> {
        self.changes.get(name).cloned().or_else(|| (self.inherited)(name))
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.changes.insert(name, value.into());
    }

    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        split_paths(self.get(name))
    }

    /// Puts `first` at the start of a search path, and nowhere else in it.
    pub fn prepend_paths(&mut self, name: &'static str, mut first: Vec<PathBuf>) {
        let mut rest = self.paths(name);
        rest.retain(|entry| !first.contains(entry));
        first.extend(rest);
        self.set(name, join_paths(&first));
    }

    /// Puts `options` at the start of a list of options, and nowhere else in it.
    pub fn prepend_options(&mut self, name: &'static str, options: &str) {
        let others = self.get(name).unwrap_or_default().to_string_lossy().replace(options, "");
        self.set(name, format!("{options} {}", others.trim()).trim_end());
    }

    pub fn append_options(&mut self, name: &'static str, options: &str) {
        let parts: Vec<_> = self.get(name).into_iter().chain([options.into()]).collect();
        self.set(name, parts.join(OsStr::new(" ")));
    }

    pub fn into_changes(self) -> Vec<(OsString, OsString)> {
        self.changes.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}

pub(crate) fn split_paths(value: Option<OsString>) -> Vec<PathBuf> {
    let value = value.unwrap_or_default();
    env::split_paths(&value).filter(|entry| !entry.as_os_str().is_empty()).collect()
}

pub(crate) fn join_paths(paths: &[PathBuf]) -> OsString {
    paths.iter().map(|path| path.as_os_str()).collect::<Vec<_>>().join(OsStr::new(":"))
}
