//! Remotes and forges as teams really have them: forks, moving bases, and claims that have aged.

mod branch_names;
mod ci_habits;
mod claims;
mod forks;
mod moving_base;
mod review_bots;
