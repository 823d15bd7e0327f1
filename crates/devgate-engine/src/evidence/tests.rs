//! Against the fake GitHub and a real repository.

use std::cell::Cell;
use std::process::Command;

use devgate_forges::{Environment, connect, locate};
use devgate_formats::ladder::State::*;
use devgate_model::forge::ForgeKind;
use devgate_testkit::forge::{Ci, Fake, Fault, Person, TestForge, TestTracker, Verdict};
use tempfile::TempDir;

use super::*;

const PLAN: &str = "## Test Plan
- [ ] TP-1 (AC-1) Exports — method:ci [files: src*]
- [ ] TP-2 (AC-2) Helps — method:local [files: help*]
";

struct World {
    hub: Fake,
    folder: TempDir,
    pr: u64,
}

impl World {
    fn new() -> Self {
        let mut world = Self { hub: Fake::github(), folder: TempDir::new().unwrap(), pr: 0 };
        world.git(&["init", "-b", "main"]);
        world.git(&["remote", "add", "origin", &world.hub.remote_url()]);
        world.push("base.txt");
        world.git(&["switch", "-c", "work"]);
        world.push("src.txt");
        world.pr = world.hub.add_pull("work", "main", "Export", "Summary");
        world
    }

    fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(&self.folder);
        let output = git
            .args(["-c", "user.name=Dev", "-c", "user.email=dev@example.invalid"])
            .args(args)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn push(&self, file: &str) {
        std::fs::write(self.folder.path().join(file), "text").unwrap();
        self.git(&["add", "."]);
        self.git(&["commit", "-m", file]);
        self.git(&["push", "origin", "HEAD"]);
    }

    /// An evidence file in which both lines passed on `revision`.
    fn file(&self, revision: &str) -> String {
        let claim = format!("PASS sha:{} by:test exit:0", self.git(&["rev-parse", revision]));
        format!("{PLAN}\n## Claims\n- TP-1 {claim}\n- TP-2 {claim}\n")
    }

    fn ci(&self, state: Ci) {
        self.hub.set_status(&self.git(&["rev-parse", "HEAD"]), "test", state, "");
    }

    fn body(&self) -> String {
        self.hub.pulls().remove(0).body
    }

    async fn forge(&self) -> Box<dyn Forge> {
        let env: Environment = self.hub.env().into_iter().collect();
        connect(&locate(&[], Some(ForgeKind::Github), None, &env).unwrap().unwrap(), &env)
            .await
            .unwrap()
    }

    async fn refresh(
        &self,
        file: Option<&str>,
        publication: Publication,
    ) -> Result<Refreshed, Error> {
        let (forge, repo) = (self.forge().await, Repo::discover(self.folder.path()).await.unwrap());
        refresh(&*forge, &repo, &Scrubber::new(forge.secrets()), self.pr, file, publication).await
    }

    async fn states(&self, file: Option<&str>) -> Vec<State> {
        let refreshed = self.refresh(file, Publication::Stub).await.unwrap();
        refreshed.states().into_iter().map(|(_, state)| state).collect()
    }
}

#[tokio::test]
async fn states_follow_ci_and_later_pushes_in_one_comment() {
    let world = World::new();
    world.ci(Ci::Pending);
    assert_eq!(world.states(Some(&world.file("HEAD"))).await, [Indeterminate, AttestedLocal]);
    world.ci(Ci::Failed);
    assert_eq!(world.states(None).await, [Failed, AttestedLocal]);
    world.ci(Ci::Passed);
    assert_eq!(world.states(None).await, [VerifiedCi, AttestedLocal]);
    world.push("help.txt");
    assert_eq!(world.states(None).await, [VerifiedCi, Stale]);
    assert!(world.body().contains("- [x] TP-1") && world.body().contains("- [ ] TP-2"));
    assert_eq!(world.hub.comments(world.pr).len(), 1);
}

#[tokio::test]
async fn a_second_refresh_writes_nothing() {
    let world = World::new();
    world.hub.review(world.pr, Person::Writer, Verdict::Approve, "Good");
    let first = world.refresh(Some(&world.file("HEAD")), Publication::Full).await.unwrap();
    assert!(
        first
            .to_string()
            .ends_with("posted:no body:changed\n**Body**: EDITED · **Comment**: POSTED")
    );
    let second = world.refresh(None, Publication::Full).await.unwrap().to_string();
    assert!(second.contains("stale:none exceptions:none approval:yes"));
    assert!(second.ends_with("posted:yes body:same\n**Body**: UNCHANGED · **Comment**: SKIPPED"));
}

#[tokio::test]
async fn an_older_claim_with_no_runs_is_judged_by_those_of_the_head() {
    let world = World::new();
    world.push("other.txt");
    world.ci(Ci::Failed);
    assert_eq!(world.states(Some(&world.file("HEAD~"))).await, [Failed, AttestedLocal]);
}

