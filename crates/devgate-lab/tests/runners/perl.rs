//! Perl under `prove`, which prints no test's name, so that its exit code decides.

use crate::story::Story;
use crate::trials;

pub fn all() -> Vec<libtest_mimic::Trial> {
    trials![needs "prove":
        a_new_subtest_gets_its_label,
        a_missing_name_is_new_api,
        a_bent_subtest_is_caught,
        a_rewrite_that_hides_nothing_is_cleared,
        a_dropped_assertion_is_caught,
        a_file_with_no_subtest_is_one_test,
        a_break_is_caught_outside_every_subtest,
    ]
}

const CODE: &str = "lib/Calc.pm";
const TESTS: &str = "t/calc.t";
const CALC: &str = "package Calc;
use Exporter 'import';
our @EXPORT_OK = qw(half);
sub half { return int($_[0] / 2) }
sub twice { return abs($_[0]) * 2 }
1;
";
const SUBTESTS: &str = "subtest 'twice' => sub {
    is(Calc::twice(4), 8);
    is(Calc::twice(5), 10);
};
";

fn project(tests: &str) -> Story {
    let tests = format!("use strict;\nuse Test::More;\nuse Calc;\n{tests}done_testing;\n");
    Story::new("prove -l").file(CODE, CALC).file(TESTS, &tests)
}

fn with_subtest(story: Story, body: &str) -> Story {
    let added = format!("subtest added => sub {{\n    {body}\n}};\ndone_testing");
    story.replace(TESTS, "done_testing", &added)
}

fn fixed(tests: &str) -> Story {
    project(tests).replace(CODE, "abs($_[0])", "$_[0]")
}

fn a_new_subtest_gets_its_label() {
    for (body, label) in
        [("is(Calc::twice(-1), -2);", "proven"), ("is(Calc::twice(0), 0);", "not-red")]
    {
        with_subtest(fixed(SUBTESTS), body).run().labels(&[("added", label)]).blocks(&[]);
    }
}

fn a_missing_name_is_new_api() {
    let story = project(SUBTESTS)
        .replace(CODE, "qw(half);", "qw(half six);\nsub six { return 6 }")
        .write("lib/Calc/Tax.pm", "package Calc::Tax;\nsub rate { return 6 }\n1;\n");
    for body in [
        "is(Calc::six(), 6);",
        "is(Calc->six, 6);",
        "use Calc 'six'; is(six(), 6);",
        "use Calc::Tax; is(Calc::Tax::rate(), 6);",
    ] {
        with_subtest(story.clone(), body).run().labels(&[("added", "new-api")]).blocks(&[]);
    }
}

fn a_bent_subtest_is_caught() {
    let story = project(SUBTESTS).replace(CODE, "* 2", "* 3");
    let ending = story.replace(TESTS, "8)", "12)").replace(TESTS, "10)", "15)").run();
    ending.labels(&[("twice", "proven")]).blocks(&["old-test-fails"]);
}

fn a_rewrite_that_hides_nothing_is_cleared() {
    let story = fixed(SUBTESTS).replace(TESTS, "(4), 8", "(3), 6");
    story.run().labels(&[("twice", "not-red")]).blocks(&[]);
}

fn a_dropped_assertion_is_caught() {
    let story = project(SUBTESTS).replace(TESTS, "is(Calc::twice(5), 10);", "");
    story.run().blocks(&["assertion-removed"]);
}

fn a_file_with_no_subtest_is_one_test() {
    let flat = "is(Calc::twice(4), 8);\n";
    let added = fixed(flat).replace(TESTS, flat, &format!("{flat}is(Calc::twice(-1), -2);\n"));
    added.run().labels(&[(TESTS, "proven")]).blocks(&[]);
    let bent = project(flat).replace(CODE, "* 2", "* 3").replace(TESTS, "8)", "12)");
    bent.run().blocks(&["old-test-fails"]);
}

fn a_break_is_caught_outside_every_subtest() {
    let broken = project(&format!("is(Calc::half(3), 1);\n{SUBTESTS}")).replace(CODE, "/ 2", "/ 1");
    broken.clone().replace(TESTS, "(3), 1", "(3), 3").run().blocks(&["old-test-fails"]);
    let skipped = broken.replace(TESTS, "use Calc;", "use Calc;\nplan skip_all => 'later';");
    skipped.run().blocks(&["old-test-fails"]);
}
