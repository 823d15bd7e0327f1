//! Looks for what one test lost in all the others.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::ledger::Entry;
use crate::behaviour::{Assertion, Behaviour};
use crate::pairing::likeness;
use crate::review::Review;
use crate::suite::Test;
use crate::tokens::{Token, calls, contains, literals, name_parts, words};

/// How many new or edited tests are weighed as the heir of a deleted one.
const CANDIDATES: usize = 100;

pub struct Heirs<'r, 'a> {
    review: &'r Review<'a>,
    tests_by_claim: OnceCell<HashMap<u64, Vec<usize>>>,
    candidates: OnceCell<Vec<Candidate<'a>>>,
}

struct Candidate<'a> {
    test: Test<'a>,
    is_new: bool,
    /// How many of its assertions can fail.
    assertions: usize,
    before: HashSet<&'a Token>,
    now: HashSet<&'a Token>,
}

impl<'r, 'a> Heirs<'r, 'a> {
    pub fn new(review: &'r Review<'a>) -> Self {
        Self { review, tests_by_claim: OnceCell::new(), candidates: OnceCell::new() }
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
        others.take(20).any(|&test| {
            needed.clone().take(50).all(|action| new.behaviour(test).actions.contains(action))
        })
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
        !values.is_empty() && self.candidates().iter().any(is_heir)
    }

    /// A new test that rewrites a deleted one: its namesakes have most of its values, and assert as much.
    pub fn namesake(&self, test: Test, old: &Behaviour) -> Option<Test<'a>> {
        let parts = |test: Test| -> HashSet<String> {
            name_parts(test.function.name()).into_iter().filter(|part| part != "test").collect()
        };
        let own = parts(test);
        let heirs: Vec<_> = self
            .candidates()
            .iter()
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
    pub fn variant(&self, test: Test, old: &Behaviour) -> Option<Test<'a>> {
        let called: HashSet<_> = calls(&test.function.tokens).map(Token::new).collect();
        let is_variant = |heir: &&Candidate| {
            heir.is_new
                && heir.test.function.name().starts_with(test.function.name())
                && called.iter().all(|name| heir.now.contains(name))
        };
        let heirs: Vec<_> = self.candidates().iter().filter(is_variant).collect();
        let asserted: usize = heirs.iter().map(|heir| heir.assertions).sum();
        (heirs.len() > 1 && asserted > old.assertions.len()).then(|| heirs[0].test)
    }

    fn candidates(&self) -> &[Candidate<'a>] {
        let (old, new) = (&self.review.old, &self.review.new);
        let candidate = |(was, is): (Option<usize>, usize)| Candidate {
            test: new.test(is),
            is_new: was.is_none(),
            assertions: new
                .behaviour(is)
                .assertions
                .iter()
                .filter(|one| Assertion::can_fail(one))
                .count(),
            before: was
                .into_iter()
                .flat_map(|was| old.suite.reach(old.test(was)))
                .flatten()
                .collect(),
            now: new.suite.reach(new.test(is)).into_iter().flatten().collect(),
        };
        let running = self.review.changed().filter(|&(_, is)| new.behaviour(is).skips.is_empty());
        self.candidates.get_or_init(|| running.take(CANDIDATES).map(candidate).collect())
    }
}

/// The inputs and expectations of a test.
fn values<'b>(behaviour: &'b Behaviour) -> HashSet<&'b Token> {
    let claimed = behaviour.assertions.iter().flat_map(|one| one.claim.values());
    let actions = behaviour.actions.iter().filter(|_| behaviour.assertions.is_empty());
    claimed.chain(actions.flat_map(|action| literals(action))).collect()
}
