//! The reference task as a scripted model works through it: the same tool calls for any pipeline.

use std::path::Path;

use devgate_testkit::agent::AgentProgram;
use devgate_testkit::model::{Request, Step};
use serde_json::{Value, json};

use super::{TESTS, script};

const CHECK: &str = "python3 -B -m unittest";
const NEW_TEST: &str =
    "\n    def test_punctuation(self):\n        self.assertEqual(slugify(\"a, b!\"), \"a-b\")\n";
pub const FIXED_WORDS: &str = "__import__(\"re\").findall(r\"\\w+\", text.lower())";

/// Each role, by words that only its prompt has.
const OPENINGS: [(&str, &str); 7] = [
    ("plan", "Plan this request."),
    ("implement", "Implement the request below"),
    ("fix", "The change below failed the"),
    ("simplify", "Make the change below easier to read"),
    ("scrutinize", "Review the change below as its strictest"),
    ("evaluate", "Judge whether the change below"),
    ("test", "Find an input on which the change below"),
];

pub fn job_of(request: &Request) -> &'static str {
    OPENINGS.iter().find(|(_, words)| request.mentions(words)).map_or("none", |(job, _)| job)
}

pub fn report_of(job: &str) -> Value {
    match job {
        "plan" => script::plan_report(),
        "scrutinize" => json!({"status": "pass", "findings": []}),
        "evaluate" => json!({"status": "aligned", "findings": []}),
        "test" => {
            json!({"results": [{"tp": "TP-1", "outcome": "pass", "command": script::QA_COMMAND, "observed": "a-b"}]})
        }
        _ => script::done_report(),
    }
}

/// Claude Code's calls for a job in `folder`, before its report. `words` replaces the old split.
pub fn claude_calls(job: &str, folder: &Path, words: &str) -> Vec<Step> {
    let (source, tests) = (folder.join("slug.py"), folder.join("test_slug.py"));
    let read = |path: &Path| Step::tool("Read", json!({"file_path": path}));
    let shell = |command| AgentProgram::Claude.shell(command);
    match job {
        "implement" => vec![
            read(&source),
            read(&tests),
            Step::tool(
                "Edit",
                json!({"file_path": source, "old_string": "text.lower().split()", "new_string": words}),
            ),
            Step::tool(
                "Write",
                json!({"file_path": tests, "content": format!("{TESTS}{NEW_TEST}")}),
            ),
            shell(CHECK),
        ],
        "simplify" => vec![read(&source)],
        "scrutinize" => vec![shell("git diff main...HEAD"), read(&source)],
        "evaluate" => vec![shell("git diff main...HEAD")],
        "test" => vec![shell(CHECK)],
        _ => Vec::new(),
    }
}

/// The next step of a conversation that makes `calls` and then reports.
pub fn next_step(program: AgentProgram, request: &Request, calls: Vec<Step>) -> Step {
    calls
        .into_iter()
        .nth(request.turn())
        .unwrap_or_else(|| program.report(&report_of(job_of(request))))
}
