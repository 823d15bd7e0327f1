//! Tests each thing that a run depends on.

use devgate_core::gates::{baseline, red_base};
use devgate_core::opening::Budget;
use devgate_core::settings::{Flags, Settings};
use devgate_git::Repo;
use devgate_model::agent::AgentSpec;
use devgate_model::check::CheckRun;
use devgate_process::Launcher;

use crate::event::Session;
use crate::preflight::{self, Options, Site};
use crate::{Error, Result, files, sandbox};

/// What was tested, and what was found or what is wrong.
pub type Diagnosis = (&'static str, Result<String>);

pub async fn examine(flags: &Flags) -> Vec<Diagnosis> {
    let repo = match preflight::repository().await {
        Ok(repo) => repo,
        Err(error) => return vec![("git", Err(error))],
    };
    let mut found = vec![("git", git(&repo).await)];
    let settings = match preflight::checkout_rules(repo.checkout(), flags) {
        Ok(settings) => settings,
        Err(error) => return found.into_iter().chain([("settings", Err(error))]).collect(),
    };
    let (agents, forge, sandbox) =
        tokio::join!(agents(&settings), forge(&repo, &settings), sandbox::probe(&repo, &settings));
    let state = if settings.sandbox {
        "writes outside a run's worktree are refused"
    } else {
        "off, as you set it"
    };
    found.extend([
        ("settings", devflow(&repo).await),
        ("agents", agents),
        ("forge", forge),
        ("sandbox", sandbox.map(|()| state.to_owned())),
    ]);
    found
}

/// Starts the services and runs `prepare` on `HEAD`. `None` for a project that has neither.
pub async fn try_services(flags: &Flags, session: &Session) -> Result<Option<String>> {
    let options = Options { flags: flags.clone(), ..Options::default() };
    let engine = preflight::baseline_only(&options, session).await?;
    let found = crate::stage_trial::examine(&engine, &engine.run()).await?;
    files::remove(engine.dir().path())?;
    Ok(found)
}

/// Runs `setup` and the checks on `HEAD`, as a run's baseline would.
pub async fn try_checks(flags: &Flags, session: &Session) -> Result<String> {
    let engine =
        preflight::baseline_only(&Options { flags: flags.clone(), ..Options::default() }, session)
            .await?;
    let run = engine.run();
    let Some(checks) = &run.settings.checks else {
        return Err(Error::new(
            "none is set or detected",
            "run `devgate init`, and name them under [checks]",
        ));
    };
    let baseline = crate::steps::run_baseline(&engine, &run, &baseline::step(&run)).await;
    files::remove(engine.dir().path())?;
    let mut lines = Vec::new();
    for (check, checked) in checks.iter().zip(baseline?.runs) {
        let CheckRun { exit, tests, .. } = &checked.run;
        if let Some(trouble) = red_base::trouble(check, &checked, &red_base::Mentions::of(&run)) {
            let hint = "until that is mended, a run stops to ask before its code job";
            return Err(Error::new(format!("{trouble}.\n{}", trouble.excerpt()), hint));
        }
        let counts = tests.as_ref().map(|tests| {
            format!("; tests: {}, failing: {}", tests.results.len(), tests.failures().count())
        });
        let unread = if check.is_test() {
            "; it names no tests, so proof goes by its exit code"
        } else {
            ""
        };
        lines.push(format!(
            "{}: `{}`, {exit}{}",
            check.name,
            check.run,
            counts.as_deref().unwrap_or(unread)
        ));
    }
    Ok(if lines.is_empty() { "none, on purpose".to_owned() } else { lines.join("\n") })
}

async fn git(repo: &Repo) -> Result<String> {
    let version = Repo::check_version().await?;
    preflight::check_can_commit(repo, &preflight::head(repo).await?).await?;
    Ok(format!("{version}, and it can commit"))
}

async fn devflow(repo: &Repo) -> Result<String> {
    let (resolved, _) = preflight::devflow(&Site::local(repo.clone()).await?).await?;
    Ok(format!("they parse; the evidence policy is {}", resolved.policy.level))
}

async fn agents(settings: &Settings) -> Result<String> {
    preflight::check_agents(settings, Budget::default())?;
    let launcher = Launcher::new(std::env::current_exe()?);
    let mut seen: Vec<&AgentSpec> = Vec::new();
    for spec in settings.workers.values().map(|worker| &worker.agent).chain(&settings.fallback) {
        if !seen.contains(&spec) && *seen.push_mut(spec) != &AgentSpec::Host {
            devgate_agents::open(spec)?.check_login(&launcher).await.map_err(|failure| {
                match failure {
                    devgate_agents::Failure::Fatal { message, hint } => {
                        Error::new(format!("{}: {message}", spec.label()), hint)
                    }
                    other => Error::plain(format!("{}: {other}", spec.label())),
                }
            })?;
        }
    }
    Ok(seen.iter().map(|spec| spec.label()).collect::<Vec<_>>().join(", ")
        + " can start; no model was asked")
}

async fn forge(repo: &Repo, settings: &Settings) -> Result<String> {
    let mut site = Site::local(repo.clone()).await?;
    site.connect(settings).await?;
    site.list().await?;
    site.check_can_push(&preflight::head(repo).await?).await?;
    Ok(match &site.remote {
        None => {
            "no remote, so runs end on a local branch with the pull request as Markdown".to_owned()
        }
        Some(remote) => match (&remote.forge, &remote.viewer) {
            (Some(forge), Some(viewer)) => {
                format!("{} {}, signed in as {viewer}, who can push", forge.kind, forge.repository)
            }
            _ => format!(
                "local: runs push to {} and write the pull request as Markdown",
                remote.push
            ),
        },
    })
}
