//! Fills a summary from a run's facts.

use std::collections::BTreeSet;
use std::path::PathBuf;

use devgate_formats::ladder::{State, Tally};
use devgate_model::finding::Rule;
use devgate_model::text::one_line;

use super::standing::{next_command, pending, state};
use super::{
    BaseSummary, ExampleSummary, GateSummary, LineSummary, Liveness, PrSummary, Summary,
    UsageSummary,
};
use crate::brief::Brief;
use crate::counterexample::{self, Example};
use crate::gates::{self, proof, qa};
use crate::opening::Mode;
use crate::output::Filed;
use crate::run::Run;
use crate::step::{EditJob, FileIssue, OpenPr};
use crate::verdict::{Gate, Outcome, Status, Verdict};

impl Summary {
    pub fn of(
        run: &Run,
        liveness: Liveness,
        worktree: Option<PathBuf>,
        job_file: impl Fn(usize) -> PathBuf,
    ) -> Self {
        let reported = run.conclusion().map(|(_, reported)| reported);
        let is_waiting = liveness == Liveness::Stopped
            && run.paused.as_ref().is_some_and(|end| end.outcome == Outcome::Waiting);
        let pending = if is_waiting { pending(run, job_file) } else { Vec::new() };
        let end = state(run, liveness, &pending);
        let verdicts: Vec<_> =
            gates::of(run).iter().map(|&gate| (gate, gates::verdict(run, gate).ok())).collect();
        let file = reported.and_then(|reported| reported.file.clone());
        let (plan_file, body_file) =
            if run.opening.mode == Mode::Plan { (file, None) } else { (None, file) };
        let has_pr = run.pr().is_some() || run.all::<OpenPr>().next().is_some();
        let test_plan = test_plan(run);
        let mut disagreements = Verdict::new(Gate::Proof);
        for message in reported.iter().flat_map(|reported| &reported.disagreements) {
            if reported.is_some_and(|reported| reported.instead.is_some()) {
                disagreements.block(Rule::EvidenceDisagrees, message);
            } else {
                disagreements.note(Rule::EvidenceDisagrees, message);
            }
        }
        Self {
            run: Some(run.opening.id.clone()).filter(|_| run.keeps_journal()),
            next: next_command(run, &end, &pending, plan_file.as_deref()),
            title: run.brief().map(|brief| brief.title.clone()),
            input: Some(run.opening.request.input.clone()).filter(|input| !input.is_empty()),
            branch: run.branch().cloned(),
            base: Some(BaseSummary {
                branch: run.opening.base.branch.clone(),
                commit: run.base().clone(),
            }),
            head: Some(run.head().clone()),
            worktree,
            pr: has_pr.then(|| PrSummary {
                url: run.pr().map(|pr| pr.url.clone()),
                number: run.pr().map(|pr| pr.number),
                draft: reported
                    .map_or(run.pr().is_some_and(|pr| pr.draft), |reported| reported.draft),
                body_file,
            }),
            plan_file,
            gates: verdicts
                .iter()
                .map(|(gate, verdict)| gate_summary(run, *gate, verdict.as_ref()))
                .collect(),
            tests: proof::experiment(run).map(|found| found.proofs.clone()).unwrap_or_default(),
            findings: verdicts
                .into_iter()
                .flat_map(|(_, verdict)| verdict)
                .chain([disagreements])
                .flat_map(|verdict| verdict.findings)
                .collect(),
            counterexamples: counterexample::known(run).iter().map(example_summary).collect(),
            strength: gates::strength::measured(run).cloned(),
            pending,
            usage: UsageSummary { jobs: jobs(run), total: run.usage() },
            evidence: evidence(run, &test_plan),
            test_plan,
            traceability: traceability(run),
            notes: notes(run).into_iter().chain(unknown_cost(run, liveness)).collect(),
            started: Some(run.started),
            seconds: run.active.as_secs_f64(),
            time: crate::spent::by_activity(run),
            ..Self::bare(end)
        }
    }
}

fn gate_summary(run: &Run, gate: Gate, verdict: Option<&Verdict>) -> GateSummary {
    let reviewed = run
        .edits()
        .rfind(|(job, _)| **job == EditJob::Scrutinize)
        .filter(|_| gate == Gate::Scrutinize);
    GateSummary {
        name: gate,
        status: verdict.map_or(Status::Unknown, |verdict| verdict.status),
        commit: verdict.map(|_| reviewed.map_or(run.head(), |(_, review)| &review.commit).clone()),
        fixes: run.fixes(gate),
        reason: verdict.map_or(Some("not reached".to_owned()), |verdict| verdict.reason.clone()),
    }
}

fn example_summary(example: &Example) -> ExampleSummary {
    ExampleSummary {
        id: example.id.clone(),
        kind: example.claim.kind,
        summary: example.claim.summary.clone(),
        command: example.claim.command.clone(),
        status: example.standing,
        reason: example.why.clone(),
    }
}

