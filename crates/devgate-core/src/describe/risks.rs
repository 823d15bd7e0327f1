//! Finds the lines of a diff that a reviewer should not miss. It goes by paths and words, so it
//! points and never judges.

use std::collections::HashSet;
use std::time::Duration;

use devgate_lang::paths::{self, Role};
use devgate_model::change::{FileChange, FileKind, Version};
use devgate_model::text::decode;
use regex::regex;
use similar::{ChangeTag, TextDiff};

const DIFF_TIME_LIMIT: Duration = Duration::from_millis(200);

/// In the order in which a reviewer should look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Kind {
    #[strum(to_string = "Migration that can lose data")]
    LossyMigration,
    #[strum(to_string = "Database migration")]
    Migration,
    #[strum(to_string = "New dependency")]
    NewDependency,
    #[strum(to_string = "Dependency changed")]
    ChangedDependency,
    #[strum(to_string = "Lock file changed by itself")]
    Lock,
    #[strum(to_string = "May concern permissions: a line changed or was removed; it was")]
    PermissionRemoved,
    #[strum(to_string = "May concern permissions:")]
    Permissions,
    #[strum(to_string = "CI changed")]
    Ci,
    #[strum(to_string = "Public API changed or removed; it was")]
    ApiChanged,
    #[strum(to_string = "New public API")]
    ApiAdded,
}

#[derive(Debug, PartialEq)]
pub struct Risk {
    pub kind: Kind,
    pub file: String,
    pub line: usize,
    /// The line itself, if that tells something.
    pub source: String,
}

#[derive(Clone)]
pub struct Line {
    /// In the new version. For a removed line, where it would stand.
    pub number: usize,
    pub text: String,
}

#[derive(Default)]
pub struct Lines {
    pub added: Vec<Line>,
    pub removed: Vec<Line>,
}

impl Lines {
    pub fn of(change: &FileChange) -> Self {
        let (old, new) = (text(&change.old), text(&change.new));
        let diff = TextDiff::configure().timeout(DIFF_TIME_LIMIT).diff_lines(&old, &new);
        let (mut lines, mut number) = (Self::default(), 1);
        for edit in diff.iter_all_changes() {
            let line = || Line { number, text: edit.value().trim_end().to_owned() };
            match edit.tag() {
                ChangeTag::Insert => lines.added.push(line()),
                ChangeTag::Delete => lines.removed.push(line()),
                ChangeTag::Equal => {}
            }
            number += usize::from(edit.tag() != ChangeTag::Delete);
        }
        lines
    }

    fn first_number(&self) -> usize {
        self.added.iter().chain(&self.removed).map(|line| line.number).min().unwrap_or(1)
    }
}

fn text(version: &Option<Version>) -> String {
    let text = version.as_ref().and_then(|version| decode(&version.bytes));
    text.filter(|text| !text.contains('\0')).unwrap_or_default().replace("\r\n", "\n")
}

