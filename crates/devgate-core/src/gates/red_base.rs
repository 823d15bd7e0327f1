//! Whether a base that fails can still judge a change, and if not, what would mend it.

use std::fmt;

use devgate_model::check::{Check, CheckKind, CheckRun, TestOutcome, TestResult};
use devgate_model::text::{clip, one_line};

use super::{baseline, old_findings};
use crate::flow::Flow;
use crate::output::{Checked, Hindrance};
use crate::question::{Choice, Topic};
use crate::run::Run;

const QUOTED_OUTPUT: usize = 800;

/// Why a failure on the base is no excuse. The first is the most worth telling.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Objection {
    Hindered(Hindrance),
    NotLoaded,
    NoAssertion,
    MostFail { failing: usize, of: usize },
    CutShort,
    NoIds,
}

/// A check whose failure on the base is not excused.
pub struct Trouble<'a> {
    pub check: &'a Check,
    pub base: &'a Checked,
    pub objection: Objection,
    /// The failures that nothing excuses, the one that `objection` is about first.
    pub tests: Vec<&'a TestResult>,
}

/// Which tests the request names, and which a person has said fail for them too.
pub struct Mentions<'a> {
    request: String,
    known: &'a [String],
}

impl<'a> Mentions<'a> {
    pub fn of(run: &'a Run) -> Self {
        Self { request: run.opening.request.full_text(), known: &run.settings.known_failures }
    }

    /// A name that is also an everyday word counts only as part of the whole id.
    pub fn names(&self, test: &TestResult) -> bool {
        let is_distinct = |name: &&String| {
            name.contains(['_', ' ']) || name.chars().skip(1).any(char::is_uppercase)
        };
        let name = test.path.last().filter(is_distinct);
        [Some(&test.id), name].into_iter().flatten().any(|name| holds_whole(&self.request, name))
    }

    pub fn knows(&self, id: &str) -> bool {
        self.known.iter().any(|pattern| matches(pattern, id))
    }
}

/// Whether `text` holds `name`, and not just as part of a longer one.
pub fn holds_whole(text: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(name).any(|(at, _)| {
        !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word)
    })
}

/// Only `*` is special, since ids hold brackets and question marks. An id stands for its cases.
fn matches(pattern: &str, id: &str) -> bool {
    let mut parts = pattern.trim().split('*');
    let Some(mut rest) = parts.next().and_then(|start| id.strip_prefix(start)) else {
        return false;
    };
    let Some(end) = parts.next_back() else { return rest.is_empty() || rest.starts_with('[') };
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    rest.ends_with(end)
}

/// What the base's run says against excusing its failures.
pub struct Objections<'a> {
    base: &'a Checked,
    most_fail: Option<Objection>,
}

impl<'a> Objections<'a> {
    pub fn of(base: &'a Checked, mentions: &Mentions) -> Self {
        let results = base.run.results().iter();
        let of = results.filter(|test| test.outcome != TestOutcome::Skipped).count();
        let failing = base.run.failures().filter(|test| !mentions.names(test)).count();
        Self { base, most_fail: (2 * failing > of).then_some(Objection::MostFail { failing, of }) }
    }

    pub fn to(&self, test: &TestResult) -> Option<Objection> {
        if let Some(hindrance) = self.base.hindrance(Some(test)) {
            Some(Objection::Hindered(hindrance.clone()))
        } else if test.outcome == TestOutcome::NotLoaded {
            Some(Objection::NotLoaded)
        } else if !test.failed_by_assertion() {
            Some(Objection::NoAssertion)
        } else {
            self.most_fail.clone()
        }
    }
}

pub fn troubles(run: &Run) -> Flow<Vec<Trouble<'_>>> {
    let mentions = Mentions::of(run);
    let baseline = baseline::runs(run)?.into_iter();
    Ok(baseline.filter_map(|(check, base)| trouble(check, base, &mentions)).collect())
}

