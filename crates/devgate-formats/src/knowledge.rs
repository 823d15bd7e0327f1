//! Feature knowledge: `.devflow/features/{slug}/KNOWLEDGE.md`, and the index that caches it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use devgate_model::text::one_line;
use regex::regex;
use serde::{Deserialize, Serialize};

use crate::frontmatter::Frontmatter;
use crate::markdown::{self, Line};

pub const FOLDER: &str = ".devflow/features";
pub const INDEX_PATH: &str = ".devflow/features/index.md";
const MOST_RULES: usize = 3;

pub fn path(slug: &str) -> String {
    format!("{FOLDER}/{slug}/KNOWLEDGE.md")
}

/// One line of the index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub slug: String,
    pub directories: Vec<String>,
    pub description: String,
}

/// A slug becomes part of a path, so it must be one plain name.
fn is_slug(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric) && !text.contains(['/', '\\', '\0', '*', '\n'])
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let shape = regex!(r"^\*\*([^*]+)\*\* *(?:—|–|--?) +(.*?) *(?:—|–| --?) +(.*)$");
        let parts = shape.captures(markdown::bullet(line)?)?;
        let (directories, description) = (crate::comma_list(&parts[2]), parts[3].trim().to_owned());
        is_slug(&parts[1]).then(|| Self { slug: parts[1].to_owned(), directories, description })
    }

    /// From a knowledge base's frontmatter. `slug` is the name of its folder.
    pub fn from_frontmatter(slug: &str, document: &str) -> Option<Self> {
        let front = Frontmatter::parse(&markdown::normalise(document)).ok()?;
        let directories = front.get("directories").ok()?.map_or(vec![], |entry| entry.list());
        let description = front.text("description").ok()?.or(front.text("name").ok()?)?;
        is_slug(slug).then(|| Self { slug: slug.to_owned(), directories, description })
    }

    fn areas(&self) -> impl Iterator<Item = &str> {
        let areas = self
            .directories
            .iter()
            .map(|d| d.trim_start_matches("./").trim_end_matches(['/', '*']));
        areas.filter(|area| !area.is_empty())
    }

    /// The length of the longest documented directory that holds `path`.
    fn depth_of(&self, path: &str) -> Option<usize> {
        let path = path.trim_start_matches("./");
        let holds = |area: &&str| {
            let below = path.strip_prefix(area).is_some_and(|r| r.is_empty() || r.starts_with('/'));
            below || *area == "." || crate::glob::is_valid(area) && crate::glob::covers(area, path)
        };
        self.areas().filter(holds).map(str::len).max()
    }

    /// Why the index line is too long, for its author to reword it.
    pub fn length_fault(&self) -> Option<&'static str> {
        if self.description.chars().count() > 220 {
            return Some("the description is over 220 characters");
        }
        (self.to_string().chars().count() > 300).then_some("the index line is over 300 characters")
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |text: &str| one_line(text, usize::MAX);
        let (areas, description) = (line(&self.directories.join(", ")), line(&self.description));
        write!(f, "- **{}** — {areas} — {description}", self.slug)
    }
}

/// When this is empty, read each base's frontmatter instead.
pub fn parse_index(index: &str) -> Vec<Entry> {
    markdown::normalise(index).lines().filter_map(Entry::parse).collect()
}

/// The index with this entry's line replaced or appended. Other lines do not change.
pub fn update_index(index: &str, entry: &Entry) -> String {
    let newline = if index.contains("\r\n") { "\r\n" } else { "\n" };
    let lead = format!("**{}**", entry.slug);
    let is_old = |line: &&str| markdown::bullet(line).is_some_and(|text| text.starts_with(&lead));
    let new = entry.to_string();
    let mut lines: Vec<_> = index.trim_start_matches('\u{feff}').lines().collect();
    let at = lines.iter().position(is_old).unwrap_or(lines.len());
    lines.retain(|line| !is_old(line));
    lines.insert(at, &new);
    lines.join(newline) + newline
}

/// The entries that document one of `paths`, the most specific first. Paths may be globs.
pub fn overlapping<'a>(entries: &'a [Entry], paths: &[impl AsRef<str>]) -> Vec<&'a Entry> {
    let depth = |entry: &Entry| paths.iter().filter_map(|path| entry.depth_of(path.as_ref())).max();
    let mut found: Vec<_> = entries.iter().filter(|entry| depth(entry).is_some()).collect();
    found.sort_by_key(|entry| Reverse(depth(entry)));
    found
}

