//! Which of the changed sources have tests that no check ran.

use std::collections::BTreeMap;
use std::path::Path;

use devgate_lang::Language;
use devgate_lang::paths::{self, Role};
use devgate_lang::project::{Effect, Folder, Project};
use devgate_model::check::{Check, CheckRun, TestOutcome, TestResult};
use regex::regex;
use serde::{Deserialize, Serialize};

use crate::found::script;
use crate::manifests::Part;

/// A changed source file that has tests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tested {
    pub path: String,
    pub language: String,
    /// The folder of its nearest manifest.
    pub project: String,
    /// The test files that are named after it, or that name it.
    pub own_tests: Vec<String>,
    /// The feature or extra that tests of it sit behind, and their names.
    pub switch: Option<(String, Vec<String>)>,
    /// What would run its tests on this machine, with its setup.
    pub check: Option<Check>,
}

/// Test files are read only in the languages of `closely`, since that costs time.
pub fn tested(changed: &[String], closely: &[String], project: &Project) -> Vec<Tested> {
    let root = project.root();
    let is_source = |path: &&String| paths::role(path) == Role::Code && root.has_file(path);
    let sources = changed.iter().filter(is_source).filter_map(|it| Some((it, Language::of(it)?)));
    let is_for_a_platform = regex!(r"(?i)(^|[/_.-])(windows|win32|darwin|macos|ios|android)[/_.-]");
    let is_sample = regex!(r"(^|/)(testdata|_*fixtures_*)/");
    let is_test = |path: &String| {
        paths::is_named_as_test(path)
            && !is_for_a_platform.is_match(path)
            && !is_sample.is_match(path)
    };
    let tests: Vec<_> = root.walk().filter(is_test).collect();
    let mut projects = Projects { root: root.clone(), known: BTreeMap::new() };
    let (mut found, mut checks) = (Vec::new(), BTreeMap::new());
    for (path, language) in sources {
        let project = projects.of(path, language);
        let tests: Vec<_> = tests.iter().filter(|it| Language::of(it) == Some(language)).collect();
        let reads = closely.iter().any(|name| name == language.name);
        let is_own =
            |test: &&&String| is_named_after(test, path) || reads && names(&root.text(test), path);
        let own_tests: Vec<_> = tests.iter().filter(is_own).map(|it| it.to_string()).collect();
        let named: Vec<_> =
            own_tests.iter().filter(|it| is_named_after(it, path)).cloned().collect();
        let switch = (language.ecosystem.switch)(&root, path, &named);
        let has_tests = !own_tests.is_empty()
            || switch.is_some()
            || (language.ecosystem.holds_tests)(&root.text(path))
            || project.is_some() && tests.iter().any(|test| projects.of(test, language) == project);
        if has_tests {
            let project = project.unwrap_or_default();
            let switched_on = switch.as_ref().and_then(|switch| switch.check.clone());
            let check = checks.entry((project.clone(), language.name, switched_on.clone()));
            let check =
                check.or_insert_with(|| check_for(&root.at(&project), language, switched_on));
            found.push(Tested {
                path: path.clone(),
                language: language.name.to_owned(),
                check: check.clone(),
                switch: switch.map(|switch| (switch.name, switch.tests)),
                project,
                own_tests,
            });
        }
    }
    found
}

struct Projects<'a> {
    root: Folder<'a>,
    known: BTreeMap<(String, &'static str), Option<String>>,
}

impl Projects<'_> {
    /// The nearest folder above a file that has a manifest of its language.
    fn of(&mut self, path: &str, language: &'static Language) -> Option<String> {
        let start = self.root.at(paths::folder(path));
        let nearest = self.known.entry((start.dir.clone(), language.name)).or_insert_with(|| {
            // A list of what only the tests need does not make their folder a project.
            let is_project = |folder: &Folder| {
                !regex!(r"(^|/)(tests?|spec)$").is_match(&folder.dir)
                    && folder.files().iter().any(|name| language.facts.manifests.matches(name))
            };
            [start.clone()].into_iter().chain(start.above()).find(is_project).map(|it| it.dir)
        });
        nearest.clone()
    }
}

