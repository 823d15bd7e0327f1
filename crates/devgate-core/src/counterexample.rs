//! Counter-examples: the tester names a command, and runs of that command say whether it shows a fault.

mod text;

use std::time::Duration;

use devgate_lang::missing::{Kind, missing_names};
use devgate_model::check::{Check, CheckRun};
use devgate_model::ids::Commit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::text::comment;
use crate::flow::{self, Flow};
use crate::gates::red_base::holds_whole;
use crate::gates::{self, declared, evaluate, looks};
use crate::job::{Claim, ClaimKind, Declaration};
use crate::run::Run;
use crate::step::{Recheck, RunCheck, Step, Try};
use crate::verdict::{Gate, Status};

/// The name of the check that runs a claim's command.
pub const CHECK_NAME: &str = "counter-example";
/// A fault may be a hang, and one input should never take this long.
const TIME_LIMIT: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    Confirmed,
    Refuted,
    Fixed,
    Intended,
}

pub struct Example<'a> {
    /// `CE-1` and so on, by which a declaration names it.
    pub id: String,
    pub claim: &'a Claim,
    pub standing: Standing,
    /// Why it is refuted, or why the difference is intended.
    pub why: Option<String>,
    /// The run that shows the fault, unless it is refuted.
    pub after: Option<&'a CheckRun>,
    /// For a regression, the run on the older code.
    pub before: Option<&'a CheckRun>,
    reported_by: &'a Try,
}

enum Showing<'a> {
    Fault { before: Option<&'a CheckRun>, after: &'a CheckRun },
    Nothing(&'static str),
}

/// Every claim of every `test` job of the run, as it stands on the head.
pub fn all(run: &Run) -> Flow<Vec<Example<'_>>> {
    flow::all(claimed(run).into_iter().map(|example| judge(run, example)))
}

/// As [`all`], without waiting: one that was confirmed stays so until the head is seen to mend it.
pub fn known(run: &Run) -> Vec<Example<'_>> {
    let judged = claimed(run).into_iter().map(|example| judge(run, example).ok());
    let earlier =
        claimed(run).into_iter().map(|example| Some(example).filter(Example::is_confirmed));
    judged.zip(earlier).filter_map(|(judged, earlier)| judged.or(earlier)).collect()
}

impl Example<'_> {
    pub fn is_confirmed(&self) -> bool {
        self.standing == Standing::Confirmed
    }

    /// Whether the declaration says that this difference is meant. One from a `qa-fix` that names
    /// no other example and no test of the guard's can only be about what that job was shown.
    fn is_declared_by(&self, run: &Run, entry: &Declaration) -> bool {
        let names = [&self.id, &self.claim.summary, &self.claim.command];
        if names.iter().any(|name| !name.is_empty() && holds_whole(&entry.test, name)) {
            return true;
        }
        let findings = gates::inspection(run).map_or(&[][..], |change| &change.findings);
        let is_reported = |step: &&Step| matches!(step, Step::Try(job) if job == self.reported_by);
        let mut later =
            run.timeline.iter().map(|span| &span.step).skip_while(|it| !is_reported(it));
        !entry.test.contains("CE-")
            && !findings.iter().any(|found| declared::names(&entry.test, found))
            && later.any(|step| {
                matches!(step, Step::Edit(edit) if edit.job.fixes(Gate::Qa)
                    && run.peek(edit).is_some_and(|done| done.work.declarations.contains(entry)))
            })
    }
}

/// The examples that were confirmed at some time, and that `entry` declares to be meant.
pub fn declared_by<'a>(run: &'a Run, entry: &Declaration) -> Vec<Example<'a>> {
    let confirmed = claimed(run).into_iter().filter(Example::is_confirmed);
    confirmed.filter(|example| example.is_declared_by(run, entry)).collect()
}

/// Each claim once, confirmed if the runs so far show its fault on any commit.
fn claimed(run: &Run) -> Vec<Example<'_>> {
    let mut examples: Vec<Example> = Vec::new();
    for (job, report) in run.all::<Try>() {
        for claim in report.counterexamples.iter().flatten() {
            let is_it =
                |other: &Claim| (other.kind, &other.command) == (claim.kind, &claim.command);
            if examples.iter().any(|other| is_it(other.claim)) {
                continue;
            }
            let check = check_of(claim);
            let tried = run.all::<RunCheck>().rev().filter(|(step, _)| step.check == check);
            let shown = tried.filter_map(|(step, _)| try_on(run, claim, &step.at).ok());
            let mut example = Example {
                id: format!("CE-{}", examples.len() + 1),
                claim,
                standing: Standing::Refuted,
                why: None,
                after: None,
                before: None,
                reported_by: job,
            };
            for showing in shown {
                if let Showing::Fault { before, after } = showing {
                    example.standing = Standing::Confirmed;
                    (example.before, example.after) = (before, Some(after));
                    break;
                }
            }
            examples.push(example);
        }
    }
    examples
}

