//! Salvage of a script: erases the imports that failed, and what needs them as the file loads.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use tree_sitter::Node;

use crate::missing::{Kind, missing_names};
use crate::tree::{blank, descendants, parse, text};

/// An import, or a part of one, to erase.
pub struct Cut {
    pub range: Range<usize>,
    pub filler: String,
    /// What it bound.
    pub names: Vec<String>,
}

/// How a language's statements depend on one another.
pub struct Script {
    /// The statement around a name, if that runs as the file loads.
    pub statement_at_load: for<'t> fn(Node<'t>, &str) -> Option<Node<'t>>,
    pub defined_by: fn(Node<'_>, &str) -> Vec<String>,
    /// A statement that does nothing.
    pub filler: &'static str,
}

impl Script {
    /// Returns the names that the file has lost. `failed_imports` gives at most one cut for each
    /// import, since neighbours share a comma.
    pub fn salvage(
        &self,
        file: &str,
        source: &mut String,
        errors: &str,
        failed_imports: impl Fn(Node<'_>, &str) -> Vec<Cut>,
    ) -> Vec<String> {
        let mut names = Vec::new();
        while let Some(tree) = parse(file, source) {
            let cuts = failed_imports(tree.root_node(), source);
            if cuts.is_empty() {
                if names.is_empty() {
                    let missing = missing_names(errors)
                        .filter(|it| matches!(it.kind, Kind::Variable | Kind::Member));
                    names.extend(missing.map(|it| it.name.to_owned()));
                }
                self.prune(tree.root_node(), source, &mut names);
                break;
            }
            for cut in cuts {
                blank(source, cut.range, &cut.filler);
                names.extend(cut.names);
            }
        }
        names
    }

    /// Erases each statement that needs one of `names` at load, and adds the names that it defined.
    fn prune(&self, root: Node<'_>, source: &mut String, names: &mut Vec<String>) {
        let original = source.clone();
        let mut uses: HashMap<_, Vec<_>> = HashMap::new();
        for node in descendants(root)
            .into_iter()
            .filter(|it| it.kind().ends_with("identifier") || it.kind() == "constant")
        {
            uses.entry(text(node, &original)).or_default().push(node);
        }
        let (mut erased, mut next) = (BTreeSet::new(), 0);
        while let Some(name) = names.get(next) {
            for node in uses.remove(name.as_str()).unwrap_or_default() {
                if let Some(statement) = (self.statement_at_load)(node, &original)
                    && erased.insert((statement.start_byte(), statement.end_byte()))
                {
                    names.extend((self.defined_by)(statement, &original));
                }
            }
            next += 1;
        }
        let mut done = 0;
        for (start, end) in erased {
            // One inside another is gone with it.
            if start >= done {
                blank(source, start..end, self.filler);
                done = end;
            }
        }
    }
}
