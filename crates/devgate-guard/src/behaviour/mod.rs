//! What a test does when it runs: its steps followed with variables, helpers and tables filled in.

mod control;
mod mocks;
mod skips;
mod tables;
mod touch_ups;
mod values;

use std::collections::HashMap;
use std::rc::Rc;

pub use mocks::Mock;
pub use skips::{Skip, is_platform, skip_of_mark};

use crate::suite::{Suite, Test};
use devgate_lang::Language;
use devgate_lang::claim::{Claim, Relation};
use devgate_lang::outline::{Action, Function, Step};
use devgate_lang::tokens::{
    Token, Tokens, chain, find, fingerprint, inside, is_constant, keyed, mentions, words,
};

/// How many tokens one test may be followed through.
const BUDGET: usize = 2_000_000;
const MAX_CALL_DEPTH: usize = 5;

#[derive(Default)]
pub struct Behaviour<'a> {
    pub assertions: Vec<Assertion<'a>>,
    pub skips: Vec<Skip>,
    pub mocks: Vec<Mock>,
    /// Its other statements, filled in.
    pub actions: Vec<Tokens>,
    /// It was too long to follow to its end.
    pub cut_short: bool,
}

#[derive(Clone)]
pub struct Assertion<'a> {
    pub claim: Claim,
    pub context: Context,
    /// How many of the test's actions come before it.
    pub after: usize,
    /// It names a variable, which a callback may have changed since it was set.
    pub is_filled_in: bool,
    /// In the test's own file.
    pub line: usize,
    pub text: &'a str,
    /// The same for the same text in any layout.
    pub wording: u64,
}

impl Assertion<'_> {
    pub fn can_fail(&self) -> bool {
        self.context.obstacle.is_none() && (self.is_filled_in || !self.claim.is_vacuous())
    }

    /// As written; for a row of a table, with its values filled in.
    pub fn shown(&self) -> String {
        if self.context.case.is_some() { self.claim.render() } else { self.text.into() }
    }
}

/// What stands between the start of a test and one of its steps.
#[derive(Clone, Default)]
pub struct Context {
    pub conditions: Vec<Rc<[Token]>>,
    pub obstacle: Option<Obstacle>,
    /// The row of a table.
    pub case: Option<Rc<[Token]>>,
}

impl Context {
    /// The condition on a step that runs only if something throws.
    fn on_error() -> Rc<[Token]> {
        [Token::new("throws")].into()
    }

    pub fn awaits_error(&self) -> bool {
        self.conditions.contains(&Self::on_error())
    }
}

/// Why an assertion cannot fail its test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    Skipped,
    Returned,
    Unreachable,
    Caught,
    NotAwaited,
}

struct Run<'a> {
    suite: &'a Suite<'a>,
    frame: Frame<'a>,
    context: Context,
    callers: Vec<&'a Function>,
    /// The line in the test's file that is being followed.
    line: usize,
    file: usize,
    spent: usize,
    /// The value of the latest expression.
    latest: Tokens,
    patches: Vec<touch_ups::Patch>,
    behaviour: Behaviour<'a>,
}

type Variables<'a> = HashMap<&'a str, Rc<[Token]>>;

#[derive(Clone)]
struct Frame<'a> {
    owner: Test<'a>,
    variables: Variables<'a>,
    functions: HashMap<&'a str, &'a Function>,
}

impl<'a> Behaviour<'a> {
    pub fn of(test: Test<'a>, suite: &'a Suite<'a>) -> Self {
        let mut run = Run::new(test, suite);
        for hook in
            suite.hooks(test).into_iter().filter(|hook| hook.function.path != test.function.path)
        {
            run.block(&hook.function.body);
        }
        // Hooks are judged by themselves; only their variables matter here.
        (run.behaviour, run.context, run.patches) = Default::default();
        run.test(test.function);
        Self { cut_short: run.spent > BUDGET, ..run.behaviour }
    }
}

impl<'a> Run<'a> {
    fn new(test: Test<'a>, suite: &'a Suite<'a>) -> Self {
        Self {
            suite,
            frame: Frame { owner: test, variables: HashMap::new(), functions: HashMap::new() },
            context: Context::default(),
            callers: vec![test.function],
            line: test.function.line,
            file: test.file,
            spent: 0,
            latest: Vec::new(),
            patches: Vec::new(),
            behaviour: Behaviour::default(),
        }
    }

