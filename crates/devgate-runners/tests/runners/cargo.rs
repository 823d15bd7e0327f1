use devgate_model::check::{Check, Exit};
use devgate_runners::Selection;

use crate::project::{Project, file};

crate::trials!(
    only_an_assertion_in_a_test_is_its_own,
    cargo_test_gives_each_outcome,
    a_test_that_exits_leaves_the_run_incomplete,
    a_compile_error_names_its_line,
    output_of_a_tests_children_is_not_a_result,
    workspace_members_have_their_own_ids,
    trees_do_not_share_a_target_folder;
    nextest_gives_the_same_ids
);

const LIBRARY: &str = r#"
/// ```
/// assert_eq!(shop::one(), 1);
/// ```
/// ```
/// assert_eq!(shop::one(), 2);
/// ```
pub fn one() -> u8 { 1 }
#[cfg(test)]
mod tests {
    #[test] fn wrong() { assert_eq!(super::one(), 2); }
    #[test] #[should_panic] fn wrong_too() { panic!() }
    #[test] #[ignore = "slow"] fn later() {}
}
"#;
const RESULTS: &[&str] = &[
    "Failed src/lib.rs::tests::wrong",
    "Passed src/lib.rs::tests::wrong_too",
    "Skipped src/lib.rs::tests::later",
    "Passed tests/api.rs::works",
    "Passed src/lib.rs - one (doctest)",
    "Failed src/lib.rs - one (doctest) #2",
];

fn manifest(name: &str) -> String {
    format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n")
}

fn library(source: &str) -> Project {
    Project::new(&[("Cargo.toml", &manifest("shop")), ("src/lib.rs", source)])
}

fn shop() -> Project {
    let project = library(LIBRARY);
    project.write("tests/api.rs", "#[test] fn works() {}");
    project
}

fn cargo_test_gives_each_outcome() {
    let project = shop();
    let run = project.run("sh -c 'CARGO_TERM_COLOR=always cargo test -q'");
    let id = "src/lib.rs::tests::wrong";
    run.completes(RESULTS).places(id, "src/lib.rs", &["tests", "wrong"], "left: 1");
    project.keeps_going_after("cargo test --lib");
    project.narrowed("cargo test", run.only(id)).completes(&RESULTS[..1]);
    project.narrowed("cargo test -v --all-targets", file("tests/api.rs")).completes(&RESULTS[3..4]);
    project.run("cargo test --tests -- --nocapture --test-threads=1").completes(&RESULTS[..4]);
    project.run("cargo test nothing").completes(&[]);
    assert_eq!(project.run("cargo test --no-run && cargo build").0.tests, None);
}

fn a_test_that_exits_leaves_the_run_incomplete() {
    let project = library("#[test] fn a() {} #[test] fn b() { std::process::exit(0) }");
    let run = project.run("cargo test --lib -- --test-threads=1");
    assert_eq!(run.is_cut_short(&["Passed src/lib.rs::a"]).0.exit, Exit::Code(0));
}

fn a_compile_error_names_its_line() {
    let project = library("#[test]\nfn a() {\n    assert_eq!(nothing(), 1);\n}");
    let run = project.run("cargo test");
    let message = "src/lib.rs:3:16: error[E0425]: cannot find function `nothing`";
    run.is_cut_short(&["NotLoaded src/lib.rs"]).places("src/lib.rs", "src/lib.rs", &[], message);
    assert!(run.0.output.contains("--> src/lib.rs:3:16"), "{}", run.0.output);
}

fn output_of_a_tests_children_is_not_a_result() {
    let project = library(
        r#"const RUN: &str = "\nrunning 1 test\ntest x ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored;\n";
        fn say(text: &str) { std::process::Command::new("printf").arg(text).status().unwrap(); }
        #[test] fn a() { say("FAILED maybe") }
        #[test] fn b() { say(RUN) }
        #[test] fn c() { say("ok\n"); panic!("{RUN}") }"#,
    );
    let results = ["Passed src/lib.rs::a", "Passed src/lib.rs::b", "Failed src/lib.rs::c"];
    project.run("cargo test --lib -- --test-threads=1").completes(&results);
}

fn workspace_members_have_their_own_ids() {
    let project = Project::new(&[(
        "rust/Cargo.toml",
        "[workspace]\nmembers = [\"a\", \"b\"]\nresolver = \"3\"",
    )]);
    for name in ["a", "b"] {
        project.write(format!("rust/{name}/Cargo.toml"), &manifest(name));
        project.write(format!("rust/{name}/src/main.rs"), "fn main() {} #[test] fn it() {}");
    }
    let check = Check { dir: Some("rust".into()), ..Check::new("test", "cargo test") };
    let results = ["Passed rust/a/src/main.rs::it", "Passed rust/b/src/main.rs::it"];
    project.check(&check, Selection::All).completes(&results);
    project.check(&check, file("rust/b/src/main.rs")).completes(&results[1..]);
    project.write("rust/b/src/main.rs", "fn main() { nothing() }");
    let root = "rust/b/src/main.rs";
    project.check(&check, Selection::All).places(root, root, &[], "rust/b/src/main.rs:1:13");
}

fn trees_do_not_share_a_target_folder() {
    let shared = tempfile::tempdir().unwrap();
    let projects = [("true", "Passed"), ("false", "Failed")].map(|(value, outcome)| {
        (library(&format!("#[test] fn it() {{ assert!({value}) }}")), outcome)
    });
    for (mut project, outcome) in projects {
        project.bench.launcher = project.bench.launcher.env("CARGO_TARGET_DIR", shared.path());
        project.run("cargo test --lib").completes(&[&format!("{outcome} src/lib.rs::it")]);
    }
}

fn nextest_gives_the_same_ids() {
    let project = shop();
    let run = project.run("cargo nextest run");
    let id = "src/lib.rs::tests::wrong";
    run.completes(&RESULTS[..4]).places(id, "src/lib.rs", &["tests", "wrong"], "left: 1");
    project.narrowed("cargo nextest run", run.only(id)).completes(&RESULTS[..1]);
    project.write("tests/api.rs", "#[test] fn works() { nothing() }");
    project.run("cargo nextest run").is_cut_short(&["NotLoaded tests/api.rs"]);
}

fn only_an_assertion_in_a_test_is_its_own() {
    let source = r#"
pub fn half(n: u8) -> u8 {
    assert!(n % 2 == 0);
    n / 2
}
#[cfg(test)]
mod tests {
    #[test]
    fn wrong() {
        assert!(super::half(4) == 3, "not three");
    }
    #[test]
    fn odd() {
        assert_eq!(super::half(3), 1);
    }
    #[test]
    fn reads() {
        std::fs::read(".env").unwrap();
    }
}"#;
    let manifest = "[package]\nname = 'half'\nedition = '2021'";
    let project = Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", source)]);
    let all = ["wrong", "odd", "reads"].map(|name| format!("Failed src/lib.rs::tests::{name}"));
    project
        .run("cargo test --lib")
        .blames("src/lib.rs::tests::wrong", &[r#"assert!(super::half(4) == 3, "not three");"#])
        .blames("src/lib.rs::tests::odd", &["error"])
        .blames("src/lib.rs::tests::reads", &["error"]);
    project.lists("cargo test --lib", &all.each_ref().map(String::as_str));
}
