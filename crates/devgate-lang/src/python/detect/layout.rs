//! Where a Python project keeps its tests, and which runner can find them all.

use std::collections::BTreeSet;
use std::path::Path;

use regex::regex;

use crate::project::{Folder, quote};

pub struct Tests {
    pub need_pytest: bool,
    /// The arguments with which unittest finds them.
    pub discovery: String,
}

impl Tests {
    pub fn find(project: &Folder) -> Option<Self> {
        let is_test = |name: &String| {
            (name.starts_with("test") && name.ends_with(".py")) || name.ends_with("_test.py")
        };
        let packages = project
            .subfolders()
            .into_iter()
            .filter(|name| project.has(&format!("{name}/__init__.py")));
        let in_packages = packages.flat_map(|name| [format!("{name}/tests"), name]);
        let tops = ["tests", "test"].into_iter().flat_map(|top| {
            let below = project.child(top).subfolders().into_iter();
            [top.to_owned()].into_iter().chain(below.map(move |name| format!("{top}/{name}")))
        });
        let mut dirs: Vec<_> =
            tops.chain([String::new(), "src".into()]).chain(in_packages).collect();
        dirs.sort();
        dirs.dedup();

        let mut need_pytest = false;
        let mut starts = BTreeSet::new();
        for dir in &dirs {
            let folder = project.child(dir);
            for name in folder.files().into_iter().filter(is_test) {
                let text = folder.text(&name);
                if !text.contains("def test") {
                    continue;
                }
                let starts_line = |start| text.lines().any(|line| line.starts_with(start));
                need_pytest |= ["def test_", "async def test_", "import pytest", "from pytest"]
                    .into_iter()
                    .any(starts_line)
                    || !name.starts_with("test")
                    || !(text.contains("unittest")
                        || text.contains("TestCase")
                        || text.contains("self.assert"));
                // unittest goes down through packages only.
                let is_package = |dir: &str| project.child(dir).has("__init__.py");
                let mut above = Path::new(dir).ancestors().filter_map(|dir| dir.to_str());
                starts.insert(
                    above.find(|dir| dir.is_empty() || !is_package(dir)).unwrap_or_default(),
                );
            }
        }
        let discovery = match *starts.first()? {
            "" => String::new(),
            start => format!(" discover -s {}", quote(start)),
        };
        Some(Self { need_pytest: need_pytest || starts.len() > 1, discovery })
    }
}

/// The top-level modules that the project's tests and their helpers import.
pub fn imports(project: &Folder) -> BTreeSet<String> {
    let mut modules = BTreeSet::new();
    for folder in ["tests", "test"].map(|top| project.child(top)) {
        for name in folder.files().iter().filter(|name| name.ends_with(".py")) {
            let text = folder.text(name);
            let found = regex!(r"(?m)^\s*(?:import|from) (\w+)").captures_iter(&text);
            modules.extend(found.map(|import| import[1].to_lowercase()));
        }
    }
    modules
}
