//! The steps that the pipeline can need. A step is its own key: it holds all that its result
//! depends on, and no time or path.

use std::fmt;

use devgate_model::check::{Check, CheckRun, TestResult};
use devgate_model::forge::CiResult;
use devgate_model::ids::{Commit, TreeId};
use devgate_model::proof::{Experiment, Proof};
use devgate_model::strength::{Budget, Measurement};
use serde::{Deserialize, Serialize};

use crate::brief::Brief;
use crate::job::{Declaration, EvaluationReport, Operation, Role, TestReport};
use crate::output::{
    BaseRuns, Begun, Checked, Edited, Filed, Inspection, Merged, PrRef, Pushed, Reported,
};
use crate::question::{Answer, Question};
use crate::settings::survey::{Attempt, SurveyReport, Tried};
use crate::verdict::{End, Gate};

pub const REPEATS: usize = 10;

pub trait Need: Into<Step> + PartialEq {
    type Output;
    fn from_done(done: &Done) -> Option<(&Self, &Self::Output)>;
    fn finish(self, output: Self::Output) -> Done;
}

macro_rules! steps {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty),* } -> $output:ty,)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            pub struct $name { $(pub $field: $kind),* }

            impl From<$name> for Step {
                fn from(step: $name) -> Self {
                    Self::$name(step)
                }
            }

            impl Need for $name {
                type Output = $output;
                fn from_done(done: &Done) -> Option<(&Self, &$output)> {
                    if let Done::$name(step, output) = done { Some((step, output)) } else { None }
                }
                fn finish(self, output: $output) -> Done {
                    Done::$name(self, Box::new(output))
                }
            }
        )*

        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Step { $($name($name)),* }

        /// A step with its output.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Done { $($name($name, Box<$output>)),* }

        impl Done {
            pub fn step(&self) -> Step {
                match self { $(Self::$name(step, _) => step.clone().into()),* }
            }
        }
    };
}

steps! {
    Ask { question: Question } -> Answer,
    Plan {} -> Brief,
    /// Plans the request again, with this many amendments.
    Revise { amendments: usize } -> Brief,
    Baseline { at: Commit, setup: Option<String>, checks: Vec<Check> } -> BaseRuns,
    /// Starts the services and runs `prepare`, on the base.
    TryWorld { world: devgate_model::service::World } -> (),
    /// `None` if the agent gave no report.
    Survey { reloads: usize } -> Option<SurveyReport>,
    /// Runs other settings on the base. If they hold, they become the run's.
    TrySettings { attempt: Attempt, reloads: usize } -> Tried,
    /// The changed sources that have tests.
    FindTests { base: Commit, at: Commit } -> Vec<devgate_detect::unrun::Tested>,
    FileIssue {} -> Filed,
    /// Names the branch and loads what the repository knows about itself.
    Begin {} -> Begun,
    /// `attempt` counts the earlier ones: those that reported `blocked`, and reviews of older commits.
    Edit { job: EditJob, attempt: usize } -> Edited,
    Merge { theirs: Commit } -> Merged,
    Inspect { at: Commit } -> Inspection,
    RunCheck { check: Check, at: Commit } -> Checked,
    /// The whole check once more. `round` counts the fix jobs that edited nothing.
    Recheck { check: Check, at: Commit, round: usize } -> Checked,
    RunFiles { check: Check, at: Commit, files: Vec<String> } -> Checked,
    /// How often each test fails in [`REPEATS`] runs. With no tests, how often the check does.
    Repeat { check: Check, at: Commit, tests: Vec<TestResult>, round: usize } -> Vec<usize>,
    /// The command in an empty folder.
    RunOutside { command: String } -> CheckRun,
    /// Whether the check still passes when the tree's code is made unreadable.
    Blindfold { check: Check } -> bool,
    Evaluate { tree: TreeId, declared: Vec<Declaration> } -> EvaluationReport,
    /// `void` are the commands of an earlier job that decided nothing.
    Try { tree: TreeId, void: Vec<String> } -> TestReport,
    TryOnOldCode { command: String, at: Commit } -> Proof,
    Prove { at: Commit, checks: Vec<Check> } -> Experiment,
    Mutate { tree: TreeId, checks: Vec<Check>, budget: Budget } -> Measurement,
    /// Takes the head back to its parent.
    Retract { to: Commit, why: String } -> (),
    /// Records accepted test changes as trailers, in a commit that changes no file.
    Declare { at: Commit, trailers: Vec<String> } -> Commit,
    /// Folds the run's unpushed commits into one, so that none holds a removed secret.
    Rebuild { at: Commit } -> Commit,
    /// The `pre-push` hook's output, if it refuses.
    PrePush { at: Commit } -> Option<String>,
    Push { at: Commit } -> Pushed,
    /// `None` on the `local` forge.
    OpenPr { at: Commit } -> Option<PrRef>,
    AnswerReviews {} -> (),
    AwaitCi { at: Commit } -> CiResult,
    /// Writes the evidence, or a draft that says why there is none.
    Report { at: Commit, end: End } -> Reported,
}

/// A job whose edits are committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EditJob {
    Implement,
    /// One of several in sequence, counted from 0.
    Phase(usize),
    /// One of several at the same time. Its commit is merged, and does not move the head.
    Part(usize),
    Simplify,
    Scrutinize,
    Knowledge(String),
    Fix {
        gate: Gate,
        round: usize,
    },
    ReviewFix,
    /// Brings the code in line with this many amendments.
    Amend(usize),
    ConflictFix(Commit),
}

impl EditJob {
    pub fn role(&self) -> Role {
        match self {
            Self::Simplify => Role::Simplify,
            Self::Scrutinize => Role::Scrutinize,
            Self::Knowledge(_) => Role::Knowledge,
            _ => Role::Code,
        }
    }

