//! `secrets`: no outgoing commit holds a credential.

use devgate_model::finding::Rule;

use super::inspection;
use crate::flow::Flow;
use crate::run::Run;
use crate::step::Rebuild;
use crate::verdict::{Gate, Verdict};

pub fn verdict(run: &Run) -> Flow<Verdict> {
    let mut verdict = Verdict::new(Gate::Secrets);
    for leak in &inspection(run)?.leaks {
        let place = match &leak.file {
            Some(file) => format!("{file}:{} in commit", leak.line),
            None => "the message of commit".to_owned(),
        };
        let message = format!("{place} {} holds a credential ({})", leak.commit.short(), leak.kind);
        let finding = verdict.block(Rule::Secret, message);
        (finding.file, finding.line) = (leak.file.clone(), leak.file.as_ref().map(|_| leak.line));
    }
    Ok(verdict)
}

/// A secret in a commit that is not the engine's to rewrite.
pub fn in_fixed_commit(run: &Run) -> Flow<bool> {
    Ok(inspection(run)?.leaks.iter().any(|leak| !run.may_rewrite(&leak.commit)))
}

/// The files are clean by now, and only the run's own earlier commits are not.
pub fn needs_rebuild(run: &Run) -> Flow<bool> {
    let leaks = &inspection(run)?.leaks;
    let is_rebuilt = run.all::<Rebuild>().any(|(_, commit)| commit == run.head());
    let only_history = !leaks.is_empty() && leaks.iter().all(|leak| !leak.still_there);
    Ok(only_history && !is_rebuilt && !in_fixed_commit(run)?)
}