pub fn trouble<'a>(
    check: &'a Check,
    base: &'a Checked,
    mentions: &Mentions,
) -> Option<Trouble<'a>> {
    if is_red_without_ids(&base.run) {
        let objection = base.hindrance(None).cloned().map_or(Objection::NoIds, Objection::Hindered);
        let trouble = Trouble { check, base, objection, tests: Vec::new() };
        let can_go_on = old_findings::can_judge(check, base) || is_set_aside(check, base);
        return Some(trouble).filter(|_| !can_go_on);
    }
    let objections = Objections::of(base, mentions);
    let is_whole = base.run.tests.as_ref().is_some_and(|tests| tests.complete);
    let cut_short = (!is_whole).then_some(Objection::CutShort);
    let mut found: Vec<(Objection, &TestResult)> = base
        .run
        .failures()
        .filter(|test| !mentions.names(test) && !mentions.knows(&test.id))
        .filter_map(|test| Some((objections.to(test).or(cut_short.clone())?, test)))
        .collect();
    found.sort_by(|(a, _), (b, _)| a.cmp(b));
    let objection = found.first()?.0.clone();
    Some(Trouble { check, base, objection, tests: found.into_iter().map(|(_, it)| it).collect() })
}

/// A linter that nobody asked for is no reason to stop, if it cannot judge the change.
pub fn is_set_aside(check: &Check, base: &Checked) -> bool {
    check.kind == Some(CheckKind::Suggested)
        && is_red_without_ids(&base.run)
        && !old_findings::can_judge(check, base)
}

pub fn is_red_without_ids(run: &CheckRun) -> bool {
    !run.exit.success() && run.failures().next().is_none() && !has_no_tests_yet(run)
}

/// Some runners exit non-zero only to say that.
pub fn has_no_tests_yet(run: &CheckRun) -> bool {
    run.tests.as_ref().is_some_and(|tests| tests.complete && tests.results.is_empty())
}

pub fn is_accepted(run: &Run) -> bool {
    run.answers(Topic::RedBaseline).any(|(_, answer)| answer.choice == Choice::Accept)
}

/// The cause is often the machine's, so until it is accepted, `resume` looks at the base again.
pub fn is_unaccepted(run: &Run) -> bool {
    !is_accepted(run) && troubles(run).is_ok_and(|troubles| !troubles.is_empty())
}

/// The ids that the answer `known` would cover.
pub fn ids(run: &Run) -> Vec<String> {
    let tests = troubles(run).unwrap_or_default().into_iter().flat_map(|trouble| trouble.tests);
    tests.map(|test| test.id.clone()).collect()
}

/// The topic's choices, without `known` where it would cover nothing.
pub fn choices(run: &Run, topic: Topic) -> Vec<Choice> {
    let offered = topic.choices().iter().copied();
    offered.filter(|choice| *choice != Choice::Known || !ids(run).is_empty()).collect()
}

impl Trouble<'_> {
    /// The lines that show the cause. They may hold local paths, so they are never published.
    pub fn excerpt(&self) -> String {
        let own = self.tests.first().map(|test| &test.message).filter(|text| !text.is_empty());
        clip(own.unwrap_or(&self.base.run.output).trim(), QUOTED_OUTPUT).into_owned()
    }
}

