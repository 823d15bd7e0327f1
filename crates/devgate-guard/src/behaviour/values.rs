//! Puts values in the place of variables, constants and calls of helpers.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::{Frame, MAX_CALL_DEPTH, Run, Variables};
use crate::suite::Test;
use devgate_lang::outline::{Action, Function};
use devgate_lang::tokens::{
    Kind, Token, Tokens, calls, find, fingerprint, inside, is_constant, keyed, literals, mentions,
    split, words,
};

/// A longer value is summed up, so that values built from values stay small.
const VALUE_LIMIT: usize = 300;
const MAX_NESTING: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Helpers {
    Follow,
    Leave,
}

impl<'a> Run<'a> {
    /// Fills in an expression, and follows the helpers that it calls.
    pub(super) fn resolve(&mut self, tokens: &'a [Token]) -> Tokens {
        match self.resolve_name(tokens) {
            Some(value) => value.to_vec(),
            None => self.fill(tokens, Helpers::Follow, MAX_NESTING),
        }
    }

    pub(super) fn substitute(&mut self, tokens: &'a [Token]) -> Tokens {
        self.fill(tokens, Helpers::Leave, MAX_NESTING)
    }

    /// The whole value, however long, of an expression that is one name.
    pub(super) fn resolve_name(&mut self, tokens: &'a [Token]) -> Option<Rc<[Token]>> {
        match tokens {
            [name] => self.value_of(name.word()?, MAX_NESTING),
            _ => None,
        }
    }

    fn value_of(&mut self, name: &'a str, nesting: usize) -> Option<Rc<[Token]>> {
        if let Some(value) = self.frame.variables.get(name) {
            self.spent += value.len() / 8;
            return Some(value.clone());
        }
        let constant = self
            .suite
            .constant(self.frame.owner, name)
            .filter(|value| !words(value).any(|word| word == name))?;
        let value: Rc<[Token]> =
            self.fill(constant, Helpers::Leave, nesting.checked_sub(4)?).into();
        self.frame.variables.insert(name, value.clone());
        Some(value)
    }

