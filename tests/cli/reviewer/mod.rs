//! The reviewer's pull request, and the author's ways to steer a run.

mod amending;
mod steering;
