//! Whether a `ready` of the past still holds: the forge is asked, and evidence that this clone did
//! not make is run again.

use std::cell::RefCell;
use std::collections::BTreeMap;

use devgate_core::opening::CheckOptions;
use devgate_core::outcome::Summary;
use devgate_core::verdict::{End, Gate, Outcome, Reason};
use devgate_forges::{Environment, Forge};
use devgate_formats::splice;
use devgate_git::Repo;
use devgate_model::finding::Rule;
use devgate_model::forge::{CiCheck, CiState, Pr, PrState};
use devgate_model::ids::{Branch, Commit};

use super::published::{IssueOnBase, about, is_vouched_for, pr_for_issue};
use super::request::Given;
use super::site::Site;
use super::{CheckTarget, Options, check, devflow, location, rules};
use crate::event::Session;
use crate::store::RunDir;
use crate::{Result, services};

/// Why a pull request whose head passed every gate is not ready now.
fn objection(pr: &Pr, checks: &[CiCheck]) -> Option<End> {
    let ci = Reason::Gate(Gate::Ci);
    let is_settled = |check: &&CiCheck| matches!(check.state, CiState::Passed | CiState::Skipped);
    if pr.state == PrState::Closed {
        Some(last_word(pr, true))
    } else if pr.state == PrState::Merged {
        None
    } else if let Some(red) = checks.iter().find(|check| check.state == CiState::Failed) {
        Some(End::new(Outcome::Failed, ci, format!("The CI check `{}` fails.", red.name)))
    } else if let Some(open) = checks.iter().find(|check| !is_settled(check)) {
        let message = format!("The check `{}` has no result for the head yet.", open.name);
        Some(End::new(Outcome::Unverified, ci, message))
    } else {
        let message = "The pull request conflicts with its base.";
        pr.conflicts.then(|| End::new(Outcome::Unverified, "conflict", message))
    }
}

/// For a pull request that is merged or closed. Its own word on its head is only a claim.
pub fn last_word(pr: &Pr, has_passed: bool) -> End {
    let (outcome, caveat) = match pr.state {
        PrState::Merged if has_passed => (Outcome::Ready, ""),
        PrState::Merged => (
            Outcome::Unverified,
            ", with no evidence in this clone that its head passed every gate",
        ),
        PrState::Open | PrState::Closed => (Outcome::Blocked, ""),
    };
    let state = pr.state.to_string();
    End::new(outcome, state.as_str(), format!("The pull request is {state}{caveat}."))
}

/// `summary`, with another end and the pull request as it is now.
fn ending(summary: Summary, pr: &Pr, end: End) -> Summary {
    let is_to_follow = pr.state == PrState::Open && !end.outcome.is_success();
    let next = is_to_follow.then(|| format!("devgate follow {}", pr.number));
    let Summary { outcome, reason, message, pr, .. } = about(pr, end);
    Summary { outcome, reason, message, pr, next, ..summary }
}

/// Takes back a `ready` that the forge contradicts.
pub fn unless_outdated(summary: Summary, pr: &Pr, checks: &[CiCheck]) -> Summary {
    match objection(pr, checks).filter(|_| summary.outcome == Outcome::Ready) {
        Some(end) => ending(summary, pr, end),
        None => summary,
    }
}

/// A run that has ended, with what has become of its pull request since it was `ready`.
pub async fn as_it_stands(dir: &RunDir, summary: Summary) -> Result<Summary> {
    if summary.outcome != Outcome::Ready {
        return Ok(summary);
    }
    let run = dir.read()?;
    let (Some(location), Some(known)) = (location(&run), run.pr()) else { return Ok(summary) };
    let forge = devgate_forges::connect(location, &Environment::current()).await?;
    let pr = forge.pr(known.number).await?;
    if pr.head != *run.head() && pr.state != PrState::Closed {
        let message = format!(
            "The pull request is {}, and its head is {}, which this run has not seen.",
            pr.state,
            pr.head.short()
        );
        return Ok(ending(summary, &pr, End::new(Outcome::Unverified, "head-moved", message)));
    }
    if pr.state == PrState::Merged {
        return Ok(ending(summary, &pr, last_word(&pr, true)));
    }
    Ok(unless_outdated(summary, &pr, &forge.checks(&pr.head).await?))
}

/// What `check --pr` made of each head's published evidence, and the body that it read. `follow`
/// looks every minute, and must not run the tests as often.
#[derive(Default)]
pub struct Rechecks(RefCell<BTreeMap<Commit, (String, Summary)>>);

