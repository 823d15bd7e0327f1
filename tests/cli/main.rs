//! devgate as users run it: the real binary, real git, and an empty environment.

mod check;
mod first_use;
mod generated;
mod guard_and_proof;
mod implement;
mod intake;
mod knowledge;
mod no_false_green;
mod plans;
mod plugin;
mod real_agents;
mod report;
mod revalidate;
mod reviews;
mod strategies;
mod unattended;
mod world;
