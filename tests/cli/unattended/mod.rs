//! A run that is left alone: crashes, limits, confinement and awkward repositories.

mod clones;
mod commits;
mod confinement;
mod control;
mod crashes;
mod git_setups;
mod hooks;
mod limits;
mod other_tools;
mod repositories;
mod secrets;
mod supervision;
mod surroundings;
mod warm_trees;
