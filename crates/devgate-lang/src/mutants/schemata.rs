//! Writes a file with its probes and switches, and traces a place in it back to one of them.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use super::{Plan, Setting, Site, Wrap};

/// A file's numbers: one that notes its loading, then its probes, then its mutants.
#[derive(Clone, Copy, Debug)]
pub struct Numbering {
    pub first: usize,
    /// Above the numbers of all files.
    pub limit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The edited copy of the code, for the mutant with this index.
    Edit(usize),
    /// The rest of that mutant's switch.
    Switch(usize),
}

pub struct Instrumented {
    pub text: String,
    parts: Vec<(Range<usize>, Part)>,
}

impl Instrumented {
    /// The innermost part at a place that a compiler names.
    pub fn part_at(&self, line: usize, column: usize) -> Option<Part> {
        let start: usize =
            self.text.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
        let at = start + self.text[start..].char_indices().nth(column.checked_sub(1)?)?.0;
        let around = self.parts.iter().filter(|(range, _)| range.contains(&at));
        around.min_by_key(|(range, _)| range.len()).map(|(_, part)| *part)
    }
}

/// The text that goes before and after a piece of the source.
struct Bracket {
    range: Range<usize>,
    /// Each piece, and whether it is the edited copy.
    before: Vec<(String, bool)>,
    after: Vec<(String, bool)>,
    mutant: Option<usize>,
}

impl Plan {
    /// How many numbers the file takes.
    pub fn numbers(&self) -> usize {
        1 + self.probes.len() + self.mutants.len()
    }

    /// The file with every probe, and the switches of the mutants that are `wanted`, by index.
    /// `None` when it has no probe. `folder` holds the runtime's files.
    pub fn instrument(
        &self,
        folder: &Path,
        numbering: Numbering,
        wanted: impl Fn(usize) -> bool,
    ) -> Option<Instrumented> {
        let syntax = self.language.mutation.syntax.as_ref().filter(|_| !self.probes.is_empty())?;
        let root = self.tree.as_ref()?.root_node();
        let probes = self.probes.iter().map(|probe| (Some(&probe.wrap), None));
        let switches = self.mutants.iter().enumerate();
        let switches =
            switches.map(|(at, it)| (it.switch.as_ref().filter(|_| wanted(at)), Some(at)));
        let mut brackets = Vec::new();
        for (number, (wrap, mutant)) in (numbering.first + 1..).zip(probes.chain(switches)) {
            let Some(wrap) = wrap else { continue };
            let node = root.descendant_for_byte_range(wrap.range.start, wrap.range.end)?;
            let call = (syntax.call)(&Site { node, number, file: numbering.first });
            brackets.push(self.bracket(wrap, &call, mutant));
        }
        let starts: Vec<usize> = brackets.iter().map(|bracket| bracket.range.start).collect();
        let (path, source) = (&*self.path, &*self.source);
        let setting = Setting { path, root, source, folder, numbering, starts: &starts };
        brackets.extend((syntax.runtime)(&setting).into_iter().map(|(at, text)| Bracket {
            range: at..at,
            before: vec![(text, false)],
            after: Vec::new(),
            mutant: None,
        }));
        // The sort is stable, so a probe stays outside the switches of the same code.
        brackets.sort_by_key(|it| (it.range.start, !it.range.is_empty(), Reverse(it.range.end)));
        Some(weave(&self.source, &brackets))
    }

    fn bracket(&self, wrap: &Wrap, call: &str, mutant: Option<usize>) -> Bracket {
        let edited = mutant.map(|at| &self.mutants[at]).map_or_else(String::new, |mutant| {
            let before = &self.source[wrap.range.start..mutant.range.start];
            [before, &mutant.replacement, &self.source[mutant.range.end..wrap.range.end]].concat()
        });
        let (before, after) = wrap.template.split_once("{old}").unwrap_or((&wrap.template, ""));
        let (before, after) = (pieces(before, call, &edited), pieces(after, call, &edited));
        Bracket { range: wrap.range.clone(), before, after, mutant }
    }
}

fn pieces(template: &str, call: &str, edited: &str) -> Vec<(String, bool)> {
    let template = template.replace("{on}", call);
    match template.split_once("{new}") {
        Some((start, end)) => {
            vec![(start.into(), false), (edited.into(), true), (end.into(), false)]
        }
        None => vec![(template, false)],
    }
}

fn weave(source: &str, brackets: &[Bracket]) -> Instrumented {
    let mut woven = Instrumented { text: String::new(), parts: Vec::new() };
    let (mut copied, mut open) = (0, Vec::<(&Bracket, usize)>::new());
    for next in brackets.iter().map(Some).chain([None]) {
        let start = next.map_or(source.len(), |bracket| bracket.range.start);
        while let Some((bracket, opened)) = open.pop_if(|(bracket, _)| bracket.range.end <= start) {
            woven.text += &source[copied..bracket.range.end];
            copied = bracket.range.end;
            woven.append(&bracket.after, bracket.mutant);
            let whole = opened..woven.text.len();
            woven.parts.extend(bracket.mutant.map(|mutant| (whole, Part::Switch(mutant))));
        }
        woven.text += &source[copied..start];
        copied = start;
        if let Some(bracket) = next {
            open.push((bracket, woven.text.len()));
            woven.append(&bracket.before, bracket.mutant);
        }
    }
    woven
}

impl Instrumented {
    fn append(&mut self, pieces: &[(String, bool)], mutant: Option<usize>) {
        for (piece, is_edit) in pieces {
            let range = self.text.len()..self.text.len() + piece.len();
            self.parts.extend(mutant.filter(|_| *is_edit).map(|at| (range, Part::Edit(at))));
            self.text += piece;
        }
    }
}
