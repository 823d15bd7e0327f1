//! Branch names.

use devgate_model::ids::Branch;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::conventions::Conventions;

const LONGEST_SLUG: usize = 40;
/// How many remote branches show the local style.
pub(crate) const SAMPLE: usize = 50;

word_enum! {
    /// The conventional-commit type of a change.
    #[derive(schemars::JsonSchema)]
    pub enum ChangeType: "lowercase" { Feat, Fix, Refactor, Docs, Test, Chore }
}

impl ChangeType {
    /// The branch prefixes that mean this type, the default first.
    pub(crate) fn prefixes(self) -> &'static [&'static str] {
        match self {
            Self::Feat => &["feature", "feat"],
            Self::Fix => &["fix", "bugfix", "hotfix", "bug"],
            Self::Refactor => &["refactor"],
            Self::Docs => &["docs", "doc"],
            Self::Test => &["test", "tests"],
            Self::Chore => &["chore"],
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        match name.to_lowercase().as_str() {
            "defect" | "regression" => Some(Self::Fix),
            "enhancement" | "story" => Some(Self::Feat),
            "refactoring" => Some(Self::Refactor),
            "documentation" => Some(Self::Docs),
            "maintenance" => Some(Self::Chore),
            name => {
                <Self as strum::IntoEnumIterator>::iter().find(|t| t.prefixes().contains(&name))
            }
        }
    }

    /// From labels or an issue type, such as `bug`, `kind/bug` or `Type: Documentation`.
    pub fn from_labels(labels: &[impl AsRef<str>]) -> Option<Self> {
        let names = labels.iter().filter_map(|label| label.as_ref().rsplit([':', '/']).next());
        let names = names.map(|name| name.trim_matches(|c: char| !c.is_alphanumeric()));
        names.filter_map(Self::named).min_by_key(|kind| (*kind == Self::Feat, *kind))
    }

    /// From a description's first words. `None` when they do not say.
    pub fn from_wording(text: &str) -> Option<Self> {
        let words: Vec<_> = crate::words(text.lines().next()?).take(12).collect();
        let has = |any: &[&str]| words.iter().any(|word| any.contains(&word.as_str()));
        let about_tests = words.iter().take(3).any(|word| word == "tests");
        let is_fault = has(&["bug", "crash", "crashes", "broken", "fails", "panics", "wrong"]);
        let has_prefix = text.split_whitespace().next()?.contains([':', '(']);
        match words.first()?.as_str() {
            // "Test runner crashes" and "Document upload fails" start with their subject.
            "test" | "tests" | "document" | "docs" | "build" | "ci" | "style" | "upgrade"
                if is_fault && !has_prefix =>
            {
                Some(Self::Fix)
            }
            "fixes" | "fixed" | "repair" | "correct" | "resolve" | "prevent" => Some(Self::Fix),
            "rename" | "extract" | "simplify" | "restructure" => Some(Self::Refactor),
            "document" => Some(Self::Docs),
            "bump" | "upgrade" => Some(Self::Chore),
            "add" | "write" if about_tests => Some(Self::Test),
            "add" | "implement" | "support" | "allow" | "create" => Some(Self::Feat),
            first => Self::named(first).or_else(|| {
                let is_docs = has(&["readme", "docs", "documentation"]);
                is_fault.then_some(Self::Fix).or(is_docs.then_some(Self::Docs))
            }),
        }
    }
}

pub fn is_protected(name: &str) -> bool {
    const NAMES: [&str; 7] =
        ["main", "master", "develop", "integration", "trunk", "staging", "production"];
    NAMES.contains(&name) || name.starts_with("release/")
}

/// Lower-case words of any script joined by `-`, at most 40 characters. It may be empty.
pub fn slug(text: &str) -> String {
    let mut slug = String::new();
    for word in crate::words(text).take(LONGEST_SLUG) {
        slug.extend([&word, "-"]);
    }
    slug.chars().take(LONGEST_SLUG).collect::<String>().trim_end_matches('-').to_owned()
}

/// As [`slug`], without a last word that was cut short.
pub(crate) fn whole_words(text: &str) -> String {
    let slug = slug(text);
    match slug.rsplit_once('-') {
        Some((whole, last))
            if crate::words(text)
                .nth(whole.split('-').count())
                .is_some_and(|word| word != last) =>
        {
            whole.to_owned()
        }
        _ => slug,
    }
}

