//! `guard`: the change does not weaken the tests or the checks.

use devgate_model::check::{TestOutcome, TestResult};
use devgate_model::finding::{Effect, GuardFinding, Mitigation, Rule};
use devgate_model::ids::Commit;
use devgate_model::text::one_line;

use super::{baseline, declared, inspection, proof};
use crate::flow::Flow;
use crate::job::Declaration;
use crate::opening::Mode;
use crate::question::{Question, Topic};
use crate::run::Run;
use crate::step::{Declare, Inspect};
use crate::verdict::{Finding, Gate, Verdict};

/// Why a finding that would block does not.
pub enum Excuse {
    /// An agent declared it, and `evaluate` judges that.
    Declared(Declaration),
    Trailer(String),
    Person(String),
    Flag,
}

/// The findings that running the tests cannot clear.
pub fn before_running(run: &Run) -> Flow<Verdict> {
    judge(run, inspection(run)?.findings.iter().filter(|finding| !finding.awaits_replay()))
}

pub fn verdict(run: &Run) -> Flow<Verdict> {
    if !run.is_check() {
        let early = before_running(run)?;
        if early.failed() {
            return Ok(early);
        }
    }
    judge(run, findings(run)?.iter())
}

pub fn findings(run: &Run) -> Flow<&[GuardFinding]> {
    match &run.opening.mode {
        Mode::Check(options) if options.static_only => Ok(&inspection(run)?.findings),
        _ => Ok(&proof::experiment(run)?.findings),
    }
}

/// What a finding does to the run. Nothing but this decides it.
pub fn effect(found: &GuardFinding, is_static: bool) -> Effect {
    match found.rule {
        _ if !found.is_weakening() => Effect::Note,
        // Text cannot tell a bent expectation from an intended one.
        Rule::ExpectedChanged | Rule::SnapshotChanged if is_static => Effect::Note,
        Rule::TestNotRun
        | Rule::TestSkipped
        | Rule::TestFocused
        | Rule::RunnerNarrowed
        | Rule::CheckNeutered
        | Rule::CiNeutered
        | Rule::ExitHook => Effect::Ask,
        _ => Effect::Declare,
    }
}

fn judge<'a>(run: &Run, findings: impl Iterator<Item = &'a GuardFinding>) -> Flow<Verdict> {
    let mut verdict = Verdict::new(Gate::Guard);
    for found in findings {
        let (rule, message) = (found.rule, message(run, found));
        let effect = effect(found, run.is_static());
        let finding = match (effect, excuse(run, found)?) {
            (Effect::Note, _) => verdict.note(rule, message),
            (_, Some(excuse)) => verdict.note(rule, format!("{message} ({excuse})")),
            (effect, None) => {
                let finding = verdict.block(rule, message);
                finding.remedy = Some(remedy(found, effect, run.is_check()));
                finding
            }
        };
        finding.effect = Some(effect);
        (finding.file, finding.line) = (Some(found.file.clone()), found.line);
        (finding.test, finding.old, finding.new) =
            (found.test.clone(), found.old.clone(), found.new.clone());
    }
    Ok(verdict)
}

pub fn message(run: &Run, found: &GuardFinding) -> String {
    let more = match found.mitigation {
        Mitigation::Overhaul => "It is part of a wider rework.",
        Mitigation::OldTestPasses => "The old test passes on the new code.",
        Mitigation::OldTestIsFlaky => "The old test is flaky.",
        Mitigation::FollowsInterface => "The test follows a changed interface.",
        Mitigation::SubjectIsGone => {
            "It cannot run on the new code, which lacks a name that it used."
        }
        Mitigation::DropsNoTest => "It drops no test.",
        Mitigation::PassesAsBefore => "Head passes the base's version of the check.",
        _ if skips_a_passing_test(run, found) => "It passed on the base, and is now skipped.",
        Mitigation::None | Mitigation::AsTold | Mitigation::DidNotPassOnBase => {
            return found.message.clone();
        }
    };
    format!("{} {more}", found.message)
}

/// "It was already failing" is the usual reason for a skip, and the baseline can refute it.
fn skips_a_passing_test(run: &Run, found: &GuardFinding) -> bool {
    if found.rule != Rule::TestSkipped || run.is_static() {
        return false;
    }
    let baseline = baseline::runs(run).unwrap_or_default();
    let results = baseline.iter().flat_map(|(_, checked)| checked.run.results());
    let mut own = results.filter(|test| declared::names(&test.id, found));
    let passed = |test: &TestResult| test.outcome == TestOutcome::Passed;
    inspection(run).is_ok_and(|change| change.findings.contains(found))
        && own.next().is_some_and(passed)
        && own.all(passed)
}

const ONLY_A_PERSON: &str = "Only a person can accept this";

fn remedy(found: &GuardFinding, effect: Effect, is_check: bool) -> String {
    let subject = found.test.as_ref().unwrap_or(&found.file);
    match (effect, is_check) {
        (Effect::Ask, true) => format!("{ONLY_A_PERSON}: pass --accept {}", found.rule),
        (Effect::Ask, false) => ONLY_A_PERSON.to_owned(),
        (_, true) => format!(
            "If it is meant, add the commit trailer `{}: {subject}: <why>`, or pass --accept-changes",
            declared::TRAILER
        ),
        (_, false) => format!("If a criterion requires it, declare `{subject}` in changed_tests"),
    }
}

