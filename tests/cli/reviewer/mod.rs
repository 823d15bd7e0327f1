//! The reviewer's pull request, and the author's ways to steer a run.

mod amending;
mod description;
mod steering;
mod terminal;
mod web_page;