#[tokio::test]
async fn a_claim_outside_the_pull_request_or_unknown_to_git_verifies_nothing() {
    let world = World::new();
    assert_eq!(world.states(Some(&world.file("main"))).await, [Unverified; 2]);
    assert_eq!(world.states(Some(&world.file(&"a1".repeat(20)))).await, [Indeterminate; 2]);
}

#[tokio::test]
async fn a_line_reworded_in_the_body_loses_its_claim_and_a_dropped_one_is_refused() {
    let world = World::new();
    world.states(Some(&world.file("HEAD"))).await;
    world.hub.edit_body(world.pr, &world.body().replace("Helps", "Is secure"));
    assert_eq!(world.states(None).await, [AttestedLocal, Unverified]);
    world.hub.edit_body(world.pr, &world.body().replace("TP-2", "TP-3"));
    assert!(matches!(world.refresh(None, Publication::Stub).await, Err(Error::Plan(_))));
}

#[tokio::test]
async fn only_a_trusted_comment_is_the_record() {
    let world = World::new();
    let unposted = world.refresh(Some(&world.file("HEAD")), Publication::Off).await.unwrap();
    assert_eq!((unposted.comment, world.hub.comments(world.pr).len()), (CommentResult::Off, 0));
    let stub = unposted.summary.record.stub();
    world.hub.add_comment(world.pr, Person::Outsider, &stub);
    assert_eq!(world.states(None).await, [Unverified; 2]);
    world.hub.add_comment(world.pr, Person::Writer, &stub);
    assert_eq!(world.states(None).await, [AttestedLocal; 2]);
    world.hub.add_comment(world.pr, Person::Writer, &stub.replace("out:PASS", "out:FAIL"));
    assert_eq!(world.states(None).await, [Unverified; 2]);
}

#[tokio::test]
async fn an_author_who_cannot_be_checked_erases_no_claim() {
    let world = World::new();
    world.states(Some(&world.file("HEAD"))).await;
    let ours = world.hub.comments(world.pr).remove(0);
    world.hub.add_comment(world.pr, Person::Outsider, &ours.body);
    world.hub.fail("GET", "/permission", Fault::ServerError, usize::MAX);
    assert_eq!(world.states(None).await, [Indeterminate; 2]);
    assert_eq!(world.hub.comments(world.pr)[0], ours);
}

#[tokio::test]
async fn our_text_is_scrubbed_and_a_persons_is_kept() {
    let world = World::new();
    let theirs = format!("Mine  \r\n{}\r\n", world.hub.token());
    world.hub.edit_body(world.pr, &theirs);
    let file = world.file("HEAD").replace("Helps", world.hub.token());
    world.refresh(Some(&file), Publication::Full).await.unwrap();
    let ours = world.body().strip_prefix(&theirs).unwrap().to_owned()
        + &world.hub.comments(world.pr)[0].body;
    assert!(!ours.contains(world.hub.token()));
    assert_eq!(world.states(None).await, [AttestedLocal; 2]);
}

#[tokio::test]
async fn a_malformed_or_full_body_degrades_without_losing_text() {
    let (world, malformed) = (World::new(), "```\nopen");
    world.hub.edit_body(world.pr, malformed);
    let refreshed = world.refresh(Some(PLAN), Publication::Stub).await.unwrap();
    assert_eq!((refreshed.degraded().len(), world.body().as_str()), (1, malformed));
    let wordy = PLAN.replace("Helps", &"y".repeat(200));
    world.hub.edit_body(world.pr, &"x".repeat(splice::BODY_LIMIT - 300));
    world.states(Some(&wordy)).await;
    assert!(world.body().contains("Verified 0/2") && !world.body().contains("TP-1"));
}

#[tokio::test]
async fn a_concurrent_edit_is_taken_in_once_and_never_overwritten() {
    let world = World::new();
    let forge = world.forge().await;
    for (edits, expected) in
        [(1, BodyResult::Edited), (2, BodyResult::Degraded("concurrent edit".into()))]
    {
        let left = Cell::new(edits);
        let edit = |body: &str| {
            if left.get() > 0 {
                world.hub.edit_body(world.pr, &format!("Typed {}", left.replace(left.get() - 1)));
            }
            splice::DRAFT.put(body, &format!("Reason {edits}"))
        };
        assert_eq!(
            edit_body(&*forge, &Scrubber::default(), world.pr, edit).await.unwrap(),
            expected
        );
        assert!(world.body().starts_with("Typed 1"));
    }
}

#[tokio::test]
async fn a_merged_pull_request_keeps_its_evidence() {
    let world = World::new();
    world.hub.merge(world.pr);
    assert!(matches!(world.refresh(Some(PLAN), Publication::Stub).await, Err(Error::NotOpen(..))));
}
