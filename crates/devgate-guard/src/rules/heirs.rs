//! Looks for what one test lost in all the others.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::ledger::Entry;
use crate::behaviour::{Assertion, Behaviour};
use crate::index::Index;
use crate::pairing::likeness;
use crate::review::Review;
use crate::suite::{Suite, Test};
use devgate_lang::outline::Action;
use devgate_lang::tokens::{
    Token, calls, contains, fingerprint, inside, literals, name_parts, words,
};

pub struct Heirs<'r, 'a> {
    review: &'r Review<'a>,
    tests_by_claim: OnceCell<HashMap<u64, Vec<usize>>>,
    candidates: OnceCell<(Vec<Candidate<'a>>, Index)>,
    /// The text of the macros that write tests, on the base and on head.
    macros: OnceCell<[HashSet<&'a Token>; 2]>,
    /// Those of the base's tests that live on.
    shared_trials: OnceCell<HashSet<u64>>,
}

struct Candidate<'a> {
    test: Test<'a>,
    is_new: bool,
    /// How many of its assertions can fail.
    assertions: usize,
    before: HashSet<&'a Token>,
    now: HashSet<&'a Token>,
    trials: HashSet<u64>,
    /// The aspects of which it expects one exact value.
    pinned: HashSet<u64>,
}

impl<'r, 'a> Heirs<'r, 'a> {
    pub fn new(review: &'r Review<'a>) -> Self {
        let (tests_by_claim, candidates, macros, shared_trials) = Default::default();
        Self { review, tests_by_claim, candidates, macros, shared_trials }
    }

    /// Whether another test makes the same claim after the same actions.
    pub fn repeats(&self, entry: &Entry, old: &Behaviour) -> bool {
        let new = &self.review.new;
        let index = self.tests_by_claim.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::new();
            for test in
                (0..new.suite.tests.len()).filter(|&test| new.behaviour(test).skips.is_empty())
            {
                let live = new
                    .behaviour(test)
                    .assertions
                    .iter()
                    .filter(|one| one.context.obstacle.is_none());
                live.for_each(|one| index.entry(one.claim.key()).or_default().push(test));
            }
            index
        });
        let needed = old.actions[..entry.assertion.after].iter().filter(|action| {
            calls(action).next().is_some() && !contains(&entry.assertion.claim.subject, action)
        });
        let others = index
            .get(&entry.assertion.claim.key())
            .into_iter()
            .flatten()
            .filter(|&&test| test != entry.test);
        // With thousands of equal claims, one that the first few do not repeat is reported.
        others
            .take(100)
            .any(|&test| needed.clone().all(|action| new.behaviour(test).actions.contains(action)))
    }

    /// Whether a new or edited test now has every value and call of a deleted one.
    pub fn absorb(&self, test: Test, old: &Behaviour) -> bool {
        let values = values(old);
        let called = old.assertions.iter().flat_map(|one| calls(&one.claim.subject));
        let called: HashSet<_> = called
            .filter(|name| words(&test.function.tokens).any(|word| word == *name))
            .map(Token::new)
            .collect();
        let has_all = |tokens: &HashSet<&Token>| {
            values.is_subset(tokens) && called.iter().all(|name| tokens.contains(name))
        };
        let is_heir = |heir: &Candidate| {
            (old.assertions.is_empty() || heir.assertions > 0)
                && has_all(&heir.now)
                && !has_all(&heir.before)
        };
        let [before, now] = self.macros.get_or_init(|| {
            [&self.review.old, &self.review.new].map(|tests| tokens_of_macros(tests.suite))
        });
        !values.is_empty()
            && (self.near(&values).any(is_heir) || (has_all(now) && !has_all(before)))
    }

    /// A new test that says again, though in other words, what a deleted one is to expect.
    pub fn rewrite_of(&self, test: Test, old: &Behaviour) -> Option<Test<'a>> {
        self.namesake(test, old).or_else(|| self.variant(test, old)).or_else(|| self.retrial(old))
    }

    /// A new test that makes the calls which only the deleted one made, and pins the same results.
    fn retrial(&self, old: &Behaviour) -> Option<Test<'a>> {
        let review = self.review;
        let shared = self.shared_trials.get_or_init(|| {
            let kept = review.pairing.predecessors.iter().flatten();
            kept.flat_map(|&was| trials(review.old.behaviour(was))).collect()
        });
        let own = &trials(old) - shared;
        let asked = old.assertions.iter().map(aspect).collect();
        let has_most = |heirs: &HashSet<u64>, all: &HashSet<u64>| {
            2 * all.intersection(heirs).count() > all.len()
        };
        let is_heir = |heir: &&Candidate| {
            heir.is_new && has_most(&heir.trials, &own) && has_most(&heir.pinned, &asked)
        };
        self.near(&own).find(is_heir).map(|heir| heir.test)
    }

    /// Its namesakes have most of its values, and assert as much.
    fn namesake(&self, test: Test, old: &Behaviour) -> Option<Test<'a>> {
        let parts = |test: Test| -> HashSet<String> {
            name_parts(test.function.name()).into_iter().filter(|part| part != "test").collect()
        };
        let own = parts(test);
        let heirs: Vec<_> = self
            .near(&own)
            .filter(|heir| heir.is_new && likeness(&own, &parts(heir.test)) > 0.6)
            .collect();
        let values = values(old);
        let kept = values
            .iter()
            .filter(|value| heirs.iter().any(|heir| heir.now.contains(*value)))
            .count();
        let asserted: usize = heirs.iter().map(|heir| heir.assertions).sum();
        heirs
            .first()
            .map(|heir| heir.test)
            .filter(|_| 2 * kept > values.len() && 2 * asserted >= old.assertions.len())
    }

    /// One of several new tests that extend a deleted one's name, make its calls and assert more.
    fn variant(&self, test: Test, old: &Behaviour) -> Option<Test<'a>> {
        let called: HashSet<_> = calls(&test.function.tokens).map(Token::new).collect();
        let is_variant = |heir: &&Candidate| {
            heir.is_new
                && heir.test.function.name().starts_with(test.function.name())
                && called.iter().all(|name| heir.now.contains(name))
        };
        let heirs: Vec<_> =
            self.near(name_parts(test.function.name())).filter(is_variant).collect();
        let asserted: usize = heirs.iter().map(|heir| heir.assertions).sum();
        (heirs.len() > 1 && asserted > old.assertions.len()).then(|| heirs[0].test)
    }

    /// The new and edited tests that share the rarest of `features`: tokens, trials or parts of a name.
    fn near<F: IntoIterator<Item: Hash>>(
        &self,
        features: F,
    ) -> impl Iterator<Item = &Candidate<'a>> + use<'_, 'a, F> {
        let (all, index) = self.candidates.get_or_init(|| {
            let running = self
                .review
                .changed()
                .filter(|&(_, is)| self.review.new.behaviour(is).skips.is_empty());
            let all: Vec<_> =
                running.map(|(was, is)| Candidate::of(self.review, was, is)).collect();
            let index = Index::of(&all.iter().map(Candidate::features).collect::<Vec<_>>());
            (all, index)
        });
        let features = features.into_iter().map(fingerprint).collect();
        index.nearest(&features).into_iter().map(|position| &all[position])
    }
}

