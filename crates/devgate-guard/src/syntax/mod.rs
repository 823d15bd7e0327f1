//! From a syntax tree to an [`Outline`]. Only this module knows the grammars.

mod definitions;
mod go;
mod java;
mod lexer;
mod python;
mod rust;
mod script;
mod steps;

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use tree_sitter::{Node, Tree};

use crate::outline::{Function, Import, Mark, Outline, gaps};
use crate::tokens::{Token, Tokens};
use crate::{Language, Side};

/// Deeper nesting is reported, not followed.
const MAX_DEPTH: usize = 100;

struct Reader<'a> {
    language: Language,
    text: &'a str,
    root: Node<'a>,
    /// The whole file's tokens with their offsets, for files that are all tests.
    lexed: Option<OnceCell<Vec<(usize, Token)>>>,
    depth: Cell<usize>,
    too_deep: Cell<bool>,
}

/// What encloses an item.
#[derive(Clone, Default)]
struct Place {
    path: Vec<String>,
    marks: Vec<Mark>,
}

impl Place {
    fn within(&self, name: &str, marks: impl IntoIterator<Item = Mark>) -> Self {
        let mut place = self.clone();
        place.path.push(name.to_owned());
        place.marks.extend(marks);
        place
    }
}

/// The outline, and whether it covers the whole file.
pub fn outline(language: Language, side: Side, text: &str, tree: &Tree) -> (Outline, bool) {
    let root = tree.root_node();
    let lexed = (side == Side::Test).then(OnceCell::new);
    let reader = Reader { language, text, root, lexed, depth: 0.into(), too_deep: false.into() };
    let mut outline = Outline::default();
    match (language, side) {
        (Language::Rust, _) => rust::read(&reader, side, &mut outline),
        (_, Side::Code | Side::Manifest) => {}
        (Language::Python, _) => python::read(&reader, &mut outline),
        (Language::JavaScript | Language::TypeScript, _) => script::read(&reader, &mut outline),
        (Language::Go, _) => go::read(&reader, &mut outline),
        (Language::Java, _) => java::read(&reader, &mut outline),
    }
    let strict_imports =
        ["assert/strict", "assert').strict", "assert\").strict", "strict as assert"];
    outline.has_strict_assert =
        language.is_script() && strict_imports.iter().any(|import| text.contains(import));
    if side != Side::Test {
        definitions::read(&reader, &mut outline);
    }
    (outline, !root.has_error() && !reader.too_deep.get())
}

/// The tokens of a settings file written as JavaScript, TypeScript or JSON with comments.
pub fn script_tokens(text: &str) -> Option<Tokens> {
    let tree = crate::parse(Language::TypeScript, "", text)
        .filter(|tree| !tree.root_node().has_error())?;
    Some(lexer::lex(tree.root_node(), text).into_iter().map(|(_, token)| token).collect())
}

impl<'a> Reader<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn field_text(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    fn tokens(&self, node: Node) -> Tokens {
        self.tokens_around(node, &[])
    }

    /// The node's tokens, but for those in `holes`, which are in order.
    fn tokens_around(&self, node: Node, holes: &[Range<usize>]) -> Tokens {
        let own;
        let all = match &self.lexed {
            Some(lexed) => lexed.get_or_init(|| lexer::lex(self.root, self.text)),
            None => {
                own = lexer::lex(node, self.text);
                &own
            }
        };
        let index = |byte: usize| all.partition_point(|(offset, _)| *offset < byte);
        let kept = gaps(node.byte_range(), holes)
            .filter_map(|gap| all.get(index(gap.start)..index(gap.end)));
        kept.flatten().map(|(_, token)| token.clone()).collect()
    }

    /// The tokens of the first of the space-separated fields that the node has.
    fn field_tokens(&self, node: Node, names: &str) -> Tokens {
        field(node, names).map(|child| self.tokens(child)).unwrap_or_default()
    }

    /// An attribute, annotation or decorator without its punctuation.
    fn mark(&self, node: Node) -> Mark {
        let tokens = self.tokens(node).into_iter().skip_while(|token| token.is("@")).collect();
        Mark { line: line(node), tokens }
    }

    fn function_at(&self, node: Node, place: Place) -> Function {
        Function { path: place.path, marks: place.marks, ..self.function(node) }
    }

    fn scope(&self, place: &Place, nodes: impl IntoIterator<Item = Node<'a>>) -> Function {
        let steps = nodes.into_iter().flat_map(|node| self.steps(node)).collect();
        Function::of_scope(&place.path, steps)
    }

    /// Every name in an import statement, as coming from the whole statement.
    fn imports(&self, node: Node) -> Vec<Import> {
        let from = match field(node, "module_name source path") {
            Some(module) => self.text(module),
            None => self.text(node).split(['{', ';']).next().unwrap_or_default(),
        };
        let from = from.rsplit(' ').next().unwrap_or(from).trim_matches(['"', '\'']);
        let tokens = self.tokens(node);
        let names = tokens.iter().filter(|token| !token.among("import from as use static type"));
        let import = |name: &str| Import { name: name.to_owned(), from: from.to_owned() };
        names.filter_map(Token::word).map(import).collect()
    }

    fn nested<T: Default>(&self, read: impl FnOnce() -> T) -> T {
        if self.depth.get() >= MAX_DEPTH {
            self.too_deep.set(true);
            return T::default();
        }
        self.depth.update(|depth| depth + 1);
        let result = read();
        self.depth.update(|depth| depth - 1);
        result
    }
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

fn field<'a>(node: Node<'a>, names: &str) -> Option<Node<'a>> {
    names.split(' ').find_map(|name| node.child_by_field_name(name))
}

fn line(node: Node) -> usize {
    node.start_position().row + 1
}

/// Visits `node` and what is below it in order, without recursion. `enter` says whether to go on
/// to a node's children.
fn walk<'a>(node: Node<'a>, mut enter: impl FnMut(Node<'a>) -> bool) {
    let mut cursor = node.walk();
    loop {
        if enter(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}
