//! How children start: their supervisor, sandbox, environment and lock.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::environment::Environment;
use crate::{Error, Process, Sandbox};

#[derive(Clone)]
pub struct Launcher {
    exe: PathBuf,
    inherited: Arc<Environment>,
    pub(crate) environment: Environment,
    pub(crate) sandbox: Option<Sandbox>,
    pub(crate) allowed: Vec<PathBuf>,
    pub(crate) lock: Option<PathBuf>,
    pub(crate) spares_daemons: bool,
    pub(crate) is_isolated: bool,
    pub(crate) own_ports: Vec<u16>,
    pub(crate) blocked_ports: Vec<u16>,
}

impl Launcher {
    /// Supervised but not sandboxed. Children get this process's environment without tokens, the
    /// SSH agent, credential helpers and git's repository variables.
    pub fn new(devgate_exe: PathBuf) -> Self {
        Self::passing(devgate_exe, &[])
    }

    /// As [`Launcher::new`], but the variables of these names are never withheld.
    pub fn passing(devgate_exe: PathBuf, names: &[String]) -> Self {
        Self::with(devgate_exe, Arc::new(Environment::for_children(std::env::vars_os(), names)))
    }

    /// As [`Launcher::new`], with `variables` in place of this process's environment.
    pub fn inheriting(
        devgate_exe: PathBuf,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self::with(devgate_exe, Arc::new(Environment::for_children(variables, &[])))
    }

    /// For devgate's own git: every variable stays, and a child that ends by itself may leave a
    /// daemon behind, since the user shares an SSH master or a key agent with it.
    pub fn trusted(devgate_exe: PathBuf) -> Self {
        let whole = Arc::new(Environment::whole(std::env::vars_os()));
        Self { spares_daemons: true, ..Self::with(devgate_exe, whole) }
    }

    /// Without the sandbox and all else that was added. Never for a command that reads a work tree.
    pub fn plain(&self) -> Self {
        Self::with(self.exe.clone(), self.inherited.clone())
    }

    fn with(exe: PathBuf, inherited: Arc<Environment>) -> Self {
        let environment = Environment::clone(&inherited);
        Self {
            exe,
            inherited,
            environment,
            sandbox: None,
            allowed: Vec::new(),
            lock: None,
            spares_daemons: false,
            is_isolated: false,
            own_ports: Vec::new(),
            blocked_ports: Vec::new(),
        }
    }

    pub fn exe(&self) -> &Path {
        &self.exe
    }

    pub fn confined(mut self, sandbox: Sandbox) -> Self {
        self.sandbox = Some(sandbox);
        self
    }

    pub fn is_confined(&self) -> bool {
        self.sandbox.is_some()
    }

    /// Makes `path` writable, even below a protected path. It must exist when a child starts.
    pub fn allow(mut self, path: impl Into<PathBuf>) -> Self {
        self.allowed.push(path.into());
        self
    }

    /// Takes back [`Launcher::allow`] for `path` and protects it.
    pub fn deny(mut self, path: &Path) -> Self {
        self.allowed.retain(|allowed| allowed != path);
        if let Some(sandbox) = &mut self.sandbox {
            sandbox.protected.push(path.to_owned());
        }
        self
    }

    /// Each supervisor keeps a shared lock on this file until all its descendants are dead.
    pub fn holding(mut self, lock_file: PathBuf) -> Self {
        self.lock = Some(lock_file);
        self
    }

    pub fn env(mut self, key: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.environment.set(key, value);
        self
    }

    /// Children cannot reach the user's keys, so a commit that git wanted to sign would fail.
    pub fn without_git_signing(self) -> Self {
        let mut settings = self.var("GIT_CONFIG_PARAMETERS").unwrap_or_default().to_owned();
        settings.push(" 'commit.gpgsign=false' 'tag.gpgsign=false'");
        self.env("GIT_CONFIG_PARAMETERS", settings)
    }

    /// Keeps from children each variable for whose name and value this says so, unless the user
    /// lets it through.
    pub fn withhold(mut self, is_withheld: impl Fn(&str, &str) -> bool) -> Self {
        self.environment.withhold(is_withheld);
        self
    }

    /// The names of the user's variables that children lack. One that was given another value is
    /// not among them.
    pub fn withheld(&self) -> Vec<String> {
        self.environment.withheld()
    }

    /// For code that may do anything. It gets none of the user's secret variables. If confined, it
    /// also has temporary files of its own, cannot read the logins of clouds, registries and
    /// agents. Where the system can enforce it, it reaches only loopback and gets at most half of
    /// the memory.
    pub fn isolated(mut self) -> Self {
        self.environment.withhold_secrets(&self.inherited);
        self.is_isolated = true;
        self
    }

    pub fn is_isolated(&self) -> bool {
        self.is_isolated
    }

    /// Names a loopback port of one of the run's own servers, which isolated children reach too.
    pub fn reaching(mut self, port: u16) -> Self {
        self.own_ports.push(port);
        self
    }

    /// Refuses connections to this TCP port, on any host, if [`Launcher::can_block_ports`].
    pub fn blocking(mut self, port: u16) -> Self {
        self.blocked_ports.push(port);
        self
    }

    pub fn can_block_ports(&self) -> bool {
        self.is_confined() && crate::sandbox::can_block_ports()
    }

    /// The value that children get, unless it is empty.
    pub fn var(&self, key: &str) -> Option<&OsStr> {
        self.environment.get(key)
    }

    /// Expands `$VARIABLE/rest` as children would, with the usual default of a tool's folder.
    pub fn path(&self, template: &str) -> Option<PathBuf> {
        self.environment.path(template)
    }

    pub fn shell(&self, command: &str) -> Process {
        self.program("/bin/sh").args(["-c", command])
    }

    pub fn program(&self, program: impl AsRef<OsStr>) -> Process {
        Process::new(self.clone(), program.as_ref())
    }

    /// Checks that a child can write where it may, and cannot where it may not.
    pub async fn probe(&self) -> Result<(), Error> {
        let folder = tempfile::tempdir()?;
        let open = folder.path().join("open");
        fs_err::create_dir(&open)?;
        let mut sandbox = self.sandbox.clone().unwrap_or_default();
        sandbox.protected.push(folder.path().to_owned());
        let launcher = self.clone().confined(sandbox).allow(&open);
        let writes = launcher.shell("echo > open/file; echo > file").dir(folder.path());
        let finished = writes.deadline(Duration::from_secs(30)).run().await?;
        if !open.join("file").exists() {
            let output = finished.output.trim();
            return Err(Error::Sandbox(format!("a test command could not write: {output}")));
        }
        if folder.path().join("file").exists() {
            return Err(Error::Sandbox("a test command wrote to a protected folder".into()));
        }
        Ok(())
    }
}
