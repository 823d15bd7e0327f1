//! Accounts for each assertion of the base: kept, moved, rewritten or gone.

use std::collections::{HashMap, HashSet};

use crate::behaviour::{Assertion, Behaviour};
use crate::names::Names;
use crate::pairing::likeness;
use devgate_lang::claim::{Claim, Relation, Shift, shift};
use devgate_lang::tokens::listed;
use devgate_lang::tokens::{Kind, Token, calls, contains, fingerprint, literals, words};

/// How many assertions are weighed as the successor of one. If none of them is, it is reported.
const CANDIDATES: usize = 60;
/// Calls that only reach into a value.
const ACCESSORS: &str =
    "len size get keys values length count first last iter collect isEmpty String";

#[derive(Clone)]
pub struct Entry<'a> {
    pub assertion: &'a Assertion<'a>,
    /// The claim, with the names that the change renames made alike.
    pub claim: Claim,
    pub test: usize,
}

impl Entry<'_> {
    /// The same for a statement that stands as it did, whatever its variables now hold.
    fn place(&self) -> u64 {
        let Assertion { wording, context, .. } = self.assertion;
        fingerprint((self.test, wording, &context.case, context.conditions.len()))
    }
}

pub enum Outcome<'a> {
    /// The same claim, under other conditions.
    Displaced(&'a Assertion<'a>),
    Rewritten(&'a Assertion<'a>, Shift),
    Gone,
}

pub struct Ledger<'a> {
    names: &'a Names,
    /// The head's assertions that its test did not have before.
    gains: Vec<Entry<'a>>,
    taken: Vec<bool>,
    weakening: HashSet<usize>,
    /// Tests in which an old assertion can no longer fail.
    hindered_tests: HashSet<usize>,
    by_claim: HashMap<u64, Vec<usize>>,
    by_subject: HashMap<u64, Vec<usize>>,
    by_value: HashMap<Token, Vec<usize>>,
    by_test: HashMap<usize, Vec<usize>>,
    by_place: HashMap<u64, Vec<usize>>,
}

impl<'a> Ledger<'a> {
    pub fn new(names: &'a Names) -> Self {
        let (by_claim, by_subject, by_value, by_test, by_place) = Default::default();
        Self {
            names,
            gains: Vec::new(),
            taken: Vec::new(),
            weakening: HashSet::new(),
            hindered_tests: HashSet::new(),
            by_claim,
            by_subject,
            by_value,
            by_test,
            by_place,
        }
    }

