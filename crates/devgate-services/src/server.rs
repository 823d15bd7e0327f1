//! One service, from its port to its end.

use std::io;
use std::net::TcpStream;
use std::os::unix::fs::{DirBuilderExt, chown};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use devgate_model::check::Exit;
use devgate_model::service::Service;
use devgate_model::service::placeholder::Part;
use devgate_model::text::{clip, decode_lossy, digest, without_escapes};
use devgate_process::{Child, Launcher, Process};
use futures_util::FutureExt;
use rustix::process::{Pid, Signal, kill_process};

use crate::account::{Account, HOST};
use crate::kinds::{self, CommandLine, Installed, Kind};
use crate::port::Port;
use crate::program::{NOBODY, without_root};
use crate::scratch::Scratch;
use crate::templates::{self, Template};
use crate::{Broken, Error, blocking, container};

const STARTS_WITHIN: Duration = Duration::from_secs(2 * 60);
/// The image may have to be fetched first.
const CONTAINER_STARTS_WITHIN: Duration = Duration::from_secs(15 * 60);
const STOPS_WITHIN: Duration = Duration::from_secs(60);
/// It ends with whatever it serves, and that has a time limit of its own.
const LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const QUOTED_LOG: usize = 3_000;
/// Nobody reads a server's output while tests run, so it must not go to a pipe.
const TO_LOG: &str = r#"echo $$; log=$1; shift; exec "$@" >>"$log" 2>&1"#;

#[derive(Clone, Debug)]
pub enum Means {
    Program(PathBuf),
    /// Through this engine.
    Container(PathBuf),
    Command(String),
}

pub struct Server {
    pub name: String,
    pub service: Service,
    pub means: Means,
    pub port: Port,
    account: Account,
    folder: PathBuf,
    running: Option<(Child, u32)>,
    scratch: Arc<Scratch>,
}

impl Server {
    pub fn new(
        name: &str,
        service: &Service,
        means: Means,
        scratch: &Arc<Scratch>,
        number: usize,
    ) -> io::Result<Self> {
        let of_kind = service.kind.map(|kind| kinds::of(kind).account(service));
        let server = Self {
            name: name.to_owned(),
            service: service.clone(),
            means,
            port: Port::claim()?,
            account: of_kind.unwrap_or_else(|| Account::of(service, "", "", "")),
            folder: scratch.path().join(number.to_string()),
            running: None,
            scratch: scratch.clone(),
        };
        for folder in [&server.folder, &server.data()] {
            std::fs::DirBuilder::new().mode(0o700).create(folder)?;
            chown(folder, server.owner(), server.owner())?;
        }
        Ok(server)
    }

