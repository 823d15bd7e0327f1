//! Runs a check in a mixed tree: salvages what does not load, and repeats what fails.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use devgate_guard::{Language, Side};
use devgate_model::change::{FileKind, Version};
use devgate_model::check::{Check, CheckRun, TestOutcome, TestResult};
use devgate_model::text::{decode, decode_lossy, without_escapes};
use devgate_runners::{Bench, Selection};

use crate::cause::Gap;
use crate::judge::observation::Observation;
use crate::judge::{Plan, has_run, ids, results};
use crate::mix::products;
use crate::salvage::{self, Diagnostic, Losses};
use crate::sources::{Commit, Sources};
use crate::syntax::join_path;
use crate::tree::{self, Overlay, Tree};
use crate::{Error, filters};

/// Compilers report in phases and target by target, and a lost helper takes its callers next.
const SALVAGE_ROUNDS: usize = 8;
/// How many tests are run one by one after their process has crashed.
const SOLO_TESTS: usize = 16;

/// One mixed tree, which stays on disk until this is dropped.
pub struct Trial<'a> {
    bench: &'a Bench,
    sources: &'a Sources<'a>,
    tests: Commit,
    tree: Tree<'a>,
    overlay: Overlay,
    losses: Losses,
    /// The builds that have run on these files, by name, each with its compiler's errors.
    built: BTreeMap<String, Vec<Diagnostic>>,
}

impl<'a> Trial<'a> {
    /// The tree holds head until `load`.
    pub fn new(bench: &'a Bench, sources: &'a Sources<'a>, tests: Commit) -> Self {
        let (overlay, losses, built) = Default::default();
        Self { bench, sources, tests, tree: Tree::new(&bench.tree), overlay, losses, built }
    }

    /// Starts again from other files.
    pub async fn load(&mut self, mut overlay: Overlay) -> Result<(), Error> {
        self.tree.show(&Overlay::new())?;
        filters::apply(self.bench, self.sources, &mut overlay).await?;
        for file in products::stale(&overlay) {
            if tree::read(&self.bench.tree, &file).is_some() {
                overlay.entry(file).or_default();
            }
        }
        (self.overlay, self.losses, self.built) = (overlay, Losses::default(), BTreeMap::new());
        Ok(())
    }

    pub async fn run_as_written(&mut self, check: &Check) -> Result<CheckRun, Error> {
        self.tree.show(&self.overlay)?;
        Ok(self.bench.run(check, &Selection::All).await?)
    }

    async fn run(&mut self, plan: &Plan<'_>, selection: &Selection) -> Result<CheckRun, Error> {
        self.tree.show(&self.overlay)?;
        for build in &plan.builds {
            if !self.built.contains_key(&build.name) {
                // The tests may well run without it, or with what it made before it failed.
                let run = self.bench.run(build, &Selection::All).await?;
                let output = if run.exit.success() { String::new() } else { whole_output(&run) };
                self.built.insert(build.name.clone(), salvage::diagnostics(&output));
            }
        }
        Ok(self.bench.run_tests(&plan.check, selection).await?)
    }

    pub async fn observe(&mut self, plan: &Plan<'_>, gap: &Gap<'_>) -> Result<Observation, Error> {
        let mut run = self.run(plan, &plan.selection).await?;
        for _ in 0..SALVAGE_ROUNDS {
            let has_erased = self.salvage_build(&run, plan) || self.salvage(&run, plan);
            if !has_erased || plan.is_lost(&self.losses) {
                break;
            }
            run = self.run(plan, &plan.selection).await?;
        }
        let mut observation = Observation::new(run, plan.reference, self.losses.clone());
        for test in observation.hidden_by_crash(plan, gap).into_iter().take(SOLO_TESTS) {
            let alone = Selection::Tests(vec![test.clone()]);
            for _ in 0..2 {
                if !observation.add_solo(test, self.run(plan, &alone).await?) {
                    break;
                }
            }
        }
        let failed = observation.failed_once(plan, gap);
        if !failed.is_empty() {
            observation.add(self.run(plan, &Selection::Tests(failed)).await?);
        }
        Ok(observation)
    }

