//! Runs a check in a tree and reads what its tests did.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use devgate_model::check::{
    Check, CheckRun, DEFAULT_TIMEOUT, Exit, TestOutcome, TestResult, TestRun,
};
use devgate_process::Launcher;
use devgate_services::Stage;

use crate::adapters::Adapters;
use crate::environment::{Project, Variables};
use crate::excerpt::excerpt;
use crate::progress::Counter;
use crate::records::{self, Recorded, Request, Run};
use crate::reports::Reports;
use crate::runners::RUNNERS;
use crate::settle::ends_with_one_runner;

/// A file in the run's folder, made when the command reaches its last step.
const LAST_STEP: &str = "last-step";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Process(#[from] devgate_process::Error),
    #[error(transparent)]
    Services(#[from] devgate_services::Error),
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
    /// Gives each run services of its own.
    pub stage: Stage,
}

/// Narrowing is best effort: more may run.
#[derive(Clone, Debug)]
pub enum Selection {
    All,
    /// Relative to the repository root.
    Files(Vec<String>),
    /// Each with all its cases.
    Tests(Vec<TestResult>),
    /// Every test is reported as skipped, and none runs. A runner that cannot list runs them all.
    Listing,
}

/// What the steps of a command around its test runners do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Steps {
    AsWritten,
    /// They go on after tests have failed.
    KeepGoing,
    /// As `KeepGoing`, and linters are left out.
    ServeTests,
}

impl Bench {
    pub async fn run(&self, check: &Check, selection: &Selection) -> Result<CheckRun, Error> {
        self.attempt(check, selection, Steps::AsWritten).await
    }

    /// For the tests' results alone: neither a linter nor a failed test keeps a test from running.
    pub async fn run_tests(&self, check: &Check, selection: &Selection) -> Result<CheckRun, Error> {
        self.attempt(check, selection, Steps::ServeTests).await
    }

    pub(crate) async fn attempt(
        &self,
        check: &Check,
        selection: &Selection,
        steps: Steps,
    ) -> Result<CheckRun, Error> {
        let log = self.new_log(check)?;
        let dir = check.dir.as_deref().unwrap_or_default();
        let workdir = self.tree.join(dir);
        if !workdir.is_dir() {
            // The change may have removed it, so this is a failed check and not an error.
            let output = format!("check `{}`: there is no folder `{dir}`\n", check.name);
            fs_err::write(&log, &output)?;
            return Ok(CheckRun::new(Exit::Code(1), output, log));
        }

        let (services, broken) = self.stage.open_even_if_broken(&self.launcher).await?;
        if let Some(broken) = broken {
            fs_err::write(&log, broken.to_string())?;
            let run = CheckRun::new(Exit::Code(1), excerpt(&log, None)?, log);
            return Ok(CheckRun { unprepared: Some(broken.what), ..run });
        }
        let reports = Reports::before(&check.run, &workdir, check.junit.as_deref())
            .map_err(|source| Error::JunitGlob { check: check.name.clone(), source })?;
        let adapters = Adapters::new()?;
        let request = Request {
            // A later step may report on it.
            skips_coverage: steps == Steps::ServeTests && ends_with_one_runner(&check.run),
            ..self.request(&adapters, &workdir, selection, steps)?
        };
        let launcher =
            services.lead(self.launcher.clone()).allow(&self.tree).allow(&adapters.folder);
        let (command, variables) = self.adapt(check, &adapters, &request, &launcher)?;
        let mut process = launcher.shell(&command).dir(&workdir);
        for (name, value) in variables {
            process = process.env(name, value);
        }
        let deadline = check.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let started = Instant::now();
        let running = process.deadline(deadline).in_one_stream().log(log.clone()).run();
        let exit = Counter::start(&request)?.during(running).await?.exit;
        let took = started.elapsed();

        let Recorded { mut runs, foreign_code } = Recorded::read(&request)?;
        let mut reported = reports.read(&request, &runs);
        if runs.is_empty() && reported.is_empty() {
            for runner in RUNNERS {
                reported.extend(runner.read_log(&log, &request)?);
            }
        }
        let is_explained = exit.success() || explains_failure(&reported, check, &request);
        runs.extend(reported);
        let mut tests = records::merge(runs, &request);
        if let Some(tests) = &mut tests {
            tests.complete &= exit != Exit::TimedOut && foreign_code.is_none();
            tests.complete &= steps != Steps::KeepGoing || is_explained;
            drop_filtered_out(tests, selection);
        }
        let output = excerpt(&log, tests.as_ref())?;
        for test in tests.iter_mut().flat_map(|tests| &mut tests.results) {
            // Its runner told why only in the output.
            if test.outcome == TestOutcome::NotLoaded && test.message.is_empty() {
                test.message.clone_from(&output);
            }
        }
        // Failures were hidden from the command, so that it went on.
        let hid_failures =
            request.keep_going && tests.iter().any(|tests| tests.failures().next().is_some());
        let exit = if exit.success() && hid_failures { Exit::Code(1) } else { exit };
        Ok(CheckRun { exit, output, log, tests, foreign_code, unprepared: None, took })
    }

