//! Whether a test failed for what the code does, or for a name that the code lacks.

use devgate_guard::{Analysis, Language, Side};
use devgate_model::check::TestResult;
use devgate_model::text::{decode_lossy, one_line};
use regex::regex;

use crate::salvage::javascript::imported_names;
use crate::sources::{Commit, Sources};
use crate::syntax::{mentions, split_path, words};

/// What the code of the tests' own commit has and the code under them has not.
pub struct Gap<'a> {
    sources: &'a Sources<'a>,
    analysis: &'a Analysis,
    tests: Commit,
    own_code: String,
    other_code: String,
    test_side: String,
}

impl<'a> Gap<'a> {
    pub fn new(sources: &'a Sources<'a>, analysis: &'a Analysis, tests: Commit) -> Self {
        let text = |commit, side| {
            let files = sources.all_changed(commit);
            let files =
                files.filter(|file| sources.side(&file.path) == side && !is_prose(&file.path));
            files.map(|file| decode_lossy(&file.bytes)).collect::<Vec<_>>().join("\n")
        };
        let (own_code, other_code) = (text(tests, Side::Code), text(tests.other(), Side::Code));
        Self { sources, analysis, tests, own_code, other_code, test_side: text(tests, Side::Test) }
    }

    /// The name, parameter or file whose absence explains `message`, a failure of `test`.
    pub fn missing_name(&self, test: &TestResult, message: &str) -> Option<String> {
        let (file, body) = self.source_of(test);
        let is_known = |name: &str| self.is_declared(name) && self.is_named_by_tests(name, &file);
        // In doubt, a failure earns the weaker proof, and excuses no old test.
        let is_used = |name: &str| match self.tests {
            Commit::Head => mentions(&body, name) && self.is_more_frequent(name),
            Commit::Base => mentions(&body, name) && self.is_only_own(name),
        };
        let imported = imports(message).find(|name| {
            self.is_named_by_tests(name, &file)
                && (self.is_declared(name) || self.is_more_frequent(name))
        });
        let undefined = || variables(message).find(|name| is_known(name));
        let member = || members(message).find(|name| is_known(name) || is_used(name));
        let call = || miscalled(message).find(|name| self.is_reshaped(name, &file));
        // JavaScript reads a missing name as `undefined`, and fails only later.
        let unset = || {
            let mut new =
                words(&body).filter(|name| self.is_declared(name) && self.is_only_own(name));
            let imports = imported_names(test.file.as_deref().unwrap_or_default(), &file);
            new.find(|name| mentions(message, "undefined") || imports.iter().any(|i| i == name))
        };
        // Nor does it refuse arguments in another shape.
        let regrouped = || words(&body).find(|name| self.analysis.regrouped_names.contains(*name));
        let name = imported.or_else(undefined).or_else(member).or_else(call).or_else(unset);
        name.or_else(regrouped).or_else(|| self.missing_file(message)).map(str::to_owned)
    }

    /// A name that the code lacks and that a failed build complains of, for a test in a language
    /// that salvage cannot read.
    pub fn name_in_build_output(&self, test: &TestResult, output: &str) -> Option<String> {
        if Language::of(&self.sources.place(self.tests, test).0).is_some() {
            return None;
        }
        let complaint = regex!(
            r"(?i)undefined|undeclared|not declared|unresolved|cannot find|not found|no such|not exist|implicit decl|uninitialized constant|cannot load"
        );
        let mut names = output.lines().filter(|line| complaint.is_match(line)).flat_map(words);
        let name = names.find(|name| mentions(&self.test_side, name) && self.is_only_own(name));
        name.or_else(|| self.missing_file(output)).map(str::to_owned)
    }

    /// The test's file and its own text, each the nearest that is known.
    fn source_of(&self, test: &TestResult) -> (String, String) {
        if let Some((file, found)) = self.sources.locate(self.tests, test) {
            let text = self.sources.file(self.tests, &file).text.clone();
            let body = text.get(found.range).unwrap_or_default().to_owned();
            return (text, body);
        }
        let text = self.sources.text(self.tests, &self.sources.place(self.tests, test).0);
        let text = text.unwrap_or_else(|| self.test_side.clone());
        (text.clone(), text)
    }

