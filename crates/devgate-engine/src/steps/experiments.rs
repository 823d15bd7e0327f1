//! Runs the lab's experiments in the check tree.

use std::collections::HashMap;
use std::path::Path;

use devgate_core::gates::{baseline, validate};
use devgate_core::run::Run;
use devgate_core::step::TryOnOldCode;
use devgate_lab::{Lab, Suite, experiments};
use devgate_lang::Language;
use devgate_lang::paths::{self, Role, role};
use devgate_model::change::FileChange;
use devgate_model::check::Check;
use devgate_model::ids::Commit;
use devgate_model::proof::{Experiment, Proof};

use super::removals;
use crate::Result;
use crate::engine::Engine;
use crate::pool::Use;
use crate::preflight::in_commit;

/// Whether the check passes although no source file can be read.
pub async fn blindfold(engine: &Engine, run: &Run, check: &Check) -> Result<bool> {
    let files = engine.repo.files(run.head(), &[]).await?;
    if !files.iter().any(|path| Language::of(path).is_some() && role(path) == Role::Test) {
        return Ok(false);
    }
    in_lab(engine, run, run.head(), async |lab| experiments::blindfold(lab, check, &files).await)
        .await
}

pub async fn prove(engine: &Engine, run: &Run, at: &Commit) -> Result<Experiment> {
    let (base, head) =
        (baseline::runs(run).unwrap_or_default(), validate::head_runs(run).unwrap_or_default());
    let suites = head.iter().map(|(check, head)| {
        let base = base.iter().find(|(same, _)| same == check).map(|(_, base)| &base.run);
        Suite { check, base, head: &head.run }
    });
    let suites: Vec<_> = suites.collect();
    let changes = engine.changes(run, at).await?;
    let helpers = edited_helpers(engine, run, &changes).await?;
    let mut experiment =
        in_lab(engine, run, at, async |lab| experiments::prove(lab, &suites, &helpers).await)
            .await?;
    removals::add_uses(engine, at, &changes, &mut experiment.findings).await?;
    Ok(experiment)
}

/// The edited files outside the test side that, on the base, only tests or test checks name.
async fn edited_helpers(engine: &Engine, run: &Run, changes: &[FileChange]) -> Result<Vec<String>> {
    let edited = changes.iter().filter(|change| experiments::may_bend_tests(change));
    let named: Vec<_> =
        edited.map(|change| (change.path(), paths::name_in_code(change.path()))).collect();
    if named.is_empty() {
        return Ok(Vec::new());
    }
    let names = Vec::from_iter(named.iter().map(|(_, name)| *name));
    let mut users: HashMap<String, Vec<String>> = HashMap::new();
    for (file, name) in engine.repo.mentions(run.base(), &names).await? {
        users.entry(name).or_default().push(file);
    }
    let tests = run.settings.checks().iter().filter(|check| check.is_test());
    let called = in_commit(&engine.repo, run.base(), |project| {
        Vec::from_iter(tests.clone().flat_map(|check| devgate_detect::words_of(check, project)))
    })
    .await?;
    let serves_tests = |(path, name): &&(&str, &str)| {
        let users = users.get(*name).into_iter().flatten().filter(|user| user != path);
        let roles = Vec::from_iter(
            users.filter(|user| Language::of(user).is_some()).map(|user| role(user)),
        );
        let is_called =
            called.iter().any(|word| Path::new(path).ends_with(word.trim_start_matches("./")));
        !roles.contains(&Role::Code) && (roles.contains(&Role::Test) || is_called)
    };
    Ok(named.iter().filter(serves_tests).map(|(path, _)| (*path).to_owned()).collect())
}

pub async fn try_on_old_code(engine: &Engine, run: &Run, step: &TryOnOldCode) -> Result<Proof> {
    let command = Check::new("qa", &step.command);
    in_lab(engine, run, &step.at, async |lab| experiments::on_old_code(lab, &command).await).await
}

/// Sets the check tree up at `at`, and hands it to `experiment`.
pub async fn in_lab<T>(
    engine: &Engine,
    run: &Run,
    at: &Commit,
    experiment: impl AsyncFnOnce(&mut Lab<'_>) -> std::result::Result<T, devgate_lab::Error>,
) -> Result<T> {
    let changes = engine.changes(run, at).await?;
    let mut workspace = engine.enter(run, Use::Check).await?;
    workspace.prepare(engine, run, at).await?;
    workspace.mark_mixed()?;
    let bench = workspace.bench(engine, run).await?;
    Ok(experiment(&mut Lab::new(&bench, &changes)).await?)
}
