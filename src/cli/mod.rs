//! The command line.

mod flags;
mod values;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use devgate_core::question::Choice;

pub use self::flags::{
    Amend, Batch, Check, Follow, Judged, Resume, Review, Submit, WhichRun, Work,
};
use self::flags::{ForgeFlag, SandboxFlag, SettingFlags};
use self::values::pr_number;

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
    /// Print runs, checks or settings as JSON on stdout
    #[arg(long, global = true)]
    pub json: bool,
    /// Write a debug log to stderr, with secrets masked
    #[arg(short, long, global = true)]
    pub verbose: bool,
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
    /// As `check`, and have an agent look for an input on which the change is wrong
    #[command(after_help = examples!("devgate review", "devgate review --pr 42 --post"))]
    Review(Review),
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
    /// Change the request of a live, stopped or finished run
    #[command(after_help = examples!("devgate amend \"keep apostrophes\"", "devgate amend --run RUN \"sort by date, not by name\""))]
    Amend(Amend),
    /// Answer a run's question, and continue it
    #[command(after_help = examples!("devgate answer RUN.0-unpushed exclude"))]
    Answer {
        /// The question's id, as the run printed it
        id: String,
        /// One of the question's choices, such as accept, approve or stop
        choice: Choice,
        /// Your reason, answer or amendment, which the pull request shows
        text: Vec<String>,
    },
    /// Hand in the report of a host job, and continue the run
    #[command(after_help = examples!("devgate submit RUN.0-plan report.json"))]
    Submit(Submit),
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
    /// Stop a live or waiting run; it can be resumed
    #[command(after_help = examples!("devgate cancel"))]
    Cancel(WhichRun),
    /// Remove ended runs and idle worktrees, but no work that a branch does not hold
    #[command(after_help = examples!("devgate clean"))]
    Clean {
        /// Remove only this run, even if it could be resumed; its edits go to its branch
        run: Option<String>,
    },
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
    /// Run a command here with fresh services, `prepare` and `[env]`, and exit with its code
    #[command(after_help = examples!("devgate exec -- npm test", "devgate exec -- psql"))]
    Exec {
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
        command: Vec<std::ffi::OsString>,
    },
    /// Say what a rule, gate, question, state or label means, and what to do about it
    #[command(after_help = examples!("devgate explain", "devgate explain test-skipped", "devgate explain not-red"))]
    Explain {
        /// The term [default: list them all]
        term: Vec<String>,
    },
    /// Show each setting with its source
    #[command(after_help = examples!("devgate config", "devgate config --line"))]
    Config {
        /// Print devflow's policy line and settings line
        #[arg(long)]
        line: bool,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// Write a devgate.toml from what is detected; with --agent, from a survey
    #[command(after_help = examples!("devgate init", "devgate init --agent claude"))]
    Init(SettingFlags),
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
    /// Print docs/glossary.md
    #[command(hide = true)]
    Glossary,
    /// Print docs/stopped.md
    #[command(hide = true)]
    Stopped,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Schema {
    Settings,
    Output,
}