    fn fill(&mut self, tokens: &'a [Token], helpers: Helpers, nesting: usize) -> Tokens {
        self.spent += tokens.len();
        let mut filled = Vec::with_capacity(tokens.len());
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let sign_at = |at: Option<usize>, signs| {
                at.and_then(|at| tokens.get(at)).is_some_and(|token| token.among(signs))
            };
            let names_helper = |at: usize| {
                sign_at(Some(at + 1), ". ::")
                    && tokens
                        .get(at + 2)
                        .is_some_and(|name| self.suite.is_in(&tokens[at].text, &name.text))
            };
            if (token.among("self this") && sign_at(Some(at + 1), ".")) || names_helper(at) {
                at += 2;
                continue;
            }
            let is_member = sign_at(at.checked_sub(1), ". ?. ::")
                && !sign_at(at.checked_sub(2), "self this")
                && !at.checked_sub(2).is_some_and(names_helper);
            let is_key = sign_at(Some(at + 1), "= :") && sign_at(at.checked_sub(1), "( { ,");
            let is_method_helper = is_member && token.text.starts_with("assert");
            let is_free = token.kind == Kind::Word
                && (!is_member || is_method_helper)
                && !is_key
                && nesting > 0
                && self.spent < super::BUDGET;
            let replaced =
                is_free.then(|| self.replacement(&tokens[at..], helpers, nesting)).flatten();
            let (value, length) = replaced.unwrap_or_else(|| (vec![token.clone()], 1));
            let is_operand = length < tokens.len()
                && !(sign_at(at.checked_sub(1), "( [ , : = assert return")
                    && (sign_at(Some(at + length), ") ] } ,") || at + length == tokens.len()));
            if is_operand
                && find(&value, "== != === !== < > && || and or in is not").is_some()
                && value.len() > 1
            {
                filled.extend([Token::new("(")].into_iter().chain(value).chain([Token::new(")")]));
            } else {
                filled.extend(value);
            }
            at += length;
        }
        filled
    }

    /// What the name that starts `tokens` stands for, and how many tokens that replaces.
    fn replacement(
        &mut self,
        tokens: &'a [Token],
        helpers: Helpers,
        nesting: usize,
    ) -> Option<(Tokens, usize)> {
        let name = &*tokens[0].text;
        if let Some(value) = self.value_of(name, nesting) {
            return Some(project(&value, &tokens[1..]).unwrap_or_else(|| (summary(&value), 1)));
        }
        if helpers == Helpers::Leave {
            return None;
        }
        let local =
            self.frame.functions.get(name).map(|&function| Test { function, ..self.frame.owner });
        let helper = local.or_else(|| self.suite.helper(self.frame.owner, name))?;
        if self.callers.len() > MAX_CALL_DEPTH
            || self.callers.iter().any(|caller| std::ptr::eq(*caller, helper.function))
        {
            return None;
        }
        match tokens.get(1) {
            Some(open) if open.is("(") => {
                let written = inside(tokens, 1);
                let arguments: Vec<_> = split(written, ",")
                    .into_iter()
                    .map(|one| self.fill(one, helpers, nesting - 1))
                    .collect();
                let value = self.call(helper, &arguments, local.is_some());
                let call = || {
                    [&tokens[..2], &arguments.join(&Token::new(",")), &[Token::new(")")]].concat()
                };
                let is_assertion =
                    name.to_lowercase().starts_with("assert") || name.starts_with("check");
                Some((
                    value.unwrap_or_else(|| if is_assertion { Vec::new() } else { call() }),
                    written.len() + 3,
                ))
            }
            // A macro of the test's own that asserts nothing, whatever its name.
            Some(bang)
                if bang.is("!")
                    && !words(&helper.function.tokens).any(|word| {
                        word != name && (word.contains("assert") || word == "panic")
                    }) =>
            {
                Some((Vec::new(), 1))
            }
            // Passed to something that will call it.
            _ if local.is_some() => self.call(helper, &[], true).and(None),
            _ => None,
        }
    }

    /// Follows a helper. Gives its value, if it ends by returning one or only asserts.
    fn call(
        &mut self,
        helper: Test<'a>,
        arguments: &[Tokens],
        sees_caller: bool,
    ) -> Option<Tokens> {
        let function = helper.function;
        let inner = Frame { owner: helper, variables: HashMap::new(), functions: HashMap::new() };
        let inner = if sees_caller { self.frame.clone() } else { inner };
        self.spent += inner.variables.len() + inner.functions.len();
        let outer = std::mem::replace(&mut self.frame, inner);
        let arguments: Vec<&[Token]> = arguments.iter().map(Vec::as_slice).collect();
        for (index, parameter) in function.parameters.iter().enumerate() {
            let by_name = parameter.pattern.first().and_then(|name| keyed(&arguments, &name.text));
            let by_place = arguments
                .get(index)
                .copied()
                .filter(|one| !one.get(1).is_some_and(|sign| sign.is("=")));
            let rest = arguments.get(index..).unwrap_or_default().join(&Token::new(","));
            let value = if mentions(&parameter.pattern, "* ...") {
                &rest
            } else {
                by_name.or(by_place).unwrap_or(&parameter.default)
            };
            self.bind(&parameter.pattern, value);
        }
        let (line, known) = (self.line, self.behaviour.assertions.len());
        self.callers.push(function);
        self.scoped(|_| {}, &function.body);
        self.callers.pop();
        (self.frame, self.line) = (outer, line);
        let asserted = self.behaviour.assertions.len() > known;
        match &function.body[..] {
            [.., last] if matches!(last.action, Action::Leave { returns: true }) => {
                Some(summary(&self.latest))
            }
            _ if asserted => Some(Vec::new()),
            [.., last] if matches!(&last.action, Action::Do { tokens, .. } if !self.frame.owner.style().has_only_lambdas || tokens.first().is_some_and(|first| first.is("yield"))) => {
                Some(summary(&self.latest))
            }
            _ => None,
        }
    }

    /// A parameter takes the value of the fixture of its name.
    pub(super) fn bind_fixtures(&mut self, function: &'a Function) {
        let marks = function.marks.iter().filter(|mark| mentions(&mark.tokens, "usefixtures"));
        for name in marks.flat_map(|mark| literals(&mark.tokens)) {
            if let Some(fixture) = self.suite.helper(self.frame.owner, &name.text) {
                self.call(fixture, &[], false);
            }
        }
        for parameter in function
            .parameters
            .iter()
            .filter(|_| self.frame.owner.style().has_fixtures)
            .collect::<Vec<_>>()
        {
            let fixture = words(&parameter.pattern)
                .next()
                .and_then(|name| self.suite.helper(self.frame.owner, name));
            if let Some(value) = fixture.and_then(|fixture| self.call(fixture, &[], false)) {
                self.bind(&parameter.pattern, &value);
            }
        }
    }

    /// A constant that a branch assigns is only one of the values that a variable may now have.
    pub(super) fn join_branch(&mut self, before: &Variables<'a>) {
        self.spent += before.len();
        for (name, was) in before {
            if let Some(is) = self.frame.variables.get_mut(name)
                && !Rc::ptr_eq(was, is)
                && was != is
                && is_constant(is)
            {
                *is = wrapped("either", &[was, &[Token::new(",")][..], is].concat()).into();
            }
        }
    }

    pub(super) fn bind(&mut self, pattern: &'a [Token], value: &[Token]) {
        self.destructure(pattern, value, MAX_NESTING);
    }

    fn destructure(&mut self, pattern: &'a [Token], value: &[Token], nesting: usize) {
        let pattern = match pattern {
            [owner, _, name] if owner.among("self this") => std::slice::from_ref(name),
            [sign, rest @ ..] if sign.among("& * ...") => rest,
            _ => pattern,
        };
        if let [name] = pattern {
            // An empty collection is there to be filled, and says nothing of what it will hold.
            let is_blank = value.iter().all(|token| matches!(token.kind, Kind::Open | Kind::Close));
            if is_blank && self.context.case.is_none() && self.callers.len() == 1
                || value.is_empty()
                || name.is("_")
            {
                self.frame.variables.remove(&*name.text);
            } else {
                self.frame.variables.insert(&name.text, value.into());
            }
            return;
        }
        let names = members(pattern);
        let is_record = pattern.first().is_some_and(|first| first.is("{"));
        if nesting == 0 || names.first() == Some(&pattern) {
            return;
        }
        let values = members(value);
        for (index, name) in names.into_iter().enumerate() {
            let found = if is_record {
                keyed(&values, &name[0].text)
            } else {
                values.get(index).copied().filter(|_| values.len() > 1 || index == 0)
            };
            let key = if is_record { name[0].clone() } else { Token::new(&index.to_string()) };
            let part = found.map_or_else(
                || [&summary(value), &[Token::new("."), key][..]].concat(),
                <[Token]>::to_vec,
            );
            self.destructure(
                name.get(2..).filter(|_| is_record && name.len() > 2).unwrap_or(name),
                &part,
                nesting - 1,
            );
        }
    }
}

