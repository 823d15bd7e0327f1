//! The sources of CI results that only one forge has.

use devgate_model::forge::CiState::{self, *};
use devgate_model::ids::Commit;
use devgate_testkit::forge::{Ci, Fake, TestForge};
use serde_json::json;

use crate::world::World;

async fn assert_checks(world: &World<'_>, commit: &Commit, expected: &[(&str, CiState)]) {
    let checks = world.forge.checks(commit).await.unwrap();
    let found: Vec<_> = checks.iter().map(|check| (&*check.name, check.state)).collect();
    assert_eq!(found, expected);
}

#[tokio::test]
async fn github_counts_other_apps_and_statuses() {
    let fake = Fake::github();
    let world = World::new(&fake).await;
    let scan = |id: u64, conclusion| {
        json!({ "id": id, "name": "scan", "status": "completed", "conclusion": conclusion,
            "app": { "slug": "scanner" }, "check_suite": { "id": id }, "output": { "summary": "A leak" } })
    };
    fake.answer(
        "/check-runs",
        200,
        json!({ "check_runs": [scan(2, "timed_out"), scan(1, "success")] }),
    );
    fake.answer(
        "/status",
        200,
        json!({ "statuses": [{ "id": 3, "context": "jenkins", "state": "pending" }] }),
    );

    assert_checks(&world, &world.base, &[("scan", Failed), ("jenkins", Pending)]).await;
    let checks = world.forge.checks(&world.base).await.unwrap();
    assert_eq!(world.forge.check_log(&checks[0]).await.unwrap(), "A leak");
    let runs = world.forge.runs(&world.base).await.unwrap();
    assert_eq!(
        runs.iter().map(|run| (run.id, run.state)).collect::<Vec<_>>(),
        [(2, Failed), (3, Pending)]
    );
}

#[tokio::test]
async fn github_reads_jobs_when_check_runs_are_closed_and_waits_for_their_run() {
    let fake = Fake::github();
    let world = World::new(&fake).await;
    fake.set_status(world.base.as_str(), "CI", Ci::Pending, "");
    fake.answer(
        "/check-runs",
        403,
        json!({ "message": "Resource not accessible by personal access token" }),
    );
    let build = json!({ "id": 1, "name": "build", "status": "completed", "conclusion": "success" });
    fake.answer("/jobs", 200, json!({ "jobs": [build] }));
    assert_checks(&world, &world.base, &[("build", Passed), ("CI", Pending)]).await;
}

#[tokio::test]
async fn github_requires_the_checks_of_rulesets_too() {
    let fake = Fake::github();
    let world = World::new(&fake).await;
    fake.require_check("protected");
    let rule = json!({ "type": "required_status_checks", "parameters": { "required_status_checks": [{ "context": "ruled" }] } });
    fake.answer("/rules/branches/main", 200, json!([{ "type": "deletion" }, rule]));
    assert_eq!(
        world.forge.required_checks(&"main".parse().unwrap()).await.unwrap(),
        ["ruled", "protected"]
    );
}

#[tokio::test]
async fn gitlab_follows_merged_results_and_child_pipelines() {
    let fake = Fake::gitlab();
    let world = World::new(&fake).await;
    let (head, merge) = (world.open("work").await.head, "c".repeat(40));
    let pipeline = |id: u64| json!({ "id": id, "sha": merge, "ref": "refs/merge-requests/1/merge", "status": "failed", "web_url": "" });
    fake.answer("/merge_requests/1", 200, json!({ "iid": 1, "head_pipeline": pipeline(8) }));
    fake.answer(
        "/8/jobs",
        200,
        json!([{ "id": 1, "name": "optional", "status": "failed", "allow_failure": true }]),
    );
    fake.answer("/8/bridges", 200, json!([{ "id": 2, "name": "child", "status": "failed", "downstream_pipeline": pipeline(9) }]));
    fake.answer("/9/jobs", 200, json!([{ "id": 3, "name": "test", "status": "failed" }]));

    fake.answer(&merge, 200, json!({ "parent_ids": [world.base, "an older head"] }));
    assert_checks(&world, &head, &[]).await;
    fake.answer(&merge, 200, json!({ "parent_ids": [world.base, head] }));
    assert_checks(&world, &head, &[("optional", Skipped), ("test", Failed), ("child", Failed)])
        .await;
}

/// The base's only pipeline has that status, and a child, pipeline 9, that is `child`.
fn pipeline_with_child(fake: &Fake, base: &Commit, status: &str, child: &str) {
    let pipeline = |id: u64, status, source| json!({ "id": id, "project_id": 71, "sha": base, "ref": "main", "source": source, "status": status, "web_url": "" });
    fake.answer(
        "/pipelines",
        200,
        json!([pipeline(8, status, "push"), pipeline(7, "failed", "duo_workflow")]),
    );
    let trigger = json!({ "id": 2, "name": "child", "status": "success", "allow_failure": null,
        "downstream_pipeline": pipeline(9, child, "parent_pipeline") });
    fake.answer("/8/bridges", 200, json!([trigger]));
    fake.answer("/8/jobs", 200, json!([]));
}

#[tokio::test]
async fn gitlab_waits_for_a_child_pipeline_that_its_trigger_does_not_wait_for() {
    let fake = Fake::gitlab();
    let world = World::new(&fake).await;
    fake.answer("/9/jobs", 200, json!([{ "id": 3, "name": "test", "status": "failed" }]));
    for (child, expected) in [
        ("running", &[("child", Pending)][..]),
        ("failed", &[("test", Failed), ("child", Failed)]),
        ("success", &[("child", Passed)]),
        ("manual", &[("child", Passed)]),
    ] {
        pipeline_with_child(&fake, &world.base, "success", child);
        assert_checks(&world, &world.base, expected).await;
    }
}

#[tokio::test]
async fn gitlab_awaits_a_manual_job_only_once_the_others_have_ended() {
    let fake = Fake::gitlab();
    let world = World::new(&fake).await;
    for (status, deploy) in [("running", Pending), ("manual", AwaitingApproval)] {
        pipeline_with_child(&fake, &world.base, status, "success");
        fake.answer("/8/jobs", 200, json!([{ "id": 1, "name": "deploy", "status": "manual" }]));
        assert_checks(&world, &world.base, &[("deploy", deploy), ("child", Passed)]).await;
    }
}

#[tokio::test]
async fn gitlab_says_why_a_pipeline_with_no_failed_job_has_failed() {
    let fake = Fake::gitlab();
    let world = World::new(&fake).await;
    pipeline_with_child(&fake, &world.base, "failed", "success");
    let status = |name, pipeline: u64| json!({ "name": name, "status": "failed", "pipeline_id": pipeline, "description": "3 tests failed" });
    fake.answer("/statuses", 200, json!([status("jenkins", 8), status("replaced", 6)]));
    for (yaml_errors, name, log) in
        [(None, "jenkins", "3 tests failed"), (Some("no script"), "configuration", "no script")]
    {
        fake.answer("/pipelines/8", 200, json!({ "yaml_errors": yaml_errors }));
        assert_checks(&world, &world.base, &[("child", Passed), (name, Failed)]).await;
        let checks = world.forge.checks(&world.base).await.unwrap();
        assert_eq!(world.forge.check_log(&checks[1]).await.unwrap(), log);
    }
}