    pub fn entries(&self, behaviour: &'a Behaviour<'a>, test: usize) -> Vec<Entry<'a>> {
        let entry = |assertion: &'a Assertion| {
            let mut claim = assertion.claim.clone();
            let tokens = claim.subject.iter_mut().chain(&mut claim.expected);
            for token in
                tokens.filter(|token| token.kind == Kind::Word && !self.names.removed.is_empty())
            {
                if self.names.removed.contains(&*token.text)
                    || self.names.added.contains(&*token.text)
                {
                    *token = Token::new("renamed");
                }
            }
            Entry { assertion, claim, test }
        };
        behaviour.assertions.iter().map(entry).collect()
    }

    /// Books what a test of the head gained, and gives what it lost.
    pub fn book(
        &mut self,
        old: Option<&'a Behaviour<'a>>,
        new: &'a Behaviour<'a>,
        test: usize,
    ) -> Vec<Entry<'a>> {
        let key = |entry: &Entry| {
            let context = &entry.assertion.context;
            (entry.claim.key(), context.obstacle, context.conditions.len())
        };
        let mut lost = old.map(|old| self.entries(old, test)).unwrap_or_default();
        let mut counts: HashMap<_, (usize, usize)> = HashMap::new();
        lost.iter().for_each(|entry| counts.entry(key(entry)).or_default().0 += 1);
        // Such as the branch that a row does not take. It succeeds nothing, whatever it now says.
        let idle = |entry: &Entry<'a>| {
            entry.assertion.context.obstacle.map(|obstacle| (entry.assertion.wording, obstacle))
        };
        let was_idle: HashSet<_> = lost.iter().filter_map(idle).collect();
        let mut rows = HashSet::new();
        for entry in self.entries(new, test) {
            let case = entry.assertion.context.case.as_ref();
            let (before, now) = counts.entry(key(&entry)).or_default();
            *now += 1;
            // A case that now repeats another adds nothing.
            let is_distinct = case.is_none_or(|case| rows.insert((key(&entry), case)));
            let stays_idle = idle(&entry).is_some_and(|one| was_idle.contains(&one));
            if *now > *before && is_distinct && !stays_idle {
                self.gain(entry);
            }
        }
        let mut seen = HashSet::new();
        lost.retain(|entry| {
            let case = &entry.assertion.context.case;
            let is_repeat = !seen.insert((
                key(entry),
                case.as_ref().map_or(entry.assertion.after as u64, |case| {
                    fingerprint((case, entry.assertion.line))
                }),
            ));
            let now = &mut counts.entry(key(entry)).or_default().1;
            let is_lost = !is_repeat && *now == 0;
            *now = now.saturating_sub(usize::from(!is_repeat));
            is_lost && entry.assertion.context.obstacle.is_none()
        });
        lost
    }

    fn gain(&mut self, entry: Entry<'a>) {
        let index = self.gains.len();
        self.by_claim.entry(entry.claim.key()).or_default().push(index);
        self.by_subject.entry(fingerprint(&entry.claim.subject)).or_default().push(index);
        self.by_test.entry(entry.test).or_default().push(index);
        self.by_place.entry(entry.place()).or_default().push(index);
        for value in entry.claim.values().collect::<HashSet<_>>() {
            self.by_value.entry(value.clone()).or_default().push(index);
        }
        self.gains.push(entry);
        self.taken.push(false);
    }

    /// How many of the gains can fail, and weaken no old assertion.
    pub fn sound_gains(&self) -> usize {
        let gains = self.gains.iter().enumerate();
        gains
            .filter(|(index, gain)| {
                gain.assertion.can_fail()
                    && !self.weakening.contains(index)
                    && !self.hindered_tests.contains(&gain.test)
            })
            .count()
    }

    /// What became of a test's lost assertions. Those that live on unharmed are left out.
    pub fn settle(&mut self, mut lost: Vec<Entry<'a>>) -> Vec<(Entry<'a>, Outcome<'a>)> {
        let mut outcomes = Vec::new();
        type Search<'a> = fn(&Ledger<'a>, &Entry) -> Option<(usize, Option<Shift>)>;
        let searches: [Search<'a>; 9] = [
            Self::same_claim,
            Self::respelled,
            Self::merged,
            |ledger, entry| {
                ledger.same_subject(entry).filter(|(_, shift)| *shift <= Some(Shift::Changed))
            },
            Self::same_place,
            Self::taken_apart,
            Self::same_subject,
            Self::related,
            Self::replaced,
        ];
        for search in searches {
            lost.retain(|entry| {
                let Some((index, shift)) = search(self, entry) else { return true };
                let gain = &self.gains[index];
                let (was, is) = (&entry.assertion.context, &gain.assertion.context);
                let is_hindered =
                    is.obstacle.is_some() || is.conditions.len() > was.conditions.len();
                outcomes.extend(match shift {
                    _ if is.obstacle.is_some() => {
                        Some((entry.clone(), Outcome::Displaced(gain.assertion)))
                    }
                    None | Some(Shift::Kept) if is_hindered => {
                        Some((entry.clone(), Outcome::Displaced(gain.assertion)))
                    }
                    Some(Shift::Changed)
                        if is_hindered
                            && is.awaits_error()
                            && entry.claim.relation == Relation::Raises =>
                    {
                        Some((entry.clone(), Outcome::Displaced(gain.assertion)))
                    }
                    None | Some(Shift::Kept) => None,
                    Some(shift) => Some((entry.clone(), Outcome::Rewritten(gain.assertion, shift))),
                });
                self.weakening
                    .extend((is_hindered || shift > Some(Shift::Changed)).then_some(index));
                self.hindered_tests.extend(is.obstacle.map(|_| gain.test));
                self.taken[index] |= gain.test == entry.test;
                false
            });
        }
        outcomes.extend(lost.into_iter().map(|entry| (entry, Outcome::Gone)));
        outcomes
    }

    fn listed<'s>(
        &'s self,
        list: Option<&'s Vec<usize>>,
    ) -> impl Iterator<Item = (usize, &'s Entry<'a>)> {
        list.into_iter().flatten().map(|&index| (index, &self.gains[index]))
    }

    /// The gains of the entry's own test that nothing has claimed.
    fn spare<'s>(&'s self, entry: &Entry) -> impl Iterator<Item = (usize, &'s Entry<'a>)> {
        self.listed(self.by_test.get(&entry.test))
            .filter(|(index, _)| !self.taken[*index])
            .take(CANDIDATES)
    }

    /// Of another test's gains, only those that count can succeed an assertion.
    fn open_to<'s>(
        &'s self,
        entry: &Entry,
        list: Option<&'s Vec<usize>>,
    ) -> impl Iterator<Item = (usize, &'s Entry<'a>)> {
        let test = entry.test;
        let found = self.listed(list).take(CANDIDATES);
        found
            .filter(move |(_, gain)| gain.test == test || gain.assertion.context.obstacle.is_none())
    }

    fn same_claim(&self, entry: &Entry) -> Option<(usize, Option<Shift>)> {
        let found = self.open_to(entry, self.by_claim.get(&entry.claim.key()));
        let hindrance = |gain: &Entry| {
            (gain.assertion.context.obstacle.is_some(), gain.assertion.context.conditions.len())
        };
        let (index, gain) = found.min_by_key(|(_, gain)| hindrance(gain))?;
        let stands = || self.same_place(entry).filter(|_| hindrance(gain) > hindrance(entry));
        stands().or(Some((index, None)))
    }

    fn same_place(&self, entry: &Entry) -> Option<(usize, Option<Shift>)> {
        let found = self.listed(self.by_place.get(&entry.place()));
        let spare = found.filter(|(index, _)| !self.taken[*index]).take(CANDIDATES);
        let shifts = spare.map(|(index, gain)| (index, Some(shift(&entry.claim, &gain.claim))));
        shifts.min_by_key(|(_, shift)| *shift)
    }

    fn about_subject<'s>(
        &'s self,
        entry: &'s Entry,
    ) -> impl Iterator<Item = (usize, &'s Entry<'a>)> {
        self.open_to(entry, self.by_subject.get(&fingerprint(&entry.claim.subject)))
    }

    fn respelled(&self, entry: &Entry) -> Option<(usize, Option<Shift>)> {
        let mut found = self.about_subject(entry);
        found
            .find(|(_, gain)| shift(&entry.claim, &gain.claim) == Shift::Kept)
            .map(|(index, _)| (index, None))
    }

    /// One new assertion has all the values and calls of the old one, or several share them out.
    fn merged(&self, entry: &Entry) -> Option<(usize, Option<Shift>)> {
        let old = &entry.claim;
        let rarest =
            old.values().filter_map(|value| self.by_value.get(value)).min_by_key(|list| list.len());
        let own = self.listed(self.by_test.get(&entry.test)).take(CANDIDATES);
        let candidates: Vec<_> = own.chain(self.open_to(entry, rarest)).collect();
        let is_firm = |new: &Claim| !new.is_vacuous() && new.strength() >= old.strength();
        for &(index, gain) in &candidates {
            let new = &gain.claim;
            let has = |part: &Token| new.tokens().any(|token| token == part);
            let has_calls = new.relation == Relation::Other
                || calls(&old.subject).all(|name| {
                    listed(ACCESSORS, name) || words(&new.subject).any(|word| word == name)
                });
            // What one function did, a new one may now do.
            let has_calls = has_calls
                || (old.values().count() > 1
                    && calls(&new.subject).any(|name| self.names.added.contains(name)));
            let is_part_of =
                old.subject.len() > new.subject.len() && contains(&old.subject, &new.subject);
            if is_part_of && is_firm(new) && new.is_exact() && gain.test == entry.test {
                return Some((
                    index,
                    (!literals(&old.expected).all(has)).then_some(Shift::Changed),
                ));
            }
            let is_same_shape = old.subject == new.subject || old.values().next().is_none();
            if is_firm(new)
                && has_calls
                && !is_same_shape
                && old.values().all(has)
                && shift(old, new) <= Shift::Changed
            {
                let is_same = (old.negated == new.negated || new.relation == Relation::Other)
                    && old.conversion_in(new).is_none()
                    && (old.values().eq(new.values())
                        || new.values().count() > old.values().count());
                return Some((index, (!is_same).then_some(Shift::Changed)));
            }
        }
        let parts: Vec<_> = candidates
            .iter()
            .filter(|(_, gain)| {
                gain.claim.subject != old.subject
                    && gain.claim.expected != old.expected
                    && contains(&gain.claim.subject, &old.subject)
                    && is_firm(&gain.claim)
            })
            .collect();
        let is_checked = |value: &Token| {
            parts.iter().any(|(_, gain)| gain.claim.tokens().any(|token| token.text == value.text))
        };
        let is_shared_out =
            literals(&old.expected).count() > 1 && literals(&old.expected).all(is_checked);
        parts.first().filter(|_| is_shared_out).map(|(index, _)| (*index, None))
    }

    /// The result is unpacked, and a variable that holds its core is compared as the whole was.
    fn taken_apart(&self, entry: &Entry) -> Option<(usize, Option<Shift>)> {
        let [wrapper, _, core @ .., _] = &entry.claim.expected[..] else { return None };
        let mut found = self.spare(entry).filter(|_| wrapper.among("Ok Err Some"));
        let compares_core = |new: &Claim| {
            new.is_exact() && new.subject.len() == 1 && !new.is_vacuous() && new.expected == core
        };
        found
            .find(|(_, gain)| compares_core(&gain.claim))
            .map(|(index, _)| (index, Some(Shift::Changed)))
    }

    fn same_subject(&self, entry: &Entry) -> Option<(usize, Option<Shift>)> {
        let is_orphan = !self.by_test.contains_key(&entry.test)
            && literals(&entry.claim.subject).next().is_some();
        // One exact comparison can succeed several partial ones.
        let is_free = |index: usize, gain: &Entry| {
            !self.taken[index]
                || (entry.claim.relation == Relation::Contains && gain.claim.is_exact())
        };
        let found = self.about_subject(entry).filter(|(index, gain)| {
            is_free(*index, gain) && (gain.test == entry.test || is_orphan)
        });
        let shifts = found.map(|(index, gain)| (index, Some(shift(&entry.claim, &gain.claim))));
        shifts.min_by_key(|&(index, shift)| {
            (shift, self.gains[index].claim.relation != entry.claim.relation)
        })
    }

    fn related(&self, entry: &Entry) -> Option<(usize, Option<Shift>)> {
        let own: HashSet<_> =
            entry.claim.tokens().filter(|token| token.kind != Kind::Sign).collect();
        let scored = self.spare(entry).map(|(index, gain)| {
            let shift = shift(&entry.claim, &gain.claim);
            let other = gain.claim.tokens().filter(|token| token.kind != Kind::Sign).collect();
            let wraps = contains(&gain.claim.subject, &entry.claim.subject);
            let score = likeness(&own, &other)
                + f64::from(u8::from(wraps))
                + if shift <= Shift::Changed { 0.2 } else { 0.0 };
            (index, shift, score)
        });
        let best = scored.filter(|(.., score)| *score >= 0.6).max_by(|a, b| a.2.total_cmp(&b.2));
        best.map(|(index, shift, _)| (index, Some(shift)))
    }

    fn replaced(&self, entry: &Entry) -> Option<(usize, Option<Shift>)> {
        let shifts = self.spare(entry).map(|(index, gain)| {
            (index, Some(shift(&entry.claim, &gain.claim).max(Shift::Changed)))
        });
        shifts.min_by_key(|(_, shift)| *shift)
    }
}
