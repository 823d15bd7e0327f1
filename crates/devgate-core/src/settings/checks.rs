//! How a `[checks]` table and the detected checks make one list.

use devgate_model::check::Check;
use indexmap::IndexMap;

use super::file::CheckEntry;
use super::survey::Search;
use super::{Layers, Picker, Source};

type Table = IndexMap<String, CheckEntry>;

impl Layers {
    fn checks_table(&self) -> Option<(&Table, Source)> {
        let files = [(&self.repository, Source::Repository), (&self.user, Source::User)];
        files.into_iter().find_map(|(file, source)| Some((file.checks.as_ref()?, source)))
    }

    /// Whether a `[checks]` table is the whole list, so that no check is detected or surveyed.
    pub fn states_all_checks(&self) -> bool {
        self.checks_table().is_some_and(|(table, _)| {
            table.is_empty()
                || matches!(table.get("test"), Some(CheckEntry::Off(_)))
                || self.stated_checks().iter().any(Check::is_test)
        })
    }

    pub fn stated_checks(&self) -> Vec<Check> {
        let written = self.checks_table().into_iter().flat_map(|(table, _)| stated(table));
        if self.described.is_empty() { written.collect() } else { self.described.clone() }
    }

    /// A source as `config` shows it. What is detected is named with its file.
    pub fn name_of(&self, key: &str, source: Source) -> String {
        let is_of_world = key.starts_with("env.") || key.starts_with("services.");
        let file = self.detected.sources.get(if is_of_world { "world" } else { key });
        match file.filter(|file| source == Source::Detected && !file.is_empty()) {
            Some(file) => format!("{source} in {file}"),
            None => source.to_string(),
        }
    }
}

impl Picker<'_> {
    /// Once the setup, the world and the checks are picked.
    pub(super) fn search(&self) -> Search {
        let (layers, detected) = (self.layers, &self.layers.detected);
        let stated =
            self.sources.iter().filter(|it| matches!(it.2, Source::Repository | Source::User));
        let states_services =
            layers.repository.services.is_some() || layers.user.services.is_some();
        // No agent can mend a program that is not installed.
        let only_lacks_a_program = !detected.checks.iter().any(Check::is_test)
            && detected.absent.iter().any(|absent| absent.check.is_test());
        let test_entry = layers.checks_table().and_then(|(table, _)| table.get("test"));
        Search {
            may_survey: !layers.states_all_checks() && !only_lacks_a_program,
            compose: detected.compose.clone().filter(|_| !states_services),
            stated: stated.map(|(key, ..)| key.clone()).collect(),
            is_whole_list: layers.states_all_checks(),
            has_no_tests_on_purpose: matches!(test_entry, Some(CheckEntry::Off(_))),
            left_out_tests: detected.left_out_tests.clone(),
        }
    }

    pub(super) fn checks(&mut self) -> Option<Vec<Check>> {
        let layers = self.layers;
        let table = layers.checks_table();
        let mut checks = Vec::new();
        if !layers.states_all_checks() {
            let kept = layers
                .detected
                .checks
                .iter()
                .filter(|check| !table.is_some_and(|(table, _)| replaces(table, check)));
            checks.extend(kept.map(|check| (check.clone(), Source::Detected)));
        }
        if let Some((_, source)) = table {
            checks.extend(layers.stated_checks().into_iter().map(|check| (check, source)));
        }
        for (Check { name, run, dir, .. }, source) in &checks {
            let place = dir.as_ref().map(|dir| format!(" in {dir}")).unwrap_or_default();
            self.sources.push((format!("checks.{name}"), format!("{run:?}{place}"), *source));
        }
        let on_purpose = table.filter(|_| layers.states_all_checks());
        if checks.is_empty() {
            let (shown, source) = on_purpose.map_or(("null", Source::Default), |it| ("[]", it.1));
            self.sources.push(("checks".to_owned(), shown.to_owned(), source));
            return on_purpose.map(|_| Vec::new());
        }
        Some(checks.into_iter().map(|(check, _)| check).collect())
    }
}

/// Whether the table has an entry of a detected check's name, or one with its command.
fn replaces(table: &Table, detected: &Check) -> bool {
    let is_the_same = |own: Check| !detected.is_test() && own.run == detected.run;
    table.contains_key(&detected.name)
        || stated(table).filter(|own| own.dir == detected.dir).any(is_the_same)
}

fn stated(table: &Table) -> impl Iterator<Item = Check> {
    table.iter().filter_map(|(name, entry)| match entry {
        CheckEntry::Off(_) => None,
        CheckEntry::Command(run) => Some(Check::new(name, run)),
        CheckEntry::Table(table) => Some(Check {
            dir: table.dir.clone().map(|dir| dir.0).filter(|dir| !dir.is_empty()),
            timeout: table.timeout.map(|span| span.0),
            junit: table.junit.clone(),
            ..Check::new(name, &table.run)
        }),
    })
}

#[cfg(test)]
mod tests {
    use super::super::{Author, parse};
    use super::*;

    #[test]
    fn a_table_is_the_whole_list_only_if_it_speaks_of_the_tests() {
        for (file, expected) in [
            ("", "lint=found test=found"),
            ("[checks]", ""),
            ("[checks]\nzed = 'z'\ntest-a = { run = 'a' }", "zed=z test-a=a"),
            ("[checks]\nsecurity = 's'", "lint=found test=found security=s"),
            ("[checks]\nlint = 'own'", "test=found lint=own"),
            ("[checks]\nstyle = 'found'", "test=found style=found"),
            ("[checks]\nlint = false", "test=found"),
            ("[checks]\nsecurity = 's'\ntest = false", "security=s"),
            ("[checks]\ntest = false", ""),
        ] {
            let layers = Layers {
                repository: parse("r", file.as_bytes(), Author::Repository, &[]).unwrap(),
                detected: devgate_detect::Detected {
                    checks: vec![Check::new("lint", "found"), Check::new("test", "found")],
                    ..Default::default()
                },
                ..Layers::default()
            };
            let checks = layers.resolve().0.checks.unwrap();
            let shown: Vec<_> = checks.iter().map(|it| format!("{}={}", it.name, it.run)).collect();
            assert_eq!(shown.join(" "), expected, "{file}");
        }
    }
}
