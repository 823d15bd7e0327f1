//! Joins the static findings with what the runs showed about them.

use std::collections::{BTreeSet, HashMap, HashSet};

use devgate_guard::Fate;
use devgate_lang::Language;
use devgate_lang::mixing::titles::has_name;
use devgate_lang::syntax::has_grammar;
use devgate_lang::tokens::listed;
use devgate_lang::words::{mentions, words};
use devgate_model::check::Check;
use devgate_model::finding::{GuardFinding, Mitigation, Rule};

use super::observation::Seen;
use super::replay::{Replayed, Whole};
use super::values::keeps_its_values;
use super::{Change, Suite};

/// What the runs showed.
#[derive(Default)]
pub struct Evidence<'a> {
    pub replayed: Vec<Replayed<'a>>,
    pub replayed_whole: Vec<Whole<'a>>,
    pub dynamic: Vec<GuardFinding>,
    /// Every new or edited test is seen to have run on head.
    pub new_tests_ran: bool,
    /// The checks that head passes with the base's settings.
    pub passed_as_before: Vec<&'a Check>,
}

/// The checks whose base version head must pass for a `check-neutered` finding to hide nothing.
pub fn checks_behind<'c>(finding: &GuardFinding, change: Change<'c>) -> Vec<&'c Check> {
    let text = format!("{} {}", finding.message, finding.old.as_deref().unwrap_or_default());
    let is_about_tests = words(&text).any(|word| {
        listed("test tests nextest", word) || Language::any_lists(|it| &it.tools.testers, word)
    });
    let checks = change.suites.iter().map(|suite| suite.check);
    checks
        .filter(|check| check.is_test() == is_about_tests || mentions(&text, &check.name))
        .collect()
}

pub fn settle(change: Change<'_>, evidence: &Evidence<'_>) -> Vec<GuardFinding> {
    let (old_tests, mut dynamic) =
        (OldTests::of(change, &evidence.replayed), Dynamic::of(&evidence.dynamic));
    let mut settled = Vec::new();
    for finding in &change.analysis.findings {
        let about = old_tests.behind(finding);
        let twin_rule =
            if finding.rule == Rule::TestSkipped { Rule::TestNotRun } else { finding.rule };
        if let Some(twin) = dynamic.find(twin_rule, finding, &about).and_then(Option::take) {
            settled.push(merged(finding, twin));
        } else if let Some(Some(failure)) = dynamic.find(Rule::OldTestFails, finding, &about)
            && explain(failure, finding)
        {
            continue;
        } else {
            let mitigation =
                mitigation(change, finding, &about, evidence).filter(|_| finding.is_weakening());
            settled.push(GuardFinding {
                mitigation: mitigation.unwrap_or(finding.mitigation),
                ..finding.clone()
            });
        }
    }
    settled.extend(dynamic.findings.into_iter().flatten());
    evidence.replayed_whole.iter().for_each(|whole| add_whole(whole, &mut settled));
    settled
}

/// The replayed tests, by the names under which static findings know them.
struct OldTests<'e> {
    by_title: HashMap<(&'e str, String), Vec<&'e Replayed<'e>>>,
    by_last_word: HashMap<&'e str, Vec<&'e Replayed<'e>>>,
}

impl<'e> OldTests<'e> {
    fn of(change: Change<'e>, replayed: &'e [Replayed<'e>]) -> Self {
        let fates: HashMap<_, _> =
            change.analysis.base_tests.iter().map(|it| ((&it.file, &it.path), &it.fate)).collect();
        let mut tests = Self { by_title: HashMap::new(), by_last_word: HashMap::new() };
        for one in replayed {
            let own = one.function.source.as_ref().map(|path| (&one.function.file, path));
            let successor = match own.and_then(|own| fates.get(&own)) {
                Some(Fate::Paired { file, path, .. }) => Some((file, path)),
                _ => None,
            };
            for (file, path) in BTreeSet::from_iter(own.into_iter().chain(successor)) {
                let separator = Language::of(file).map_or("", |it| &it.facts.style.separator);
                tests.by_title.entry((file, path.join(separator))).or_default().push(one);
            }
            let name = one.function.cases[0].path.last().map_or("", |name| last_word(name));
            tests.by_last_word.entry(name).or_default().push(one);
        }
        tests
    }

    fn behind(&self, finding: &'e GuardFinding) -> Vec<&'e Replayed<'e>> {
        let Some(title) = &finding.test else { return Vec::new() };
        if let Some(tests) = self.by_title.get(&(finding.file.as_str(), title.clone())) {
            return tests.clone();
        }
        // This is a snapshot's entry, or a test whose results are known only by name.
        let namesakes = self.by_last_word.get(last_word(title)).into_iter().flatten().copied();
        let is_it = |one: &&Replayed<'_>| {
            let (case, is_found) = (one.function.cases[0], one.function.source.is_some());
            (finding.rule == Rule::SnapshotChanged || !is_found)
                && (ends_in(title, &case.path.join(" ")) || has_name(title, case))
        };
        namesakes.filter(is_it).collect()
    }
}

