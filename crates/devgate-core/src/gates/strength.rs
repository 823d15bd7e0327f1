//! `strength`: how much of the change its tests pin down. It blocks only under
//! `check --require-strength`.

use devgate_formats::branch::ChangeType;
use devgate_model::finding::Rule;
use devgate_model::ids::{Commit, TreeId};
use devgate_model::proof::{Proof, TestProof};
use devgate_model::strength::{Budget, Measurement, Place, Strength, Touch};

use super::{inspection, proof, validate};
use crate::flow::Flow;
use crate::opening::Mode;
use crate::run::Run;
use crate::step::{Inspect, Mutate, Retract};
use crate::verdict::{Finding, Gate, Verdict};

const MOST_NOTES: usize = 3;

type Touches = [(String, Touch)];

/// What the experiment found on the head, or why there was none.
fn measurement(run: &Run) -> Flow<Result<(&Strength, &Touches), &str>> {
    let (budget, checks) = (run.settings.strength, run.settings.checks());
    if budget == Budget::Off {
        return Ok(Err("`[strength] budget` turns it off"));
    }
    if !checks.iter().any(|check| check.is_test()) {
        return Ok(Err("no check runs tests"));
    }
    if validate::verdict(run)?.failed() {
        return Ok(Err("the checks do not pass"));
    }
    let runs = validate::head_runs(run)?;
    let mut runs = runs.iter().filter(|(check, _)| check.is_test()).map(|(_, head)| &head.run);
    if runs
        .any(|run| run.foreign_code.is_some() || !run.exit.success() && run.failures().count() == 0)
    {
        return Ok(Err("the tests give no result for this commit"));
    }
    proof::experiment(run)?;
    let tree = inspection(run)?.tree.clone();
    Ok(match run.need(Mutate { tree, checks: checks.to_vec(), budget })? {
        Measurement::Measured { strength, touches } => Ok((strength, touches)),
        Measurement::Skipped(reason) => Err(reason),
    })
}

pub fn measured(run: &Run) -> Option<&Strength> {
    let measurement = super::of(run).contains(&Gate::Strength).then(|| measurement(run))?;
    Some(measurement.ok()?.ok()?.0)
}

pub fn verdict(run: &Run) -> Flow<Verdict> {
    let is_required = matches!(&run.opening.mode, Mode::Check(options) if options.require_strength);
    let mut verdict = Verdict::new(Gate::Strength);
    let strength = match measurement(run)? {
        Ok((strength, _)) => strength,
        Err(reason) if is_required => {
            verdict.block(Rule::StrengthIncomplete, format!("strength was not measured: {reason}"));
            return Ok(verdict);
        }
        Err(reason) => return Ok(Verdict::skipped(Gate::Strength, reason)),
    };
    if strength.lines + strength.mutants == 0 && strength.complete {
        return Ok(Verdict::skipped(Gate::Strength, "no changed line of source code can run"));
    }
    let unreached = strength.unreached_places();
    let places = strength.places();
    let shown = if is_required { places.len() } else { MOST_NOTES };
    for place in places.iter().take(shown) {
        let rule = if unreached.contains(place) { Rule::Unreached } else { Rule::Survivor };
        let finding = add(&mut verdict, is_required, rule, located(place));
        (finding.file, finding.line) = (Some(place.file.clone()), Some(place.line));
    }
    if !strength.complete {
        let message = format!(
            "{}; a longer `[strength] budget` in devgate.toml gives them time",
            strength.totals()
        );
        add(&mut verdict, is_required, Rule::StrengthIncomplete, message);
    }
    if !verdict.failed() {
        let dropped = run.all::<Retract>().map(|(step, _)| format!("; {}", step.why));
        verdict.reason = Some(strength.totals() + &dropped.collect::<String>());
    }
    Ok(verdict)
}

fn add(verdict: &mut Verdict, blocks: bool, rule: Rule, message: String) -> &mut Finding {
    if blocks { verdict.block(rule, message) } else { verdict.note(rule, message) }
}

