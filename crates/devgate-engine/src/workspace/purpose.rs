//! What each tree of a slot is for.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    /// Where agents edit, and where the `test` job tries the change.
    Agent,
    /// Filled from commits alone. No agent can write it.
    Check,
    /// For jobs that only read.
    Review,
    /// The base, for the `test` job to compare with.
    Old,
    /// A parallel subtask's.
    Part(usize),
}

impl Use {
    pub fn folder(self) -> String {
        match self {
            Self::Agent | Self::Part(0) => "agent".into(),
            Self::Check => "check".into(),
            Self::Review => "review".into(),
            Self::Old => "old".into(),
            Self::Part(index) => format!("part-{index}"),
        }
    }
}
