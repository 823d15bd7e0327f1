//! The gates: pure functions from what steps observed to a verdict on the head.

pub mod baseline;
pub mod ci;
pub mod declared;
pub mod evaluate;
mod failures;
mod flakes;
pub mod guard;
mod ignored;
mod judge;
pub mod looks;
mod old_findings;
pub mod partial_base;
pub mod proof;
pub mod qa;
mod qa_lines;
pub mod red_base;
mod ruling;
pub mod scrutinize;
pub mod secrets;
pub mod strength;
mod unrun;
pub mod validate;

use devgate_model::finding::Rule;
use devgate_model::ids::Commit;
use strum::VariantArray;

use crate::flow::Flow;
use crate::opening::Mode;
use crate::output::Inspection;
use crate::run::Run;
use crate::step::Inspect;
use crate::verdict::{Gate, Verdict};

/// The gates that judge this kind of run.
pub fn of(run: &Run) -> &'static [Gate] {
    match &run.opening.mode {
        Mode::Plan => &[],
        Mode::Check(options) if options.static_only => &[Gate::Guard],
        Mode::Check(_) if run.is_review() => {
            &[Gate::Guard, Gate::Validate, Gate::Qa, Gate::Proof, Gate::Strength]
        }
        Mode::Check(_) => &[Gate::Guard, Gate::Validate, Gate::Proof, Gate::Strength],
        Mode::Implement | Mode::Revalidate | Mode::Follow(_) => Gate::VARIANTS,
    }
}

pub fn verdict(run: &Run, gate: Gate) -> Flow<Verdict> {
    match gate {
        Gate::Scrutinize => scrutinize::verdict(run),
        Gate::Secrets => secrets::verdict(run),
        Gate::Guard => guard::verdict(run),
        Gate::Validate => validate::verdict(run),
        Gate::Evaluate => evaluate::verdict(run),
        Gate::Qa => qa::verdict(run),
        Gate::Proof => proof::verdict(run),
        Gate::Strength => strength::verdict(run),
        Gate::Ci => ci::verdict(run),
    }
}

/// The first commit with the head's files. A step that depends only on those is keyed by it, so a
/// commit that changes no file repeats none.
pub fn content(run: &Run) -> Flow<Commit> {
    inspection(run)?;
    Ok(run.content().clone())
}

pub fn inspection(run: &Run) -> Flow<&Inspection> {
    run.need(Inspect { at: run.head().clone() })
}

/// A person's `resume --accept` turns a failure into a doubt, for the content that they saw.
fn allow_overruling(run: &Run, verdict: Verdict) -> Flow<Verdict> {
    let tree = strength::reviewed_tree(run)?;
    let overruled = run.overruled.iter().rfind(|(gate, at, _)| {
        *gate == verdict.gate
            && run.peek(&Inspect { at: at.clone() }).is_some_and(|then| then.tree == *tree)
    });
    let Some((gate, _, reason)) = overruled.filter(|_| verdict.failed()) else {
        return Ok(verdict);
    };
    let mut doubted = Verdict::new(*gate);
    doubted.doubt(Rule::Overruled, format!("it failed, and a person overruled it: {reason}"));
    for finding in &verdict.findings {
        doubted.note(finding.rule, &finding.message);
    }
    Ok(doubted)
}
