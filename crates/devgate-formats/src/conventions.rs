//! `.devflow/conventions.md`: how the team names branches and pull requests.

use devgate_model::ids::Branch;
use devgate_model::text::one_line;
use regex::regex;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use crate::branch::{self, ChangeType, Style};
use crate::markdown;

pub const PATH: &str = ".devflow/conventions.md";
pub const COMMIT_MESSAGE: &str = "docs(devflow): record project conventions";

const DEFAULT_BRANCH: &str = "{type}/{description}";
const DEFAULT_TITLE: &str = "{type}({scope}): {description}";
const LONGEST_TITLE: usize = 71;

/// Patterns with placeholders such as `{type}`, `{scope}`, `{issue}` and `{description}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conventions {
    pub branch: String,
    pub branch_types: Vec<String>,
    pub pr_title: String,
    pub version_pr_title: String,
    pub version_name: String,
    pub branching_model: String,
}

impl Default for Conventions {
    fn default() -> Self {
        Self {
            branch: DEFAULT_BRANCH.into(),
            branch_types: ["feat", "fix", "docs", "refactor", "chore"].map(String::from).into(),
            pr_title: DEFAULT_TITLE.into(),
            version_pr_title: "chore(release): v{version}".into(),
            version_name: "v{semver}".into(),
            branching_model: "Trunk-based on `main`.".into(),
        }
    }
}

/// The pattern whose shape at least half of the samples have. Each sample counts for its first match.
fn majority(samples: &[&str], shapes: &[(&str, &str)]) -> Option<String> {
    let compiled = shapes.iter().filter_map(|(shape, _)| regex::Regex::new(shape).ok());
    let compiled: Vec<_> = if samples.is_empty() { return None } else { compiled.collect() };
    let votes: Vec<_> =
        samples.iter().map(|s| compiled.iter().position(|r| r.is_match(s))).collect();
    let wins = |index: &usize| {
        votes.iter().filter(|vote| **vote == Some(*index)).count() * 2 >= samples.len()
    };
    (0..shapes.len()).find(wins).map(|index| shapes[index].1.to_owned())
}

impl Conventions {
    /// A section that is missing, or has no pattern, keeps its default.
    pub fn parse(document: &str) -> Self {
        let text = markdown::normalise(document);
        let lines = markdown::lines(&text, 0);
        let section = |name| markdown::named(&lines, &[name]).first().map(|found| found.text());
        let pattern = |name, default: String| {
            let text = section(name).unwrap_or_default();
            let line = text.lines().find(|line| line.contains('{') && line.contains('}'));
            let span = line.and_then(|line| line.split('`').find(|part| part.contains('{')));
            let bare = span.map(|span| markdown::bullet(span).unwrap_or(span).trim());
            bare.map_or(default, |bare| {
                regex!(r"^\**(?i-u:pattern|format)[*: ]+").replace(bare, "").into()
            })
        };
        let default = Self::default();
        let naming = section("branch naming").unwrap_or_default();
        let is_prefix =
            |word: &String| ChangeType::iter().any(|t| t.prefixes().contains(&word.as_str()));
        let types: Vec<_> = crate::words(&naming).filter(is_prefix).collect();
        Self {
            branch: pattern("branch naming", default.branch),
            branch_types: if types.is_empty() { default.branch_types } else { types },
            pr_title: pattern("pr titles", default.pr_title),
            version_pr_title: pattern("version pr titles", default.version_pr_title),
            version_name: pattern("version names", default.version_name),
            branching_model: section("branching model").unwrap_or(default.branching_model),
        }
    }

    /// Picks among known patterns, so that no scanned string reaches the file.
    pub fn learn(remote_branches: &[String], tags: &[String], merged_titles: &[String]) -> Self {
        fn first(all: &[String], most: usize) -> Vec<&str> {
            all.iter().take(most).map(String::as_str).collect()
        }
        let default = Self::default();
        let mut branches = first(remote_branches, branch::SAMPLE);
        branches.retain(|name| !branch::is_protected(name) && *name != "HEAD");
        let is_release = |title: &&str| {
            regex!(r"(?i-u)^(?:chore\(release\):|release:?|bump version to)? *v?[0-9]+\.[0-9]+")
                .is_match(title)
        };
        let (releases, titles): (Vec<_>, Vec<_>) =
            first(merged_titles, 30).into_iter().partition(is_release);
        let branch_shapes = [
            ("^[a-z]+/(?:[A-Z][A-Z0-9_]+-)?[0-9]+-", "{type}/{issue}-{description}"),
            ("^[a-z]+/", DEFAULT_BRANCH),
            ("^(?:[A-Z][A-Z0-9_]+-)?[0-9]+-", "{issue}-{description}"),
            ("^(?:feat|feature|fix|bugfix|docs|refactor|chore)-", "{type}-{description}"),
            ("^[^/]+$", "{description}"),
        ];
        let title_shapes = [
            (r"^[a-z]+\([^)]+\)!?: ", DEFAULT_TITLE),
            ("^(?:feat|fix|docs|refactor|chore|test|ci|build|perf)!?: ", "{type}: {description}"),
            (r"^\[[A-Z][A-Z0-9_]+-[0-9]+\] ", "[{issue}] {description}"),
            ("^[A-Z][A-Z0-9_]+-[0-9]+:? ", "{issue}: {description}"),
            ("^[^:]+$", "{description}"),
        ];
        let release_shapes = [("^[Rr]elease v", "Release v{version}"), ("^v[0-9]", "v{version}")];
        let used = Style::learn(remote_branches).prefixes;
        let is_unused = |prefix: &String| {
            !used.iter().any(|u| ChangeType::named(u) == ChangeType::named(prefix))
        };
        let mut branch_types: Vec<_> = default.branch_types.into_iter().filter(is_unused).collect();
        branch_types.splice(..0, used.iter().map(|prefix| prefix.to_lowercase()));
        let has = |name: &str| remote_branches.iter().any(|branch| branch == name);
        Self {
            branch: majority(&branches, &branch_shapes).unwrap_or(default.branch),
            branch_types,
            pr_title: majority(&titles, &title_shapes).unwrap_or(default.pr_title),
            version_pr_title: majority(&releases, &release_shapes)
                .unwrap_or(default.version_pr_title),
            version_name: majority(&first(tags, 20), &[(r"^[0-9]+\.[0-9]+", "{semver}")])
                .unwrap_or(default.version_name),
            branching_model: match (has("develop"), has("master") && !has("main")) {
                (true, _) => "Git flow: work merges into `develop`.".into(),
                (_, true) => "Trunk-based on `master`.".into(),
                _ => default.branching_model,
            },
        }
    }

