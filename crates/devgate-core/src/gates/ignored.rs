//! A file that the code needs and that git keeps out of the commit.

use std::collections::BTreeMap;

use devgate_model::finding::Rule;

use super::inspection;
use crate::flow::Flow;
use crate::run::Run;
use crate::step::EditJob;
use crate::verdict::{Gate, Verdict};

pub fn judge(run: &Run, verdict: &mut Verdict) -> Flow<()> {
    let mut files = BTreeMap::new();
    for (job, edited) in run.edits() {
        // A fix job is told of them, so what it does not list again is settled.
        if matches!(job, EditJob::Fix { gate: Gate::Validate, .. }) {
            files.clear();
        }
        files.extend(edited.left_out.iter().map(|file| (&file.path, file)));
    }
    for (path, file) in files {
        if inspection(run)?.files.contains(path) {
            continue;
        }
        let message = format!(
            "{} names the new file {path}, which git ignores, so no commit holds it; add `!/{path}` \
             to .gitignore, or delete the file if it is only output",
            file.named_in
        );
        let finding = if file.is_newly_named {
            verdict.block(Rule::IgnoredFile, message)
        } else {
            verdict.note(Rule::IgnoredFile, message)
        };
        finding.file = Some(path.clone());
    }
    Ok(())
}