    fn language(&self) -> &'static Language {
        self.frame.owner.language()
    }

    fn test(&mut self, function: &'a Function) {
        for mark in &function.marks {
            let alias = self.resolve_name(&mark.tokens);
            self.behaviour
                .skips
                .extend(skip_of_mark(alias.as_deref().unwrap_or(&mark.tokens), mark.line));
            self.behaviour.mocks.extend(mocks::in_statement(&mark.tokens, mark.line));
        }
        self.bind_fixtures(function);
        let mut decorators = function.marks.iter().filter_map(|mark| mark.tokens.first()?.word());
        if decorators
            .any(|name| self.suite.helper(self.frame.owner, name).is_some_and(swallows_failures))
        {
            self.obstruct(Obstacle::Caught);
        }
        let tables = self.declared_tables(function);
        self.each_case(&tables, &function.body);
        if let Some((line, error)) =
            function.marks.iter().find_map(|mark| Some((mark.line, expected_error(&mark.tokens)?)))
        {
            self.behaviour
                .assertions
                .iter_mut()
                .for_each(|one| one.context.obstacle = Some(Obstacle::Caught));
            let claim = Claim::new(&self.latest, Relation::Raises, error);
            let text = self.frame.owner.source.line(line).unwrap_or_default();
            self.behaviour.assertions.push(Assertion {
                claim,
                context: Context::default(),
                after: 0,
                is_filled_in: false,
                line,
                text,
                wording: wording(text),
            });
        }
    }

    fn block(&mut self, steps: &'a [Step]) {
        for (at, step) in steps.iter().enumerate() {
            self.spent += 10;
            if self.spent > BUDGET {
                return;
            }
            if self.frame.owner.file == self.file {
                self.line = step.line;
            }
            match &step.action {
                Action::Do { tokens, closures } => {
                    self.statement(step, tokens, closures);
                    self.touch_up(tokens);
                }
                Action::Bind { pattern, value, closures } => {
                    self.statement(step, value, closures);
                    self.behaviour.mocks.extend(mocks::in_assignment(pattern, value, self.line));
                    let value = std::mem::take(&mut self.latest);
                    self.bind(pattern, &value);
                    self.patch(pattern);
                }
                Action::If { condition, then, otherwise } => {
                    // Leaving is then the only way to pass.
                    if let [Step { action: Action::Leave { .. }, .. }] = &then[..]
                        && control::fails(steps.get(at + 1..at + 2).unwrap_or_default())
                    {
                        return self.branch(step, condition, &[], &steps[at + 1..]);
                    }
                    self.branch(step, condition, then, otherwise)
                }
                Action::Loop { pattern, over, body } => self.repeat(pattern, over, body),
                Action::Try { body, handlers } => self.attempt(step, body, handlers),
                Action::With { context, body } => self.with(step, context, body),
                Action::Leave { .. } => self.obstruct(Obstacle::Returned),
                Action::Define(function) => {
                    self.behaviour
                        .mocks
                        .push(Mock::Local { name: function.name().into(), line: self.line });
                    self.frame.functions.insert(function.name(), function);
                    if self.frame.owner.style().has_fixtures
                        && function.tokens.iter().any(|token| token.is("assert"))
                        && is_decorated(self.frame.owner, function)
                    {
                        self.closure(function);
                    }
                }
            }
        }
    }

    fn obstruct(&mut self, obstacle: Obstacle) {
        self.context.obstacle.get_or_insert(obstacle);
    }

    /// Runs `steps`, after which the context is as before. Says how they left the block, if they did.
    fn scoped(&mut self, prepare: impl FnOnce(&mut Self), steps: &'a [Step]) -> Option<Obstacle> {
        let outer = self.context.clone();
        prepare(self);
        self.block(steps);
        let left = self
            .context
            .obstacle
            .filter(|how| matches!(how, Obstacle::Returned | Obstacle::Skipped));
        self.context = outer;
        left
    }

    fn hindered(&mut self, obstacle: Option<Obstacle>, steps: &'a [Step]) {
        self.scoped(|run| run.context.obstacle = run.context.obstacle.or(obstacle), steps);
    }

    fn closure(&mut self, function: &'a Function) {
        let names = function.parameters.iter().flat_map(|parameter| words(&parameter.pattern));
        let hidden: Vec<_> =
            names.filter_map(|name| self.frame.variables.remove_entry(name)).collect();
        self.scoped(|_| {}, &function.body);
        self.frame.variables.extend(hidden);
    }

    fn record(&mut self, step: &Step, claims: Vec<Claim>) {
        if claims.is_empty() {
            return;
        }
        let text = self.frame.owner.source.excerpt(step.range.clone());
        let wording = wording(text);
        let (context, line, after) = (&self.context, self.line, self.behaviour.actions.len());
        let is_filled_in = text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| self.frame.variables.contains_key(word));
        let is_strict = self.frame.owner.source.outline.has_strict_assert;
        let assertion = |claim: Claim| {
            let claim = self.as_patched(Claim { coerces: claim.coerces && !is_strict, ..claim });
            Assertion { claim, context: context.clone(), after, is_filled_in, line, text, wording }
        };
        let assertions: Vec<_> = claims.into_iter().map(assertion).collect();
        self.behaviour.assertions.extend(assertions);
    }

    fn statement(&mut self, step: &Step, written: &'a [Token], closures: &'a [Function]) {
        let line = self.line;
        if let Some((over, pattern, closure)) = tables::for_each(written, closures) {
            return self.repeat(pattern, over, &closure.body);
        }
        let tokens = self.resolve(written);
        self.line = line;
        if let Some(skip) = skips::of_statement(&tokens, &self.context, line) {
            if self.context.case.is_some() && skip.condition.is_empty() {
                self.obstruct(Obstacle::Skipped);
            } else if self.context.obstacle.is_none() {
                self.behaviour.skips.push(skip);
            }
            return;
        }
        self.behaviour.mocks.extend(mocks::in_statement(written, line));
        let is_block =
            |closure: &&Function| closure.tokens.first().is_some_and(|first| first.is("{"));
        let takes_block =
            mentions(written, "expect assert assertThrows assertThatThrownBy throws rejects")
                && !mentions(written, "request");
        let body = closures
            .first()
            .filter(is_block)
            .filter(|_| takes_block)
            .map(|closure| self.substitute(inside(&closure.tokens, 0)));
        let claims = self.language().reading.claims(&tokens, &body.unwrap_or_default());
        let outer = self.context.obstacle;
        let is_promise = find(written, "rejects resolves").is_some();
        if is_promise
            && !written[0].is("await")
            && !self.text_before(step).ends_with(['>', '='])
            && !self.frame.owner.source.excerpt(step.range.clone()).starts_with("return")
        {
            self.obstruct(Obstacle::NotAwaited);
        }
        let handler = closures.last().filter(|_| control::ends_in_catch(written));
        if handler
            .is_some_and(|one| !mentions(&one.tokens, "throw done assert expect fail reject t"))
        {
            self.obstruct(Obstacle::Caught);
        }
        if claims.is_empty() && !tokens.is_empty() {
            self.hand_over(&tokens);
            self.behaviour.actions.push(tokens.clone());
        }
        self.record(step, claims);
        self.context.obstacle = outer;
        let known = self.behaviour.assertions.len();
        let test = self.callers[0];
        if control::outlives(written, test) {
            self.obstruct(Obstacle::NotAwaited);
        } else if mentions(written, "catch_unwind")
            && !mentions(&test.tokens, "resume_unwind is_ok")
        {
            self.obstruct(Obstacle::Caught);
        }
        let conditions = self.context.conditions.len();
        if handler.is_some() && closures.len() == 1 && !self.counts_assertions() {
            self.context.conditions.push(Context::on_error());
        }
        closures.iter().for_each(|closure| self.closure(closure));
        self.context.conditions.truncate(conditions);
        self.context.obstacle = outer;
        let recovers = closures.iter().any(|closure| mentions(&closure.tokens, "recover"));
        if recovers && self.behaviour.assertions.len() == known {
            self.obstruct(Obstacle::Caught);
        }
        self.latest = tokens;
    }

    fn text_before(&self, step: &Step) -> &'a str {
        self.frame.owner.source.excerpt(0..step.range.start).trim_end()
    }
}

fn wording(text: &str) -> u64 {
    fingerprint(text.split_whitespace().collect::<String>())
}

fn swallows_failures(decorator: Test) -> bool {
    let text = &decorator.function.tokens;
    let catches =
        |pair: &[Token]| pair[0].is("except") && pair[1].among(": AssertionError Exception");
    text.windows(2).any(catches) && !mentions(text, "raise fail")
}

/// A decorator hands the function to something that will call it.
fn is_decorated(owner: Test, function: &Function) -> bool {
    let before = owner.source.excerpt(0..function.range.start).trim_end();
    before.ends_with(')')
        || before.lines().next_back().is_some_and(|line| line.trim_start().starts_with('@'))
}

/// The error that `#[should_panic]` or `@Test(expected = …)` asks for.
fn expected_error(mark: &[Token]) -> Option<&[Token]> {
    let link = chain(mark).pop()?;
    let expected =
        keyed(link.arguments.as_deref().unwrap_or_default(), "expected expectedExceptions");
    match link.name {
        "should_panic" => Some(expected.filter(|text| is_constant(text)).unwrap_or_default()),
        "Test" => expected,
        _ => None,
    }
}