    fn kind(&self) -> Option<&'static dyn Kind> {
        self.service.kind.map(kinds::of)
    }

    /// Whether its data lies in a folder that devgate can copy.
    pub fn can_be_saved(&self) -> bool {
        matches!(self.means, Means::Program(_))
    }

    pub fn is_command(&self) -> bool {
        matches!(self.means, Means::Command(_))
    }

    pub fn data(&self) -> PathBuf {
        self.folder.join("data")
    }

    fn log(&self) -> PathBuf {
        self.folder.with_extension("log")
    }

    /// Who the server runs as, if not as this process does.
    fn owner(&self) -> Option<u32> {
        let is_program = matches!(self.means, Means::Program(_));
        let refuses_root = is_program && self.kind()?.facts().refuses_root;
        (refuses_root && rustix::process::geteuid().is_root()).then_some(NOBODY)
    }

    pub fn part(&self, part: Part) -> String {
        match part {
            Part::Url => self
                .account
                .url(self.kind().map_or("http", |kind| kind.facts().scheme), self.port.number),
            Part::Host => HOST.to_owned(),
            Part::Port => self.port.number.to_string(),
            Part::User => self.account.user.clone(),
            Part::Password => self.account.password.clone(),
            Part::Database => self.account.database().to_owned(),
            Part::Login => self.account.login(),
        }
    }

    /// The variables that make this server its clients' default.
    pub fn defaults(&self) -> Vec<(&'static str, String)> {
        let Some(kind) = self.kind() else { return Vec::new() };
        let parts = kind.facts().defaults.iter().map(|&(name, part)| (name, self.part(part)));
        parts.chain(kind.more_defaults(&self.folder)).collect()
    }

    /// What a template of its data is good for.
    pub fn identity(&self) -> String {
        let Means::Program(program) = &self.means else { return format!("{:?}", self.means) };
        let stamp = program.metadata().and_then(|found| found.modified()).ok();
        format!("{} {program:?} {stamp:?}", env!("CARGO_PKG_VERSION"))
    }

    pub async fn restore(&self, template: Arc<Template>, name: &str) -> Result<(), Error> {
        let (name, data, owner) = (name.to_owned(), self.data(), self.owner());
        Ok(blocking(move || template.unpack(&name, &data, owner)).await?)
    }

    /// Makes the data of a server that has never run. `blanks` keeps it for the next.
    pub async fn initialise(&self, launcher: &Launcher, blanks: &Path) -> Result<(), Error> {
        let (Means::Program(program), Some(kind)) = (&self.means, self.kind()) else {
            return Ok(());
        };
        let data = self.data();
        let (ways, key) =
            (kind.initialise(&self.installed(program, &data)), digest(self.identity()));
        if ways.is_empty() {
            return Ok(());
        }
        if let Some(blank) = templates::saved(blanks, &key).next() {
            return self.restore(blank.into(), "").await;
        }
        let mut failure = String::new();
        for command in ways {
            let command = self.as_owner(command);
            let process = self.in_own_folder(launcher, command).deadline(STARTS_WITHIN);
            let finished = process.run().await?;
            if finished.exit.success() {
                let (blanks, data) = (blanks.to_owned(), [(String::new(), data)]);
                return Ok(blocking(move || {
                    templates::save(&blanks, &key, Default::default(), &data)
                })
                .await?);
            }
            failure = format!(
                "its data cannot be made ({})\n{}",
                finished.exit,
                clip(&finished.output, QUOTED_LOG)
            );
        }
        Err(self.unavailable(failure))
    }

    fn installed<'a>(&'a self, program: &'a Path, data: &'a Path) -> Installed<'a> {
        Installed {
            program,
            folder: &self.folder,
            data,
            port: self.port.number,
            account: &self.account,
        }
    }

    fn as_owner(&self, command: CommandLine) -> CommandLine {
        if self.owner().is_some() { without_root(command) } else { command }
    }

    fn logged(&self, command: CommandLine) -> CommandLine {
        let shell =
            ["/bin/sh", "-c", TO_LOG, "sh", &self.log().display().to_string()].map(str::to_owned);
        [shell.to_vec(), command].concat()
    }

    fn in_own_folder(&self, launcher: &Launcher, command: CommandLine) -> Process {
        let launcher = launcher.clone().allow(self.scratch.path());
        process(&launcher, command).dir(&self.folder).env("TMPDIR", &self.folder)
    }

    /// Returns once it answers. `launcher` and `tree` are for a program or a command. A server
    /// that `is_new` gets its account and databases.
    pub async fn start(
        &mut self,
        launcher: &Launcher,
        tree: &Path,
        is_new: bool,
    ) -> Result<(), Error> {
        let mut container = None;
        let server = match (&self.means, self.kind()) {
            (Means::Program(program), Some(kind)) => {
                let command = kind.serve(&self.installed(program, &self.data()))?;
                self.in_own_folder(launcher, self.logged(self.as_owner(command)))
            }
            (Means::Container(engine), _) => {
                let name = self.scratch.container_name(&self.name);
                let args =
                    container::run_args(&name, &self.service, &self.account, self.port.number);
                container = Some((engine.clone(), name));
                // The engine needs its own files and socket, and runs nothing of the tree.
                let command = [vec![engine.display().to_string()], args].concat();
                process(&launcher.plain(), self.logged(command))
            }
            (Means::Command(_) | Means::Program(_), _) => {
                let run = self.service.run.clone().unwrap_or_default();
                let own = self.service.env.iter();
                let launcher = own.fold(launcher.clone(), |it, (name, value)| it.env(name, value));
                let command = vec!["/bin/sh".to_owned(), "-c".to_owned(), run];
                process(&launcher.allow(self.scratch.path()), self.logged(command)).dir(tree)
            }
        };
        let mut child = server.deadline(LIFE).stdin(Vec::new()).spawn()?;
        let Some(id) = child.line().await?.and_then(|line| line.parse().ok()) else {
            let finished = child.wait().await?;
            return Err(self.failure(finished.exit, &finished.output));
        };
        self.scratch.watch(id);
        self.running = Some((child, id));
        self.await_answer(is_new).await?;
        match container {
            Some((engine, name)) => self.finish_container(launcher, &engine, &name).await,
            None => self.warm_up().await,
        }
    }

    async fn warm_up(&self) -> Result<(), Error> {
        let Some(kind) = self.kind() else { return Ok(()) };
        let (folder, account) = (self.folder.clone(), self.account.clone());
        let warmed = blocking(move || kind.warm_up(&folder, &account)).await;
        warmed.map_err(|error| self.unavailable(format!("it takes no login: {error}")))
    }

    async fn await_answer(&mut self, is_new: bool) -> Result<(), Error> {
        let is_container = matches!(self.means, Means::Container(_));
        let patience = if is_container { CONTAINER_STARTS_WITHIN } else { STARTS_WITHIN };
        let (started, port, kind) = (Instant::now(), self.port.number, self.kind());
        let mut stream = loop {
            let refusal = match blocking(move || knock(port, kind, is_container)).await {
                Ok(stream) => break stream,
                Err(refusal) => refusal,
            };
            if !self.is_running() {
                let exit = self.end().await?;
                return Err(self.failure(exit, "it ended before its port answered"));
            }
            if refusal.kind() == io::ErrorKind::Unsupported {
                return Err(self.unavailable(refusal.to_string()));
            }
            if started.elapsed() > patience {
                return Err(self.failure(Exit::TimedOut, &format!("port {port}: {refusal}")));
            }
            let pause = (started.elapsed() / 20)
                .clamp(Duration::from_millis(3), Duration::from_millis(200));
            tokio::time::sleep(pause).await;
        };
        let (Some(kind), true) = (kind, is_new) else { return Ok(()) };
        let account = self.account.clone();
        stream.set_read_timeout(Some(STARTS_WITHIN))?;
        let furnished = blocking(move || kind.furnish(&mut stream, &account)).await;
        furnished
            .map_err(|error| self.unavailable(format!("its databases cannot be made: {error}")))
    }

    async fn finish_container(
        &self,
        launcher: &Launcher,
        engine: &Path,
        name: &str,
    ) -> Result<(), Error> {
        let Some((script, input)) =
            self.kind().and_then(|kind| kind.finish_container(&self.account))
        else {
            return Ok(());
        };
        let exec = launcher.plain().program(engine).args(["exec", "-i", name, "sh", "-c", script]);
        let finished = exec.stdin(input.into_bytes()).deadline(STARTS_WITHIN).run().await?;
        if finished.exit.success() {
            Ok(())
        } else {
            Err(self.failure(finished.exit, &finished.output))
        }
    }

    fn is_running(&mut self) -> bool {
        self.running.as_mut().is_some_and(|(child, _)| child.read().now_or_never().is_none())
    }

    fn signal(&mut self, signal: Signal) {
        let id = self.running.as_ref().and_then(|(_, id)| Pid::from_raw((*id).try_into().ok()?));
        // Once it has ended, its id may be another's.
        if let Some(id) = id.filter(|_| self.is_running()) {
            let _ = kill_process(id, signal);
        }
    }

    async fn end(&mut self) -> Result<Exit, Error> {
        let Some((child, id)) = self.running.take() else { return Ok(Exit::Code(0)) };
        let ended = tokio::time::timeout(STOPS_WITHIN, child.wait()).await;
        self.scratch.forget(id);
        ended.map_or(Ok(Exit::TimedOut), |finished| Ok(finished?.exit))
    }

    /// Stops it with its data in order.
    pub async fn stop(&mut self) -> Result<(), Error> {
        self.signal(self.kind().map_or(Signal::TERM, |kind| kind.facts().orderly_stop));
        match self.end().await? {
            Exit::Code(0) => Ok(()),
            exit => Err(self.failure(exit, "it did not stop in order")),
        }
    }

    /// Does not wait, so that several can be on their way at once.
    pub fn discard(&mut self) {
        if let (Means::Program(_), Some(kind)) = (&self.means, self.kind()) {
            self.signal(kind.facts().quick_stop);
        }
    }

    /// Ends it, whatever becomes of its data.
    pub fn abandon(&mut self) {
        self.discard();
        if let Some((child, id)) = self.running.take() {
            drop(child);
            self.scratch.forget(id);
        }
    }

    fn failure(&self, exit: Exit, cause: &str) -> Error {
        let log = std::fs::read(self.log()).unwrap_or_default();
        let log = without_escapes(&decode_lossy(&log));
        let output =
            format!("{}\n{}", clip(log.trim(), QUOTED_LOG), cause.trim()).trim().to_owned();
        match &self.means {
            Means::Command(command) => {
                let what = format!("the service `{}` cannot start", self.name);
                Broken { what, command: command.clone(), exit, output }.into()
            }
            _ => self.unavailable(format!("{exit}\n{output}")),
        }
    }

    fn unavailable(&self, cause: String) -> Error {
        let hint = match &self.means {
            Means::Program(program) => {
                format!("repair {}, or put another first on PATH", program.display())
            }
            _ => "correct its `image` under [services] in devgate.toml, or install the program"
                .into(),
        };
        Error::Unavailable { name: self.name.clone(), cause, hint }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.abandon();
    }
}

fn process(launcher: &Launcher, command: CommandLine) -> Process {
    launcher.program(&command[0]).args(&command[1..])
}

/// A connection to a server that is ready.
fn knock(port: u16, kind: Option<&dyn Kind>, is_container: bool) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect((HOST, port))?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    if let Some(kind) = kind {
        kind.greet(&mut stream)?;
    } else if is_container {
        // The engine takes the connection at once, and drops it if nothing listens inside.
        stream.set_read_timeout(Some(Duration::from_millis(300)))?;
        match stream.peek(&mut [0]) {
            Ok(0) => return Err(io::ErrorKind::ConnectionReset.into()),
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
    }
    Ok(stream)
}
