//! Reads the findings of a linter, type checker or scanner from its output or its SARIF.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use devgate_model::check::Check;
use devgate_model::lint::Lint;
use devgate_model::text::{decode_lossy, one_line, without_escapes};
use regex::Regex;
use serde_json::Value;

const LONGEST_MESSAGE: usize = 400;

/// `file:line:column: message` or `file(line,column): message`, after a label such as `[WARN]`.
/// After `-->` or `Location:` the message is in the lines above.
static PLACED: LazyLock<Regex> = LazyLock::new(|| {
    let label = r"(?:(?<pointer>-->|Location:|[╭┌,]\S*?[─-]\[?)\s*|\[\w+\]\s+|\w:\s+)?";
    let place = r"(?<file>[^:(]+?)(?::\[?|\()(?<line>\d+)(?:[:,]\d+)*[\])]?";
    Regex::new(&format!(r"^\s*{label}{place}(?:[:\s-]+(?<message>.*))?$")).unwrap()
});
/// A row below a file's name, as ESLint and Stylelint print it.
static ROW: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s+(?<line>\d+)(?::\d+\s|\s+\|\s+[A-Z]{5,})(?<message>.+)").unwrap()
});

/// Every finding that names a file of `tree`.
pub fn findings(check: &Check, log: &Path, tree: &Path) -> io::Result<Vec<Lint>> {
    let workdir = tree.join(check.dir.as_deref().unwrap_or_default());
    let mut found = Found { tree: fs_err::canonicalize(tree)?, workdir, ..Found::default() };
    for word in check.run.split([' ', '=', '>', '\'', '"']).filter(|word| word.contains(".sarif")) {
        if let Ok(file) = std::fs::File::open(found.workdir.join(word)) {
            found.read_sarif(file);
        }
    }
    let mut reader = BufReader::new(fs_err::File::open(log)?);
    let (mut line, mut offset) = (Vec::new(), 0);
    while found.sarif_runs == 0 && reader.by_ref().take(1 << 16).read_until(b'\n', &mut line)? > 0 {
        if line.starts_with(b"{") {
            let mut rest = fs_err::File::open(log)?;
            rest.seek(SeekFrom::Start(offset))?;
            found.read_sarif(rest);
        }
        if found.sarif_runs == 0 {
            found.read_line(without_escapes(&decode_lossy(&line)).trim_end());
        }
        offset += line.len() as u64;
        line.clear();
    }
    Ok(found.lints)
}

#[derive(Default)]
struct Found {
    tree: PathBuf,
    workdir: PathBuf,
    lints: Vec<Lint>,
    sarif_runs: usize,
    sources: HashMap<String, Vec<String>>,
    /// The file that the rows below are about.
    heading: Option<String>,
    /// The last line that starts at the margin, which a pointer below it belongs to.
    headline: String,
}

impl Found {
    fn read_line(&mut self, text: &str) {
        if let Some(parts) = PLACED.captures(text)
            && let Some(file) = self.file(&parts["file"])
        {
            let own = parts.name("message").map(|message| message.as_str().to_owned());
            let above = parts.name("pointer").map(|_| self.headline.clone());
            if let Some(message) = above.or(own) {
                return self.add(file, parts["line"].parse().ok(), &message);
            }
        }
        if let Some((parts, file)) = ROW.captures(text).zip(self.heading.clone()) {
            return self.add(file, parts["line"].parse().ok(), &parts["message"]);
        }
        if let Some(file) = self.file(text.trim_start_matches("FILE: ")) {
            self.heading = Some(file);
        } else if !text.starts_with([' ', '\t']) && text.contains(char::is_alphabetic) {
            // Quoted code starts with its line number, and may name any file.
            let named = text.split([' ', ':', '\'', '"', '`']).find_map(|word| self.file(word));
            if let Some(file) = named.filter(|_| !text.starts_with(|c: char| c.is_ascii_digit())) {
                self.add(file, None, text);
            }
            text.clone_into(&mut self.headline);
        } else if text.trim_start().starts_with(['×', '⚠', '!']) {
            text.clone_into(&mut self.headline);
        }
    }

