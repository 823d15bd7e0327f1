//! For agents that count usage per session: the id carries what was spent before.

use devgate_model::agent::Usage;

#[derive(Default)]
pub struct Session {
    pub id: Option<String>,
    before: Usage,
    total: Option<Usage>,
}

impl Session {
    pub fn resuming(saved: Option<&str>) -> Self {
        let parse =
            |saved| serde_json::from_str(saved).unwrap_or((String::from(saved), Usage::default()));
        let (id, before) = saved.map(parse).unzip();
        Self { id, before: before.unwrap_or_default(), total: None }
    }

    pub fn set_total(&mut self, total: Usage) {
        self.total = Some(total);
    }

    pub fn spent_now(&self) -> Usage {
        let (before, total) = (self.before, self.total.unwrap_or_default());
        Usage {
            input_tokens: total.input_tokens.saturating_sub(before.input_tokens),
            output_tokens: total.output_tokens.saturating_sub(before.output_tokens),
            cost_usd: total.cost_usd.map(|cost| (cost - before.cost_usd.unwrap_or(0.0)).max(0.0)),
        }
    }

    pub fn save(&self) -> Option<String> {
        serde_json::to_string(&(self.id.as_ref()?, self.total.unwrap_or(self.before))).ok()
    }
}
