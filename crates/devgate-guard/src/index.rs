//! Finds the tests that resemble one, without comparing it with them all.

use std::collections::{BTreeSet, HashMap, HashSet};

/// How many tests are compared with one. Those that share its rarest features come first.
const COMPARED: usize = 100;

/// Positions by the fingerprints of their features.
#[derive(Default)]
pub struct Index(HashMap<u64, Vec<usize>>);

impl Index {
    pub fn of<'f>(all: impl IntoIterator<Item = &'f HashSet<u64>>) -> Self {
        let mut index = Self::default();
        for (position, features) in all.into_iter().enumerate() {
            features.iter().for_each(|&feature| index.0.entry(feature).or_default().push(position));
        }
        index
    }

    pub fn nearest(&self, features: &HashSet<u64>) -> BTreeSet<usize> {
        let mut lists: Vec<_> =
            features.iter().filter_map(|it| Some((self.0.get(it)?, it))).collect();
        lists.sort_by_key(|(list, feature)| (list.len(), **feature));
        let mut found = BTreeSet::new();
        for &position in lists.into_iter().flat_map(|(list, _)| list) {
            if found.insert(position) && found.len() == COMPARED {
                break;
            }
        }
        found
    }
}
