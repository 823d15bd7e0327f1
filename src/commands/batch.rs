//! `batch`: many runs in one process, with one budget.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Instant;

use devgate_core::outcome::{Pending, Summary};
use devgate_core::verdict::{End, Outcome, Reason};
use devgate_engine::event::Session;
use devgate_engine::preflight::{self, Given, Options};
use devgate_engine::store::Store;
use devgate_engine::{Engine, Error, Repo, Result, Resumption};
use devgate_model::ids::Branch;
use futures_util::StreamExt;

use super::attend::{interrupted, unless_interrupted};
use super::runs;
use crate::cli::Batch;
use crate::ui::{self, board::Board};

struct Backlog<'a> {
    repo: Repo,
    store: Store,
    options: Options,
    /// The branch that the pull requests target.
    base: Option<Branch>,
    session: &'a Session,
    /// The latest run for each input.
    earlier: BTreeMap<String, Summary>,
    /// A run has met a usage limit that it could not wait out.
    is_limited: Cell<bool>,
}

pub async fn run(batch: Batch, json: bool) -> Result<u8> {
    let (repo, mut options, mut inputs) =
        (preflight::repository().await?, batch.run.options(), batch.input);
    preflight::check_agents(
        &preflight::checkout_rules(repo.checkout(), &options.flags)?,
        options.budget,
    )?;
    if let Some(label) = &batch.label {
        let (started, limit) = (Instant::now(), options.budget.max_time);
        inputs
            .extend(preflight::in_time(limit, preflight::labelled_issues(label, &options)).await?);
        options.budget.max_time = limit.map(|limit| limit.saturating_sub(started.elapsed()));
    }
    if options.branch.is_some() && inputs.len() > 1 {
        let message = format!("--branch names one branch, and the batch has {} runs", inputs.len());
        return Err(Error::new(message, "leave it out, or use `devgate implement` for each"));
    }
    let givens: Vec<Result<Given>> = inputs.iter().map(|input| read(input)).collect();
    let key = |index: usize| givens[index].as_ref().map_or(inputs[index].as_str(), Given::key);
    let first_of =
        |index: usize| (0..index).find(|earlier| key(*earlier) == key(index)).unwrap_or(index);
    let distinct: Vec<usize> =
        (0..inputs.len()).filter(|index| first_of(*index) == *index).collect();
    let board = Board::new(distinct.len());
    let session = super::session(board.clone(), std::mem::take(&mut options.budget))?;
    let store = Store::of(&repo)?;
    // If there is none, each run's own preflight says why.
    let target = preflight::target_branch(&repo, &options);
    let target = preflight::in_time(session.shared.time_left(), target).await.ok();
    let has_this_base =
        |run: &Summary| run.base.as_ref().map(|base| &base.branch) == target.as_ref();
    let earlier = runs::summaries(&store)
        .into_iter()
        // A run of `plan` has no gates, and leaves the work undone.
        .filter(|run| !run.gates.is_empty() && has_this_base(run))
        .filter_map(|run| Some((run.input.clone()?, run)))
        .collect();
    let backlog = Backlog {
        repo,
        store,
        options,
        base: target.flatten(),
        session: &session,
        earlier,
        is_limited: false.into(),
    };
    let unfinished = &Cell::new(distinct.len());
    let count_others = &|| {
        session.shared.other_runs.set(unfinished.get().min(batch.jobs.get()).saturating_sub(1));
    };
    count_others();
    let work = |index: usize| {
        let (backlog, board, given, input) = (&backlog, &board, givens[index].clone(), key(index));
        async move {
            let mut summary =
                backlog.settle(given).await.unwrap_or_else(|error| ui::as_summary(&error));
            summary.input.get_or_insert_with(|| input.to_owned());
            board.ended(&summary);
            unfinished.update(|count| count - 1);
            count_others();
            (index, summary)
        }
    };
    let ended: BTreeMap<usize, Summary> = futures_util::stream::iter(distinct)
        .map(work)
        .buffer_unordered(batch.jobs.get())
        .collect()
        .await;
    let all: Vec<Summary> =
        (0..inputs.len()).filter_map(|index| ended.get(&first_of(index)).cloned()).collect();
    if json {
        ui::print_json(&all);
    } else {
        ui::say(overview(&all).trim_start());
    }
    let is_interrupted = *session.interrupted.borrow();
    Ok(if is_interrupted { Outcome::Interrupted } else { outcome_of(&all) }.exit_code())
}

