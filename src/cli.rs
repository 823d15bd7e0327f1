//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use devgate_core::opening::Budget;
use devgate_core::question::{Choice, Topic};
use devgate_core::settings::Flags;
use devgate_core::settings::file::Span;
use devgate_core::verdict::Gate;
use devgate_engine::preflight::Options;
use devgate_formats::exception::render_reason;
use devgate_formats::plan::Strategy;
use devgate_model::agent::AgentSpec;
use devgate_model::finding::Rule;
use devgate_model::forge::ForgeKind;
use strum::VariantNames;

macro_rules! examples {
    ($($line:literal),*) => { concat!("Examples:", $("\n  ", $line),*) };
}

/// Takes a task through a coding agent and quality gates to a pull request whose evidence you
/// can check.
#[derive(Parser)]
#[command(name = "devgate", version, max_term_width = 100)]
#[command(after_help = examples!(
    "devgate demo",
    "devgate implement \"make slugify drop punctuation\"",
    "devgate check --base main"
))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as JSON on stdout
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Take a task, issue or plan to a pull request
    #[command(after_help = examples!(
        "devgate implement \"make slugify drop punctuation\"",
        "devgate implement 42 --agent codex --max-time 1h",
        "devgate implement .devflow/docs/design/csv-export.md --detach"
    ))]
    Implement(Work),
    /// Put commits that you made through the gates, and open or update their pull request
    #[command(after_help = examples!("devgate revalidate", "devgate revalidate \"export orders as CSV\" --base develop"))]
    Revalidate(Work),
    /// Judge any branch with the checks, the guard and the proof; no agent, no writes
    #[command(after_help = examples!("devgate check", "devgate check --static --base main --head feature", "devgate check --pr 42 --require-proof"))]
    Check(Check),
    /// Write a plan document for `implement`
    #[command(after_help = examples!("devgate plan \"export orders as CSV\"", "devgate plan 42 --strategy sequential"))]
    Plan(Work),
    /// Handle review comments, red CI and conflicts on an open pull request
    #[command(after_help = examples!("devgate follow", "devgate follow 42 --once", "devgate follow --max-time 8h"))]
    Follow(Follow),
    /// Do many runs with one budget and one summary
    #[command(after_help = examples!("devgate batch 41 42 \"drop the old flag\"", "devgate batch --label ready --jobs 4 --max-cost 20"))]
    Batch(Batch),
    /// Continue a run that was interrupted, waits, or failed
    #[command(after_help = examples!("devgate resume", "devgate resume --retry --hint \"the fixture is wrong, not the parser\""))]
    Resume(Resume),
    /// Answer a run's question, and continue it
    #[command(after_help = examples!("devgate answer RUN.0-unpushed exclude"))]
    Answer {
        /// The question's id, as the run printed it
        id: String,
        /// One of the question's choices: exception, include, exclude, accept or stop
        choice: Choice,
        /// Your reason, which the pull request shows
        text: Vec<String>,
    },
    /// Hand in the report of a host job, and continue the run
    #[command(after_help = examples!("devgate submit RUN.0-plan report.json"))]
    Submit {
        /// The job's id
        id: String,
        /// The report as JSON; stdin if absent or `-`
        file: Option<PathBuf>,
    },
    /// Show where a run stands, and exit with its code
    #[command(after_help = examples!("devgate status", "devgate status --json"))]
    Status(WhichRun),
    /// List this repository's runs, newest first
    #[command(after_help = examples!("devgate runs"))]
    Runs,
    /// Print a run's steps, and what its agents and checks printed
    #[command(after_help = examples!("devgate logs | less"))]
    Logs(WhichRun),
    /// Wait until a run stops, and exit with its code
    #[command(after_help = examples!("devgate implement 42 --detach; devgate wait"))]
    Wait(WhichRun),
    /// Stop a live run; it can be resumed
    #[command(after_help = examples!("devgate cancel"))]
    Cancel(WhichRun),
    /// Remove ended runs and idle worktrees, but no work that a branch does not hold
    #[command(after_help = examples!("devgate clean"))]
    Clean,
    /// Write a run as one self-contained page
    #[command(after_help = examples!("devgate report --html run.html"))]
    Report {
        #[command(flatten)]
        which: WhichRun,
        /// The file to write
        #[arg(long, value_name = "FILE")]
        html: PathBuf,
    },
    /// Check, render or refresh evidence
    #[command(subcommand, after_help = examples!("devgate evidence refresh 42"))]
    Evidence(Evidence),
    /// Show each setting with its source
    #[command(after_help = examples!("devgate config", "devgate config --line"))]
    Config {
        /// Print devflow's policy line and settings line
        #[arg(long)]
        line: bool,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// Write a devgate.toml from what is detected
    #[command(after_help = examples!("devgate init"))]
    Init,
    /// Test git, the agents, the forge, the checks and the sandbox
    #[command(after_help = examples!("devgate doctor", "devgate doctor --agent codex"))]
    Doctor(SettingFlags),
    /// Watch the real pipeline on a sample repository, with a built-in agent that replays edits
    #[command(after_help = examples!("devgate demo"))]
    Demo(SandboxFlag),
    /// Print shell completions, man pages or JSON Schemas
    #[command(subcommand, after_help = examples!("devgate generate completions zsh"))]
    Generate(Generate),
    /// The demo's agent
    #[command(hide = true)]
    DemoAgent,
}

