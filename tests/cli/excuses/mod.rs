//! What may be excused, and what may not.

mod flakes;
mod old_failures;
mod old_findings;
mod reports;

/// A test file with these lines as the body of its class.
fn test_file(body: &str) -> String {
    let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
    format!(
        "import os, unittest\nfrom slug import slugify\n\n\nclass T(unittest.TestCase):\n{body}"
    )
}
