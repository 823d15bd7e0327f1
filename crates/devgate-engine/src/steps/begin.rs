//! The issue, the branch, and what the repository has written down about itself.

use devgate_core::brief::Brief;
use devgate_core::fact::Fact;
use devgate_core::opening::Mode;
use devgate_core::output::{Begun, Filed};
use devgate_core::run::Run;
use devgate_formats::branch::{self, Style, Subject};
use devgate_formats::conventions::{self, Conventions};
use devgate_git::Checkout;
use devgate_model::ids::{Branch, Commit};
use devgate_model::inert::{code_block, inert, inert_title};
use devgate_model::text::{clip, decode_lossy};

use super::commit_hooks::own_commit;
use crate::engine::Engine;
use crate::pool::Use;
use crate::preflight::require_free;
use crate::{Error, Result, files};

const LONGEST_POST: usize = 60_000;
const NAMING_TRIES: usize = 50;
const BRANCHES_READ: usize = 50;
const TAGS_READ: usize = 20;
const TITLES_READ: usize = 30;

fn brief(run: &Run) -> Result<&Brief> {
    run.brief().ok_or_else(|| Error::plain("the run has no plan yet"))
}

/// A tracker that cannot be reached leads to a question, not to an error.
pub async fn file_issue(engine: &Engine, run: &Run) -> Result<Filed> {
    let (brief, request) = (brief(run)?, &run.opening.request);
    let marker = |what| format!("<!-- devgate:{what} {} -->", run.opening.id);
    let criteria: String =
        brief.criteria.iter().map(|criterion| format!("- {criterion}\n")).collect();
    let (asked, steps) = match &request.plan {
        Some(plan) => (&plan.problem, &plan.implementation),
        None => (&request.text, &brief.steps),
    };
    let asked = if asked.trim().is_empty() { &brief.title } else { asked };
    let sections = [
        ("Initial Request", asked),
        ("Product Requirements", &criteria),
        ("Implementation Plan", steps),
    ];
    let body = sections
        .map(|(title, text)| format!("## {title}\n\n{}", inert(&clip(text, LONGEST_POST / 4))))
        .join("\n\n");
    let file = async {
        let tracker = engine.tracker(run).await?;
        let (title, body) = (
            engine.publishable(run, &inert_title(&brief.title)).await,
            engine.publishable(run, &body).await,
        );
        let issue = tracker.get().create(&title, &body, &marker("issue")).await?;
        if request.plan.is_some() {
            let plan = code_block(&clip(&request.text, LONGEST_POST - 200));
            let comment = engine
                .publishable(
                    run,
                    &format!("<details><summary>Plan</summary>\n\n{plan}\n\n</details>"),
                )
                .await;
            // The issue is what the policy asks for, and it exists.
            let _ = tracker.get().comment(&issue.id, &comment, &marker("plan")).await;
        }
        Ok::<_, Error>(issue)
    };
    Ok(file
        .await
        .map_or_else(|error| Filed::Degraded(error.message), |issue| Filed::Issue(issue.into())))
}

pub async fn begin(engine: &Engine, run: &Run) -> Result<Begun> {
    let remote_branches = match &run.opening.remote {
        Some(remote) if run.opening.branch.is_none() => {
            let listing = engine.repo.list_remote(&remote.push).await?;
            listing.branches.keys().map(Branch::to_string).collect()
        }
        _ => Vec::new(),
    };
    let (conventions, head) = conventions(engine, run, &remote_branches).await?;
    let branch = match &run.opening.branch {
        Some(branch) => branch.clone(),
        None => make_branch(engine, run, &remote_branches, conventions.as_ref()).await?,
    };
    Ok(Begun {
        branch,
        head,
        conventions,
        knowledge: super::knowledge::load(engine, run, brief(run)?).await?,
    })
}