    fn missing_file(&self, message: &str) -> Option<&str> {
        let is_absence =
            regex!(r"(?i)no such file|ENOENT|not ?found|cannot (find|open|load)|not exist");
        let lines = || message.lines().filter(|line| is_absence.is_match(line));
        let files = self.sources.only_in(self.tests).filter(|f| self.sources.side(f) == Side::Code);
        files.map(|file| split_path(file).1).find(|name| {
            lines().any(|line| regex!(r#"[\s/'"`:,]"#).split(line).any(|part| part == *name))
        })
    }

    fn is_declared(&self, name: &str) -> bool {
        let names = match self.tests {
            Commit::Head => &self.analysis.added_names,
            Commit::Base => &self.analysis.removed_names,
        };
        names.contains(name)
    }

    /// A name that only the code itself asks for may be missing by the very bug under test.
    fn is_named_by_tests(&self, name: &str, file: &str) -> bool {
        mentions(file, name) || mentions(&self.test_side, name)
    }

    fn is_more_frequent(&self, name: &str) -> bool {
        let count = |code| words(code).filter(|word| *word == name).count();
        let is_file = |file: &str| mentions(file, name) && self.sources.side(file) == Side::Code;
        count(&self.own_code) > count(&self.other_code)
            || self.sources.only_in(self.tests).any(is_file)
    }

    fn is_only_own(&self, name: &str) -> bool {
        mentions(&self.own_code, name) && !mentions(&self.other_code, name)
    }

    /// Whether a function that the tests call is defined with other parameters in the two commits.
    fn is_reshaped(&self, name: &str, file: &str) -> bool {
        let (owner, function) = name.rsplit_once('.').unwrap_or(("", name));
        let called = if matches!(function, "__init__" | "__new__") { owner } else { function };
        let called = called.rsplit('.').next().unwrap_or(called);
        let headers = |code: &'_ str| -> Vec<String> {
            let definitions = regex!(r"(?s)def (\w+)(\(.*?\))\s*(?:->[^:]*)?:").captures_iter(code);
            definitions.filter(|found| &found[1] == function).map(|found| found[2].into()).collect()
        };
        let (own, other) = (headers(&self.own_code), headers(&self.other_code));
        // A dataclass has no `__init__` to compare.
        let is_generated = called != function && own.is_empty() && mentions(&self.own_code, called);
        self.is_named_by_tests(called, file) && (own != other || is_generated)
    }
}

pub fn is_prose(path: &str) -> bool {
    regex!(r"(?i)\.(md|rst|adoc)$|(^|/)(changes|changelog|readme|news)(\.txt)?$").is_match(path)
}

/// Whether the message is about a time limit or a program, and so says nothing about the code.
pub fn is_environmental(message: &str) -> bool {
    regex!(r"Exceeded timeout of|[Tt]est timed out (in|after)|Failed: Timeout|: command not found")
        .is_match(message)
}

pub fn is_missing_package(message: &str) -> bool {
    regex!(r"No module named|Cannot find (module|package)|Failed to (load url|resolve)")
        .is_match(message)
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

fn captured<'m>(pattern: &'static regex::Regex, message: &'m str) -> impl Iterator<Item = &'m str> {
    let groups = pattern.captures_iter(message);
    groups.filter_map(|found| found.iter().skip(1).flatten().next().map(|group| group.as_str()))
}

fn imports(message: &str) -> impl Iterator<Item = &str> {
    let pattern = regex!(
        r#"(?x)cannot\ import\ name\ '(\w+)' | No\ module\ named\ '(?:\w+\.)*(\w+)'
        | export\ named\ '([\w$]+)' | Named\ export\ '([\w$]+)' | no\ exported\ member\ (?:named\ )?'([\w$]+)'
        | (?:Cannot\ find\ module|Failed\ to\ load\ url|Failed\ to\ resolve\ import)\ ['"]?(?:[^\s'"]*/)?(?:[\w$]+-)*([\w$]+)"#
    );
    captured(pattern, message)
}

/// Names that were used as variables and not found.
pub fn variables(message: &str) -> impl Iterator<Item = &str> {
    captured(
        regex!(r"name '(\w+)' is not defined|([\w$]+) is not defined|fixture '(\w+)' not found"),
        message,
    )
}

/// Attributes, methods and keyword parameters that were not found. A value of a built-in type
/// that lacks one is the wrong value, not an old interface.
pub fn members(message: &str) -> impl Iterator<Item = &str> {
    let pattern = regex!(
        r#"(?x)'(?:NoneType|str|bytes|int|float|bool|list|tuple|dict|set)'\ object\ has\ no\ attribute
        | has\ no\ attribute\ '(\w+)' | does\ not\ have\ the\ attribute\ '(\w+)' | AttributeError:\ (\w+)(?:\n|$)
        | unexpected\ keyword\ argument\ '(\w+)' | ([\w$]+)\)?\ is\ not\ a\ (?:function|constructor)
        | Property\ [`']([\w$]+)[`']\ does\ not\ exist | property\ "([\w$]+)"\ is\ not\ defined
        | undefined\ (?:local\ variable\ or\ )?method\ [`'](\w+) | undefined\ (?:function|method)\ (?:\S*[\\:])?(\w+)
        | uninitialized\ constant\ (?:\w+::)*(\w+) | (\w+):\ (?:command\ )?not\ found"#
    );
    captured(pattern, message)
}

/// Python functions that were called with arguments that they do not take.
fn miscalled(message: &str) -> impl Iterator<Item = &str> {
    let pattern = regex!(
        r"(\w[\w.]*)\(\) (?:takes .*(?:given|no arguments)|missing \d+ required|got multiple values|got some positional-only)"
    );
    captured(pattern, message)
}
