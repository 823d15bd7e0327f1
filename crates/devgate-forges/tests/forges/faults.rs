//! Forges that fail, and setups that only a fake can show.

use devgate_forges::{ErrorKind, NewPr, wait_for_ci};
use devgate_model::forge::CiStatus;
use devgate_testkit::forge::{Ci, Fake, Fault, Person, TestForge, TestTracker};

use crate::world::{World, connect_to, new_pr, text};

fn fakes() -> [Fake; 2] {
    [Fake::github(), Fake::gitlab()]
}

#[tokio::test]
async fn a_dropped_connection_duplicates_nothing() {
    for fake in fakes() {
        let world = World::new(&fake).await;
        let drop_next = || fake.fail("POST", "", Fault::DropAfter, 1);
        drop_next();
        let pr = world.open("work").await.number;
        fake.comment_on_line(pr, Person::Writer, "a.txt", 1, "Why?");
        drop_next();
        world.forge.upsert_comment(pr, "<!-- m -->", &text("Evidence")).await.unwrap();
        let thread = world.forge.feedback(pr).await.unwrap().remove(0);
        fake.fail(
            "POST",
            if fake.kind() == "github" { "/replies" } else { "" },
            Fault::DropAfter,
            1,
        );
        world.forge.reply(pr, &thread, "<!-- r -->", &text("Because")).await.unwrap();
        assert_eq!(
            (fake.pulls().len(), fake.comments(pr).len(), fake.line_comments(pr).len()),
            (1, 1, 2)
        );
    }
}

#[tokio::test]
async fn a_run_killed_while_opening_finds_its_pull_request() {
    for fake in fakes() {
        let (world, new) = (World::new(&fake).await, new_pr("work"));
        world.push("work", "a.txt", "one");
        fake.fail("POST", "", Fault::HangAfter, 1);
        let made = async {
            while fake.pulls().is_empty() {
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
            }
        };
        tokio::select! {
            _ = world.forge.open_pr(&new) => panic!("the forge answered"),
            () = made => {}
        }
        connect_to(&fake).await.unwrap().open_pr(&new).await.unwrap();
        assert_eq!(fake.requests().iter().filter(|request| request.method == "POST").count(), 1);
    }
}

#[tokio::test]
async fn a_server_error_and_a_rate_limit_are_waited_out() {
    for fake in fakes() {
        let world = World::new(&fake).await;
        fake.fail("GET", "", Fault::ServerError, 1);
        fake.fail("POST", "", Fault::RateLimit, 1);
        fake.fail("POST", "", Fault::ServerError, 1);
        world.open("work").await;
        assert_eq!(fake.pulls().len(), 1);
    }
}

#[tokio::test]
async fn a_lookup_that_keeps_failing_is_a_transient_error_and_creates_nothing() {
    let fake = Fake::github();
    let world = World::new(&fake).await;
    world.push("work", "a.txt", "one");
    fake.fail("GET", "", Fault::ServerError, usize::MAX);
    assert!(world.forge.open_pr(&new_pr("work")).await.err().unwrap().is_transient());
    assert_eq!(fake.pulls(), []);
}

#[tokio::test]
async fn a_bad_token_and_missing_rights_are_named() {
    for fake in fakes() {
        fake.deny_push();
        let world = World::new(&fake).await;
        assert!(world.forge.ensure_can_push().unwrap_err().to_string().contains("no push rights"));
        assert_eq!(world.forge.secrets(), [fake.token()]);
        let pr = world.open("work").await;

        fake.revoke_token();
        let error = connect_to(&fake).await.err().unwrap();
        let message = error.to_string();
        assert_eq!((error.kind(), error.is_transient()), (ErrorKind::BadToken, false));
        assert!(
            message.contains("_TOKEN is wrong") && !message.contains(fake.token()),
            "{message}"
        );
        assert!(wait_for_ci(&*world.forge, &world.ci_wait(&pr), |_| ()).await.is_err());
    }
}

#[tokio::test]
async fn an_actions_token_finds_its_own_comments() {
    let fake = Fake::github();
    fake.use_job_token();
    let world = World::new(&fake).await;
    world.forge.ensure_can_push().unwrap();
    let pr = world.open("work").await.number;
    fake.comment_on_line(pr, Person::Writer, "a.txt", 1, "Why?");
    let thread = world.forge.feedback(pr).await.unwrap().remove(0);
    for body in ["One", "Two"] {
        world.forge.upsert_comment(pr, "<!-- m -->", &text(body)).await.unwrap();
        world.forge.reply(pr, &thread, "<!-- r -->", &text(body)).await.unwrap();
    }
    assert_eq!((fake.comments(pr).len(), fake.line_comments(pr).len()), (1, 2));
}

#[tokio::test]
async fn a_rate_limit_of_graphql_is_waited_out() {
    let fake = Fake::github();
    let world = World::new(&fake).await;
    let pr = world.open("work").await.number;
    fake.fail("POST", "/graphql", Fault::RateLimit, 1);
    assert!(world.forge.set_draft(pr, true).await.unwrap().draft);
}

#[tokio::test]
async fn a_plan_without_drafts_gets_its_pull_request_and_a_warning() {
    let fake = Fake::github();
    let world = World::new(&fake).await;
    world.push("work", "a.txt", "one");
    fake.deny_drafts();
    let opened = world.forge.open_pr(&NewPr { draft: true, ..new_pr("work") }).await.unwrap();
    assert_eq!(opened.warnings, ["the pull request could not be opened as a draft"]);
}

#[tokio::test]
async fn a_server_that_has_moved_is_named_and_gets_no_token() {
    let (old, new) = (Fake::gitlab(), Fake::gitlab());
    old.answer("/user", 301, format!("{}/api/v4/user", new.url()).into());
    let error = connect_to(&old).await.err().unwrap().to_string();
    assert!(error.contains(&format!("has moved to {};", new.url())), "{error}");
    assert!(new.requests().is_empty());
}

#[tokio::test]
async fn a_conflict_is_seen() {
    for fake in fakes() {
        let world = World::new(&fake).await;
        let pr = world.open("work").await;
        world.push("main", "a.txt", "other");
        assert_eq!(
            (pr.conflicts, world.forge.pr(pr.number).await.unwrap().conflicts),
            (false, true)
        );
    }
}

#[tokio::test]
async fn polling_is_conditional_and_the_log_store_gets_no_token() {
    let fake = Fake::github();
    let world = World::new(&fake).await;
    let pr = world.open("work").await;
    let set = |state| fake.set_status(pr.head.as_str(), "test", state, "boom");
    set(Ci::Pending);
    let after_poll = |poll| {
        if poll == 2 {
            assert!(fake.requests().iter().rev().take(4).all(|request| request.status == 304));
            set(Ci::Failed);
        }
    };
    assert_eq!(world.wait(world.ci_wait(&pr), after_poll).await.status, CiStatus::Failing);
    let stored = fake.requests().into_iter().find(|request| request.path.starts_with("/storage/"));
    assert_eq!(stored.unwrap().authorization, None);
}