/// The findings of the runs. One that a static finding has taken in is `None`.
struct Dynamic<'e> {
    findings: Vec<Option<GuardFinding>>,
    /// By the last word of the test's id, which is empty for a whole file.
    places: HashMap<(Rule, &'e str), Vec<usize>>,
}

impl<'e> Dynamic<'e> {
    fn of(all: &'e [GuardFinding]) -> Self {
        let mut dynamic = Self { findings: Vec::new(), places: HashMap::new() };
        // Two checks may run the same test.
        let mut seen = HashSet::new();
        for one in all
            .iter()
            .filter(|it| seen.insert((it.rule, &it.file, it.test.as_ref().unwrap_or(&it.message))))
        {
            let key = (one.rule, one.test.as_deref().map_or("", last_word));
            dynamic.places.entry(key).or_default().push(dynamic.findings.len());
            dynamic.findings.push(Some(one.clone()));
        }
        dynamic
    }

    /// The finding of `rule` that is about the same test or file as `finding`.
    fn find(
        &mut self,
        rule: Rule,
        finding: &'e GuardFinding,
        about: &[&'e Replayed<'e>],
    ) -> Option<&mut Option<GuardFinding>> {
        let is_same = |other: &GuardFinding| match (&other.test, &finding.test) {
            (Some(id), Some(title)) => {
                about.iter().any(|it| it.function.id == *id)
                    || (other.file == finding.file && ends_in(id, title))
            }
            (None, None) => other.file == finding.file,
            _ => false,
        };
        let names = about
            .iter()
            .map(|it| it.function.id.as_str())
            .chain([finding.test.as_deref().unwrap_or_default()]);
        let mut places =
            names.filter_map(|name| self.places.get(&(rule, last_word(name)))).flatten();
        let place = *places.find(|&&place| self.findings[place].as_ref().is_some_and(is_same))?;
        Some(&mut self.findings[place])
    }
}

/// Joins `finding` with the dynamic one that observed what it read in the source.
fn merged(finding: &GuardFinding, twin: GuardFinding) -> GuardFinding {
    let mitigation = if twin.is_weakening() { Mitigation::None } else { finding.mitigation };
    let message = match finding.rule {
        Rule::TestSkipped => twin.message,
        Rule::ExitHook | Rule::CheckNeutered => format!("{} {}", finding.message, twin.message),
        _ => finding.message.clone(),
    };
    GuardFinding { mitigation, message, ..finding.clone() }
}

/// Gives a test's `failure` the expectations of `finding`. Returns whether it now says all that
/// `finding` does.
fn explain(failure: &mut GuardFinding, finding: &GuardFinding) -> bool {
    if finding.test.is_some() && failure.old.is_none() && failure.new.is_none() {
        failure.old.clone_from(&finding.old);
        failure.new.clone_from(&finding.new);
        failure.line = finding.line.filter(|_| finding.file == failure.file).or(failure.line);
    }
    finding.test.is_some() && (changes_an_expectation(finding) || finding.rule == Rule::ApiRemoved)
}

fn changes_an_expectation(finding: &GuardFinding) -> bool {
    matches!(finding.rule, Rule::ExpectedChanged | Rule::SnapshotChanged)
        || finding.replaces_an_input()
}

