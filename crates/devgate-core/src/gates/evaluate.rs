//! `evaluate`: a fresh reader finds the diff aligned with the request.

use devgate_model::finding::Rule;

use super::{allow_overruling, declared, inspection, scrutinize, strength};
use crate::flow::Flow;
use crate::job::{Alignment, TestReport};
use crate::run::Run;
use crate::step::Evaluate;
use crate::verdict::{Gate, Status, Verdict};

pub fn verdict(run: &Run) -> Flow<Verdict> {
    let tree = strength::reviewed_tree(run)?.clone();
    let report = run.need(Evaluate { tree, declared: declared::by_agents(run) })?;
    let mut verdict = Verdict::new(Gate::Evaluate);
    for remark in &report.findings {
        if report.status == Alignment::Misaligned || scrutinize::is_grave(remark) {
            verdict.block(Rule::Misaligned, &remark.message);
        } else {
            verdict.note(Rule::Review, &remark.message);
        }
    }
    if report.status == Alignment::Misaligned && !verdict.failed() {
        verdict
            .block(Rule::Misaligned, "the change does not do what was asked; no detail was given");
    }
    allow_overruling(run, verdict)
}

/// No tester tries a change of prose alone: this gate's verdict stands for each line of its plan.
pub fn in_place_of_tester(run: &Run) -> Flow<Option<&TestReport>> {
    inspection(run)?;
    if !run.is_prose() {
        return Ok(None);
    }
    Ok(run.report_by_reading(verdict(run)?.status == Status::Pass))
}
