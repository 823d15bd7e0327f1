//! The socket between the engine and a supervisor. It carries an order one way and an outcome the
//! other. When the engine's end closes, for any reason, the supervisor ends the child.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use devgate_model::check::Exit;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

use crate::sandbox::Policy;

/// Paths are `OsString`s because those serialise even when they are not UTF-8.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub deadline: Duration,
    pub lock: Option<OsString>,
    pub policy: Option<Policy>,
    pub spares_daemons: bool,
    pub is_seen_out: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Exited(Exit),
    NoSandbox(String),
    Failed(String),
}

const ONE_DESCRIPTOR: usize = rustix::cmsg_space!(ScmRights(1));

/// The socket is the supervisor's stdin, so the child's own stdin travels through it.
pub fn send(mut socket: &UnixStream, order: &Order, stdin: BorrowedFd) -> io::Result<()> {
    let descriptors = [stdin];
    let mut space = [MaybeUninit::uninit(); ONE_DESCRIPTOR];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    rustix::net::sendmsg(socket, &[IoSlice::new(b" ")], &mut control, SendFlags::empty())?;
    socket.write_all((serde_json::to_string(order)? + "\n").as_bytes())
}

pub fn receive(socket: &UnixStream) -> io::Result<(Order, OwnedFd)> {
    let mut space = [MaybeUninit::uninit(); ONE_DESCRIPTOR];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let buffers = &mut [IoSliceMut::new(&mut byte)];
    rustix::net::recvmsg(socket, buffers, &mut control, RecvFlags::empty())?;
    let stdin = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    let stdin = stdin.ok_or(io::ErrorKind::UnexpectedEof)?;
    rustix::io::fcntl_setfd(&stdin, rustix::io::FdFlags::CLOEXEC)?;
    let mut line = String::new();
    BufReader::new(socket).read_line(&mut line)?;
    Ok((serde_json::from_str(&line)?, stdin))
}
