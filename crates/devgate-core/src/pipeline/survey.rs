//! Looks for better settings where the detected ones give no tests, or a base that cannot judge:
//! those of an earlier survey, then a compose file's services, then a new survey.

use std::collections::{BTreeMap, BTreeSet};

use devgate_model::check::{Check, TestOutcome};
use devgate_model::service::placeholder::services_in;
use devgate_model::service::{Service, ServiceKind};

use crate::flow::Flow;
use crate::gates::{baseline, red_base};
use crate::job::Role;
use crate::output::Checked;
use crate::run::Run;
use crate::settings::Settings;
use crate::settings::survey::{Attempt, Proposal, SurveyReport, Tried};
use crate::step::{Survey, TrySettings};

/// Before anything else is asked about checks that run no tests.
pub fn find_tests(run: &Run) -> Flow<()> {
    if has_tests(run) { Ok(()) } else { search(run) }
}

/// Before the question about a red base.
pub fn mend_base(run: &Run) -> Flow<()> {
    if red_base::troubles(run)?.is_empty() { Ok(()) } else { search(run) }
}

/// For `init --agent`, which asks for a survey whatever was detected.
pub fn on_request(run: &Run) -> Flow<()> {
    if run.all::<TrySettings>().next().is_none() {
        baseline::runs(run)?;
    }
    survey(run)
}

/// Whether a survey may still replace the settings.
pub fn is_possible(run: &Run) -> bool {
    run.settings.search.may_survey
        && run.settings.workers.contains_key(&Role::Survey)
        && run.edits().next().is_none()
}

fn has_tests(run: &Run) -> bool {
    run.settings.checks().iter().any(Check::is_test)
}

fn search(run: &Run) -> Flow<()> {
    let (search, reloads) = (&run.settings.search, run.reloads);
    if search.may_survey {
        run.need(TrySettings { attempt: Attempt::Remembered, reloads })?;
    }
    if search.compose.is_some() && has_tests(run) {
        run.need(TrySettings { attempt: Attempt::Compose, reloads })?;
    }
    if is_possible(run) && !run.is_check() { survey(run) } else { Ok(()) }
}

fn survey(run: &Run) -> Flow<()> {
    let reloads = run.reloads;
    let report = run.need(Survey { reloads })?.clone();
    run.need(TrySettings { attempt: Attempt::Surveyed(report), reloads }).map(drop)
}

/// What went wrong with the detected checks, for the survey's prompt.
pub fn failures(run: &Run) -> String {
    let troubles = red_base::troubles(run).unwrap_or_default();
    let told = troubles
        .iter()
        .map(|it| format!("`{}` ({}):\n{}", it.check.run, it.base.run.exit, it.excerpt()));
    told.chain(run.settings.left_out.iter().map(|line| format!("Left out: {line}")))
        .collect::<Vec<_>>()
        .join("\n")
}

impl Proposal {
    pub fn of_compose(settings: &Settings) -> Option<Self> {
        let (found, mut world) = (settings.search.compose.clone()?, settings.world.clone());
        world.services = found.services;
        let is_stated = |name: &str| settings.search.states(&format!("env.{name}"));
        world.env.extend(found.env.into_iter().filter(|(name, _)| !is_stated(name)));
        Some(Self { setup: settings.setup.clone(), world, checks: settings.checks().to_vec() })
    }