/// The members of a tuple, list or record, with or without brackets.
pub(super) fn members(tokens: &[Token]) -> Vec<&[Token]> {
    let is_bracketed = tokens.first().is_some_and(|first| first.kind == Kind::Open)
        && inside(tokens, 0).len() + 2 == tokens.len();
    split(if is_bracketed { inside(tokens, 0) } else { tokens }, ",")
}

/// The field of a written-out record that `access` names, as in `row.want` or `row["want"]`.
fn project(value: &[Token], access: &[Token]) -> Option<(Tokens, usize)> {
    let (key, length) = match access {
        [dot, key, rest @ ..]
            if dot.is(".")
                && !rest.first().is_some_and(|next| next.is("(") && key.among("Error String")) =>
        {
            (key, 3)
        }
        [open, key, close, ..] if open.is("[") && close.is("]") => (key, 4),
        _ => return None,
    };
    if !value.first()?.among("{ ( [") || value.len() > 20 * VALUE_LIMIT {
        return None;
    }
    let fields = members(value);
    let field = match key.text.parse::<usize>() {
        Ok(index) if key.kind == Kind::Number => {
            fields.get(index).copied().filter(|_| is_constant(value))?
        }
        _ => match keyed(&fields, &key.text) {
            Some(field) => field,
            // A row of structs leaves out the fields that are zero.
            None if fields.first()?[0].is("row") => return Some((vec![Token::new("nil")], length)),
            None => return None,
        },
    };
    Some((summary(field), length))
}

/// `name(value)`.
pub(super) fn wrapped(name: &str, value: &[Token]) -> Tokens {
    [&[name, "("].map(Token::new)[..], &summary(value), &[Token::new(")")]].concat()
}

fn summary(value: &[Token]) -> Tokens {
    if value.len() <= VALUE_LIMIT {
        return value.to_vec();
    }
    let names: BTreeSet<_> = calls(value).collect();
    let called = names.into_iter().take(20).flat_map(|name| [name, "(", ")", "."]).map(Token::new);
    called.chain([Token::new(&format!("value_{:04x}", fingerprint(value) >> 32))]).collect()
}
