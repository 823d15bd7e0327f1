use std::time::Duration;

use devgate_lang::paths::build_folders;
use devgate_model::check::{Check, Exit};
use devgate_runners::Selection;

use crate::project::{Project, Run, block_on};

crate::trials!(
    a_plain_command_has_an_exit_code_and_a_log_of_its_own,
    a_checks_two_streams_keep_their_order,
    a_check_cannot_write_to_the_checkout,
    a_version_manager_finds_the_real_tool,
    a_failure_amid_noise_is_kept,
    a_timeout_is_never_complete,
    tests_are_counted_while_they_run,
    any_runner_that_prints_tap_has_ids,
    a_test_that_passes_the_second_time_is_flaky,
    a_test_that_a_neighbour_breaks_is_not_flaky,
    an_old_failure_hides_no_later_step,
    a_suite_that_never_loads_is_not_complete,
    a_clean_spares_builds_but_not_mavens_class_path,
    gradle_is_kept_from_the_users_daemon,
    junit_reports_are_read_only_when_new,
    surefire_and_gradle_reports_need_no_setting,
    an_old_failure_hides_no_later_maven_module;
    a_report_does_not_repeat_an_adapters_tests
);

fn a_plain_command_has_an_exit_code_and_a_log_of_its_own() {
    let project = Project::new(&[]);
    let [first, second] =
        ["printf '\\033[31mred\\n'; exit 3", "nothing-here"].map(|it| project.run(it).0);
    assert_eq!((first.exit, &*first.output, first.tests), (Exit::Code(3), "red\n", None));
    assert!(second.exit.could_not_start());
    assert!(fs_err::read_to_string(first.log).unwrap().contains("red"));

    let gone = Check { dir: Some("web".into()), ..Check::new("../lint", "true") };
    let run = project.check(&gone, Selection::All).0;
    assert!(!run.exit.success() && run.output.contains("no folder `web`"));
    assert_eq!(run.log.parent().unwrap(), project.bench.logs);
}

fn a_check_cannot_write_to_the_checkout() {
    let project = Project::new(&[]);
    assert!(project.run("touch here").0.exit.success());
    assert!(!project.run("touch ../checkout/there").0.exit.success());
}

fn a_version_manager_finds_the_real_tool() {
    let manager =
        "#!/bin/sh\nexec \"$(PATH=$(echo \"$PATH\" | sed 's/manager/none/') command -v node)\"";
    let mut project =
        Project::new(&[("manager/node", manager), ("system/node", "#!/bin/sh\necho real")]);
    let path = format!("{0}/manager:{0}/system:/usr/bin:/bin", project.bench.tree.display());
    project.bench.launcher = project.bench.launcher.env("PATH", path);
    let check = Check { timeout: Some(Duration::from_secs(20)), ..Check::new("lint", "node") };
    assert_eq!(project.check(&check, Selection::All).0.output, "real\n");
}

fn a_failure_amid_noise_is_kept() {
    let noise = "seq 60000 | sed 's/$/ requests handled with no error at all/'";
    let failure = "printf 'src/a.c:7: error: expected 3\\n  got \\377 4\\n'";
    let project = Project::new(&[]);
    let run = project.run(&format!("{noise}; {failure}; {noise}; echo the end")).0;
    assert!(fs_err::metadata(run.log).unwrap().len() > 5_000_000);
    assert!(run.output.len() <= 12_100, "{}", run.output.len());
    for kept in ["1 requests", "error: expected 3\n  got \u{fffd} 4", "the end"] {
        assert!(run.output.contains(kept), "{kept}: {}", run.output);
    }
}

fn suite(methods: &str) -> Project {
    let source = format!("import os, unittest\nclass T(unittest.TestCase):\n{methods}");
    Project::new(&[("test_x.py", &source)])
}

const UNITTEST: &str = "python3 -m unittest";

