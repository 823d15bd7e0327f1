//! From a syntax tree to an [`Outline`]: what the grammars have in common.

pub(crate) mod definitions;
mod lexer;
mod rough;
mod steps;

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use tree_sitter::{Node, Tree};

use crate::Language;
use crate::outline::{Function, Import, Mark, Outline, gaps};
use crate::paths::{Role, role};
use crate::tokens::{Token, Tokens};
use crate::tree::{line, parse};

/// Deeper nesting is reported, not followed.
const MAX_DEPTH: usize = 100;

pub struct Reader<'a> {
    pub language: &'static Language,
    pub role: Role,
    pub text: &'a str,
    pub root: Node<'a>,
    /// The whole file's tokens with their offsets, for files that are all tests.
    lexed: Option<OnceCell<Vec<(usize, Token)>>>,
    depth: Cell<usize>,
    too_deep: Cell<bool>,
}

/// What encloses an item.
#[derive(Clone, Default)]
pub struct Place {
    pub path: Vec<String>,
    pub marks: Vec<Mark>,
}

impl Place {
    pub fn within(&self, name: &str, marks: impl IntoIterator<Item = Mark>) -> Self {
        let mut place = self.clone();
        place.path.push(name.to_owned());
        place.marks.extend(marks);
        place
    }
}

/// The outline of the file at `path`. `tree` is its syntax tree, if its language has a grammar.
pub fn outline(path: &str, text: &str, tree: Option<&Tree>) -> Outline {
    let mut outline = Outline::default();
    let (Some(language), role) = (Language::of(path), role(path)) else { return outline };
    let Some(root) = tree.map(Tree::root_node) else {
        return if has_grammar(path) { outline } else { rough::outline(language, role, text) };
    };
    let lexed = (role == Role::Test).then(OnceCell::new);
    let (depth, too_deep) = Default::default();
    let reader = Reader { language, role, text, root, lexed, depth, too_deep };
    if role == Role::Test || !language.facts.style.inline_tests.is_empty() {
        language.reading.outline(&reader, &mut outline);
    }
    if role != Role::Test {
        language.reading.definitions(&reader, &mut outline);
    }
    outline.is_partial |= root.has_error() || reader.too_deep.get();
    outline
}

/// The tests in the file at `path`.
pub fn tests_in(path: &str, text: &str) -> Vec<Function> {
    outline(path, text, parse(path, text).as_ref()).tests
}

pub fn has_grammar(path: &str) -> bool {
    Language::of(path).is_some_and(|language| (language.grammar)(path).is_some())
}

/// The tokens of a settings file that is written as JSON with comments, or as a script.
pub fn script_tokens(text: &str) -> Option<Tokens> {
    let tree = parse(".ts", text).filter(|tree| !tree.root_node().has_error())?;
    Some(lexer::lex(tree.root_node(), text).into_iter().map(|(_, token)| token).collect())
}

impl<'a> Reader<'a> {
    pub fn text(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub fn field_text(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    pub fn tokens(&self, node: Node) -> Tokens {
        self.tokens_around(node, &[])
    }

    /// The node's tokens, but for those in `holes`, which are in order.
    pub fn tokens_around(&self, node: Node, holes: &[Range<usize>]) -> Tokens {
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
    pub fn field_tokens(&self, node: Node, names: &str) -> Tokens {
        field(node, names).map(|child| self.tokens(child)).unwrap_or_default()
    }

    /// An attribute, annotation or decorator without its punctuation.
    pub fn mark(&self, node: Node) -> Mark {
        let tokens = self.tokens(node).into_iter().skip_while(|token| token.is("@")).collect();
        Mark { line: line(node), tokens }
    }

    pub fn function_at(&self, node: Node, place: Place) -> Function {
        Function { path: place.path, marks: place.marks, ..self.function(node) }
    }

    pub fn scope(&self, place: &Place, nodes: impl IntoIterator<Item = Node<'a>>) -> Function {
        let steps = nodes.into_iter().flat_map(|node| self.steps(node)).collect();
        Function::of_scope(&place.path, steps)
    }

    /// Every name in an import statement, as coming from the whole statement.
    pub fn imports(&self, node: Node) -> Vec<Import> {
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

    pub fn nested<T: Default>(&self, read: impl FnOnce() -> T) -> T {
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

/// The first of the space-separated fields that the node has.
pub fn field<'a>(node: Node<'a>, names: &str) -> Option<Node<'a>> {
    names.split(' ').find_map(|name| node.child_by_field_name(name))
}
