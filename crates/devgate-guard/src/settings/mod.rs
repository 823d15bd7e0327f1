//! The rules on runner settings, check scripts and CI files.

mod ci;
mod commands;
mod formats;
mod options;
mod scripts;

use devgate_lang::Language;
use devgate_lang::paths::{Role, folder};
use devgate_model::change::Side;
use devgate_model::finding::{GuardFinding, Rule};

use crate::rules::showing;
use crate::source::{Edit, Source, sources};

pub fn judge(edits: &[Edit]) -> Vec<GuardFinding> {
    let mut findings = Vec::new();
    let mut files = Vec::new();
    for edit in edits.iter().filter(|edit| edit.removed_package(edits).is_none()) {
        match (File::read(edit.old.as_ref()), File::read(edit.new.as_ref())) {
            (Ok(None), Ok(None)) => {}
            (Ok(old), Ok(new)) => files.push(Versions { old, new }),
            (Err(path), _) | (_, Err(path)) => {
                let message = "The settings do not parse, so review them yourself.";
                findings.push(GuardFinding::new(Rule::NotAnalysed, path, None, message));
            }
        }
    }
    findings.extend(edits.iter().filter_map(|edit| nested_module(edit, edits)));
    let moves = Moves(edits);
    findings.extend(options::judge(&files, &moves));
    findings.extend(scripts::judge(&files, &moves));
    findings.extend(ci::judge(&files, &moves));
    findings
}

/// A new manifest that takes old code out of the project around it.
fn nested_module(edit: &Edit, all: &[Edit]) -> Option<GuardFinding> {
    let path = edit.new.as_ref().filter(|_| edit.old.is_none())?.path;
    let language: &Language =
        devgate_lang::LANGUAGES.iter().find(|it| it.reading.splits_off(path))?;
    let folder = format!("{}/", folder(path));
    let is_old_code =
        |old: &Source| old.path.starts_with(&folder) && old.language == Some(language);
    let message =
        format!("`{folder}` is now a module of its own, which the tests around it leave out");
    let found = GuardFinding::new(Rule::RunnerNarrowed, path, None, message);
    sources(all, Side::Base).any(is_old_code).then_some(GuardFinding { is_filter: true, ..found })
}

pub fn is_settings(path: &str) -> bool {
    formats::of(path).is_some()
}

struct Versions<'a> {
    old: Option<File<'a>>,
    new: Option<File<'a>>,
}

struct File<'a> {
    path: &'a str,
    text: &'a str,
    tree: serde_json::Value,
}

impl<'a> File<'a> {
    /// `None` for a file that holds no settings; the error is the path of one that does not parse.
    fn read(source: Option<&'a Source>) -> Result<Option<Self>, &'a str> {
        let Some((source, format)) =
            source.and_then(|source| Some((source, formats::of(source.path)?)))
        else {
            return Ok(None);
        };
        let tree = formats::read(format, source.path, &source.text).ok_or(source.path)?;
        Ok(Some(Self { path: source.path, text: &source.text, tree }))
    }

    fn folder(&self) -> &'a str {
        folder(self.path)
    }

    /// A finding at the first line that holds the new text, or else `anchor`.
    fn finding(
        &self,
        rule: Rule,
        message: String,
        anchor: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> GuardFinding {
        let line_of = |text: &str| self.text.lines().position(|line| line.contains(text));
        let line = new.and_then(line_of).or_else(|| line_of(anchor)).map(|index| index + 1);
        showing(GuardFinding::new(rule, self.path, line, message), old, new)
    }
}

/// Tells a path that follows a file from one that drops it.
struct Moves<'a>(&'a [Edit<'a>]);

impl Moves<'_> {
    /// Whether the change moves or deletes files that `pattern` names.
    fn empties(&self, pattern: &str) -> bool {
        let fixed = pattern
            .trim_start_matches("<rootDir>")
            .trim_start_matches("./")
            .split(['*', '{'])
            .map(|part| part.trim_matches('/'));
        let longest = fixed.max_by_key(|part| part.len()).unwrap_or_default();
        let leaves = |edit: &Edit| {
            edit.old.as_ref().is_some_and(|old| {
                old.path.contains(longest)
                    && edit.new.as_ref().is_none_or(|new| !new.path.contains(longest))
            })
        };
        longest.len() > 1 && self.0.iter().any(leaves)
    }

    /// Whether the hooks or a list of requirements now pin another version of `tool`.
    fn repins(&self, tool: &str) -> bool {
        let pin = |source: &Source| {
            let is_hooks = source.path == ".pre-commit-config.yaml";
            let is_list = source.role == Role::Manifest && source.path.ends_with(".txt");
            let mut lines = source.text.lines().take_while(|_| is_hooks || is_list);
            let line = lines.find(|line| line.contains(tool))?;
            Some(if is_hooks { lines.next()? } else { line }.to_owned())
        };
        self.0.iter().any(|edit| {
            let [old, new] = [&edit.old, &edit.new].map(|source| source.as_ref().and_then(pin));
            old.zip(new).is_some_and(|(old, new)| old != new)
        })
    }

    fn adds_test_file(&self) -> bool {
        let mut added = self.0.iter().filter(|edit| edit.old.is_none()).flat_map(|edit| &edit.new);
        added.any(|new| new.role == Role::Test)
    }

    /// Whether `pattern` names nothing but what the change adds.
    fn introduces(&self, pattern: &str) -> bool {
        let fixed = pattern.trim_matches(['*', '/', '.']);
        let has =
            |source: Option<&Source>| source.is_some_and(|source| source.path.contains(fixed));
        fixed.len() > 2
            && self.0.iter().any(|edit| has(edit.new.as_ref()))
            && !self.0.iter().any(|edit| {
                has(edit.old.as_ref())
                    || (has(edit.new.as_ref())
                        && edit
                            .new
                            .as_ref()
                            .is_some_and(|new| !new.outline.tests.is_empty() && edit.old.is_some()))
            })
    }

    /// The first of the `old` paths or patterns that none of the `new` ones covers.
    fn dropped<'p>(&self, old: &[&'p str], new: &[&str]) -> Option<&'p str> {
        let covers = |wide: &str, narrow: &str| {
            let mut rest = narrow.chars();
            let fixed = wide.trim_start_matches("./").trim_end_matches(['/', '.']);
            wide.contains(['{', '(', '$'])
                || fixed
                    .chars()
                    .filter(|c| !"*/".contains(*c))
                    .all(|c| rest.any(|other| other == c))
        };
        old.iter()
            .copied()
            .find(|was| !new.iter().any(|is| is == was || covers(is, was)) && !self.empties(was))
    }
}