fn tests_are_counted_while_they_run() {
    let waits = "        while not os.path.exists('seen'): __import__('time').sleep(0.01)";
    let project = suite(&format!("    def test_a(self): pass\n    def test_b(self):\n{waits}"));
    let check = Check { timeout: Some(Duration::from_secs(60)), ..Check::new("test", UNITTEST) };
    let run = devgate_runners::with_progress(project.bench.run(&check, &Selection::All), |seen| {
        if seen.to_string() == "1 of 2 tests" {
            project.write("seen", "");
        }
    });
    let run = block_on(run).unwrap();
    assert!(run.exit.success() && !run.took.is_zero());
}

fn any_runner_that_prints_tap_has_ids() {
    let project = Project::new(&[(
        "tap",
        "printf '1..2\\nok 1 adds\\nnot ok 2 halves\\n# got 3\\n'; exit 1",
    )]);
    let all = ["Passed adds", "Failed halves"];
    project.run("sh tap").completes(&all).blames("halves", &["[halves got 3]"]);
    project.settled("true && sh tap").completes(&all);
    project.settled("sh tap && false").is_cut_short(&all);
}

fn a_timeout_is_never_complete() {
    let timeout = Some(Duration::from_secs(2));
    let check = Check { timeout, ..Check::new("test", "python3 -m unittest; sleep 60") };
    let run = suite("    pass").check(&check, Selection::All).0;
    assert_eq!(run.exit, Exit::TimedOut);
    assert!(run.tests.is_none_or(|tests| !tests.complete));
}

fn a_test_that_passes_the_second_time_is_flaky() {
    let project = suite(
        "    def test_old(self): print(file=open('runs', 'a'), flush=True); self.fail()\n    def test_race(self): assert os.path.getsize('runs') > 1",
    );
    project.settled(UNITTEST).completes(&["Failed test_x.T.test_old", "Flaky test_x.T.test_race"]);
    assert_eq!(fs_err::read(project.bench.tree.join("runs")).unwrap().len(), 2);
}

fn a_test_that_a_neighbour_breaks_is_not_flaky() {
    let project = suite(
        "    ok = True\n    def test_a(self): T.ok = False\n    def test_b(self): assert T.ok",
    );
    project.settled(UNITTEST).completes(&["Passed test_x.T.test_a", "Failed test_x.T.test_b"]);
}

fn an_old_failure_hides_no_later_step() {
    let project = suite("    def test_old(self): self.fail()");
    project.write("later.py", "import test_x\nclass U(test_x.T): pass");
    let old = "Failed test_x.T.test_old";
    project.keeps_going_after(UNITTEST);
    let run = project.settled(&format!("{UNITTEST} && {UNITTEST} later"));
    run.completes(&[old, "Failed later.U.test_old"]);
    project.settled(&format!("{UNITTEST} && false")).is_cut_short(&[old]);
}

const REPORT: &str = r#"<?xml version="1.0"?>
<testsuite name="shop.CartTest" tests="4">
  <testcase classname="shop.CartTest" name="adds(int)[1]"/>
  <testcase classname="shop.CartTest$Empty" name="total()">
    <error type="java.lang.NullPointerException" message="no &quot;cart&quot;">at shop.Cart</error>
  </testcase>
  <testcase classname="shop.CartTest" name="later"><skipped/></testcase>
  <testcase classname="shop.CartTest" name="race"><flakyFailure message="late"/></testcase>
</testsuite>"#;
const REPORTED: &[&str] = &[
    "Passed shop.CartTest.adds(int)[1]",
    "Failed shop.CartTest$Empty.total()",
    "Skipped shop.CartTest.later",
    "Flaky shop.CartTest.race",
];

fn with_junit(project: &Project, command: &str) -> Run {
    let check = Check { junit: Some("out/*.xml".into()), ..Check::new("test", command) };
    project.check(&check, Selection::All)
}

