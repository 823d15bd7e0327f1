//! What a warm runner and devgate say to each other, one JSON value a line.
//!
//! A runner connects once for each group of tests. It reports how they ran with no mutant, and
//! then takes orders until one ends the conversation.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// In the runtime's folder. Runners stay cold while it does not exist.
pub const SOCKET_FILE: &str = "socket";
pub const BRIEF_FILE: &str = "brief.json";
/// The mutant that changes nothing.
pub const CONTROL: usize = 0;

#[derive(Default, Serialize, Deserialize)]
pub struct Brief {
    /// The names of the change's own tests, which go first.
    pub own: Vec<String>,
    /// The ids of the tests that have had their turn.
    pub done: Vec<String>,
    /// The paths of the tests that fail on the head.
    pub failing: Vec<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Ran(Vec<Ran>),
    /// The time limit of a trial counts from here.
    Started,
    Tried(Tried),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ran {
    pub id: String,
    /// Absolute.
    pub file: Option<PathBuf>,
    /// Empty when it stands for all tests of its file.
    pub path: Vec<String>,
    pub passed: bool,
    /// The numbers of the switches that it reached.
    pub hits: Vec<usize>,
    pub seconds: f64,
    /// Whether its file runs by itself, so that it leaves nothing in memory for other files.
    #[serde(default)]
    pub is_apart: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tried {
    Passed,
    /// A test failed, or ran out of time, after this many had started.
    Failed(usize),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// `tests` are indices into the group.
    Try {
        mutant: usize,
        tests: Vec<usize>,
        seconds: f64,
    },
    End {
        wants_more: bool,
    },
}

pub fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// The numbers in a file of hits, which need not exist.
pub fn hits_in(file: &std::path::Path) -> Vec<usize> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    text.lines().filter_map(|line| line.parse().ok()).collect()
}
