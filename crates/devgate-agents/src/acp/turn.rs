//! What one prompt's updates and response amount to.

use agent_client_protocol::v1::schema::{ContentBlock, PromptResponse, SessionUpdate, StopReason};
use agent_client_protocol::{Error, ErrorCode};
use devgate_model::agent::Usage;
use devgate_model::text::INPUT_LIMIT;

use crate::events::text;
use crate::session::Session;
use crate::{Attempt, Call, Failure, limit, report};

/// An agent that cannot compact its conversation may try for ever, one message each time.
const MOST_MESSAGES_IN_A_ROW: usize = 20;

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
    pub fn record(&mut self, update: SessionUpdate) -> Result<(), Failure> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                if let ContentBlock::Text(content) = chunk.content
                    && self.said.len() <= 2 * INPUT_LIMIT
                {
                    self.said += &content.text;
                }
                self.messages.extend(chunk.message_id.map(|id| id.to_string()));
                self.messages.dedup();
                if self.messages.len() > MOST_MESSAGES_IN_A_ROW {
                    return Err(Failure::TooLong(
                        "the agent keeps compacting its conversation".into(),
                    ));
                }
            }
            SessionUpdate::ToolCall(tool) => {
                self.said.clear();
                self.messages.clear();
                self.call.announce(&tool.title);
            }
            SessionUpdate::UsageUpdate(usage) => {
                if let Some(cost) = usage.cost.filter(|cost| cost.currency == "USD") {
                    self.session
                        .set_total(Usage { cost_usd: Some(cost.amount), ..Usage::default() });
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

    pub fn finish(&mut self, response: PromptResponse) -> Result<String, Failure> {
        if let Some(usage) = response.usage {
            // Agents differ on whether input includes cached tokens, but not on the total.
            let output_tokens =
                usage.output_tokens.saturating_add(usage.thought_tokens.unwrap_or(0));
            let input_tokens = usage.total_tokens.saturating_sub(output_tokens);
            self.tokens = Usage { input_tokens, output_tokens, cost_usd: None };
        }
        // Gemini CLI names its model only here.
        let quota = response.meta.as_ref().and_then(|meta| meta.get("quota"));
        self.model = self.model.take().or_else(|| text(&quota?["model_usage"][0]["model"]));
        match response.stop_reason {
            StopReason::MaxTurnRequests => Err(Failure::out_of_turns()),
            StopReason::MaxTokens => Err(Failure::TooLong("the model ran out of tokens".into())),
            StopReason::Refusal => Err(Failure::fatal(
                "the model refused the job",
                "reword the task, or choose another --model",
            )),
            StopReason::Cancelled => Err(Failure::Transient("the agent cancelled its turn".into())),
            _ if self.has_report() => report::extract(&self.said, self.call.schema),
            _ => limit::failure(&self.said)
                .map_or_else(|| report::extract(&self.said, self.call.schema), Err),
        }
    }

    pub fn failure(&self, error: &Error) -> Failure {
        let details = error.data.as_ref().and_then(|data| data["details"].as_str());
        let message = format!("{} {}", error.message, details.unwrap_or_default());
        // Gemini CLI gives the HTTP status as the code.
        let status = match error.code {
            ErrorCode::AUTH_REQUIRED => Some(401),
            code => u64::try_from(i32::from(code)).ok(),
        };
        Failure::of_service(status, &message, self.login)
    }

    pub fn into_attempt(self, result: Result<String, Failure>) -> Attempt {
        let usage = Usage { cost_usd: self.session.spent_now().cost_usd, ..self.tokens };
        Attempt { usage, session: self.session.save(), model: self.model, result }
    }
}
