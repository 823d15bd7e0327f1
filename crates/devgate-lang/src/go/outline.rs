//! Go's tests: `TestXxx`, `FuzzXxx` and examples, and the methods of a test suite.

use crate::outline::{Action, Mark, Outline, Step};
use crate::syntax::{Place, Reader};
use crate::tokens::{Kind, Token, words};
use crate::tree::children;

pub fn read(reader: &Reader, outline: &mut Outline) {
    let place =
        Place { path: Vec::new(), marks: build_constraint(reader.text).into_iter().collect() };
    let mut values = Vec::new();
    for node in children(reader.root) {
        match node.kind() {
            "function_declaration" | "method_declaration" => {
                let name = reader.field_text(node, "name");
                let receiver = reader.field_tokens(node, "receiver");
                let suite = words(&receiver).last().map(|suite| place.within(suite, []));
                let place = suite.as_ref().unwrap_or(&place).within(name, []);
                let mut function = reader.function_at(node, place);
                let output =
                    example_output(reader.text(node)).filter(|_| has_prefix(name, "Example"));
                if let Some(tokens) = &output {
                    function.tokens.extend(tokens.iter().cloned());
                    let action = Action::Do { tokens: tokens.clone(), closures: Vec::new() };
                    function.body.push(Step {
                        line: function.line,
                        range: node.byte_range(),
                        action,
                    });
                }
                let is_test = has_prefix(name, "Test") || has_prefix(name, "Fuzz");
                let is_test = (is_test && name != "TestMain") || output.is_some();
                if is_test { &mut outline.tests } else { &mut outline.helpers }.push(function);
            }
            "var_declaration" | "const_declaration" => values.push(node),
            _ => {}
        }
    }
    outline.scopes.push(reader.scope(&place, values));
}

fn has_prefix(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

/// An example's `// Output:` comment, as the assertion that it is.
fn example_output(function: &str) -> Option<Vec<Token>> {
    let (_, output) = function.split_once("// Output:")?;
    let output = output.split_whitespace().filter(|word| *word != "//").collect::<Vec<_>>();
    let mut tokens = ["assert", "output", "=="].map(Token::new).to_vec();
    tokens.push(Token { kind: Kind::Text, text: output.join(" ").into() });
    Some(tokens)
}

fn build_constraint(text: &str) -> Option<Mark> {
    let mut header = text.lines().take_while(|line| !line.starts_with("package ")).enumerate();
    header.find_map(|(index, line)| {
        let tags = line.strip_prefix("//go:build ").or_else(|| line.strip_prefix("// +build "))?;
        let tags = tags
            .split([' ', '(', ')'])
            .flat_map(|tag| tag.split_inclusive('!'))
            .filter(|tag| !tag.is_empty());
        let tokens = ["build", "("].into_iter().chain(tags).chain([")"]).map(Token::new).collect();
        Some(Mark { line: index + 1, tokens })
    })
}
