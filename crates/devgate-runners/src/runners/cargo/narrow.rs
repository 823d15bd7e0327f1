//! Narrows a cargo command to some targets and tests, without changing the packages that it
//! selects: that could change their features, and rebuild them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Invocation;
use super::build::Target;
use crate::records::Request;
use crate::shim::{Tool, has_flag, take_option};

/// Keeps the command line well below the system's limit.
const MOST_NAMES: usize = 500;

#[derive(Deserialize)]
pub struct Workspace {
    pub packages: Vec<Package>,
    workspace_default_members: Vec<String>,
}

#[derive(Deserialize)]
pub struct Package {
    id: String,
    pub name: String,
    manifest_path: PathBuf,
    pub targets: Vec<Target>,
}

impl Workspace {
    pub fn load(tool: &Tool, call: &Invocation) -> Option<Self> {
        let mut command = tool.command();
        command.args(&call.global).args(["metadata", "--no-deps", "--format-version=1"]);
        if let Some(manifest) = take_option(&mut call.options.clone(), "--manifest-path") {
            command.args(["--manifest-path", &manifest]);
        }
        serde_json::from_slice(&command.output().ok()?.stdout).ok()
    }
}

pub fn apply(tool: &Tool, request: &Request, mut call: Invocation) -> Invocation {
    let tests = request.tests.as_deref().unwrap_or_default();
    let names: Option<Vec<_>> = tests.iter().map(|test| test.id.split_once(".rs::")).collect();
    // A doctest is in no target, and has no name that a filter takes.
    let Some(names) = names else { return call };
    if let Some(flags) = target_flags(tool, request, &call) {
        call.options.retain(|arg| !matches!(&**arg, "--all-targets" | "--tests"));
        call.options.extend(flags);
    }
    if (1..=MOST_NAMES).contains(&names.len()) {
        call.harness.retain(|arg| arg != "--exact");
        call.harness.push("--exact".into());
        call.harness.extend(names.iter().map(|(_, name)| name.to_string()));
    }
    call
}

/// `None` when it is not certain which targets hold the files.
fn target_flags(tool: &Tool, request: &Request, call: &Invocation) -> Option<BTreeSet<String>> {
    let files = request.files.as_ref()?;
    let chosen = ["--lib", "--bin", "--bins", "--test", "--doc", "--example", "--examples"];
    let picks_packages = |arg: &String| arg.starts_with("-p") || arg.starts_with("--package");
    if has_flag(&call.options, &chosen)
        || has_flag(&call.options, &["--bench", "--benches", "--exclude", "--archive-file"])
        || call.options.iter().any(picks_packages)
    {
        return None;
    }
    let Workspace { mut packages, workspace_default_members } = Workspace::load(tool, call)?;
    if !has_flag(&call.options, &["--workspace", "--all"]) {
        packages.retain(|package| workspace_default_members.contains(&package.id));
    }
    let mut flags = BTreeSet::new();
    for file in files.iter().filter(|file| file.ends_with(".rs")) {
        for owner in owners(&packages, &request.tree.join(file))? {
            let flag = target_flag(owner);
            // The flag selects its target in every package, even one that is not tested by default.
            let targets = packages.iter().flat_map(|package| &package.targets);
            let mut selected = targets.filter(|target| target_flag(target) == flag);
            if !selected.all(|target| target.test && target.required_features.is_empty()) {
                return None;
            }
            flags.insert(flag);
        }
    }
    (!flags.is_empty()).then_some(flags)
}

fn target_flag(target: &Target) -> String {
    match target.kind() {
        "lib" => "--lib".into(),
        kind => format!("--{kind}={}", target.name),
    }
}

/// The target whose root the file is, else those with a root in a folder above it.
fn owners<'a>(packages: &'a [Package], file: &Path) -> Option<Vec<&'a Target>> {
    let is_above = |path: &Path| path.parent().is_some_and(|folder| file.starts_with(folder));
    let around = packages.iter().filter(|package| is_above(&package.manifest_path));
    let package = around.max_by_key(|package| package.manifest_path.components().count())?;
    let targets = package.targets.iter().filter(|target| target.kind() != "custom-build");
    let (roots, others): (Vec<_>, _) = targets.partition(|target| target.src_path == file);
    let above = others.into_iter().filter(|target| is_above(&target.src_path)).collect();
    [roots, above].into_iter().find(|owners| !owners.is_empty())
}
