//! The devgate pipeline as a pure function of a run's journal.

pub mod brief;
pub mod counterexample;
pub mod describe;
pub mod explain;
pub mod fact;
pub mod flow;
pub mod gates;
pub mod job;
pub mod message;
pub mod opening;
pub mod outcome;
pub mod output;
pub mod patch;
pub mod pipeline;
pub mod prompt;
pub mod question;
pub mod rewrite;
pub mod run;
pub mod settings;
pub mod spent;
pub mod step;
pub mod team_rules;
pub mod verdict;
