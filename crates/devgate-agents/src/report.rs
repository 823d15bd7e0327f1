//! Finds the report in what an agent said.

use std::ops::Range;

use devgate_model::text::INPUT_LIMIT;
use serde_json::{Deserializer, Map, Value};

use crate::Failure;
use crate::failure::last_words;

/// A JSON object in a text.
pub struct Candidate {
    pub range: Range<usize>,
    present: usize,
    required: usize,
    status: Option<Value>,
    /// An earlier whole report has another status.
    is_disputed: bool,
}

impl Candidate {
    pub fn is_complete(&self) -> bool {
        self.present == self.required
    }

    /// Has most of the required fields, unlike a log record or an error in JSON.
    fn resembles_report(&self) -> bool {
        self.is_complete() || self.present * 2 > self.required
    }
}

/// The last of the objects that have the most required fields, in a fence, in prose or bare.
pub fn find(text: &str, schema: &Value) -> Option<Candidate> {
    let required: Vec<_> =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let mut best: Option<Candidate> = None;
    let mut position = 0;
    while let Some(start) = text[position..].find('{').map(|offset| position + offset) {
        let mut objects = Deserializer::from_str(&text[start..]).into_iter::<Map<String, Value>>();
        position = start + 1;
        if let Some(Ok(object)) = objects.next() {
            position = start + objects.byte_offset();
            let present = required.iter().filter(|field| object.contains_key(**field)).count();
            if best.as_ref().is_none_or(|best| present >= best.present) {
                let status = object.get("status").cloned();
                let is_disputed = best.is_some_and(|earlier| {
                    earlier.is_complete() && (earlier.is_disputed || earlier.status != status)
                });
                let (range, required) = (start..position, required.len());
                best = Some(Candidate { range, present, required, status, is_disputed });
            }
        }
    }
    best
}

pub fn is_in(text: &str, schema: &Value) -> bool {
    find(text, schema).is_some_and(|found| found.resembles_report())
}

pub fn extract(text: &str, schema: &Value) -> Result<String, Failure> {
    // A bare object is passed on whatever it holds, so that validation can say what is wrong.
    let is_bare = |found: &Candidate| found.range.len() == text.trim().len();
    let found = find(text, schema).filter(|found| found.resembles_report() || is_bare(found));
    if found.as_ref().is_some_and(|found| found.is_disputed) {
        return Err(Failure::NoReport("the agent gave two reports whose `status` differs".into()));
    }
    let reason = match found.map(|found| &text[found.range]) {
        Some(report) if report.len() <= INPUT_LIMIT => return Ok(report.to_owned()),
        _ if text.len() > INPUT_LIMIT => {
            "the agent gave no report within the limit of 1 MiB".into()
        }
        _ if text.trim().is_empty() => "the agent gave no report: it said nothing".into(),
        _ => format!("the agent gave no JSON report; it said: {}", last_words(text)),
    };
    Err(Failure::NoReport(reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &str = r#"{"status": "done", "summary": "a } and ``` and é"}"#;

    fn extracted(text: &str) -> Result<String, Failure> {
        extract(text, &serde_json::json!({"required": ["status", "summary"]}))
    }

    #[test]
    fn the_report_is_found_wherever_it_stands() {
        for text in [
            REPORT.to_owned(),
            format!("Done {{really:\r\n```json\r\n{REPORT}\r\n```\r\nI set {{\"status\": 1}}."),
            format!("{{\"status\": \"done\", \"summary\": \"draft\"}} or rather {REPORT}"),
            format!("{}{REPORT}", "{\"a\":".repeat(500) + "\n!"),
        ] {
            assert_eq!(extracted(&text).as_deref(), Ok(REPORT));
        }
    }

    #[test]
    fn of_two_reports_that_disagree_neither_counts() {
        let text = format!("{} A good one would be {REPORT}", REPORT.replace("done", "blocked"));
        assert!(extracted(&text).unwrap_err().to_string().contains("two reports"));
    }

    #[test]
    fn no_part_of_a_cut_report_passes_for_one() {
        let cut = r#"{"summary": "é", "findings": [{"status": "done"}], "status": "blocked"}"#;
        for (end, _) in cut.char_indices() {
            assert!(matches!(extracted(&cut[..end]), Err(Failure::NoReport(_))), "{end}");
        }
    }

    #[test]
    fn an_oversized_report_is_refused() {
        let huge = REPORT.replace('é', &"x".repeat(INPUT_LIMIT));
        assert!(extracted(&huge).unwrap_err().to_string().contains("1 MiB"));
    }

    #[test]
    fn garbled_input_never_panics() {
        let samples = [REPORT, "Here:\n```json\n{\"a\": [{\"b\": \"\\u00e9\"}]}\n```\n"];
        devgate_testkit::garble::never_panics(&samples, |text| {
            let _ = extracted(text);
        });
    }
}