    /// A build's errors matter if nothing ran, or if the tests that ran are those it last compiled.
    fn salvage_build(&mut self, run: &CheckRun, plan: &Plan<'_>) -> bool {
        let errors: Vec<_> = self.built.values().flatten().cloned().collect();
        let is_compiled = |test: &&TestResult| {
            let script = test.file.as_ref().filter(|file| file.ends_with("js"));
            script.is_some_and(|file| *file != self.sources.place(self.tests, test).0)
        };
        !errors.is_empty()
            && (!results(run).iter().any(has_run) || plan.wanted.iter().any(is_compiled))
            && self.erase_errors(&errors, &plan.check)
    }

    /// Returns whether anything was erased.
    fn salvage(&mut self, run: &CheckRun, plan: &Plan<'_>) -> bool {
        let (check, seen) = (&plan.check, ids(results(run)));
        if has_loaded(run, plan) {
            // One module may not compile while another's tests run.
            let is_missing = |test: &&TestResult| {
                !seen.contains(test.id.as_str()) && self.losses.reason(test).is_none()
            };
            return plan.wanted.iter().any(is_missing)
                && self.erase_errors(&salvage::diagnostics(&whole_output(run)), check);
        }
        let unloaded = || results(run).iter().filter(|test| test.outcome == TestOutcome::NotLoaded);
        let messages = unloaded().map(|test| test.message.as_str()).collect::<Vec<_>>().join("\n");
        let log = whole_output(run);
        let changed = self.sources.all_changed(self.tests).map(|version| version.path.clone());
        let files: BTreeSet<_> = changed.chain(unloaded().filter_map(|t| t.file.clone())).collect();
        self.erase_errors(&salvage::diagnostics(&format!("{log}\n{messages}")), check)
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
            let side = self.sources.side(file);
            self.edit(file, |text, losses| salvage::erase(file, side, text, errors, losses))
                | erased
        })
    }

    fn unimport(&mut self, files: &BTreeSet<String>, errors: &str) -> bool {
        let sources = self.sources;
        let is_test_source =
            |f: &&String| sources.side(f) == Side::Test && Language::of(f).is_some();
        files.iter().filter(is_test_source).fold(false, |erased, file| {
            self.edit(file, |text, losses| salvage::unimport(file, text, errors, losses)) | erased
        })
    }

    /// A compiler names files from a folder of its own choosing.
    fn resolve(&self, named: &str, check: &Check) -> Option<String> {
        if Path::new(named).is_absolute() {
            let root = fs_err::canonicalize(&self.bench.tree).ok()?;
            let file = fs_err::canonicalize(named).ok()?;
            return Some(file.strip_prefix(root).ok()?.to_str()?.to_owned());
        }
        let from_root = join_path("", named);
        let from_check = join_path(check.dir.as_deref().unwrap_or_default(), named);
        let suffix = format!("/{from_root}");
        let changed = [Commit::Head, Commit::Base].map(|commit| self.sources.all_changed(commit));
        let changed = changed.into_iter().flatten().map(|version| version.path.clone());
        let mut candidates = [from_check, from_root]
            .into_iter()
            .chain(changed.filter(|path| path.ends_with(&suffix)));
        candidates.find(|path| tree::read(&self.bench.tree, path).is_some())
    }

    /// Returns whether the file's text changed.
    fn edit(&mut self, file: &str, edit: impl FnOnce(&mut String, &mut Losses)) -> bool {
        let version = tree::read(&self.bench.tree, file).filter(|v| v.kind != FileKind::Symlink);
        let Some(version) = version else { return false };
        let Some(before) = decode(&version.bytes) else { return false };
        let mut after = before.to_string();
        edit(&mut after, &mut self.losses);
        let has_changed = after != before;
        if has_changed {
            self.built.clear();
            self.overlay.insert(file.to_owned(), Some(Version { bytes: after.into(), ..version }));
        }
        has_changed
    }
}

fn has_loaded(run: &CheckRun, plan: &Plan<'_>) -> bool {
    let is_newly_unloaded = |test: &TestResult| {
        test.outcome == TestOutcome::NotLoaded && plan.reference.iter().all(|own| own.id != test.id)
    };
    let is_whole = run.tests.as_ref().is_some_and(|tests| tests.complete && tests.ran_any());
    let is_explained = run.exit.success() || results(run).iter().any(|t| t.outcome.is_failure());
    is_whole && is_explained && !results(run).iter().any(is_newly_unloaded)
}

fn whole_output(run: &CheckRun) -> String {
    let Ok(log) = fs_err::read(&run.log) else { return run.output.clone() };
    without_escapes(&decode_lossy(&log))
}
