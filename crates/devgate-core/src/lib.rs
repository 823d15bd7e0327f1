//! The devgate pipeline as a pure function of a run's journal.
