//! The `test` job, which has the old code beside the new. Its edits are thrown away.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use devgate_core::gates::red_base::holds_whole;
use devgate_core::job::{Claim, TestReport};
use devgate_core::run::Run;
use devgate_core::step::Step;
use devgate_lang::paths::stem;
use devgate_model::text::decode;

use super::Stepped;
use super::job::Job;
use crate::engine::Engine;
use crate::pool::Use;
use crate::workspace::Workspace;
use crate::{Result, files};

/// The files and folders by which a repository instructs agents, at any depth.
const INSTRUCTIONS: [&str; 9] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    ".agents",
    ".claude",
    ".codex",
    ".gemini",
];

pub async fn try_out(engine: &Engine, run: &Run, step: &Step) -> Stepped<TestReport> {
    let mut workspace = engine.enter(run, Use::Agent).await?;
    let starting = Job::start(engine, run, step, &mut workspace, run.head());
    let (job, ()) = tokio::try_join!(starting, prepare_old_code(engine, run))?;
    if run.is_review() {
        restore_instructions(engine, run, &workspace).await?;
    }
    let mut report: TestReport = job.report(&workspace).await?;
    let folders = [workspace.path().to_owned(), engine.dir.scripts(), job.folder()];
    let attached = report.attachments.as_deref_mut().unwrap_or_default();
    super::attachments::take(engine, run, &folders, attached).await?;
    // The commands run in the check tree, and must not reach back into this one.
    let own = workspace.path().to_string_lossy().into_owned();
    let claims = report.counterexamples.iter_mut().flatten().map(|claim| &mut claim.command);
    for command in report.results.iter_mut().filter_map(|it| it.command.as_mut()).chain(claims) {
        *command = command.replace(&own, ".");
    }
    let kept = engine.dir.job_file(run.number_of(step).unwrap_or_default()).with_file_name("kept");
    for claim in report.counterexamples.iter_mut().flatten() {
        keep_scripts(claim, &engine.dir.scripts(), &kept, &own)?;
    }
    // A script may name this tree all the same, so it must hold the commit and nothing else.
    if !files::entries(&engine.dir.scripts()).is_empty() {
        workspace.fill(run, run.head()).await?;
    }
    Ok(report)
}

async fn prepare_old_code(engine: &Engine, run: &Run) -> Result<()> {
    let mut old = engine.enter(run, Use::Old).await?;
    // The baseline has shown that `setup` works here.
    old.prepare(engine, run, run.base()).await?;
    old.mark_dirty()
}

/// The change under review must not instruct its reviewer.
async fn restore_instructions(engine: &Engine, run: &Run, workspace: &Workspace) -> Result<()> {
    let changed = engine.repo.changed_paths(run.base(), run.head()).await?;
    let instructs = |path: &&String| path.split('/').any(|part| INSTRUCTIONS.contains(&part));
    let paths = Vec::from_iter(changed.iter().filter(instructs));
    for (path, old) in paths.iter().zip(engine.repo.read_files(run.base(), &paths).await?) {
        let path = files::inside(workspace.path(), path)?;
        files::remove(&path)?;
        old.map_or(Ok(()), |bytes| files::write_whole(&path, bytes))?;
    }
    Ok(())
}

/// Points the command at a copy of the tester's scripts that no later job can write, and puts the
/// text of those that it uses on the record.
fn keep_scripts(claim: &mut Claim, scripts: &Path, kept: &Path, tree: &str) -> Result<()> {
    let (from, to) = (scripts.to_string_lossy(), kept.to_string_lossy());
    let mut texts = BTreeMap::new();
    let mut pending = files::entries(scripts);
    while let Some(path) = pending.pop() {
        let kind = path.symlink_metadata()?;
        let copy = kept.join(path.strip_prefix(scripts).unwrap_or(&path));
        if kind.is_dir() {
            pending.extend(files::entries(&path));
        } else if kind.is_file() {
            let bytes = fs_err::read(&path)?;
            let text = decode(&bytes).map(|text| text.replace(&*from, &to).replace(tree, "."));
            files::write_whole(&copy, text.as_ref().map_or(&bytes[..], |text| text.as_bytes()))?;
            fs_err::set_permissions(&copy, kind.permissions())?;
            texts.extend(text.map(|text| (copy.to_string_lossy().into_owned(), text)));
        }
    }
    claim.command = claim.command.replace(&*from, &to);
    let used = used_by(&claim.command, &texts);
    claim.scripts = texts.into_iter().filter(|(path, _)| used.contains(path)).collect();
    Ok(())
}

/// The scripts that the command names, and those that they name in turn.
fn used_by(command: &str, texts: &BTreeMap<String, String>) -> BTreeSet<String> {
    let (mut used, mut pending) = (BTreeSet::new(), vec![command]);
    while let Some(user) = pending.pop() {
        for (path, text) in texts {
            if holds_whole(user, stem(path)) && used.insert(path.clone()) {
                pending.push(text);
            }
        }
    }
    used
}
