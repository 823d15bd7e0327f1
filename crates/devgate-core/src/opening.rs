//! All that is fixed before any agent starts: the journal's first record.

use std::path::PathBuf;
use std::time::Duration;

use devgate_formats::input::acceptance_criteria;
use devgate_formats::plan::{Plan, Strategy};
use devgate_formats::settings::Resolved;
use devgate_model::finding::Rule;
use devgate_model::forge::{Issue, Location, Thread};
use devgate_model::ids::{Branch, Commit, RunId};
use serde::{Deserialize, Serialize};

use crate::brief::Brief;
use crate::output::PrRef;
use crate::question::{Answer, Question, Topic};
use crate::settings::{Flags, Settings};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    pub id: RunId,
    pub checkout: PathBuf,
    pub mode: Mode,
    pub request: Request,
    pub base: Base,
    /// The commit to judge or build on, where that is not the base.
    pub head: Option<Commit>,
    /// The branch, where the run does not name its own.
    pub branch: Option<Branch>,
    /// `--branch`: the name for the branch that the run makes.
    #[serde(default)]
    pub branch_name: Option<Branch>,
    /// Set while the `target` question is open.
    #[serde(default)]
    pub fork: Option<Box<crate::pipeline::Fork>>,
    /// The branch's tip on the remote.
    pub pushed: Option<Commit>,
    pub pr: Option<PrRef>,
    pub remote: Option<Remote>,
    pub flags: Flags,
    pub settings: Settings,
    /// Whether the checks differ from those that the base commit sets.
    pub checks_differ: bool,
    /// What devflow's settings files resolve to. `check` reads none.
    pub devflow: Option<Resolved>,
    /// Whether issues can be opened.
    pub has_tracker: bool,
    pub budget: Budget,
    pub publish_failed: bool,
    #[serde(default)]
    pub approve_plan: bool,
    /// Answers given by flag, or in an earlier run on the branch.
    pub answers: Vec<(Question, Answer)>,
    /// Lines for the user, such as that uncommitted changes are left out.
    pub notes: Vec<String>,
    /// Why an issue could not be linked.
    pub degraded: Vec<String>,
    #[serde(default)]
    pub local_servers: LocalServers,
}

/// The user's own servers on their usual ports, of kinds that the project uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LocalServers {
    pub kinds: Vec<String>,
    /// Those that the user has not let the project reach, each with its port.
    pub unallowed: Vec<(String, u16)>,
    pub can_block: bool,
}

impl LocalServers {
    pub fn question(&self, settings: &Settings) -> Option<Question> {
        let subjects = self.unallowed.iter().map(|(kind, port)| format!("{kind}, on port {port}"));
        let is_safe = self.unallowed.is_empty() || self.can_block && settings.sandbox;
        (!is_safe).then(|| Question { topic: Topic::LocalService, subjects: subjects.collect() })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Implement,
    Plan,
    Revalidate,
    Follow(FollowUp),
    Check(CheckOptions),
}

/// What one pass of `follow` found on the pull request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FollowUp {
    /// Each holds only what people with write access said.
    pub feedback: Vec<Thread>,
    /// The base has moved into conflict.
    pub conflicts: bool,
    pub red_ci: bool,
    /// The head is not one that a run of this clone pushed.
    #[serde(default)]
    pub has_new_commits: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckOptions {
    pub static_only: bool,
    pub require_proof: bool,
    #[serde(default)]
    pub require_strength: bool,
    pub accept_changes: bool,
    pub accept: Vec<Rule>,
    /// Set by `review`, which adds a `test` job.
    #[serde(default)]
    pub review: Option<ReviewOptions>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReviewOptions {
    pub post: bool,
    /// A fork's code may run beside the agent's login.
    pub trust: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The INPUT as given, by which `batch` knows what it has done.
    pub input: String,
    /// The task in words, or the whole plan document.
    pub text: String,
    /// What others wrote, such as commit messages and review comments.
    pub quoted: String,
    pub issue: Option<Issue>,
    pub plan: Option<Plan>,
    pub strategy: Option<Strategy>,
    /// Present when no `plan` job is needed.
    pub brief: Option<Brief>,
    /// What the user has added since, oldest first.
    #[serde(default)]
    pub amendments: Vec<Amendment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    pub text: String,
    /// The `plan` job's questions, if the text answers them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Base {
    /// What the pull request targets. `check` may have only a commit.
    pub branch: Option<Branch>,
    /// What the change is compared with.
    pub commit: Commit,
    /// The newest commit of the base that the remote is known to have.
    pub published: Option<Commit>,
    pub unpushed: Option<Unpushed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unpushed {
    pub tip: Commit,
    /// A short id and subject each.
    pub commits: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    /// Where the base comes from: a remote's name, or the URL of a fork's parent.
    pub fetch: String,
    pub push: String,
    /// `None` for the `local` forge.
    pub forge: Option<Location>,
    pub viewer: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub max_cost: Option<f64>,
    pub max_time: Option<Duration>,
}

impl Opening {
    pub fn requires_evidence(&self) -> bool {
        self.devflow.as_ref().is_some_and(|devflow| devflow.policy.is_required())
    }

    pub fn writes_knowledge(&self) -> bool {
        self.devflow.as_ref().is_some_and(|devflow| devflow.settings.knowledge)
    }
}

impl Request {
    /// Everything that says what is wanted.
    pub fn full_text(&self) -> String {
        let issue = self.issue.iter().flat_map(|issue| [&issue.title, &issue.body]);
        let parts = [&self.text, &self.quoted].into_iter().chain(issue);
        let parts = parts.chain(self.amendments.iter().map(|amendment| &amendment.text));
        parts.filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join("\n\n")
    }

    /// The criteria that the request itself lists.
    pub fn criteria(&self) -> Vec<String> {
        let planned = self.plan.as_ref().map(|plan| plan.criteria.clone());
        let in_issue = self.issue.as_ref().map(|issue| acceptance_criteria(&issue.body));
        let sources = [planned, Some(acceptance_criteria(&self.text)), in_issue];
        sources.into_iter().flatten().find(|criteria| !criteria.is_empty()).unwrap_or_default()
    }
}