fn test_plan(run: &Run) -> Vec<LineSummary> {
    let states =
        run.conclusion().map(|(_, reported)| reported.states.as_slice()).unwrap_or_default();
    let judged = qa::lines(run, qa::OnOldCode::IfKnown).unwrap_or_default();
    let line = |line: &devgate_formats::test_plan::TpLine| LineSummary {
        id: line.id,
        state: states
            .iter()
            .find(|(id, _)| *id == line.id)
            .map_or(State::Unverified, |(_, state)| *state),
        proof: judged
            .iter()
            .find(|judged| judged.plan.id == line.id)
            .and_then(|judged| judged.proof),
        scenario: run.brief().map(|brief| brief.scenario(line)).unwrap_or_default(),
    };
    run.brief().iter().flat_map(|brief| &brief.test_plan).map(line).collect()
}

fn jobs(run: &Run) -> usize {
    let finished = run
        .timeline
        .iter()
        .enumerate()
        .filter(|(_, span)| span.finished.is_some() && span.step.role().is_some());
    let numbers =
        finished.map(|(number, _)| number).chain(run.spendings.iter().map(|spending| spending.job));
    numbers.collect::<BTreeSet<_>>().len()
}

fn evidence(run: &Run, test_plan: &[LineSummary]) -> Vec<String> {
    let (Some((_, reported)), Some(devflow)) = (run.conclusion(), &run.opening.devflow) else {
        return Vec::new();
    };
    if run.opening.mode == Mode::Plan {
        return Vec::new();
    }
    let tally = match test_plan {
        [] => "Test plan: missing".to_owned(),
        _ if reported.states.is_empty() => "Test plan: evidence unavailable".to_owned(),
        lines => lines.iter().map(|line| line.state).collect::<Tally>().report_line(),
    };
    let approval = (run.opening.requires_evidence() && run.all::<OpenPr>().next().is_some())
        .then(|| crate::describe::APPROVAL_NEEDED.to_owned());
    let exceptions = devgate_formats::exception::section(&run.exceptions()).unwrap_or_default();
    let lines = [devflow.policy.report_line(), tally].into_iter().chain(reported.evidence.clone());
    lines.chain(approval).chain(exceptions.lines().map(str::to_owned)).collect()
}

fn traceability(run: &Run) -> Vec<String> {
    let unfiled =
        if let Some(Filed::Degraded(why)) = run.peek(&FileIssue {}) { Some(why) } else { None };
    let reported = run.conclusion().into_iter().flat_map(|(_, reported)| &reported.degraded);
    let reasons = run.opening.degraded.iter().chain(unfiled).chain(reported);
    reasons.map(|why| format!("TRACEABILITY: DEGRADED ({})", one_line(why, 300))).collect()
}

fn unknown_cost(run: &Run, liveness: Liveness) -> Option<String> {
    let calls = match run.calls.saturating_sub(run.spendings.len()) {
        0 => return None,
        1 => "One agent call was".to_owned(),
        count => format!("{count} agent calls were"),
    };
    let note = format!("{calls} cut off. That cost is unknown, and is not in the total.");
    (liveness == Liveness::Stopped).then_some(note)
}

fn notes(run: &Run) -> Vec<String> {
    let edited = run.edits().flat_map(|(_, edited)| &edited.notes);
    let reported = run.conclusion().into_iter().flat_map(|(_, reported)| &reported.notes);
    let warned = run.pr().into_iter().flat_map(|pr| &pr.warnings);
    let asked_for = run.opening.request.strategy.filter(|_| run.opening.mode == Mode::Implement);
    let unsplit = asked_for
        .filter(|asked_for| run.brief().is_some_and(|brief| brief.strategy != *asked_for))
        .map(|strategy| format!("--strategy {strategy} had no effect: the plan has no subtasks."));
    let refused = run.attachments().0.iter().filter_map(|it| {
        Some(format!(
            "The tester's attachment {} was not taken: {}.",
            it.path,
            it.refused.as_ref()?
        ))
    });
    let unread = run.settings.team.unread_note();
    let unused: Vec<String> = unread.into_iter().chain(refused).collect();
    let gaps = run.brief().map(Brief::gaps).unwrap_or_default();
    let left_out: Vec<_> =
        run.settings.left_out.iter().map(|it| format!("Left out: {it}")).collect();
    let mut seen = BTreeSet::new();
    run.opening
        .notes
        .iter()
        .chain(&unsplit)
        .chain(&unused)
        .chain(&gaps)
        .chain(&left_out)
        .chain(edited)
        .chain(warned)
        .chain(reported)
        .filter(|note| seen.insert(*note))
        .cloned()
        .collect()
}