    fn read_sarif(&mut self, source: impl Read) {
        let mut values = serde_json::Deserializer::from_reader(BufReader::new(source)).into_iter();
        let Some(Ok(Value::Object(log))) = values.next() else { return };
        for run in log.get("runs").and_then(Value::as_array).into_iter().flatten() {
            self.sarif_runs += 1;
            for result in run["results"].as_array().into_iter().flatten() {
                let place = &result["locations"][0]["physicalLocation"];
                let uri = place["artifactLocation"]["uri"].as_str().unwrap_or_default();
                let name = uri.trim_start_matches("file://").replace("%20", " ");
                let line = place["region"]["startLine"].as_u64().map_or(1, |line| line as usize);
                let words = [&result["ruleId"], &result["message"]["text"]].map(Value::as_str);
                let message = Vec::from_iter(words.into_iter().flatten()).join(" ");
                self.add(self.file(&name).unwrap_or(name), Some(line), &message);
            }
        }
    }

    /// The path from the repository root, if `name` is a file of the tree.
    fn file(&self, name: &str) -> Option<String> {
        if !name.contains(['.', '/']) && !name.ends_with("file") {
            return None;
        }
        let places = [self.workdir.join(name.trim()), self.tree.join(name.trim())];
        let path = places.into_iter().find(|path| path.is_file())?.canonicalize().ok()?;
        Some(path.strip_prefix(&self.tree).ok()?.to_string_lossy().into_owned())
    }

    fn add(&mut self, file: String, line: Option<usize>, message: &str) {
        let lines = self.sources.entry(file.clone()).or_insert_with(|| {
            let bytes = std::fs::read(self.tree.join(&file)).unwrap_or_default();
            decode_lossy(&bytes).lines().map(|line| one_line(line, LONGEST_MESSAGE)).collect()
        });
        let source = line.and_then(|line| lines.get(line.checked_sub(1)?)).cloned();
        // Each slot has a tree of its own, so its path must not tell two findings apart.
        let message = message.replace(&format!("{}/", self.tree.display()), "");
        let message = one_line(&message, LONGEST_MESSAGE);
        self.lints.push(Lint { file, line, message, source: source.unwrap_or_default() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_common_form_gives_the_place_and_the_message() {
        let sarif = r#"{"runs": [{"results": [{"ruleId": "R1", "message": {"text": "bad"}, "locations":
            [{"physicalLocation": {"artifactLocation": {"uri": "file://TREE/src/a b.py"}, "region": {"startLine": 2}}}]}]}]}"#;
        let table = [
            ("src/a b.py:2: R1 bad\nFound 1 error", Some(2), "R1 bad"),
            ("\x1b[1m./src/a b.py\x1b[0m:2:7: R1 bad\r", Some(2), "R1 bad"),
            ("src/a b.py(2,7): R1 bad", Some(2), "R1 bad"),
            ("[WARN] TREE/src/a b.py:[2,7] R1 bad", Some(2), "R1 bad"),
            ("R1 bad\n --> src/a b.py:2:7\n  |\n2 | eval(x)", Some(2), "R1 bad"),
            (">> R1 bad\n   Severity: Low\n   Location: ./src/a b.py:2:0", Some(2), ">> R1 bad"),
            ("\nTREE/src/a b.py\n  2:7  R1  bad\n\n1 problem", Some(2), "R1 bad"),
            (&format!("scanning\n{sarif}\ndone"), Some(2), "R1 bad"),
        ];
        for (output, line, message) in table {
            let lint = Lint {
                file: "src/a b.py".into(),
                line,
                message: message.into(),
                source: "eval(x)".into(),
            };
            assert_eq!(read(output), [lint], "{output}");
        }
    }

    #[test]
    fn a_crash_has_no_finding_with_a_place() {
        let crash =
            "Traceback:\n  File \"c.py\", line 2\n    at c.py:2:7\nc.py:2\nother.py:1: gone";
        assert_eq!(read(crash).iter().filter(|lint| lint.line.is_some()).count(), 0);
        assert_eq!(read("would reformat c.py")[0].file, "c.py");
    }

    fn read(output: &str) -> Vec<Lint> {
        let tree = tempfile::tempdir().unwrap();
        let (root, log) = (tree.path().canonicalize().unwrap(), tree.path().join("log"));
        fs_err::create_dir(root.join("src")).unwrap();
        for file in ["src/a b.py", "c.py"] {
            fs_err::write(root.join(file), "import os\n  eval(x)\n").unwrap();
        }
        fs_err::write(&log, output.replace("TREE", root.to_str().unwrap())).unwrap();
        findings(&Check::new("lint", "lint"), &log, &root).unwrap()
    }
}
