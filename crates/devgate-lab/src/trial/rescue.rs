//! Salvage between runs: finds what keeps a variant from loading, and erases it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use devgate_lang::Language;
use devgate_lang::mixing::{Diagnostic, diagnostics};
use devgate_lang::paths::{Role, join};
use devgate_model::change::Side;
use devgate_model::check::{Check, CheckRun, TestOutcome, TestResult};
use devgate_model::text::decode;

use super::Trial;
use crate::judge::{Plan, has_run, ids, whole_output};
use crate::salvage::{self, Losses};

impl Trial<'_, '_> {
    /// A build's errors matter if nothing ran, or if the tests that ran are those it last compiled.
    pub(super) fn salvage_build(&mut self, run: &CheckRun, plan: &Plan<'_>) -> bool {
        let errors = diagnostics(&self.build_errors());
        let is_compiled =
            |test: &&TestResult| test.file != Some(self.gap.sources.place(self.gap.tests, test).0);
        !errors.is_empty()
            && (!run.results().iter().any(has_run) || plan.wanted.iter().any(is_compiled))
            && self.erase_errors(&errors, &plan.check)
    }

    /// Returns whether the file's text changed.
    fn edit(&mut self, file: &str, edit: impl FnOnce(&mut String, &mut Losses)) -> bool {
        let Some(version) = self.lab.read(file) else { return false };
        let Some(before) = decode(&version.bytes) else { return false };
        let mut after = before.to_string();
        edit(&mut after, &mut self.losses);
        let has_changed = after != before;
        if has_changed {
            self.built.clear();
            self.lab.edit(file, after.into());
        }
        has_changed
    }

    /// Returns whether anything was erased.
    pub(super) fn salvage(&mut self, run: &CheckRun, plan: &Plan<'_>) -> bool {
        let (check, seen) = (&plan.check, ids(run.results()));
        if has_loaded(run, plan) {
            // One module may not compile while another's tests run.
            let is_missing = |test: &&TestResult| {
                !seen.contains(test.id.as_str()) && self.losses.reason(test).is_none()
            };
            return plan.wanted.iter().any(is_missing)
                && self.erase_errors(&diagnostics(&whole_output(run)), check);
        }
        let unloaded =
            || run.results().iter().filter(|test| test.outcome == TestOutcome::NotLoaded);
        let messages = unloaded().map(|test| test.message.as_str()).collect::<Vec<_>>().join("\n");
        let log = whole_output(run);
        let changed =
            self.gap.sources.all_changed(self.gap.tests).map(|version| version.path.clone());
        let files: BTreeSet<_> = changed.chain(unloaded().filter_map(|t| t.file.clone())).collect();
        self.erase_errors(&diagnostics(&format!("{log}\n{messages}")), check)
            || self.unimport(&files, &messages)
            || self.unimport(&files, &log)
    }

    fn erase_errors(&mut self, errors: &[Diagnostic], check: &Check) -> bool {
        let mut by_file: BTreeMap<String, Vec<&Diagnostic>> = BTreeMap::new();
        let mut files = BTreeMap::new();
        for error in errors {
            let file = files.entry(&error.file).or_insert_with(|| self.resolve(&error.file, check));
            if let Some(file) = file {
                by_file.entry(file.clone()).or_default().push(error);
            }
        }
        by_file.iter().fold(false, |erased, (file, errors)| {
            let role = self.gap.sources.role(file);
            self.edit(file, |text, losses| salvage::erase(file, role, text, errors, losses))
                | erased
        })
    }

    fn unimport(&mut self, files: &BTreeSet<String>, errors: &str) -> bool {
        let sources = self.gap.sources;
        let is_test_source =
            |f: &&String| sources.role(f) == Role::Test && Language::of(f).is_some();
        files.iter().filter(is_test_source).fold(false, |erased, file| {
            self.edit(file, |text, losses| salvage::unimport(file, text, errors, losses)) | erased
        })
    }

    /// A compiler names files from a folder of its own choosing.
    fn resolve(&self, named: &str, check: &Check) -> Option<String> {
        if Path::new(named).is_absolute() {
            let root = fs_err::canonicalize(&self.lab.bench.tree).ok()?;
            let file = fs_err::canonicalize(named).ok()?;
            return Some(file.strip_prefix(root).ok()?.to_str()?.to_owned());
        }
        let from_root = join("", named);
        let from_check = join(check.dir.as_deref().unwrap_or_default(), named);
        let suffix = format!("/{from_root}");
        let changed = [Side::Head, Side::Base].map(|side| self.gap.sources.all_changed(side));
        let changed = changed.into_iter().flatten().map(|version| version.path.clone());
        let mut candidates = [from_check, from_root]
            .into_iter()
            .chain(changed.filter(|path| path.ends_with(&suffix)));
        candidates.find(|path| self.lab.read(path).is_some())
    }
}

fn has_loaded(run: &CheckRun, plan: &Plan<'_>) -> bool {
    let is_newly_unloaded = |test: &TestResult| {
        test.outcome == TestOutcome::NotLoaded && plan.reference.iter().all(|own| own.id != test.id)
    };
    let is_whole = run.tests.as_ref().is_some_and(|tests| tests.complete && tests.ran_any());
    let is_explained = run.exit.success() || run.results().iter().any(|t| t.outcome.is_failure());
    is_whole && is_explained && !run.results().iter().any(is_newly_unloaded)
}
