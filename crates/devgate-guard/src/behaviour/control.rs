//! Follows `if`, `try` and `with`, which can make an assertion or keep one from counting.

use super::{Context, Obstacle, Run, mocks};
use devgate_lang::LANGUAGES;
use devgate_lang::claim::{Claim, Relation, claims_of_condition, is_failure, truth};
use devgate_lang::outline::{Action, Function, Handler, Step};
use devgate_lang::tokens::{Kind, Token, Tokens, calls, chain, find, mentions, words};

impl<'a> Run<'a> {
    pub(super) fn branch(
        &mut self,
        step: &Step,
        written: &'a [Token],
        then: &'a [Step],
        otherwise: &'a [Step],
    ) {
        let condition = self.resolve(written);
        // A variable that a callback sets looks constant, so only tables and plain literals count.
        let value = truth(&condition).filter(|_| {
            self.context.case.is_some()
                || self.callers.len() > 1
                || truth(written).is_some()
                || words(written).all(|word| word == word.to_uppercase())
        });
        let checks = fails(then) || fails(otherwise);
        if checks && value != Some(!fails(then)) && !self.throws_on_purpose(then) {
            let mut claims = claims_of_condition(&condition, fails(then));
            // A helper that panics on an error is only setting the test up.
            let sets_up = self.callers.len() > 1
                && self.frame.owner.source.excerpt(step.range.clone()).contains("panic(");
            claims.retain(|claim| !(sets_up && claim.is_incidental()));
            self.record(step, claims);
        }
        let negation = [&["!", "("].map(Token::new)[..], &condition, &[Token::new(")")]].concat();
        for (steps, taken, condition, opposite) in
            [(then, true, &condition, &negation), (otherwise, false, &negation, &condition)]
        {
            if fails(steps) || steps.is_empty() {
                continue;
            }
            let prepare = |run: &mut Self| match value {
                Some(value) if value != taken => run.context.obstacle = Some(Obstacle::Unreachable),
                None if !checks => run.context.conditions.push(condition[..].into()),
                _ => {}
            };
            let known = self.behaviour.assertions.len();
            let before = (value != Some(taken)).then(|| self.frame.variables.clone());
            let left = self.scoped(prepare, steps);
            match (before, value) {
                (Some(before), None) => self.join_branch(&before),
                (Some(before), Some(_)) => {
                    self.spent += before.len();
                    self.frame.variables = before;
                }
                (None, _) => {}
            }
            let is_guard =
                self.behaviour.assertions.len() == known && self.context.conditions.len() < 50;
            match (value, left) {
                (Some(_), Some(obstacle)) => self.obstruct(obstacle),
                (None, Some(_)) if is_guard => self.context.conditions.push(opposite[..].into()),
                _ => {}
            }
        }
    }

    pub(super) fn attempt(&mut self, step: &Step, body: &'a [Step], handlers: &'a [Handler]) {
        let passes_on = |step: &Step| matches!(&step.action, Action::Do { tokens, .. } if calls(tokens).any(|name| name == "done" || name == "reject"));
        let swallows = handlers
            .iter()
            .any(|handler| !fails(&handler.body) && !handler.body.iter().any(passes_on));
        if fails(body) {
            // `try { f(); fail() } catch (E) {}` expects an error.
            let subject = self.text_of(&body[..body.len() - 1]);
            let errors = handlers.iter().flat_map(|handler| handler.catches.iter().cloned());
            let errors: Tokens =
                errors.filter(|token| token.text.starts_with(char::is_uppercase)).collect();
            self.record(step, vec![Claim::new(&subject, Relation::Raises, &errors)]);
        }
        let caught = swallows && !fails(body);
        self.hindered(caught.then_some(Obstacle::Caught), body);
        let is_optional = caught && !self.counts_assertions();
        for handler in handlers {
            let prepare =
                |run: &mut Self| run.context.conditions.extend(is_optional.then(Context::on_error));
            self.scoped(prepare, &handler.body);
        }
    }

    /// Whether the test fails if it never reaches the assertions in its handlers.
    pub(super) fn counts_assertions(&self) -> bool {
        mentions(&self.callers[0].tokens, "assertions hasAssertions plan done")
    }

    /// A callback that throws the message which the test then expects checks nothing by it.
    fn throws_on_purpose(&self, steps: &[Step]) -> bool {
        let [Step { action: Action::Do { tokens, .. }, .. }] = steps else { return false };
        let message = tokens.iter().find(|token| token.kind == Kind::Text && token.text.len() > 3);
        let is_expected = |message: &Token| {
            self.callers[0].tokens.windows(2).any(|pair| {
                pair[0].among(", == === =")
                    && pair[1].kind == Kind::Text
                    && pair[1].text.contains(&*message.text)
            })
        };
        tokens.first().is_some_and(|first| first.among("raise throw"))
            && message.is_some_and(is_expected)
    }

    pub(super) fn with(&mut self, step: &Step, context: &'a [Token], body: &'a [Step]) {
        let written = &context[..find(context, "as").unwrap_or(context.len())];
        let tokens = self.resolve(written);
        self.behaviour.mocks.extend(mocks::in_statement(written, self.line));
        let subject = self.text_of(body);
        let claims = self.language().reading.claims(&tokens, &subject);
        let raises = !claims.is_empty()
            && !words(&tokens)
                .any(|word| word.to_lowercase().contains("warn") || word == "assertLogs");
        self.record(step, claims);
        let outer = self.context.obstacle;
        if raises || mentions(&tokens, "suppress") {
            self.obstruct(Obstacle::Caught);
        }
        self.block(body);
        self.context.obstacle =
            self.context.obstacle.filter(|now| *now != Obstacle::Caught).or(outer);
    }

    /// The last expression of a block, filled in.
    fn text_of(&mut self, steps: &'a [Step]) -> Tokens {
        match steps.last().map(|step| &step.action) {
            Some(Action::Do { tokens, .. } | Action::Bind { value: tokens, .. }) => {
                self.substitute(tokens)
            }
            Some(Action::With { body, .. } | Action::Loop { body, .. }) => self.text_of(body),
            _ => vec![Token::new("block")],
        }
    }
}

/// Whether the statement starts a timer or a thread that `test` does not wait for.
pub(super) fn outlives(statement: &[Token], test: &Function) -> bool {
    let mut idioms = LANGUAGES.iter().map(|it| &it.facts.idioms);
    let timer = idioms.find(|it| statement.first().is_some_and(|first| first.among(&it.timers)));
    let ways_to_wait = match timer {
        Some(idioms) if test.parameters.is_empty() => &idioms.timer_waits,
        _ if find(statement, "thread").and(find(statement, "spawn")).is_some() => "join recv wait",
        _ => return false,
    };
    !mentions(&test.tokens, ways_to_wait)
}

pub(super) fn ends_in_catch(statement: &[Token]) -> bool {
    mentions(statement, "catch") && chain(statement).pop().is_some_and(|link| link.name == "catch")
}

pub(super) fn fails(steps: &[Step]) -> bool {
    steps.iter().any(|step| matches!(&step.action, Action::Do { tokens, .. } if is_failure(tokens) && !mentions(tokens, "SkipTest")))
}
