//! Whether a file makes CI run for a pushed branch or its pull request.

use devgate_model::forge::ForgeKind;
use devgate_model::text::decode_lossy;
use regex::{Captures, Regex};
use serde_json::Value;

/// What the repository's files say about CI for one change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum CiConfig {
    #[default]
    Absent,
    /// There are workflows, and the change starts none of them.
    Idle,
    Runs,
}

/// What a workflow's filters look at.
pub struct Proposal<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub changed: &'a [String],
}

impl CiConfig {
    /// A mirror keeps the files of its other home's own CI, which this forge never runs.
    pub fn is_read_on(forge: ForgeKind, path: &str) -> bool {
        match path.split('/').next() {
            Some(".github") => matches!(forge, ForgeKind::Github | ForgeKind::Gitea),
            Some(".gitea" | ".forgejo") => forge == ForgeKind::Gitea,
            // GitLab runs pipelines for GitHub's repositories too.
            Some(".gitlab-ci.yml") => forge != ForgeKind::Gitea,
            _ => true,
        }
    }

    /// Of one CI file. One whose triggers cannot be read runs: waiting in vain is better than
    /// missing a failure.
    pub fn of_file(path: &str, bytes: &[u8], proposal: &Proposal) -> Self {
        match path.split('/').collect::<Vec<_>>()[..] {
            [_, "workflows", _] if proposal.starts(&decode_lossy(bytes)) => Self::Runs,
            [_, "workflows", _] => Self::Idle,
            [_, "workflows" | "actions", ..] => Self::Absent,
            _ => Self::Runs,
        }
    }
}

impl Proposal<'_> {
    fn starts(&self, workflow: &str) -> bool {
        let Ok(workflow) = serde_saphyr::from_str::<Value>(workflow) else { return true };
        // YAML 1.1 reads the key `on` as true.
        match workflow.get("on").or(workflow.get("true")).unwrap_or(&Value::Null) {
            Value::Object(events) => events.iter().any(|(name, only)| self.is_event(name, only)),
            events => words(events).iter().any(|name| self.is_event(name, &Value::Null)),
        }
    }

    fn is_event(&self, event: &str, filters: &Value) -> bool {
        let has = |name: &str| !filters[name].is_null() || !filters[ignoring(name)].is_null();
        let is_for_branch = match event {
            "pull_request" | "pull_request_target" => {
                let types = words(&filters["types"]);
                let usual = ["opened", "synchronize", "synchronized", "ready_for_review"];
                (types.is_empty() || types.iter().any(|kind| usual.contains(kind)))
                    && lets_through(filters, "branches", self.base)
            }
            "push" if has("tags") && !has("branches") => false,
            "push" => lets_through(filters, "branches", self.branch),
            _ => false,
        };
        is_for_branch
            && (!has("paths") || self.changed.iter().any(|it| lets_through(filters, "paths", it)))
    }
}

fn ignoring(filter: &str) -> String {
    format!("{filter}-ignore")
}

/// A list of strings, or one string.
fn words(value: &Value) -> Vec<&str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).collect()
}

/// A pattern that cannot be read keeps nothing out.
fn lets_through(filters: &Value, filter: &str, name: &str) -> bool {
    let (wanted, ignored) = (words(&filters[filter]), words(&filters[ignoring(filter)]));
    (wanted.is_empty() || selects(&wanted, name) != Some(false))
        && selects(&ignored, name) != Some(true)
}

/// The last pattern that matches decides, and `!` turns it round.
fn selects(patterns: &[&str], name: &str) -> Option<bool> {
    for pattern in patterns.iter().rev() {
        let negated = pattern.strip_prefix('!');
        if as_regex(negated.unwrap_or(pattern))?.is_match(name) {
            return Some(negated.is_none());
        }
    }
    Some(false)
}

/// In a workflow's patterns only `*` and `**` are wildcards; `?`, `+` and `[…]` are as in a regex.
fn as_regex(pattern: &str) -> Option<Regex> {
    // Gitea expands braces, and GitHub does not.
    if pattern.contains('{') {
        return None;
    }
    let special = regex::regex!(r"\*\*/|\*\*|\\.|[*.()|^$]");
    let translated = special.replace_all(pattern, |found: &Captures| match &found[0] {
        "**/" => "(?:.*/)?".to_owned(),
        "**" => ".*".to_owned(),
        "*" => "[^/]*".to_owned(),
        literal => regex::escape(literal.strip_prefix('\\').unwrap_or(literal)),
    });
    Regex::new(&format!("^(?:{translated})$")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(path: &str, text: &str) -> CiConfig {
        let changed = ["docs/a.md".to_owned(), "README.md".to_owned()];
        let proposal = Proposal { branch: "fix/x", base: "main", changed: &changed };
        CiConfig::of_file(path, text.as_bytes(), &proposal)
    }

    #[test]
    fn only_a_workflow_that_this_change_starts_runs() {
        let workflow = |text| config(".github/workflows/ci.yml", text);
        for runs in [
            "on: push",
            "\u{feff}\"on\": [schedule, pull_request]\r\n",
            "on:\n  pull_request:\n",
            "on: {pull_request: {branches: [main]}}",
            "on: {pull_request: {branches: ['m[a-z]+']}}",
            "on: {pull_request: {paths: ['**/README.md']}}",
            "on: {pull_request: {paths: ['{docs,src}/**']}}",
            "on: {pull_request: {paths-ignore: ['*.md']}}",
            "on: {push: {branches: ['**'], tags: [v1]}}",
            "on: {push: {branches-ignore: [main]}}",
            "on: {push: {paths: ['**', '!**.md', 'docs/*']}}",
            "on: [push",
        ] {
            assert_eq!(workflow(runs), CiConfig::Runs, "{runs}");
        }
        for idle in [
            "on: workflow_dispatch",
            "on: {push: {tags: ['v*']}}",
            "on: {push: {branches: [main, 'release/**', '*']}}",
            "on: {push: {paths: ['**', '!**.md']}}",
            "on: {pull_request: {types: closed}}",
            "on: {pull_request: {branches: [develop]}}",
            "on: {pull_request: {paths: ['src/**']}}",
            "on: {pull_request: {paths-ignore: ['**.md']}}",
            "# on: push",
        ] {
            assert_eq!(workflow(idle), CiConfig::Idle, "{idle}");
        }
    }

    #[test]
    fn other_systems_count_by_their_file() {
        for path in [".gitlab-ci.yml", ".woodpecker/a.yaml"] {
            assert_eq!(config(path, ""), CiConfig::Runs, "{path}");
        }
        for other in [".github/workflows/old/a.yml", ".github/actions/a/action.yml"] {
            assert_eq!(config(other, "on: push"), CiConfig::Absent, "{other}");
        }
    }

    #[test]
    fn garbled_input_never_panics() {
        let samples = [
            "on:\n  push:\n    branches: ['**']\n    tags: &a [v1]\n  pull_request: {types: *a}\n",
        ];
        devgate_testkit::garble::never_panics(&samples, |text| {
            config(".github/workflows/ci.yml", text);
        });
    }
}
