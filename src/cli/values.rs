//! Reads the values of flags, and says how to write one that does not fit.

use devgate_core::question::Topic;
use devgate_core::verdict::Gate;
use devgate_formats::exception::render_reason;
use devgate_model::finding::{Rule, RuleGroup};
use strum::{VariantArray, VariantNames};

pub fn one_of<T: std::str::FromStr + VariantNames>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("choose one of: {}", T::VARIANTS.join(", ")))
}

pub fn guard_rule(text: &str) -> Result<Rule, String> {
    let is_guards = |rule: &Rule| rule.group() == RuleGroup::Guard;
    text.parse().ok().filter(is_guards).ok_or_else(|| {
        let ids = Rule::VARIANTS.iter().copied().filter(is_guards).map(|rule| rule.to_string());
        format!("choose one of: {}", ids.collect::<Vec<_>>().join(", "))
    })
}

pub fn pr_number(text: &str) -> Result<u64, &'static str> {
    devgate_formats::input::pr_number(text).ok_or("give a pull request's number or URL")
}

pub fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse::<f64>().ok();
    amount
        .filter(|amount| amount.is_finite() && *amount > 0.0)
        .ok_or("give an amount of dollars above 0, such as 2.50")
}

pub fn exception(text: &str) -> Result<(Topic, String), &'static str> {
    let (kind, reason) = text.split_once('=').ok_or("write it as KIND=REASON")?;
    let topic =
        kind.parse().ok().filter(|topic| matches!(topic, Topic::TicketLink | Topic::TestPlan));
    if render_reason(reason).is_empty() {
        return Err("an exception needs a reason, in words");
    }
    Ok((topic.ok_or("KIND is ticket-link or test-plan")?, reason.to_owned()))
}

pub fn overruling(text: &str) -> Result<(Gate, String), &'static str> {
    let (gate, reason) = text
        .split_once('=')
        .filter(|(_, reason)| !reason.trim().is_empty())
        .ok_or("write it as GATE=REASON")?;
    let gate = gate.parse().ok().filter(|gate| matches!(gate, Gate::Evaluate | Gate::Qa));
    Ok((
        gate.ok_or(
            "only evaluate and qa rest on an agent's judgement, so only they can be overruled",
        )?,
        reason.to_owned(),
    ))
}
