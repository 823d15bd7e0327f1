//! devgate under a tool's name, first on a check's `PATH`.
//!
//! A runner may read the test results this way. For other programs the shim puts the adapters back,
//! since a command that sets a search path drops them.

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use devgate_model::text::without_escapes;

use crate::environment::{Variables, join_paths, split_paths};
use crate::records::{REQUEST_VARIABLE, Recorder, Request, Run};
use crate::runners::{RUNNERS, Runner};

const FOLDER: &str = "devgate-shims";
const VISIT_VARIABLE: &str = "DEVGATE_SHIM_VISIT";

/// Links the tools that are on `path` to devgate, and returns the folder of those links.
pub(crate) fn install(parent: &Path, devgate: &Path, path: &[PathBuf]) -> io::Result<PathBuf> {
    let folder = parent.join(FOLDER);
    fs_err::create_dir(&folder)?;
    let devgate = std::path::absolute(devgate)?;
    for tool in programs().map(|(_, name)| name).filter(|name| find(name, path).is_some()) {
        fs_err::os::unix::fs::symlink(&devgate, folder.join(tool))?;
    }
    Ok(folder)
}

fn programs() -> impl Iterator<Item = (&'static dyn Runner, &'static str)> {
    RUNNERS.iter().flat_map(|runner| runner.programs().iter().map(|name| (*runner, *name)))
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
    let (runner, name) = programs().find(|(_, name)| started_as.ends_with(name))?;
    Some(ExitCode::from(stand_in(runner, name).unwrap_or_else(|error| {
        eprintln!("devgate: cannot run {name}: {error}");
        if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    })))
}

fn stand_in(runner: &dyn Runner, name: &str) -> io::Result<u8> {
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
    if let Ok(args) = args
        && let Some(code) = runner.stand_in(&tool, args)?
    {
        return Ok(code);
    }
    Err(command.envs(tool.carriers()).exec())
}

/// The real program behind a shim.
pub struct Tool {
    pub program: PathBuf,
    request_file: PathBuf,
}

impl Tool {
    pub fn request(&self) -> io::Result<Request> {
        Ok(serde_json::from_slice(&fs_err::read(&self.request_file)?)?)
    }

    /// The variables that load the adapters.
    pub fn carriers(&self) -> Vec<(OsString, OsString)> {
        let folder = self.request_file.parent().unwrap_or(&self.request_file);
        let mut variables = Variables::of_this_process();
        for runner in RUNNERS {
            runner.carry(folder, &mut variables);
        }
        variables.into_changes()
    }

    /// With the adapters off. `PATH` is the same in every run, since build scripts may watch it.
    pub fn command(&self) -> Command {
        self.companion(&self.program)
    }

    /// As `command`, for another program.
    pub fn companion(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_remove(REQUEST_VARIABLE).env("PATH", without_shims(&inherited("PATH")));
        command
    }

    /// Records what `run_tests` saw, and returns the code to exit with.
    pub fn record(
        &self,
        run_tests: impl FnOnce(&Request) -> io::Result<(u8, Run)>,
    ) -> io::Result<Option<u8>> {
        let request = self.request()?;
        let recorder = Recorder::start(&request)?;
        let (code, run) = run_tests(&request)?;
        recorder.finish(&request, run, code).map(Some)
    }
}

/// Runs `command`, hands each line of `streams` to `read`, and returns the exit code as a shell
/// would. It does not wait for a process that a test left behind with the pipe open.
pub fn follow(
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

/// As `follow`, for a runner whose output is passed on as it is. `read` gets it without colours.
pub fn watch(command: Command, mut read: impl FnMut(&str)) -> io::Result<u8> {
    follow(command, Streams::Both, |line| {
        read(&without_escapes(line));
        writeln!(io::stdout(), "{line}")
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Streams {
    Stdout,
    /// Through one pipe, which keeps their order.
    Both,
}

/// Whether one of `flags` is among `args`, alone or as `flag=value`.
pub fn has_flag(args: &[String], flags: &[&str]) -> bool {
    args.iter().any(|arg| flags.contains(&arg.split('=').next().unwrap_or(arg)))
}

/// Removes `--name VALUE` or `--name=VALUE`, and returns the value.
pub fn take_option(args: &mut Vec<String>, name: &str) -> Option<String> {
    let at = args.iter().position(|arg| arg.split('=').next() == Some(name))?;
    match args.remove(at).split_once('=') {
        Some((_, value)) => Some(value.into()),
        None => (at < args.len()).then(|| args.remove(at)),
    }
}

/// The file that the option `name` has a report written to, and the option to add if `args` lack it.
pub fn report_path(request: &Request, args: &[String], name: &str) -> (PathBuf, Option<String>) {
    if let Some(theirs) = take_option(&mut args.to_vec(), name) {
        // An earlier report must not pass for this run's.
        fs_err::remove_file(&theirs).ok();
        return (theirs.into(), None);
    }
    let ours = request.folder.join(format!("report-{}", std::process::id()));
    let option = format!("{name}={}", ours.display());
    (ours, Some(option))
}
