//! A clone with a pushed `main`, and devgate's connection to its forge.

use std::process::Command;
use std::time::Duration;

use devgate_forges::{
    CiConfig, CiWait, Environment, Forge, NewPr, Result, connect, locate, wait_for_ci,
};
use devgate_model::forge::{CiResult, Pr};
use devgate_model::ids::Commit;
use devgate_model::scrub::{Scrubbed, Scrubber};
use devgate_testkit::forge::TestForge;
use tempfile::TempDir;

pub struct World<'a> {
    pub remote: &'a dyn TestForge,
    pub forge: Box<dyn Forge>,
    pub base: Commit,
    clone: TempDir,
}

pub fn text(text: &str) -> Scrubbed {
    Scrubber::new([]).scrub(text)
}

pub fn new_pr(branch: &str) -> NewPr {
    NewPr {
        head: branch.parse().unwrap(),
        base: "main".parse().unwrap(),
        title: text("fix: 日本語"),
        body: text("Why"),
        draft: false,
        labels: Vec::new(),
        reviewers: Vec::new(),
    }
}

pub async fn connect_to(remote: &dyn TestForge) -> Result<Box<dyn Forge>> {
    let env = Environment::from_iter(remote.env());
    let location = locate(&[remote.remote_url()], remote.kind().parse().ok(), None, &env)?;
    connect(&location.expect("the kind is set"), &env).await
}

fn git(clone: &TempDir, args: &[&str]) -> String {
    let output = Command::new("git")
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .args(["-c", "user.name=Dev", "-c", "user.email=dev@example.invalid"])
        .args(args)
        .current_dir(clone)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

impl<'a> World<'a> {
    pub async fn new(remote: &'a dyn TestForge) -> Self {
        let clone = TempDir::new().unwrap();
        git(&clone, &["init", "--initial-branch=main"]);
        git(&clone, &["commit", "--allow-empty", "-m", "Start"]);
        git(&clone, &["push", &remote.remote_url(), "main"]);
        let base = git(&clone, &["rev-parse", "HEAD"]).parse().unwrap();
        Self { remote, forge: connect_to(remote).await.unwrap(), base, clone }
    }

    /// Commits a file to a branch, which starts at the base, and pushes it.
    pub fn push(&self, branch: &str, file: &str, content: &str) -> Commit {
        if git(&self.clone, &["branch", "--list", branch]).is_empty() {
            git(&self.clone, &["branch", branch, self.base.as_str()]);
        }
        git(&self.clone, &["switch", branch]);
        let path = self.clone.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        git(&self.clone, &["add", "."]);
        git(&self.clone, &["commit", "-m", branch]);
        git(&self.clone, &["push", &self.remote.remote_url(), branch]);
        git(&self.clone, &["rev-parse", "HEAD"]).parse().unwrap()
    }

    pub async fn open(&self, branch: &str) -> Pr {
        self.push(branch, "a.txt", branch);
        self.forge.open_pr(&new_pr(branch)).await.unwrap().pr
    }

    pub fn fetch(&self, url: &str, name: &str) -> String {
        git(&self.clone, &["fetch", url, name]);
        git(&self.clone, &["rev-parse", "FETCH_HEAD"])
    }

    pub fn ci_wait(&self, pr: &Pr) -> CiWait {
        let (commit, base, timeout) = (pr.head.clone(), self.base.clone(), Duration::from_secs(60));
        let (config, left_draft) = (CiConfig::Runs, false);
        CiWait { pr: pr.number, commit, base, previous_head: None, config, left_draft, timeout }
    }

    /// Calls `after_poll` with the number of polls so far.
    pub async fn wait(&self, wait: CiWait, after_poll: impl Fn(usize)) -> CiResult {
        let mut polls = 1..;
        wait_for_ci(&*self.forge, &wait, |_| after_poll(polls.next().unwrap())).await.unwrap()
    }
}
