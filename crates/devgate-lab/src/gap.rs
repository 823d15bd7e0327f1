//! Whether a test failed for what the code does, or for a name that the code lacks.

use std::collections::{HashMap, HashSet};

use devgate_guard::Analysis;
use devgate_lang::missing::{Kind, Missing, missing_names};
use devgate_lang::paths::{Role, file_name, is_prose};
use devgate_lang::words::{mentions, words};
use devgate_model::change::Side;
use devgate_model::check::TestResult;
use devgate_model::text::{decode_lossy, one_line};
use regex::regex;

use crate::identity::mixing;
use crate::sources::Sources;

/// What the code of the tests' own commit has and the code under them has not.
pub struct Gap<'a> {
    pub sources: &'a Sources<'a>,
    analysis: &'a Analysis,
    pub tests: Side,
    /// How often each word is in the changed code of the tests' own commit, and of the other.
    own_code: HashMap<String, usize>,
    other_code: HashMap<String, usize>,
    test_side: HashMap<String, usize>,
}

/// The words of what failed. Where they are not known, any name may be among them.
#[derive(Default)]
struct Asker<'a> {
    file: Option<&'a str>,
    body: Option<HashSet<&'a str>>,
}

impl<'a> Gap<'a> {
    pub fn new(sources: &'a Sources<'a>, analysis: &'a Analysis, tests: Side) -> Self {
        let count = |side, role| {
            let mut counts = HashMap::new();
            for file in sources
                .all_changed(side)
                .filter(|it| sources.role(&it.path) == role && !is_prose(&it.path))
            {
                words(&decode_lossy(&file.bytes))
                    .for_each(|it| *counts.entry(it.to_owned()).or_default() += 1);
            }
            counts
        };
        let (own_code, other_code) = (count(tests, Role::Code), count(tests.other(), Role::Code));
        Self { sources, analysis, tests, own_code, other_code, test_side: count(tests, Role::Test) }
    }

    /// The name, parameter or file whose absence explains `message`, a failure of `test`.
    pub fn missing_name(&self, test: &TestResult, message: &str) -> Option<String> {
        let found = self.sources.locate(self.tests, test);
        let path = found
            .as_ref()
            .map_or_else(|| self.sources.place(self.tests, test).0, |it| it.0.clone());
        let file = self.sources.file(self.tests, &path);
        let body = found.map_or(&*file.text, |(_, it)| file.text.get(it.range).unwrap_or_default());
        let asker = Asker {
            file: Some(&file.text),
            body: (!body.is_empty()).then(|| words(body).collect()),
        };
        // Some languages read a missing name as `undefined`, and fail only later.
        let is_unset = |name: &&str| {
            self.is_declared(name)
                && self.is_only_own(name)
                && (mentions(message, "undefined")
                    || mixing(&path)
                        .unchecked_imports(&path, &file.text)
                        .iter()
                        .any(|it| it == name))
        };
        // Nor do they refuse arguments in another shape.
        let is_regrouped = |name: &&str| self.analysis.regrouped_names.contains(*name);
        let unspoken = || words(body).find(|name| is_unset(name) || is_regrouped(name));
        self.explanation(&asker, message).or_else(unspoken).map(str::to_owned)
    }

    /// As [`Self::missing_name`], for the output of a build or of a runner that names no tests.
    pub fn missing_in_suite(&self, output: &str) -> Option<String> {
        self.explanation(&Asker { file: Some(""), body: None }, output).map(str::to_owned)
    }

    /// As [`Self::missing_name`], for a command whose scripts may lie anywhere.
    pub fn missing_in_command(&self, output: &str) -> Option<String> {
        self.explanation(&Asker::default(), output).map(str::to_owned)
    }

