//! `evaluate`: a fresh reader finds the diff aligned with the request.

use devgate_model::finding::Rule;

use super::{allow_overruling, declared, inspection};
use crate::flow::Flow;
use crate::job::Alignment;
use crate::run::Run;
use crate::step::Evaluate;
use crate::verdict::{Gate, Verdict};

pub fn verdict(run: &Run) -> Flow<Verdict> {
    let tree = inspection(run)?.tree.clone();
    let report = run.need(Evaluate { tree, declared: declared::by_agents(run) })?;
    let mut verdict = Verdict::new(Gate::Evaluate);
    for remark in &report.findings {
        match report.status {
            Alignment::Misaligned => verdict.block(Rule::Misaligned, &remark.message),
            Alignment::Aligned => verdict.note(Rule::Review, &remark.message),
        };
    }
    if report.status == Alignment::Misaligned && !verdict.failed() {
        verdict
            .block(Rule::Misaligned, "the change does not do what was asked; no detail was given");
    }
    allow_overruling(run, verdict)
}
