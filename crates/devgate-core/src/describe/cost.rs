//! Who did the work, what it cost, and where the time went.

use std::collections::BTreeSet;
use std::time::Duration;

use devgate_model::agent::Usage;
use jiff::Timestamp;

use super::markdown::line;
use super::words::{count, duration};
use crate::job::Role;
use crate::run::Run;
use crate::step::Step;

pub fn words(run: &Run, earlier_runs: &[Usage]) -> String {
    let jobs = run.timeline.iter().filter(|it| it.finished.is_some() && it.step.role().is_some());
    let time = time_spent(run).into_iter().map(|(on, time)| format!("{} {on}", duration(time)));
    let mut text = format!(
        "**Cost:** {}, {}. It took {} ({}, partly at the same time).",
        count(jobs.count(), "agent job"),
        price(run.usage()),
        duration(run.active),
        time.collect::<Vec<_>>().join(", ")
    );
    if !earlier_runs.is_empty() {
        let total = price(earlier_runs.iter().copied().chain([run.usage()]).sum());
        let runs = count(earlier_runs.len(), "earlier run");
        text += &format!(" With {runs} on this pull request: {total}.");
    }
    let writers = [Role::Code, Role::Simplify];
    let reviewers = [Role::Scrutinize, Role::Evaluate, Role::Test];
    for (deed, roles) in [("Written", &writers[..]), ("Reviewed", &reviewers)] {
        let agents = agents(run, roles);
        if !agents.is_empty() {
            text += &format!(" {deed} by {}.", line(&agents));
        }
    }
    text
}

fn price(usage: Usage) -> String {
    let tokens = (usage.input_tokens + usage.output_tokens).div_ceil(1000);
    match (usage.cost_usd, tokens) {
        (Some(cost), 0) => format!("${cost:.2}"),
        (Some(cost), _) => format!("{tokens}k tokens, ${cost:.2}"),
        (None, 0) => "no price reported".to_owned(),
        (None, _) => format!("{tokens}k tokens, no price reported"),
    }
}

/// The time during which any step of each kind was at work. Kinds overlap, so they may sum to more
/// than the run took.
pub fn time_spent(run: &Run) -> Vec<(&'static str, Duration)> {
    let kind = |step: &Step| match step {
        Step::Ask(_) => None,
        Step::AwaitCi(_) => Some("waiting for CI"),
        step if step.role().is_some() => Some("on agents"),
        _ => Some("on checks and git"),
    };
    let mut spent = Vec::new();
    for name in ["on agents", "on checks and git", "waiting for CI"] {
        let (mut time, mut covered) = (Duration::ZERO, Timestamp::MIN);
        for span in run.timeline.iter().filter(|span| kind(&span.step) == Some(name)) {
            let Some(end) = span.finished else { continue };
            time += end.duration_since(span.started.max(covered)).try_into().unwrap_or_default();
            covered = covered.max(end);
        }
        // A step that a pause cut in two spans that pause.
        spent.extend((!time.is_zero()).then_some((name, time.min(run.active))));
    }
    spent
}

fn agents(run: &Run, roles: &[Role]) -> String {
    let called = run.spendings.iter().filter(|call| roles.contains(&call.role));
    let called = called.map(|call| (call.agent.as_str(), call.model.as_deref()));
    let has_run = |role: &Role| run.timeline.iter().any(|span| span.step.role() == Some(*role));
    let hosted = roles.iter().any(|role| has_run(role) && run.is_hosted(*role));
    let named = called.chain(hosted.then_some(("host", None))).map(|(agent, model)| {
        let agent = match agent {
            "command" | "acp" => "an agent program that the author configured",
            "host" => "the author's own agent session",
            named => named,
        };
        model.map_or(agent.to_owned(), |model| format!("{agent} ({model})"))
    });
    Vec::from_iter(named.collect::<BTreeSet<_>>()).join(", ")
}
