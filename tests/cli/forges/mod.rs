//! Remotes and forges as teams really have them: forks, moving bases, and claims that have aged.

mod branch_names;
mod ci_habits;
mod claims;
mod forks;
mod moving_base;
mod release_0_1_0;
mod review;
mod review_bots;