    /// A survey's settings, under all that the user's own files state. `checks` are the report's.
    pub fn of_survey(report: &SurveyReport, checks: Vec<Check>, run: &Run) -> Self {
        let (settings, search) = (&run.settings, &run.settings.search);
        let chosen = |key: &str, proposed: &Option<String>, own: &Option<String>| match proposed {
            Some(command) if !search.states(key) => {
                Some(command.clone()).filter(|it| !it.trim().is_empty())
            }
            _ => own.clone(),
        };
        let setup = chosen("setup", &report.setup, &settings.setup);
        let mut world = settings.world.clone();
        world.prepare = chosen("prepare", &report.prepare, &world.prepare);
        let variables =
            report.env.iter().flatten().filter(|it| !search.states(&format!("env.{}", it.name)));
        world.env.extend(variables.map(|it| (it.name.clone(), it.value.clone())));
        let implied =
            world.env.values().flat_map(|it| services_in(it)).flat_map(str::parse::<ServiceKind>);
        let kinds: BTreeSet<_> = implied.chain(report.services.iter().flatten().copied()).collect();
        for kind in kinds {
            world.services.entry(kind.to_string()).or_insert_with(|| Service::of(kind));
        }
        // A detected linter stays if it passed, and has what it had.
        let has_passed = |check: &Check| {
            baseline::of(run, check).is_ok_and(|it| it.is_some_and(|it| it.run.exit.success()))
        };
        let stays = |check: &&Check| {
            search.states(&format!("checks.{}", check.name))
                || !check.is_test()
                    && setup == settings.setup
                    && has_passed(check)
                    && checks.iter().all(|it| it.name != check.name)
        };
        let mut all: Vec<_> = settings.checks().iter().filter(stays).cloned().collect();
        for check in checks {
            if all.iter().all(|own| own.name != check.name && own.run != check.run) {
                all.push(check);
            }
        }
        Self { setup, world, checks: all }
    }

    pub fn apply(&self, settings: &mut Settings) {
        (settings.setup, settings.world) = (self.setup.clone(), self.world.clone());
        settings.checks = Some(self.checks.clone());
    }

    /// Why these runs on the base do not earn the proposal its place. `run` has the settings before it.
    pub fn objection(&self, runs: &[Checked], run: &Run, must_pass: bool) -> Option<String> {
        let mentions = red_base::Mentions::of(run);
        for (check, checked) in self.checks.iter().zip(runs) {
            let is_stated = run.settings.search.states(&format!("checks.{}", check.name));
            let is_trouble = red_base::trouble(check, checked, &mentions).is_some();
            let fails = if must_pass {
                !is_stated && !checked.run.exit.success()
            } else {
                check.is_test() && is_trouble
            };
            if fails {
                return Some(format!("`{}` fails on the base ({})", check.run, checked.run.exit));
            } else if !checked.rewrites.is_empty() && !is_stated {
                return Some(format!("`{}` rewrites tracked files", check.run));
            }
        }
        let tests = || self.checks.iter().zip(runs).filter(|(check, _)| check.is_test());
        if !tests().any(|(_, it)| it.run.tests.as_ref().is_none_or(|tests| tests.ran_any())) {
            return Some("they run no test".to_owned());
        }
        let results = tests().flat_map(|(_, it)| it.run.results());
        let now: BTreeMap<_, _> = results
            .filter(|it| it.outcome != TestOutcome::Skipped)
            .map(|it| (&it.id, &it.file))
            .collect();
        let earlier = baseline::runs(run).unwrap_or_default();
        let mut collected = earlier.iter().flat_map(|(_, it)| it.run.results());
        // A file that did not load stands for its tests.
        let dropped = collected.find(|test| match test.outcome {
            TestOutcome::Skipped => false,
            TestOutcome::NotLoaded => {
                test.file.is_some() && !now.values().any(|file| **file == test.file)
            }
            _ => !now.contains_key(&test.id) && !tests_elsewhere(test, runs),
        })?;
        Some(format!("they drop the test {}", dropped.id))
    }
}

/// Another runner gives the same test another id.
fn tests_elsewhere(test: &devgate_model::check::TestResult, runs: &[Checked]) -> bool {
    let mut results = runs.iter().flat_map(|it| it.run.results());
    results.any(|it| {
        it.outcome != TestOutcome::Skipped
            && it.file == test.file
            && it.path.last() == test.path.last()
            && it.id.contains("::") != test.id.contains("::")
    })
}

impl Run {
    /// The fold of a [`TrySettings`] step. It says whether results on the old settings are void.
    pub(crate) fn take_tried(&mut self, step: &TrySettings, tried: &Tried) -> bool {
        let had_no_setup = baseline::runs(self)
            .is_ok_and(|runs| runs.iter().any(|it| it.1.failed_setup.is_some()));
        let is_last = matches!(step.attempt, Attempt::Surveyed(_));
        self.opening.notes.extend(tried.note.clone());
        if let Some(proposal) = &tried.adopted {
            proposal.apply(&mut self.settings);
            self.settings.search.compose = None;
        }
        self.settings.search.may_survey &= !is_last && tried.adopted.is_none();
        tried.adopted.is_some() || is_last && had_no_setup
    }
}
