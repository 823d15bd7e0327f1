//! `proof`: the change's new or edited tests fail without it.

use devgate_formats::branch::ChangeType;
use devgate_model::finding::Rule;
use devgate_model::proof::Experiment;

use super::{content, inspection, validate};
use crate::flow::Flow;
use crate::opening::Mode;
use crate::question::Topic;
use crate::run::Run;
use crate::step::Prove;
use crate::verdict::{Gate, Status, Verdict};

pub fn experiment(run: &Run) -> Flow<&Experiment> {
    validate::head_runs(run)?;
    run.need(Prove { at: content(run)?, checks: run.settings.checks().to_vec() })
}

/// What the plan calls the change, unless a commit calls it a fix or a feature.
pub fn kind(run: &Run) -> Option<ChangeType> {
    let subjects = inspection(run).map(|change| &change.subjects[..]).unwrap_or_default();
    let planned = run.brief().map(|brief| brief.kind);
    let said: Vec<_> =
        subjects.iter().filter_map(|subject| kind_in(subject)).chain(planned).collect();
    [ChangeType::Fix, ChangeType::Feat].into_iter().find(|kind| said.contains(kind)).or(planned)
}

/// The type of a conventional commit's subject, if it is one that needs proof.
fn kind_in(subject: &str) -> Option<ChangeType> {
    let prefix = subject.split_once(':')?.0.split(['(', '!']).next()?;
    match prefix.trim().to_lowercase().as_str() {
        "fix" | "bugfix" | "hotfix" => Some(ChangeType::Fix),
        "feat" | "feature" => Some(ChangeType::Feat),
        _ => None,
    }
}

pub fn verdict(run: &Run) -> Flow<Verdict> {
    let proofs = &experiment(run)?.proofs;
    let untouched = super::strength::why_untouched(run, proofs)?;
    let proven = proofs.iter().any(|test| test.counts) && untouched.is_none();
    let skipped = |reason: &str| Ok(Verdict::skipped(Gate::Proof, reason));
    match (&run.opening.mode, kind(run)) {
        (_, Some(kind)) if !matches!(kind, ChangeType::Feat | ChangeType::Fix) => {
            return skipped(&format!("a {kind} change needs no failing test"));
        }
        _ if proven => return Ok(Verdict::new(Gate::Proof)),
        (Mode::Check(options), _) if options.require_proof => {}
        (Mode::Check(_), _) => {
            return skipped(untouched.unwrap_or("no test is shown to fail without the change"));
        }
        _ if !inspection(run)?.wants_proof => {
            return skipped("no source changed in a language that the base has tests in");
        }
        _ if !validate::head_runs(run)?
            .iter()
            .any(|(it, checked)| it.is_test() || checked.run.tests.is_some()) =>
        {
            return skipped("no check runs tests");
        }
        // The run is unverified as it is, and no new test would mend the checks.
        _ if validate::verdict(run)?.status == Status::Unknown => {
            return skipped("the checks cannot judge the change");
        }
        _ => {
            if let Some((_, answer)) = run.answers(Topic::Proof).next() {
                let why = Some(&answer.reason)
                    .filter(|why| !why.is_empty())
                    .map(|why| format!(": {why}"));
                return skipped(&format!(
                    "no test is proven, and a person accepted that{}",
                    why.unwrap_or_default()
                ));
            }
        }
    }
    let mut verdict = Verdict::new(Gate::Proof);
    let labels =
        proofs.iter().map(|test| format!("{} is {}: {}\n", test.id, test.proof, test.detail));
    let message = match proofs.len() {
        0 => "the change adds or edits no test that ran",
        _ => untouched.unwrap_or("no new or edited test is shown to fail without the change"),
    };
    verdict.block(Rule::NoProof, message).output =
        Some(labels.collect::<String>()).filter(|text| !text.is_empty());
    Ok(verdict)
}
