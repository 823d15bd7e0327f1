//! Both versions of each changed file, decoded and outlined.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use devgate_lang::Language;
use devgate_lang::outline::{Outline, gaps};
use devgate_lang::paths::{Role, role};
use devgate_lang::syntax::{has_grammar, outline};
use devgate_lang::tree::{Tree, reparse};
use devgate_model::change::{FileChange, FileKind, Side, Version};
use devgate_model::text::decode_lossy;

/// Larger source files are generated or data.
const SIZE_LIMIT: usize = 4 << 20;

pub struct Source<'a> {
    pub path: &'a str,
    pub text: Cow<'a, str>,
    pub language: Option<&'static Language>,
    pub role: Role,
    pub outline: Outline,
    /// Why the outline may lack something.
    pub fault: Option<&'static str>,
    line_starts: OnceCell<Vec<usize>>,
}

pub struct Edit<'a> {
    pub old: Option<Source<'a>>,
    pub new: Option<Source<'a>>,
}

impl<'a> Edit<'a> {
    /// Parsing is most of the guard's time, so the files are shared out among the cores.
    pub fn read_all(changes: &'a [FileChange]) -> Vec<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let shares = changes.chunks(changes.len().div_ceil(cores).max(1));
        std::thread::scope(|scope| {
            let read =
                shares.map(|share| scope.spawn(|| Vec::from_iter(share.iter().map(Self::read))));
            let joined = Vec::from_iter(read).into_iter().map(|thread| thread.join());
            joined
                .flat_map(|edits| edits.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    pub fn read(change: &'a FileChange) -> Self {
        let mut old = change.old.as_ref().map(Source::unread);
        let mut new = change.new.as_ref().map(Source::unread);
        let tree = old.as_mut().and_then(|old| old.read(None));
        if let Some(new) = &mut new {
            let earlier = old.as_ref().filter(|old| old.path == new.path && old.fault.is_none());
            new.read(earlier.map(|old| &*old.text).zip(tree.as_ref()));
        }
        Self { old, new }
    }

    /// Whether more than blank space, lines of comment and inline tests changed.
    pub fn changes_code(&self) -> bool {
        let code = |side| self.at(side).into_iter().flat_map(Source::code).flat_map(str::lines);
        let language = self.new.as_ref().and_then(|new| new.language);
        let marks = language.map_or(&[][..], |language| &language.facts.style.comments);
        let says_nothing = |line: &str| {
            line.is_empty() || marks.iter().any(|mark| line.trim_start().starts_with(mark))
        };
        let lines = |side| code(side).map(str::trim_end).filter(|line| !says_nothing(line));
        !lines(Side::Base).eq(lines(Side::Head))
    }

    /// The folder, with its slash, of a deleted manifest, if the change only deletes files there.
    pub fn removed_package(&self, all: &[Self]) -> Option<&'a str> {
        let old =
            self.old.as_ref().filter(|old| old.role == Role::Manifest && self.new.is_none())?;
        let folder = &old.path[..=old.path.rfind('/')?];
        let holds = |source: &Source| source.path.starts_with(folder);
        (!all.iter().filter_map(|edit| edit.new.as_ref()).any(holds)).then_some(folder)
    }

    /// Whether every line of the base's test side is still there, in order.
    pub fn keeps_test_lines(&self) -> bool {
        let lines =
            |side| self.at(side).into_iter().flat_map(Source::test_text).flat_map(str::lines);
        let mut new = lines(Side::Head);
        lines(Side::Base).all(|line| new.any(|other| other == line))
    }

    pub fn at(&self, side: Side) -> Option<&Source<'a>> {
        match side {
            Side::Base => self.old.as_ref(),
            Side::Head => self.new.as_ref(),
        }
    }
}

impl<'a> Source<'a> {
    fn unread(version: &'a Version) -> Self {
        let is_file = matches!(version.kind, FileKind::Regular | FileKind::Executable);
        Self {
            path: &version.path,
            text: decode_lossy(&version.bytes),
            language: Language::of(&version.path).filter(|_| is_file),
            role: role(&version.path),
            outline: Outline::default(),
            fault: None,
            line_starts: OnceCell::new(),
        }
    }

    /// Fills in the outline, and returns the syntax tree.
    fn read(&mut self, earlier: Option<(&str, &Tree)>) -> Option<Tree> {
        self.language?;
        let controls =
            self.text.bytes().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
        if self.text.len() > SIZE_LIMIT {
            self.fault = Some("is larger than 4 MiB");
            return None;
        } else if controls.count() > 100 + self.text.len() / 50 {
            self.fault = Some("is not text");
            return None;
        }
        let tree = reparse(self.path, &self.text, earlier);
        self.outline = outline(self.path, &self.text, tree.as_ref());
        let is_whole = !self.outline.is_partial && (tree.is_some() || self.is_rough());
        self.fault = (!is_whole).then_some("does not parse in full");
        tree
    }

    /// Whether it is source code that devgate has no grammar for.
    pub fn is_rough(&self) -> bool {
        self.language.is_some() && !has_grammar(self.path)
    }

    /// The text around a file's inline tests.
    pub fn code(&self) -> impl Iterator<Item = &str> {
        gaps(0..self.text.len(), &self.outline.test_ranges).map(|gap| self.excerpt(gap))
    }

    /// All of a test file, or the inline tests of a file of code.
    pub fn test_text(&self) -> Vec<&str> {
        match self.role {
            Role::Test => vec![&self.text],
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

pub fn sources<'a>(edits: &'a [Edit<'a>], side: Side) -> impl Iterator<Item = &'a Source<'a>> {
    edits.iter().filter_map(move |edit| edit.at(side))
}
