//! What each language provides for detection.

use serde_json::Value;

use super::call::{Call, Wrapper};
use super::effect::Effect;
use super::folder::Folder;
use super::judge::Judgement;
use super::shell::Statement;
use super::toolchain::Toolchain;
use crate::Language;
use crate::paths::{self, Role};

/// Effects with the calls that have them, written as for [`Call::fits`]. The first that fits counts.
pub type Tools = &'static [(Effect, &'static str)];

pub struct Ecosystem {
    /// A word for the names of checks.
    pub id: &'static str,
    pub toolchain: Toolchain,
    /// Those of its programs that come from the machine, as a pattern. Its package manager brings
    /// the others. `*` means that it brings none.
    pub from_machine: &'static str,
    /// The variables, as a pattern, with which CI sets up its own machine.
    pub machine_variables: &'static str,
    pub tools: Tools,
    pub wrappers: &'static [Wrapper],
    /// What a call does where a table cannot say, such as one that runs a manifest's script.
    pub read: fn(&Call, &Folder) -> Option<Reading>,
    /// The command that a GitHub action stands for, given its name and inputs.
    pub action: fn(&str, &Value) -> Option<String>,
    /// A script that does the work of one of CI's statements on a developer's machine, if the
    /// statement would not. [`Script::text`] is read again, so it must not be adapted twice.
    pub adapt: fn(&Adapting) -> Option<String>,
    /// What must run before CI's own install steps, given all that is taken from CI.
    pub provide: fn(&Judgement, &Folder) -> Option<String>,
    /// The setup and checks that the manifests in a folder give.
    pub plan: fn(&Folder) -> Option<Plan>,
    /// Whether the text of a source file has tests of its own.
    pub holds_tests: fn(&str) -> bool,
    /// The switch that tests of the source file at a path from the root sit behind, if any.
    /// It is given the test files that are named after that file.
    pub switch: fn(&Folder, &str, &[String]) -> Option<Switch>,
}

/// One of CI's statements, with what is known where it stands.
pub struct Adapting<'a> {
    pub statement: &'a Statement,
    /// Its first command, with known variables expanded.
    pub call: &'a Call,
    pub folder: &'a Folder<'a>,
    pub variables: &'a std::collections::BTreeMap<String, String>,
}

/// A feature, extra or build tag that tests sit behind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    /// As a phrase, such as "the feature `json`".
    pub name: String,
    /// The names of the tests. If one of them ran, the switch is on.
    pub tests: Vec<String>,
    /// The folder and the command that run those tests.
    pub check: Option<(String, String)>,
}

/// What one toolchain does in one folder.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The file that says so.
    pub source: String,
    pub setup: Option<String>,
    pub checks: Vec<(Effect, String)>,
    /// Its commands reach the same toolchain's projects in the folders below.
    pub covers_below: bool,
}

impl Plan {
    pub fn of(source: &str) -> Self {
        Self { source: source.to_owned(), ..Self::default() }
    }

    pub fn add(&mut self, kind: Effect, command: impl Into<Option<String>>) {
        self.checks.extend(command.into().map(|command| (kind, command)));
    }

    pub fn has(&self, kind: Effect) -> bool {
        self.checks.iter().any(|(own, _)| *own == kind)
    }
}

#[derive(Debug, Default)]
pub struct Reading {
    pub effects: Vec<Effect>,
    pub scripts: Vec<Script>,
    /// Programs that it needs besides its own.
    pub needs: Vec<String>,
}

/// Shell text that a call runs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Script {
    /// The task, target or file that it is known by. It is empty if there is none.
    pub name: String,
    pub text: String,
    pub dir: String,
}

impl Script {
    pub fn new(name: &str, text: impl Into<String>, folder: &Folder) -> Self {
        Self { name: name.to_owned(), text: text.into(), dir: folder.dir.clone() }
    }

    /// A task whose commands cannot be read, so that only its name says what it does.
    pub fn opaque(name: &str, folder: &Folder) -> Self {
        Self::new(name, "$task", folder)
    }
}

impl From<Effect> for Reading {
    fn from(effect: Effect) -> Self {
        Self { effects: vec![effect], ..Self::default() }
    }
}

impl From<Vec<Script>> for Reading {
    fn from(scripts: Vec<Script>) -> Self {
        Self { scripts, ..Self::default() }
    }
}

pub fn look_up(tools: Tools, call: &Call) -> Option<Effect> {
    tools.iter().find(|(_, patterns)| call.fits(patterns)).map(|(effect, _)| *effect)
}

impl Adapting<'_> {
    /// The statement with another program in place of its first word, if that is the call's.
    pub fn with_program(&self, program: &str) -> Option<String> {
        let rest = self.statement.text.strip_prefix(&self.call.written)?;
        Some(format!("{program}{rest}"))
    }
}

/// Whether a folder has a file that tests code in `language`.
pub fn has_tests(folder: &Folder, language: &Language) -> bool {
    folder
        .walk()
        .any(|path| Language::of(&path) == Some(language) && paths::role(&path) == Role::Test)
}
