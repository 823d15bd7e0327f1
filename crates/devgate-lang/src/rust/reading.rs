//! How Rust's tests are written.

use std::collections::BTreeMap;

use crate::claim::{Claim, Conventions, Relation, claims_of_call, claims_of_unknown};
use crate::outline::Outline;
use crate::reading::{Example, Reading};
use crate::syntax::Reader;
use crate::tokens::{Token, chain, find, listed};

pub struct Rust;

impl Reading for Rust {
    fn outline(&self, reader: &Reader, outline: &mut Outline) {
        super::outline::read(reader, outline);
    }

    fn claims(&self, statement: &[Token], block: &[Token]) -> Vec<Claim> {
        let links = chain(statement);
        // As a method, `expect` unwraps, and starts no chain of matchers.
        let unwraps = links.get(1).is_some_and(|link| link.name == "expect");
        let known = claims_of_call(statement, block, Conventions::default()).filter(|_| !unwraps);
        let (None, Some(link)) = (&known, links.last()) else { return known.unwrap_or_default() };
        let is_macro = find(statement, ".").is_none()
            && statement.get(link.at + 1).is_some_and(|bang| bang.is("!"));
        let relation = match (link.name, &link.arguments) {
            // A macro that is not the standard library's most likely checks something.
            (name, Some(operands)) if is_macro && !listed(PLAIN_MACROS, name) => {
                return claims_of_unknown(name, operands);
            }
            ("unwrap_err" | "expect_err", _) if link.at > 0 => Relation::Raises,
            ("unwrap" | "expect", _) if link.at > 0 => Relation::Succeeds,
            _ => return Vec::new(),
        };
        vec![Claim::new(link.receiver(statement), relation, &[])]
    }

    /// Cargo builds each file at the top of `tests`, whatever its name.
    fn is_collected(&self, _path: &str) -> bool {
        true
    }

    fn examples<'s>(&self, source: &'s str) -> BTreeMap<&'s str, Vec<Example<'s>>> {
        let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let (mut pending, mut fence) = (Vec::new(), None);
        for (index, line) in source.lines().map(str::trim).enumerate() {
            let Some(text) = line.strip_prefix("///").map(str::trim) else {
                if let Some((_, rest)) = line.split_once("fn ").filter(|_| !pending.is_empty()) {
                    let name = rest.split(['(', '<']).next().unwrap_or(rest);
                    all.entry(name).or_default().append(&mut pending);
                } else if line.ends_with(['{', ';']) {
                    pending.clear();
                }
                fence = None;
                continue;
            };
            if let Some(tags) = text.strip_prefix("```") {
                let mut tags = tags.split([',', ' ']).filter(|tag| !tag.is_empty());
                let is_run = tags.all(|tag| RUN_TAGS.iter().any(|known| tag.starts_with(known)));
                fence = fence.xor(Some(is_run));
            } else if let Some(is_run) = fence.filter(|_| text.starts_with("assert")) {
                pending.push(Example { line: index + 1, text, is_run });
            }
        }
        all
    }
}

const PLAIN_MACROS: &str = "vec format print println eprint eprintln write writeln dbg json matches \
    concat env cfg include_str include_bytes pin trace debug info warn error todo";

/// What may follow the fence of an example that is run, and has to pass.
const RUN_TAGS: [&str; 3] = ["rust", "edition", "standalone_crate"];
