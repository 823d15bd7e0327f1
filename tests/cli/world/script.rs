//! Shell scripts for the scripted agent.

use serde_json::{Value, json};

pub const FIX_SOURCE: &str = r#"printf '%s\n' 'import re' '' '' 'def slugify(text):' '    return "-".join(re.findall(r"\w+", text.lower()))' > slug.py"#;
pub const ADD_TEST: &str = r#"grep -q test_punctuation test_slug.py || printf '%s\n' '' '    def test_punctuation(self):' '        self.assertEqual(slugify("a, b!"), "a-b")' >> test_slug.py"#;
pub const QA_COMMAND: &str = "python3 -m unittest test_slug.SlugTest.test_punctuation";

pub fn report(report: Value) -> String {
    format!("cat <<'REPORT'\n{report}\nREPORT\n")
}

pub fn done_report() -> Value {
    json!({"status": "done", "summary": "Slugs are made of words only.", "commit_message": "fix: drop punctuation"})
}

/// Runs the commands, then reports `done`.
pub fn edits(commands: &[&str]) -> String {
    format!("{}\n{}", commands.join("\n"), report(done_report()))
}

/// The right change and its test, then these commands.
pub fn fixes_and(commands: &[&str]) -> String {
    edits(&[&[FIX_SOURCE, ADD_TEST], commands].concat())
}

/// `base` with the fields of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub fn plan_report() -> Value {
    json!({
        "title": "drop punctuation",
        "type": "fix",
        "criteria": ["Punctuation is dropped"],
        "test_plan": [{"ac": 1, "scenario": "A comma leaves no trace", "method": "local", "files": ["slug.py"]}],
        "strategy": "single",
        "subtasks": [],
    })
}

/// The `test` job's word that TP-1 passes by this command.
pub fn qa(command: &str) -> String {
    report(
        json!({"results": [{"tp": "TP-1", "outcome": "pass", "command": command, "observed": "a-b"}]}),
    )
}

pub fn defaults() -> [(&'static str, String); 7] {
    [
        ("plan", report(plan_report())),
        ("implement", fixes_and(&[])),
        ("simplify", edits(&[])),
        ("scrutinize", report(json!({"status": "pass", "findings": []}))),
        ("evaluate", report(json!({"status": "aligned", "findings": []}))),
        ("test", qa(QA_COMMAND)),
        ("any-fix", edits(&[])),
    ]
}
