//! What every tracker must do. The forges' contract runs it for their own issues.

use devgate_forges::{Environment, ErrorKind, Result, Tracker, TrackerSettings, open_tracker};
use devgate_testkit::forge::{Fake, Fault, PROJECT_KEY, Person, TestTracker};
use serde_json::json;

use crate::world::text;

const MARKER: &str = "<!-- devgate:run-1 -->";

pub fn open(fake: &Fake, site: Option<&str>) -> Result<Box<dyn Tracker>> {
    let settings = TrackerSettings { provider: fake.kind(), site, key: Some(PROJECT_KEY) };
    open_tracker(settings, &Environment::from_iter(fake.env()))
}

pub fn fakes() -> [Fake; 3] {
    [Fake::jira_cloud(), Fake::jira_data_center(), Fake::linear()]
}

#[tokio::test]
async fn jira_and_linear_keep_the_contract() {
    for fake in fakes() {
        contract(&fake, &*open(&fake, None).unwrap()).await;
    }
}

pub async fn contract(remote: &dyn TestTracker, tracker: &dyn Tracker) {
    an_issue_is_fetched_by_any_spelling(remote, tracker).await;
    an_issue_and_its_comment_are_made_once(remote, tracker).await;
    // Linear makes no twins: its marker is the issue's id.
    if remote.kind() != "linear" {
        twins_are_closed_and_deleted(remote, tracker).await;
    }
    let ids: Vec<_> =
        (0..53).map(|n| remote.add_issue(&format!("Task {n}"), "", &["backlog"])).collect();
    let listed = tracker.open_issues("backlog").await.unwrap();
    assert_eq!(listed.into_iter().map(|issue| issue.id).collect::<Vec<_>>(), ids);
    assert_eq!(tracker.open_issues("unused").await.unwrap(), []);
}

async fn an_issue_is_fetched_by_any_spelling(remote: &dyn TestTracker, tracker: &dyn Tracker) {
    let id = remote.add_issue("Empty export 🌲", "It fails", &["bug"]);
    for number in 0..53 {
        remote.add_issue_comment(&id, Person::Outsider, &number.to_string());
    }
    let issue = tracker.fetch(&id).await.unwrap();
    assert_eq!(
        (&*issue.title, &*issue.body, &*issue.labels.concat()),
        ("Empty export 🌲", "It fails", "bug")
    );
    assert_eq!((issue.comments.len(), &*issue.comments[52].body, issue.is_open), (53, "52", true));
    assert!([format!("Closes #{id}"), format!("Refs {id}")].contains(&issue.link_line));

    let url = &issue.url;
    for spelling in
        [format!(" #{id}\n"), id.to_lowercase(), url.clone(), format!("{url}/?a=b#note_1")]
    {
        assert_eq!(tracker.parse_ref(&spelling).unwrap(), id, "{spelling}");
    }
    let foreign = url.replacen("://", "://other.example/", 1);
    for bad in ["refactor", "", "0", "1/../2", "other/shop#1", "１", &foreign] {
        assert_eq!(tracker.parse_ref(bad).unwrap_err().kind(), ErrorKind::BadReference, "{bad}");
    }
    let error = tracker.fetch(&format!("{id}999")).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::NotFound && error.to_string().contains("has no issue"),
        "{error}"
    );
}

async fn an_issue_and_its_comment_are_made_once(remote: &dyn TestTracker, tracker: &dyn Tracker) {
    let decoy = remote.add_issue("Not ours", MARKER, &[]);
    let before = remote.issues().len();
    // Linear's writes are GraphQL mutations.
    let drop_next = |target, mutation| {
        let target = if remote.kind() == "linear" { mutation } else { target };
        remote.as_fake().inspect(|fake| fake.fail("POST", target, Fault::DropAfter, 1));
    };
    for _ in 0..2 {
        drop_next("", "issueCreate");
        let issue = tracker.create(&text(&"題".repeat(300)), &text("Body"), MARKER).await.unwrap();
        assert_ne!(issue.id, decoy);
        drop_next("", "commentCreate");
        tracker.comment(&issue.id, &text("Plan"), "<!-- devgate:plan -->").await.unwrap();
    }
    remote.as_fake().inspect(|fake| fake.heal());
    let issues = remote.issues();
    assert_eq!((issues.len(), issues[before].comments.len()), (before + 1, 1));
    let other =
        tracker.create(&text("Next"), &text("Body"), "<!-- devgate:run-2 -->").await.unwrap();
    assert_ne!(other.id, issues[before].id);
}