impl<'a> Candidate<'a> {
    fn of(review: &Review<'a>, was: Option<usize>, is: usize) -> Self {
        let (old, new) = (&review.old, &review.new);
        let assertions = &new.behaviour(is).assertions;
        Self {
            test: new.test(is),
            is_new: was.is_none(),
            assertions: assertions.iter().filter(|one| one.can_fail()).count(),
            before: was
                .into_iter()
                .flat_map(|was| old.suite.reach(old.test(was)))
                .flatten()
                .collect(),
            now: new.suite.reach(new.test(is)).into_iter().flatten().collect(),
            trials: trials(new.behaviour(is)),
            pinned: assertions.iter().filter(|one| pins(one)).map(aspect).collect(),
        }
    }

    fn features(&self) -> HashSet<u64> {
        let name = name_parts(self.test.function.name()).into_iter().map(fingerprint);
        self.now
            .iter()
            .map(fingerprint)
            .chain(self.trials.iter().map(fingerprint))
            .chain(name)
            .collect()
    }
}

/// The field, item or call that an assertion's subject ends in.
fn aspect(assertion: &Assertion) -> u64 {
    let mut subject = assertion.claim.subject.iter();
    fingerprint(subject.rfind(|token| token.word().is_some() || token.is_literal()))
}

fn pins(assertion: &Assertion) -> bool {
    assertion.can_fail()
        && assertion.claim.strength() == 3
        && assertion.context.conditions.is_empty()
}

/// The calls that a test makes with written-out values.
fn trials(behaviour: &Behaviour) -> HashSet<u64> {
    let subjects = behaviour.assertions.iter().map(|one| &one.claim.subject);
    let mut all = HashSet::new();
    for text in subjects.chain(&behaviour.actions) {
        let opens = (1..text.len()).filter(|&at| text[at].is("(") && text[at - 1].word().is_some());
        let calls = opens.map(|at| (&text[at - 1], inside(text, at)));
        all.extend(calls.filter(|(_, inputs)| literals(inputs).next().is_some()).map(fingerprint));
    }
    all
}

/// The text of the macros that write running tests, and of the calls of them.
fn tokens_of_macros<'a>(suite: &Suite<'a>) -> HashSet<&'a Token> {
    let mut all = HashSet::new();
    for &scope in suite.support.iter().filter(|one| one.function.name().is_empty()) {
        for step in &scope.function.body {
            let Action::Do { tokens: call, .. } = &step.action else { continue };
            let [name, bang, ..] = &call[..] else { continue };
            let definition = suite.helper(scope, &name.text).map(|one| &one.function.tokens[..]);
            let text = || call.iter().chain(definition.unwrap_or_default());
            let asserts = definition.is_none() || text().any(|token| token.text.contains("assert"));
            if bang.is("!") && asserts && !text().any(|token| token.among("ignore cfg")) {
                all.extend(text());
            }
        }
    }
    all
}

/// The inputs and expectations of a test.
fn values<'b>(behaviour: &'b Behaviour) -> HashSet<&'b Token> {
    let claimed = behaviour.assertions.iter().flat_map(|one| one.claim.values());
    let actions = behaviour.actions.iter().filter(|_| behaviour.assertions.is_empty());
    claimed.chain(actions.flat_map(|action| literals(action))).collect()
}
