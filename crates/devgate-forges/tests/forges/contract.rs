//! What every forge must do.

use devgate_forges::{CiConfig, CiWait, Environment, ErrorKind, NewPr, probe};
use devgate_model::forge::{CiState, CiStatus, PrState, ThreadKind, Visibility};
use devgate_testkit::forge::{Ci, Fake, Gitea, Person, TestForge, TestTracker, Verdict};
use serde_json::json;

use crate::trackers;
use crate::world::{World, connect_to, new_pr, text};

const MARKER: &str = "<!-- devflow:evidence";

#[tokio::test]
async fn github() {
    contract(&World::new(&Fake::github()).await).await;
}

#[tokio::test]
#[ignore = "needs GitHub's API descriptions"]
async fn github_as_its_own_descriptions_have_it() {
    let fake = Fake::github();
    contract(&World::new(&fake).await).await;
    fake.assert_valid_github_traffic();
}

#[tokio::test]
async fn gitlab() {
    contract(&World::new(&Fake::gitlab()).await).await;
}

#[tokio::test]
#[ignore = "needs gitea"]
async fn gitea() {
    let gitea = Gitea::start();
    let world = World::new(&gitea).await;
    let found = probe(&[gitea.remote_url()], None, &Environment::default()).await.unwrap();
    assert_eq!((&*found.kind.to_string(), &*found.repository), (gitea.kind(), "dev/shop"));
    contract(&world).await;
    every_page_of_statuses_is_read(&world).await;
    an_actions_job_gives_its_log(&world, &gitea).await;
    a_renamed_and_archived_repository_is_known_as_such(&gitea).await;
}

async fn contract(world: &World<'_>) {
    the_repository_and_the_user_are_known(world).await;
    a_branch_gets_one_pull_request(world).await;
    edits_keep_the_draft_state_and_a_persons_text(world).await;
    a_new_title_keeps_a_draft(world).await;
    a_file_is_stored_once(world).await;
    one_comment_is_kept_up_to_date(world).await;
    feedback_is_read_and_answered_once(world).await;
    only_a_writers_latest_review_approves(world).await;
    ci_is_judged_on_the_pushed_commit(world).await;
    trackers::contract(world.remote, world.forge.tracker()).await;
    ended_pull_requests_are_found(world).await;
}

async fn the_repository_and_the_user_are_known(World { forge, .. }: &World<'_>) {
    let repository = forge.repository();
    assert_eq!(repository.default_branch, "main".parse().ok());
    assert_eq!((repository.visibility, repository.can_push), (Visibility::Public, Some(true)));
    assert_eq!(forge.viewer().await.unwrap(), "dev");
    for (login, can_write) in
        [("writer", true), ("outsider", false), ("nobody", false), ("", false)]
    {
        assert_eq!(forge.can_write(login).await.unwrap(), can_write, "{login}");
    }
    assert_eq!(forge.pr(999).await.unwrap_err().kind(), ErrorKind::NotFound);
}

async fn a_new_title_keeps_a_draft(world @ World { forge, .. }: &World<'_>) {
    let number = world.open("retitled").await.number;
    forge.set_draft(number, true).await.unwrap();
    forge.set_title(number, &text("feat: more")).await.unwrap();
    let pr = forge.pr(number).await.unwrap();
    assert_eq!((&*pr.title, pr.draft), ("feat: more", true));
}

async fn a_file_is_stored_once(world @ World { forge, remote, .. }: &World<'_>) {
    let number = world.open("illustrated").await.number;
    let (name, image) = ("the \"new\" página.png", b"\x89PNG\r\n\x1a\n\0--\r\n");
    let Some(url) = forge.attach(number, name, image).await.unwrap() else {
        return assert_eq!(remote.kind(), "github");
    };
    remote.edit_body(number, &format!("![The page]({url})"));
    assert_eq!(forge.attach(number, name, image).await.unwrap().unwrap(), url);
    assert_ne!(forge.attach(number, name, b"another").await.unwrap().unwrap(), url);
    if remote.as_fake().is_none() {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        assert_eq!(client.get(url).send().await.unwrap().bytes().await.unwrap(), &image[..]);
    }
}

