//! Ruby's statements as steps, in the spelling that the guard knows from other languages: every
//! call has its parentheses, a block is its last argument, and a matcher is a method of `expect`.

use crate::outline::{Action, Function, Handler, Parameter, Step};
use crate::syntax::{Reader, field};
use crate::tokens::{Kind, Token, Tokens, listed};
use crate::tree::{Node, children, is_comment, line, walk};

/// The matchers of RSpec and of Minitest's specs, by the name that other libraries give them.
const MATCHERS: &[(&str, &str)] = &[
    ("eq eql equal be be_same_as", "toEqual"),
    ("be_nil", "toBeNil"),
    ("be_truthy", "toBeTruthy"),
    ("be_falsy be_falsey", "toBeFalsy"),
    ("be_empty", "toBeEmpty"),
    ("be_a be_an be_kind_of be_instance_of be_an_instance_of", "toBeInstanceOf"),
    ("include match start_with end_with have_attributes", "toContain"),
    ("contain_exactly match_array", "members"),
    ("raise raise_error raise_exception", "toThrow"),
    (">", "gt"),
    (">=", "gte"),
    ("<", "lt"),
    ("<=", "lte"),
];

/// A method's name without its `?` or `!`, which is how failures and definitions are compared.
pub fn method<'a>(reader: &Reader<'a>, call: Node) -> &'a str {
    let name = if call.kind() == "identifier" {
        reader.text(call)
    } else {
        reader.field_text(call, "method")
    };
    name.trim_end_matches(['?', '!'])
}

pub fn arguments(call: Node) -> Vec<Node> {
    field(call, "arguments").map(children).unwrap_or_default()
}

/// The statements of a method, class or block.
pub fn body(owner: Node) -> Vec<Node> {
    field(owner, "body").map(statements).unwrap_or_default()
}

fn statements(list: Node) -> Vec<Node> {
    if listed("body_statement block_body then else begin ensure do", list.kind()) {
        children(list)
    } else {
        vec![list]
    }
}

pub fn function(reader: &Reader, owner: Node) -> Function {
    let parameters = field(owner, "parameters").map(children).unwrap_or_default().into_iter();
    let parameters = parameters.map(|one| Parameter {
        pattern: tokens(reader, field(one, "name").unwrap_or(one)),
        default: field_tokens(reader, one, "value"),
    });
    Function {
        line: line(owner),
        range: owner.byte_range(),
        parameters: parameters.collect(),
        body: steps(reader, &body(owner)),
        tokens: field_tokens(reader, owner, "body"),
        ..Function::default()
    }
}

/// A `rescue` among the statements puts all before it in a `try`.
pub fn steps(reader: &Reader, nodes: &[Node]) -> Vec<Step> {
    let (rescues, plain): (Vec<Node>, Vec<Node>) =
        nodes.iter().partition(|it| it.kind() == "rescue");
    let body =
        reader.nested(|| plain.into_iter().flat_map(|node| statement(reader, node)).collect());
    let Some(&first) = rescues.first() else { return body };
    let handlers = rescues.into_iter().map(|rescue| Handler {
        catches: field_tokens(reader, rescue, "exceptions"),
        body: steps(reader, &self::body(rescue)),
    });
    vec![step(first, Action::Try { body, handlers: handlers.collect() })]
}

pub fn step(node: Node, action: Action) -> Step {
    Step { line: line(node), range: node.byte_range(), action }
}

fn statement(reader: &Reader, node: Node) -> Vec<Step> {
    let part = |names| steps(reader, &field(node, names).map(statements).unwrap_or_default());
    let action = match (node.kind(), field(node, "block")) {
        ("begin" | "ensure" | "else", _) => return steps(reader, &children(node)),
        ("assignment", _) => Action::Bind {
            pattern: field_tokens(reader, node, "left"),
            value: field_tokens(reader, node, "right"),
            closures: closures(reader, node),
        },
        ("if" | "elsif" | "if_modifier" | "unless" | "unless_modifier", _) => {
            let mut condition = field_tokens(reader, node, "condition");
            if node.kind().starts_with("unless") {
                condition = call("!", &[condition]);
            }
            Action::If { condition, then: part("consequence body"), otherwise: part("alternative") }
        }
        ("return" | "next" | "break", _) => {
            let mut all = steps(reader, &children(node));
            all.push(step(node, Action::Leave { returns: node.kind() == "return" }));
            return all;
        }
        ("call", Some(block)) if method(reader, node) == "each" => {
            let (pattern, over) = table(reader, node);
            Action::Loop { pattern, over, body: steps(reader, &body(block)) }
        }
        ("identifier", _) => {
            Action::Do { tokens: call(known_name(method(reader, node)), &[]), closures: Vec::new() }
        }
        _ => Action::Do { tokens: tokens(reader, node), closures: closures(reader, node) },
    };
    vec![step(node, action)]
}

/// The variables of `rows.each { |a, b| … }`, and its rows.
pub fn table(reader: &Reader, each: Node) -> (Tokens, Tokens) {
    let names = field(each, "block").map(|block| field_tokens(reader, block, "parameters"));
    let pattern = names.into_iter().flatten().filter(|token| !token.is("|")).collect();
    (pattern, field_tokens(reader, each, "receiver"))
}

