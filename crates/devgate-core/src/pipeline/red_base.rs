//! Asks about a base that cannot judge the change, once and before the code job.

use super::ask;
use crate::flow::{Flow, all};
use crate::gates::{looks, red_base};
use crate::question::{Question, Topic};
use crate::run::Run;

pub fn settle(run: &Run) -> Flow<()> {
    let has_begun = run.edits().next().is_some();
    if red_base::is_accepted(run) || has_begun && run.opening.head.is_some() {
        return Ok(());
    }
    let mut troubles = red_base::troubles(run)?;
    if run.opening.head.is_some() {
        // The user's commits may be the very repair.
        let on_head = all(troubles.iter().map(|trouble| looks::first(run, trouble.check)))?;
        let mut passes = on_head.iter().map(|checked| checked.run.exit.success());
        troubles.retain(|_| passes.next() == Some(false));
    }
    if !troubles.is_empty() {
        super::survey::mend_base(run)?;
        let subjects = troubles.iter().map(ToString::to_string).collect();
        ask(run, Question { topic: Topic::RedBaseline, subjects })?;
    }
    Ok(())
}