fn junit_reports_are_read_only_when_new() {
    let project = Project::new(&[("report", REPORT), ("out/old.xml", REPORT)]);
    with_junit(&project, "cp -p report out/new.xml").completes(REPORTED);
    with_junit(&project, "cp report out/new.xml").blames("shop.CartTest$Empty.total()", &["error"]);
    with_junit(&project, "true").is_cut_short(&[]);
    with_junit(&project, "head -c 200 report > out/new.xml").is_cut_short(&[]);
    with_junit(&project, "sed s/4/5/ report > out/new.xml").is_cut_short(REPORTED);
}

fn surefire_and_gradle_reports_need_no_setting() {
    let source = "cart/src/test/java/shop/CartTest.java";
    let project = Project::new(&[("report", REPORT), ("pom.xml", ""), (source, "")]);
    for folder in ["cart/target/surefire-reports", "cart/build/test-results/test"] {
        let run = project.run(&format!("mkdir -p {folder} && cp report {folder}/TEST-a.xml"));
        let (path, message) = (["CartTest", "Empty", "total"], "NullPointerException: no \"cart\"");
        run.completes(REPORTED).places("shop.CartTest$Empty.total()", source, &path, message);
    }
    assert_eq!(project.run("true").0.tests, None);
}

fn a_report_does_not_repeat_an_adapters_tests() {
    let project = suite("    def test_a(self): pass").with_tool("py/bin/pytest");
    with_junit(&project, "pytest --junitxml=out/a.xml").completes(&["Passed test_x.py::T::test_a"]);
}

fn an_old_failure_hides_no_later_maven_module() {
    let first =
        "mkdir -p a/target/surefire-reports && cp report a/target/surefire-reports/TEST-a.xml";
    let goes_on = "echo \"$MAVEN_OPTS\" | grep -q maven.test.failure.ignore=true && touch went-on";
    let maven = format!("{first} && {goes_on}");
    let mut project = Project::new(&[("report", REPORT), ("pom.xml", ""), ("mvnw", &maven)]);
    project.bench.launcher = project.bench.launcher.env("MAVEN_OPTS", "-Xmx1g");
    assert!(!project.settled("./mvnw -B test").completes(REPORTED).0.exit.success());
    assert!(project.bench.tree.join("went-on").exists());
    project.write("mvnw", &format!("{first} && false"));
    project.settled("./mvnw -B test").is_cut_short(REPORTED);
}

fn a_suite_that_never_loads_is_not_complete() {
    let project = suite("    import not_installed");
    project.settled(UNITTEST).is_cut_short(&["NotLoaded test_x.py"]);
}

fn a_clean_spares_builds_but_not_mavens_class_path() {
    let folders = ["target/debug", "target/tmp", "a/target/classes", "a/target/test-classes"];
    let project = Project::new(&[]);
    folders.iter().for_each(|folder| project.write(format!("{folder}/file"), ""));
    let spared: String =
        build_folders(|_| true).iter().map(|pattern| format!(" -e '{pattern}'")).collect();
    assert!(project.run(&format!("git init -q && git clean -fdxq{spared}")).0.exit.success());
    let left = folders.map(|folder| project.bench.tree.join(folder).exists());
    assert_eq!(left, [true, true, false, false]);
}

fn gradle_is_kept_from_the_users_daemon() {
    let mut project = Project::new(&[]);
    project.bench.launcher = project.bench.launcher.env("GRADLE_OPTS", "-Xmx1g");
    let options = project.run("echo \"$GRADLE_OPTS\"").0.output;
    assert!(options.starts_with("-Xmx1g -Dorg.gradle.daemon=false"), "{options}");
}

fn a_checks_two_streams_keep_their_order() {
    let project = Project::new(&[]);
    let Run(run) = project.run("for n in $(seq 200); do echo out; echo err >&2; done");
    assert_eq!(fs_err::read_to_string(run.log).unwrap(), "out\nerr\n".repeat(200));
}
