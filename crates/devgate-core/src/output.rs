//! What steps observe. None of it is a verdict.

use devgate_formats::conventions::Conventions;
use devgate_formats::knowledge::Entry;
use devgate_formats::ladder::State;
use devgate_model::check::{CheckRun, Exit, TestResult};
use devgate_model::finding::GuardFinding;
use devgate_model::forge::{BaseChange, Issue};
use devgate_model::ids::{Branch, Commit, TpId, TreeId};
use devgate_model::lint::Lint;
use serde::{Deserialize, Serialize};

use crate::job::{Declaration, Remark, Reply};
use crate::rewrite::Rewrite;

/// Each check's run on the base, in the order of the checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BaseRuns {
    pub runs: Vec<Checked>,
    /// Patterns for the untracked paths that setup and the checks leave behind.
    pub litter: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub run: CheckRun,
    /// What the check did to tracked files, as a patch.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rewrites: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewritten: Vec<Rewrite>,
    /// How `setup` ended, if it kept the check from running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_setup: Option<Exit>,
    /// A failed test may have kept later steps of the command from running.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_hide_steps: bool,
    /// Each with the id of the test that it is about, or with none if it may be about any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hindrances: Vec<(Option<String>, Hindrance)>,
    /// The ids of the changed code's tests that may skip only by devgate's doing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hindered_skips: Vec<(String, Hindrance)>,
    /// It failed with no failing test, and runs tools of which the first to fail stops the rest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub chains_tools: bool,
    /// What it found, if it failed with no failing test.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lints: Vec<Lint>,
}

impl Checked {
    pub fn new(run: CheckRun) -> Self {
        Self {
            run,
            rewrites: String::new(),
            rewritten: Vec::new(),
            failed_setup: None,
            may_hide_steps: false,
            hindrances: Vec::new(),
            hindered_skips: Vec::new(),
            chains_tools: false,
            lints: Vec::new(),
        }
    }

    /// A sign that the failure of `test`, or of the whole check, is devgate's doing.
    pub fn hindrance(&self, test: Option<&TestResult>) -> Option<&Hindrance> {
        let applies = |id: &Option<String>| id.is_none() || id.as_ref() == test.map(|it| &it.id);
        self.hindrances.iter().find(|(id, _)| applies(id)).map(|(_, hindrance)| hindrance)
    }
}

/// A way in which devgate's tree differs from the user's checkout.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Hindrance {
    #[strum(to_string = "may be denied something by the sandbox. If the path is safe to write, \
        add it to `[sandbox] writable` in your devgate/config.toml")]
    Denied,
    #[strum(
        to_string = "may need the variable {0}, which devgate withholds. Set it under `[env]` \
        in devgate.toml, or add it to `[sandbox] pass_env` in your devgate/config.toml"
    )]
    Withheld(String),
    #[strum(to_string = "may need {0}, which git ignores and so devgate's tree lacks. Add it to \
        `copy` in devgate.toml")]
    Absent(String),
    #[strum(to_string = "looks for {0} on its usual port. Name it under `[services]` in \
        devgate.toml and set its address under `[env]`, or pass --use-local-services to use yours")]
    Server(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Filed {
    Issue(Box<Issue>),
    Degraded(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Begun {
    pub branch: Branch,
    /// The commit that records newly learned conventions.
    pub head: Option<Commit>,
    pub conventions: Option<Conventions>,
    pub knowledge: Knowledge,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Knowledge {
    /// The chosen rules with their headings, for code jobs.
    pub blocks: String,
    /// The same without headings, for reviews.
    pub rules: String,
    pub entries: Vec<Entry>,
    pub has_devflow_folder: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edited {
    /// The head afterwards, which is the one before when nothing changed.
    pub commit: Commit,
    /// Empty when nothing changed.
    pub parents: Vec<Commit>,
    pub files: Vec<String>,
    /// Why the commit cannot stand, such as a hook's output. The next edit replaces it.
    pub rejected: Option<String>,
    /// New files that git ignores, and so the checks lack.
    pub ignored: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    pub notes: Vec<String>,
    pub work: Work,
}

/// A new file that git ignores and that the committed code names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub named_in: String,
    /// The base's version of that file did not name it.
    pub is_newly_named: bool,
}

/// What the agent said about its edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub blocked: bool,
    pub summary: String,
    #[serde(deserialize_with = "remarks")]
    pub remarks: Vec<Remark>,
    pub declarations: Vec<Declaration>,
    pub learned: Option<String>,
    pub breaking: Option<String>,
    pub replies: Vec<Reply>,
}

/// Older journals hold only each remark's message.
fn remarks<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<Remark>, D::Error> {
    let stored = Vec::<serde_json::Value>::deserialize(input)?.into_iter();
    let read = stored.map(|remark| match remark {
        serde_json::Value::String(message) => Ok(Remark { message, severity: None, fixed: None }),
        whole => serde_json::from_value(whole).map_err(serde::de::Error::custom),
    });
    read.collect()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Merged {
    Clean(Commit),
    Conflicts(Vec<String>),
}

/// All that can be told about a commit without running anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    pub tree: TreeId,
    pub files: Vec<String>,
    pub findings: Vec<GuardFinding>,
    /// The file and name of each new or edited test.
    pub touched_tests: Vec<(String, Vec<String>)>,
    /// Nothing of the base's test side was edited or removed.
    #[serde(default)]
    pub only_adds_tests: bool,
    /// Source changes in a language that the base has tests in.
    pub wants_proof: bool,
    /// The first line of each commit's message.
    #[serde(default)]
    pub subjects: Vec<String>,
    pub trailers: Vec<Trailer>,
    pub leaks: Vec<Leak>,
}

/// The value of a `Test-Change` trailer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trailer {
    pub commit: Commit,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leak {
    /// The outgoing commit that brings it in.
    pub commit: Commit,
    /// `None` for the commit's message.
    pub file: Option<String>,
    pub line: usize,
    pub kind: String,
    pub still_there: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pushed {
    Done,
    NoRemote,
    /// Somebody else pushed this to the branch.
    Behind(Commit),
    HeldBack(BaseChange),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PrRef {
    pub number: u64,
    pub url: String,
    pub draft: bool,
    /// What could not be set, such as labels.
    pub warnings: Vec<String>,
}

/// What was written when the run ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reported {
    pub draft: bool,
    /// The pull request as Markdown, or the document that `plan` wrote.
    pub file: Option<std::path::PathBuf>,
    pub states: Vec<(TpId, State)>,
    /// The `EVIDENCE` line and the line about body and comment.
    pub evidence: Vec<String>,
    pub degraded: Vec<String>,
    pub notes: Vec<String>,
    /// Where a pull request's published evidence differs from what `check --pr` found.
    pub disagreements: Vec<String>,
    /// The run's end, where what the report met has made it worse.
    #[serde(default)]
    pub instead: Option<crate::verdict::End>,
}
