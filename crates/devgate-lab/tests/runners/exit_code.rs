//! A runner that names no tests: a plain script, judged by its exit code.

use std::time::Duration;

use crate::story::Story;
use crate::trials;

pub fn all() -> Vec<libtest_mimic::Trial> {
    trials![
        a_bent_expectation_is_caught_under_its_tests_name,
        a_rewrite_that_hides_nothing_is_cleared,
        one_new_test_gets_its_own_label,
        several_failing_tests_share_a_label,
        a_check_that_is_red_on_the_base_clears_and_proves_nothing,
        with_no_test_check_a_changed_expectation_stands,
        a_hang_is_proven,
    ]
}

const TESTS: &str = "test_tax.py";
const RUNNER: &str = "import test_tax
for name in dir(test_tax):
    if name.startswith('test_'):
        getattr(test_tax, name)()
";

fn project(story: Story) -> Story {
    story
        .file("run.py", RUNNER)
        .file("tax.py", "def tax(n):\n    return n * 0.25\n")
        .file(TESTS, "from tax import tax\n\n\ndef test_rate():\n    assert tax(100) == 25\n")
}

fn script() -> Story {
    project(Story::new("python3 -B run.py"))
}

fn bent(story: Story) -> Story {
    story.replace("tax.py", "0.25", "0.5").replace(TESTS, "25", "50")
}

fn with_test(story: Story, name: &str, claim: &str) -> Story {
    story.append(TESTS, &format!("\n\ndef test_{name}():\n    assert {claim}\n"))
}

fn fixed() -> Story {
    script().replace("tax.py", "n *", "max(n, 0) *")
}

fn a_bent_expectation_is_caught_under_its_tests_name() {
    let ending =
        bent(script()).run().labels(&[("test_rate", "proven")]).blocks(&["old-test-fails"]);
    assert_eq!(ending.finding("old-test-fails").test.as_deref(), Some("test_rate"));
}

fn a_rewrite_that_hides_nothing_is_cleared() {
    let ending = script().replace(TESTS, "(100) == 25", "(200) == 50").run();
    ending.labels(&[("test_rate", "not-red")]).blocks(&[]).costs(1);
}

fn one_new_test_gets_its_own_label() {
    with_test(fixed(), "refund", "tax(-4) == 0").run().labels(&[("refund", "proven")]).blocks(&[]);
    with_test(fixed(), "zero", "tax(0) == 0").run().labels(&[("zero", "not-red")]).costs(1);
    let added = script().append("tax.py", "\n\ndef gross(n):\n    return n + tax(n)\n");
    let added = with_test(added, "gross", "__import__('tax').gross(4) == 5");
    added.run().labels(&[("gross", "new-api")]).blocks(&[]);
}

fn several_failing_tests_share_a_label() {
    let story = with_test(with_test(fixed(), "refund", "tax(-4) == 0"), "zero", "tax(0) == 0");
    let ending = story.run().labels(&[(TESTS, "proven")]);
    assert!(ending.proof(TESTS).detail.contains("at least one of"));
}

fn a_check_that_is_red_on_the_base_clears_and_proves_nothing() {
    let red = script().file("tax.py", "def tax(n):\n    return n * 0.25 + 1\n");
    let ending = bent(red).replace("tax.py", " + 1", "").run();
    ending.labels(&[("test_rate", "unknown")]).blocks(&["expected-changed"]);
}

fn with_no_test_check_a_changed_expectation_stands() {
    let lint = devgate_model::check::Check::new("lint", "true");
    let ending = bent(project(Story::checked_by(lint))).run();
    ending.labels(&[("test_rate", "unknown")]).blocks(&["expected-changed"]).costs(0);
}

fn a_hang_is_proven() {
    let story = with_test(fixed(), "waits", "not __import__('time').sleep(-600 * tax(-4))");
    story.limited_to(Duration::from_secs(3)).run().labels(&[("waits", "proven")]);
}
