//! Runs a check in a tree and reads what its tests did.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use devgate_model::check::{
    Check, CheckRun, DEFAULT_TIMEOUT, Exit, TestOutcome, TestResult, TestRun,
};
use devgate_process::Launcher;

use crate::adapters::Adapters;
use crate::environment::Environment;
use crate::excerpt::excerpt;
use crate::junit::Reports;
use crate::records::{self, Recorded, Request};

/// A suite that takes longer has its failures tried alone before it is run again as a whole.
const QUICK_SUITE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Process(#[from] devgate_process::Error),
    #[error("cannot keep the files of a check: {0}")]
    Files(#[from] io::Error),
    #[error("check `{check}`: `junit` is not a glob: {source}")]
    JunitGlob { check: String, source: glob::PatternError },
}

#[derive(Clone)]
pub struct Bench {
    pub launcher: Launcher,
    pub tree: PathBuf,
    /// The user's checkout, for its virtual environment.
    pub checkout: PathBuf,
    /// Each run adds a file to this folder.
    pub logs: PathBuf,
}

/// Narrowing is best effort: more may run.
#[derive(Clone, Debug)]
pub enum Selection {
    All,
    /// Relative to the repository root.
    Files(Vec<String>),
    /// Each with all its cases.
    Tests(Vec<TestResult>),
}

impl Bench {
    pub async fn run(&self, check: &Check, selection: &Selection) -> Result<CheckRun, Error> {
        let log = self.new_log(check)?;
        let dir = check.dir.as_deref().unwrap_or_default();
        let workdir = self.tree.join(dir);
        if !workdir.is_dir() {
            // The change may have removed it, so this is a failed check and not an error.
            let output = format!("check `{}`: there is no folder `{dir}`\n", check.name);
            fs_err::write(&log, &output)?;
            return Ok(CheckRun {
                exit: Exit::Code(1),
                output,
                log,
                tests: None,
                foreign_code: None,
            });
        }

        let reports = Reports::before(&check.run, &workdir, check.junit.as_deref())
            .map_err(|source| Error::JunitGlob { check: check.name.clone(), source })?;
        let adapters = Adapters::new()?;
        let request = self.request(&adapters, selection)?;
        let inherited = |name: &str| self.launcher.var(name).map(Into::into);
        let environment = Environment::new(&self.tree, &self.checkout, dir, &inherited);
        let launcher = self.launcher.clone().allow(&self.tree).allow(&adapters.folder);
        let mut process = launcher.shell(&check.run).dir(&workdir);
        for (name, value) in adapters.install(&request, environment, &launcher)? {
            process = process.env(name, value);
        }
        let deadline = check.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let exit = process.deadline(deadline).log(log.clone()).run().await?.exit;

        let Recorded { mut runs, foreign_code } = records::read(&request.records)?;
        runs.extend(reports.read(&request, &runs));
        let mut tests = records::merge(runs);
        if let Some(tests) = &mut tests {
            tests.complete &= exit != Exit::TimedOut && foreign_code.is_none();
            drop_filtered_out(tests, selection);
        }
        let output = excerpt(&log, tests.as_ref())?;
        Ok(CheckRun { exit, output, log, tests, foreign_code })
    }

    /// Runs the whole check, and once more if a test fails that is not in `known_failures`. Tests
    /// with a split result are `Flaky`, and the rest of the answer is then the second run's.
    pub async fn run_settled(
        &self,
        check: &Check,
        known_failures: &[String],
    ) -> Result<CheckRun, Error> {
        let started = Instant::now();
        let first = self.run(check, &Selection::All).await?;
        let known: HashSet<_> = known_failures.iter().collect();
        let suspects: Vec<_> = results(&first)
            .filter(|test| test.outcome == TestOutcome::Failed && !known.contains(&test.id))
            .cloned()
            .collect();
        if suspects.is_empty() || first.exit == Exit::TimedOut {
            return Ok(first);
        }
        let clears_a_suspect = |run: &CheckRun| {
            let outcomes = outcomes(run);
            suspects.iter().any(|test| outcomes.get(&*test.id) == Some(&TestOutcome::Passed))
        };
        if started.elapsed() > QUICK_SUITE
            && !clears_a_suspect(&self.run(check, &Selection::Tests(suspects.clone())).await?)
        {
            return Ok(first);
        }
        // Passing alone is not enough: a neighbour may break the test every time, and the
        // failure may have kept the rest of the command from running.
        let mut second = self.run(check, &Selection::All).await?;
        if !clears_a_suspect(&second) {
            return Ok(first);
        }
        let earlier: HashMap<_, _> = results(&first).map(|test| (&test.id, test)).collect();
        for test in second.tests.iter_mut().flat_map(|tests| &mut tests.results) {
            let Some(earlier) = earlier.get(&test.id) else { continue };
            if let (TestOutcome::Failed, TestOutcome::Passed)
            | (TestOutcome::Passed, TestOutcome::Failed) = (earlier.outcome, test.outcome)
            {
                test.outcome = TestOutcome::Flaky;
                test.message.push_str(&earlier.message);
            }
        }
        Ok(second)
    }

    fn request(&self, adapters: &Adapters, selection: &Selection) -> io::Result<Request> {
        let (files, tests) = match selection {
            Selection::All => (None, None),
            Selection::Files(files) => (Some(files.clone()), None),
            Selection::Tests(tests) => {
                let files: Option<BTreeSet<_>> =
                    tests.iter().map(|test| test.file.clone()).collect();
                let all_named = files.is_some() && tests.iter().all(|test| !test.path.is_empty());
                (files.map(Vec::from_iter), all_named.then(|| tests.clone()))
            }
        };
        Ok(Request {
            tree: fs_err::canonicalize(&self.tree)?,
            checkout: fs_err::canonicalize(&self.checkout)?,
            records: adapters.records(),
            files,
            tests,
        })
    }

    fn new_log(&self, check: &Check) -> io::Result<PathBuf> {
        fs_err::create_dir_all(&self.logs)?;
        let name = check.name.chars().take(40).map(|c| if c.is_alphanumeric() { c } else { '-' });
        let prefix: String = name.chain(['-']).collect();
        let file =
            tempfile::Builder::new().prefix(&prefix).suffix(".log").tempfile_in(&self.logs)?;
        Ok(file.into_temp_path().keep()?)
    }
}

fn results(run: &CheckRun) -> impl Iterator<Item = &TestResult> {
    run.tests.iter().flat_map(|tests| &tests.results)
}

fn outcomes(run: &CheckRun) -> HashMap<&str, TestOutcome> {
    results(run).map(|test| (&*test.id, test.outcome)).collect()
}

/// Some runners report the tests that a name filter leaves out as skipped.
fn drop_filtered_out(run: &mut TestRun, selection: &Selection) {
    let Selection::Tests(wanted) = selection else { return };
    let wanted: HashSet<_> = wanted.iter().map(|test| (&test.file, &test.path)).collect();
    run.results.retain(|test| {
        test.outcome != TestOutcome::Skipped || wanted.contains(&(&test.file, &test.path))
    });
}
