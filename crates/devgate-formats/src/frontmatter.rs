//! YAML frontmatter, read one key at a time, so that a slip such as `title: Fix: this` costs nothing.

use regex::regex;
use serde_json::Value;

use crate::Fault;

#[derive(Default)]
pub(crate) struct Frontmatter {
    entries: Vec<Entry>,
    /// How many lines of the document it takes.
    pub length: usize,
}

pub(crate) struct Entry {
    key: String,
    pub line: usize,
    written: String,
}

impl Frontmatter {
    /// Reads normalised text.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let mut lines = (1..).zip(text.lines()).skip_while(|(_, line)| line.is_empty());
        let Some((first, "---")) = lines.next() else { return Ok(Self::default()) };
        let mut entries: Vec<Entry> = Vec::new();
        for (line, text) in lines {
            if matches!(text, "---" | "...") {
                return Ok(Self { entries, length: line });
            }
            match (
                regex!(r#"^["']?([A-Za-z][A-Za-z0-9_ -]*)["']? *:(.*)$"#).captures(text),
                entries.last_mut(),
            ) {
                (Some(parts), _) => {
                    let key = parts[1].trim().to_lowercase().replace(['_', ' '], "-");
                    entries.push(Entry { key, line, written: parts[2].trim().to_owned() });
                }
                (None, _) if text.starts_with('#') || text.is_empty() => {}
                (None, Some(entry)) => entry.written.extend(["\n", text]),
                // A rule at the top of the page.
                (None, None) => return Ok(Self::default()),
            }
        }
        Err(Fault::at(first, "the frontmatter is never closed; end it with a `---` line"))
    }

    /// A key that is given twice with different values is ambiguous.
    pub fn get(&self, key: &str) -> Result<Option<&Entry>, Fault> {
        let mut found = self.entries.iter().filter(|entry| entry.key == key);
        let Some(first) = found.next() else { return Ok(None) };
        match found.find(|other| other.written != first.written) {
            Some(other) => {
                Err(Fault::at(other.line, format!("`{key}` is already set on line {}", first.line)))
            }
            None => Ok(Some(first)),
        }
    }

    pub fn text(&self, key: &str) -> Result<Option<String>, Fault> {
        Ok(self.get(key)?.and_then(Entry::text))
    }
}

impl Entry {
    fn value(&self) -> Option<Value> {
        let document: Value = serde_saphyr::from_str(&format!("value: {}\n", self.written)).ok()?;
        document.get("value").cloned()
    }

    pub fn text(&self) -> Option<String> {
        // YAML takes `#42` for a comment; its writer did not.
        let has_reference = regex!(r#"^(?:[^"'#|>][^#\n]*)?#[0-9]"#).is_match(&self.written);
        let text = match self.value().filter(|_| !has_reference) {
            Some(Value::Null) => return None,
            Some(Value::String(text)) => text,
            _ => self.written.split(" # ").next().unwrap_or_default().to_owned(),
        };
        Some(devgate_model::text::one_line(&text, usize::MAX)).filter(|text| !text.is_empty())
    }

    /// A list of globs. YAML would take an unquoted `*` for an alias, so this reads the text itself.
    pub fn globs(&self) -> Vec<String> {
        let lines = self.written.lines().map(|line| line.split(" #").next().unwrap_or(line).trim());
        let items = lines.map(|line| line.strip_prefix("- ").unwrap_or(line));
        let joined = items.collect::<Vec<_>>().join(",");
        let inner = joined.trim_matches(',').strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        let globs = regex!(r"(?:\{[^}]*\}|[^,])+").find_iter(inner.unwrap_or(&joined));
        let bare = globs.map(|glob| glob.as_str().trim().trim_matches(['"', '\'']).to_owned());
        bare.filter(|glob| !glob.is_empty()).collect()
    }

    pub fn list(&self) -> Vec<String> {
        let Some(Value::Array(values)) = self.value() else {
            return crate::comma_list(self.text().unwrap_or_default().trim_matches(['[', ']']));
        };
        values.iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }
}

/// A string that YAML reads back unchanged.
pub(crate) fn quote(text: &str) -> String {
    Value::from(text).to_string()
}
