//! devgate as users run it: the real binary, real git, and an empty environment.

mod implement;
mod no_false_green;
mod unattended;
mod world;
