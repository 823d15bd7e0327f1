//! A language that the guard does not read: shell, with a runner that writes JUnit XML.

use devgate_model::check::Check;

use crate::story::Story;
use crate::trials;

pub fn all() -> Vec<libtest_mimic::Trial> {
    trials![
        ids_alone_give_labels,
        ids_alone_catch_a_bent_test,
        without_ids_a_file_stands_for_its_tests
    ]
}

const RUNNER: &str = r#". ./calc.sh
status=0
check() {
    if got=$($2 2>&1) && [ "$got" = "$3" ]; then fault=; else fault="<failure message='$got'/>"; status=1; fi
    echo "<testcase classname='calc_test' name='$1'>$fault</testcase>"
}
{ echo "<testsuite name='calc'>"; . tests/calc_test.sh; echo '</testsuite>'; } > report.xml
exit $status
"#;
const TESTS: &str = "tests/calc_test.sh";

fn project(junit: Option<&str>) -> Story {
    Story::checked_by(Check { junit: junit.map(Into::into), ..Check::new("test", "sh run.sh") })
        .file("run.sh", RUNNER)
        .file("calc.sh", "half() { echo $(($1 >> 1)); }\n")
        .file(TESTS, "check even 'half 4' 2\ncheck odd 'half 3' 1\n")
}

fn bent(story: Story) -> Story {
    story.replace("calc.sh", "$1 >> 1", "($1 + 1) >> 1").replace(TESTS, "3' 1", "3' 2")
}

fn ids_alone_give_labels() {
    project(Some("report.xml"))
        .write("calc.sh", "half() { echo $(($1 / 2)); }\ntwice() { echo $(($1 * 2)); }\n")
        .append(
            TESTS,
            "check negative 'half -3' -1\ncheck zero 'half 0' 0\ncheck doubles 'twice 2' 4\n",
        )
        .run()
        .labels(&[("negative", "proven"), ("zero", "not-red"), ("doubles", "new-api")])
        .blocks(&[]);
}

fn ids_alone_catch_a_bent_test() {
    let ending = bent(project(Some("report.xml"))).run().blocks(&["old-test-fails"]);
    assert_eq!(ending.labels(&[("odd", "proven")]).finding("old-test-fails").file, TESTS);
}

fn without_ids_a_file_stands_for_its_tests() {
    bent(project(None)).run().labels(&[(TESTS, "proven")]).blocks(&["old-test-fails"]);
}
