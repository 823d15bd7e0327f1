//! The evidence and handoff files in the user's checkout, kept in step with the journal.

use std::io::Write;
use std::path::PathBuf;

use devgate_core::gates::{qa, validate};
use devgate_core::job::TrialOutcome;
use devgate_core::run::Run;
use devgate_core::step::{Begin, EditJob, OpenPr, Step};
use devgate_core::verdict::Status;
use devgate_formats::evidence::{self, Claim, Outcome};
use devgate_formats::handoff;
use devgate_model::text::decode_lossy;

use crate::engine::Engine;
use crate::{Result, files};

const HIDDEN: [&str; 2] = ["/.devflow/docs/evidence-*.md", "/.devflow/docs/handoff-*.md"];

/// Called after each step, so that every verdict leaves its claim.
pub fn keep_current(engine: &Engine, finished: &Step) -> Result<()> {
    let matters = matches!(
        finished,
        Step::Begin(_)
            | Step::Ask(_)
            | Step::Edit(_)
            | Step::RunCheck(_)
            | Step::Blindfold(_)
            | Step::Try(_)
            | Step::OpenPr(_)
    );
    if matters { write(engine, &engine.run()).map(drop) } else { Ok(()) }
}

/// Returns the evidence file's text.
pub fn write(engine: &Engine, run: &Run) -> Result<Option<String>> {
    let (Some(begun), Some(brief)) = (run.peek(&Begin {}), run.brief()) else { return Ok(None) };
    let exceptions = run.exceptions();
    let phases = run.edits().filter(|(_, edited)| !edited.work.blocked).filter_map(
        |(job, edited)| match job {
            EditJob::Phase(index) if index + 1 < brief.subtasks.len() => Some((index + 1, edited)),
            _ => None,
        },
    );
    let start = if exceptions.is_empty() {
        String::new()
    } else {
        handoff::with_exceptions("", &exceptions)
    };
    let handed = phases.fold(start, |text, (phase, edited)| {
        handoff::append_phase(&text, phase, &edited.work.summary, &edited.files)
    });
    let pr_exists = run.all::<OpenPr>().next().is_some() || run.pr().is_some();
    update(
        engine,
        &handoff::path(&begun.branch),
        |_| if pr_exists { String::new() } else { handed },
    )?;
    let text = update(engine, &evidence::path(&begun.branch), |old| {
        // An exception that an earlier run on this branch recorded still stands.
        let earlier = evidence::parse(old).unwrap_or_default();
        let kept = if exceptions.is_empty() && run.opening.branch.is_some() {
            &earlier.exceptions
        } else {
            &exceptions
        };
        evidence::append_claims(&evidence::rewrite(old, &brief.test_plan, kept), &claims(run))
    })?;
    Ok(Some(text))
}

pub fn claims(run: &Run) -> Vec<Claim> {
    let head = run.head();
    let validated = validate::verdict(run).is_ok_and(|verdict| verdict.status == Status::Pass);
    let lines =
        qa::lines(run, qa::OnOldCode::IfKnown).unwrap_or_default().into_iter().map(|line| {
            let outcome = match line.outcome {
                TrialOutcome::Pass => Outcome::Pass,
                TrialOutcome::Fail => Outcome::Fail,
                TrialOutcome::Skip => Outcome::Skip,
            };
            Claim::line(line.plan.id, outcome, head.clone(), line.exit)
        });
    let mut lines: Vec<Claim> = lines.collect();
    if lines.is_empty() && run.briefs().count() > 1 {
        // A line of a revised plan must not inherit the claim of the one that had its number.
        let unclaimed = run.brief().into_iter().flat_map(|brief| &brief.test_plan);
        lines.extend(unclaimed.map(|line| Claim::line(line.id, Outcome::Skip, head.clone(), None)));
    }
    validated.then(|| Claim::validated(head.clone())).into_iter().chain(lines).collect()
}

/// An empty text means that the file should not exist.
fn update(engine: &Engine, relative: &str, change: impl FnOnce(&str) -> String) -> Result<String> {
    let path = files::inside(engine.repo.checkout(), relative)?;
    let old = files::read_if_present(&path)?.unwrap_or_default();
    let new = change(&decode_lossy(&old));
    if new.trim().is_empty() {
        files::remove(&path)?;
    } else if new.as_bytes() != old {
        hide_from_git(engine.repo.common_dir().join("info/exclude"))?;
        files::write_whole(&path, &new)?;
    }
    Ok(new)
}

fn hide_from_git(exclude: PathBuf) -> Result<()> {
    let old = files::read_if_present(&exclude)?.unwrap_or_default();
    if !decode_lossy(&old).contains(HIDDEN[0]) {
        fs_err::create_dir_all(exclude.with_file_name(""))?;
        let mut file = fs_err::File::options().create(true).append(true).open(exclude)?;
        file.write_all(format!("\n{}\n", HIDDEN.join("\n")).as_bytes())?;
    }
    Ok(())
}