pub fn find(changes: &[FileChange]) -> Vec<Risk> {
    let diffs: Vec<Lines> = changes.iter().map(Lines::of).collect();
    let trimmed = |lines: fn(&Lines) -> &Vec<Line>| -> HashSet<&str> {
        diffs.iter().flat_map(lines).map(|line| line.text.trim()).collect()
    };
    let (added, removed) = (trimmed(|diff| &diff.added), trimmed(|diff| &diff.removed));
    let is_declared = |it: &FileChange| paths::is_manifest(it.path()) && !is_lock(it.path());
    let has_manifest = changes.iter().any(is_declared);
    let mut risks = Vec::new();
    for (change, diff) in changes.iter().zip(&diffs) {
        let path = change.path();
        // A line that only moved is no news.
        let news = Lines {
            added: diff
                .added
                .iter()
                .filter(|it| !removed.contains(it.text.trim()))
                .cloned()
                .collect(),
            removed: diff
                .removed
                .iter()
                .filter(|it| !added.contains(it.text.trim()))
                .cloned()
                .collect(),
        };
        let whole = |kind| (kind, Line { number: diff.first_number(), text: String::new() });
        let found = match paths::role(path) {
            Role::Test | Role::Prose => Vec::new(),
            Role::Ci => [whole(Kind::Ci)].into_iter().chain(permissions(diff)).collect(),
            _ if is_lock(path) => (!has_manifest).then(|| whole(Kind::Lock)).into_iter().collect(),
            Role::Manifest => dependencies(change, diff),
            Role::Code if is_migration(path, diff) => match lossy(diff) {
                none if none.is_empty() => vec![whole(Kind::Migration)],
                lossy => lossy,
            },
            Role::Code => {
                let mut access = permissions(&news);
                if access.is_empty() && (becomes_executable(change) || guards_access(path)) {
                    access.push(whole(Kind::Permissions));
                }
                let is_source = devgate_lang::Language::of(path).is_some();
                let api = if is_source { api(&news) } else { Vec::new() };
                [access, api].concat()
            }
        };
        risks.extend(found.into_iter().map(|(kind, Line { number, text })| Risk {
            kind,
            file: path.to_owned(),
            line: number,
            source: text.trim().to_owned(),
        }));
    }
    risks.sort_by_key(|risk| risk.kind);
    risks
}

fn is_lock(path: &str) -> bool {
    regex!(r"(?:[.-]lockb?(?:file|\.json|\.yaml)?|\.sum|shrinkwrap\.json)$").is_match(path)
}

/// A file such as `auth/token.go` or `PostPolicy.php`, where any edit may change who gets in.
fn guards_access(path: &str) -> bool {
    let names = regex!(
        r"(?:^|[/_.-])(?i:o?auth[nz]?|authenticat\w*|authori[sz]\w*|sso|oidc|rbac|acl|permissions?|policies|codeowners)(?:[/_.-]|$)|[a-z_]Policy\."
    );
    names.is_match(path)
}

fn becomes_executable(change: &FileChange) -> bool {
    let sides = change.old.as_ref().zip(change.new.as_ref());
    sides.is_some_and(|(old, new)| old.kind != new.kind && new.kind == FileKind::Executable)
}

fn is_migration(path: &str, diff: &Lines) -> bool {
    let by_place = regex!(r"(?i)(?:^|/)(?:migrations?|migrate|alembic/versions|db/changelog)/");
    let by_statement =
        regex!(r"\b(?:ALTER|CREATE|DROP) TABLE\b|(?i:^\s*(?:alter|create|drop) table\b)");
    by_place.is_match(path) && !paths::stem(path).starts_with("__")
        || path.ends_with("schema.prisma")
        || diff.added.iter().any(|line| by_statement.is_match(&line.text))
}

/// What a migration undoes when it is rolled back is not what it does.
fn lossy(diff: &Lines) -> Vec<(Kind, Line)> {
    let rollback =
        regex!(r"(?i)\b(?:def|function|async|void|exports\.|migrate:|goose)\s*down(?:grade)?\b");
    let loses = regex!(
        r"(?i)\b(?:drop|remove|delete)[ _]?(?:table|column|field|model)|\btruncate\b|\bdelete from\b"
    );
    let forward = diff.added.iter().take_while(|line| !rollback.is_match(&line.text));
    forward
        .filter(|it| loses.is_match(&it.text))
        .map(|it| (Kind::LossyMigration, it.clone()))
        .collect()
}

