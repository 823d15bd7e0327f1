//! The records of a run's journal.

use std::time::Duration;

use devgate_model::agent::Usage;
use devgate_model::ids::Commit;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::job::Role;
use crate::opening::{Budget, Opening};
use crate::settings::Settings;
use crate::step::{Done, Step};
use crate::verdict::{End, Gate};

/// A new optional field keeps this number; any other change raises it.
pub const FORMAT: u32 = 1;

/// The first line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub at: Timestamp,
    pub opening: Opening,
}

/// Every later line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    pub fact: Fact,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    Started(Step),
    Finished(Done),
    /// An agent is about to be called. With no `Spent` after it, that call's cost is unknown.
    Called,
    /// One call of an agent, whatever came of it.
    Spent(Spending),
    /// The user committed to the run's branch.
    Moved(Commit),
    /// A job did not finish, and this commit shows its edits on the branch. It is never the head.
    Salvaged(Commit),
    /// A budget ran out. The run reports, and does nothing more.
    Halted(End),
    /// The engine left before the end: to wait, on an error, or when told to.
    Paused(End),
    /// An engine took the run up again.
    Continued,
    /// A run that had ended is to look again at whatever stopped it.
    Reopened,
    /// The base is to be run again, since what kept it from judging may have been mended.
    BaseOutdated,
    /// Settings or copied files may have changed what commands do, so they are to be run again.
    RunsOutdated,
    /// The user said that the tests with these ids fail for them too.
    Known(Vec<String>),
    /// `resume --retry`, for the gate that failed if one did.
    Granted {
        gate: Option<Gate>,
        hint: Option<String>,
    },
    /// `resume --accept`.
    Overruled {
        gate: Gate,
        reason: String,
    },
    /// `resume --reload`.
    Reloaded(Box<Settings>),
    Rebudgeted(Budget),
    /// `resume --branch`.
    Renamed(devgate_model::ids::Branch),
    Amended(Amended),
}

/// The user added to the request with `amend`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Amended {
    pub id: String,
    pub text: String,
    /// The numbers of the steps that are seen out before the plan is revised.
    pub under_way: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spending {
    /// The number of the step that the call was for.
    pub job: usize,
    pub role: Role,
    pub agent: String,
    pub model: Option<String>,
    pub usage: Usage,
    pub took: Duration,
}
