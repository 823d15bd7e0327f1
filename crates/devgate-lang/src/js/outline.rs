//! JavaScript's and TypeScript's tests: calls of `test` and `it`, inside calls of `describe`.

use std::collections::HashMap;

use crate::outline::{Action, Function, Import, Mark, Outline, Step};
use crate::syntax::{Place, Reader, script_tokens};
use crate::tokens::listed;
use crate::tokens::{Kind, Token, Tokens, chain, find, inside, mentions, outermost, split, words};
use crate::tree::children;

const TESTS: &str = "test it xit xtest fit specify";
const SUITES: &str = "describe xdescribe fdescribe suite context xcontext";
const HOOKS: &str = "beforeEach beforeAll before afterEach afterAll after";
const MODIFIERS: &str = "skip only todo each for concurrent sequential serial failing fails \
    skipIf runIf describe fixme test";

pub fn read(reader: &Reader, outline: &mut Outline) {
    let strict = ["assert/strict", "assert').strict", "assert\").strict", "strict as assert"];
    outline.has_strict_assert = strict.iter().any(|import| reader.text.contains(import));
    let nodes = children(reader.root);
    let imports = nodes.iter().filter(|node| node.kind() == "import_statement");
    outline.imports.extend(imports.flat_map(|node| reader.imports(*node)));
    let place = Place::default();
    suite(reader.scope(&place, nodes).body, &place, &[], outline);
    outline.tests.sort_by_key(|test| test.range.start);
    // Loops and branches share the scope of their suite.
    outline.scopes.sort_by(|a, b| a.path.cmp(&b.path));
    outline.scopes.dedup_by(|later, first| {
        let is_same = later.path == first.path;
        if is_same {
            first.body.append(&mut later.body);
        }
        is_same
    });
}

/// A loop that declares tests: its variables, and what it runs over.
type Table = (Tokens, Tokens);

fn suite(steps: Vec<Step>, place: &Place, tables: &[Table], outline: &mut Outline) {
    let mut place = place.clone();
    let mut rest = Vec::new();
    let mut calls = calls_of_helpers(&steps);
    for mut step in steps {
        if let Action::Do { tokens, .. } = &mut step.action
            && let Some(plain) = chosen_declaration(tokens)
        {
            *tokens = plain;
        }
        match step.action {
            Action::Define(function) => {
                let path = place.within(function.name(), []).path;
                suite_in_helper(&function, calls.remove(function.name()), &place, outline);
                outline.helpers.push(Function { path, ..function });
            }
            Action::Loop { pattern, over, body } => {
                suite(body, &place, &[tables, &[(pattern, over)]].concat(), outline);
            }
            Action::If { condition, then, otherwise } => {
                for (steps, name) in [(then, "skipUnless"), (otherwise, "skipIf")] {
                    let mut place = place.clone();
                    place.marks.push(call_mark(name, &condition, step.line));
                    suite(steps, &place, tables, outline);
                }
            }
            Action::Leave { .. } => place.marks.push(call_mark("skip", &[], step.line)),
            Action::With { body, .. } | Action::Try { body, .. } => {
                suite(body, &place, tables, outline)
            }
            Action::Do { ref tokens, .. } if declares(tokens) => {
                declaration(step, &place, tables, outline);
            }
            Action::Do { tokens, closures } => {
                let each = chain(&tokens).into_iter().find(|link| listed("forEach map", link.name));
                let known = outline.tests.len();
                for closure in &closures {
                    let mut tables = tables.to_vec();
                    if let (Some(link), Some(first)) = (&each, closure.parameters.first()) {
                        let over = tokens[..link.at.saturating_sub(1)].to_vec();
                        tables.push((first.pattern.clone(), over));
                    }
                    if mentions(&closure.tokens, TESTS) {
                        suite(closure.body.clone(), &place, &tables, outline);
                    }
                }
                if outline.tests.len() == known {
                    rest.push(Step { action: Action::Do { tokens, closures }, ..step });
                }
            }
            Action::Bind { ref pattern, ref value, .. } if mentions(value, "require") => {
                let from = value.iter().find(|token| token.kind == Kind::Text);
                let from = from.map_or("", |token| &token.text);
                let import = |name: &str| Import { name: name.into(), from: from.into() };
                outline.imports.extend(words(pattern).map(import));
            }
            _ => rest.push(step),
        }
    }
    outline.scopes.push(Function::of_scope(&place.path, rest));
}