fn dependencies(change: &FileChange, diff: &Lines) -> Vec<(Kind, Line)> {
    let about =
        regex!(r"(?i)dependenc|requirements|require[s_ (\x22-]|\bdeps\b|packages|PackageReference");
    let declares = regex!(
        r#"^\s*(?:gem|require|\w*[iI]mplementation|api|compileOnly|runtimeOnly)[ (]+["'\w]|<Package(?:Reference|Version) |<[\w.-]+\.version>|^\s*\[.*dependencies\.|(?:dependencies|requires?)\s*=\s*\[.*\w"#
    );
    let (old, new) = (text(&change.old), text(&change.new));
    let all: Vec<&str> = new.lines().collect();
    let known: HashSet<&str> = names(&old).collect();
    let is_dependency = |line: &&Line| {
        let mut outer = enclosing(&all, line.number - 1).chain([paths::file_name(change.path())]);
        let is_entry = names(&line.text).next().is_some()
            && !regex!(r"^\s*(?:#|//|\[|<!--|</?(?:dependency|groupId|scope)>)|[\[{(]$")
                .is_match(&line.text);
        declares.is_match(&line.text) || is_entry && outer.any(|header| about.is_match(header))
    };
    // A comma after the last entry makes it a changed line too.
    let bare = |line: &Line| line.text.trim().trim_end_matches(',').to_owned();
    let before: HashSet<String> = diff.removed.iter().map(bare).collect();
    let entries = diff.added.iter().filter(|it| !before.contains(&bare(it))).filter(is_dependency);
    let kind = |line: &Line| {
        let is_known = names(&line.text).all(|name| known.contains(name));
        if is_known { Kind::ChangedDependency } else { Kind::NewDependency }
    };
    entries.map(|line| (kind(line), line.clone())).collect()
}

/// The words of a manifest that are no versions.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = regex!(r"[@\w][\w./-]*").find_iter(text).map(|word| word.as_str());
    words.filter(|word| !regex!(r"^v?[0-9]").is_match(word))
}

/// The lines above that are indented less and less, and the `[table]` that they stand in.
fn enclosing<'a>(lines: &'a [&'a str], at: usize) -> impl Iterator<Item = &'a str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let above = lines[..at].iter().rev().copied().filter(|line| !line.trim().is_empty());
    let mut depth = indent(lines[at]);
    let parents = above.clone().filter(move |line| {
        let is_parent = indent(line) < depth;
        depth = depth.min(indent(line));
        is_parent
    });
    parents.chain(above.filter(|line| line.starts_with('[')).take(1))
}

/// The first such line that went, and the first that came.
fn permissions(lines: &Lines) -> Vec<(Kind, Line)> {
    let words = regex!(
        r"(?i)permission|authori[sz]|authenticat|(?:\b|_)(?:is|require|ensure)s?_?(?:admin|staff|superuser|owner|auth\b|login|role)|(?:login|admin|auth)_required|has_?role|\bcsrf|\bcors\b|access-control-|\bchmod\b|\b(?:grant|revoke) \w+ on\b|\bforbidden\b|: *write(?:-all)?$"
    );
    let aside = regex!(r"^\s*(?:#|//|/?\*|import\b|from \S+ import\b|use\b)");
    let first = |kind, lines: &[Line]| {
        let found = lines.iter().filter(|it| words.is_match(&it.text) && !aside.is_match(&it.text));
        // What stands below a bare `permissions:` tells more.
        let line = found.min_by_key(|it| it.text.trim() == "permissions:");
        line.map(|line| (kind, line.clone()))
    };
    let found =
        [first(Kind::PermissionRemoved, &lines.removed), first(Kind::Permissions, &lines.added)];
    found.into_iter().flatten().collect()
}

/// Definitions that others can use, and routes.
fn api(lines: &Lines) -> Vec<(Kind, Line)> {
    let public = regex!(
        r#"^\s*(?:pub (?:async |const |unsafe )*(?:fn|struct|enum|trait|type|mod)|export (?:default |async |abstract )*(?:function|class|interface|type|enum)|public)\s|^export const \w+ = (?:async )?\(|^(?:(?:async )?def|class) [A-Za-z]|^(?:func(?: \([^)]*\))?|type) [A-Z]|^\s*@?(?:app|router|bp|api)\.(?:route|get|post|put|patch|delete)\(\s*["']/"#
    );
    let is_public = |line: &&Line| public.is_match(&line.text);
    let gone: Vec<&Line> = lines.removed.iter().filter(is_public).collect();
    let name = |line: &Line| line.text.split(['(', '{', '=']).next().map(str::to_owned);
    let is_new = |line: &&Line| gone.iter().all(|old| name(old) != name(line));
    let new = lines.added.iter().filter(is_public).filter(is_new);
    let changed = gone.iter().map(|line| (Kind::ApiChanged, (*line).clone()));
    changed.chain(new.map(|line| (Kind::ApiAdded, line.clone()))).collect()
}

