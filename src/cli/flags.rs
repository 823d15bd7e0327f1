//! The commands' arguments and flags, and the options that they make.

use clap::Args;
use devgate_core::opening::{Budget, CheckOptions};
use devgate_core::question::Topic;
use devgate_core::settings::Flags;
use devgate_core::settings::file::Span;
use devgate_core::verdict::Gate;
use devgate_engine::preflight::{CheckTarget, Options};
use devgate_formats::plan::Strategy;
use devgate_model::agent::AgentSpec;
use devgate_model::finding::Rule;
use devgate_model::forge::ForgeKind;
use devgate_model::ids::Branch;

use super::values::{dollars, exception, guard_rule, one_of, overruling, pr_number};

#[derive(Args)]
pub struct WhichRun {
    /// A run's id [default: this repository's latest]
    pub run: Option<String>,
}

#[derive(Args)]
pub struct Work {
    /// A task in words, an issue (42, PROJ-12, a URL), a plan (a path ending in .md), or `-` for stdin
    pub input: Vec<String>,
    /// An issue to link to a task or plan
    #[arg(long, value_name = "REF")]
    pub issue: Option<String>,
    /// Go on in the background once preflight has passed
    #[arg(long)]
    pub detach: bool,
    #[command(flatten)]
    pub run: RunFlags,
}

#[derive(Args)]
pub struct RunFlags {
    /// The branch that the pull request targets
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// The name of the new branch [default: from the title, in the style of the repository]
    #[arg(long, value_name = "NAME")]
    branch: Option<Branch>,
    /// How the code is written: single, sequential or parallel
    #[arg(long)]
    strategy: Option<Strategy>,
    /// Record an exception to the evidence policy; KIND is ticket-link or test-plan
    #[arg(long, value_name = "KIND=REASON", value_parser = exception)]
    exception: Vec<(Topic, String)>,
    /// Publish a draft even when a gate fails or a job gives up; never past `secrets`
    #[arg(long)]
    publish_failed: bool,
    /// Show the plan and wait for your approval before any code is written
    #[arg(long)]
    approve_plan: bool,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    budget: BudgetFlags,
}

#[derive(Args)]
pub struct SettingFlags {
    /// claude, codex, gemini, opencode, acp:CMD, command:CMD or host [default: the first on PATH]
    #[arg(long)]
    agent: Option<AgentSpec>,
    /// The agent's model
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    forge: ForgeFlag,
    #[command(flatten)]
    sandbox: SandboxFlag,
}

#[derive(Args)]
pub struct ForgeFlag {
    /// local, github, gitea or gitlab [default: from the remote]
    #[arg(long, value_name = "KIND", value_parser = one_of::<ForgeKind>)]
    pub forge: Option<ForgeKind>,
}

#[derive(Args)]
pub struct SandboxFlag {
    /// Let agents, setup, checks and hooks write anywhere; also DEVGATE_SANDBOX=off
    #[arg(long)]
    no_sandbox: bool,
    /// Let the project reach your own servers on their usual ports; remembered for this repository
    #[arg(long)]
    use_local_services: bool,
}

#[derive(Args)]
pub struct BudgetFlags {
    /// Stop when agents have cost this much
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Stop after this long, such as 90m
    #[arg(long, value_name = "DURATION")]
    max_time: Option<Span>,
}

/// Which change `check` and `review` judge, and which of its findings a person accepts.
#[derive(Args)]
pub struct Judged {
    /// What to compare with [default: the open pull request's base, else the default branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The commit to judge [default: HEAD]
    #[arg(long, value_name = "REF")]
    pub head: Option<String>,
    /// Judge this pull request by its base's checks, and compare its published evidence
    #[arg(long, value_name = "N", value_parser = pr_number, conflicts_with_all = ["head", "base"])]
    pub pr: Option<u64>,
    /// Fail unless a test is `proven` or `new-api`
    #[arg(long)]
    pub require_proof: bool,
    /// Fail while a changed line is unreached or a mutant survives, or if not all were tried
    #[arg(long)]
    pub require_strength: bool,
    /// Turn findings that only need a declaration into notes
    #[arg(long)]
    pub accept_changes: bool,
    /// Turn this rule's findings into notes
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = guard_rule)]
    pub accept: Vec<Rule>,
}

#[derive(Args)]
pub struct Review {
    #[command(flatten)]
    pub judged: Judged,
    /// Put the result on the pull request, as one comment
    #[arg(long)]
    pub post: bool,
    /// Review a pull request from a fork, whose code then runs beside the agent's login
    #[arg(long)]
    pub trust: bool,
    #[command(flatten)]
    pub settings: SettingFlags,
    #[command(flatten)]
    pub budget: BudgetFlags,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub judged: Judged,
    /// Apply only the guard's static rules, and execute nothing
    #[arg(long = "static", conflicts_with_all = ["require_proof", "require_strength"])]
    pub static_only: bool,
    /// Stop after this long, such as 20m
    #[arg(long, value_name = "DURATION")]
    pub max_time: Option<Span>,
    #[command(flatten)]
    pub forge: ForgeFlag,
    #[command(flatten)]
    pub sandbox: SandboxFlag,
}

