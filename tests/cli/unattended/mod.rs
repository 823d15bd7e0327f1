//! A run that is left alone: crashes, limits, confinement and awkward repositories.

mod confinement;
mod control;
mod crashes;
mod git_setups;
mod hooks;
mod limits;
mod repositories;
mod supervision;
mod warm_trees;
