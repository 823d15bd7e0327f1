//! What one prompt's updates and response amount to.

use devgate_model::agent::Usage;
use devgate_model::text::INPUT_LIMIT;
use serde_json::Value;

use crate::events::{count, text};
use crate::session::Session;
use crate::{Attempt, Call, Failure, limit, report};

/// An agent that cannot compact its conversation may try for ever, one message each time.
const MOST_MESSAGES_IN_A_ROW: usize = 20;

const AUTHENTICATION_REQUIRED: i32 = -32000;

pub struct Turn<'a> {
    pub call: &'a Call<'a>,
    pub session: Session,
    pub model: Option<String>,
    login: &'static str,
    tokens: Usage,
    /// Since the last tool call.
    said: String,
    messages: Vec<String>,
}

impl<'a> Turn<'a> {
    pub fn new(call: &'a Call<'a>, login: &'static str) -> Self {
        let session = Session::resuming(call.resume);
        Self {
            call,
            session,
            model: None,
            login,
            tokens: Usage::default(),
            said: String::new(),
            messages: Vec::new(),
        }
    }

    /// An error ends the turn early.
    pub fn record(&mut self, update: &Value) -> Result<(), Failure> {
        match update["sessionUpdate"].as_str() {
            Some("agent_message_chunk") => {
                if self.said.len() <= 2 * INPUT_LIMIT {
                    self.said += update["content"]["text"].as_str().unwrap_or_default();
                }
                self.messages.extend(text(&update["messageId"]));
                self.messages.dedup();
                if self.messages.len() > MOST_MESSAGES_IN_A_ROW {
                    return Err(Failure::TooLong(
                        "the agent keeps compacting its conversation".into(),
                    ));
                }
            }
            Some("tool_call") => {
                self.said.clear();
                self.messages.clear();
                self.call.announce(update["title"].as_str().unwrap_or_default());
            }
            Some("usage_update") => {
                if update["cost"]["currency"] == "USD" {
                    let cost_usd = update["cost"]["amount"].as_f64();
                    self.session.set_total(Usage { cost_usd, ..Usage::default() });
                }
                let spent = self.session.spent_now().cost_usd.zip(self.call.max_cost);
                // A report that is already paid for is kept.
                if spent.is_some_and(|(spent, most)| spent > most) && !self.has_report() {
                    return Err(Failure::OverBudget);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn has_report(&self) -> bool {
        report::is_in(&self.said, self.call.schema)
    }

    pub fn finish(&mut self, response: &Value) -> Result<String, Failure> {
        // Agents differ on whether input includes cached tokens, but not on the total.
        let output_tokens = count(&response["usage"], &["outputTokens", "thoughtTokens"]);
        let input_tokens =
            count(&response["usage"], &["totalTokens"]).saturating_sub(output_tokens);
        self.tokens = Usage { input_tokens, output_tokens, cost_usd: None };
        // Gemini CLI names its model only here.
        let named = &response["_meta"]["quota"]["model_usage"][0]["model"];
        self.model = self.model.take().or_else(|| text(named));
        match response["stopReason"].as_str() {
            Some("max_turn_requests") => Err(Failure::out_of_turns()),
            Some("max_tokens") => Err(Failure::TooLong("the model ran out of tokens".into())),
            Some("refusal") => Err(Failure::fatal(
                "the model refused the job",
                "reword the task, or choose another --model",
            )),
            Some("cancelled") => Err(Failure::Transient("the agent cancelled its turn".into())),
            _ if self.has_report() => report::extract(&self.said, self.call.schema),
            _ => limit::failure(&self.said)
                .map_or_else(|| report::extract(&self.said, self.call.schema), Err),
        }
    }

    pub fn failure(&self, error: &Value) -> Failure {
        let parts = [&error["message"], &error["data"]["details"]];
        let message = parts.map(|part| part.as_str().unwrap_or_default()).join(" ");
        // Gemini CLI gives the HTTP status as the code.
        let code = &error["code"];
        let status = if *code == AUTHENTICATION_REQUIRED { Some(401) } else { code.as_u64() };
        Failure::of_service(status, &message, self.login)
    }

    pub fn into_attempt(self, result: Result<String, Failure>) -> Attempt {
        let usage = Usage { cost_usd: self.session.spent_now().cost_usd, ..self.tokens };
        Attempt { usage, session: self.session.save(), model: self.model, result }
    }
}