fn located(place: &Place) -> String {
    format!("{}:{}: {}", place.file, place.line, place.text)
}

/// Every place, for the `strength-fix` job.
pub fn to_resolve(run: &Run) -> String {
    let places = measured(run).map(Strength::places).unwrap_or_default();
    places.iter().map(|place| format!("- {}\n", located(place))).collect()
}

/// How near the change a test must come to prove it.
pub fn needed_touch(run: &Run, proofs: &[TestProof]) -> Touch {
    let is_fix = super::proof::kind(run) == Some(ChangeType::Fix);
    let has_proven = proofs.iter().any(|test| test.counts && test.proof == Proof::Proven);
    if is_fix && !has_proven { Touch::OldFunction } else { Touch::NewCode }
}

/// Why the tests that fail without the change prove nothing of it, if that is so.
pub fn why_untouched(run: &Run, proofs: &[TestProof]) -> Flow<Option<&'static str>> {
    if !proofs.iter().any(|test| test.counts) {
        return Ok(None);
    }
    let touches = measurement(run)?.map(|(_, touches)| touches).unwrap_or_default();
    Ok(judge_touches(proofs, touches, needed_touch(run, proofs)))
}

fn judge_touches(proofs: &[TestProof], touches: &Touches, needed: Touch) -> Option<&'static str> {
    let touch_of = |test: &TestProof| touches.iter().find(|(id, _)| *id == test.id).map(|it| it.1);
    // One test whose reach is not known may be the one that touches the change.
    let known: Option<Vec<Touch>> =
        proofs.iter().filter(|test| test.counts).map(touch_of).collect();
    match known?.into_iter().max()? {
        Touch::Misses => Some("no test that fails without the change runs a changed line"),
        nearest if needed == Touch::OldFunction && nearest < needed => Some(
            "the tests of this fix fail without it only for want of a new name, and none runs a \
             changed line of a function that the base had",
        ),
        _ => None,
    }
}

/// The commit that the `strength-fix` made, and the one before it.
pub fn added_tests(run: &Run) -> Option<(&Commit, &Commit)> {
    let (_, edited) = run.edits().find(|(job, _)| job.fixes(Gate::Strength))?;
    Some((&edited.commit, edited.parents.first()?))
}

/// The content that `evaluate` and manual QA judge. Their word stands for added tests.
pub fn reviewed_tree(run: &Run) -> Flow<&TreeId> {
    let tree = &inspection(run)?.tree;
    let tree_of = |at: &Commit| run.peek(&Inspect { at: at.clone() }).map(|found| &found.tree);
    let before = added_tests(run).filter(|(commit, _)| tree_of(commit) == Some(tree));
    Ok(before.and_then(|(_, parent)| tree_of(parent)).unwrap_or(tree))
}

#[cfg(test)]
mod tests {
    use Touch::*;

    use super::*;

    #[test]
    fn proof_must_touch_the_change() {
        let table: &[(&[Option<Touch>], Touch, bool)] = &[
            (&[Some(Misses)], NewCode, false),
            (&[Some(Misses), Some(NewCode)], NewCode, true),
            (&[Some(Misses), None], NewCode, true),
            (&[Some(NothingToRun)], NewCode, true),
            (&[Some(NothingToRun)], OldFunction, false),
            (&[Some(NewCode)], OldFunction, false),
            (&[Some(NewCode), Some(OldFunction)], OldFunction, true),
        ];
        for (tests, needed, counts) in table {
            let ids = (0..tests.len()).map(|id| id.to_string());
            let (file, detail) = (String::new, String::new);
            let proof = |id| TestProof {
                id,
                file: file(),
                proof: Proof::NewApi,
                detail: detail(),
                counts: true,
            };
            let proofs: Vec<_> = ids.clone().map(proof).collect();
            let touches: Vec<_> =
                ids.zip(*tests).filter_map(|(id, it)| Some((id, (*it)?))).collect();
            assert_eq!(judge_touches(&proofs, &touches, *needed).is_none(), *counts, "{tests:?}");
        }
    }
}
