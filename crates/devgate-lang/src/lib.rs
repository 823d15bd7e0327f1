//! What devgate knows of each programming language and its tools. Nothing here does I/O.
//!
//! A language is one folder and one line in [`LANGUAGES`]. Other crates ask that list, and name no
//! language themselves.

pub mod claim;
pub mod facts;
mod language;
pub mod missing;
pub mod mixing;
pub mod mutants;
pub mod outline;
pub mod paths;
pub mod project;
pub mod reading;
pub mod syntax;
pub mod tokens;
pub mod tree;
pub mod words;

mod cmake;
mod dotnet;
mod elixir;
mod go;
mod java;
mod js;
mod perl;
mod php;
mod python;
mod ruby;
mod rust;

pub use language::Language;

pub static LANGUAGES: &[&Language] = &[
    &rust::LANGUAGE,
    &python::LANGUAGE,
    &js::LANGUAGE,
    &go::LANGUAGE,
    &java::LANGUAGE,
    &ruby::LANGUAGE,
    &php::LANGUAGE,
    &dotnet::LANGUAGE,
    &elixir::LANGUAGE,
    &perl::LANGUAGE,
    &cmake::LANGUAGE,
];
