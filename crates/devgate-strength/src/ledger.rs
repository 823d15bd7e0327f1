//! What is known so far about each changed line and each mutant.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

use devgate_lang::mutants::{Mutant, Numbering, Plan};
use devgate_model::strength::{Line, Strength, Survivor, Touch};

use crate::plans::Plans;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Open,
    Killed,
    /// It passed every test as a plain edit.
    Survived,
    /// It does not build, or a survivor already shows the same code.
    Void,
}

/// A mutant's file and its index there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MutantId {
    pub file: usize,
    pub index: usize,
}

#[derive(Clone)]
pub struct Entry {
    pub fate: Fate,
    /// No warm runner could try it on all that reaches it, as when it runs at import.
    pub needs_own_run: bool,
    /// The files of the tests that reach it, where runners name them.
    pub test_files: BTreeSet<Option<String>>,
    /// A cache may pass its effect on to tests in other files, which then need not reach it.
    pub may_spread: bool,
}

pub struct Ledger {
    pub plans: Vec<Plan>,
    /// Without symbolic links, as runners report paths.
    pub tree: PathBuf,
    /// The numbers of all switches that were reached.
    pub hits: BTreeSet<usize>,
    /// Whether the whole suite has run with the probes, so that what is not hit is unreached.
    pub is_reach_final: bool,
    /// The files whose probes cannot be trusted, so that their reach stays unknown.
    pub blind: BTreeSet<usize>,
    firsts: Vec<usize>,
    entries: BTreeMap<MutantId, Entry>,
    has_unread_file: bool,
}

impl Ledger {
    pub fn new(Plans { files: plans, has_unread_file }: Plans, tree: PathBuf) -> Self {
        let (mut firsts, mut entries) = (vec![1], BTreeMap::new());
        for (file, plan) in plans.iter().enumerate() {
            firsts.push(firsts[file] + plan.numbers());
            let entry = Entry {
                fate: Fate::Open,
                needs_own_run: false,
                test_files: [].into(),
                may_spread: false,
            };
            entries.extend(
                (0..plan.mutants.len()).map(|index| (MutantId { file, index }, entry.clone())),
            );
        }
        let (hits, blind) = Default::default();
        Self { plans, tree, hits, is_reach_final: false, blind, firsts, entries, has_unread_file }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && !self.has_probes()
    }

    pub fn has_probes(&self) -> bool {
        self.watched().any(|(_, plan)| !plan.probes.is_empty())
    }

    /// The files whose reach can be seen.
    pub fn watched(&self) -> impl Iterator<Item = (usize, &Plan)> {
        self.plans.iter().enumerate().filter(|(file, _)| !self.blind.contains(file))
    }

    pub fn numbering(&self, file: usize) -> Numbering {
        Numbering { first: self.firsts[file], limit: self.firsts[self.plans.len()] }
    }

    pub fn number(&self, id: MutantId) -> usize {
        self.firsts[id.file] + 1 + self.plans[id.file].probes.len() + id.index
    }

    pub fn mutant_with(&self, number: usize) -> Option<MutantId> {
        let file = self.firsts.partition_point(|first| *first <= number).checked_sub(1)?;
        let index =
            number.checked_sub(self.firsts[file] + 1 + self.plans.get(file)?.probes.len())?;
        Some(MutantId { file, index })
    }

    pub fn mutant(&self, id: MutantId) -> &Mutant {
        &self.plans[id.file].mutants[id.index]
    }

    pub fn entry(&self, id: MutantId) -> &Entry {
        &self.entries[&id]
    }

    pub fn entry_mut(&mut self, id: MutantId) -> &mut Entry {
        self.entries.get_mut(&id).expect("every mutant has an entry")
    }

    pub fn is_open(&self, id: MutantId) -> bool {
        self.entry(id).fate == Fate::Open
    }

    /// Notes switches that were reached where no warm runner can turn them.
    pub fn note_strays(&mut self, hits: impl IntoIterator<Item = usize>) {
        for number in hits {
            self.hits.insert(number);
            if let Some(id) = self.mutant_with(number) {
                self.entry_mut(id).needs_own_run = true;
            }
        }
    }

    /// Each changed line of a file that can run, and whether it did.
    fn lines(&self, file: usize) -> BTreeMap<usize, bool> {
        let mut lines = BTreeMap::new();
        let probes = self.plans[file].probes.iter().filter(|_| !self.blind.contains(&file));
        for (number, probe) in (self.firsts[file] + 1..).zip(probes) {
            for line in &probe.lines {
                *lines.entry(*line).or_default() |= self.hits.contains(&number);
            }
        }
        lines
    }

    pub fn has_line_not_hit(&self) -> bool {
        (0..self.plans.len()).any(|file| self.lines(file).values().any(|is_hit| !is_hit))
    }

    /// The mutants that count, the most telling first. One on an unreached line tells nothing.
    fn counted(&self) -> Vec<MutantId> {
        let lines: Vec<_> = (0..self.plans.len()).map(|file| self.lines(file)).collect();
        let is_unreached = |id: &MutantId| {
            self.is_reach_final && lines[id.file].get(&self.mutant(*id).line) == Some(&false)
        };
        let ids = self.entries.iter().filter(|(_, entry)| entry.fate != Fate::Void);
        let mut ids: Vec<_> = ids.map(|(id, _)| *id).filter(|id| !is_unreached(id)).collect();
        ids.sort_by_key(|id| self.mutant(*id).kind);
        ids
    }