/// What the runs showed that speaks for the edit behind `finding`.
fn mitigation(
    change: Change<'_>,
    finding: &GuardFinding,
    about: &[&Replayed<'_>],
    evidence: &Evidence<'_>,
) -> Option<Mitigation> {
    let mut seen: Vec<_> = about.iter().map(|replayed| &replayed.seen).collect();
    let wholes = evidence.replayed_whole.iter().filter(|whole| whole.files.contains(&finding.file));
    seen.extend(wholes.map(|whole| &whole.seen));
    let all = |is_so: fn(&Seen) -> bool| seen.iter().all(|it| is_so(it));
    let all_replayed =
        |is_so: fn(&Seen) -> bool| evidence.replayed.iter().all(|it| is_so(&it.seen));
    match finding.rule {
        Rule::CheckNeutered => {
            let behind = checks_behind(finding, change);
            let passes = behind.iter().all(|check| evidence.passed_as_before.contains(check));
            (passes && !behind.is_empty()).then_some(Mitigation::PassesAsBefore)
        }
        Rule::RunnerNarrowed => (finding.is_filter
            && change.suites_with_ids().next().is_some()
            && change.suites_without_ids().next().is_none()
            && evidence.new_tests_ran
            && all_replayed(|it| !matches!(it, Seen::Absent(_) | Seen::Unclear(_)))
            && evidence
                .dynamic
                .iter()
                .all(|it| !matches!(it.rule, Rule::TestNotRun | Rule::OldTestFails)))
        .then_some(Mitigation::DropsNoTest),
        // Without a grammar, only running a deleted test shows that its subject went with it.
        Rule::TestDeleted if !finding.replaces_an_input() => (!has_grammar(&finding.file)
            && !about.is_empty()
            && all(|it| matches!(it, Seen::Lacks(_))))
        .then_some(Mitigation::SubjectIsGone),
        _ if !changes_an_expectation(finding) => None,
        // The tests that a snapshot's old text fails are reported by name, if they all ran.
        Rule::SnapshotChanged if seen.is_empty() => {
            (change.suites_with_ids().any(Suite::has_baseline)
                && all_replayed(|it| {
                    !matches!(it, Seen::Absent(_) | Seen::Unclear(_) | Seen::Lacks(_))
                }))
            .then_some(Mitigation::AsTold)
        }
        _ if seen.is_empty() => (finding.rule == Rule::ExpectedChanged
            && change.ran_on_base(&finding.file))
        .then_some(Mitigation::DidNotPassOnBase),
        _ if all(|it| *it == Seen::Passed) => Some(Mitigation::OldTestPasses),
        _ if all(|it| matches!(it, Seen::Passed | Seen::Lacks(_))) => {
            keeps_its_values(finding).then_some(Mitigation::FollowsInterface)
        }
        _ => {
            all(|it| matches!(it, Seen::Passed | Seen::Flaky)).then_some(Mitigation::OldTestIsFlaky)
        }
    }
}

/// An exit code does not say which old test failed, so it stands against each changed expectation,
/// or else against each file.
fn add_whole(whole: &Whole<'_>, findings: &mut Vec<GuardFinding>) {
    let check = &whole.check.name;
    let (rule, message) = match &whole.seen {
        Seen::Passed => return,
        Seen::Failed(why) | Seen::FailsToLoad(why) => (
            Rule::OldTestFails,
            format!("With the base's tests, `{check}` fails on the new code: {why}"),
        ),
        Seen::Lacks(why) => (
            Rule::ApiRemoved,
            format!("With the base's tests, `{check}` cannot run on the new code: {why}"),
        ),
        Seen::Flaky => (Rule::NotAnalysed, format!("With the base's tests, `{check}` is flaky")),
        Seen::Absent(why) | Seen::Unclear(why) => {
            (Rule::NotAnalysed, format!("The replay of `{check}` {why}"))
        }
    };
    let mut is_explained = false;
    let suspects =
        findings.iter_mut().filter(|it| it.is_weakening() && whole.files.contains(&it.file));
    for suspect in
        suspects.filter(|it| rule == Rule::OldTestFails && it.rule != Rule::SuppressionAdded)
    {
        is_explained = true;
        if changes_an_expectation(suspect) {
            let found = GuardFinding::new(rule, "", None, format!("{} {message}", suspect.message));
            *suspect = GuardFinding { rule, message: found.message, ..suspect.clone() };
        }
    }
    let files = whole.files.iter().filter(|_| !is_explained);
    findings.extend(files.map(|file| GuardFinding::new(rule, file, None, &message)));
}

fn last_word(name: &str) -> &str {
    words(name).last().unwrap_or_default()
}

fn ends_in(name: &str, end: &str) -> bool {
    let [name, end] = [name, end].map(|text| words(text).collect::<Vec<_>>());
    !end.is_empty() && name.ends_with(&end)
}
