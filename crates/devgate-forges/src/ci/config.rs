//! Whether a file makes CI run for a pushed branch or its pull request.

use devgate_model::text::decode_lossy;
use serde_json::Value;

/// The files and folders to look in. A folder ends in `/`.
pub const CI_CONFIG_PATHS: &[&str] = &[
    ".github/workflows/",
    ".gitea/workflows/",
    ".forgejo/workflows/",
    ".gitlab-ci.yml",
    ".circleci/config.yml",
    ".travis.yml",
    ".drone.yml",
    ".woodpecker.yml",
    ".woodpecker.yaml",
    ".woodpecker/",
    ".buildkite/",
    ".cirrus.yml",
    ".semaphore/",
    ".appveyor.yml",
    "appveyor.yml",
    "azure-pipelines.yml",
    "Jenkinsfile",
];

/// A file whose triggers cannot be read counts: waiting in vain is better than missing a failure.
pub fn is_ci_config(path: &str, bytes: &[u8]) -> bool {
    CI_CONFIG_PATHS.iter().any(|&place| match path.strip_prefix(place) {
        Some(name) if place.ends_with('/') => {
            let is_yaml =
                (name.ends_with(".yml") || name.ends_with(".yaml")) && !name.contains('/');
            is_yaml && (!place.ends_with("/workflows/") || workflow_runs(&decode_lossy(bytes)))
        }
        rest => rest == Some(""),
    })
}

fn workflow_runs(text: &str) -> bool {
    let Ok(workflow) = serde_saphyr::from_str::<Value>(text) else { return true };
    let runs_on =
        |event: &Value| event.as_str().is_some_and(|event| is_trigger(event, &Value::Null));
    // YAML 1.1 reads the key `on` as true.
    match workflow.get("on").or(workflow.get("true")).unwrap_or(&Value::Null) {
        Value::Array(events) => events.iter().any(runs_on),
        Value::Object(events) => events.iter().any(|(event, filters)| is_trigger(event, filters)),
        event => runs_on(event),
    }
}

fn is_trigger(event: &str, filters: &Value) -> bool {
    let listed = |name: &str| match &filters[name] {
        Value::Null => None,
        Value::Array(items) => Some(items.iter().filter_map(Value::as_str).collect::<Vec<_>>()),
        one => Some(one.as_str().into_iter().collect()),
    };
    match event {
        "pull_request" | "pull_request_target" => listed("types").is_none_or(|types| {
            types.iter().any(|kind| matches!(*kind, "opened" | "synchronize" | "synchronized"))
        }),
        "push" => match listed("branches") {
            // Branches named outright are long-lived ones, not a pull request's.
            Some(branches) => branches.iter().any(|branch| branch.contains(['*', '?', '+', '['])),
            None => {
                listed("branches-ignore").is_some()
                    || listed("tags").or(listed("tags-ignore")).is_none()
            }
        },
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_workflow_that_a_branch_or_pull_request_starts_counts() {
        let runs = |text: &str| is_ci_config(".github/workflows/ci.yml", text.as_bytes());
        for yes in [
            "on: push",
            "\u{feff}\"on\": [schedule, pull_request]\r\n",
            "on:\n  pull_request:\n",
            "on:\n  pull_request:\n    branches: [main]",
            "on:\n  push:\n    branches: ['**']\n    tags: [v1]",
            "on:\n  push:\n    paths: [src]",
            "on: [push",
        ] {
            assert!(runs(yes), "{yes}");
        }
        for no in [
            "on: workflow_dispatch",
            "on:\n  push:\n    tags: ['v*']",
            "on:\n  push:\n    branches: [main]",
            "on:\n  pull_request:\n    types: closed",
            "# on: push",
        ] {
            assert!(!runs(no), "{no}");
        }
    }

    #[test]
    fn other_systems_count_by_their_file() {
        assert!(is_ci_config(".gitlab-ci.yml", b"") && is_ci_config(".woodpecker/a.yaml", b""));
        for other in
            [".github/workflows/README.md", ".github/workflows/old/a.yml", "Jenkinsfile.bak"]
        {
            assert!(!is_ci_config(other, b"on: push"), "{other}");
        }
    }

    #[test]
    fn garbled_input_never_panics() {
        let samples = [
            "on:\n  push:\n    branches: ['**']\n    tags: &a [v1]\n  pull_request: {types: *a}\n",
        ];
        devgate_testkit::garble::never_panics(&samples, |text| {
            workflow_runs(text);
        });
    }
}
