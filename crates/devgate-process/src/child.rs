//! A running command, as the engine sees it.

use std::future::pending;
use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use devgate_model::check::Exit;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::time::{Instant, sleep_until};

use crate::Error;
use crate::capture::Capture;
use crate::lifeline::Outcome;
use crate::sandbox::Provisions;

const CHUNK: usize = 64 << 10;
/// Longer lines are cut by [`Child::line`]; the log has them whole.
const LONGEST_LINE: usize = 8 << 20;
/// How long to read on after the supervisor's end, if something beyond its reach holds a pipe.
const DRAIN: Duration = Duration::from_millis(250);

#[derive(Clone, Debug)]
pub struct Finished {
    pub exit: Exit,
    /// Both streams without colour: the first 8 KiB and the last 24.
    pub output: String,
    /// The first 1 MiB, and one byte more to show that there was more.
    pub stdout: Vec<u8>,
}

pub(crate) struct Supervisor {
    pub process: std::process::Child,
    pub lifeline: UnixStream,
    pub provisions: Provisions,
}

impl Supervisor {
    fn stop(&self) {
        let _ = self.lifeline.shutdown(Shutdown::Write);
    }
}

impl Drop for Supervisor {
    /// Blocks, so that whoever cancels a command can rely on its files being left alone.
    fn drop(&mut self) {
        self.stop();
        let _ = self.process.wait();
        drop(std::mem::take(&mut self.provisions));
    }
}

/// Each is `None` once it is closed.
pub(crate) struct Pipes {
    pub stdin: Option<Sender>,
    pub stdout: Option<Receiver>,
    pub stderr: Option<Receiver>,
}

/// Dropping it ends the command and all its descendants.
pub struct Child {
    // Closed before the supervisor is waited for, so that no dying child blocks on a full pipe.
    pipes: Pipes,
    supervisor: Supervisor,
    lifeline: tokio::net::UnixStream,
    input: Option<io::Cursor<Vec<u8>>>,
    capture: Capture,
    outcome: Vec<u8>,
    ended: Option<Instant>,
    unread: io::Cursor<Vec<u8>>,
    line: Vec<u8>,
}

impl Child {
    pub(crate) fn new(
        supervisor: Supervisor,
        pipes: Pipes,
        input: Option<Vec<u8>>,
        capture: Capture,
    ) -> Result<Self, Error> {
        supervisor.lifeline.set_nonblocking(true)?;
        Ok(Self {
            lifeline: tokio::net::UnixStream::from_std(supervisor.lifeline.try_clone()?)?,
            pipes,
            supervisor,
            input: input.map(io::Cursor::new),
            capture,
            outcome: Vec::new(),
            ended: None,
            unread: io::Cursor::default(),
            line: Vec::new(),
        })
    }

    pub fn take_stdin(&mut self) -> Option<Sender> {
        self.pipes.stdin.take()
    }

    /// The next piece of stdout, or `None` when the command has ended. Safe to cancel.
    pub async fn read(&mut self) -> Result<Option<Vec<u8>>, Error> {
        loop {
            let Pipes { stdin, stdout, stderr } = &mut self.pipes;
            let drained = self.ended.map(|ended| ended + DRAIN);
            if drained.is_some() && stdout.is_none() && stderr.is_none() {
                return Ok(None);
            }
            tokio::select! {
                biased;
                read = self.lifeline.read_buf(&mut self.outcome), if drained.is_none() => {
                    if !matches!(read, Ok(1..)) {
                        self.ended = Some(Instant::now());
                    }
                }
                () = feed(stdin, &mut self.input) => {}
                // Stderr first: it is the smaller stream, and must not be starved.
                bytes = next_chunk(stderr) => self.capture.push(&bytes?)?,
                bytes = next_chunk(stdout) => {
                    let bytes = bytes?;
                    self.capture.push_stdout(&bytes)?;
                    if !bytes.is_empty() {
                        return Ok(Some(bytes));
                    }
                }
                () = async { sleep_until(drained.unwrap_or_else(Instant::now)).await },
                    if drained.is_some() => return Ok(None),
            }
        }
    }

    /// The next line of stdout, or `None` when the command has ended. Safe to cancel.
    pub async fn line(&mut self) -> Result<Option<String>, Error> {
        loop {
            io::BufRead::read_until(&mut self.unread, b'\n', &mut self.line)?;
            if self.line.pop_if(|last| *last == b'\n').is_some() {
                break;
            }
            self.line.truncate(LONGEST_LINE);
            match self.read().await? {
                Some(bytes) => self.unread = io::Cursor::new(bytes),
                None if self.line.is_empty() => return Ok(None),
                None => break,
            }
        }
        Ok(Some(String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned()))
    }

    /// Keeps stdout for [`Child::line`], so that the command never waits on a full pipe. Returns
    /// when the command has ended. Safe to cancel.
    pub async fn read_ahead(&mut self) -> Result<(), Error> {
        while let Some(bytes) = self.read().await? {
            if self.unread.get_ref().len() < LONGEST_LINE {
                self.unread.get_mut().extend(bytes);
            }
        }
        Ok(())
    }

    /// Ends the command now: TERM, then KILL a second later.
    pub async fn stop(self) -> Result<Finished, Error> {
        self.supervisor.stop();
        self.wait().await
    }

    pub async fn wait(mut self) -> Result<Finished, Error> {
        if self.input.is_none() {
            self.pipes.stdin = None;
        }
        while self.read().await?.is_some() {}
        match serde_json::from_slice(&self.outcome) {
            Ok(Outcome::Exited(exit)) => Ok(self.capture.finish(exit)),
            Ok(Outcome::NoSandbox(reason)) => Err(Error::Sandbox(reason)),
            Ok(Outcome::Failed(reason)) => Err(Error::Supervisor(reason)),
            Err(_) => {
                let status = self.supervisor.process.wait()?;
                Err(Error::Supervisor(format!("it gave no result ({status})")))
            }
        }
    }
}

/// Empty at the pipe's end; after that it never returns.
async fn next_chunk(pipe: &mut Option<Receiver>) -> io::Result<Vec<u8>> {
    let Some(open) = pipe else { return pending().await };
    let mut bytes = Vec::with_capacity(CHUNK);
    if open.read_buf(&mut bytes).await? == 0 {
        *pipe = None;
    }
    Ok(bytes)
}

/// Writes some input. A child may close its stdin without reading it.
async fn feed(pipe: &mut Option<Sender>, input: &mut Option<io::Cursor<Vec<u8>>>) {
    let (Some(open), Some(input)) = (&mut *pipe, input) else { return pending().await };
    if !matches!(open.write_buf(input).await, Ok(1..)) {
        *pipe = None;
    }
}
