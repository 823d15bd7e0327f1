//! The `survey` job, the trial of proposed settings on the base, and the search for unrun tests.

use devgate_core::fact::Fact;
use devgate_core::flow::Halt;
use devgate_core::gates::baseline;
use devgate_core::output::{BaseRuns, Checked};
use devgate_core::pipeline::survey;
use devgate_core::run::Run;
use devgate_core::settings::survey::{Attempt, Proposal, SurveyReport, Tried};
use devgate_core::settings::{FILE_NAME, Flags, Settings};
use devgate_core::step::{Baseline, FindTests, Step};
use devgate_detect::unrun::{self, Tested};
use devgate_git::Repo;
use devgate_lang::project::{Project, shell, tasks};
use devgate_lang::{Language, paths};
use devgate_model::check::{Check, CheckRun, Exit};
use devgate_model::ids::Commit;
use devgate_model::text::{digest, one_line};
use devgate_process::Finished;
use serde::{Deserialize, Serialize};

use super::job::Job;
use super::{Stall, Stepped};
use crate::engine::Engine;
use crate::event::{Event, Session};
use crate::pool::Use;
use crate::preflight::{self, Options, reading};
use crate::store::Store;
use crate::workspace::SetupFailure;
use crate::{Error, Result, files};

const OFFER: &str = "The checks come from a survey. `devgate init` writes them to devgate.toml.";

#[derive(Serialize, Deserialize)]
struct Remembered {
    /// Of the files that the report rests on.
    key: String,
    report: SurveyReport,
}

pub async fn find_tests(engine: &Engine, run: &Run, step: &FindTests) -> Result<Vec<Tested>> {
    let mut changed = engine.repo.changed_paths(&step.base, &step.at).await?;
    changed.retain(|path| Language::of(path).is_some() && paths::role(path) == paths::Role::Code);
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let closely = &run.settings.search.left_out_tests;
    reading::in_commit(&engine.repo, &step.at, |it| unrun::tested(&changed, closely, it)).await
}

