//! What one call of devgate printed.

use std::process::Child;

use serde_json::Value;

pub struct Ran {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Null unless stdout is JSON.
    pub json: Value,
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(
            !stderr.contains("panicked at crates/") && output.status.code() != Some(101),
            "devgate panicked: {stderr}"
        );
        Self {
            code: output.status.code(),
            json: serde_json::from_str(&stdout).unwrap_or_default(),
            stdout,
            stderr,
        }
    }

    pub fn output(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.output());
        self
    }

    /// The outcome, with the exit code that belongs to it.
    #[track_caller]
    pub fn ends(self, outcome: &str) -> Self {
        assert_eq!(self.json["outcome"], outcome, "{}", self.output());
        self.exits(match outcome {
            "ready" | "pass" => 0,
            "failed" | "blocked" | "no-change" => 1,
            "error" => 2,
            "waiting" | "running" => 3,
            "unverified" => 4,
            _ => 130,
        })
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "no `{text}` in:\n{}", self.output());
        self
    }

    /// The string at a JSON pointer, such as `/pending/0/id`.
    #[track_caller]
    pub fn text(&self, pointer: &str) -> &str {
        self.json
            .pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_else(|| panic!("no {pointer} in {}", self.output()))
    }

    #[track_caller]
    pub fn gate(&self, name: &str) -> &Value {
        self.json["gates"].as_array().unwrap().iter().find(|gate| gate["name"] == name).unwrap()
    }

    /// The rules of the findings with that severity.
    pub fn rules(&self, severity: &str) -> Vec<&str> {
        let findings = self.json["findings"].as_array().unwrap().iter();
        findings
            .filter(|finding| finding["severity"] == severity)
            .map(|finding| finding["rule"].as_str().unwrap())
            .collect()
    }

    /// The pull request that the `local` forge wrote.
    #[track_caller]
    pub fn pr(&self) -> String {
        std::fs::read_to_string(self.text("/pr/body_file")).unwrap()
    }
}
