//! Reads the rules and variables of a Makefile. Both sides of a conditional count.

use std::collections::{BTreeMap, BTreeSet};

use regex::{Captures, regex};

use super::folder::Folder;
use super::tasks::{Task, Tasks};

pub const FILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

#[derive(Default)]
pub struct Makefile {
    /// As written, with variables unexpanded.
    pub rules: Vec<Rule>,
    pub variables: BTreeMap<String, String>,
    pub includes: Vec<String>,
}

#[derive(Default)]
pub struct Rule {
    pub targets: String,
    pub prerequisites: String,
    /// Each line as written, with a leading `@` or `-`.
    pub recipe: Vec<String>,
}

impl Makefile {
    pub fn parse(text: &str) -> Self {
        let mut makefile = Self::default();
        makefile.add(text);
        makefile
    }

    /// With the files that it includes.
    pub fn read(folder: &Folder, name: &str) -> Self {
        let (mut makefile, mut seen) = (Self::parse(&folder.text(name)), BTreeSet::new());
        while let Some(include) = makefile.includes.pop() {
            let include = makefile.expand(&include);
            if seen.insert(include.clone()) {
                makefile.add(&folder.text(&include));
            }
        }
        makefile
    }

    fn add(&mut self, text: &str) {
        let joined = text.replace("\r\n", "\n").replace("\\\n", " ");
        let mut lines = joined.lines();
        while let Some(line) = lines.next() {
            if let Some(command) = line.strip_prefix('\t') {
                if let Some(rule) = self.rules.last_mut() {
                    rule.recipe.push(command.trim().to_owned());
                }
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            let setting = regex!(r"^(?:export |override )*([\w.-]+)\s*([:?+!]*)=\s*(.*)$");
            if let Some(found) = setting.captures(line) {
                let value = self.variables.entry(found[1].to_owned()).or_default();
                match &found[2] {
                    "+" => *value = format!("{value} {}", &found[3]),
                    "?" if !value.is_empty() => {}
                    _ => *value = found[3].to_owned(),
                }
            } else if let Some(name) = line.strip_prefix("define ") {
                let body = lines.by_ref().take_while(|line| line.trim() != "endef");
                let name = name.trim_end_matches([' ', '=', ':']).trim();
                self.variables.insert(name.to_owned(), body.collect::<Vec<_>>().join("\n"));
            } else if let Some(names) = line.trim_start_matches('-').strip_prefix("include ") {
                self.includes.extend(names.split_whitespace().map(String::from));
            } else if let Some((targets, rest)) = line.split_once(':') {
                let (needs, inline) = rest.split_once(';').unwrap_or((rest, ""));
                if !needs.contains('=') && !regex!(r"^ifn?(eq|def)\b").is_match(targets) {
                    self.rules.push(Rule {
                        targets: targets.to_owned(),
                        prerequisites: needs.replace([':', '|'], " "),
                        recipe: vec![inline.trim().to_owned()],
                    });
                }
            }
        }
    }

    /// The text with known variables put in, and `$(shell …)` as the shell's own `$(…)`.
    pub fn expand(&self, text: &str) -> String {
        let reference = regex!(r"\$\$|\$[({](?:call )?([\w.-]+)(?:,[^()]*)?[)}]");
        let mut text = text.to_owned();
        // Variables may refer to each other, even in a circle.
        for _ in 0..6 {
            if text.contains('$') && text.len() < 1 << 14 {
                let expanded =
                    reference.replace_all(&text, |found: &Captures| match found.get(1) {
                        Some(name) if name.as_str() == "MAKE" => "make".to_owned(),
                        Some(name) if name.as_str() == "CC" => "cc".to_owned(),
                        Some(name) if name.as_str() == "CURDIR" => ".".to_owned(),
                        Some(name) => {
                            self.variables.get(name.as_str()).cloned().unwrap_or_default()
                        }
                        None => "$$".to_owned(),
                    });
                text = expanded.into_owned();
            }
        }
        // A program that is looked up is that program, and other functions give no command.
        let text =
            regex!(r"\$\(shell (?:which|command -v) ([\w.-]+)[^()]*\)").replace_all(&text, "$1");
        let text =
            regex!(r"([^$]|^)\$\((?:[a-rt-z]|s[^h])[\w-]* [^()]*\)").replace_all(&text, "$1");
        text.replace("$(shell ", "$(").replace("$$", "$")
    }

    pub(super) fn tasks(&self) -> Tasks {
        let mut tasks = Tasks::default();
        for rule in &self.rules {
            let lines = rule.recipe.iter().map(|line| self.expand(line));
            let lines = lines.map(|line| line.trim_start_matches(['@', '-', '+', ' ']).to_owned());
            let task = Task {
                needs: self
                    .expand(&rule.prerequisites)
                    .split_whitespace()
                    .map(Into::into)
                    .collect(),
                commands: lines.filter(|line| !line.is_empty()).collect(),
                dir: String::new(),
            };
            let targets = self.expand(&rule.targets);
            tasks.add(targets.split_whitespace().filter(|name| !name.starts_with(".PHONY")), task);
        }
        if let Some(goal) = self.variables.get(".DEFAULT_GOAL") {
            tasks.default = Some(goal.trim().to_owned());
        }
        tasks
    }
}