async fn a_branch_gets_one_pull_request(world @ World { forge, remote, .. }: &World<'_>) {
    let head = world.push("fix/日本+#1", "a.txt", "one");
    remote.add_issue("Has the label", "", &["agent"]);
    let (labels, reviewers) = (vec!["agent".into()], vec!["@writer".into(), "dev".into()]);
    let new = NewPr { labels, reviewers, ..new_pr("fix/日本+#1") };
    assert_eq!(forge.find_pr(&new.head).await.unwrap(), None);

    let opened = forge.open_pr(&new).await.unwrap();
    let again = forge.open_pr(&NewPr { reviewers: vec!["nobody".into()], ..new }).await.unwrap();

    assert_eq!(
        (opened.warnings, again.warnings.len(), again.pr.number),
        (vec![], 1, opened.pr.number)
    );
    let (pr, pulls) = (opened.pr, remote.pulls());
    assert_eq!(
        (&pr.head, &*pr.title, &*pr.author, pr.from_fork),
        (&head, "fix: 日本語", "dev", false)
    );
    assert_eq!(
        (pulls.len(), &*pulls[0].labels.concat(), &*pulls[0].reviewers.concat()),
        (1, "agent", "writer")
    );
    assert_eq!(world.fetch(&remote.remote_url(), &forge.head_ref(pr.number)), head.as_str());
}

async fn edits_keep_the_draft_state_and_a_persons_text(
    world @ World { forge, remote, .. }: &World<'_>,
) {
    world.push("edits", "a.txt", "one");
    let number = forge.open_pr(&NewPr { draft: true, ..new_pr("edits") }).await.unwrap().pr.number;
    remote.edit_body(number, "Mine\r\n/close");
    let body = format!("{}\r\n\r\nBlock", forge.pr(number).await.unwrap().body);
    forge.set_body(number, &text(&body)).await.unwrap();

    let (pr, title) = (forge.pr(number).await.unwrap(), new_pr("edits").title);
    assert_eq!((pr.draft, &*pr.title), (true, title.as_str()));
    for draft in [false, false, true] {
        assert_eq!(forge.set_draft(number, draft).await.unwrap().draft, draft);
        let pr = forge.pr(number).await.unwrap();
        assert_eq!((pr.draft, pr.state, &*pr.title), (draft, PrState::Open, title.as_str()));
        assert_eq!(pr.body, "Mine\r\n/close\r\n\r\nBlock");
    }
}

async fn one_comment_is_kept_up_to_date(world @ World { forge, remote, .. }: &World<'_>) {
    let pr = world.open("comments").await.number;
    let version = |head: u8| format!("{MARKER} head:{head} -->\n/close");
    remote.add_comment(pr, Person::Outsider, &version(0));
    for _ in 0..105 {
        remote.add_comment(pr, Person::Writer, "Chatter");
    }
    for head in [1, 1, 2] {
        forge.upsert_comment(pr, MARKER, &text(&version(head))).await.unwrap();
    }
    let all = forge.comments(pr).await.unwrap();
    assert_eq!((all.len(), &all[0].body, &all[106].body), (107, &version(0), &version(2)));

    remote.add_comment(pr, Person::Dev, &version(2));
    forge.upsert_comment(pr, MARKER, &text(&version(3))).await.unwrap();
    assert_eq!(remote.comments(pr).iter().filter(|note| note.author == "dev").count(), 1);
    assert_eq!(forge.pr(pr).await.unwrap().state, PrState::Open);
}

async fn feedback_is_read_and_answered_once(world @ World { forge, remote, .. }: &World<'_>) {
    let pr = world.open("feedback").await.number;
    remote.comment_on_line(pr, Person::Writer, "a.txt", 1, "Rename");
    remote.review(pr, Person::Writer, Verdict::RequestChanges, "Needs a test");
    remote.add_comment(pr, Person::Outsider, "Me too");
    let threads = forge.feedback(pr).await.unwrap();
    let said: Vec<_> =
        threads.iter().map(|t| (&*t.comments[0].author, &*t.comments[0].body)).collect();
    assert_eq!(said, [("writer", "Rename"), ("writer", "Needs a test"), ("outsider", "Me too")]);
    assert_eq!(threads[0].kind, ThreadKind::Inline { path: "a.txt".into(), line: Some(1) });

    for thread in threads.iter().chain(&threads) {
        forge
            .reply(pr, thread, &format!("<!-- re:{} -->", thread.id), &text("Done\n/close"))
            .await
            .unwrap();
    }

    // A late write has answered each thread again.
    let twin = |thread: usize| format!("Done\n/close\n\n<!-- re:{} -->", threads[thread].id);
    remote.add_comment(pr, Person::Dev, &twin(1));
    remote.comment_on_line(pr, Person::Dev, "a.txt", 1, &twin(0));
    for thread in &threads {
        forge
            .reply(pr, thread, &format!("<!-- re:{} -->", thread.id), &text("Other"))
            .await
            .unwrap();
    }

    let inline = forge.feedback(pr).await.unwrap().remove(0);
    assert_eq!(
        (&inline.id, inline.comments.len(), &*inline.comments[1].author),
        (&threads[0].id, 2, "dev")
    );
    assert_eq!((remote.line_comments(pr).len(), remote.comments(pr).len()), (2, 3));
    assert_eq!(forge.pr(pr).await.unwrap().state, PrState::Open);
}

