//! One command, before it starts.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use devgate_model::check::DEFAULT_TIMEOUT;
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::capture::Capture;
use crate::child::{Pipes, Supervisor};
use crate::lifeline::{self, Order};
use crate::sandbox::Policy;
use crate::{Child, Error, Finished, Launcher, SUPERVISE};

#[must_use]
pub struct Process {
    launcher: Launcher,
    program: OsString,
    args: Vec<OsString>,
    dir: Option<PathBuf>,
    input: Option<Vec<u8>>,
    deadline: Duration,
    log: Option<PathBuf>,
    is_seen_out: bool,
    is_one_stream: bool,
}

impl Process {
    pub(crate) fn new(launcher: Launcher, program: &OsStr) -> Self {
        let (program, deadline) = (program.into(), DEFAULT_TIMEOUT);
        Self {
            launcher,
            program,
            args: Vec::new(),
            dir: None,
            input: None,
            deadline,
            log: None,
            is_seen_out: false,
            is_one_stream: false,
        }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = Some(dir.into());
        self
    }

    pub fn env(mut self, key: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.launcher.environment.set(key, value);
        self
    }

    pub fn env_remove(mut self, key: impl AsRef<OsStr>) -> Self {
        self.launcher.environment.variables.remove(key.as_ref());
        self
    }

    pub fn env_remove_prefixed(mut self, prefixes: &[&str]) -> Self {
        self.launcher.environment.variables.retain(|name, _| {
            !prefixes.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
        });
        self
    }

    /// Written while the output is read, then closed.
    pub fn stdin(mut self, input: Vec<u8>) -> Self {
        self.input = Some(input);
        self
    }

    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    /// For a short command that must not be cut off: only its deadline ends it, and whoever cancels
    /// it waits.
    pub fn seen_out(mut self) -> Self {
        self.is_seen_out = true;
        self
    }

    /// Sends stdout down stderr's pipe, since two pipes lose the order in which lines were written.
    pub fn in_one_stream(mut self) -> Self {
        self.is_one_stream = true;
        self
    }

    /// Replaces this file with both streams, whole.
    pub fn log(mut self, log: impl Into<PathBuf>) -> Self {
        self.log = Some(log.into());
        self
    }

    /// Returns once the command and all its descendants are dead.
    pub async fn run(self) -> Result<Finished, Error> {
        let child = match self.input {
            Some(_) => self.spawn()?,
            None => self.start(std::fs::File::open("/dev/null")?.into(), None)?,
        };
        child.wait().await
    }

    /// Without [`Process::stdin`], the input stays open for [`Child::take_stdin`].
    pub fn spawn(self) -> Result<Child, Error> {
        let (reader, writer) = io::pipe()?;
        self.start(reader.into(), Some(Sender::from_owned_fd(writer.into())?))
    }

    fn start(self, child_stdin: OwnedFd, stdin: Option<Sender>) -> Result<Child, Error> {
        let Self { mut launcher, program, args, dir, input, deadline, log, is_seen_out, .. } = self;
        log::debug!("run {program:?} {args:?} in {dir:?}, logged to {log:?}");
        let mut command = Command::new(launcher.exe());
        if let Some(dir) = dir {
            if !dir.is_dir() {
                return Err(Error::NoFolder(dir));
            }
            launcher.environment.set("PWD", std::path::absolute(&dir)?);
            command.current_dir(dir);
        }
        let (policy, provisions) = Policy::prepare(&mut launcher)?;
        let capture = Capture::new(log)?;

        let (ours, theirs) = UnixStream::pair()?;
        let (stdout, mut child_stdout) = io::pipe()?;
        let (stderr, child_stderr) = io::pipe()?;
        if self.is_one_stream {
            child_stdout = child_stderr.try_clone()?;
        }
        command.arg(SUPERVISE).env_clear().envs(&launcher.environment.variables);
        command.stdin(OwnedFd::from(theirs)).stdout(child_stdout).stderr(child_stderr);
        let spawned = command.spawn();
        drop(command);
        let failed = |source| Error::NoSupervisor { exe: launcher.exe().into(), source };
        let supervisor =
            Supervisor { process: spawned.map_err(failed)?, lifeline: ours, provisions };

        let lock = launcher.lock.as_deref().map(std::path::absolute).transpose()?.map(Into::into);
        let spares_daemons = launcher.spares_daemons;
        let order = Order { program, args, deadline, lock, policy, spares_daemons, is_seen_out };
        lifeline::send(&supervisor.lifeline, &order, child_stdin.as_fd()).map_err(failed)?;
        let pipes = Pipes {
            stdin,
            stdout: Some(Receiver::from_owned_fd(stdout.into())?),
            stderr: Some(Receiver::from_owned_fd(stderr.into())?),
        };
        Child::new(supervisor, pipes, input, capture)
    }
}