#[cfg(test)]
mod tests {
    use super::Kind::*;
    use super::*;

    #[test]
    fn each_kind_is_found_at_its_line_and_ordinary_edits_are_not() {
        type Case<'a> = (&'a str, &'a str, &'a str, &'a [(Kind, usize)]);
        let cases: &[Case] = &[
            (
                "db/migrations/2.sql",
                "",
                "-- a\nALTER TABLE a DROP COLUMN b;\n",
                &[(LossyMigration, 2)],
            ),
            (
                "a/migrations/2.py",
                "",
                "def upgrade():\n  add()\ndef downgrade():\n  op.drop_table()\n",
                &[(Migration, 1)],
            ),
            (
                "requirements.txt",
                "a==1\n",
                "a==2\r\n# c\r\nb>=1\r\n",
                &[(NewDependency, 3), (ChangedDependency, 1)],
            ),
            (
                "package.json",
                "{\n \"version\": \"1\",\n \"dependencies\": {\n  \"a\": \"1\"\n }\n}\n",
                "{\n \"version\": \"2\",\n \"dependencies\": {\n  \"a\": \"1\",\n  \"b\": \"^1\"\n }\n}\n",
                &[(NewDependency, 5)],
            ),
            (
                "Cargo.toml",
                "[package]\n[dependencies]\n",
                "[package]\nedition = \"2024\"\n[dependencies]\nb = \"1\"\n",
                &[(NewDependency, 4)],
            ),
            (
                "pyproject.toml",
                "[project]\ndependencies = []\n",
                "[project]\nrequires-python = \">=3\"\ndependencies = [\"b\"]\n",
                &[(NewDependency, 3)],
            ),
            (
                "go.mod",
                "require (\n\ta.io/a v1.0.0\n)\n",
                "require (\n\ta.io/a v1.0.0\n\ta.io/b v1.0.0\n)\n",
                &[(NewDependency, 3)],
            ),
            ("Gemfile", "gem 'a'\n", "gem 'a'\ngem 'b'\n", &[(NewDependency, 2)]),
            ("Cargo.lock", "a\n", "b\n", &[(Lock, 1)]),
            (
                ".github/workflows/a.yml",
                "on: push\n",
                "on: push\npermissions: write-all\n",
                &[(Permissions, 2), (Ci, 2)],
            ),
            (
                "a.py",
                "x = 1\n@login_required\ndef a(): pass\n",
                "x = 1\ndef a(): pass\n",
                &[(PermissionRemoved, 2)],
            ),
            (
                "a.py",
                "def a(x):\n  pass\n",
                "def a(x, y):\n  pass\ndef b(): pass\ndef _c(): pass\n",
                &[(ApiChanged, 1), (ApiAdded, 3)],
            ),
            (
                "a.rs",
                "pub fn a() {}\nfn b() {}\n",
                "fn b(x: u8) {}\n// the author\npub fn a() {}\n",
                &[],
            ),
            ("auth/token.go", "a\nb\n", "a\nc\n", &[(Permissions, 2)]),
            ("authors.js", "", "on('disowner');\nexport const MOST = 3;\n", &[]),
            ("tests/test_a.py", "", "def test_permission(): pass\n", &[]),
        ];
        for (path, old, new, expected) in cases {
            let side = |text: &str| {
                Some(Version { path: (*path).into(), kind: FileKind::Regular, bytes: text.into() })
            };
            let found = find(&[FileChange { old: side(old), new: side(new) }]);
            let found: Vec<_> = found.iter().map(|risk| (risk.kind, risk.line)).collect();
            assert_eq!(found, *expected, "{path}: {new}");
        }
    }
}