#[derive(Args)]
pub struct Follow {
    /// A run's id, or a pull request's number or URL [default: the latest run's]
    #[arg(value_name = "RUN|PR")]
    pub target: Option<String>,
    /// Make one pass, then exit
    #[arg(long)]
    pub once: bool,
    /// How long to sleep between passes
    #[arg(long, value_name = "DURATION", default_value = "1m")]
    pub interval: Span,
    #[command(flatten)]
    pub settings: SettingFlags,
    #[command(flatten)]
    pub budget: BudgetFlags,
}

#[derive(Args)]
pub struct Batch {
    /// Issues, plans and tasks, one run for each argument
    #[arg(required_unless_present = "label")]
    pub input: Vec<String>,
    /// Also take every open issue with this label
    #[arg(long)]
    pub label: Option<String>,
    /// How many runs go on at once
    #[arg(long, value_name = "N", default_value = "2")]
    pub jobs: std::num::NonZeroUsize,
    #[command(flatten)]
    pub run: RunFlags,
}

#[derive(Args)]
pub struct Resume {
    #[command(flatten)]
    pub which: WhichRun,
    /// Grant a failed gate two more fixes, or a blocked job another try
    #[arg(long)]
    pub retry: bool,
    /// With --retry, advice for the jobs that follow; to change the request, use `amend`
    #[arg(long, value_name = "TEXT")]
    pub hint: Option<String>,
    /// Read your settings again, on the record; --agent, --model and --no-sandbox imply it
    #[arg(long)]
    pub reload: bool,
    /// Overrule `evaluate` or `qa`; the pull request shows it, and the run ends unverified
    #[arg(long, value_name = "GATE=REASON", value_parser = overruling)]
    pub accept: Vec<(Gate, String)>,
    /// Rename the run's branch, if it is not pushed yet
    #[arg(long, value_name = "NAME")]
    pub branch: Option<Branch>,
    /// Go on in the background
    #[arg(long)]
    pub detach: bool,
    /// This process is the background of a --detach
    #[arg(long, hide = true)]
    pub detached: bool,
    /// Another agent for the rest of the run
    #[arg(long)]
    pub agent: Option<AgentSpec>,
    /// Another model for the rest of the run
    #[arg(long)]
    pub model: Option<String>,
    #[command(flatten)]
    pub sandbox: SandboxFlag,
    #[command(flatten)]
    pub budget: BudgetFlags,
}

#[derive(Args)]
pub struct Amend {
    /// What to add to the request or change in it, or `-` for stdin
    #[arg(required = true)]
    pub text: Vec<String>,
    /// A run's id [default: this repository's latest]
    #[arg(long)]
    pub run: Option<String>,
    /// Go on in the background
    #[arg(long)]
    pub detach: bool,
    #[command(flatten)]
    pub budget: BudgetFlags,
}

#[derive(Args)]
pub struct Submit {
    /// The job's id
    pub id: String,
    /// The report as JSON; stdin if absent or `-`
    pub file: Option<std::path::PathBuf>,
    /// The tokens that the job read, cached ones included
    #[arg(long, value_name = "N")]
    pub input_tokens: Option<u64>,
    /// The tokens that the job wrote
    #[arg(long, value_name = "N")]
    pub output_tokens: Option<u64>,
    /// What the job cost
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub cost_usd: Option<f64>,
}

impl Judged {
    pub fn target(&self) -> CheckTarget {
        match (self.pr, &self.head) {
            (Some(number), _) => CheckTarget::Pr(number),
            (None, Some(revision)) => CheckTarget::Revision(revision.clone()),
            (None, None) => CheckTarget::Head,
        }
    }

    pub fn options(&self) -> CheckOptions {
        CheckOptions {
            require_proof: self.require_proof,
            require_strength: self.require_strength,
            accept_changes: self.accept_changes,
            accept: self.accept.clone(),
            ..CheckOptions::default()
        }
    }
}

impl Resume {
    pub fn reload(&self) -> Option<Flags> {
        let flags =
            Flags { agent: self.agent.clone(), model: self.model.clone(), ..self.sandbox.flags() };
        (self.reload
            || self.sandbox.no_sandbox
            || flags.use_local_services
            || flags.agent.is_some()
            || flags.model.is_some())
        .then_some(flags)
    }
}

impl SandboxFlag {
    pub fn flags(&self) -> Flags {
        let is_off =
            std::env::var("DEVGATE_SANDBOX").is_ok_and(|value| value.eq_ignore_ascii_case("off"));
        Flags {
            no_sandbox: self.no_sandbox || is_off,
            use_local_services: self.use_local_services,
            ..Flags::default()
        }
    }
}

impl SettingFlags {
    pub fn flags(&self) -> Flags {
        Flags {
            agent: self.agent.clone(),
            model: self.model.clone(),
            forge: self.forge.forge,
            ..self.sandbox.flags()
        }
    }
}

impl BudgetFlags {
    pub fn budget(&self) -> Budget {
        Budget { max_cost: self.max_cost, max_time: self.max_time.map(|span| span.0) }
    }
}

impl RunFlags {
    pub fn options(&self) -> Options {
        Options {
            flags: self.settings.flags(),
            base: self.base.clone(),
            branch: self.branch.clone(),
            issue: None,
            strategy: self.strategy,
            exceptions: self.exception.clone(),
            budget: self.budget.budget(),
            publish_failed: self.publish_failed,
            approve_plan: self.approve_plan,
        }
    }
}

impl Work {
    pub fn options(&self) -> Options {
        Options { issue: self.issue.clone(), ..self.run.options() }
    }
}