    pub fn render(&self) -> String {
        let sections = [
            "# Project Conventions".to_owned(),
            format!(
                "## Branch Naming\n`{}`\n\nTypes: `{}`",
                self.branch,
                self.branch_types.join("`, `")
            ),
            format!("## PR Titles\n`{}`", self.pr_title),
            format!("## Version PR Titles\n`{}`", self.version_pr_title),
            format!("## Version Names\n`{}`", self.version_name),
            format!("## Branching Model\n{}\n", self.branching_model),
        ];
        sections.join("\n\n")
    }

    /// `None` when the pattern gives a name that is unsafe, protected or invalid.
    pub(crate) fn branch_name(
        &self,
        prefix: &str,
        issue: Option<&str>,
        slug: &str,
    ) -> Option<Branch> {
        let pattern = canonical(&self.branch)?;
        let description = match issue {
            Some(issue) if !pattern.contains("{issue}") => format!("{issue}-{slug}"),
            _ => slug.to_owned(),
        };
        let name = fill(&pattern, prefix, None, issue).replace("{description}", &description);
        let name = name.trim_end_matches(['-', '_']);
        let is_unsafe = name.contains(|c: char| c.is_whitespace() || "$`\\\"';|&<>#".contains(c));
        name.parse().ok().filter(|_| !is_unsafe && !branch::is_protected(name))
    }
}

/// The pattern with one spelling for each placeholder. `None` if it has an unknown one, or no
/// place for the description.
fn canonical(pattern: &str) -> Option<String> {
    let mut parts = pattern.split('{');
    let mut out = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) = part.split_once('}')?;
        let placeholder = match crate::words(name).next()?.as_str() {
            "type" | "prefix" => "{type}",
            "scope" => "{scope}",
            "issue" | "ticket" | "id" | "number" | "key" => "{issue}",
            "description" | "slug" | "short" | "title" | "summary" | "subject" => "{description}",
            _ => return None,
        };
        out.extend([placeholder, rest]);
    }
    Some(out).filter(|out| out.contains("{description}"))
}

/// Fills all but `{description}`. A placeholder with no value leaves with its punctuation.
fn fill(pattern: &str, kind: &str, scope: Option<&str>, issue: Option<&str>) -> String {
    let mut text = pattern.replace("{type}", kind);
    for (name, value) in [("{scope}", scope), ("{issue}", issue)] {
        let forms = ["(#@)", "(@)", "[#@]", "[@]", "#@", "@: ", "@-", "@_", "@/", "-@", "@"];
        text = match value {
            Some(value) => text.replace(name, value),
            None => {
                forms.iter().fold(text, |text, form| text.replace(&form.replace('@', name), ""))
            }
        };
    }
    text
}

/// A title of under 72 characters: `type(scope): description`, unless the conventions differ.
/// A conventional prefix that `description` already has is replaced, and lends its scope.
pub fn pr_title(
    change_type: ChangeType,
    scope: Option<&str>,
    description: &str,
    issue: Option<&str>,
    conventions: Option<&Conventions>,
) -> String {
    let description = one_line(description.trim().lines().next().unwrap_or_default(), usize::MAX);
    let prefix = regex!(
        r"^(?i-u:feat|fix|refactor|docs|test|chore|perf|build|ci|style)(?:\(([^)]*)\))?!?: *"
    );
    let own_scope = prefix.captures(&description).and_then(|parts| parts.get(1));
    let scope = scope.or(own_scope.map(|found| found.as_str())).map(|scope| one_line(scope, 24));
    let description = prefix.replace(&description, "");
    let mut description = description.trim_end_matches('.').to_owned();
    let pattern = conventions.and_then(|conventions| canonical(&conventions.pr_title));
    let pattern = pattern.unwrap_or_else(|| DEFAULT_TITLE.to_owned());
    // `Add` becomes `add` after a type; `CSV` and `GitHub` stay.
    let is_capitalised = regex!("^[A-Z][a-z]+(?: |$)").is_match(&description);
    if is_capitalised && pattern.starts_with("{type}") {
        description[..1].make_ascii_lowercase();
    }
    let (scope, issue) =
        (scope.filter(|scope| !scope.is_empty()), issue.and_then(branch::issue_token));
    let frame = fill(&pattern, &change_type.to_string(), scope.as_deref(), issue.as_deref());
    let room = LONGEST_TITLE
        .saturating_sub(frame.replace("{description}", "").trim_start().chars().count());
    one_line(&frame.replace("{description}", &one_line(&description, room.max(20))), LONGEST_TITLE)
}
