//! devgate as the program through which a build tool starts a test binary. It is the warm runner
//! of compiled languages: the binary is built once, and started again for each mutant.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use devgate_lang::mutants::{HITS_VARIABLE, Harness, MUTANT_VARIABLE};
use devgate_lang::{LANGUAGES, Language};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::protocol::{self, BRIEF_FILE, Brief, CONTROL, Order, Ran, Report, SOCKET_FILE, Tried};

const PREFIX: &str = "devgate-worker-";
/// A group of tests is split into about this many processes, to see which test reaches what.
const PROCESSES: usize = 16;
/// One command names at most this many tests, which keeps it below the system's limit.
const MOST_NAMES: usize = 500;

/// Links devgate into the runtime's folder, under a name that says which language it serves.
pub fn install(folder: &Path, devgate: &Path, language: &Language) -> io::Result<PathBuf> {
    let link = folder.join(format!("{PREFIX}{}", language.name));
    if !link.is_symlink() {
        fs_err::os::unix::fs::symlink(std::path::absolute(devgate)?, &link)?;
    }
    Ok(link)
}

/// `Some` when this process was started through such a link, and has done that job.
pub fn intercept() -> Option<ExitCode> {
    let link = PathBuf::from(env::args_os().next()?);
    let name = link.file_name()?.to_str()?.strip_prefix(PREFIX)?;
    let language = LANGUAGES.iter().find(|language| language.name == name)?;
    let mut args = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    let binary = TestBinary {
        harness: language.mutation.harness.as_ref()?,
        folder: link.parent()?,
        program: args.next()?,
        args: args.collect(),
    };
    Some(binary.serve().map_or_else(
        |error| {
            eprintln!("devgate: cannot run {}: {error}", binary.program);
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

struct TestBinary<'a> {
    harness: &'a Harness,
    folder: &'a Path,
    program: String,
    args: Vec<String>,
}

type Test = Vec<String>;

impl TestBinary<'_> {
    fn serve(&self) -> io::Result<()> {
        let tests = self.list()?;
        if tests.is_empty() {
            return Err(Command::new(&self.program).args(&self.args).exec());
        }
        let brief: Brief = serde_json::from_slice(&fs_err::read(self.folder.join(BRIEF_FILE))?)?;
        let done = std::collections::HashSet::<&String>::from_iter(&brief.done);
        let left = tests.into_iter().filter(|test| !done.contains(&self.id(test)));
        let is_own = |test: &Test| test.iter().rev().take(2).any(|name| brief.own.contains(name));
        let is_failing =
            |test: &Test| brief.failing.iter().any(|it| !it.is_empty() && test.starts_with(it));
        // They would fail every test that shares a process with them.
        let (failing, left): (Vec<_>, Vec<_>) = left.partition(is_failing);
        let (own, others): (Vec<_>, Vec<_>) = left.into_iter().partition(is_own);
        for group in [own, others, failing].iter().filter(|group| !group.is_empty()) {
            if !self.converse(group)? {
                break;
            }
        }
        Ok(())
    }

    /// Empty for a program that is to run as it is, such as one that a test starts.
    fn list(&self) -> io::Result<Vec<Test>> {
        let listing = (self.harness.listing)(&self.program, &self.args);
        let Some(args) = listing.filter(|_| env::var_os(MUTANT_VARIABLE).is_none()) else {
            return Ok(Vec::new());
        };
        let output = self.command(CONTROL, Path::new("/dev/null")).args(args).output()?;
        Ok(String::from_utf8_lossy(&output.stdout)
            .lines()
            .filter_map(self.harness.test_in)
            .collect())
    }

    /// The same in every run, though a build tool may put the binary in a new folder each time.
    fn id(&self, test: &Test) -> String {
        let (folder, name) =
            (env::current_dir().unwrap_or_default(), Path::new(&self.program).file_name());
        format!("{} {}", folder.join(name.unwrap_or_default()).display(), test.join(" "))
    }

    fn command(&self, mutant: usize, hits: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command
            .env(MUTANT_VARIABLE, mutant.to_string())
            .env(HITS_VARIABLE, hits)
            .stdin(Stdio::null());
        command
    }

    /// Returns whether devgate wants more tests.
    fn converse(&self, tests: &[Test]) -> io::Result<bool> {
        let ran = self.probe(tests)?;
        let mut connection = UnixStream::connect(self.folder.join(SOCKET_FILE))?;
        connection.write_all(&protocol::line(&Report::Ran(ran))?)?;
        for line in BufReader::new(connection.try_clone()?).lines() {
            match serde_json::from_str(&line?)? {
                Order::End { wants_more } => return Ok(wants_more),
                Order::Try { mutant, tests: chosen, seconds } => {
                    connection.write_all(&protocol::line(&Report::Started)?)?;
                    let chosen: Vec<&[String]> = chosen.iter().map(|at| &tests[*at][..]).collect();
                    let limit = Duration::from_secs_f64(seconds);
                    let passed = self.run(mutant, Path::new("/dev/null"), &chosen, limit)?;
                    let tried = if passed { Tried::Passed } else { Tried::Failed(chosen.len()) };
                    connection.write_all(&protocol::line(&Report::Tried(tried))?)?;
                }
            }
        }
        Ok(false)
    }

    /// Most binaries of a project never come near the change, and one process shows that.
    fn probe(&self, tests: &[Test]) -> io::Result<Vec<Ran>> {
        if tests.len() > PROCESSES {
            let together = self.probe_together(tests)?;
            if together.iter().all(|test| test.passed && test.hits.is_empty()) {
                return Ok(together);
            }
        }
        let mut ran = Vec::new();
        for chunk in tests.chunks(tests.len().div_ceil(PROCESSES)) {
            ran.extend(self.probe_together(chunk)?);
        }
        Ok(ran)
    }

    /// Each test is said to have done what they all did.
    fn probe_together(&self, tests: &[Test]) -> io::Result<Vec<Ran>> {
        let file = tempfile::NamedTempFile::new_in(self.folder)?;
        let (started, paths) = (Instant::now(), Vec::from_iter(tests.iter().map(Vec::as_slice)));
        let passed = self.run(CONTROL, file.path(), &paths, Duration::MAX)?;
        let seconds = started.elapsed().as_secs_f64() / tests.len() as f64;
        let hits = protocol::hits_in(file.path());
        let ran = |test: &Test| Ran {
            id: self.id(test),
            file: None,
            path: test.clone(),
            passed,
            hits: hits.clone(),
            seconds,
            is_apart: false,
        };
        Ok(tests.iter().map(ran).collect())
    }

    /// Whether the tests pass within the limit. Nothing that they start stays.
    fn run(
        &self,
        mutant: usize,
        hits: &Path,
        tests: &[&[String]],
        limit: Duration,
    ) -> io::Result<bool> {
        for chunk in tests.chunks(MOST_NAMES) {
            let mut command = self.command(mutant, hits);
            command.args((self.harness.running)(&self.args, chunk)).process_group(0);
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
            let (group, (sender, ended)) = (Pid::from_child(&child), mpsc::channel());
            thread::spawn(move || sender.send(child.wait()));
            let passed = matches!(ended.recv_timeout(limit), Ok(Ok(status)) if status.success());
            let _ = kill_process_group(group, Signal::KILL);
            if !passed {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