impl fmt::Display for Trouble<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let who = match &self.tests[..] {
            [] => "it".to_owned(),
            [only] => one_line(&only.id, 200),
            [first, more @ ..] => format!("{} (and {} more)", one_line(&first.id, 200), more.len()),
        };
        write!(f, "`{}` fails on the base ({}): ", self.check.run, self.base.run.exit)?;
        match &self.objection {
            Objection::Hindered(hindrance) => write!(f, "{who} {hindrance}"),
            Objection::NotLoaded => write!(
                f,
                "{who} does not load. Install what it needs with `setup` in devgate.toml, or list \
                 it in `known_failures`"
            ),
            Objection::NoAssertion => write!(
                f,
                "{who} fails before any assertion of its own, or in a loop without showing for which \
                 input. Give it what it needs with `setup`, \
                 `copy` or `[services]` in devgate.toml, or list it in `known_failures`"
            ),
            Objection::MostFail { failing, of } => write!(
                f,
                "{failing} of {of} tests fail. Give them what they need with `setup`, `copy` or \
                 `[services]` in devgate.toml, or list them in `known_failures`"
            ),
            Objection::CutShort => write!(
                f,
                "{who} keeps the rest from running. Let the check go on after a failure, under \
                 `[checks]` in devgate.toml"
            ),
            Objection::NoIds => f.write_str(
                "it names no failing test or finding, so a new failure would not show. Repair it, \
                 or correct `setup` or `[checks]` in devgate.toml",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use devgate_model::check::{Exit, Failure, TestRun};

    use super::*;

    /// `.` passes, `a` fails at an assertion, `e` with an error, and `n` does not load.
    fn suite(shape: &str) -> Checked {
        let result = |(index, sign): (usize, char)| {
            let outcome = match sign {
                '.' => TestOutcome::Passed,
                'n' => TestOutcome::NotLoaded,
                _ => TestOutcome::Failed,
            };
            let failures = vec![Failure { asserted: sign == 'a', ..Failure::default() }];
            let name = format!("test_{index}");
            TestResult { failures, ..TestResult::new(name.clone(), None, vec![name], outcome) }
        };
        let exit = Exit::Code(shape.contains(|sign| sign != '.').into());
        let mut run = CheckRun::new(exit, String::new(), "".into());
        run.tests = Some(TestRun {
            complete: true,
            results: shape.chars().enumerate().map(result).collect(),
        });
        Checked::new(run)
    }

    fn objection(base: &Checked, request: &str, known: &str) -> Option<Objection> {
        let mentions = Mentions { request: request.into(), known: &[known.into()] };
        trouble(&Check::new("test", "run"), base, &mentions).map(|trouble| trouble.objection)
    }

    #[test]
    fn which_red_bases_can_judge() {
        let table = [
            ("..", "", "", None),
            ("a.", "", "", None),
            ("aa.", "", "", Some(Objection::MostFail { failing: 2, of: 3 })),
            ("aa.", "mend test_0", "", None),
            ("e..", "", "", Some(Objection::NoAssertion)),
            ("e..", "mend test_0.", "", None),
            ("e..", "mend test_01", "", Some(Objection::NoAssertion)),
            ("en...", "", "", Some(Objection::NotLoaded)),
            ("en...", "", "test_1", Some(Objection::NoAssertion)),
            ("en...", "", "test_*", None),
        ];
        for (shape, request, known, expected) in table {
            assert_eq!(objection(&suite(shape), request, known), expected, "{shape} {request}");
        }
    }

    #[test]
    fn an_assertion_is_no_excuse_if_devgate_may_be_the_cause_or_the_rest_did_not_run() {
        let mut base = suite("a..");
        let absent = Hindrance::Absent(".env".into());
        base.hindrances = vec![(Some("test_2".into()), absent.clone())];
        assert_eq!(objection(&base, "", ""), None);
        base.run.tests.as_mut().unwrap().complete = false;
        assert_eq!(objection(&base, "", ""), Some(Objection::CutShort));
        base.hindrances = vec![(Some("test_0".into()), absent.clone())];
        assert_eq!(objection(&base, "", ""), Some(Objection::Hindered(absent)));
        base.run.tests = None;
        assert_eq!(objection(&base, "", ""), Some(Objection::NoIds));
    }

    #[test]
    fn a_known_id_may_hold_stars() {
        let table = [
            ("a.py::*", "a.py::t[1]", true),
            ("a.py::t", "a.py::t[1]", true),
            ("a.py::t[1]", "a.py::t[1]", true),
            ("*net*", "a.py::network", true),
            ("a.py::t", "a.py::t2", false),
            ("a*a", "a", false),
            ("", "a", false),
        ];
        for (pattern, id, expected) in table {
            assert_eq!(matches(pattern, id), expected, "{pattern} {id}");
        }
    }
}
