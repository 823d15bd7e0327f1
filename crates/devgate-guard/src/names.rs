//! The names that a change adds to the code side, and takes from it.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::Side;
use crate::source::{Commit, Edit, sources};

#[derive(Default)]
pub struct Names {
    pub added: BTreeSet<String>,
    pub removed: BTreeSet<String>,
    /// Functions that take another number of parameters.
    pub reshaped: BTreeSet<String>,
}

/// Parameters by owner and name.
type Defined<'a> = HashMap<(&'a str, &'a str), BTreeSet<&'a str>>;

impl Names {
    pub fn of(edits: &[Edit]) -> Self {
        let (old, new) = (defined(edits, Commit::Base), defined(edits, Commit::Head));
        let added = only_in(&new, &old);
        let mut removed = only_in(&old, &new);
        // A name that went to another owner has only moved.
        removed.retain(|name| !added.contains(name));
        let resized =
            old.iter().filter(|(key, was)| new.get(key).is_some_and(|is| is.len() != was.len()));
        let called_as = |&(owner, name): &(&str, &str)| match name {
            "__init__" | "constructor" => owner.to_owned(),
            _ => name.to_owned(),
        };
        Self { added, removed, reshaped: resized.map(|(key, _)| called_as(key)).collect() }
    }
}

fn defined<'a>(edits: &'a [Edit], commit: Commit) -> Defined<'a> {
    let mut defined = Defined::new();
    for source in sources(edits, commit).filter(|source| source.side == Side::Code) {
        if source.language.is_some() {
            let mut parts = source.path.rsplit('/').filter_map(|part| part.split('.').next());
            let stand_ins = HashSet::from(["__init__", "mod", "index"]);
            defined
                .entry(("file", parts.find(|part| !stand_ins.contains(part)).unwrap_or("index")))
                .or_default();
        }
        for definition in &source.outline.definitions {
            let parameters = defined.entry((&definition.owner, &definition.name)).or_default();
            parameters.extend(definition.parameters.iter().map(String::as_str));
        }
    }
    defined
}

fn only_in(these: &Defined, others: &Defined) -> BTreeSet<String> {
    let names = these.iter().flat_map(|(key, parameters)| match others.get(key) {
        None => vec![key.1],
        Some(other) => parameters.difference(other).copied().collect(),
    });
    names.map(str::to_owned).collect()
}
