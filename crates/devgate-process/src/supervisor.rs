//! The hidden `supervise` command: runs one child and leaves none of its descendants alive.

use std::fs::TryLockError;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::OnceLock;
use std::time::Duration;

use devgate_model::check::Exit;
use rustix::process::{Pid, Signal};
use tokio::io::AsyncReadExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

use crate::descendants::Descendants;
use crate::lifeline::{self, Order, Outcome};
use crate::{Error, SUPERVISE};

static OWN_EXE: OnceLock<PathBuf> = OnceLock::new();

/// This program, if it has called [`intercept`] and so can supervise. The path is the one at its
/// start, and still works after an upgrade has replaced the file.
pub fn own_exe() -> Option<PathBuf> {
    OWN_EXE.get().cloned()
}

/// `Some` when this process was started as a supervisor, and has now done that job.
/// Call it before any async runtime starts.
pub fn intercept() -> Option<ExitCode> {
    if let Ok(exe) = std::env::current_exe() {
        OWN_EXE.get_or_init(|| exe);
    }
    (std::env::args_os().nth(1)? == SUPERVISE).then(|| match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "`{SUPERVISE}` is for devgate's own use: {error}");
            ExitCode::from(2)
        }
    })
}

fn serve() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if std::env::args_os().nth(2).is_some_and(|flag| flag == crate::NAMESPACE_TRIAL) {
        return crate::sandbox::try_namespaces();
    }
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (order, stdin) = lifeline::receive(&socket)?;
    // Without a terminal, no child can prompt, and Ctrl-C reaches only the engine.
    rustix::process::setsid()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = match runtime.block_on(supervise(order, stdin, socket.try_clone()?)) {
        Ok(exit) => Outcome::Exited(exit),
        Err(Error::Sandbox(reason)) => Outcome::NoSandbox(reason),
        Err(error) => Outcome::Failed(error.to_string()),
    };
    socket.write_all(&serde_json::to_vec(&outcome)?)
}

async fn supervise(order: Order, stdin: OwnedFd, socket: UnixStream) -> Result<Exit, Error> {
    socket.set_nonblocking(true)?;
    let mut socket = tokio::net::UnixStream::from_std(socket)?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut descendants = Descendants::adopt()?;
    let mut lock = None;
    let work = async {
        if let Some(path) = &order.lock {
            lock = Some(share_lock(Path::new(path)).await?);
        }
        let _surroundings = match &order.policy {
            Some(policy) => Some(policy.enter().await?),
            None => None,
        };
        match start(&order, stdin, &descendants)? {
            Ok(child) => Ok(descendants.exit_of(child).await),
            Err(error) => {
                let _ = writeln!(io::stderr(), "{}: {error}", order.program.display());
                Ok(Exit::Code(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }))
            }
        }
    };
    let stopped = Ok(Exit::Code(128 + Signal::TERM.as_raw()));
    let exit = tokio::select! {
        biased;
        _ = socket.read_u8(), if !order.is_seen_out => stopped,
        _ = terminate.recv() => stopped,
        _ = interrupt.recv() => stopped,
        _ = hangup.recv() => stopped,
        exit = work => if order.spares_daemons { return exit } else { exit },
        () = sleep(order.deadline) => Ok(Exit::TimedOut),
    };
    descendants.end().await;
    drop(lock);
    exit
}

async fn share_lock(path: &Path) -> io::Result<std::fs::File> {
    let mut options = fs_err::OpenOptions::new();
    let file = options.read(true).append(true).create(true).open(path)?.into_file();
    while let Err(refusal) = file.try_lock_shared() {
        match refusal {
            TryLockError::WouldBlock => sleep(Duration::from_millis(10)).await,
            TryLockError::Error(error) => return Err(error),
        }
    }
    Ok(file)
}

/// The inner error is the program's own failure to start.
fn start(order: &Order, stdin: OwnedFd, family: &Descendants) -> Result<io::Result<Pid>, Error> {
    let spawn = |mut command: Command| {
        // In a group of its own, so that `kill 0` in a script spares the supervisor.
        command.args(&order.args).stdin(stdin).process_group(0);
        family.mark(&mut command);
        command.spawn().map(|child| Pid::from_child(&child))
    };
    match &order.policy {
        Some(policy) => policy.confine(&order.program, spawn),
        None => Ok(spawn(Command::new(&order.program))),
    }
}
