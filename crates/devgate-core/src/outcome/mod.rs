//! A run as `--json` prints it. Every other view of a run is drawn from this.

use std::collections::BTreeSet;
use std::path::PathBuf;

use devgate_formats::ladder::{State, Tally};
use devgate_model::agent::Usage;
use devgate_model::ids::{Branch, Commit, RunId, TpId};
use devgate_model::proof::{Proof, TestProof};
use devgate_model::text::one_line;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::flow::Halt;
use crate::gates::{self, proof, qa};
use crate::job::Role;
use crate::opening::Mode;
use crate::output::Filed;
use crate::pipeline::next;
use crate::question::{Choice, Topic};
use crate::run::Run;
use crate::step::{EditJob, FileIssue, OpenPr, Step};
use crate::verdict::{End, Finding, Gate, Outcome, Reason, Status, Verdict};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub run: Option<RunId>,
    pub outcome: Outcome,
    /// One word: the gate, topic, role or limit that ended or paused the run.
    pub reason: Option<String>,
    pub message: String,
    /// The command that takes the run further.
    pub next: Option<String>,
    pub title: Option<String>,
    /// The INPUT that the run was given, cut to one line.
    pub input: Option<String>,
    pub branch: Option<Branch>,
    pub base: Option<BaseSummary>,
    pub head: Option<Commit>,
    /// The tree that holds a job's unfinished edits.
    pub worktree: Option<PathBuf>,
    pub pr: Option<PrSummary>,
    /// The document that `plan` wrote.
    pub plan_file: Option<PathBuf>,
    pub gates: Vec<GateSummary>,
    pub test_plan: Vec<LineSummary>,
    pub tests: Vec<TestProof>,
    pub findings: Vec<Finding>,
    pub pending: Vec<Pending>,
    pub usage: UsageSummary,
    /// The policy, the test plan's tally, the evidence lines and the exceptions.
    pub evidence: Vec<String>,
    /// `TRACEABILITY: DEGRADED` lines.
    pub traceability: Vec<String>,
    pub notes: Vec<String>,
    #[schemars(with = "Option<String>")]
    pub started: Option<jiff::Timestamp>,
    /// How long engines have worked on the run.
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BaseSummary {
    pub branch: Option<Branch>,
    pub commit: Commit,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PrSummary {
    pub url: Option<String>,
    pub number: Option<u64>,
    pub draft: bool,
    pub body_file: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GateSummary {
    pub name: Gate,
    pub status: Status,
    /// Null when the gate was not reached.
    pub commit: Option<Commit>,
    pub fixes: usize,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LineSummary {
    pub id: TpId,
    pub state: State,
    pub proof: Option<Proof>,
    pub scenario: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Pending {
    Question { id: String, topic: Topic, choices: Vec<Choice>, text: String },
    Job { id: String, file: PathBuf, role: Role },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct UsageSummary {
    pub jobs: usize,
    #[serde(flatten)]
    pub total: Usage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Liveness {
    Live,
    Stopped,
}

impl Summary {
    pub fn stopped_for(&self, reason: Reason) -> bool {
        self.reason == Some(reason.to_string())
    }

    /// For an end that no run led to.
    pub fn bare(End { outcome, reason, message }: End) -> Self {
        Self {
            run: None,
            outcome,
            reason: reason.map(|reason| reason.to_string()),
            message,
            next: None,
            title: None,
            input: None,
            branch: None,
            base: None,
            head: None,
            worktree: None,
            pr: None,
            plan_file: None,
            gates: Vec::new(),
            test_plan: Vec::new(),
            tests: Vec::new(),
            findings: Vec::new(),
            pending: Vec::new(),
            usage: UsageSummary::default(),
            evidence: Vec::new(),
            traceability: Vec::new(),
            notes: Vec::new(),
            started: None,
            seconds: 0.0,
        }
    }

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
            disagreements.note("evidence-disagrees", message);
        }
        Self {
            run: Some(run.opening.id.clone()).filter(|_| !run.is_check()),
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
            pending,
            usage: UsageSummary { jobs: jobs(run), total: run.usage() },
            evidence: evidence(run, &test_plan),
            test_plan,
            traceability: traceability(run),
            notes: notes(run).into_iter().chain(unknown_cost(run, liveness)).collect(),
            started: Some(run.started),
            seconds: run.active.as_secs_f64(),
            ..Self::bare(end)
        }
    }
}

fn state(run: &Run, liveness: Liveness, pending: &[Pending]) -> End {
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
            "Do each pending job in its `workdir`, and submit its report.",
        ),
        _ => End::new(
            Outcome::Interrupted,
            "killed",
            "The run's engine ended without a word; it was probably killed.",
        ),
    }
}

fn pending(run: &Run, job_file: impl Fn(usize) -> PathBuf) -> Vec<Pending> {
    let Err(Halt::Need(steps)) = next(run) else { return Vec::new() };
    let entry = |step: &Step| {
        let number = run.number_of(step)?;
        let id = run.id_of(number);
        if let Step::Ask(ask) = step {
            let topic = ask.question.topic;
            return Some(Pending::Question {
                id,
                topic,
                choices: topic.choices().to_vec(),
                text: ask.question.text(),
            });
        }
        let role = step.role().filter(|role| run.is_hosted(*role))?;
        Some(Pending::Job { id, file: job_file(number), role })
    };
    steps.iter().filter_map(entry).collect()
}

fn next_command(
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
        _ if run.is_check() => return None,
        (Outcome::Ready | Outcome::Pass, ..) => return None,
        (_, _, Some(Pending::Job { id, .. })) => format!("devgate submit {id} REPORT.json"),
        (_, _, Some(Pending::Question { id, choices, .. })) => {
            let choices: Vec<String> = choices.iter().map(Choice::to_string).collect();
            format!("devgate answer {id} {} [REASON]", choices.join("|"))
        }
        (Outcome::Running, ..) => format!("devgate wait {id}"),
        (Outcome::NoChange, ..) => "devgate implement \"the task, with more detail\"".to_owned(),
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
        scenario: line.scenario.clone(),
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
    let mut seen = BTreeSet::new();
    run.opening
        .notes
        .iter()
        .chain(&unsplit)
        .chain(edited)
        .chain(warned)
        .chain(reported)
        .filter(|note| seen.insert(*note))
        .cloned()
        .collect()
}