async fn twins_are_closed_and_deleted(remote: &dyn TestTracker, tracker: &dyn Tracker) {
    let (twin, mut ids) = ("<!-- devgate:twin -->", Vec::new());
    for (title, marker) in [("Task", "<!-- a -->"), ("Task", "<!-- b -->"), ("Copy", "<!-- c -->")]
    {
        ids.push(tracker.create(&text(title), &text(twin), marker).await.unwrap().id);
    }
    for body in [twin, twin, &format!("{twin}\nMy own words")] {
        remote.add_issue_comment(&ids[0], Person::Dev, body);
    }

    let kept = tracker.create(&text("Task"), &text("Body"), twin).await.unwrap();
    tracker.comment(&kept.id, &text("Plan"), twin).await.unwrap();

    let issues = remote.issues().into_iter().skip_while(|issue| issue.id != kept.id);
    let left: Vec<_> = issues.map(|issue| (issue.is_open, issue.comments.len())).collect();
    assert_eq!(left, [(true, 2), (false, 0), (true, 0)]);
}

#[tokio::test]
async fn jira_makes_the_plainest_type_under_any_name_of_the_list() {
    let fake = Fake::jira_cloud();
    let types = json!([
        { "id": "1", "name": "Unteraufgabe", "subtask": true, "hierarchyLevel": -1 },
        { "id": "2", "name": "Epos", "subtask": false, "hierarchyLevel": 1 },
        { "id": "10002", "name": "Aufgabe", "subtask": false, "hierarchyLevel": 0 },
    ]);
    fake.answer("/issuetypes", 200, json!({ "createMetaIssueType": types }));
    open(&fake, None).unwrap().create(&text("Task"), &text("Body"), MARKER).await.unwrap();
    assert_eq!(fake.issues().len(), 1);
}

#[tokio::test]
async fn a_bad_token_is_told_from_a_missing_one() {
    for fake in fakes() {
        let id = fake.add_issue("Task", "", &[]);
        let tracker = open(&fake, None).unwrap();
        assert!(
            tracker
                .parse_ref("42")
                .unwrap_err()
                .to_string()
                .starts_with("ambiguous issue reference")
        );
        fake.revoke_token();
        assert_eq!(tracker.fetch(&id).await.unwrap_err().kind(), ErrorKind::BadToken);

        let settings = TrackerSettings { provider: fake.kind(), ..TrackerSettings::default() };
        let unset = open_tracker(settings, &Environment::default()).err().unwrap();
        assert_eq!(unset.kind(), ErrorKind::NotConfigured);
    }
}

#[test]
fn a_jira_site_that_only_the_repository_names_is_refused() {
    let fake = Fake::jira_data_center();
    let error = open(&fake, Some("https://jira.example.invalid")).err().unwrap();
    assert!(error.to_string().contains("set JIRA_URL to https://jira.example.invalid"), "{error}");
    assert!(open(&fake, Some(&fake.url())).is_ok());
}

#[tokio::test]
async fn a_jira_list_that_never_ends_is_an_error() {
    let fake = Fake::jira_cloud();
    let page = json!({"issues": [{"key": "A-1", "fields": {}}], "nextPageToken": "1"});
    fake.answer("/search/jql", 200, page);
    let error = open(&fake, None).unwrap().open_issues("ready").await.unwrap_err();
    assert!(error.to_string().contains("too many to read"), "{error}");
}
