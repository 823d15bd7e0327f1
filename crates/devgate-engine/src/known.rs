//! The failing tests that the user has answered `known` to, kept for the repository.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::store::Store;
use crate::{Result, files};

fn file(store: &Store) -> PathBuf {
    store.path().join("known-failures.json")
}

pub fn remembered(store: &Store) -> BTreeSet<String> {
    files::read_json(&file(store)).unwrap_or_default()
}

pub fn remember(store: &Store, ids: &[String]) -> Result<()> {
    let mut all = remembered(store);
    all.extend(ids.iter().cloned());
    files::write_json(&file(store), &all)
}
