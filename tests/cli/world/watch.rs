//! Catches a run at a chosen moment, and looks at what it has left.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{BRANCH, Ran, TASK, World};

/// For a script: gives the sign that [`World::until_held`] waits for, and stays until released.
pub const HOLD: &str = r#"touch "$TMPDIR/held"; until [ -e "$TMPDIR/go" ]; do sleep 0.1; done"#;

#[track_caller]
pub fn until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(180), "still waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn stop(child: Child, signal: Signal) -> Ran {
    kill_process(Pid::from_child(&child), signal).unwrap();
    Ran::of(child)
}

impl World {
    /// The reference task, once a script has reached [`HOLD`].
    pub fn implement_until_held(&self) -> Child {
        let child = self.spawn(&["implement", TASK, "--json"]);
        self.until_held();
        child
    }

    #[track_caller]
    pub fn until_held(&self) {
        until("a script holds", || std::fs::remove_file(self.path("tmp/held")).is_ok());
    }

    pub fn release(&self) {
        self.put("tmp/go", "");
    }

    /// The folder of the latest run.
    pub fn run_folder(&self) -> Option<PathBuf> {
        let store = self.path("state/repos").read_dir().ok()?.flatten().next()?.path();
        let runs = store.join("runs").read_dir().ok()?.flatten().map(|entry| entry.path());
        runs.filter(|run| run.join("journal.jsonl").exists()).max()
    }

    pub fn journal(&self) -> PathBuf {
        self.run_folder().unwrap().join("journal.jsonl")
    }

    /// The files that the reference task's branch changes.
    pub fn changed_files(&self) -> Vec<String> {
        let names = self.git(&format!("diff --name-only -z main...{BRANCH}"));
        names.split_terminator('\0').map(str::to_owned).collect()
    }

    pub fn on_branch(&self, file: &str) -> String {
        self.git(&format!("show '{BRANCH}:{file}'"))
    }

    /// Writes a shell script anywhere in the world.
    pub fn program(&self, relative: &str, script: &str) -> &Self {
        self.put(relative, format!("#!/bin/sh\n{script}\n"));
        self.sh(&format!("chmod +x '{}'", self.path(relative).display()));
        self
    }
}

impl Ran {
    /// For a program that starts devgate in its turn.
    pub fn by(command: &mut Command) -> Self {
        Self::of(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }
}
