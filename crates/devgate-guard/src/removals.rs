//! Whether code still uses a definition that went away with its tests.
//!
//! A compiler would say so. Elsewhere no run does, once the last test of that path is gone.

use std::collections::{HashMap, HashSet};

use devgate_lang::Language;
use devgate_lang::outline::Definition;
use devgate_lang::paths::{Role, role};
use devgate_lang::syntax::outline;
use devgate_lang::tree::{self, Node, ancestors, descendants};
use devgate_lang::words::{mentions, words};
use devgate_model::change::{FileChange, Side};
use devgate_model::finding::{GuardFinding, Rule};

use crate::names::module_name;
use crate::source::{Edit, Source};

/// The definitions that a change takes away, by name.
pub struct Removals(HashMap<String, Removal>);

struct Removal {
    file: String,
    /// Empty at the top level.
    owner: String,
}

impl Removals {
    pub fn of(changes: &[FileChange]) -> Self {
        let edits = Edit::read_all(changes);
        // A new line that has the name may give it another source, such as an import.
        let rewritten: HashSet<&str> = edits.iter().flat_map(new_lines).flat_map(words).collect();
        let mut removals = HashMap::new();
        for edit in &edits {
            let Some(old) = edit.old.as_ref().filter(|old| is_interpreted(old.path)) else {
                continue;
            };
            let kept: HashSet<_> = definitions(edit.at(Side::Head)).map(|it| &it.name).collect();
            for Definition { name, owner, .. } in definitions(Some(old)) {
                if !kept.contains(name) && !rewritten.contains(&**name) {
                    let removal = Removal { file: old.path.into(), owner: owner.clone() };
                    removals.insert(name.clone(), removal);
                }
            }
        }
        Self(removals)
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    /// The first use of each removed name in `source`, which is the file at `path` after the change.
    pub fn used_in(&self, path: &str, source: &str) -> Vec<GuardFinding> {
        let Some(tree) = tree::parse(path, source).filter(|_| is_interpreted(path)) else {
            return Vec::new();
        };
        let own = outline(path, source, Some(&tree)).definitions;
        let mut settled: HashSet<&str> = own.iter().map(|it| &*it.name).collect();
        let mut findings = Vec::new();
        for node in descendants(tree.root_node()).into_iter().filter(|it| it.child_count() == 0) {
            if let Some((name, removal)) = self.0.get_key_value(tree::text(node, source))
                && Language::of(path) == Language::of(&removal.file)
                && removal.is_meant_by(node, path, source)
                && settled.insert(name)
            {
                let file = &removal.file;
                let message = format!("`{name}` is removed from `{file}`, and this line uses it");
                let line = Some(tree::line(node));
                findings.push(GuardFinding::new(Rule::RemovedButUsed, path, line, message));
            }
        }
        findings
    }
}

impl Removal {
    fn is_meant_by(&self, name: Node<'_>, path: &str, source: &str) -> bool {
        let module = module_name(&self.file);
        let receiver = source[..name.start_byte()].strip_suffix('.').map(|it| words(it).last());
        let is_within = |kind: &str| {
            let mut around = ancestors(name).filter(|it| it.kind().starts_with(kind));
            around.any(|it| mentions(tree::text(it, source), module))
        };
        let is_called = || {
            let is_callee = |call: Node<'_>| call.start_byte() == name.start_byte();
            name.parent().is_some_and(|it| it.kind().starts_with("call") && is_callee(it))
        };
        let is_imported = || {
            let name = tree::text(name, source);
            source.lines().any(|line| mentions(line, name) && mentions(line, module))
        };
        match (receiver, &*self.owner) {
            (None, "") => {
                is_within("import") || is_called() && (path == self.file || is_imported())
            }
            (Some(receiver), "") => receiver == Some(module),
            (Some(Some("self" | "this")), owner) => path == self.file && is_orphan(owner, source),
            _ => false,
        }
    }
}

/// A class with a parent may inherit what it no longer defines.
fn is_orphan(class: &str, source: &str) -> bool {
    source.lines().any(|line| Vec::from_iter(words(line)).ends_with(&["class", class]))
}

fn is_interpreted(path: &str) -> bool {
    role(path) == Role::Code && Language::of(path).is_some_and(|it| !it.facts.style.is_compiled)
}

fn definitions<'a>(source: Option<&'a Source>) -> impl Iterator<Item = &'a Definition> {
    source.into_iter().flat_map(|source| &source.outline.definitions)
}

fn new_lines<'a>(edit: &'a Edit) -> impl Iterator<Item = &'a str> {
    let lines = |side| {
        let code = edit.at(side).filter(|it| it.role == Role::Code && it.language.is_some());
        code.into_iter().flat_map(|source| source.text.lines()).map(str::trim)
    };
    let old: HashSet<_> = lines(Side::Base).collect();
    lines(Side::Head).filter(move |line| !old.contains(line))
}
