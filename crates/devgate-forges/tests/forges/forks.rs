//! A user who may push only to their fork.

use std::time::Duration;

use devgate_forges::NewPr;
use devgate_model::forge::{CiReason, CiState, CiStatus};
use devgate_testkit::forge::{Ci, Fake, Gitea, Person, TestForge, Verdict};
use serde_json::{Value, json};

use crate::world::{World, connect_to, new_pr, text};

const WORKFLOW_FILE: &str = ".gitea/workflows/ci.yml";

/// The second job is blocked until the first has ended.
const WORKFLOW: &str = "{name: CI, on: pull_request, jobs: {
    test: {runs-on: ubuntu-latest, steps: [{run: x}]},
    then: {runs-on: ubuntu-latest, steps: [{run: x}], needs: test}}}";

async fn forked(remote: &dyn TestForge) -> World<'_> {
    let mut world = World::new(remote).await;
    remote.add_issue("Upstream's", "", &[]);
    remote.fork();
    world.forge = connect_to(remote).await.unwrap();
    world
}

#[tokio::test]
async fn fakes() {
    for fake in [Fake::github(), Fake::gitlab()] {
        let world = forked(&fake).await;
        the_pull_request_is_the_parents(&world).await;
        let pr = world.open("held").await;
        fake.set_status(pr.head.as_str(), "test", Ci::AwaitingApproval, "");
        let result = world.wait(world.ci_wait(&pr), |_| panic!("waited")).await;
        assert_eq!(result.reason, Some(CiReason::AwaitingApproval));
    }
}

#[tokio::test]
#[ignore = "needs GitHub's API descriptions"]
async fn github_as_its_own_descriptions_have_it() {
    let fake = Fake::github();
    the_pull_request_is_the_parents(&forked(&fake).await).await;
    fake.assert_valid_github_traffic();
}

#[tokio::test]
#[ignore = "needs gitea"]
async fn gitea() {
    let gitea = Gitea::start();
    let world = forked(&gitea).await;
    the_pull_request_is_the_parents(&world).await;
    other_peoples_pull_requests_are_no_obstacle(&world, &gitea).await;
    a_run_that_awaits_approval_is_not_waited_for(&world).await;
    a_log_is_read_without_owning_the_repository(&world, &gitea).await;
}

#[tokio::test]
async fn a_github_app_opens_one_without_edits_by_maintainers() {
    let fake = Fake::github();
    fake.use_job_token();
    assert!(forked(&fake).await.open("work").await.from_fork);
}

async fn the_pull_request_is_the_parents(world @ World { forge, remote, .. }: &World<'_>) {
    forge.ensure_can_push().unwrap();
    assert_eq!(forge.tracker().fetch("1").await.unwrap().title, "Upstream's");
    let filed = forge.tracker().create(&text("Task"), &text("Body"), "<!-- i -->").await.unwrap();
    assert_eq!(remote.issues()[1].id, filed.id);

    world.push("work", "a.txt", "one");
    let pr = forge.open_pr(&NewPr { draft: true, ..new_pr("work") }).await.unwrap().pr;
    let parent = forge.repository().parent.as_ref().unwrap();
    assert_eq!((pr.from_fork, pr.head_repository.as_deref()), (true, Some("dev/shop")));
    assert_eq!(forge.find_pr(&pr.head_branch).await.unwrap().unwrap().number, pr.number);
    assert_eq!(world.fetch(&parent.clone_url, &forge.head_ref(pr.number)), pr.head.as_str());

    forge.set_body(pr.number, &text("Edited")).await.unwrap();
    let edited = forge.set_draft(pr.number, false).await.unwrap();
    assert_eq!((pr.draft, edited.draft, &*edited.body), (true, false, "Edited"));
    for body in ["One", "Two"] {
        forge.upsert_comment(pr.number, "<!-- m -->", &text(body)).await.unwrap();
    }
    assert_eq!(remote.comments(pr.number).len(), 1);

    remote.review(pr.number, Person::Writer, Verdict::Approve, "Fine");
    assert!(forge.is_approved(&pr).await.unwrap());
    for (login, can_write) in
        [("writer", true), ("outsider", false), ("dev", false), ("nobody", false)]
    {
        assert_eq!(forge.can_write(login).await.unwrap(), can_write, "{login}");
    }

    remote.set_status(pr.head.as_str(), "test", Ci::Failed, "boom");
    let result = world.wait(world.ci_wait(&pr), drop).await;
    assert_eq!((result.status, &*result.failures[0].log), (CiStatus::Failing, "boom"));
}

/// Gitea cannot list by branch, so each of them is read.
async fn other_peoples_pull_requests_are_no_obstacle(world: &World<'_>, gitea: &Gitea) {
    let ours = world.forge.find_pr(&new_pr("work").head).await.unwrap().unwrap();
    let outsider = |method, path: &str, body| {
        gitea
            .try_api(Person::Outsider, method, &format!("/repos/outsider/shop{path}"), body)
            .unwrap()
    };
    gitea.api(Person::Outsider, "POST", "forks", json!({}));
    for head in ["work", "gone", "-odd"] {
        let file = json!({ "content": "eA==", "branch": "main", "new_branch": head });
        outsider("POST", "/contents/b.txt", file);
        let pull = json!({ "title": "Theirs", "base": "main", "head": format!("outsider:{head}") });
        gitea.api(Person::Outsider, "POST", "pulls", pull);
    }
    for deleted in ["/branches/gone", ""] {
        outsider("DELETE", deleted, Value::Null);
        let found = world.forge.prs_from(&ours.head_branch).await.unwrap();
        assert_eq!(found.iter().map(|pr| pr.number).collect::<Vec<_>>(), [ours.number]);
    }
}

async fn a_run_that_awaits_approval_is_not_waited_for(world: &World<'_>) {
    world.push("held", WORKFLOW_FILE, WORKFLOW);
    let pr = world.forge.open_pr(&new_pr("held")).await.unwrap().pr;
    let result = world.wait(world.ci_wait(&pr), drop).await;
    assert_eq!(result.reason, Some(CiReason::AwaitingApproval));
}

async fn a_log_is_read_without_owning_the_repository(world: &World<'_>, gitea: &Gitea) {
    gitea.api(Person::Writer, "PUT", "collaborators/dev", json!({ "permission": "write" }));
    world.push("failing", WORKFLOW_FILE, WORKFLOW);
    let pr = world.forge.open_pr(&new_pr("failing")).await.unwrap().pr;
    let read_until = async |state| loop {
        let checks = world.forge.checks(&pr.head).await.unwrap();
        assert!(checks.iter().all(|check| check.state != CiState::AwaitingApproval), "{checks:?}");
        match checks.iter().find(|check| check.state == state) {
            Some(check) if checks.len() == 2 => break check.clone(),
            _ => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    };
    let soon = async |state| tokio::time::timeout(Duration::from_secs(90), read_until(state)).await;
    soon(CiState::Pending).await.unwrap();
    gitea.finish_job(false, "boom");
    let failed = soon(CiState::Failed).await.unwrap();
    assert_eq!(world.forge.check_log(&failed).await.unwrap(), "boom");

    gitea.api(Person::Writer, "PATCH", "", json!({ "private": true }));
    let error = world.forge.check_log(&failed).await.unwrap_err();
    assert!(error.to_string().contains("only to the repository's owners"), "{error}");
}
