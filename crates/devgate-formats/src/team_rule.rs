//! A team's rule: `.devgate/rules/NAME.md`, with the paths that it is for in its front matter.

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

use crate::frontmatter::Frontmatter;
use crate::{Fault, markdown};

pub const FOLDER: &str = ".devgate/rules";
const WILDCARDS: [char; 6] = ['*', '?', '[', ']', '{', '}'];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TeamRule {
    pub name: String,
    /// Globs as in `.gitignore`. With none, the rule is for every change.
    pub paths: Vec<String>,
    pub text: String,
}

impl TeamRule {
    pub fn parse(name: &str, file: &str) -> Result<Self, Fault> {
        let file = markdown::normalise(file);
        let frontmatter = Frontmatter::parse(&file)?;
        let mut paths = Vec::new();
        // Other tools' rule files say `globs`, and a rule for one place invites `path`.
        for key in ["paths", "path", "globs"] {
            let Some(entry) = frontmatter.get(key)? else { continue };
            paths.extend(entry.globs());
            if let Some(error) = paths.iter().find_map(|glob| matchers(glob).err()) {
                return Err(Fault::at(entry.line, error.to_string()));
            }
        }
        let text = file.lines().skip(frontmatter.length).collect::<Vec<_>>().join("\n");
        Ok(Self { name: name.to_owned(), paths, text: text.trim().to_owned() })
    }

    /// Whether the rule is for a change of these files.
    pub fn covers_any(&self, files: &[&str]) -> bool {
        let mut all = self.paths.iter().flat_map(|glob| matchers(glob).unwrap_or_default());
        self.paths.is_empty() || all.any(|glob| files.iter().any(|file| glob.is_match(file)))
    }

    /// Whether some file that `planned`, a path or a glob, stands for could be one of the rule's.
    pub fn may_cover(&self, planned: &str) -> bool {
        if !planned.contains(WILDCARDS) {
            return self.covers_any(&[planned]);
        }
        let (start, end) = literal_ends(planned);
        let mut own = self.paths.iter().flat_map(|glob| spellings(glob));
        self.paths.is_empty()
            || own.any(|glob| {
                let (own_start, own_end) = literal_ends(&glob);
                (start.starts_with(own_start) || own_start.starts_with(start))
                    && (end.ends_with(own_end) || own_end.ends_with(end))
            })
    }
}

/// What stands before a glob's first wildcard, and after its last.
fn literal_ends(glob: &str) -> (&str, &str) {
    let mut parts = glob.split(WILDCARDS);
    let start = parts.next().unwrap_or_default();
    (start, parts.next_back().unwrap_or(start).trim_start_matches('/'))
}

/// A bare name stands at any depth, and one with no wildcard at its end may be a folder.
fn spellings(glob: &str) -> Vec<String> {
    let glob = glob.replace('\\', "/");
    let is_bare = !glob.trim_end_matches('/').contains('/');
    let inner = glob.trim_start_matches("./").trim_matches('/');
    let whole = if is_bare { format!("**/{inner}") } else { inner.to_owned() };
    let may_be_folder = !inner.rsplit('/').next().unwrap_or(inner).contains(WILDCARDS);
    let below = may_be_folder.then(|| format!("{whole}/**"));
    below.into_iter().chain([whole]).collect()
}

fn matchers(glob: &str) -> Result<Vec<GlobMatcher>, globset::Error> {
    let build = |glob: &String| GlobBuilder::new(glob).literal_separator(true).build();
    spellings(glob).iter().map(|glob| Ok(build(glob)?.compile_matcher())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(paths: &str) -> TeamRule {
        TeamRule::parse("r", &format!("\u{feff}---\r\npaths:{paths}\r\n---\r\nBe kind.\r\n"))
            .unwrap()
    }

    #[test]
    fn paths_can_be_written_in_any_usual_way() {
        for (paths, inside, outside) in [
            (" [\"src/api/**\", 'x']", "src/api/v1/a.py", "src/apix/a.py"),
            ("\r\n  - src/api/\r\n  - docs", "src/api/a.py", "src/a.py"),
            ("\r\n  - **/*.sql\r\n  - *.rb # models", "app/a.rb", "app/a.py"),
            (" *.py", "deep/a.py", "a.pyc"),
            (" [*.py, *.rs]", "a.rs", "a.go"),
            (" web/**/*.{ts,tsx}, lib/*.js", "web/a/b.tsx", "lib/a/b.js"),
            (" ./文書/", "文書/a.md", "a/文書/a.md"),
        ] {
            let rule = rule(paths);
            assert_eq!(rule.text, "Be kind.");
            assert!(rule.covers_any(&[inside]) && !rule.covers_any(&[outside]), "{rule:?}");
        }
        assert!(TeamRule::parse("r", "Be kind.").unwrap().covers_any(&[]));
        assert_eq!(TeamRule::parse("r", "---\npaths: a/[b\n---").unwrap_err().line, Some(2));
    }

    #[test]
    fn a_planned_glob_meets_the_rules_that_it_could() {
        for (paths, planned, meets) in [
            (" src/api/**", "src/**", true),
            (" src/api/**", "src/api/*.py", true),
            (" src/api/**", "web/**", false),
            (" '*.sql'", "src/**/*.py", false),
            (" '*.sql'", "db/**", true),
            (" src/api/**", "slug.py", false),
        ] {
            assert_eq!(rule(paths).may_cover(planned), meets, "{paths} {planned}");
        }
    }
}
