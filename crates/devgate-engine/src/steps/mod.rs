//! Carries out each step. Any of them can be started again after a kill.

pub mod attachments;
mod baseline;
mod begin;
mod checks;
mod commit;
mod commit_hooks;
mod description;
mod edit;
mod edit_ignored;
mod edit_stamps;
mod experiments;
mod hindrances;
mod history;
mod inspect;
mod job;
mod knowledge;
mod leaks;
mod partial_base;
mod present;
mod publish;
mod publish_ci;
mod publish_hook;
mod removals;
mod report;
mod report_claims;
mod reruns;
mod review;
mod salvage;
mod strength;
pub mod survey;
mod tester;

use std::rc::Rc;

use devgate_core::run::Run;
use devgate_core::step::{Done, Need, Step};
use devgate_core::verdict::{End, Gate};

pub use self::baseline::run_baseline;
pub use self::commit_hooks::own_commit;
pub use self::salvage::{beyond_salvage, salvage};
use crate::Error;
use crate::engine::Engine;
use crate::event::Event;

/// Why a step ended with no result.
pub enum Stall {
    /// It waits for `answer` or `submit`.
    Pending,
    Limited(End),
    OverBudget(End),
    Error(Error),
}

impl<E: Into<Error>> From<E> for Stall {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

type Stepped<T> = Result<T, Stall>;

pub async fn perform(engine: &Engine, run: Rc<Run>, step: Step) -> Stepped<Done> {
    devgate_runners::with_progress(carry_out(engine, run, step.clone()), |progress| {
        engine.tell(Event::Doing(&step, &progress.to_string()));
    })
    .await
}

async fn carry_out(engine: &Engine, run: Rc<Run>, step: Step) -> Stepped<Done> {
    let (run, whole) = (&*run, &step.clone());
    macro_rules! done {
        ($step:ident, $work:expr) => {{
            let output = Box::pin($work).await?;
            $step.finish(output)
        }};
    }
    Ok(match step {
        Step::Ask(_) => return Err(Stall::Pending),
        Step::Plan(step) => done!(step, review::plan(engine, run, whole)),
        Step::Revise(step) => done!(step, review::revise(engine, run, whole)),
        Step::Baseline(step) => done!(step, baseline::baseline(engine, run, &step)),
        Step::TryWorld(step) => done!(step, crate::stage_trial::try_world(engine, run)),
        Step::Survey(step) => done!(step, survey::survey(engine, run, whole)),
        Step::TrySettings(step) => done!(step, survey::try_settings(engine, run, &step.attempt)),
        Step::FindTests(step) => done!(step, survey::find_tests(engine, run, &step)),
        Step::FileIssue(step) => done!(step, begin::file_issue(engine, run)),
        Step::Begin(step) => done!(step, begin::begin(engine, run)),
        Step::Edit(step) if step.job.fixes(Gate::Strength) => {
            done!(step, strength::add_tests(engine, run, whole, &step.job))
        }
        Step::Edit(step) => done!(step, edit::edit(engine, run, whole, &step.job)),
        Step::Merge(step) => done!(step, history::merge(engine, run, &step.theirs)),
        Step::Inspect(step) => done!(step, inspect::inspect(engine, run, &step.at)),
        Step::RunCheck(step) => done!(step, checks::run_check(engine, run, &step.check, &step.at)),
        Step::Recheck(step) => done!(step, reruns::recheck(engine, run, &step)),
        Step::RunFiles(step) => done!(step, reruns::run_files(engine, run, &step)),
        Step::Repeat(step) => done!(step, reruns::repeat(engine, run, &step)),
        Step::RunOutside(step) => done!(step, reruns::run_outside(engine, run, &step.command)),
        Step::Blindfold(step) => done!(step, experiments::blindfold(engine, run, &step.check)),
        Step::Evaluate(step) => done!(step, review::evaluate(engine, run, whole)),
        Step::Try(step) => done!(step, tester::try_out(engine, run, whole)),
        Step::TryOnOldCode(step) => done!(step, experiments::try_on_old_code(engine, run, &step)),
        Step::Prove(step) => done!(step, experiments::prove(engine, run, &step.at)),
        Step::Mutate(step) => done!(step, strength::mutate(engine, run)),
        Step::Retract(step) => step.finish(()),
        Step::Declare(step) => done!(step, history::declare(engine, run, &step)),
        Step::Rebuild(step) => done!(step, history::rebuild(engine, run, &step.at)),
        Step::PrePush(step) => done!(step, publish_hook::pre_push(engine, run, &step.at)),
        Step::Push(step) => done!(step, publish::push(engine, run, whole, &step.at)),
        Step::OpenPr(step) => done!(step, publish::open_pr(engine, run, whole)),
        Step::AnswerReviews(step) => done!(step, publish::answer_reviews(engine, run)),
        Step::AwaitCi(step) => done!(step, publish_ci::await_ci(engine, run, whole, &step.at)),
        Step::Report(step) => done!(step, report::report(engine, run, &step.end)),
    })
}

/// Whether the step costs money or is seen by others, so that the journal must be on disk first.
pub fn reaches_outside(step: &Step) -> bool {
    step.role().is_some()
        || matches!(
            step,
            Step::FileIssue(_)
                | Step::Push(_)
                | Step::OpenPr(_)
                | Step::AnswerReviews(_)
                | Step::Report(_)
        )
}
