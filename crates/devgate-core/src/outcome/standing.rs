//! Where a run stands, what it waits for, and the command that takes it further.

use std::path::PathBuf;

use super::{Liveness, Pending};
use crate::flow::Halt;
use crate::gates::red_base;
use crate::pipeline::next;
use crate::question::{Choice, Topic};
use crate::run::{Run, Span};
use crate::step::Step;
use crate::verdict::{End, Gate, Outcome, Reason};

pub fn state(run: &Run, liveness: Liveness, pending: &[Pending]) -> End {
    match (run.conclusion(), &run.paused, pending.first()) {
        (Some((end, _)), ..) => end.clone(),
        _ if liveness == Liveness::Live => {
            let open = run.timeline.iter().rfind(|span| span.finished.is_none());
            let message = open.map_or("The run is running.".to_owned(), |span| {
                format!("The run is at: {}", span.step)
            });
            End { outcome: Outcome::Running, reason: None, message }
        }
        (_, Some(pause), _) if !pause.message.is_empty() => pause.clone(),
        (_, _, Some(Pending::Question { topic, text, .. })) => {
            End::new(Outcome::Waiting, Reason::Question(*topic), text)
        }
        (_, _, Some(Pending::Job { .. })) => End::new(
            Outcome::Waiting,
            "job",
            "Do each pending job in its `workdir`, and submit its report. `prompt.md`, beside the job's file, has it as text.",
        ),
        _ => End::new(
            Outcome::Interrupted,
            "killed",
            "The run's engine ended without a word; it was probably killed.",
        ),
    }
}

pub fn pending(run: &Run, job_file: impl Fn(usize) -> PathBuf) -> Vec<Pending> {
    let Err(Halt::Need(steps)) = next(run) else { return Vec::new() };
    let entry = |step: &Step| {
        let number = run.number_of(step)?;
        let id = run.id_of(number);
        if let Step::Ask(ask) = step {
            let topic = ask.question.topic;
            return Some(Pending::Question {
                id,
                topic,
                choices: red_base::choices(run, topic),
                text: ask.question.text() + &background(run, topic),
            });
        }
        let role = step.role().filter(|role| run.is_hosted(*role))?;
        Some(Pending::Job { id, file: job_file(number), role })
    };
    if steps.iter().any(|step| run.number_of(step).is_some()) {
        return steps.iter().filter_map(entry).collect();
    }
    // An older release left the run waiting, and this one has steps of its own to take first.
    let is_open = |span: &&Span| span.finished.is_none() || !matches!(span.step, Step::Edit(_));
    let since_last_edit = run.timeline.iter().rev().take_while(is_open);
    since_last_edit
        .filter(|span| span.finished.is_none())
        .filter_map(|it| entry(&it.step))
        .collect()
}

/// Output helps whoever answers, but is no part of the question, which a pull request shows.
fn background(run: &Run, topic: Topic) -> String {
    let troubles = red_base::troubles(run).ok().filter(|_| topic == Topic::RedBaseline);
    let Some(trouble) = troubles.into_iter().flatten().next() else { return String::new() };
    let known = if red_base::ids(run).is_empty() {
        ""
    } else {
        "If these tests fail for you too, answer `known`, and devgate remembers them. "
    };
    format!(
        "\n`{}` printed:\n{}\n{known}Once you have mended the cause, `devgate resume {} --reload` tries again.",
        trouble.check.run,
        trouble.excerpt(),
        run.opening.id
    )
}

pub fn next_command(
    run: &Run,
    end: &End,
    pending: &[Pending],
    plan_file: Option<&std::path::Path>,
) -> Option<String> {
    let id = &run.opening.id;
    if let Some(file) = plan_file {
        let near = file.strip_prefix(&run.opening.checkout).unwrap_or(file);
        return Some(format!("devgate implement {}", near.display()));
    }
    Some(match (end.outcome, &end.reason, pending.first()) {
        _ if !run.keeps_journal() => return None,
        _ if run.is_review() && run.conclusion().is_some() => return None,
        (Outcome::Ready | Outcome::Unverified, ..) if run.owes_evidence() => {
            format!("devgate resume {id}")
        }
        (_, Some(Reason::BaseRewritten), _) => "devgate revalidate".to_owned(),
        (Outcome::Ready | Outcome::Pass, ..) => return None,
        (_, _, Some(Pending::Job { id, .. })) => format!("devgate submit {id} REPORT.json"),
        (_, _, Some(Pending::Question { id, choices, .. })) => {
            let choices: Vec<String> = choices.iter().map(Choice::to_string).collect();
            format!("devgate answer {id} {} [TEXT]", choices.join("|"))
        }
        (Outcome::Running, ..) => format!("devgate wait {id}"),
        (Outcome::NoChange, ..) => format!("devgate amend --run {id} \"more detail\""),
        (_, Some(Reason::MaxCost), _) => format!("devgate resume {id} --max-cost USD"),
        (_, Some(Reason::MaxTime), _) => format!("devgate resume {id} --max-time DURATION"),
        (Outcome::Failed, ..) => format!("devgate resume {id} --retry --hint \"what to try\""),
        (Outcome::Blocked, Some(Reason::Gate(Gate::Secrets)), _) => "devgate revalidate".to_owned(),
        (Outcome::Blocked, Some(reason), _) if !matches!(reason, Reason::Question(_)) => {
            format!("devgate resume {id} --retry --hint \"what to try\"")
        }
        (Outcome::Unverified, ..) if end.gate() != Some(Gate::Ci) => format!("devgate logs {id}"),
        _ => format!("devgate resume {id}"),
    })
}