/// `42` or `PROJ-12`, from an id or a reference that ends in one.
pub(crate) fn issue_token(reference: &str) -> Option<String> {
    let last = reference.trim_end_matches('/').rsplit(['/', '#']).next()?;
    let token: String =
        last.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).take(40).collect();
    Some(token).filter(|token| !token.is_empty())
}

/// How this repository's branches are already named.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Style {
    /// Those used more than twice, the commonest first.
    pub prefixes: Vec<String>,
    pub underscores: bool,
}

impl Style {
    /// From remote branch names, without the remote's own name.
    pub fn learn(remote_branches: &[impl AsRef<str>]) -> Self {
        let sample = remote_branches.iter().take(SAMPLE);
        let named = sample.filter_map(|name| name.as_ref().split_once('/'));
        let named: Vec<_> =
            named.filter(|(prefix, _)| ChangeType::named(prefix).is_some()).collect();
        let uses = |wanted: &str| named.iter().filter(|(prefix, _)| *prefix == wanted).count();
        let mut prefixes: Vec<_> =
            named.iter().map(|(p, _)| p.to_string()).filter(|p| uses(p) > 2).collect();
        prefixes.sort_by_key(|prefix| (std::cmp::Reverse(uses(prefix)), prefix.clone()));
        prefixes.dedup();
        let with = |mark: char| named.iter().filter(|(_, rest)| rest.contains(mark)).count();
        Self { prefixes, underscores: with('_') > with('-').max(2) }
    }
}

/// What a branch is named after.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub change_type: ChangeType,
    /// `42` or `PROJ-12`.
    pub issue: Option<&'a str>,
    pub title: &'a str,
    /// Names the branch when there is nothing else to go by.
    pub now: Timestamp,
}

/// The branch's name. The conventions outrank the style, unless they give an unsafe name.
pub fn name(subject: &Subject, style: &Style, conventions: Option<&Conventions>) -> Branch {
    let issue = subject.issue.and_then(issue_token);
    // An issue's branch keeps the plain cut, so that devflow would give it the same name.
    let slug = if issue.is_some() { slug(subject.title) } else { whole_words(subject.title) };
    let prefix_among = |used: &[String]| {
        let own = subject.change_type.prefixes();
        used.iter().find_map(|prefix| own.iter().copied().find(|each| each == prefix))
    };
    let prefix = prefix_among(&style.prefixes).unwrap_or(subject.change_type.prefixes()[0]);
    let by_convention = conventions.and_then(|conventions| {
        let prefix = prefix_among(&conventions.branch_types).unwrap_or(prefix);
        conventions.branch_name(prefix, issue.as_deref(), &slug)
    });
    let separator = if style.underscores { "_" } else { "-" };
    let words = issue.into_iter().chain(slug.split_terminator('-').map(str::to_owned));
    let tail = words.collect::<Vec<_>>().join(separator);
    let named = by_convention.or_else(|| format!("{prefix}/{tail}").parse().ok());
    let dated = || format!("task-{}", subject.now.strftime("%Y-%m-%d_%H%M")).parse();
    named.filter(|_| !tail.is_empty()).unwrap_or_else(|| dated().expect("a date is a valid name"))
}

/// `wanted`, or the nearest name that git can create beside `taken`, the local and remote branches.
/// Case is ignored, as some file systems do.
pub fn free_name(wanted: &Branch, taken: &[impl AsRef<str>]) -> Branch {
    let taken: Vec<_> = taken.iter().map(|name| name.as_ref().to_lowercase()).collect();
    let is_below =
        |name: &str, folder: &str| name.strip_prefix(folder).is_some_and(|r| r.starts_with('/'));
    // No number helps `fix/x` while a branch `fix` exists.
    let is_blocked = taken.iter().any(|other| is_below(&wanted.as_str().to_lowercase(), other));
    let stem = if is_blocked { wanted.slug() } else { wanted.to_string() };
    let candidates = [stem.clone()].into_iter().chain((2..).map(|n: usize| format!("{stem}-{n}")));
    let mut free = candidates.filter(|name| {
        let name = name.to_lowercase();
        !taken.iter().any(|other| *other == name || is_below(other, &name))
    });
    free.find_map(|name| name.parse().ok()).unwrap_or_else(|| wanted.clone())
}
