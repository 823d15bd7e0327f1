//! Why an attempt gave no report, and so what the engine should do next.

use std::sync::LazyLock;

use devgate_model::check::Exit;
use devgate_model::text::one_line;
use devgate_process::{Finished, denial_hint};
use jiff::Timestamp;
use regex::RegexSet;

use crate::limit;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    /// Worth another try after a pause.
    #[error("{0}")]
    Transient(String),
    #[error("{message}")]
    Limited { until: Option<Timestamp>, message: String },
    /// The agent ended its turn without a usable report.
    #[error("{0}")]
    NoReport(String),
    /// The conversation does not fit the model; only a new, smaller one can.
    #[error("{0}")]
    TooLong(String),
    #[error("the agent reached its time limit")]
    TimedOut,
    #[error("the agent reached its cost limit")]
    OverBudget,
    #[error("{message}")]
    Fatal { message: String, hint: String },
}

const LONGEST_MESSAGE: usize = 600;

#[derive(Clone, Copy)]
enum Cause {
    Credit,
    Length,
    Login,
    Model,
    Passing,
}

/// The first that matches decides.
const CAUSES: [(Cause, &str); 5] = [
    (Cause::Credit, "credit balance|insufficient.(quota|credit|balance|funds)|billing"),
    (Cause::Length, "too long|context.(window|length)|token count exceeds|input_too_large"),
    (
        Cause::Login,
        "not logged in|unauthori[sz]ed|authenticat|api.?key|(log|sign) ?in again|status:? 40[13]",
    ),
    (Cause::Model, "model.{0,80}(not found|not exist|not supported)|unknown model|model_not_found"),
    (
        Cause::Passing,
        "rate.?limit|overloaded|high demand|capacity|server error|unavailable|status:? (408|429|5)\
         |connect|network|time(d )?out|terminated|fetch failed|sending request|try again",
    ),
];

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(CAUSES.map(|(_, pattern)| format!("(?i){pattern}")))
        .expect("the patterns are valid")
});

impl Failure {
    pub(crate) fn fatal(message: &str, hint: &str) -> Self {
        Self::Fatal { message: one_line(message, LONGEST_MESSAGE), hint: hint.to_owned() }
    }

    pub(crate) fn out_of_turns() -> Self {
        Self::fatal("the agent reached its turn limit", "raise that limit in the agent's settings")
    }

    /// Reads an error that an agent passed on from its service. `login` says how to log in.
    pub(crate) fn of_service(status: Option<u64>, text: &str, login: &str) -> Self {
        let message = one_line(text, LONGEST_MESSAGE);
        let by_text = PATTERNS.matches(&message).into_iter().next().map(|index| CAUSES[index].0);
        if let Some(limited) = limit::failure(&message) {
            return limited;
        }
        let cause = match (status, by_text) {
            (Some(401), _) => Some(Cause::Login),
            (Some(402), _) | (_, Some(Cause::Credit)) => Some(Cause::Credit),
            (Some(408 | 409 | 429 | 500..), _) => Some(Cause::Passing),
            (Some(413), _) => Some(Cause::Length),
            (Some(403), _) => Some(Cause::Login),
            (Some(404), _) => Some(Cause::Model),
            _ => by_text,
        };
        let hint = match cause {
            Some(Cause::Passing) => return Self::Transient(message),
            Some(Cause::Length) => return Self::TooLong(message),
            Some(Cause::Credit) => {
                "add credit to the agent's account, or choose another with --agent"
            }
            Some(Cause::Login) => login,
            Some(Cause::Model) => "choose another model with --model",
            None => "read the agent's log, and check that the agent works on its own",
        };
        Self::fatal(&message, hint)
    }

    /// For a program that ended before it gave a result.
    pub(crate) fn of_exit(finished: &Finished) -> Self {
        if finished.exit == Exit::TimedOut {
            return Self::TimedOut;
        }
        let words = last_words(&finished.output);
        let message = format!("the agent ended with {}: {words}", finished.exit);
        let message = message.trim_end_matches([':', ' ']);
        if finished.exit.could_not_start() {
            return Self::fatal(message, "check that the agent's program exists and can be run");
        }
        let hint = denial_hint(&words).map(|hint| format!("; {hint}")).unwrap_or_default();
        Self::Transient(format!("{message}{hint}"))
    }
}

/// The end of a program's output, on one line.
pub(crate) fn last_words(output: &str) -> String {
    let output = output.trim_end();
    let start = output.ceil_char_boundary(output.len().saturating_sub(LONGEST_MESSAGE - 100));
    one_line(&output[start..], LONGEST_MESSAGE)
}

impl From<devgate_process::Error> for Failure {
    fn from(error: devgate_process::Error) -> Self {
        let hint = match error {
            devgate_process::Error::Sandbox(_) => "run with --no-sandbox to go on without one",
            _ => "fix that, then resume the run",
        };
        Self::fatal(&error.to_string(), hint)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        devgate_process::Error::from(error).into()
    }
}
