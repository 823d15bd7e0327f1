//! The languages that the guard reads.

use std::ops::ControlFlow;

use tree_sitter::{InputEdit, ParseOptions, ParseState, Parser, Point, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    TypeScript,
    Go,
    Java,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "rs" => Self::Rust,
            "py" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "tsx" | "mts" | "cts" => Self::TypeScript,
            "go" => Self::Go,
            "java" => Self::Java,
            _ => return None,
        })
    }

    pub(crate) fn is_script(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript)
    }

    fn grammar(self, path: &str) -> tree_sitter::Language {
        match self {
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript if path.ends_with(".tsx") => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
        }
        .into()
    }
}

/// The syntax tree, which may hold errors. `None` when the parser gave up.
pub fn parse(language: Language, path: &str, source: &str) -> Option<Tree> {
    reparse(language, path, source, None)
}

/// As [`parse`], reusing what an earlier version of the file shares at its start and end.
pub(crate) fn reparse(
    language: Language,
    path: &str,
    source: &str,
    earlier: Option<(&str, &Tree)>,
) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language.grammar(path)).ok()?;
    let earlier = earlier.map(|(text, tree)| {
        let mut tree = tree.clone();
        tree.edit(&edit_between(text.as_bytes(), source.as_bytes()));
        tree
    });
    // Error recovery can be quadratic. A budget of steps, unlike a clock, is repeatable.
    let mut budget = 5000 + source.len() / 8;
    let mut spend = |state: &ParseState| {
        budget = budget.saturating_sub(if state.has_error() { 20 } else { 1 });
        if budget == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    parser.parse_with_options(
        &mut |offset, _| source.as_bytes().get(offset..).unwrap_or_default(),
        earlier.as_ref(),
        Some(ParseOptions::new().progress_callback(&mut spend)),
    )
}

fn edit_between(old: &[u8], new: &[u8]) -> InputEdit {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tails = old[start..].iter().rev().zip(new[start..].iter().rev());
    let shared = tails.take_while(|(a, b)| a == b).count();
    let end_of = |text: &[u8]| Point {
        row: text.iter().filter(|&&byte| byte == b'\n').count(),
        column: text.iter().rev().take_while(|&&byte| byte != b'\n').count(),
    };
    InputEdit {
        start_byte: start,
        old_end_byte: old.len() - shared,
        new_end_byte: new.len() - shared,
        start_position: end_of(&old[..start]),
        old_end_position: end_of(&old[..old.len() - shared]),
        new_end_position: end_of(&new[..new.len() - shared]),
    }
}