pub fn excuse(run: &Run, found: &GuardFinding) -> Flow<Option<Excuse>> {
    let effect = effect(found, run.is_static());
    if effect == Effect::Note {
        return Ok(None);
    }
    let declarable = effect == Effect::Declare;
    if let Mode::Check(options) = &run.opening.mode
        && (options.accept.contains(&found.rule) || declarable && options.accept_changes)
    {
        return Ok(Some(Excuse::Flag));
    }
    for (question, answer) in run.answers(Topic::Guard) {
        // Running the tests rewords a finding, and a person is not asked about it twice.
        let early = inspection(run)?.findings.iter().filter(|early| is_reworded(early, found));
        let mut subjects =
            early.chain([found]).map(|it| subject(&it.file, &message(run, it), it.new.as_deref()));
        if subjects.any(|subject| question.subjects.contains(&subject)) {
            return Ok(Some(Excuse::Person(answer.reason.clone())));
        }
    }
    if !declarable {
        return Ok(None);
    }
    let shown = &inspection(run)?.findings;
    let mut by_agents = declared::by_agents(run).into_iter();
    if let Some(entry) = by_agents.find(|entry| declared::covers(entry, found, shown)) {
        return Ok(Some(Excuse::Declared(entry)));
    }
    let mut trailers = inspection(run)?.trailers.iter().map(|trailer| &trailer.value);
    Ok(match trailers.find(|value| declared::trailer_covers(value, found)) {
        Some(value) if predates_jobs(run, found)? => Some(Excuse::Trailer(value.clone())),
        _ => None,
    })
}

fn is_reworded(early: &GuardFinding, found: &GuardFinding) -> bool {
    early.line == found.line
        && GuardFinding { message: early.message.clone(), ..found.clone() } == *early
}

/// A trailer vouches for the test as the run found it, not for what a job made of it since.
fn predates_jobs(run: &Run, found: &GuardFinding) -> Flow<bool> {
    if !run.edits().any(|(_, edited)| edited.files.contains(&found.file)) {
        return Ok(true);
    }
    let subject = found.test.as_ref().unwrap_or(&found.file);
    let changes = |at: &Commit| -> Flow<Vec<_>> {
        let findings = run.need(Inspect { at: at.clone() })?.findings.iter();
        let own =
            findings.filter(|other| other.file == found.file && declared::names(subject, other));
        Ok(own.map(|other| (other.rule, &other.new)).collect())
    };
    let then = changes(run.users_head())?;
    Ok(!then.is_empty() && then == changes(run.head())?)
}

/// The trailers that the declared and accepted changes still lack.
pub fn unrecorded(run: &Run, findings: &[GuardFinding]) -> Flow<Vec<String>> {
    let recorded = &inspection(run)?.trailers;
    let mut trailers = Vec::new();
    for found in findings {
        if let Some(Excuse::Declared(declaration)) = excuse(run, found)? {
            let value = declared::trailer_value(&declaration);
            let written = run.all::<Declare>().any(|(step, commit)| {
                step.trailers.contains(&value)
                    && recorded.iter().any(|trailer| trailer.commit == *commit)
            });
            if !written && !trailers.contains(&value) {
                trailers.push(value);
            }
        }
    }
    Ok(trailers)
}

/// What to ask, when nothing is left that an agent may settle.
pub fn question(verdict: &Verdict) -> Option<Question> {
    let for_person = |finding: &Finding| {
        let file = finding.file.as_deref().unwrap_or_default();
        let is_for_person = finding.effect == Some(Effect::Ask);
        is_for_person.then(|| subject(file, &finding.message, finding.new.as_deref()))
    };
    let subjects = verdict.blocking().map(for_person).collect::<Option<_>>()?;
    Some(Question { topic: Topic::Guard, subjects })
}

fn subject(file: &str, message: &str, new: Option<&str>) -> String {
    let now = new.map(|new| format!(" Now: {}", one_line(new, 400)));
    format!("{file}: {message}{}", now.unwrap_or_default())
}

impl std::fmt::Display for Excuse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Declared(entry) => write!(f, "declared for AC-{}: {}", entry.ac, entry.why),
            Self::Trailer(value) => write!(f, "declared by a commit trailer: {value}"),
            Self::Person(reason) if reason.is_empty() => f.write_str("accepted by a person"),
            Self::Person(reason) => write!(f, "accepted by a person: {reason}"),
            Self::Flag => f.write_str("accepted by a flag"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_finding_has_its_effect_with_and_without_the_runs() {
        use Effect::{Ask, Declare, Note};
        let table = [
            (Rule::TestDeleted, Mitigation::None, [Declare, Declare]),
            (Rule::TestDeleted, Mitigation::Overhaul, [Note, Note]),
            (Rule::ExpectedChanged, Mitigation::None, [Declare, Note]),
            (Rule::ExpectedChanged, Mitigation::OldTestPasses, [Note, Note]),
            (Rule::TestSkipped, Mitigation::None, [Ask, Ask]),
            (Rule::SuppressionAdded, Mitigation::None, [Declare, Declare]),
            (Rule::ApiRemoved, Mitigation::None, [Note, Note]),
        ];
        for (rule, mitigation, expected) in table {
            let found = GuardFinding { mitigation, ..GuardFinding::new(rule, "", None, "") };
            assert_eq!([false, true].map(|it| effect(&found, it)), expected, "{found:?}");
        }
    }

    #[test]
    fn a_finding_stored_with_its_effect_keeps_it() {
        for (rule, stored) in
            [("test-skipped", "ask"), ("test-skipped", "note"), ("test-deleted", "declare")]
        {
            let found = serde_json::json!({"rule": rule, "effect": stored, "file": "", "message": "", "is_filter": false});
            let effect = effect(&serde_json::from_value(found).unwrap(), false);
            assert_eq!(serde_json::to_value(effect).unwrap(), stored);
        }
    }
}