fn judge<'a>(run: &'a Run, example: Example<'a>) -> Flow<Example<'a>> {
    if !example.is_confirmed() {
        // Once the runs that this asks for are there, `claimed` sees the fault too.
        let why = match try_on(run, example.claim, &gates::content(run)?)? {
            Showing::Nothing(why) => Some(why.to_owned()),
            Showing::Fault { .. } => None,
        };
        return Ok(Example { why, ..example });
    }
    let now = &looks::first(run, &check_of(example.claim))?.run;
    if now.exit.success() && now.foreign_code.is_none() {
        return Ok(Example { standing: Standing::Fixed, ..example });
    }
    let example = Example { after: Some(now), ..example };
    match declared::by_agents(run).into_iter().find(|entry| example.is_declared_by(run, entry)) {
        Some(entry) if evaluate::verdict(run)?.status == Status::Pass => {
            let why = Some(format!("AC-{}: {}", entry.ac, entry.why));
            Ok(Example { standing: Standing::Intended, why, ..example })
        }
        _ => Ok(example),
    }
}

fn check_of(claim: &Claim) -> Check {
    Check { timeout: Some(TIME_LIMIT), ..Check::new(CHECK_NAME, claim.command.trim()) }
}

fn try_on<'a>(run: &'a Run, claim: &Claim, at: &Commit) -> Flow<Showing<'a>> {
    let check = check_of(claim);
    let first = run.need(RunCheck { check: check.clone(), at: at.clone() })?;
    let after = &first.run;
    if at == run.base() || after.exit.success() {
        return Ok(Showing::Nothing("it passes"));
    }
    if after.foreign_code.is_some() || first.failed_setup.is_some() || after.unprepared.is_some() {
        return Ok(Showing::Nothing("it did not run this commit's code"));
    }
    let before = match claim.kind {
        ClaimKind::Regression => match pass_on_older_code(run, &check, at)? {
            None => return Ok(Showing::Nothing("it fails on the base too")),
            before => before,
        },
        ClaimKind::Unmet => {
            if after.exit.could_not_start() || lacks_something(claim, &after.output) {
                return Ok(Showing::Nothing("it fails for want of a name, file or program"));
            }
            if looks::ignores_project(run, &check.run, after)? {
                return Ok(Showing::Nothing("it fails in the same way without the project"));
            }
            None
        }
    };
    if run.need(Recheck { check, at: at.clone(), round: 0 })?.run.exit.success() {
        return Ok(Showing::Nothing("it failed only once in two runs"));
    }
    Ok(Showing::Fault { before, after })
}

/// A name that only the project's own code asks for may be missing by the very fault.
fn lacks_something(claim: &Claim, output: &str) -> bool {
    missing_names(output).any(|missing| match missing.kind {
        Kind::Variable | Kind::Member | Kind::Signature => {
            let name = missing.name.rsplit(['.', ':']).next().unwrap_or_default();
            claim.scripts.values().chain([&claim.command]).any(|text| holds_whole(text, name))
        }
        Kind::Module | Kind::Import | Kind::File | Kind::Program => true,
    })
}

/// The base, or else the change as it was before the run's own reviews and fixes, since what those
/// break is a regression too.
fn pass_on_older_code<'a>(run: &'a Run, check: &Check, at: &Commit) -> Flow<Option<&'a CheckRun>> {
    let first_draft = run.opening.head.as_ref().or(run.edits().next().map(|(_, it)| &it.commit));
    let tried = run.all::<RunCheck>().filter(|(step, _)| step.check == *check);
    let tried = tried.map(|(step, _)| &step.at).take_while(|earlier| *earlier != at);
    for older in [run.base()].into_iter().chain(first_draft).chain(tried) {
        let older = run.content_of(older);
        let seen = &run.need(RunCheck { check: check.clone(), at: older.clone() })?.run;
        if seen.exit.success() {
            return Ok(Some(seen));
        }
    }
    Ok(None)
}
