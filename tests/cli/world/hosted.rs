//! A world whose remote is a forge.

use std::ops::Deref;
use std::time::Duration;

use devgate_testkit::forge::{Ci, Fake, Pull, TestForge, TestTracker};

use super::watch::until;
use super::{Ran, SOURCE, TASK, TESTS, World};

pub const ISSUE: &str = "Slugs keep commas.\n\n## Acceptance Criteria\n- Punctuation is dropped\n";
pub const ISSUE_BRANCH: &str = "fix/1-drop-punctuation";

pub struct Hosted<'a> {
    world: World,
    pub forge: &'a dyn TestForge,
}

impl Deref for Hosted<'_> {
    type Target = World;
    fn deref(&self) -> &World {
        &self.world
    }
}

/// How many requests with that method went to a path that holds `part`.
pub fn requests(fake: &Fake, method: &str, part: &str) -> usize {
    fake.requests().iter().filter(|sent| sent.method == method && sent.path.contains(part)).count()
}

#[track_caller]
pub fn holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
pub fn lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}

impl<'a> Hosted<'a> {
    /// The reference project, pushed to an empty forge.
    pub fn on(forge: &'a dyn TestForge) -> Self {
        let hosted = Self::connected(forge);
        hosted.write("slug.py", SOURCE).write("test_slug.py", TESTS).publish("start");
        hosted
    }

    /// Another machine of the same user, with a fresh clone and no runs.
    pub fn elsewhere(&self) -> Self {
        let other = Self::connected(self.forge);
        other.sh("git fetch -q origin; git reset -q --hard origin/main");
        other
    }

    /// A repository with no commit, whose remote is the forge.
    pub fn connected(forge: &'a dyn TestForge) -> Self {
        let hosted = Self { world: World::empty(), forge }.signed_in(forge);
        hosted.git(&format!("remote add origin {}", forge.remote_url()));
        // A fake's remote is a folder, which does not tell what it is.
        if forge.as_fake().is_some() {
            hosted.user_settings(&format!("[forge]\nkind = \"{}\"", forge.kind()));
        }
        hosted
    }

    pub fn signed_in(self, service: &dyn TestTracker) -> Self {
        service.env().iter().fold(self, |hosted, (name, value)| hosted.env(name, value))
    }

    pub fn env(self, name: &str, value: &str) -> Self {
        Self { world: self.world.env(name, value), ..self }
    }

    pub fn add_issue(&self) -> String {
        self.forge.add_issue("Drop punctuation", ISSUE, &["bug"])
    }

    /// Commits a file to `main` and pushes it.
    pub fn setting(&self, path: &str, content: &str) -> &Self {
        self.write(path, content).publish("settings");
        self
    }

    /// These checks pass on the base, so a head that has them all needs no wait for late ones.
    pub fn base_passes(&self, checks: &[&str]) -> &Self {
        let base = self.git("rev-parse main");
        checks.iter().for_each(|name| self.forge.set_status(&base, name, Ci::Passed, ""));
        self
    }

    /// Takes the reference task to a ready pull request, and gives its number.
    pub fn ready_pr(&self) -> u64 {
        self.json(&["implement", TASK]).ends("ready").json["pr"]["number"].as_u64().unwrap()
    }

    /// The only pull request.
    #[track_caller]
    pub fn pull(&self) -> Pull {
        let mut pulls = self.forge.pulls();
        assert_eq!(pulls.len(), 1, "{pulls:?}");
        pulls.remove(0)
    }

    /// The only evidence comment of the only pull request.
    #[track_caller]
    pub fn evidence_comment(&self) -> String {
        let mut comments = self.forge.comments(self.pull().number);
        comments.retain(|note| note.author == "dev" && note.body.contains("devflow:evidence"));
        assert_eq!(comments.len(), 1, "{comments:?}");
        comments.remove(0).body
    }

    /// Runs devgate with `--json`, and calls `ci` with each new head and its number, from 1.
    pub fn with_ci(&self, arguments: &[&str], mut ci: impl FnMut(usize, &str)) -> Ran {
        let mut seen: Vec<String> = self.forge.pulls().into_iter().map(|pull| pull.head).collect();
        let (mut child, mut count) = (self.spawn(&[arguments, &["--json"]].concat()), 0);
        until("devgate to end", || {
            for pull in self.forge.pulls() {
                if !seen.contains(&pull.head) {
                    count += 1;
                    ci(count, &pull.head);
                    seen.push(pull.head);
                }
            }
            // Each look at the forge costs a process or several requests.
            std::thread::sleep(Duration::from_millis(50));
            child.try_wait().unwrap().is_some()
        });
        Ran::of(child)
    }

    /// Pushes one file to a branch from another clone, and waits until the forge shows it.
    pub fn colleague_pushes(&self, branch: &str, file: &str, content: &str) -> String {
        let colleague = self.elsewhere();
        colleague.git(&format!("switch -q {branch}"));
        let commit = colleague.write(file, content).publish("A colleague's commit");
        let is_current = |pull: &Pull| pull.head_branch != branch || pull.head == commit;
        until("the forge to see a push", || self.forge.pulls().iter().all(is_current));
        commit
    }

    /// Every prompt that the agent has been given.
    pub fn prompts(&self) -> String {
        self.sh("cat \"$TMPDIR\"/*/job.json")
    }
}