    fn explanation<'m>(&'m self, asker: &Asker<'_>, message: &'m str) -> Option<&'m str> {
        let found = missing_names(message).find(|missing| self.lacks(asker, *missing));
        found.map(|missing| missing.name).or_else(|| self.missing_file(message))
    }

    fn lacks(&self, asker: &Asker<'_>, Missing { kind, name }: Missing<'_>) -> bool {
        // A name that only the code itself asks for may be missing by the very bug under test.
        let is_asked_for = |name| {
            self.test_side.contains_key(name) || asker.file.is_none_or(|it| mentions(it, name))
        };
        let is_in_body =
            asker.body.as_ref().map_or_else(|| is_asked_for(name), |it| it.contains(name));
        // In doubt, a failure earns the weaker proof, and excuses no old test.
        let is_likely_own = match self.tests {
            Side::Head => self.is_more_frequent(name),
            Side::Base => self.is_only_own(name),
        };
        let is_known = self.is_declared(name) && is_asked_for(name);
        match kind {
            Kind::Module | Kind::Import => {
                is_known || (is_asked_for(name) && self.is_more_frequent(name))
            }
            Kind::Variable => is_known || (is_in_body && self.is_only_own(name)),
            Kind::Member | Kind::Program => is_known || (is_in_body && is_likely_own),
            Kind::Signature => {
                let mut parts = name.rsplit('.');
                let function = parts.next().unwrap_or(name);
                // A constructor is called by its class's name, and may be generated.
                let class = parts.next().filter(|_| function.starts_with("__"));
                let is_generated = !self.own_code.contains_key(function)
                    && class.is_some_and(|it| self.own_code.contains_key(it));
                // Some tools do not say which function it is.
                let is_called =
                    |it: &String| asker.body.as_ref().is_none_or(|body| body.contains(&**it));
                if class.is_none()
                    && !self.own_code.contains_key(function)
                    && !is_asked_for(function)
                {
                    return self.analysis.restated_names.iter().any(is_called);
                }
                is_asked_for(class.unwrap_or(function))
                    && (is_generated
                        || self.is_declared(function)
                        || self.analysis.restated_names.contains(function))
            }
            Kind::File => false,
        }
    }

    /// A file that only the tests' own commit has, in a line that speaks of an absence.
    fn missing_file(&self, message: &str) -> Option<&str> {
        let is_absence =
            regex!(r"(?i)no such file|ENOENT|not ?found|cannot (find|open|load)|not exist");
        let lines = || message.lines().filter(|line| is_absence.is_match(line));
        let files = self.sources.only_in(self.tests).filter(|f| self.sources.role(f) == Role::Code);
        files.map(file_name).find(|name| {
            lines().any(|line| regex!(r#"[\s/'"`:,]"#).split(line).any(|part| part == *name))
        })
    }

    fn is_declared(&self, name: &str) -> bool {
        let names = match self.tests {
            Side::Head => &self.analysis.added_names,
            Side::Base => &self.analysis.removed_names,
        };
        names.contains(name)
    }

    fn is_more_frequent(&self, name: &str) -> bool {
        let is_file = |file: &str| mentions(file, name) && self.sources.role(file) == Role::Code;
        self.own_code.get(name) > self.other_code.get(name)
            || self.sources.only_in(self.tests).any(is_file)
    }

    fn is_only_own(&self, name: &str) -> bool {
        self.own_code.contains_key(name) && !self.other_code.contains_key(name)
    }
}

pub fn is_missing_package(message: &str) -> bool {
    missing_names(message).any(|missing| missing.kind == Kind::Module)
}

/// The line of a failure that says most, for a person.
pub fn summary(message: &str) -> String {
    let lines = message.lines().map(str::trim);
    let noise = regex!(
        r"^(\+ +(where|and) |at |File |note: run with|stack backtrace|Traceback|thread '.*:\d+:$|=== |--- FAIL)"
    );
    let mut kept: Vec<_> = lines.filter(|line| !noise.is_match(line)).collect();
    // unittest names both values, and then repeats them as a diff.
    if kept
        .first()
        .is_some_and(|line| line.starts_with("AssertionError: ") && line.contains(" != "))
    {
        kept.truncate(1);
    }
    one_line(&kept.join(" "), 200)
}

/// Whether the message is about a program that is not there, and so says nothing about the code.
pub fn is_environmental(message: &str) -> bool {
    message.contains(": command not found")
}
