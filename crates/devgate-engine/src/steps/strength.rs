//! The mutants of the head, and the job that adds tests for those that survive.

use std::path::Path;

use devgate_core::gates::{proof, strength, validate};
use devgate_core::output::{Edited, Work};
use devgate_core::run::Run;
use devgate_core::step::{EditJob, Step};
use devgate_lang::paths::{self, Role};
use devgate_model::change::FileChange;
use devgate_model::secret;
use devgate_model::strength::Measurement;
use devgate_strength::{Subject, Suite};

use super::commit::unchanged;
use super::{Stall, Stepped, edit};
use crate::engine::Engine;
use crate::pool::Use;
use crate::{Result, copied, files};

pub async fn mutate(engine: &Engine, run: &Run) -> Result<Measurement> {
    let (head, changes) = (run.head(), engine.changes(run, run.head()).await?);
    let runs = validate::head_runs(run).unwrap_or_default();
    let tests = runs.iter().filter(|(check, _)| check.is_test());
    let suites: Vec<_> = tests.map(|(check, head)| Suite { check, head: &head.run }).collect();
    let proofs = proof::experiment(run).map(|found| found.proofs.as_slice()).unwrap_or_default();
    let mut workspace = engine.enter(run, Use::Check).await?;
    if workspace.prepare(engine, run, head).await?.is_some() {
        return Ok(Measurement::Skipped("`setup` failed".to_owned()));
    }
    let subject = Subject {
        changes: &changes,
        suites: &suites,
        proofs,
        needed_touch: strength::needed_touch(run, proofs),
        has_built_copy: workspace.additions(run).iter().any(|made| paths::is_built_code(made)),
        budget: run.settings.strength,
    };
    workspace.mark_mixed()?;
    blank_copied_secrets(run, workspace.path())?;
    let measured = devgate_strength::measure(&workspace.bench(engine, run).await?, &subject).await;
    // This sweeps away what was built from mutants.
    workspace.fill(run, head).await?;
    Ok(measured.unwrap_or_else(|error| Measurement::Skipped(format!("it could not run: {error}"))))
}

/// The next `prepare` brings the files again.
fn blank_copied_secrets(run: &Run, tree: &Path) -> Result<()> {
    for (path, bytes) in copied::copied_files(tree, &run.settings.copy) {
        let name = path.strip_prefix(tree).unwrap_or(&path).to_string_lossy();
        let secrets = secret::in_file(&name, &bytes);
        if !secrets.is_empty() {
            let text = String::from_utf8_lossy(&bytes).into_owned();
            let blanked = secrets.iter().fold(text, |text, secret| text.replace(&secret.value, ""));
            files::write_whole(&files::inside(tree, &name)?, blanked)?;
        }
    }
    Ok(())
}

/// Whatever goes wrong in this job, the run goes on with the head that it had.
pub async fn add_tests(engine: &Engine, run: &Run, step: &Step, job: &EditJob) -> Stepped<Edited> {
    let edited = match edit::edit(engine, run, step, job).await {
        Ok(edited) => edited,
        Err(Stall::Error(error)) => return Ok(discarded(run, &error.message)),
        Err(Stall::Limited(end) | Stall::OverBudget(end)) => {
            return Ok(discarded(run, &end.message));
        }
        Err(pending) => return Err(pending),
    };
    if edited.work.blocked {
        return Ok(discarded(run, &edited.work.summary));
    }
    if edited.rejected.is_some() {
        return Ok(discarded(run, "its commit was refused"));
    }
    let changes = engine.repo.changes(run.head(), &edited.commit).await?;
    if let Some(change) = changes.iter().find(|change| !is_of_tests(change)) {
        return Ok(discarded(run, &format!("it changed {}, which is no test", change.path())));
    }
    let findings = devgate_guard::analyse(&changes).findings;
    if let Some(finding) = findings.iter().find(|finding| finding.is_weakening()) {
        return Ok(discarded(run, &format!("it did more than add tests to {}", finding.file)));
    }
    Ok(Edited { work: Work { declarations: Vec::new(), ..edited.work }, ..edited })
}

/// Some languages keep their tests inside the source file.
fn is_of_tests(change: &FileChange) -> bool {
    let versions = change.old.iter().chain(&change.new);
    versions.clone().all(|version| paths::role(&version.path) == Role::Test)
        || versions.count() == 2
            && paths::role(change.path()) == Role::Code
            && devgate_lang::Language::of(change.path()).is_some()
            && devgate_guard::changes_source(change).is_none()
            && !devgate_guard::analyse(std::slice::from_ref(change)).tests.is_empty()
}

fn discarded(run: &Run, why: &str) -> Edited {
    Edited { notes: vec![format!("The strength-fix added no tests: {why}")], ..unchanged(run) }
}
