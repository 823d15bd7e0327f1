//! Who did the work, what it cost, and where the time went.

use std::collections::BTreeSet;

use devgate_model::agent::Usage;

use super::markdown::line;
use super::words::{count, duration};
use crate::job::Role;
use crate::run::Run;
use crate::spent;

pub fn words(run: &Run, earlier_runs: &[Usage]) -> String {
    let jobs = run.timeline.iter().filter(|it| it.finished.is_some() && it.step.role().is_some());
    let time = spent::by_activity(run).into_iter().map(|spent| spent.to_string());
    let mut text = format!(
        "**Cost:** {}, {}. It took {} ({}, partly at the same time).",
        count(jobs.count(), "agent job"),
        price(run.usage()),
        duration(spent::in_all(run)),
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