impl Rechecks {
    pub fn has_confirmed(&self, head: &Commit) -> bool {
        self.0.borrow().get(head).is_some_and(|(_, summary)| summary.outcome == Outcome::Ready)
    }

    /// What `follow` says of a head that another clone pushed. `None` if it must run the gates
    /// itself. Evidence that claims too much is reported, and not quietly written over.
    pub async fn verdict_on(
        &self,
        forge: &dyn Forge,
        pr: &Pr,
        options: &Options,
        session: &Session,
    ) -> Result<Option<Summary>> {
        if is_vouched_for(forge, pr).await? {
            return Ok(Some(self.of(pr, options, session).await?));
        }
        let block = splice::EVIDENCE.read(&pr.body).ok().flatten().unwrap_or_default();
        if !block.contains(pr.head.as_str()) || !matches!(splice::DRAFT.read(&pr.body), Ok(None)) {
            return Ok(None);
        }
        let summary = self.of(pr, options, session).await?;
        let is_refuted = summary.findings.iter().any(|it| it.rule == Rule::EvidenceDisagrees);
        Ok(is_refuted.then_some(summary))
    }

    /// `ready` only if the checks, the guard and the proof bear the published evidence out.
    async fn of(&self, pr: &Pr, options: &Options, session: &Session) -> Result<Summary> {
        if let Some((_, known)) = self.0.borrow().get(&pr.head).filter(|(read, _)| *read == pr.body)
        {
            return Ok(known.clone());
        }
        let options = Options { flags: options.flags.clone(), ..Options::default() };
        let engine = check(CheckTarget::Pr(pr.number), CheckOptions::default(), &options, session);
        let found = Box::pin(engine.await?.drive()).await;
        let summary = match found.outcome {
            Outcome::Pass if found.head.as_ref() == Some(&pr.head) => {
                let message = "The pull request's checks, guard and proof were run again, and \
                               bear out its evidence for the head.";
                ending(found, pr, End::new(Outcome::Ready, "has-pr", message))
            }
            Outcome::Pass | Outcome::Failed | Outcome::Unverified => {
                let message = format!(
                    "The pull request's evidence was run again, and is not confirmed. {}",
                    found.message
                );
                let is_refuted = found.outcome == Outcome::Failed;
                let outcome = if is_refuted { Outcome::Failed } else { Outcome::Unverified };
                let branch = shlex::try_quote(pr.head_branch.as_str()).unwrap_or_default();
                let next = Some(format!("git switch {branch} && devgate revalidate"));
                Summary { next, ..ending(found, pr, End::new(outcome, "evidence", message)) }
            }
            _ => return Ok(found),
        };
        self.0.borrow_mut().insert(pr.head.clone(), (pr.body.clone(), summary.clone()));
        Ok(summary)
    }
}

/// The pull request that somebody, in any clone, has made for the given issue. One of devgate's
/// counts when it is closed too, or a nightly batch would offer rejected work again and again.
pub async fn existing_pr(
    repo: &Repo,
    given: &Given,
    base: Option<&Branch>,
    options: &Options,
    session: &Session,
) -> Result<Option<Summary>> {
    let Some(reference) = given.reference() else { return Ok(None) };
    let mut site = Site::local(repo.clone()).await?;
    site.connect(&rules::for_connecting(repo.checkout(), &options.flags)?).await?;
    let (Some(forge), Some(remote)) = (site.forge.as_deref(), &site.remote) else {
        return Ok(None);
    };
    let tracker = services::tracker(&devflow(&site).await?.0, Some(forge))?;
    let Ok(id) = tracker.get().parse_ref(reference) else { return Ok(None) };
    let link_line = tracker.get().link_line(&id);
    let wanted = IssueOnBase { id: &id, link_line: &link_line, base };
    let found = pr_for_issue(repo, forge, (remote, None), wanted).await?;
    let found = found.filter(|found| found.is_open() || found.is_devgates());
    let Some(pr) = found.map(|found| found.pr) else { return Ok(None) };
    if pr.state != PrState::Open {
        let next = Some(format!("devgate implement {id}"));
        return Ok(Some(Summary { next, ..about(&pr, last_word(&pr, false)) }));
    }
    let unproven = End::new(
        Outcome::Unverified,
        "has-pr",
        "It has a pull request already, which `devgate follow` can take further.",
    );
    let end = if is_vouched_for(forge, &pr).await? {
        objection(&pr, &forge.checks(&pr.head).await?)
    } else {
        Some(unproven)
    };
    Ok(Some(match end {
        Some(end) => ending(about(&pr, end.clone()), &pr, end),
        None => Rechecks::default().of(&pr, options, session).await?,
    }))
}
