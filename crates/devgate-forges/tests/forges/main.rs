//! One contract for every forge and tracker, against a real Gitea and fakes of the rest.

mod ci_sources;
mod contract;
mod faults;
mod forks;
mod gitlab;
mod late_writes;
mod locating;
mod trackers;
mod world;
