//! Ties Rust's results to their tests, and keeps those tests running on another commit's code.

use std::ops::Range;

use devgate_model::change::Side;
use devgate_model::check::TestResult;

use super::items::{self, Layout, is_preamble, preamble, with_attributes};
use crate::mixing::{Doc, Documented, Files, Mixing};
use crate::paths::{Role, file_name, folder, join, role, stem};
use crate::tree::{Node, all_children, ancestors, field_text, members_around, with_comma};

pub struct Rust;

impl Mixing for Rust {
    fn may_hold(&self, file: &str, result: &TestResult) -> bool {
        module(file, result).is_some_and(|module| result.path.starts_with(&module))
    }

    fn is_named(&self, file: &str, path: &[String], result: &TestResult) -> bool {
        module(file, result)
            .is_some_and(|module| result.path.starts_with(&[&module, path].concat()))
    }

    fn likely_files(&self, result: &TestResult, _files: &dyn Files) -> Vec<String> {
        module_files(result).concat()
    }

    fn is_in_new_module(&self, result: &TestResult, files: &dyn Files) -> bool {
        let Some(root) = root(result) else { return false };
        // A module may only have moved from one of its two paths to the other.
        let is_new = |paths: &[String]| {
            paths.iter().any(|it| files.is_added(it))
                && paths.iter().all(|it| files.text(Side::Base, it).is_none())
        };
        let is_code = |paths: &&Vec<String>| {
            role(&paths[0]) == Role::Code
                && !paths.iter().any(|it| self.is_test_module(it, Side::Head, files))
        };
        let mut manifests =
            root.match_indices('/').map(|(end, _)| join(&root[..end], "Cargo.toml"));
        let mut modules = module_files(result);
        modules.push(vec![root.to_owned()]);
        manifests.any(|it| is_new(&[it]))
            || modules.iter().filter(|it| is_new(it)).any(|it| is_code(&it))
    }

    fn is_doctest(&self, result: &TestResult) -> bool {
        result.id.contains("(doctest)")
    }

    fn documented<'t>(&self, list: Node<'t>, source: &str) -> Vec<Documented<'t>> {
        let doc = |comments: Vec<Node<'_>>, marker: &str, place| {
            let docs = comments.into_iter().filter(|it| it.child_by_field_name(marker).is_some());
            let mut parts: Vec<_> = docs.map(|comment| comment.byte_range()).collect();
            parts.sort_by_key(|part| part.start);
            Doc { parts, place, separator: "\n".into() }
        };
        let items =
            all_children(list).into_iter().filter(|item| !is_preamble(*item)).filter_map(|item| {
                let body = item.child_by_field_name("body");
                let implemented = || {
                    let (name, owner) =
                        (field_text(item, "trait", source), field_text(item, "type", source)?);
                    Some(format!("{} for {owner}", name.unwrap_or_default()))
                };
                let name =
                    field_text(item, "name", source).map(String::from).or_else(implemented)?;
                let doc = doc(preamble(item).collect(), "outer", with_attributes(item).start);
                Some(Documented {
                    name,
                    doc,
                    body: body.filter(|body| body.kind().ends_with("_list")),
                })
            });
        let opening = if list.kind() == "source_file" { 0 } else { list.start_byte() + 1 };
        let own = Documented {
            name: String::new(),
            doc: doc(all_children(list), "inner", opening),
            body: None,
        };
        [own].into_iter().chain(items).collect()
    }

    /// Looks for `#[cfg(test)] mod name;` in each module above it.
    fn is_test_module(&self, path: &str, side: Side, files: &dyn Files) -> bool {
        let layout = |path: &str| Layout::of(&files.text(side, path).unwrap_or_default());
        let mut module =
            if stem(path) == "mod" { folder(path) } else { path.trim_end_matches(".rs") };
        while !module.is_empty() {
            let (outer, name) = (folder(module), file_name(module));
            let inner = ["mod.rs", "lib.rs", "main.rs"].map(|file| join(outer, file));
            let mut items =
                inner.into_iter().chain([format!("{outer}.rs")]).flat_map(|it| layout(&it).items);
            if items.any(|item| item.file_module.as_deref() == Some(name)) {
                return true;
            }
            module = outer;
        }
        layout(path).is_all_test
    }

    fn other_path(&self, path: &str) -> Option<String> {
        Some(match path.strip_suffix("/mod.rs") {
            Some(module) => format!("{module}.rs"),
            None => format!("{}/mod.rs", path.trim_end_matches(".rs")),
        })
    }

    fn graft(&self, code: &str, tests: &str) -> Option<String> {
        Some(items::graft(code, tests))
    }

    fn erasable(&self, error: Node, _: &str, _: Option<Range<usize>>) -> Option<Range<usize>> {
        if let Some(name) = members_around(error, &["use_list"]).find(|name| !is_local(*name)) {
            return Some(with_comma(name));
        }
        let mut items = members_around(error, &["source_file", "declaration_list"]);
        let item = items.find(|item| !is_local(*item) && !is_in_trait_impl(*item))?;
        let mut following = std::iter::successors(Some(item), Node::next_named_sibling);
        following.find(|it| it.kind() != "attribute_item" && !it.is_extra()).map(with_attributes)
    }
}

fn is_local(node: Node) -> bool {
    ancestors(node).skip(1).any(|outer| outer.kind() == "function_item")
}

fn is_in_trait_impl(item: Node) -> bool {
    ancestors(item).nth(2).is_some_and(|owner| owner.child_by_field_name("trait").is_some())
}

/// The root file of the target that gave `result`.
fn root(result: &TestResult) -> Option<&str> {
    result.file.as_deref().filter(|root| root.ends_with(".rs"))
}

/// For each module around the test, the two files in which it may be written.
fn module_files(result: &TestResult) -> Vec<Vec<String>> {
    let Some(root) = root(result) else { return Vec::new() };
    let modules =
        (1..result.path.len()).map(|depth| join(folder(root), &result.path[..depth].join("/")));
    modules.map(|module| vec![format!("{module}.rs"), format!("{module}/mod.rs")]).collect()
}

/// The module that `file` is, in the target of `result`.
fn module(file: &str, result: &TestResult) -> Option<Vec<String>> {
    let root = root(result)?;
    if root == file {
        return Some(Vec::new());
    }
    let relative = match folder(root) {
        "" => file,
        folder => file.strip_prefix(folder)?.strip_prefix('/')?,
    };
    let module = relative.strip_suffix(".rs")?;
    Some(module.strip_suffix("/mod").unwrap_or(module).split('/').map(str::to_owned).collect())
}
