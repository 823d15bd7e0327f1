//! Answers that only GitLab gives.

use devgate_model::forge::PrState;
use devgate_testkit::forge::{Fake, Person, TestForge};
use serde_json::{Value, json};

use crate::world::{World, connect_to, new_pr, text};

/// The fake's latest answer to a path with that end.
fn answered(fake: &Fake, end: &str) -> Value {
    fake.requests().into_iter().rfind(|exchange| exchange.path.ends_with(end)).unwrap().response
}

#[tokio::test]
async fn a_merge_request_with_no_commit_is_passed_over_if_closed_and_awaited_if_open() {
    let fake = Fake::gitlab();
    let world = World::new(&fake).await;
    world.open("work").await;
    let whole = answered(&fake, "/merge_requests");
    let find_beside = async |state| {
        let mut headless = whole.clone();
        (headless["sha"], headless["state"]) = (Value::Null, json!(state));
        fake.answer("/merge_requests", 200, json!([whole, headless]));
        world.forge.find_pr(&new_pr("work").head).await
    };
    assert_eq!(find_beside("closed").await.unwrap().unwrap().state, PrState::Open);
    assert!(find_beside("opened").await.unwrap_err().is_transient());
}

#[tokio::test]
async fn a_page_that_hides_all_its_notes_is_not_the_last() {
    let fake = Fake::gitlab();
    let world = World::new(&fake).await;
    let pr = world.open("work").await.number;
    for _ in 0..200 {
        fake.add_comment(pr, Person::Writer, "[hidden]");
    }
    for body in ["One", "Two"] {
        world.forge.upsert_comment(pr, "<!-- m -->", &text(body)).await.unwrap();
    }
    assert_eq!((fake.comments(pr).len(), world.forge.comments(pr).await.unwrap().len()), (201, 1));
}

#[tokio::test]
async fn a_projects_own_settings_are_obeyed() {
    let fake = Fake::gitlab();
    World::new(&fake).await;
    fake.fork();
    assert!(connect_to(&fake).await.unwrap().repository().parent.is_some());
    let mut project = answered(&fake, "dev%2Fshop");
    (project["mr_default_target_self"], project["archived"]) = (json!(true), json!(true));
    fake.answer("dev%2Fshop", 200, project);
    let forge = connect_to(&fake).await.unwrap();
    assert_eq!((&forge.repository().parent, forge.repository().can_push), (&None, Some(false)));
}
