//! A killed run's write that the service completes only after the resumed run has looked for it.

use std::fmt::Debug;
use std::time::Duration;

use devgate_forges::{Result, Tracker};
use devgate_testkit::forge::{Fake, Fault, Person, TestForge, TestTracker};

use crate::trackers;
use crate::world::{World, new_pr, text};

const MARKER: &str = "<!-- m -->";

/// Drops `write` once the service holds its request.
async fn kill<T>(fake: &Fake, target: &str, write: impl Future<Output = T>) {
    let held = || fake.requests().iter().filter(|request| request.status == 504).count();
    let before = held();
    fake.fail("POST", target, Fault::Late, 1);
    let is_held = async {
        while held() == before {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        _ = write => panic!("the service answered"),
        () = is_held => {}
    }
}

async fn kill_and_resume<T: Debug>(
    fake: &Fake,
    target: &str,
    write: impl AsyncFn() -> Result<T>,
) -> T {
    kill(fake, target, write()).await;
    write().await.unwrap()
}

async fn one_issue_with_one_comment(fake: &Fake, tracker: &dyn Tracker) {
    let (title, body, is_linear) = (text("Task"), text("Body"), fake.kind() == "linear");
    let [creates, comments] = if is_linear { ["issueCreate", "commentCreate"] } else { ["", ""] };
    let create = async || tracker.create(&title, &body, MARKER).await;
    let issue = kill_and_resume(fake, creates, create).await;
    kill_and_resume(fake, comments, async || tracker.comment(&issue.id, &body, MARKER).await).await;

    let mut issues = fake.issues();
    assert_eq!(issues.len(), if is_linear { 1 } else { 2 });
    issues.retain(|issue| issue.is_open);
    assert_eq!((issues.len(), &issues[0].id, issues[0].comments.len()), (1, &issue.id, 1));
}

#[tokio::test]
async fn one_issue_stays_open() {
    for fake in [Fake::github(), Fake::gitlab()] {
        one_issue_with_one_comment(&fake, World::new(&fake).await.forge.tracker()).await;
    }
    for fake in trackers::fakes() {
        // Neither of the two is in Jira's index when the run looks again.
        fake.stall_search();
        one_issue_with_one_comment(&fake, &*trackers::open(&fake, None).unwrap()).await;
    }
}

#[tokio::test]
async fn jira_finds_an_issue_that_its_search_does_not_show_yet() {
    for fake in [Fake::jira_cloud(), Fake::jira_data_center()] {
        let tracker = trackers::open(&fake, None).unwrap();
        fake.add_issue("Indexed", "", &[]);
        fake.stall_search();
        fake.add_issue("Not ours", MARKER, &[]);
        let hidden = fake.add_issue("Hidden", "", &[]);
        fake.answer(&hidden, 404, serde_json::json!({}));
        for _ in 0..2 {
            let issue = tracker.create(&text("Task"), &text("Body"), MARKER).await.unwrap();
            assert_eq!((&*issue.id, fake.issues().len()), ("SHOP-4", 4));
        }
    }
}

#[tokio::test]
async fn a_twin_that_cannot_be_closed_does_not_fail_the_run() {
    let fake = Fake::jira_cloud();
    let (tracker, words) = (trackers::open(&fake, None).unwrap(), text("Task"));
    fake.answer("/transitions", 403, serde_json::json!({}));
    let create = async || tracker.create(&words, &words, MARKER).await;
    assert_eq!(kill_and_resume(&fake, "", create).await.id, "SHOP-1");
}

#[tokio::test]
async fn one_pull_request_comment_and_reply_stay() {
    for (fake, comments, replies) in
        [(Fake::github(), "/comments", "/replies"), (Fake::gitlab(), "/notes", "/notes")]
    {
        let world = World::new(&fake).await;
        let (forge, new, words) = (&world.forge, new_pr("work"), text("Done"));
        world.push("work", "a.txt", "one");
        let pr =
            kill_and_resume(&fake, "", async || Ok(forge.open_pr(&new).await?.pr)).await.number;
        assert_eq!(fake.pulls().len(), 1);

        kill(&fake, comments, forge.upsert_comment(pr, MARKER, &text("Earlier"))).await;
        forge.upsert_comment(pr, MARKER, &words).await.unwrap();
        let bodies: Vec<_> = fake.comments(pr).into_iter().map(|note| note.body).collect();
        assert_eq!(bodies, [format!("Done\n\n{MARKER}")]);

        fake.comment_on_line(pr, Person::Writer, "a.txt", 1, "Why?");
        fake.add_comment(pr, Person::Writer, "And how?");
        for (asked, target) in [("Why?", replies), ("And how?", comments)] {
            let threads = forge.feedback(pr).await.unwrap();
            let thread = threads.iter().find(|thread| thread.comments[0].body == asked).unwrap();
            let marker = format!("<!-- {asked} -->");
            kill_and_resume(&fake, target, async || forge.reply(pr, thread, &marker, &words).await)
                .await;
        }
        assert_eq!((fake.line_comments(pr).len(), fake.comments(pr).len()), (2, 3));
    }
}
