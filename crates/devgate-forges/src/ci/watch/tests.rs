use CiState::*;

use super::*;

type Checks<'a> = &'a [(&'a str, CiState)];

fn checks(named: Checks) -> Vec<CiCheck> {
    named.iter().map(|&(name, state)| CiCheck::new(name, state)).collect()
}

#[derive(Default)]
struct Story {
    config: CiConfig,
    left_draft: bool,
    conflicts: bool,
    expected: Expected,
}

impl Story {
    fn with_ci() -> Self {
        Self { config: CiConfig::Runs, ..Self::default() }
    }

    /// Polls each second for ten minutes, and gives the CI line without its fixed parts.
    fn polls(&self, poll: impl Fn(u64) -> Poll) -> String {
        let commit: Commit = "a".repeat(40).parse().unwrap();
        let (base, timeout) = (commit.clone(), Duration::from_secs(600));
        let Self { config, left_draft, .. } = *self;
        let wait = CiWait { pr: 1, commit, base, previous_head: None, config, left_draft, timeout };
        let mut watch = Watch::new(&wait);
        let result = (0..=600).find_map(|second| {
            match watch.observe(Duration::from_secs(second), poll(second)) {
                Step::Done(result) => Some(result),
                Step::Wait(_) => None,
            }
        });
        let line = devgate_formats::ci::line(&result.expect("the wait ends"));
        ["CI ", " pr=1 head=aaaaaaa", " failing=-", " pending=-"]
            .iter()
            .fold(line, |l, part| l.replacen(part, "", 1))
    }

    fn seen(&self, named: Checks) -> Poll {
        Poll::Seen {
            checks: checks(named),
            conflicts: self.conflicts,
            expected: self.expected.clone(),
        }
    }

    /// Each set of checks holds from its second on.
    fn sees(&self, timeline: &[(u64, Checks)]) -> String {
        self.polls(|now| {
            self.seen(timeline.iter().rfind(|(from, _)| *from <= now).map_or(&[], |step| step.1))
        })
    }
}

#[test]
fn a_repository_with_no_sign_of_ci_waits_for_nothing() {
    assert_eq!(Story::default().sees(&[]), "NO_CI waited=0");
}

#[test]
fn any_sign_of_ci_makes_an_empty_list_a_wait() {
    let on_base = Expected { base_has_checks: true, ..Expected::default() };
    let on_previous_head = Expected { earlier: checks(&[("test", Passed)]), ..Expected::default() };
    let stories =
        [on_base, on_previous_head].map(|expected| Story { expected, ..Story::default() });
    for story in stories.iter().chain([&Story::with_ci()]) {
        assert_eq!(story.sees(&[(3, &[("test", Failed)])]), "FAILING failing=test waited=3");
        assert_eq!(story.sees(&[]), "INDETERMINATE waited=90 reason=did-not-run");
    }
}

#[test]
fn one_quick_bot_is_not_the_whole_ci() {
    let bot = ("bot", Passed);
    let late = Story::with_ci().sees(&[
        (1, &[bot]),
        (25, &[bot, ("test", Pending)]),
        (200, &[bot, ("test", Failed)]),
    ]);
    assert_eq!(late, "FAILING failing=test waited=200");
    assert_eq!(
        Story::with_ci().sees(&[(1, &[bot]), (20, &[bot, ("lint", Passed)])]),
        "PASSING waited=50"
    );
}

#[test]
fn the_quiet_wait_is_dropped_once_the_earlier_checks_have_all_reported() {
    let mut story = Story::with_ci();
    story.expected.earlier = checks(&[("test", Failed), ("test", Passed)]);
    assert_eq!(
        story.sees(&[(1, &[("test", Passed)]), (7, &[("test", Passed); 2])]),
        "PASSING waited=7"
    );
}

#[test]
fn a_required_check_is_awaited_to_the_deadline() {
    let mut story = Story::default();
    story.expected.required = vec!["ci*".into(), "test [a]".into()];
    assert_eq!(story.sees(&[(0, &[("test [a]", Passed)])]), "PENDING pending=ci_ waited=600");
    assert_eq!(
        story.sees(&[(300, &[("test [a]", Passed), ("ci / x", Passed)])]),
        "PASSING waited=330"
    );
    assert_eq!(story.sees(&[]), "INDETERMINATE waited=600 reason=did-not-run");
}

#[test]
fn skipped_checks_alone_are_no_verdict() {
    let skipped = ("deploy", Skipped);
    assert_eq!(
        Story::with_ci().sees(&[(0, &[skipped])]),
        "INDETERMINATE waited=30 reason=unrecognised-bucket"
    );
    assert_eq!(
        Story::with_ci().sees(&[(0, &[skipped]), (5, &[skipped, ("test", Passed)])]),
        "PASSING waited=35"
    );
}

#[test]
fn what_a_draft_skipped_is_waited_for_once_it_is_lifted() {
    let (bot, skipped) = (("bot", Passed), ("test", Skipped));
    let mut story = Story { left_draft: true, ..Story::with_ci() };
    story.expected.earlier = checks(&[bot, ("test", Failed)]);
    for (late, line) in [(Failed, "FAILING failing=test waited=9"), (Passed, "PASSING waited=9")] {
        assert_eq!(story.sees(&[(0, &[bot, skipped]), (9, &[bot, ("test", late)])]), line);
    }
}

#[test]
fn a_cancelled_run_leaves_time_for_the_one_that_replaces_it() {
    let (story, cancelled) = (Story::with_ci(), [("test", Cancelled)]);
    assert_eq!(story.sees(&[(0, &cancelled), (5, &[("test", Passed)])]), "PASSING waited=30");
    assert_eq!(story.sees(&[(0, &cancelled)]), "FAILING failing=test waited=30");
}

#[test]
fn awaiting_approval_ends_at_once() {
    let line = Story::with_ci().sees(&[(0, &[("bot", Pending), ("test", AwaitingApproval)])]);
    assert_eq!(line, "INDETERMINATE waited=0 reason=awaiting-approval");
}

#[test]
fn a_bot_does_not_make_a_conflicting_pull_request_green() {
    let story = Story { conflicts: true, ..Story::with_ci() };
    for timeline in [&[][..], &[(0, &[("bot", Passed)][..])]] {
        assert_eq!(story.sees(timeline), "INDETERMINATE waited=30 reason=conflict");
    }
}

#[test]
fn another_head_is_lag_at_first_and_a_push_later() {
    let story = Story::with_ci();
    let other = || Poll::OtherHead("b".repeat(40).parse().unwrap());
    assert_eq!(story.polls(|_| other()), "INDETERMINATE waited=90 reason=head-mismatch");
    assert_eq!(
        story.polls(|now| if now < 5 { other() } else { story.seen(&[("a", Passed)]) }),
        "PASSING waited=35"
    );
    let pushed_over =
        story.polls(|now| if now < 5 { story.seen(&[("a", Pending)]) } else { other() });
    assert_eq!(pushed_over, "INDETERMINATE waited=5 reason=head-mismatch");
}

#[test]
fn only_three_failed_polls_in_a_row_end_the_wait() {
    let story = Story::with_ci();
    assert_eq!(story.polls(|_| Poll::Failed), "INDETERMINATE waited=2 reason=gh-failed");
    let flaky =
        story.polls(|now| if now % 3 == 1 { story.seen(&[("a", Pending)]) } else { Poll::Failed });
    assert_eq!(flaky, "INDETERMINATE waited=600 reason=deadline");
    assert_eq!(story.polls(|_| Poll::NoPr), "NO_PR waited=0");
    assert_eq!(
        story.sees(&[(0, &[("a", Passed); 1001])]),
        "INDETERMINATE waited=0 reason=unparseable"
    );
}
