//! The files, PR blocks and comments that devgate reads and writes.

/// An enum whose variants are spelled the same in text and in JSON, and ordered as listed.
macro_rules! word_enum {
    ($(#[$meta:meta])* pub enum $name:ident: $case:tt { $($variants:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, strum::Display, strum::EnumString, strum::EnumIter)]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        pub enum $name { $($variants)* }
    };
}

pub mod branch;
pub mod ci;

mod claim;
pub mod comment;
pub mod compliance;
pub mod conventions;
pub mod evidence;
pub mod exception;
mod fault;
mod frontmatter;
pub mod glob;
pub mod handoff;
pub mod input;
pub mod knowledge;
pub mod ladder;
mod markdown;
pub mod plan;
pub mod settings;
pub mod splice;
mod syntax;
pub mod team_rule;
pub mod test_plan;

pub use fault::Fault;
use syntax::{append_paragraph, comma_list, list_or, plain_number, titled_lines, words};

/// Holds the evidence and handoff files, relative to the checkout.
pub const DOCS_FOLDER: &str = ".devflow/docs";
