//! What devgate asks a person, and what they may answer.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Topic {
    TicketLink,
    TestPlan,
    Unpushed,
    NoChecks,
    RedBaseline,
    LocalService,
    Guard,
    Proof,
    Clarify,
    Plan,
    Target,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Choice {
    Exception,
    Include,
    Exclude,
    Accept,
    Known,
    Answer,
    Assume,
    Approve,
    Amend,
    Parent,
    Fork,
    Use,
    Stop,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub topic: Topic,
    /// What exactly is asked about, a line each. An answer covers these and nothing later.
    pub subjects: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub choice: Choice,
    pub reason: String,
    /// The forge login of whoever answered.
    pub by: Option<String>,
    pub at: Timestamp,
}

impl Topic {
    pub fn choices(self) -> &'static [Choice] {
        match self {
            Self::TicketLink | Self::TestPlan => &[Choice::Exception, Choice::Stop],
            Self::Clarify => &[Choice::Answer, Choice::Assume, Choice::Stop],
            Self::Plan => &[Choice::Approve, Choice::Amend, Choice::Stop],
            Self::Unpushed => &[Choice::Include, Choice::Exclude, Choice::Stop],
            Self::LocalService => &[Choice::Use, Choice::Stop],
            Self::RedBaseline => &[Choice::Accept, Choice::Known, Choice::Stop],
            Self::NoChecks | Self::Guard | Self::Proof => &[Choice::Accept, Choice::Stop],
            Self::Target => &[Choice::Parent, Choice::Fork, Choice::Stop],
        }
    }

    fn text(self) -> &'static str {
        match self {
            Self::TicketLink => {
                "The evidence policy wants an issue, and this task has none. \
                 Record an exception with your reason, or stop?"
            }
            Self::TestPlan => {
                "The evidence policy wants a test plan, and this task states no criteria for one. \
                 Record an exception with your reason, or stop?"
            }
            Self::Unpushed => {
                "The remote lacks your branch, or commits of it. \
                 Include what it lacks in the pull request, or exclude that and start from the remote?"
            }
            Self::NoChecks => {
                "No check is set or detected, so nothing can test the change. \
                 Accept that the run ends unverified at best?"
            }
            Self::RedBaseline => {
                "The base fails in a way that would hide what the change breaks. \
                 Accept that the run ends unverified while that lasts?"
            }
            Self::Clarify => {
                "The request is too open to check. Answer these questions, or let the agent assume?"
            }
            Self::Plan => {
                "No code is written for this plan until you agree. Approve it, or amend it?"
            }
            Self::Target => "This is a fork. Where do its pull requests go? devgate will remember.",
            Self::LocalService => {
                "A server of yours runs on this machine, and devgate cannot block its port. An \
                 address that is written in the code would reach its data. Use it all the same?"
            }
            Self::Guard => "The change weakens tests or checks. Accept that, on the record?",
            Self::Proof => "No new test fails without the change. Accept that, on the record?",
        }
    }

    /// What to say when the answer was `stop`.
    pub fn stopped(self) -> String {
        const RELAX: &str = "A team that does not want this commits .devflow/project.json as \
            {\"version\":1,\"evidence\":\"standard\"} on the default branch; a machine with \
            compliance enabled stays `required`.";
        match self {
            Self::TicketLink => format!(
                "BLOCKED (no ticket link). Create or find the issue, and run devgate again with \
                 its reference. {RELAX}"
            ),
            Self::TestPlan => format!(
                "BLOCKED (no test plan). State acceptance criteria in the task, the issue or a \
                 plan, and run devgate again. {RELAX}"
            ),
            Self::Unpushed => "Stopped. Push those commits, or choose another --base.".into(),
            Self::NoChecks => "Stopped. Name the checks under [checks] in devgate.toml.".into(),
            Self::RedBaseline => {
                "Stopped. Mend the base or its settings, then resume with --reload.".into()
            }
            Self::Clarify => "Stopped. `devgate amend TEXT` adds the detail, and goes on.".into(),
            Self::Plan => {
                "Stopped: the plan was not approved. `devgate amend TEXT` changes it.".into()
            }
            Self::Target => "Stopped. Nothing was sent to the fork or its parent.".into(),
            Self::LocalService => "Stopped. Stop that server, and run devgate again.".into(),
            Self::Guard => "Stopped: the change weakens tests or checks.".into(),
            Self::Proof => "Stopped: no new test fails without the change.".into(),
        }
    }
}

impl Question {
    pub fn about(topic: Topic) -> Self {
        Self { topic, subjects: Vec::new() }
    }

    pub fn text(&self) -> String {
        let subjects = self.subjects.iter().map(|subject| format!("\n  {subject}"));
        self.topic.text().to_owned() + &subjects.collect::<String>()
    }
}