/// A survey is only an attempt, so an agent that fails at it does not stop the run.
pub async fn survey(engine: &Engine, run: &Run, step: &Step) -> Stepped<Option<SurveyReport>> {
    let mut workspace = engine.enter(run, Use::Review).await?;
    let job = Job::start(engine, run, step, &mut workspace, run.base()).await?;
    match job.report(&workspace).await {
        Err(Stall::Error(error)) => {
            engine.tell(Event::Notice(&engine.masked(run, &error.to_string()).await));
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// A detected `setup` that fails makes the base red, so that a survey may find a better one.
pub fn red_until_surveyed(run: &Run, step: &Baseline, failure: &SetupFailure) -> Option<BaseRuns> {
    let Finished { exit, output, .. } = &failure.finished;
    let failed =
        CheckRun::new(Exit::Code(1), format!("`setup` failed:\n{output}"), failure.log.clone());
    let checked = Checked { failed_setup: Some(*exit), ..Checked::new(failed) };
    let is_open = survey::is_possible(run)
        && !run.settings.search.states("setup")
        && run.opening.head.is_none();
    (is_open && !run.is_check() && !step.checks.is_empty())
        .then(|| BaseRuns { runs: vec![checked; step.checks.len()], litter: Vec::new() })
}

pub async fn try_settings(engine: &Engine, run: &Run, attempt: &Attempt) -> Result<Tried> {
    let report = match attempt {
        Attempt::Compose => None,
        Attempt::Remembered => remembered(&engine.repo, run.base()).await?,
        Attempt::Surveyed(report) => report.clone().filter(|report| !report.checks.is_empty()),
    };
    let proposal = match (&report, attempt) {
        (Some(report), _) => {
            let read = |project: &Project| checks_of(report, project);
            let checks = reading::in_commit(&engine.repo, run.base(), read).await?;
            checks.map(|checks| Proposal::of_survey(report, checks, run))
        }
        (None, Attempt::Compose) if let Some(proposal) = Proposal::of_compose(&run.settings) => {
            Ok(proposal)
        }
        (None, _) => return Ok(Tried::default()),
    };
    let objection = match &proposal {
        Ok(proposal) => objection(engine, run, proposal, report.is_some()).await,
        Err(refusal) => Some(refusal.clone()),
    };
    let note = match (&objection, &report) {
        (None, Some(_)) => OFFER.to_owned(),
        (None, None) => {
            "The base fails without the services of its compose file, so they are used.".to_owned()
        }
        (Some(why), Some(_)) => {
            format!("The survey's settings are not used: {}", one_line(why, 400))
        }
        (Some(why), None) => {
            format!("The compose file's services do not mend the base: {}", one_line(why, 400))
        }
    };
    let note = engine.masked(run, &note).await;
    engine.tell(Event::Notice(&note));
    if let Some(report) = report.filter(|_| objection.is_none()) {
        let key = key_of(&engine.repo, run.base(), &report).await?;
        files::write_json(&memory(&engine.repo)?, &Remembered { key, report })?;
    }
    let adopted = proposal.ok().filter(|_| objection.is_none());
    Ok(Tried { note: adopted.is_some().then_some(note), adopted })
}

/// A report's checks, or why it is of a kind that is never run.
fn checks_of(report: &SurveyReport, project: &Project) -> std::result::Result<Vec<Check>, String> {
    // A build of the docs is left out as it is from CI, and is no reason to refuse the rest.
    let proposed = report.checks.iter().filter(|it| !devgate_detect::is_aside(&it.run, project));
    let others = report.setup.iter().chain(&report.prepare).map(|command| (command, false));
    for (command, is_check) in proposed.clone().map(|it| (&it.run, true)).chain(others) {
        if let Some(reason) = devgate_detect::refusal(command, project, is_check) {
            return Err(format!("`{command}` is never run, since {reason}"));
        }
    }
    if let Some(odd) = report
        .env
        .iter()
        .flatten()
        .find(|it| !shell::is_variable_name(&it.name) || it.value.contains('\0'))
    {
        return Err(format!("`{}` cannot be set as a variable", odd.name));
    }
    let checks = proposed.map(|it| devgate_detect::describe_proposed(&it.name, &it.run, project));
    Ok(checks.collect())
}

/// Runs the proposal on the base. What keeps it from starting counts against it, and is no error.
async fn objection(
    engine: &Engine,
    run: &Run,
    proposal: &Proposal,
    must_pass: bool,
) -> Option<String> {
    let mut trial = run.clone();
    proposal.apply(&mut trial.settings);
    trial.settings.search.may_survey = false;
    match super::baseline::cached_baseline(engine, &trial, &baseline::step(&trial)).await {
        Ok(base) => proposal.objection(&base.runs, run, must_pass),
        Err(error) => Some(error.to_string()),
    }
}

fn memory(repo: &Repo) -> Result<std::path::PathBuf> {
    Ok(Store::of(repo)?.baselines().with_file_name("survey.json"))
}

/// The CI files, manifests and task files, and the scripts that the commands name.
async fn key_of(repo: &Repo, at: &Commit, report: &SurveyReport) -> Result<String> {
    let commands =
        report.checks.iter().map(|it| &it.run).chain(&report.setup).chain(&report.prepare);
    let words: Vec<_> = commands
        .flat_map(|it| it.split_whitespace())
        .map(|it| it.trim_start_matches("./"))
        .collect();
    let mut paths = repo.files(at, &[]).await?;
    paths.retain(|path| {
        let is_task_file =
            tasks::RUNNERS.iter().any(|it| it.files.contains(&paths::file_name(path)));
        let is_named = words.contains(&path.as_str()) && !paths::is_named_as_test(path);
        paths::is_ci(path)
            || paths::is_manifest(path)
            || paths::is_runner_settings(path)
            || is_task_file
            || is_named
            || path == FILE_NAME
    });
    let contents =
        repo.read_files(at, &paths).await?.into_iter().map(|it| digest(it.unwrap_or_default()));
    Ok(digest(
        paths.iter().zip(contents).map(|(path, it)| format!("{path} {it}\n")).collect::<String>(),
    ))
}

async fn remembered(repo: &Repo, at: &Commit) -> Result<Option<SurveyReport>> {
    let Some(Remembered { key, report }) = files::read_json(&memory(repo)?) else {
        return Ok(None);
    };
    Ok((key == key_of(repo, at, &report).await?).then_some(report))
}

/// For `init`: the settings of a new survey if an agent is named, or else of an earlier one.
pub async fn surveyed_settings(flags: &Flags, session: &Session) -> Result<Option<Settings>> {
    let repo = preflight::repository().await?;
    let earlier = match preflight::head(&repo).await {
        Ok(head) => remembered(&repo, &head).await?,
        Err(_) => None,
    };
    if flags.agent.is_none() && earlier.is_none() {
        return Ok(None);
    }
    let options = Options { flags: flags.clone(), ..Options::default() };
    let engine = preflight::baseline_only(&options, session).await?;
    let settings = match earlier.filter(|_| flags.agent.is_none()) {
        Some(report) => {
            let checks = reading::in_checkout(repo.checkout(), |it| checks_of(&report, it));
            let run = engine.run();
            let mut settings = run.settings.clone();
            Proposal::of_survey(&report, checks.map_err(Error::plain)?, &run).apply(&mut settings);
            Ok(Some(settings))
        }
        None => survey_now(&engine).await,
    };
    files::remove(engine.dir().path())?;
    settings
}

async fn survey_now(engine: &Engine) -> Result<Option<Settings>> {
    let hosted = || {
        let hint = "name an agent that devgate can start, or run `devgate init` alone";
        Error::new("`init` cannot wait for a host's survey", hint)
    };
    if engine.run().is_hosted(devgate_core::job::Role::Survey) {
        return Err(hosted());
    }
    preflight::check_agents(&engine.run().settings, Default::default())?;
    crate::sandbox::probe(&engine.repo, &engine.run().settings).await?;
    while let Err(Halt::Need(steps)) = survey::on_request(&engine.run()) {
        for step in steps {
            engine.record(Fact::Started(step.clone()))?;
            match super::perform(engine, engine.run(), step).await {
                Ok(done) => engine.record(Fact::Finished(done))?,
                Err(Stall::Error(error)) => return Err(error),
                Err(Stall::Limited(end) | Stall::OverBudget(end)) => {
                    return Err(Error::plain(end.message));
                }
                Err(Stall::Pending) => return Err(hosted()),
            }
        }
    }
    let run = engine.run();
    let is_adopted = run.all::<devgate_core::step::TrySettings>().any(|it| it.1.adopted.is_some());
    Ok(is_adopted.then(|| run.settings.clone()))
}