/// For each function that `steps` define and call, the arguments of those calls as rows.
fn calls_of_helpers(steps: &[Step]) -> HashMap<String, Tokens> {
    let mut rows: HashMap<String, Tokens> = HashMap::new();
    for step in steps {
        if let Action::Define(function) = &step.action {
            rows.insert(function.name().into(), Vec::new());
        }
    }
    for step in steps {
        if let Action::Do { tokens, .. } = &step.action
            && let [name, arguments @ ..] = &tokens[..]
            && let Some(rows) = rows.get_mut(&*name.text)
        {
            rows.extend(arguments.iter().cloned().chain([Token::new(",")]));
        }
    }
    rows
}

/// A function may declare tests for its callers to share. The calls of one that only declares a
/// single test are that test's table.
fn suite_in_helper(
    function: &Function,
    rows: Option<Tokens>,
    place: &Place,
    outline: &mut Outline,
) {
    let declares =
        |step: &Step| matches!(&step.action, Action::Do { tokens, .. } if declares(tokens));
    let declarations: Vec<_> =
        function.body.iter().filter(|step| declares(step)).cloned().collect();
    let is_one_test = declarations.len() == 1 && !mentions(&function.tokens, SUITES);
    let table = rows.filter(|rows| is_one_test && !rows.is_empty()).map(|rows| {
        let names: Vec<_> = function.parameters.iter().map(|one| &one.pattern[..]).collect();
        (names.join(&Token::new(",")), [&[Token::new("[")], &rows[..], &[Token::new("]")]].concat())
    });
    suite(declarations, place, table.as_slice(), outline);
}

fn declares(tokens: &[Token]) -> bool {
    let links = chain(tokens);
    // As in `tap.test(…)`, where the runner is imported whole.
    let is_runner = matches!(&links[..], [runner, _, ..] if listed("t tap", runner.name));
    let Some((first, modifiers)) = links[usize::from(is_runner)..].split_first() else {
        return false;
    };
    let has_title = first.argument(0).first().is_some_and(|title| title.kind == Kind::Text)
        && mentions(first.argument(1), "=> function");
    let is_known = [TESTS, SUITES, HOOKS].iter().any(|names| listed(names, first.name));
    (is_known
        || (has_title
            && (is_alias(first.name, "test it describe") || first.name.ends_with("Test"))))
        && modifiers.iter().all(|link| listed(MODIFIERS, link.name) || listed(HOOKS, link.name))
        && tokens.last().is_some_and(|token| token.is(")"))
}

/// `(slow ? it.skip : it)(…)` as `it.skipIf(slow)(…)`.
fn chosen_declaration(tokens: &[Token]) -> Option<Tokens> {
    let choice = tokens.first()?.is("(").then(|| inside(tokens, 0))?;
    let (condition, branches) = choice.split_at(find(choice, "?")?);
    let (name, modifier) = match branches {
        [_, name, _, skip, _, _] if skip.is("skip") => (name, "skipIf"),
        [_, name, _, _, _, skip] if skip.is("skip") => (name, "runIf"),
        _ => return None,
    };
    let call = call_mark(modifier, condition, 0).tokens;
    Some([&[name.clone(), Token::new(".")], &call[..], &tokens[choice.len() + 2..]].concat())
}

/// A name such as `testUnlessWindows`, which projects give to `test` or `test.skip`.
fn is_alias(name: &str, originals: &str) -> bool {
    originals
        .split(' ')
        .filter_map(|original| name.strip_prefix(original))
        .any(|rest| rest.starts_with(char::is_uppercase))
}