async fn only_a_writers_latest_review_approves(world @ World { forge, remote, .. }: &World<'_>) {
    let pr = world.open("approval").await;
    for (person, verdict, is_approved) in [
        (Person::Outsider, Verdict::Approve, false),
        (Person::Writer, Verdict::Approve, true),
        (Person::Writer, Verdict::RequestChanges, false),
    ] {
        remote.review(pr.number, person, verdict, "So");
        assert_eq!(forge.is_approved(&pr).await.unwrap(), is_approved, "{person:?} {verdict:?}");
    }
}

async fn ci_is_judged_on_the_pushed_commit(world @ World { forge, remote, base, .. }: &World<'_>) {
    let pr = world.open("ci").await;
    let none = world
        .wait(CiWait { config: CiConfig::Absent, ..world.ci_wait(&pr) }, |_| panic!("waited"))
        .await;
    assert_eq!(none.status, CiStatus::NoCi);

    remote.set_status(base.as_str(), "lint", Ci::Failed, "old");
    let fail_late = |poll| {
        for name in ["lint", "test"].into_iter().filter(|_| poll == 3) {
            remote.set_status(pr.head.as_str(), name, Ci::Failed, &format!("{name}: boom"));
        }
    };
    let mut failures = world.wait(world.ci_wait(&pr), fail_late).await.failures;
    failures.sort_by_key(|failure| failure.name.clone());
    let failures: Vec<_> =
        failures.iter().map(|failure| (&*failure.log, failure.fails_on_base)).collect();
    assert_eq!(failures, [("lint: boom", true), ("test: boom", false)]);

    let fixed = world.push("ci", "a.txt", "fixed");
    let set = |name, state| remote.set_status(fixed.as_str(), name, state, "");
    set("lint", Ci::Passed);
    set("test", Ci::Cancelled);
    set("test", Ci::Pending);
    let wait = CiWait {
        commit: fixed.clone(),
        previous_head: Some(pr.head.clone()),
        ..world.ci_wait(&pr)
    };
    let pass_late = |poll| {
        if poll == 2 {
            set("test", Ci::Passed);
        }
    };
    let result = world.wait(wait, pass_late).await;
    assert_eq!((result.status, result.checks.len()), (CiStatus::Passing, 2));
    let runs = forge.runs(&fixed).await.unwrap();
    let home = &forge.repository().web_url;
    assert!(
        !runs.is_empty()
            && runs.iter().all(|run| run.state == CiState::Passed && run.url.starts_with(home))
    );
}

async fn ended_pull_requests_are_found(world @ World { forge, remote, .. }: &World<'_>) {
    let closed = world.open("ended").await;
    remote.close(closed.number);
    let state = async || forge.find_pr(&closed.head_branch).await.unwrap().unwrap().state;
    assert_eq!(state().await, PrState::Closed);

    let second = forge.open_pr(&new_pr("ended")).await.unwrap().pr;
    assert_eq!(state().await, PrState::Open);
    remote.merge(second.number);
    assert_eq!(state().await, PrState::Merged);
    assert_eq!(forge.merged_titles(30).await.unwrap(), ["fix: 日本語"]);

    remote.require_check("test");
    let required = forge.required_checks(&second.base_branch).await.unwrap();
    assert_eq!(required.concat(), if remote.kind() == "gitlab" { "" } else { "test" });
}

async fn every_page_of_statuses_is_read(world: &World<'_>) {
    let commit = world.push("many", "a.txt", "many");
    for job in 0..53 {
        world.remote.set_status(commit.as_str(), &format!("job {job}"), Ci::Passed, "");
    }
    assert_eq!(world.forge.checks(&commit).await.unwrap().len(), 53);
}

async fn an_actions_job_gives_its_log(world: &World<'_>, gitea: &Gitea) {
    let workflow =
        "{name: CI, on: pull_request, jobs: {test: {runs-on: ubuntu-latest, steps: [{run: x}]}}}";
    world.push("actions", ".gitea/workflows/ci.yml", workflow);
    let pr = world.forge.open_pr(&new_pr("actions")).await.unwrap().pr;
    gitea.finish_job(false, "compiling\nerror: boom");
    assert_eq!(
        world.wait(world.ci_wait(&pr), drop).await.failures[0].log,
        "compiling\nerror: boom"
    );
}

async fn a_renamed_and_archived_repository_is_known_as_such(gitea: &Gitea) {
    gitea.api(
        Person::Dev,
        "PATCH",
        "",
        json!({ "name": "store", "private": true, "archived": true }),
    );
    let forge = connect_to(gitea).await.unwrap();
    assert_eq!(forge.repository().path, "dev/store");
    assert_eq!(forge.tracker().fetch("1").await.unwrap().title, "Has the label");
    assert!(forge.ensure_can_push().unwrap_err().to_string().contains("archived"));
}