/// The word by which other files know a source file.
fn subject(path: &str) -> &str {
    match paths::stem(path) {
        "index" | "mod" | "__init__" | "lib" | "main" => paths::file_name(paths::folder(path)),
        stem => stem,
    }
}

fn is_named_after(test: &str, source: &str) -> bool {
    let bare = regex!(r"^tests?[_-]?|[_-]?([tT]ests?|[sS]pec)$").replace_all(paths::stem(test), "");
    !bare.is_empty() && bare.eq_ignore_ascii_case(subject(source))
}

fn names(text: &str, source: &str) -> bool {
    let name = subject(source);
    !name.is_empty()
        && text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).any(|word| word == name)
}

fn check_for(
    project: &Folder,
    language: &'static Language,
    switched_on: Option<(String, String)>,
) -> Option<Check> {
    let part = Part::around(project, language)?;
    let mut found =
        part.checks().find(|found| found.kind == Effect::Test && found.missing.is_none())?;
    if let Some(own) = switched_on {
        (found.dir, found.run) = own;
    }
    if let Some((setup, _)) = script(&found.setup) {
        let up = "../".repeat(project.at(&found.dir).above().count());
        found.run = format!("(cd ./{up} && {setup}) && {}", found.run);
    }
    Some(found.check(format!("test-{}", language.ecosystem.id)))
}

impl Tested {
    /// Why none of these runs ran its tests, as a phrase. `None` if one did, or may have.
    /// `is_left_out` says that a step of CI that tests its language was left out.
    pub fn why_unrun(&self, runs: &[(&Check, &CheckRun)], is_left_out: bool) -> Option<String> {
        let is_apart = |check: &Check| {
            let (dir, project) =
                (Path::new(check.dir.as_deref().unwrap_or_default()), Path::new(&self.project));
            !check.languages.is_empty() && !dir.starts_with(project) && !project.starts_with(dir)
        };
        let of_language: Vec<_> =
            runs.iter().filter(|(check, _)| check.may_test(&self.language)).collect();
        if of_language.is_empty() {
            return Some(format!("no check runs {} tests", self.language));
        }
        let elsewhere = || format!("no check runs the tests of {}", self.project);
        let mut results: Vec<&TestResult> = Vec::new();
        for (check, run) in &of_language {
            match run.tests.as_ref().filter(|tests| tests.complete) {
                Some(tests) => results.extend(&tests.results),
                None if is_apart(check) => {}
                None => return None,
            }
        }
        if of_language.iter().all(|(check, _)| is_apart(check)) && results.is_empty() {
            return Some(elsewhere());
        }
        let ran = || results.iter().filter(|it| it.outcome != TestOutcome::Skipped);
        if let Some((name, tests)) = &self.switch
            && !ran().any(|result| result.path.iter().any(|part| tests.contains(part)))
        {
            return Some(format!("they sit behind {name}"));
        }
        // A command that devgate cannot see through may also run tests that give no results.
        if of_language.iter().any(|(check, _)| check.languages.is_empty()) {
            return None;
        }
        let files: Vec<_> = ran().map(|result| result.file.as_deref()).collect::<Option<_>>()?;
        let is_seen =
            |test: &String| files.iter().any(|file| file == test || *file == paths::folder(test));
        let ran_own = self.own_tests.iter().any(is_seen);
        if !ran_own
            && !self.project.is_empty()
            && !files.iter().any(|file| Path::new(file).starts_with(&self.project))
        {
            return Some(elsewhere());
        }
        let first = self.own_tests.first().filter(|_| is_left_out && !ran_own)?;
        Some(format!("only a step of CI that was left out runs {first}"))
    }
}
