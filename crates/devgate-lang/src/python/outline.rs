//! Python's tests, as pytest and unittest collect them.

use std::collections::HashSet;

use tree_sitter::Node;

use crate::outline::{Action, Function, Mark, Outline};
use crate::syntax::{Place, Reader, field};
use crate::tokens::listed;
use crate::tokens::{Token, mentions, words};
use crate::tree::{children, line, walk};

pub fn read(reader: &Reader, outline: &mut Outline) {
    let mut bases = HashSet::new();
    walk(reader.root, |node| {
        bases.extend(words(&reader.field_tokens(node, "superclasses")).map(str::to_owned));
        listed("module decorated_definition", node.kind())
    });
    Module { reader, bases }.block(reader.root, &Place::default(), true, outline);
    // A later function of the same name replaces an earlier one.
    let mut seen = HashSet::new();
    outline.tests.reverse();
    outline.tests.retain(|test| seen.insert(test.path.clone()));
    outline.tests.reverse();
}

struct Module<'a> {
    reader: &'a Reader<'a>,
    /// The classes that others inherit from, and so inherit tests from.
    bases: HashSet<String>,
}

impl<'a> Module<'a> {
    fn block(&self, block: Node<'a>, place: &Place, collected: bool, outline: &mut Outline) {
        let reader = self.reader;
        let (definitions, statements): (Vec<_>, Vec<_>) =
            children(block).into_iter().partition(|node| node.kind().ends_with("_definition"));
        let scope = reader.scope(place, statements.iter().copied());
        let mut place = place.clone();
        for step in &scope.body {
            place
                .marks
                .extend(mark_on_all(&step.action).map(|tokens| Mark { line: step.line, tokens }));
        }
        outline.scopes.push(scope);
        for node in statements {
            match node.kind() {
                "import_statement" | "import_from_statement" => {
                    outline.imports.extend(reader.imports(node));
                }
                "if_statement" => self.conditional(node, &place, collected, outline),
                _ => {}
            }
        }
        for node in definitions {
            reader.nested(|| self.definition(node, &place, collected, outline));
        }
    }

    fn conditional(&self, node: Node<'a>, place: &Place, collected: bool, outline: &mut Outline) {
        let mut tokens = ["skipUnless", "("].map(Token::new).to_vec();
        tokens.extend(self.reader.field_tokens(node, "condition"));
        tokens.push(Token::new(")"));
        let mut place = place.clone();
        place.marks.push(Mark { line: line(node), tokens });
        let block = field(node, "consequence").map(children).unwrap_or_default();
        for node in block.into_iter().filter(|node| node.kind().ends_with("_definition")) {
            self.reader.nested(|| self.definition(node, &place, collected, outline));
        }
    }

    /// A plain `TestCase` calls a coroutine and passes it without running it.
    fn is_never_awaited(&self, definition: Node, function: &Function) -> bool {
        let text = self.reader.text(definition);
        text.starts_with("async ")
            && text.contains("self.assert")
            && !mentions(&function.tokens, "await async")
            && !self.bases.iter().any(|base| base.contains("Async"))
    }

    fn definition(&self, whole: Node<'a>, place: &Place, collected: bool, outline: &mut Outline) {
        let reader = self.reader;
        let node = field(whole, "definition").unwrap_or(whole);
        let decorators = children(whole).into_iter().filter(|child| child.kind() == "decorator");
        let name = reader.field_text(node, "name");
        let place = place.within(name, decorators.map(|decorator| reader.mark(decorator)));
        if node.kind() == "function_definition" {
            let is_fixture = place.marks.iter().any(|mark| mentions(&mark.tokens, "fixture"));
            let is_test = collected && name.starts_with("test") && !is_fixture;
            let list = if is_test { &mut outline.tests } else { &mut outline.helpers };
            let mut function = reader.function_at(node, place);
            if self.is_never_awaited(whole, &function) {
                function.marks.push(Mark { line: line(node), tokens: vec![Token::new("skip")] });
            }
            list.push(Function { range: whole.byte_range(), ..function });
        } else if let Some(body) = field(node, "body") {
            let inherits = words(&reader.field_tokens(node, "superclasses")).any(|b| b != "object");
            // Without a base class, neither runner takes a class that is written for unittest.
            let is_plain = !["self.assertEqual(", "def __init__("]
                .iter()
                .any(|sign| reader.text(body).contains(sign));
            let collected =
                (name.starts_with("Test") && is_plain) || inherits || self.bases.contains(name);
            self.block(body, &place, collected, outline);
        }
    }
}

/// What a statement of a module or class says about all the tests there.
fn mark_on_all(action: &Action) -> Option<Vec<Token>> {
    let Action::Bind { pattern, value, .. } = action else { return None };
    match &pattern[..] {
        [name] if name.is("pytestmark") => {
            Some(value.iter().skip_while(|token| token.among("[ (")).cloned().collect())
        }
        [name] if name.is("__test__") && mentions(value, "False") => Some(vec![Token::new("skip")]),
        _ => None,
    }
}