#[derive(Subcommand)]
pub enum Evidence {
    /// Check an evidence file strictly
    #[command(after_help = examples!("devgate evidence check .devflow/docs/evidence-fix-slug.md"))]
    Check { file: PathBuf },
    /// Print an evidence file's block for a pull request
    #[command(after_help = examples!("devgate evidence render .devflow/docs/evidence-fix-slug.md"))]
    Render { file: PathBuf },
    /// Work out a pull request's states again, and update its block and comment
    #[command(after_help = examples!("devgate evidence refresh 42"))]
    Refresh {
        /// Its number or URL [default: the current branch's, else the latest run's]
        #[arg(value_parser = pr_number)]
        pr: Option<u64>,
        #[command(flatten)]
        forge: ForgeFlag,
    },
}

#[derive(Subcommand)]
pub enum Generate {
    /// Print a shell's completion script
    #[command(after_help = examples!("devgate generate completions bash > devgate.bash"))]
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command
    #[command(after_help = examples!("devgate generate man ~/.local/share/man/man1"))]
    Man { folder: PathBuf },
    /// Print the JSON Schema of devgate.toml, or of what --json prints
    #[command(after_help = examples!("devgate generate schema settings"))]
    Schema { of: Schema },
    /// Print every command and setting as Markdown
    #[command(hide = true)]
    Reference,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Schema {
    Settings,
    Output,
}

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
    /// How the code is written: single, sequential or parallel
    #[arg(long)]
    strategy: Option<Strategy>,
    /// Record an exception to the evidence policy; KIND is ticket-link or test-plan
    #[arg(long, value_name = "KIND=REASON", value_parser = exception)]
    exception: Vec<(Topic, String)>,
    /// Publish a draft even when a gate fails; never past `secrets`
    #[arg(long)]
    publish_failed: bool,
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

#[derive(Args)]
pub struct Check {
    /// What to compare with [default: the open pull request's base, else the default branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The commit to judge [default: HEAD]
    #[arg(long, value_name = "REF")]
    pub head: Option<String>,
    /// Judge this pull request by its base's checks, and compare its published evidence
    #[arg(long, value_name = "N", value_parser = pr_number, conflicts_with_all = ["head", "base"])]
    pub pr: Option<u64>,
    /// Apply only the guard's static rules, and execute nothing
    #[arg(long = "static", conflicts_with = "require_proof")]
    pub static_only: bool,
    /// Fail unless a test is `proven` or `new-api`
    #[arg(long)]
    pub require_proof: bool,
    /// Turn findings that only need a declaration into notes
    #[arg(long)]
    pub accept_changes: bool,
    /// Turn this rule's findings into notes
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = one_of::<Rule>)]
    pub accept: Vec<Rule>,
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
    /// Advice for the jobs that follow
    #[arg(long, value_name = "TEXT", requires = "retry")]
    pub hint: Option<String>,
    /// Read your settings again, on the record; --agent, --model and --no-sandbox imply it
    #[arg(long)]
    pub reload: bool,
    /// Overrule `evaluate` or `qa`; the pull request shows it, and the run ends unverified
    #[arg(long, value_name = "GATE=REASON", value_parser = overruling)]
    pub accept: Vec<(Gate, String)>,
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

impl Resume {
    pub fn reload(&self) -> Option<Flags> {
        let flags =
            Flags { agent: self.agent.clone(), model: self.model.clone(), ..self.sandbox.flags() };
        (self.reload || self.sandbox.no_sandbox || flags.agent.is_some() || flags.model.is_some())
            .then_some(flags)
    }
}

impl SandboxFlag {
    pub fn flags(&self) -> Flags {
        let is_off =
            std::env::var("DEVGATE_SANDBOX").is_ok_and(|value| value.eq_ignore_ascii_case("off"));
        Flags { no_sandbox: self.no_sandbox || is_off, ..Flags::default() }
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
            issue: None,
            strategy: self.strategy,
            exceptions: self.exception.clone(),
            budget: self.budget.budget(),
            publish_failed: self.publish_failed,
        }
    }
}

impl Work {
    pub fn options(&self) -> Options {
        Options { issue: self.issue.clone(), ..self.run.options() }
    }
}

fn one_of<T: std::str::FromStr + VariantNames>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("choose one of: {}", T::VARIANTS.join(", ")))
}

fn pr_number(text: &str) -> Result<u64, &'static str> {
    devgate_formats::input::pr_number(text).ok_or("give a pull request's number or URL")
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse::<f64>().ok();
    amount
        .filter(|amount| amount.is_finite() && *amount > 0.0)
        .ok_or("give an amount of dollars above 0, such as 2.50")
}

fn exception(text: &str) -> Result<(Topic, String), &'static str> {
    let (kind, reason) = text.split_once('=').ok_or("write it as KIND=REASON")?;
    let topic =
        kind.parse().ok().filter(|topic| matches!(topic, Topic::TicketLink | Topic::TestPlan));
    if render_reason(reason).is_empty() {
        return Err("an exception needs a reason, in words");
    }
    Ok((topic.ok_or("KIND is ticket-link or test-plan")?, reason.to_owned()))
}

fn overruling(text: &str) -> Result<(Gate, String), &'static str> {
    let (gate, reason) = text
        .split_once('=')
        .filter(|(_, reason)| !reason.trim().is_empty())
        .ok_or("write it as GATE=REASON")?;
    let gate = gate.parse().ok().filter(|gate| matches!(gate, Gate::Evaluate | Gate::Qa));
    Ok((
        gate.ok_or(
            "only evaluate and qa rest on an agent's judgement, so only they can be overruled",
        )?,
        reason.to_owned(),
    ))
}