    pub fn fixes(&self, gate: Gate) -> bool {
        matches!(self, Self::Fix { gate: own, .. } if *own == gate)
    }

    /// Whether the job's summary is of the whole change, and so replaces the one before.
    pub fn restates_change(&self) -> bool {
        use Operation::*;
        matches!(
            self.operation(),
            Some(
                Amend
                    | ReviewFix
                    | ValidationFix
                    | AlignmentFix
                    | QaFix
                    | GuardFix
                    | ProofFix
                    | SecretFix
                    | CiFix
            )
        )
    }

    pub fn operation(&self) -> Option<Operation> {
        Some(match self {
            Self::Implement | Self::Phase(_) | Self::Part(_) => Operation::Implement,
            Self::Simplify | Self::Scrutinize | Self::Knowledge(_) => return None,
            Self::Amend(_) => Operation::Amend,
            Self::ReviewFix => Operation::ReviewFix,
            Self::ConflictFix(_) => Operation::ConflictFix,
            Self::Fix { gate, .. } => match gate {
                Gate::Secrets => Operation::SecretFix,
                Gate::Guard => Operation::GuardFix,
                Gate::Validate => Operation::ValidationFix,
                Gate::Evaluate | Gate::Scrutinize => Operation::AlignmentFix,
                Gate::Qa => Operation::QaFix,
                Gate::Proof => Operation::ProofFix,
                Gate::Strength => Operation::StrengthFix,
                Gate::Ci => Operation::CiFix,
            },
        })
    }
}

impl Step {
    /// The role of the agent that does this step, if one does.
    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Plan(_) | Self::Revise(_) => Some(Role::Plan),
            Self::Edit(edit) => Some(edit.job.role()),
            Self::Survey(_) => Some(Role::Survey),
            Self::Evaluate(_) => Some(Role::Evaluate),
            Self::Try(_) => Some(Role::Test),
            _ => None,
        }
    }

    /// Whether its result counts only if nothing else of the run is active.
    pub fn needs_quiet(&self) -> bool {
        matches!(self, Self::Recheck(_) | Self::Repeat(_))
    }

    pub fn operation(&self) -> Option<Operation> {
        if let Self::Edit(edit) = self { edit.job.operation() } else { None }
    }
}

impl Done {
    /// The head that this step leaves, for the steps that can move it.
    pub fn head(&self) -> Option<&Commit> {
        match self {
            Self::Edit(Edit { job: EditJob::Part(_), .. }, _) => None,
            Self::Edit(_, edited) => Some(&edited.commit),
            Self::Retract(step, _) => Some(&step.to),
            Self::Begin(_, begun) => begun.head.as_ref(),
            Self::Declare(_, commit) | Self::Rebuild(_, commit) => Some(commit),
            Self::Push(_, pushed) => pushed.rebuilt_head(),
            Self::Merge(_, merged) => match &**merged {
                Merged::Clean(commit) => Some(commit),
                Merged::Conflicts(_) => None,
            },
            _ => None,
        }
    }
}

impl fmt::Display for EditJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.operation()) {
            (Self::Implement, _) => f.write_str("code"),
            (Self::Phase(index) | Self::Part(index), _) => write!(f, "code, subtask {}", index + 1),
            (_, Some(operation)) => write!(f, "{operation}"),
            (_, None) => write!(f, "{}", self.role()),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |command| devgate_model::text::one_line(command, 48);
        f.write_str(&match self {
            Self::Ask(ask) => format!("question: {}", ask.question.topic),
            Self::Plan(_) => "plan".into(),
            Self::Revise(_) => "revise the plan".into(),
            Self::Baseline(_) => "baseline".into(),
            Self::TryWorld(_) => "services".into(),
            Self::Survey(_) => "survey".into(),
            Self::TrySettings(_) => "other settings on the base".into(),
            Self::FindTests(_) => "find the change's tests".into(),
            Self::FileIssue(_) => "open an issue".into(),
            Self::Begin(_) => "branch".into(),
            Self::Edit(edit) => edit.job.to_string(),
            Self::Merge(merge) => format!("merge {}", merge.theirs.short()),
            Self::Inspect(_) => "read the change".into(),
            Self::RunCheck(RunCheck { check, .. }) => {
                format!("{}: {}", check.name, short(&check.run))
            }
            Self::Recheck(Recheck { check, .. }) => {
                format!("{}, again: {}", check.name, short(&check.run))
            }
            Self::RunFiles(step) => {
                format!("{}: {}", step.check.name, short(&step.files.join(" ")))
            }
            Self::Repeat(step) => {
                format!("{}: {REPEATS} more runs at {}", step.check.name, step.at.short())
            }
            Self::RunOutside(step) => format!("in an empty folder: {}", short(&step.command)),
            Self::Blindfold(step) => format!("does {} see this tree", step.check.name),
            Self::Evaluate(_) => "evaluate".into(),
            Self::Try(_) => "qa".into(),
            Self::TryOnOldCode(step) => format!("on the old code: {}", short(&step.command)),
            Self::Prove(_) => "proof and replay".into(),
            Self::Mutate(_) => "strength".into(),
            Self::Retract(_) => "drop the added tests".into(),
            Self::Declare(_) => "record test changes".into(),
            Self::Rebuild(_) => "rebuild commits".into(),
            Self::PrePush(_) => "pre-push hook".into(),
            Self::Push(_) => "push".into(),
            Self::OpenPr(_) => "pull request".into(),
            Self::AnswerReviews(_) => "answer reviews".into(),
            Self::AwaitCi(_) => "ci".into(),
            Self::Report(_) => "evidence".into(),
        })
    }
}