fn outcome_of(all: &[Summary]) -> Outcome {
    let is_shared = |outcome: &Outcome| all.iter().all(|run| run.outcome == *outcome);
    [Outcome::Ready, Outcome::Waiting].into_iter().find(is_shared).unwrap_or(Outcome::Failed)
}

fn overview(all: &[Summary]) -> String {
    let ready = all.iter().filter(|run| run.outcome == Outcome::Ready).count();
    let mut lines = vec![ui::table::runs(all), format!("{ready} of {} ready.", all.len())];
    for line in all.iter().flat_map(|run| &run.pending).map(how_to_settle) {
        // An input that is given twice is one run.
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines.join("\n")
}

fn how_to_settle(pending: &Pending) -> String {
    match pending {
        Pending::Job { id, file, role } => {
            format!(
                "Do the {role} job in {}, then: devgate submit {id} REPORT.json",
                file.display()
            )
        }
        Pending::Question { id, topic, choices, .. } => {
            let choices: Vec<String> = choices.iter().map(ToString::to_string).collect();
            format!("Answer the {topic} question: devgate answer {id} {}", choices.join("|"))
        }
    }
}

fn read(input: &str) -> Result<Given> {
    Given::read(&[input.to_owned()], false)?
        .ok_or_else(|| Error::new("an argument is empty", "give a task, an issue or a plan"))
}

impl Backlog<'_> {
    async fn settle(&self, given: Result<Given>) -> Result<Summary> {
        let given = given?;
        let earlier = self.earlier.get(given.key());
        let is_unfinished = |run: &&Summary| {
            matches!(run.outcome, Outcome::Interrupted | Outcome::Error | Outcome::Waiting)
                || run.stopped_for(Reason::MaxCost)
                || run.stopped_for(Reason::MaxTime)
        };
        let dir = earlier.and_then(|run| run.run.as_ref()).map(|id| self.store.run(id));
        let left = self.session.shared.time_left();
        if let (Some(done), Some(dir)) = (earlier.filter(|run| !is_unfinished(run)), &dir)
            && !dir.read()?.owes_evidence()
        {
            let asked = preflight::in_time(left, preflight::as_it_stands(dir, done.clone()));
            return Ok(unless_interrupted(self.session, asked).await?.unwrap_or_else(interrupted));
        }
        if self.session.shared.is_spent() {
            return Ok(Summary::bare(End::new(
                Outcome::Blocked,
                "budget",
                "Not started: the batch's budget is used up.",
            )));
        }
        if self.is_limited.get() {
            let message = "Not started: the agent is at its usage limit.";
            return Ok(Summary::bare(End::new(Outcome::Waiting, Reason::UsageLimit, message)));
        }
        let open = async {
            if let Some(dir) = &dir {
                let engine = Engine::open(dir, self.session).await?;
                engine.recall_target()?;
                engine.resume(Resumption::default()).await?;
                return Ok(Ok(engine));
            }
            let existing = preflight::existing_pr(
                &self.repo,
                &given,
                self.base.as_ref(),
                &self.options,
                self.session,
            );
            if let Some(elsewhere) = preflight::in_time(left, existing).await? {
                return Ok(Err(elsewhere));
            }
            preflight::implement(self.repo.clone(), given, &self.options, self.session)
                .await
                .map(Ok)
        };
        let summary = match unless_interrupted(self.session, open).await? {
            Some(Ok(engine)) if dir.is_some() => {
                let dir = engine.dir().clone();
                let summary = engine.drive().await;
                let left = self.session.shared.time_left();
                preflight::in_time(left, preflight::as_it_stands(&dir, summary)).await?
            }
            Some(Ok(engine)) => engine.drive().await,
            Some(Err(has_pr)) => has_pr,
            None => interrupted(),
        };
        if summary.stopped_for(Reason::UsageLimit) {
            self.is_limited.set(true);
        }
        Ok(summary)
    }
}
