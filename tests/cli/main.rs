//! devgate as users run it: the real binary, real git, and an empty environment.

mod first_use;
mod generated;
mod implement;
mod no_false_green;
mod unattended;
mod real_agents;
mod report;
mod world;
