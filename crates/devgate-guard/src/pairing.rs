//! Which test of the head each test of the base became.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use crate::index::Index;
use crate::suite::Test;
use devgate_lang::tokens::fingerprint;

const SIMILAR: f64 = 0.6;

pub struct Pairing<'a> {
    old: &'a [Test<'a>],
    new: &'a [Test<'a>],
    /// For each test of the base, the position of its successor.
    pub successors: Vec<Option<usize>>,
    pub predecessors: Vec<Option<usize>>,
}

impl<'a> Pairing<'a> {
    pub fn of(old: &'a [Test<'a>], new: &'a [Test<'a>]) -> Self {
        let mut pairing = Self {
            old,
            new,
            successors: vec![None; old.len()],
            predecessors: vec![None; new.len()],
        };
        pairing.by(|test| (test.file, &test.function.path, test.fingerprint()));
        // A new test may take the name of one that is renamed.
        pairing.by(|test| (test.file, test.fingerprint()));
        pairing.by(|test| (test.file, &test.function.path));
        pairing.by(|test| (test.function.name(), &test.function.tokens));
        pairing.by(|test| &test.function.tokens);
        pairing.by(|test| &test.function.path);
        pairing.by(|test| (test.file, test.function.name()));
        pairing.by(|test| test.function.name());
        pairing.by_similarity();
        pairing
    }

    fn by<Key: Hash + Eq>(&mut self, key: impl Fn(Test<'a>) -> Key) {
        let mut free: HashMap<Key, VecDeque<usize>> = HashMap::new();
        for new in unpaired(&self.predecessors) {
            free.entry(key(self.new[new])).or_default().push_back(new);
        }
        for old in unpaired(&self.successors) {
            if let Some(new) = free.get_mut(&key(self.old[old])).and_then(VecDeque::pop_front) {
                self.join(old, new);
            }
        }
    }

    fn by_similarity(&mut self) {
        let (olds, news) = (unpaired(&self.successors), unpaired(&self.predecessors));
        if olds.is_empty() {
            return;
        }
        let shapes: Vec<_> = news.iter().map(|&new| shape(self.new[new])).collect();
        let mut scored = Vec::new();
        let index = Index::of(&shapes);
        for old in olds {
            let own = shape(self.old[old]);
            for near in index.nearest(&own) {
                let (new, score) = (news[near], likeness(&own, &shapes[near]));
                if score >= SIMILAR {
                    scored.push((score, old, new));
                }
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, old, new) in scored {
            if self.successors[old].is_none() && self.predecessors[new].is_none() {
                self.join(old, new);
            }
        }
    }

    fn join(&mut self, old: usize, new: usize) {
        (self.successors[old], self.predecessors[new]) = (Some(new), Some(old));
    }
}

fn unpaired(partners: &[Option<usize>]) -> Vec<usize> {
    (0..partners.len()).filter(|&index| partners[index].is_none()).collect()
}

fn shape(test: Test) -> HashSet<u64> {
    test.function.tokens.windows(2).map(fingerprint).collect()
}

/// The share of their members that two sets have in common, from 0 to 1.
pub fn likeness<T: Hash + Eq>(a: &HashSet<T>, b: &HashSet<T>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}
