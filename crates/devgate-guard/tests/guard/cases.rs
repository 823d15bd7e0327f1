//! Runs the files in `tests/cases`. Each starts with a project, as `@@ PATH` and that file's text.
//! Each case, `## NAME => RULES`, then edits it: `@ PATH` picks a file, `@ OLD -> NEW` renames one,
//! and lines marked `-` are replaced by those marked `+`, which are appended if there are none.
//! RULES are all that block, and those notes that are written as `note:RULE`.

use std::collections::{BTreeMap, BTreeSet};

use devgate_guard::analyse;
use devgate_model::change::FileChange;

use crate::version;

type Project<'a> = BTreeMap<&'a str, String>;

fn changes(project: &Project, script: &str, line_end: &str) -> Vec<FileChange> {
    let mut edited: BTreeMap<&str, (&str, String)> = BTreeMap::new();
    for hunk in script.split("\n@ ").skip(1) {
        let (header, body) = hunk.split_once('\n').unwrap_or((hunk, ""));
        let (from, to) = header.split_once(" -> ").unwrap_or((header, header));
        let marked = |sign| {
            let lines = body.lines().filter_map(|line| line.strip_prefix(sign));
            lines.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
        };
        let (old, new) = (marked('-'), marked('+'));
        let original = || (to, project.get(from).cloned().unwrap_or_default());
        let (_, text) = edited.entry(from).or_insert_with(original);
        assert!(text.contains(&old), "{from} lacks {old}");
        *text = if old.is_empty() { format!("{text}{new}\n") } else { text.replace(&old, &new) };
    }
    let change = |(from, (to, text)): (&str, (&str, String))| FileChange {
        old: project.get(from).map(|text| version(from, text)),
        new: (to != "nothing").then(|| version(to, text.replace('\n', line_end))),
    };
    edited.into_iter().map(change).collect()
}

fn check(file: &str) {
    let mut parts = file.split("\n## ");
    let files = parts.next().unwrap().split("@@ ").filter_map(|file| file.split_once('\n'));
    let project: Project = files.map(|(path, text)| (path, text.to_owned())).collect();
    let mut wrong = String::new();
    for case in parts {
        let (name, rules) = case.lines().next().unwrap().rsplit_once(" => ").unwrap();
        let expected: BTreeSet<_> =
            rules.split(' ').filter(|rule| *rule != "clean").map(String::from).collect();
        for line_end in ["\n", "\r\n"] {
            let findings = analyse(&changes(&project, case, line_end)).findings;
            let labels = findings.iter().filter_map(|one| {
                let note = Some(format!("note:{}", one.rule))
                    .filter(|note| expected.contains(note) || note == "note:not-analysed");
                if one.is_weakening() { Some(one.rule.to_string()) } else { note }
            });
            if labels.collect::<BTreeSet<_>>() != expected {
                let found: Vec<_> = findings
                    .iter()
                    .map(|one| (one.rule, &one.message, &one.old, &one.new))
                    .collect();
                wrong += &format!("{name}: expected {rules}, found {found:?}\n");
                break;
            }
        }
    }
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn python() {
    check(include_str!("../cases/python.txt"));
}

#[test]
fn javascript_and_typescript() {
    check(include_str!("../cases/script.txt"));
}

#[test]
fn rust() {
    check(include_str!("../cases/rust.txt"));
}

#[test]
fn go() {
    check(include_str!("../cases/go.txt"));
}

#[test]
fn java() {
    check(include_str!("../cases/java.txt"));
}

#[test]
fn ruby() {
    check(include_str!("../cases/ruby.txt"));
}

#[test]
fn perl() {
    check(include_str!("../cases/perl.txt"));
}

#[test]
fn settings_scripts_and_ci() {
    check(include_str!("../cases/settings.txt"));
}