/// Learned and committed when the policy applies conventions and the repository has none.
async fn conventions(
    engine: &Engine,
    run: &Run,
    remote_branches: &[String],
) -> Result<(Option<Conventions>, Option<Commit>)> {
    if !run.opening.requires_evidence() {
        return Ok((None, None));
    }
    let committed = engine.repo.read_file(run.head(), conventions::PATH).await?;
    if let Some(written) =
        committed.or(files::read_if_present(&run.opening.checkout.join(conventions::PATH))?)
    {
        return Ok((Some(Conventions::parse(&decode_lossy(&written))), None));
    }
    if run.opening.mode != Mode::Implement {
        return Ok((None, None));
    }
    let titles = match engine.forge(run).await? {
        Some(forge) => forge.merged_titles(TITLES_READ).await.unwrap_or_default(),
        None => Vec::new(),
    };
    let branches = &remote_branches[..remote_branches.len().min(BRANCHES_READ)];
    let learned = Conventions::learn(branches, &engine.repo.recent_tags(TAGS_READ).await?, &titles);
    let mut workspace = engine.enter(run, Use::Review).await?;
    workspace.fill(run, run.head()).await?;
    workspace.mark_dirty()?;
    files::write_whole(&files::inside(workspace.path(), conventions::PATH)?, learned.render())?;
    let tree = workspace.tree.snapshot_only(run.head(), &[conventions::PATH]).await?;
    let commit = own_commit(engine, run, &tree, &[run.head()], conventions::COMMIT_MESSAGE).await?;
    Ok((Some(learned), Some(commit)))
}

async fn make_branch(
    engine: &Engine,
    run: &Run,
    remote_branches: &[String],
    conventions: Option<&Conventions>,
) -> Result<Branch> {
    let (brief, issue, head) = (brief(run)?, run.issue(), run.head());
    let title = issue.map_or(&brief.title, |issue| &issue.title);
    // The name is published, and a task may quote a credential.
    let title = engine.masked(run, title).await;
    let subject = Subject {
        change_type: brief.kind,
        issue: issue.map(|issue| issue.id.as_str()),
        title: &title,
        now: run.started,
    };
    let wanted = match &run.opening.branch_name {
        Some(given) => given.clone(),
        None => branch::name(&subject, &Style::learn(remote_branches), conventions),
    };
    let intent = engine.dir.path().join("branch.json");
    let mut refusal = None;
    for _ in 0..NAMING_TRIES {
        let local = engine.repo.branches().await?;
        // A killed engine may have made the branch without getting to record it.
        let earlier = files::read_json::<Branch>(&intent).filter(|_| refusal.is_none());
        if let Some(made) = earlier.filter(|earlier| local.get(earlier) == Some(head)) {
            engine.saw_branch_at(head);
            return Ok(made);
        }
        let taken: Vec<&str> = local
            .keys()
            .map(Branch::as_str)
            .chain(remote_branches.iter().map(String::as_str))
            .collect();
        let name = branch::free_name(&wanted, &taken);
        files::write_json(&intent, &name)?;
        match engine.repo.swap_ref(&name.full_ref(), head, None).await {
            Ok(()) => {
                engine.saw_branch_at(head);
                return Ok(name);
            }
            // Another run may have taken the name just now.
            Err(error) => refusal = Some(error),
        }
    }
    files::remove(&intent)?;
    Err(refusal.map_or_else(
        || Error::plain("no branch name is free"),
        Error::during(
            "cannot create the branch",
            "remove the stale lock that git names, and resume",
        ),
    ))
}

impl Engine {
    /// `resume --branch`. The old branch goes only if the run made it and nobody has it checked out.
    pub async fn rename_branch(&self, name: Branch) -> Result<()> {
        let (repo, run) = (&self.repo, self.run());
        let Some(old) = run.branch() else {
            return Err(Error::new("the run has no branch yet", "resume it without --branch"));
        };
        if *old == name {
            return Ok(());
        }
        if run.pushes().next().is_some() {
            let message = format!("--branch: {old} is on the remote already, and keeps its name");
            return Err(Error::new(message, "resume without --branch"));
        }
        require_free(repo, run.opening.remote.as_ref(), &name).await?;
        let tip = repo.resolve(&old.full_ref()).await?;
        self.record(Fact::Continued)?;
        self.record(Fact::Renamed(name.clone()))?;
        self.sync()?;
        let Some(tip) = tip else { return Ok(()) };
        repo.swap_ref(&name.full_ref(), &tip, None).await?;
        if run.opening.branch.as_ref() != Some(old)
            && repo.checked_out(old).await? == Checkout::Nowhere
        {
            repo.delete_ref(&old.full_ref()).await?;
        }
        Ok(())
    }
}
