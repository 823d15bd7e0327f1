//! devgate under a tool's name, first on a check's `PATH`.
//!
//! For cargo and go it reads the test results. For Python and Node it puts the adapters back,
//! since a command such as `PYTHONPATH=src pytest` drops them.

mod cargo;
mod go;

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use crate::adapters::carriers;
use crate::environment::{join_paths, split_paths};
use crate::records::{REQUEST_VARIABLE, Request};

const FOLDER: &str = "devgate-shims";
const VISIT_VARIABLE: &str = "DEVGATE_SHIM_VISIT";
const TOOLS: &[&str] = &["cargo", "go", "node", "python", "python3", "pytest", "uv", "poetry"];

/// Links the tools that are on `path` to devgate, and returns the folder of those links.
pub(crate) fn install(parent: &Path, devgate: &Path, path: &[PathBuf]) -> io::Result<PathBuf> {
    let folder = parent.join(FOLDER);
    fs_err::create_dir(&folder)?;
    let devgate = std::path::absolute(devgate)?;
    for tool in TOOLS.iter().filter(|tool| find(tool, path).is_some()) {
        fs_err::os::unix::fs::symlink(&devgate, folder.join(tool))?;
    }
    Ok(folder)
}

fn find(tool: &str, path: &[PathBuf]) -> Option<PathBuf> {
    which::which_in(tool, Some(without_shims(path)), ".").ok()
}

fn inherited(variable: &str) -> Vec<PathBuf> {
    split_paths(env::var_os(variable))
}

fn without_shims(path: &[PathBuf]) -> OsString {
    join_paths(&path.iter().filter(|entry| !entry.ends_with(FOLDER)).cloned().collect::<Vec<_>>())
}

/// `Some` when this process was started as a shim, and has done that job.
pub fn intercept() -> Option<ExitCode> {
    let started_as = PathBuf::from(env::args_os().next()?);
    let name = TOOLS.iter().find(|tool| started_as.ends_with(tool))?;
    Some(ExitCode::from(stand_in(name).unwrap_or_else(|error| {
        eprintln!("devgate: cannot run {name}: {error}");
        if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    })))
}

fn stand_in(name: &str) -> io::Result<u8> {
    let program = find(name, &inherited("PATH")).ok_or(io::ErrorKind::NotFound)?;
    let mut command = Command::new(&program);
    command.args(env::args_os().skip(1));
    // A version manager such as pyenv looks on `PATH` for the system's tool, and finds this shim.
    let visit = format!("{name} {}", std::process::id());
    if env::var(VISIT_VARIABLE).is_ok_and(|earlier| earlier == visit) {
        command.env("PATH", without_shims(&inherited("PATH")));
    }
    command.env(VISIT_VARIABLE, visit);
    let Some(request_file) = env::var_os(REQUEST_VARIABLE).map(PathBuf::from) else {
        return Err(command.exec());
    };
    let args = env::args_os().skip(1).map(OsString::into_string).collect::<Result<Vec<_>, _>>();
    let tool = Tool { program, request_file };
    let read = match (name, args) {
        ("cargo", Ok(args)) => cargo::run(&tool, args)?,
        ("go", Ok(args)) => go::run(&tool, args)?,
        _ => None,
    };
    read.ok_or_else(|| {
        let folder = tool.request_file.parent().unwrap_or(&tool.request_file);
        let node_options = env::var_os("NODE_OPTIONS");
        command.envs(carriers(folder, inherited("PYTHONPATH"), node_options.as_deref())).exec()
    })
}

/// The real program behind a shim.
struct Tool {
    program: PathBuf,
    request_file: PathBuf,
}

impl Tool {
    fn request(&self) -> io::Result<Request> {
        Ok(serde_json::from_slice(&fs_err::read(&self.request_file)?)?)
    }

    /// With the adapters off. `PATH` is the same in every run, since build scripts may watch it.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env_remove(REQUEST_VARIABLE).env("PATH", without_shims(&inherited("PATH")));
        command
    }
}

/// Runs `command`, hands each line of `streams` to `read`, and returns the exit code as a shell
/// would. It does not wait for a process that a test left behind with the pipe open.
fn follow(
    mut command: Command,
    streams: Streams,
    mut read: impl FnMut(&str) -> io::Result<()>,
) -> io::Result<u8> {
    const EXITED: &[u8] = b"\0devgate: exited\0\n";
    let (output, mut writer) = io::pipe()?;
    if streams == Streams::Both {
        command.stderr(writer.try_clone()?);
    }
    let mut child = command.stdout(writer.try_clone()?).spawn()?;
    drop(command);
    let waiter = std::thread::spawn(move || {
        let status = child.wait();
        writer.write_all(EXITED).and(status)
    });
    let mut output = BufReader::new(output);
    let mut line = Vec::new();
    while output.by_ref().take(1 << 24).read_until(b'\n', &mut line)? > 0 && !line.ends_with(EXITED)
    {
        read(String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']))?;
        line.clear();
    }
    let status = waiter.join().map_err(|_| io::Error::other("its exit status was lost"))??;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

#[derive(Clone, Copy, PartialEq)]
enum Streams {
    Stdout,
    /// Through one pipe, which keeps their order.
    Both,
}

/// Whether one of `flags` is among `args`, alone or as `flag=value`.
fn has_flag(args: &[String], flags: &[&str]) -> bool {
    args.iter().any(|arg| flags.contains(&arg.split('=').next().unwrap_or(arg)))
}