    pub fn open(&self) -> Vec<MutantId> {
        self.counted().into_iter().filter(|id| self.is_open(*id)).collect()
    }

    /// Whether more tests could change nothing.
    pub fn is_settled(&self) -> bool {
        !self.has_line_not_hit() && self.open().is_empty()
    }

    /// Whether a warm runner has tried it on every test that reaches it.
    pub fn survived_warm(&self, id: MutantId) -> bool {
        self.mutant(id).has_switch()
            && !self.entry(id).needs_own_run
            && !self.blind.contains(&id.file)
    }

    /// As many of these as can be made at once, the earlier ones first.
    pub fn apart(&self, ids: impl IntoIterator<Item = MutantId>) -> Vec<MutantId> {
        let mut chosen: Vec<MutantId> = Vec::new();
        for id in ids {
            chosen.extend((!chosen.iter().any(|other| self.overlap(id, *other))).then_some(id));
        }
        chosen
    }

    fn overlap(&self, a: MutantId, b: MutantId) -> bool {
        let (left, right) = (&self.mutant(a).range, &self.mutant(b).range);
        a.file == b.file && left.start < right.end && right.start < left.end
    }

    /// One edit is enough to show that a piece of code is not pinned down.
    pub fn confirm(&mut self, survivor: MutantId) {
        self.entry_mut(survivor).fate = Fate::Survived;
        for id in self.open().into_iter().filter(|id| id.file == survivor.file) {
            if self.overlap(id, survivor) {
                self.entry_mut(id).fate = Fate::Void;
            }
        }
    }

    /// How near a test with these hits comes to the change, if the probes can tell.
    pub fn touch_by<'a>(&self, hits: impl Iterator<Item = &'a usize>) -> Option<Touch> {
        let sees_all = self.plans.iter().all(|plan| plan.sees_all_use);
        if !sees_all || self.has_unread_file || !self.blind.is_empty() {
            return None;
        }
        let hits: BTreeSet<_> = hits.collect();
        let mut touch = Touch::NothingToRun;
        let mut reached = None;
        for (first, plan) in self.firsts.iter().zip(&self.plans) {
            for (number, probe) in (first + 1..).zip(&plan.probes) {
                if !probe.lines.is_empty() {
                    touch = Touch::Misses;
                }
                let near =
                    if probe.is_in_old_function { Touch::OldFunction } else { Touch::NewCode };
                reached = reached.max(hits.contains(&number).then_some(near));
            }
        }
        // A change with no source file is not this rule's matter.
        (!self.plans.is_empty()).then(|| reached.unwrap_or(touch))
    }

    pub fn report(&self) -> Strength {
        let mut strength = Strength::default();
        for (file, plan) in self.plans.iter().enumerate() {
            for (line, is_hit) in self.lines(file) {
                strength.lines += 1;
                strength.reached += usize::from(is_hit);
                let line = Line { file: plan.path.clone(), line };
                strength.unreached.extend((!is_hit && self.is_reach_final).then_some(line));
            }
        }
        for id in self.counted() {
            strength.mutants += 1;
            match self.entry(id).fate {
                Fate::Killed => strength.killed += 1,
                Fate::Survived => strength.survivors.push(self.survivor(id)),
                Fate::Open | Fate::Void => {}
            }
        }
        strength.complete = strength.untried() == 0
            && strength.reached + strength.unreached.len() == strength.lines
            && !self.has_unread_file;
        strength
    }

    /// With the bytes of each edit, so that anyone can repeat it.
    pub fn log_fates(&self) {
        for id in self.counted() {
            let Mutant { line, range, replacement, .. } = self.mutant(id);
            let edit = serde_json::json!([
                self.plans[id.file].path,
                line,
                range.start,
                range.end,
                replacement
            ]);
            log::debug!("strength: mutant {:?} {edit}", self.entry(id).fate);
        }
    }

    fn survivor(&self, id: MutantId) -> Survivor {
        let (plan, mutant) = (&self.plans[id.file], self.mutant(id));
        let (source, edit) = (&plan.source, &mutant.range);
        let shown = unmistakable(source, edit.clone());
        let (before, after) = (&source[shown.start..edit.start], &source[edit.end..shown.end]);
        Survivor {
            file: plan.path.clone(),
            line: mutant.line,
            replacement: [before, &mutant.replacement, after].concat(),
            original: source[shown].to_owned(),
        }
    }
}

/// Takes in the words around a piece of code until its line holds it only once.
fn unmistakable(source: &str, mut range: Range<usize>) -> Range<usize> {
    let start = source[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let end = source[range.end..].find(['\r', '\n']).map_or(source.len(), |at| range.end + at);
    while source[start..end].matches(&source[range.clone()]).count() > 1 {
        let before =
            source[start..range.start].trim_end().trim_end_matches(|c: char| !c.is_whitespace());
        let after =
            source[range.end..end].trim_start().trim_start_matches(|c: char| !c.is_whitespace());
        range = start + before.len()..end - after.len();
    }
    range
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_survivor_is_quoted_so_that_it_can_be_found_on_its_line() {
        let source = "x\n  if 0 <= n <= 9 and m > 1:\r\ny";
        let quoted = |at: usize, length| &source[unmistakable(source, at..at + length)];
        assert_eq!(quoted(source.find('>').unwrap(), 1), ">");
        assert_eq!(quoted(source.find("<=").unwrap(), 2), "0 <= n");
        assert_eq!(quoted(source.rfind("<=").unwrap(), 2), "n <= 9");
    }
}