/// The words of a task or plan that look like paths, for [`overlapping`].
pub fn mentioned_paths(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| c.is_whitespace() || "`\"'()[],;:".contains(c));
    words.map(|word| word.trim_end_matches('.')).filter(|word| word.contains(['/', '.'])).collect()
}

/// `src/order_export/` gives `order-export`.
pub fn slug_for_directory(directory: &str) -> String {
    const GENERIC: [&str; 6] = ["src", "lib", "app", "pkg", "internal", "main"];
    let names: Vec<_> =
        directory.rsplit('/').map(crate::branch::slug).filter(|s| !s.is_empty()).collect();
    let name = names.iter().find(|name| !GENERIC.contains(&name.as_str())).or(names.first());
    name.map_or("project".to_owned(), String::clone)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    /// Such as `KB-AP-1`. Older files have none.
    pub id: Option<String>,
    /// The heading that it stands under.
    pub section: String,
    /// The whole bullet, verbatim.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// For jobs that edit, which may want to read more of the file.
    WithHeadings,
    RulesOnly,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnowledgeBase {
    pub slug: String,
    pub rules: Vec<Rule>,
    /// Each `##` heading and its line.
    pub headings: Vec<(usize, String)>,
}

impl KnowledgeBase {
    pub fn parse(slug: &str, document: &str) -> Self {
        let text = markdown::normalise(document);
        let lines =
            markdown::lines(&text, Frontmatter::parse(&text).map_or(0, |front| front.length));
        let mut rules = rules_under(&lines, &["rules"]);
        if rules.is_empty() {
            rules = rules_under(&lines, &["anti patterns", "antipatterns", "gotchas"]);
        }
        let headings = markdown::sections(&lines).filter(|section| section.level == 2);
        let headings = headings.map(|section| (section.line, section.title.to_owned())).collect();
        Self { slug: slug.to_owned(), rules, headings }
    }

    /// Keeps one to three rules: those with an id in `chosen`, else those closest to the task's words.
    pub fn narrowed(mut self, chosen: &[String], task: &str) -> Self {
        let stems = |text: &str| -> BTreeSet<String> {
            let words = crate::words(text).filter(|word| word.len() > 3);
            words.map(|word| word.trim_end_matches('s').chars().take(5).collect()).collect()
        };
        let task = stems(task);
        let is_chosen = |rule: &Rule| rule.id.as_ref().is_some_and(|id| chosen.contains(id));
        let overlap = |rule: &Rule| stems(&rule.text).intersection(&task).count();
        if self.rules.iter().any(is_chosen) {
            self.rules.retain(is_chosen);
        } else if self.rules.iter().any(|rule| overlap(rule) > 0) {
            self.rules.retain(|rule| overlap(rule) > 0);
        }
        let mut best: Vec<_> = self.rules.into_iter().enumerate().collect();
        best.sort_by_cached_key(|(_, rule)| Reverse(overlap(rule)));
        best.truncate(MOST_RULES);
        best.sort_by_key(|(position, _)| *position);
        Self { rules: best.into_iter().map(|(_, rule)| rule).collect(), ..self }
    }

    /// The block for a prompt, with every rule that is left.
    pub fn block(&self, variant: Variant) -> String {
        let slug = &self.slug;
        let mut lines =
            vec![format!("--- Feature knowledge: {slug} ---"), format!("KB: {}", path(slug))];
        for group in self.rules.chunk_by(|a, b| a.section == b.section) {
            lines.push(match &group[0].section {
                section if section.eq_ignore_ascii_case("rules") => "Rules:".to_owned(),
                section => format!("Rules ({section}):"),
            });
            lines.extend(group.iter().map(|rule| rule.text.clone()));
        }
        if variant == Variant::WithHeadings && !self.headings.is_empty() {
            let headings = self.headings.iter().map(|(line, title)| format!("L{line} {title}"));
            lines.push(format!("Headings: {}", headings.collect::<Vec<_>>().join(" · ")));
        }
        lines.join("\n")
    }
}

fn rules_under(lines: &[Line], names: &[&str]) -> Vec<Rule> {
    let sections = markdown::named(lines, names);
    let rules = sections.iter().flat_map(|section| {
        markdown::items(section.body, |text| text.starts_with("**")).into_iter().map(|item| Rule {
            id: regex!(r"^\*\*(KB-[A-Z]+-[0-9]+)").captures(&item.lead).map(|id| id[1].to_owned()),
            section: section.title.to_owned(),
            text: format!("- {}", item.on_one_line()),
        })
    });
    rules.collect()
}