fn closures(reader: &Reader, statement: Node) -> Vec<Function> {
    let mut found = Vec::new();
    walk(statement, |node| {
        let is_block = matches!(node.kind(), "block" | "do_block");
        found.extend(is_block.then(|| function(reader, node)));
        !is_block
    });
    found
}

pub fn field_tokens(reader: &Reader, node: Node, name: &str) -> Tokens {
    field(node, name).map(|child| tokens(reader, child)).unwrap_or_default()
}

pub fn tokens(reader: &Reader, node: Node) -> Tokens {
    let text = reader.text(node);
    let inner = |parts: &[Node]| parts.iter().map(|part| tokens(reader, *part)).collect::<Vec<_>>();
    reader.nested(|| match node.kind() {
        "string" | "regex" | "bare_string" | "bare_symbol" | "heredoc_body"
        | "delimited_symbol" => {
            let parts: String = children(node).into_iter().map(|it| reader.text(it)).collect();
            vec![Token { kind: Kind::Text, text: parts.replace('\r', "").into() }]
        }
        "simple_symbol" => vec![Token { kind: Kind::Text, text: text[1..].into() }],
        "instance_variable" => vec![Token::new(&text.replace('@', "$"))],
        "integer" | "float" => vec![Token::new(&text.replace('_', ""))],
        "string_array" | "symbol_array" | "array" => bracketed("[", &inner(&children(node)), "]"),
        "hash" => bracketed("{", &inner(&children(node)), "}"),
        "block" | "do_block" => {
            [vec![Token::new("->")], bracketed("{", &inner(&body(node)), "}")].concat()
        }
        "call" => expectation(reader, node).unwrap_or_else(|| plain_call(reader, node)),
        _ if is_comment(node) || matches!(text.trim(), "" | ";") => Vec::new(),
        _ if node.child_count() == 0 => vec![Token::new(text)],
        _ => inner(&node.children(&mut node.walk()).collect::<Vec<_>>()).concat(),
    })
}

fn operands(reader: &Reader, call: Node) -> Vec<Tokens> {
    let written = arguments(call).into_iter().chain(field(call, "block"));
    written.map(|operand| tokens(reader, operand)).collect()
}

fn plain_call(reader: &Reader, node: Node) -> Tokens {
    let name = known_name(method(reader, node)).replace("refute_", "assert_not_");
    let own = call(&name, &operands(reader, node));
    match field(node, "receiver") {
        Some(receiver) => [tokens(reader, receiver), vec![Token::new(".")], own].concat(),
        None => own,
    }
}

fn known_name(name: &str) -> &str {
    match name {
        "refute" | "assert_not" => "assert_false",
        "assert_match" => "assert_regexp",
        "flunk" => "fail",
        "omit" => "skip",
        "" => "call",
        _ => name,
    }
}

/// `expect(x).to matcher`, `_(x).must_match` and `allow(x).to receive(:name)`.
fn expectation(reader: &Reader, node: Node) -> Option<Tokens> {
    let (verb, target) = (method(reader, node), field(node, "receiver")?);
    let (name, mut values) = match verb.split_once('_') {
        Some(("must" | "wont", name)) => (name, operands(reader, node)),
        _ if listed("to not_to to_not", verb) => matcher(reader, *arguments(node).first()?),
        _ => return None,
    };
    let subject = match method(reader, target) {
        "is_expected" => vec![vec![Token::new("subject")]],
        "expect" | "_" | "value" | "allow" | "allow_any_instance_of" => operands(reader, target),
        _ => vec![tokens(reader, target)],
    };
    if method(reader, target).starts_with("allow") {
        values.splice(..0, subject);
        return Some(call("stub", &values));
    }
    let is_negated = verb.contains("not") || verb.starts_with("wont");
    let link =
        if is_negated { &[".", "not", "."][..] } else { &["."] }.iter().map(|it| Token::new(it));
    let known = MATCHERS.iter().find(|(own, _)| listed(own, name)).map_or(name, |(_, known)| known);
    Some([call("expect", &subject), link.collect(), call(known, &values)].concat())
}

/// A matcher's name, and the values in it and in the calls that are chained to it.
fn matcher<'a>(reader: &Reader<'a>, mut node: Node) -> (&'a str, Vec<Tokens>) {
    if node.kind() == "binary" {
        return (reader.field_text(node, "operator"), vec![field_tokens(reader, node, "right")]);
    }
    let mut calls = vec![operands(reader, node)];
    while let Some(receiver) = field(node, "receiver") {
        calls.push(operands(reader, receiver));
        node = receiver;
    }
    match method(reader, node) {
        "be_within" => ("approximately", calls.concat()),
        "" => ("satisfy", vec![tokens(reader, node)]),
        name => (name, calls.into_iter().rev().flatten().collect()),
    }
}

pub fn call(name: &str, operands: &[Tokens]) -> Tokens {
    [vec![Token::new(name)], bracketed("(", operands, ")")].concat()
}

fn bracketed(open: &str, parts: &[Tokens], close: &str) -> Tokens {
    [vec![Token::new(open)], parts.join(&Token::new(",")), vec![Token::new(close)]].concat()
}
