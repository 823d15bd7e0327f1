//! Checks all that can be checked before any money is spent, then opens a run.

mod base;
pub(crate) mod base_dropped;
mod check;
mod check_review;
mod devflow;
mod follow;
mod follow_feedback;
mod implement;
mod published;
mod published_claims;
mod request;
mod request_branch;
mod revalidate;
mod rules;
mod site;
mod target;
mod team_rules;

use std::time::Duration;

use devgate_core::opening::{Base, Budget, Mode, Opening, Request};
use devgate_core::question::{Answer, Choice, Question, Topic};
use devgate_core::run::Run;
use devgate_core::settings::{Flags, Settings};
use devgate_formats::plan::Strategy;
use devgate_git::Repo;
use devgate_model::agent::AgentSpec;
use devgate_model::forge::Location;
use devgate_model::ids::Branch;

pub use self::base::head;
pub(crate) use self::check::baseline_only;
pub use self::check::{CheckTarget, check};
pub use self::devflow::{devflow, resolve_devflow};
pub use self::follow::{Pass, follow};
pub(crate) use self::follow_feedback::reply_marker;
pub use self::implement::{implement, plan, target_branch};
pub use self::published::refresh_evidence;
pub(crate) use self::published::{IssueOnBase, IssuePr, pr_for_issue};
pub use self::published_claims::{Rechecks, as_it_stands, existing_pr};
pub use self::request::{Given, labelled_issues};
pub(crate) use self::request_branch::require_free;
pub use self::revalidate::revalidate;
pub(crate) use self::rules::reading::{in_checkout, in_commit};
pub use self::rules::{checkout_layers, checkout_rules};
pub(crate) use self::rules::{reading, reload, with_toolchains};
pub use self::site::Site;
pub(crate) use self::site::likely_default;
use crate::engine::Engine;
use crate::event::Session;
use crate::services::Services;
use crate::store::{self, Store};
use crate::{Error, Result, known, sandbox};

const UNCOMMITTED: &str = "Your uncommitted changes are not part of this run.";
/// A limit that is short on purpose must still leave a run to resume.
const OVERTIME: Duration = Duration::from_secs(3);

#[derive(Clone, Default)]
pub struct Options {
    pub flags: Flags,
    pub base: Option<String>,
    pub branch: Option<Branch>,
    pub issue: Option<String>,
    pub strategy: Option<Strategy>,
    pub exceptions: Vec<(Topic, String)>,
    pub budget: Budget,
    pub publish_failed: bool,
    pub approve_plan: bool,
}

pub use crate::locate::repository;

/// Holds work that comes before any run to `--max-time`.
pub async fn in_time<T>(
    limit: Option<Duration>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let work = Box::pin(work);
    let Some(limit) = limit else { return work.await };
    tokio::time::timeout(limit.saturating_add(OVERTIME), work).await.unwrap_or_else(|_| {
        Err(Error::new(
            "the time of --max-time ran out before a run could start",
            "see whether the forge and the remote answer, with `devgate doctor`",
        ))
    })
}

fn time_allowed(options: &Options, session: &Session) -> Option<Duration> {
    options.budget.max_time.into_iter().chain(session.shared.time_left()).min()
}

pub(crate) fn location(run: &Run) -> Option<&Location> {
    run.opening.remote.as_ref()?.forge.as_ref()
}

pub(crate) fn no_agent() -> Error {
    let message = format!(
        "no coding agent is on PATH; devgate looks for {}",
        devgate_agents::names().join(", ")
    );
    Error::new(
        message,
        "install one, or pass --agent acp:CMD, command:CMD or host; `devgate demo` needs none",
    )
}

pub fn check_agents(settings: &Settings, budget: Budget) -> Result<()> {
    if rules::lacks_an_agent(settings) {
        return Err(no_agent());
    }
    for spec in settings.workers.values().map(|worker| &worker.agent).chain(&settings.fallback) {
        let reports_cost = *spec != AgentSpec::Host && devgate_agents::open(spec)?.reports_cost();
        if budget.max_cost.is_some() && !reports_cost {
            let message = format!(
                "--max-cost cannot hold, because the {} agent reports no cost",
                spec.label()
            );
            return Err(Error::new(message, "use --max-time instead"));
        }
    }
    Ok(())
}

pub(crate) async fn check_can_commit(repo: &Repo, on: &devgate_model::ids::Commit) -> Result<()> {
    let hint = "set `git config user.name` and `git config user.email`, and unlock your signing key if you sign";
    repo.check_can_commit(on).await.map_err(Error::during("git cannot make a commit here", hint))
}

/// An opening with what every command fills in the same way.
fn opening(
    site: &Site,
    options: &Options,
    mode: Mode,
    (settings, base): (Settings, Base),
) -> Result<Opening> {
    let viewer = site.remote.as_ref().and_then(|remote| remote.viewer.clone());
    let excepted = |(topic, reason): &(Topic, String)| {
        let answer = Answer {
            choice: Choice::Exception,
            reason: reason.clone(),
            by: viewer.clone(),
            at: jiff::Timestamp::now(),
        };
        (Question::about(*topic), answer)
    };
    let spent = Duration::from_secs(site.since.elapsed().as_secs());
    let max_time = options.budget.max_time.map(|limit| limit.saturating_sub(spent));
    Ok(Opening {
        id: store::new_run_id()?,
        checkout: site.repo.checkout().to_owned(),
        mode,
        request: Request::default(),
        base,
        head: None,
        branch: None,
        branch_name: options.branch.clone(),
        fork: None,
        pushed: None,
        pr: None,
        remote: site.remote.clone(),
        flags: options.flags.clone(),
        settings,
        checks_differ: false,
        devflow: None,
        has_tracker: false,
        budget: Budget { max_time, ..options.budget },
        publish_failed: options.publish_failed,
        approve_plan: options.approve_plan,
        answers: options.exceptions.iter().map(excepted).collect(),
        notes: Vec::new(),
        degraded: Vec::new(),
        local_servers: Default::default(),
    })
}

/// The last checks of a run that will commit and push.
async fn open_writing(site: Site, mut opening: Opening, session: &Session) -> Result<Engine> {
    let (repo, base) = (&site.repo, &opening.base.commit);
    let has_lfs = async {
        if repo.uses_lfs(base).await? && !repo.has_lfs().await {
            let message = "this repository uses Git LFS, which is not installed";
            return Err(Error::new(message, "install git-lfs"));
        }
        Ok(())
    };
    tokio::try_join!(
        check_can_commit(repo, base),
        has_lfs,
        site.check_can_push(base),
        sandbox::probe(repo, &opening.settings)
    )?;
    if let Some(name) = opening.branch_name.as_ref().filter(|_| opening.branch.is_none()) {
        require_free(repo, opening.remote.as_ref(), name).await?;
    }
    fit_to_machine(repo, &mut opening, session).await?;
    if let Some(Ok(other)) = opening.fork.as_mut().map(|fork| &mut fork.other) {
        fit_to_machine(repo, other, session).await?;
        // The engine adds these only to the opening that it starts from.
        other.settings.known_failures.extend(known::remembered(&Store::of(repo)?));
    }
    Engine::create(site.repo, opening, Services::with(site.forge), session)
}

async fn fit_to_machine(repo: &Repo, opening: &mut Opening, session: &Session) -> Result<()> {
    opening.notes.extend(rules::drop_uncopyable(repo, &mut opening.settings).await?);
    crate::stage::local::admit(repo, opening, session).await
}