fn declaration(step: Step, place: &Place, tables: &[Table], outline: &mut Outline) {
    let Action::Do { tokens, mut closures } = step.action else { return };
    let links = chain(&tokens);
    let open = outermost(&tokens).filter(|(_, token)| token.is("(")).last().map_or(0, |(at, _)| at);
    let arguments = split(inside(&tokens, open), ",");
    let named = |names| links.iter().find(|link| listed(names, link.name));
    let mut function = closures.pop().unwrap_or_else(|| {
        // A function passed by name, or none at all.
        let mut tokens = arguments.get(1).map(|name| name.to_vec()).unwrap_or_default();
        tokens.extend(["(", ")"].map(Token::new));
        let action = Action::Do { tokens: tokens.clone(), closures: Vec::new() };
        let body = vec![Step { line: step.line, range: step.range.clone(), action }];
        Function { body, tokens, ..Function::default() }
    });
    (function.line, function.range) = (step.line, step.range.clone());
    if let Some(hook) = named(HOOKS) {
        return outline
            .helpers
            .push(Function { path: place.within(hook.name, []).path, ..function });
    }
    let mut marks = Vec::new();
    let mut tables = tables.to_vec();
    for link in &links {
        match link.name {
            "each" | "for" => {
                let mut pattern: Vec<_> =
                    function.parameters.iter().map(|p| &p.pattern[..]).collect();
                pattern.truncate(if link.name == "for" { 1 } else { usize::MAX });
                let table = tokens[link.at + 1..open.max(link.at + 1)].to_vec();
                let table = template_table(&table).unwrap_or(table);
                tables.push((pattern.join(&Token::new(",")), table));
            }
            name if name.starts_with('x') => marks.push(call_mark("skip", &[], step.line)),
            "fit" | "fdescribe" => marks.push(call_mark("only", &[], step.line)),
            "skipIf" | "runIf" => marks.push(call_mark(link.name, link.argument(0), step.line)),
            name if listed("skip only todo failing fails fixme", name) => {
                marks.push(call_mark(name, &[], step.line));
            }
            name if is_alias(name, "test it describe") => {
                marks.push(Mark { line: step.line, tokens: vec![Token::new(name)] })
            }
            _ => {}
        }
    }
    let options = arguments.iter().filter(|argument| argument[0].is("{"));
    for option in options.flat_map(|object| split(inside(object, 0), ",")) {
        if option[0].among("skip only todo fails") && !mentions(option, "false") {
            let value = option.get(2..).filter(|value| value.len() > 1).unwrap_or_default();
            let name = if value.is_empty() { &option[0].text } else { "skipIf" };
            marks.push(call_mark(name, value, step.line));
        }
    }
    let title = arguments.first().copied().unwrap_or_default().iter();
    let place = place.within(&title.map(|token| &*token.text).collect::<String>(), marks);
    if named(SUITES).is_some() || is_alias(links[0].name, "describe") {
        return suite(function.body, &place, &tables, outline);
    }
    for (pattern, over) in tables.into_iter().rev() {
        function.tokens.extend(over.iter().cloned());
        let action = Action::Loop { pattern, over, body: function.body };
        function.body = vec![Step { line: step.line, range: step.range.clone(), action }];
    }
    outline.tests.push(Function { path: place.path, marks: place.marks, ..function });
}

/// A table written as a tagged template, as the list of records that it stands for.
fn template_table(table: &[Token]) -> Option<Tokens> {
    let [template] = table else { return None };
    let (header, cells) = template.text.split_once("${")?;
    let columns: Vec<_> = header.split('|').map(str::trim).collect();
    let cells = cells.split("${").map(|cell| cell.rsplit_once('}').map(|(value, _)| value));
    let record = |row: &[&str]| {
        let fields = columns.iter().zip(row).map(|(name, value)| format!("{name}: {value},"));
        format!("{{{}}},", fields.collect::<String>())
    };
    let rows: String =
        cells.collect::<Option<Vec<_>>>()?.chunks(columns.len()).map(record).collect();
    script_tokens(&format!("[{rows}]"))
}

fn call_mark(name: &str, argument: &[Token], line: usize) -> Mark {
    let tokens = [&[Token::new(name), Token::new("(")], argument, &[Token::new(")")]].concat();
    Mark { line, tokens }
}
