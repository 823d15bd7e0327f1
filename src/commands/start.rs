//! The commands that open one run.

use devgate_core::opening::{Budget, CheckOptions, ReviewOptions};
use devgate_core::settings::Flags;
use devgate_engine::Result;
use devgate_engine::preflight::{self, Given, Options};

use super::attend::{finish, unless_interrupted};
use super::single_session;
use crate::cli::{Check, Judged, Review, Work};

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
    let what = CheckOptions { static_only: check.static_only, ..check.judged.options() };
    let flags = Flags { forge: check.forge.forge, ..check.sandbox.flags() };
    let budget = Budget { max_cost: None, max_time: check.max_time.map(|span| span.0) };
    judge(&check.judged, what, Options { flags, budget, ..Options::default() }, json).await
}

pub async fn review(review: Review, json: bool) -> Result<u8> {
    let how = ReviewOptions { post: review.post, trust: review.trust };
    let what = CheckOptions { review: Some(how), ..review.judged.options() };
    let (flags, budget) = (review.settings.flags(), review.budget.budget());
    judge(&review.judged, what, Options { flags, budget, ..Options::default() }, json).await
}

async fn judge(judged: &Judged, what: CheckOptions, options: Options, json: bool) -> Result<u8> {
    let (options, session) = (Options { base: judged.base.clone(), ..options }, single_session()?);
    let opening = preflight::check(judged.target(), what, &options, &session);
    finish(unless_interrupted(&session, opening).await?, &session, false, json).await
}
