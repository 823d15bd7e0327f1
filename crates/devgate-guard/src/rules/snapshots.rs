//! `snapshot-changed`.

use std::collections::{HashMap, HashSet};

use devgate_lang::LANGUAGES;
use devgate_lang::paths::{Role, file_name, is_runner_settings, is_snapshot};
use devgate_model::change::Side;
use devgate_model::finding::{GuardFinding, Rule};

use super::showing;
use crate::review::Review;
use crate::source::{Source, sources};

pub fn judge(review: &Review) -> Vec<GuardFinding> {
    let removes_tests = review.unpaired().next().is_some();
    let mut contents: Option<HashSet<Vec<&str>>> = None;
    let mut findings = Vec::new();
    for edit in review.edits {
        let Some(old) = edit.old.as_ref().filter(|old| is_recording(old)) else { continue };
        let new: HashMap<_, _> =
            edit.new.iter().flat_map(entries).map(|entry| (entry.name, entry)).collect();
        // A test may be added anywhere in source code.
        if old.is_rough() && edit.keeps_test_lines() {
            continue;
        }
        for was in entries(old) {
            let is = new.get(was.name);
            let mut is_elsewhere = || {
                let all = || {
                    sources(review.edits, Side::Head)
                        .filter(|source| is_recording(source))
                        .flat_map(entries)
                        .map(|entry| entry.lines)
                        .collect()
                };
                contents.get_or_insert_with(all).contains(&was.lines)
            };
            let is_kept = is.map_or_else(
                || removes_tests || is_elsewhere(),
                |is| {
                    is.lines == was.lines
                        || (!is_snapshot(old.path) && is.lines.starts_with(&was.lines))
                },
            );
            if is_kept {
                continue;
            }
            let now = is.map_or(&[][..], |is| &is.lines);
            let same = was.lines.iter().zip(now).take_while(|(a, b)| a == b).count();
            let what = if old.is_rough() {
                "A part of the test file".into()
            } else if was.name.is_empty() {
                "The recorded output".into()
            } else {
                format!("The snapshot `{}`", was.name)
            };
            let message = format!("{what} is {}.", if is.is_some() { "rewritten" } else { "gone" });
            let found = GuardFinding::new(
                Rule::SnapshotChanged,
                edit.new.as_ref().unwrap_or(old).path,
                is.map(|is| is.line + same),
                message,
            );
            let test =
                Some(was.name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end().to_owned())
                    .filter(|name| !name.is_empty());
            findings.push(showing(
                GuardFinding { test, ..found },
                was.lines.get(same).copied(),
                now.get(same).copied(),
            ));
        }
    }
    findings
}

/// Any data of the test side may be what a test expects.
fn is_recording(source: &Source) -> bool {
    let is_prose = file_name(source.path).starts_with('.') || source.path.ends_with("README.md");
    source.role == Role::Test
        && (source.language.is_none() || source.is_rough() && source.outline.tests.is_empty())
        && !is_runner_settings(source.path)
        && !is_prose
}

struct Entry<'a> {
    name: &'a str,
    line: usize,
    lines: Vec<&'a str>,
}

/// The named snapshots, or else the whole file as one.
fn entries<'a>(source: &'a Source) -> Vec<Entry<'a>> {
    let starts: Vec<_> = LANGUAGES.iter().flat_map(|it| &it.facts.idioms.snapshot_entry).collect();
    let mut entries = vec![Entry { name: "", line: 1, lines: Vec::new() }];
    // Insta's header says where the snapshot came from.
    let mut header_fences =
        if source.text.starts_with("---") && is_snapshot(source.path) { 2 } else { 0 };
    for (index, text) in source.text.lines().enumerate() {
        let start = starts.iter().find_map(|start| start.regex().captures(text)).map(|found| {
            let part = |at| found.get(at).map_or("", |part| part.as_str());
            (part(1), part(2))
        });
        if header_fences > 0 {
            header_fences -= usize::from(text == "---");
            entries[0].line = index + 2;
        } else if let Some((name, first)) = start {
            entries.push(Entry { name, line: index + 1, lines: vec![first] });
        } else if let Some(entry) = entries.last_mut() {
            entry.lines.push(text);
        }
    }
    entries
        .iter_mut()
        .for_each(|entry| while entry.lines.pop_if(|last| last.is_empty()).is_some() {});
    entries.drain(..usize::from(entries.len() > 1));
    entries
}
