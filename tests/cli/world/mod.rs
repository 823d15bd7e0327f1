//! A user's machine in a temporary folder: a checkout, a bare remote, a home and a scripted agent.

#![allow(dead_code)]

pub mod change;
pub mod hosted;
mod outcome;
pub mod reference;
pub mod script;
pub mod watch;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub use self::outcome::Ran;

pub const TASK: &str = "make slugify drop punctuation";
pub const BRANCH: &str = "fix/drop-punctuation";
pub const SOURCE: &str = "def slugify(text):\n    return \"-\".join(text.lower().split())\n";
pub const TESTS: &str = "import unittest\nfrom slug import slugify\n\n\nclass SlugTest(unittest.TestCase):\n    def test_spaces(self):\n        self.assertEqual(slugify(\"A b\"), \"a-b\")\n";

/// Holds git, sh and python3, and no coding agent of the user's.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub struct World {
    _folder: TempDir,
    root: PathBuf,
    variables: Vec<(String, String)>,
}

impl World {
    /// A repository with no commit and no remote, and an agent that would fix `slugify`.
    pub fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let world = Self {
            root: folder.path().canonicalize().unwrap(),
            _folder: folder,
            variables: Vec::new(),
        };
        for folder in ["repo", "tmp", "agent"] {
            fs::create_dir(world.path(folder)).unwrap();
        }
        world.put(
            "home/.gitconfig",
            "[user]\nname = Dev\nemail = dev@example.invalid\n[init]\ndefaultBranch = main\n",
        );
        world.put("agent/agent.sh", include_str!("agent.sh"));
        world.user_settings("");
        for (name, script) in script::defaults() {
            world.put(&format!("agent/{name}"), script);
        }
        world.git("init -q");
        world
    }

    /// The reference project, pushed to a bare remote.
    pub fn python() -> Self {
        let world = Self::empty();
        world.write("slug.py", SOURCE).write("test_slug.py", TESTS);
        world.git("init -q --bare ../remote.git");
        world.git("remote add origin ../remote.git");
        world.publish("start");
        world
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn repo(&self) -> PathBuf {
        self.path("repo")
    }

    /// Writes a file anywhere in the world.
    pub fn put(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Writes a file in the checkout.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        self.put(&format!("repo/{relative}"), content)
    }

    pub fn read(&self, relative: &str) -> String {
        let path = self.repo().join(relative);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// The user's own settings. The scripted agent is the default, and `more` goes on in `[agent]`.
    pub fn user_settings(&self, more: &str) -> &Self {
        let agent = format!("command:sh '{}'", self.path("agent/agent.sh").display());
        self.put(
            "home/.config/devgate/config.toml",
            format!("[strength]\nbudget = \"0s\"\n[agent]\ndefault = {agent:?}\n{more}\n"),
        )
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    /// What the agent does for a role or operation: `implement`, `evaluate`, or `evaluate.2` for
    /// only the second such job. `any-fix` stands for every fix without a script of its own.
    pub fn agent(&self, name: &str, script: impl AsRef<str>) -> &Self {
        self.put(&format!("agent/{name}"), script.as_ref())
    }

    pub fn commit(&self, message: &str) -> String {
        self.git("add -A");
        self.run(self.command("git").args(["commit", "-q", "--allow-empty", "-m", message]));
        self.git("rev-parse HEAD")
    }

    /// Commits everything and pushes the current branch.
    pub fn publish(&self, message: &str) -> String {
        let commit = self.commit(message);
        self.git("push -q origin HEAD");
        commit
    }

    /// A program in the checkout, with nothing of the real environment.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.repo()).env_clear().stdin(Stdio::null());
        command
            .env("PATH", SYSTEM_PATH)
            .env("HOME", self.path("home"))
            .env("TMPDIR", self.path("tmp"));
        command
            .env("DEVGATE_HOME", self.path("state"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .envs(self.variables.clone());
        command
    }

    fn run(&self, command: &mut Command) -> String {
        let output = command.output().unwrap();
        assert!(
            output.status.success(),
            "{command:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub fn sh(&self, script: &str) -> String {
        self.run(self.command("sh").args(["-ec", script]))
    }

    /// `arguments` are read by a shell.
    pub fn git(&self, arguments: &str) -> String {
        self.sh(&format!("git {arguments}"))
    }

    pub fn devgate_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_devgate"));
        command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.devgate_command(arguments).spawn().unwrap()
    }

    pub fn devgate(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.spawn(arguments))
    }

    pub fn devgate_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.devgate_command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        // devgate may refuse the input before it has read it all.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        Ran::of(child)
    }

    pub fn json(&self, arguments: &[&str]) -> Ran {
        self.devgate(&[arguments, &["--json"]].concat())
    }

    /// The reference task, with `--json`.
    pub fn implement(&self) -> Ran {
        self.json(&["implement", TASK])
    }

    /// The operation or role of each job that the agent has been given, in order.
    pub fn calls(&self) -> Vec<String> {
        fs::read_to_string(self.path("tmp/calls"))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    pub fn count(&self, name: &str) -> usize {
        self.calls().iter().filter(|call| *call == name).count()
    }

    /// The job file of `implement.1`, `qa-fix.2` and so on.
    pub fn job(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(&format!("tmp/{name}/job.json"))).unwrap())
            .unwrap()
    }

    pub fn prompt(&self, name: &str) -> String {
        self.job(name)["prompt"].as_str().unwrap().to_owned()
    }

    pub fn remote_branches(&self) -> Vec<String> {
        let listing = self.git("ls-remote --heads origin");
        listing.lines().map(|line| line.split_once("refs/heads/").unwrap().1.to_owned()).collect()
    }
}
