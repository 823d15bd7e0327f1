//! The one door to git: a fixed language, no inherited repository, no hooks and a deadline.

use std::ffi::OsStr;
use std::io::IsTerminal;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output, Stdio};
use std::str::FromStr;
use std::time::{Duration, Instant};

use devgate_model::check::{DEFAULT_TIMEOUT, Exit};
use devgate_model::ids::InvalidId;
use devgate_process::Launcher;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::Result;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start git: {0}")]
    Start(std::io::Error),
    #[error("`git {verb}` failed: {stderr}")]
    Failed { verb: String, stderr: String },
    #[error("`git {verb}` gave no answer in {} s; it may be waiting for a password", .limit.as_secs())]
    TimedOut { verb: String, limit: Duration },
    #[error("{} is not inside a git checkout: {reason}", .start.display())]
    NoRepository { start: PathBuf, reason: String },
    #[error("{0} is too old")]
    TooOld(String),
    #[error("git printed something unexpected: {0}")]
    Unexpected(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Child(#[from] devgate_process::Error),
}

impl From<InvalidId> for Error {
    fn from(error: InvalidId) -> Self {
        Self::Unexpected(error.to_string())
    }
}

/// Settings of the user's that would start a program or change what git prints.
pub(crate) const OVERRIDES: &[&str] = &[
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// For git to remove its lock files, between TERM and KILL.
const GRACE: Duration = Duration::from_secs(1);

enum Attendance {
    /// It asks nothing and soon ends.
    Local,
    Terminal,
    /// It could prompt or hang, so it gets a session without a terminal and ends with the engine.
    Supervised(Box<Launcher>),
}

pub(crate) struct Git {
    command: Command,
    verb: String,
    input: Option<Vec<u8>>,
    deadline: Duration,
    attendance: Attendance,
}

impl Git {
    pub fn new(dir: &Path, args: &[&str]) -> Self {
        Self::with_settings(dir, &[], args)
    }

    pub fn with_settings(dir: &Path, settings: &[&str], args: &[&str]) -> Self {
        let mut command = Command::new("git");
        for name in devgate_process::GIT_REPOSITORY_VARIABLES {
            // These two carry settings, such as a CI system's credentials, and no location.
            if !name.starts_with("GIT_CONFIG_") {
                command.env_remove(name);
            }
        }
        command
            .current_dir(dir)
            .envs([("LC_ALL", "C"), ("GIT_NO_REPLACE_OBJECTS", "1"), ("GIT_OPTIONAL_LOCKS", "0")])
            .env("GIT_TERMINAL_PROMPT", "0")
            .args(OVERRIDES.iter().chain(settings).flat_map(|setting| ["-c", setting]))
            .args(args)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let verb = args.first().copied().unwrap_or_default().to_owned();
        Self {
            command,
            verb,
            input: None,
            deadline: DEFAULT_TIMEOUT,
            attendance: Attendance::Local,
        }
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = Some(bytes.into());
        self
    }

    /// Git keeps this file open, and so its lock held, even if devgate is killed first.
    pub fn holding(mut self, locked: std::fs::File) -> Self {
        self.command.stdin(locked);
        self
    }

    /// Lets git ask for a passphrase when somebody is there to type it.
    pub fn may_ask(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        if std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
            self.command.env_remove("GIT_TERMINAL_PROMPT");
            self.attendance = Attendance::Terminal;
        } else if let Some(exe) = devgate_process::own_exe() {
            self.attendance = Attendance::Supervised(Launcher::trusted(exe).into());
        }
        self
    }

    async fn finish(&mut self) -> Result<Output> {
        // The settings before the verb are the same each time, and would bury the rest.
        let words = self.command.as_std().get_args().skip_while(|word| **word != *self.verb);
        log::debug!("git {:?}", Vec::from_iter(words));
        match &self.attendance {
            Attendance::Local => self.command.process_group(0),
            Attendance::Terminal => self.command.kill_on_drop(true),
            Attendance::Supervised(launcher) => return self.finish_supervised(launcher).await,
        };
        let mut child = self.command.spawn().map_err(Error::Start)?;
        let pid = child.id().and_then(|id| Pid::from_raw(id as i32));
        let mut group = Group(pid.filter(|_| matches!(self.attendance, Attendance::Local)));
        let (stdin, input) = (child.stdin.take(), self.input.take());
        let feed = async {
            if let (Some(mut stdin), Some(input)) = (stdin, input) {
                // A git that stops reading says why through its exit code.
                let _ = stdin.write_all(&input).await;
            }
        };
        let both = async { tokio::join!(feed, child.wait_with_output()).1 };
        let output =
            tokio::time::timeout(self.deadline, both).await.map_err(|_| self.timed_out())?;
        group.0 = None;
        Ok(output?)
    }

    async fn finish_supervised(&self, launcher: &Launcher) -> Result<Output> {
        let command = self.command.as_std();
        let mut process = launcher.program(command.get_program()).args(command.get_args());
        for (name, value) in command.get_envs() {
            process = match value {
                Some(value) => process.env(name, value),
                None => process.env_remove(name),
            };
        }
        let process = process.dir(command.get_current_dir().unwrap_or(Path::new(".")));
        let input = self.input.clone().unwrap_or_default();
        let mut child = process.stdin(input).deadline(self.deadline).spawn()?;
        let mut stdout = Vec::new();
        while let Some(bytes) = child.read().await? {
            stdout.extend(bytes);
        }
        let finished = child.wait().await?;
        let Exit::Code(code) = finished.exit else { return Err(self.timed_out()) };
        Ok(Output {
            status: ExitStatus::from_raw(code << 8),
            stdout,
            stderr: finished.output.into(),
        })
    }

    fn timed_out(&self) -> Error {
        Error::TimedOut { verb: self.verb.clone(), limit: self.deadline }
    }

    /// Stdout, and whether git exited 0 rather than 1. Any other end is an error.
    pub async fn answer(mut self) -> Result<(bool, Output)> {
        let output = self.finish().await?;
        match output.status.code() {
            Some(code @ (0 | 1)) => Ok((code == 0, output)),
            _ => Err(self.failure(&output)),
        }
    }

    pub async fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.finish().await?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    pub async fn run(self) -> Result<()> {
        self.bytes().await.map(drop)
    }

    pub async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).trim_end().to_owned())
    }

    pub async fn id<T: FromStr<Err = InvalidId>>(self) -> Result<T> {
        Ok(self.text().await?.parse()?)
    }

    /// For a question that git answers with "none" by exiting 1.
    pub async fn id_if_any<T: FromStr<Err = InvalidId>>(self) -> Result<Option<T>> {
        let (found, output) = self.answer().await?;
        Ok(found.then(|| String::from_utf8_lossy(&output.stdout).trim().parse()).transpose()?)
    }

    /// The entries of `-z` output, as text.
    pub async fn names(self) -> Result<Vec<String>> {
        Ok(fields(&self.bytes().await?).map(lossy).collect())
    }

    fn failure(&self, output: &Output) -> Error {
        Error::Failed { verb: self.verb.clone(), stderr: lossy(output.stderr.trim_ascii()) }
    }
}

/// Ends a git that was given up on, and its filters.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        let Some(leader) = self.0 else { return };
        let _ = kill_process_group(leader, Signal::TERM);
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let start = Instant::now();
        while matches!(waitid(WaitId::Pid(leader), peek), Ok(None)) && start.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(1));
        }
        let _ = kill_process_group(leader, Signal::KILL);
    }
}

pub(crate) fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub(crate) fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
