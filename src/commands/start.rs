//! The commands that open one run.

use devgate_core::opening::{Budget, CheckOptions};
use devgate_engine::Result;
use devgate_engine::preflight::{self, CheckTarget, Given, Options};

use super::attend::{finish, unless_interrupted};
use super::single_session;
use crate::cli::{Check, Work};

pub async fn implement(work: Work, json: bool) -> Result<u8> {
    let options = work.options();
    let (given, session) = (Given::required(&work.input, &options)?, single_session()?);
    let opening = preflight::implement(preflight::repository().await?, given, &options, &session);
    finish(unless_interrupted(&session, opening).await?, &session, work.detach, json).await
}

pub async fn plan(work: Work, json: bool) -> Result<u8> {
    let options = work.options();
    let (given, session) = (Given::required(&work.input, &options)?, single_session()?);
    let opening = preflight::plan(given, &options, &session);
    finish(unless_interrupted(&session, opening).await?, &session, work.detach, json).await
}

pub async fn revalidate(work: Work, json: bool) -> Result<u8> {
    let options = work.options();
    let (given, session) = (Given::read(&work.input, false)?, single_session()?);
    let opening = preflight::revalidate(given, &options, &session);
    finish(unless_interrupted(&session, opening).await?, &session, work.detach, json).await
}

pub async fn check(check: Check, json: bool) -> Result<u8> {
    let target = match (check.pr, check.head) {
        (Some(number), _) => CheckTarget::Pr(number),
        (None, Some(revision)) => CheckTarget::Revision(revision),
        (None, None) => CheckTarget::Head,
    };
    let Check { static_only, require_proof, accept_changes, accept, .. } = check;
    let what = CheckOptions { static_only, require_proof, accept_changes, accept, review: None };
    let mut options =
        Options { flags: check.sandbox.flags(), base: check.base, ..Options::default() };
    options.flags.forge = check.forge.forge;
    options.budget = Budget { max_cost: None, max_time: check.max_time.map(|span| span.0) };
    let session = single_session()?;
    let opening = preflight::check(target, what, &options, &session);
    finish(unless_interrupted(&session, opening).await?, &session, false, json).await
}