    /// The command to run, and the variables to set.
    fn adapt(
        &self,
        check: &Check,
        adapters: &Adapters,
        request: &Request,
        launcher: &Launcher,
    ) -> io::Result<(String, Vec<(OsString, OsString)>)> {
        let inherited = |name: &str| launcher.var(name).map(Into::into);
        let mut variables = Variables::over(&inherited);
        let dir = check.dir.as_deref().unwrap_or_default();
        Project { tree: &self.tree, checkout: &self.checkout, dir }.isolate(&mut variables);
        let mut command = adapters.install(request, &check.run, &mut variables, launcher.exe())?;
        if request.keep_going
            && let Some((earlier, last)) = split_at_last_step(&command)
        {
            variables.set("DEVGATE_LAST_STEP", request.folder.join(LAST_STEP));
            command = format!("{earlier} && : > $DEVGATE_LAST_STEP && {last}");
        }
        Ok((command, variables.into_changes()))
    }

    fn request(
        &self,
        adapters: &Adapters,
        dir: &Path,
        selection: &Selection,
        steps: Steps,
    ) -> io::Result<Request> {
        let (files, tests) = match selection {
            Selection::All | Selection::Listing => (None, None),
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
            dir: fs_err::canonicalize(dir)?,
            folder: adapters.folder.clone(),
            files,
            tests,
            keep_going: steps != Steps::AsWritten,
            skips_linters: steps == Steps::ServeTests,
            skips_coverage: false,
            lists_only: matches!(selection, Selection::Listing),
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

/// At the last `&&`, unless that may be inside quotes or a test of the shell's.
fn split_at_last_step(command: &str) -> Option<(&str, &str)> {
    command.rsplit_once(" && ").filter(|(_, last)| {
        ['\'', '"'].iter().all(|quote| last.matches(*quote).count() % 2 == 0)
            && !last.contains("]]")
    })
}

/// Whether a command that was asked to go on failed only by tests whose failures could not be kept
/// from it. They must not have cut it short.
fn explains_failure(reported: &[Run], check: &Check, request: &Request) -> bool {
    reported.iter().any(Run::has_failure)
        && !RUNNERS.iter().any(|runner| runner.hides_reported_failures(&check.run, &request.dir))
        && (!check.run.contains("&&") || request.folder.join(LAST_STEP).exists())
}

/// Some runners report the tests that a name filter leaves out as skipped.
fn drop_filtered_out(run: &mut TestRun, selection: &Selection) {
    let Selection::Tests(wanted) = selection else { return };
    let wanted: HashSet<_> = wanted.iter().map(|test| (&test.file, &test.path)).collect();
    run.results.retain(|test| {
        test.outcome != TestOutcome::Skipped || wanted.contains(&(&test.file, &test.path))
    });
}
