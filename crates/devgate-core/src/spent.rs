//! Where a run's time went.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::describe::words::duration;
use crate::run::Run;
use crate::step::Step;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Activity {
    Agents,
    /// Setup, services and the checks on the base.
    Base,
    Checks,
    Proof,
    Strength,
    Ci,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    pub on: Activity,
    pub seconds: f64,
}

impl std::fmt::Display for Spent {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let on = match self.on {
            Activity::Agents => "on agents",
            Activity::Base => "on setup and the old code's checks",
            Activity::Checks => "on the change's checks",
            Activity::Proof => "on trying the tests without the change",
            Activity::Strength => "on finding untested lines",
            Activity::Ci => "waiting for CI",
        };
        let time = Duration::try_from_secs_f64(self.seconds).unwrap_or_default();
        write!(out, "{} {on}", duration(time))
    }
}

fn activity(step: &Step) -> Option<Activity> {
    use Step::*;
    Some(match step {
        _ if step.role().is_some() => Activity::Agents,
        Baseline(_) | TryWorld(_) | TrySettings(_) => Activity::Base,
        RunCheck(_) | Recheck(_) | RunFiles(_) | Repeat(_) | PrePush(_) => Activity::Checks,
        Prove(_) | TryOnOldCode(_) | Blindfold(_) | RunOutside(_) => Activity::Proof,
        Mutate(_) => Activity::Strength,
        AwaitCi(_) => Activity::Ci,
        _ => return None,
    })
}

/// Activities overlap, so they may sum to more than the run took.
pub fn by_activity(run: &Run) -> Vec<Spent> {
    let whole = in_all(run);
    let each = Activity::VARIANTS.iter().map(|&on| {
        // A step that a pause cut in two spans that pause.
        let time = covered(run, |step| activity(step) == Some(on)).min(whole);
        Spent { on, seconds: time.as_secs_f64() }
    });
    each.filter(|spent| spent.seconds >= 0.05).collect()
}

/// A host does its jobs while no engine runs.
pub fn in_all(run: &Run) -> Duration {
    let is_hosted = |step: &Step| step.role().is_some_and(|role| run.is_hosted(role));
    if run.timeline.iter().any(|span| is_hosted(&span.step)) {
        covered(run, |step| !matches!(step, Step::Ask(_))).max(run.active)
    } else {
        run.active
    }
}

/// The time during which any such step was at work.
fn covered(run: &Run, counts: impl Fn(&Step) -> bool) -> Duration {
    let (mut time, mut until) = (Duration::ZERO, Timestamp::MIN);
    for span in run.timeline.iter().filter(|span| counts(&span.step)) {
        let Some(end) = span.finished else { continue };
        time += end.duration_since(span.started.max(until)).try_into().unwrap_or_default();
        until = until.max(end);
    }
    time
}
