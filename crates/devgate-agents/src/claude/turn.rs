//! What the events of one `claude -p` amount to.

use std::collections::HashMap;

use devgate_model::agent::Usage;
use jiff::Timestamp;
use serde_json::Value;

use super::login;
use crate::events::{Next, count, text};
use crate::{Call, Failure, report};

#[derive(Default)]
pub struct Turn {
    pub session: Option<String>,
    pub model: Option<String>,
    /// By message id; all there is to go by when no result comes.
    requests: HashMap<String, Usage>,
    retried: bool,
    refused_login: bool,
    resets_at: Option<Timestamp>,
    result: Option<Value>,
}

impl Turn {
    pub fn record(&mut self, event: Value, call: &Call) -> Next {
        match (event["type"].as_str(), event["subtype"].as_str()) {
            (Some("system"), Some("init")) => {
                (self.session, self.model) = (text(&event["session_id"]), text(&event["model"]));
            }
            (Some("system"), Some("api_retry")) => {
                self.retried = true;
                // The first retry may renew a token. The rest would take three minutes.
                if event["error"] == "authentication_failed" && count(&event, &["attempt"]) > 1 {
                    self.refused_login = true;
                    return Next::Abort;
                }
            }
            (Some("rate_limit_event"), _) if event["rate_limit_info"]["status"] == "rejected" => {
                let seconds = event["rate_limit_info"]["resetsAt"].as_i64();
                self.resets_at = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok());
            }
            (Some("assistant"), _) => {
                let message = &event["message"];
                self.requests.insert(message["id"].to_string(), tokens(&message["usage"]));
                for block in message["content"].as_array().into_iter().flatten() {
                    let subject =
                        block["input"]["command"].as_str().or(block["input"]["file_path"].as_str());
                    if let Some((tool, subject)) = block["name"].as_str().zip(subject) {
                        call.announce(&format!("{tool} {subject}"));
                    }
                }
            }
            (Some("result"), _) => {
                self.result = Some(event);
                return Next::Finish;
            }
            _ => {}
        }
        Next::Continue
    }

    pub fn usage(&self) -> Usage {
        let Some(result) = &self.result else { return self.requests.values().copied().sum() };
        // The total counts a resumed session's earlier turns too.
        let cost_usd = match result["model_usage_since_last_result"].as_object() {
            Some(models) => Some(
                models
                    .values()
                    .filter_map(|model| model["costUSD"].as_f64())
                    .fold(0.0, |sum, cost| sum + cost),
            ),
            None => result["total_cost_usd"].as_f64(),
        };
        Usage { cost_usd, ..tokens(&result["usage"]) }
    }

    pub fn outcome(&self, schema: &Value) -> Option<Result<String, Failure>> {
        if self.refused_login {
            return Some(Err(Failure::fatal(
                "the service refused Claude Code's login",
                login::HINT,
            )));
        }
        let result = self.result.as_ref()?;
        Some(match (&result["structured_output"], result["is_error"] == true) {
            (_, true) => Err(self.failure(result)),
            (Value::Null, _) => {
                report::extract(result["result"].as_str().unwrap_or_default(), schema)
            }
            (report, _) => report::extract(&report.to_string(), schema),
        })
    }

    fn failure(&self, result: &Value) -> Failure {
        let message = text(&result["result"]).or_else(|| text(&result["errors"][0]));
        let message = message.unwrap_or_else(|| "Claude Code stopped with an error".into());
        let status = result["api_error_status"].as_u64();
        match result["subtype"].as_str() {
            Some("error_max_budget_usd") => Failure::OverBudget,
            Some("error_max_turns") => Failure::out_of_turns(),
            Some("error_max_structured_output_retries") => Failure::NoReport(message),
            Some("error_during_execution") => Failure::Transient(message),
            // It does not retry a 429 that asks for a long wait.
            _ if result["api_error"] == "usage_limit_reached"
                || (status == Some(429) && !self.retried) =>
            {
                Failure::Limited { until: self.resets_at, message }
            }
            _ => Failure::of_service(status, &message, login::HINT),
        }
    }
}

fn tokens(usage: &Value) -> Usage {
    let input = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    Usage {
        input_tokens: count(usage, &input),
        output_tokens: count(usage, &["output_tokens"]),
        cost_usd: None,
    }
}
