//! Both versions of each changed file, decoded and outlined.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use devgate_model::change::{FileChange, FileKind, Version};
use devgate_model::text::decode_lossy;
use rayon::prelude::*;
use tree_sitter::Tree;

use crate::language::reparse;
use crate::outline::{Outline, gaps};
use crate::{Language, Side, side, syntax};

/// Larger source files are generated or data.
const SIZE_LIMIT: usize = 4 << 20;

pub struct Source<'a> {
    pub path: &'a str,
    pub text: Cow<'a, str>,
    pub language: Option<Language>,
    pub side: Side,
    pub outline: Outline,
    /// Why the outline may lack something.
    pub fault: Option<&'static str>,
    line_starts: OnceCell<Vec<usize>>,
}

pub struct Edit<'a> {
    pub old: Option<Source<'a>>,
    pub new: Option<Source<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commit {
    Base,
    Head,
}

impl<'a> Edit<'a> {
    pub fn read_all(changes: &'a [FileChange]) -> Vec<Self> {
        changes.par_iter().map(Self::read).collect()
    }

    pub fn read(change: &'a FileChange) -> Self {
        let mut old = change.old.as_ref().map(Source::of_version);
        let mut new = change.new.as_ref().map(Source::of_version);
        let tree = old.as_mut().and_then(|old| old.parse(None));
        let earlier = old.as_ref().zip(tree.clone()).and_then(|(old, tree)| {
            let is_reusable = old.path == new.as_ref()?.path && !tree.root_node().has_error();
            is_reusable.then(|| (old.text.clone(), tree))
        });
        rayon::join(
            || old.iter_mut().for_each(|old| old.read_outline(tree.as_ref())),
            || {
                let Some(new) = &mut new else { return };
                let tree = new.parse(earlier.as_ref().map(|(text, tree)| (&**text, tree)));
                new.read_outline(tree.as_ref());
            },
        );
        Self { old, new }
    }

    /// Whether more than blank space, lines of comment and inline tests changed.
    pub fn changes_code(&self) -> bool {
        let code = |commit| self.at(commit).into_iter().flat_map(Source::code).flat_map(str::lines);
        let is_python = self.new.as_ref().is_some_and(|new| new.language == Some(Language::Python));
        // Without the space, it may be a directive such as `//go:build`.
        let marks: &[&str] = if is_python { &["# "] } else { &["// ", "///", "//!"] };
        let says_nothing = |line: &str| {
            line.is_empty() || marks.iter().any(|mark| line.trim_start().starts_with(mark))
        };
        let lines = |commit| code(commit).map(str::trim_end).filter(|line| !says_nothing(line));
        !lines(Commit::Base).eq(lines(Commit::Head))
    }

    /// The folder, with its slash, of a deleted manifest, if the change only deletes files there.
    pub fn removed_package(&self, all: &[Self]) -> Option<&'a str> {
        let old =
            self.old.as_ref().filter(|old| old.side == Side::Manifest && self.new.is_none())?;
        let folder = &old.path[..=old.path.rfind('/')?];
        let holds = |source: &Source| source.path.starts_with(folder);
        (!all.iter().filter_map(|edit| edit.new.as_ref()).any(holds)).then_some(folder)
    }

    /// Whether every line of the base's test side is still there, in order.
    pub fn keeps_test_lines(&self) -> bool {
        let lines =
            |commit| self.at(commit).into_iter().flat_map(Source::test_text).flat_map(str::lines);
        let mut new = lines(Commit::Head);
        lines(Commit::Base).all(|line| new.any(|other| other == line))
    }

    pub fn at(&self, commit: Commit) -> Option<&Source<'a>> {
        match commit {
            Commit::Base => self.old.as_ref(),
            Commit::Head => self.new.as_ref(),
        }
    }
}

impl<'a> Source<'a> {
    pub fn read(path: &'a str, bytes: &'a [u8]) -> Self {
        let mut source = Self::unparsed(path, bytes);
        let tree = source.parse(None);
        source.read_outline(tree.as_ref());
        source
    }

    fn of_version(version: &'a Version) -> Self {
        let source = Self::unparsed(&version.path, &version.bytes);
        let is_file = matches!(version.kind, FileKind::Regular | FileKind::Executable);
        Self { language: source.language.filter(|_| is_file), ..source }
    }

    fn unparsed(path: &'a str, bytes: &'a [u8]) -> Self {
        let (text, outline) = (decode_lossy(bytes), Outline::default());
        Self {
            path,
            text,
            language: Language::of(path),
            side: side(path),
            outline,
            fault: None,
            line_starts: OnceCell::new(),
        }
    }

    fn parse(&mut self, earlier: Option<(&str, &Tree)>) -> Option<Tree> {
        let language = self.language?;
        if self.text.len() > SIZE_LIMIT {
            self.fault = Some("is larger than 4 MiB");
            return None;
        }
        let controls =
            self.text.bytes().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
        if controls.count() > 100 + self.text.len() / 50 {
            self.fault = Some("is not text");
            return None;
        }
        let tree = reparse(language, self.path, &self.text, earlier);
        self.fault = tree.is_none().then_some("does not parse");
        tree
    }

    fn read_outline(&mut self, tree: Option<&Tree>) {
        let Some((language, tree)) = self.language.zip(tree) else { return };
        let (outline, is_whole) = syntax::outline(language, self.side, &self.text, tree);
        self.outline = outline;
        self.fault = (!is_whole).then_some("does not parse in full");
    }

    /// The text around a file's inline tests.
    pub fn code(&self) -> impl Iterator<Item = &str> {
        gaps(0..self.text.len(), &self.outline.test_ranges).map(|gap| self.excerpt(gap))
    }

    /// All of a test file, or the inline tests of a file of code.
    pub fn test_text(&self) -> Vec<&str> {
        match self.side {
            Side::Test => vec![&self.text],
            _ => self.outline.test_ranges.iter().map(|range| self.excerpt(range.clone())).collect(),
        }
    }

    /// Counting from 1.
    pub fn line(&self, number: usize) -> Option<&str> {
        let starts = self.line_starts.get_or_init(|| {
            [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        });
        self.text[*starts.get(number.checked_sub(1)?)?..].lines().next()
    }

    pub fn excerpt(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }
}

pub fn sources<'a>(edits: &'a [Edit<'a>], commit: Commit) -> impl Iterator<Item = &'a Source<'a>> {
    edits.iter().filter_map(move |edit| edit.at(commit))
}
