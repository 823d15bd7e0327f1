//! devgate as users run it: the real binary, real git, and an empty environment.

mod first_use;
mod generated;
mod check;
mod guard_and_proof;
mod implement;
mod intake;
mod knowledge;
mod no_false_green;
mod unattended;
mod real_agents;
mod report;
mod plans;
mod plugin;
mod revalidate;
mod reviews;
mod strategies;
mod world;
