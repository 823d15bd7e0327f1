//! Inputs with the results that devflow gives for them.

use devgate_formats::evidence::{self, Claim};
use devgate_formats::ladder::{self, Conclusion, Facts, Run};
use devgate_formats::settings::{self, File, ProjectCopy, Sources};
use devgate_formats::test_plan::TpLine;
use devgate_formats::{ci, exception, glob, splice};
use devgate_model::forge::{CiCheck, CiResult, CiState};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Where devgate differs on purpose: lines count from the top of the file, exceptions are judged
/// too, and letters of any script stay in a reason.
fn departure(name: &str) -> Option<Value> {
    Some(match name {
        "line is counted from the section heading" => json!({"ok": false, "line": 5}),
        "lenient: unknown exception kind is not judged" => {
            json!({"ok": false, "line": 5, "exceptions_ok": false})
        }
        "lenient: repeated exception kind is not judged" => {
            json!({"ok": false, "line": 6, "exceptions_ok": false})
        }
        "non-ASCII becomes a space" => json!({"rendered": "naïve café fix"}),
        "nothing is left" => json!({"rendered": "é"}),
        _ => return None,
    })
}

fn group(name: &str, run: impl Fn(&Value) -> Value) {
    let all: Value = serde_json::from_str(include_str!("cases.json")).unwrap();
    let cases: Vec<_> =
        all["cases"].as_array().unwrap().iter().filter(|c| c["group"] == name).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let expected = departure(text(&case["name"])).unwrap_or(case["expected"].clone());
        assert_eq!(run(&case["input"]), expected, "{}", case["name"]);
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn typed<T: DeserializeOwned>(value: &Value) -> T {
    serde_json::from_value(value.clone()).unwrap()
}

fn file(value: &Value) -> File {
    value.as_str().map(|text| text.as_bytes().to_vec()).into()
}

fn copy(value: &Value) -> ProjectCopy {
    ProjectCopy { project: file(value), has_retired_policy: false }
}

fn sources(input: &Value) -> Sources {
    let edited = Some(&input["worktree_project"]).filter(|value| !value.is_null());
    Sources {
        working: copy(edited.unwrap_or(&input["project"])),
        head: copy(&input["project"]),
        personal: file(&input["personal"]),
        machine: file(&input["machine"]),
        ..Sources::default()
    }
}

#[test]
fn evidence_files() {
    group("tp_file", |input| {
        let fault = evidence::check(text(&input["text"])).err();
        let mut result = json!({"ok": fault.is_none(), "line": fault.and_then(|fault| fault.line)});
        if let Some(at) = text(&input["text"]).find("## Evidence Exceptions") {
            result["exceptions_ok"] = evidence::parse(&text(&input["text"])[at..]).is_ok().into();
        }
        result
    });
}

#[test]
fn rendered_blocks() {
    group(
        "render",
        |input| json!({"stdout": evidence::render(text(&input["text"])).unwrap_or_default()}),
    );
}

#[test]
fn settings_lines() {
    group("settings", |input| {
        let resolved = settings::resolve(&sources(input));
        json!({"line": resolved.settings.to_string(), "valid": resolved.faults.is_empty()})
    });
}

#[test]
fn policy_lines() {
    group("policy", |input| {
        let [offline, online] = [false, true].map(|online| {
            let (default_branch, default_branch_name) =
                (Some(copy(&input["project"])), Some("main".into()));
            settings::resolve(&Sources {
                default_branch,
                default_branch_name,
                online,
                ..sources(input)
            })
        });
        let (line, line_online) = (offline.policy.to_string(), online.policy.to_string());
        json!({"line": line, "line_online": line_online, "valid": online.faults.is_empty()})
    });
}

#[test]
fn reasons() {
    group(
        "reason_render",
        |input| json!({"rendered": exception::render_reason(text(&input["reason"]))}),
    );
}

#[test]
fn globs() {
    group(
        "glob",
        |input| json!({"match": glob::covers(text(&input["glob"]), text(&input["path"]))}),
    );
}

#[test]
fn ladder_states() {
    let run = |run: &Value| Run {
        id: typed(&run["id"]),
        attempt: typed(&run["attempt"]),
        conclusion: match run["conclusion"].as_str() {
            Some("success") => Conclusion::Success,
            Some("skipped" | "neutral") => Conclusion::Skipped,
            Some("failure" | "timed_out") => Conclusion::Failing,
            _ => Conclusion::Unsettled,
        },
        commit: typed(&run["head_sha"]),
        url: typed(&run["url"]),
    };
    group("ladder", |input| {
        let (id, method, files) =
            ("TP-1".parse().unwrap(), typed(&input["method"]), typed(&input["files"]));
        let line = TpLine { id, ac: 1, scenario: "x".into(), method, files };
        let claim = input["claim"].as_object();
        let claim = claim
            .map(|c| Claim::line(id, typed(&c["outcome"]), typed(&c["sha"]), typed(&c["exit"])));
        let runs: Option<Vec<_>> =
            input["runs"].as_array().map(|runs| runs.iter().map(run).collect());
        let diff: Option<Vec<String>> = typed(&input["diff"]);
        let facts = Facts {
            head: &typed(&input["head"]),
            in_pr: input["in_pr"].as_bool(),
            diff: diff.as_deref(),
            runs: runs.as_deref(),
            head_runs: None,
            repo_url: text(&input["repo_url"]),
        };
        let judged = ladder::judge(&line, claim.as_ref(), &facts);
        json!({"state": judged.state.to_string(), "run": judged.run.map(|run| run.to_string())})
    });
}

#[test]
fn spliced_bodies() {
    group("splice", |input| {
        let content = splice::TEST_PLAN.read(text(&input["block"])).unwrap().unwrap();
        let body = splice::TEST_PLAN.put(text(&input["body"]), content).ok();
        json!({"ok": body.is_some(), "body": body})
    });
}

#[test]
fn claims() {
    group("claims", |input| {
        let claims = evidence::parse(text(&input["text"])).unwrap().claims;
        let latest = claims.latest.iter().map(|c| {
            (
                c.target.to_string(),
                json!({"outcome": c.outcome, "sha": c.commit, "by": c.by, "exit": c.exit}),
            )
        });
        json!({"claims": latest.collect::<Value>(), "malformed": claims.malformed})
    });
}

#[test]
fn ci_lines() {
    let check = |row: &Value| {
        let state = match text(&row["bucket"]) {
            "pass" => CiState::Passed,
            "skipping" => CiState::Skipped,
            "pending" => CiState::Pending,
            "fail" => CiState::Failed,
            "cancel" => CiState::Cancelled,
            _ => CiState::Unknown,
        };
        CiCheck::new(text(&row["name"]), state)
    };
    group("ci_checks", |input| {
        let checks: Vec<_> = input["checks"].as_array().unwrap().iter().map(check).collect();
        let (status, reason) = ci::status(&checks);
        let blank = CiResult::new(status, 12, "a1".repeat(20).parse().unwrap());
        json!({"status": status, "line": ci::line(&CiResult { reason, checks, ..blank })})
    });
}
