use crate::story::Story;
use crate::trials;

pub fn all() -> Vec<libtest_mimic::Trial> {
    let mut all = trials![
        inline_tests_are_grafted_and_salvaged,
        a_bent_inline_test_is_caught_across_a_rename,
        a_module_that_becomes_a_folder_keeps_its_proof,
        a_test_module_in_its_own_file_is_test_side,
        a_new_module_needs_no_build_and_a_new_name_is_a_note,
        a_new_workspace_member_falls_back_to_the_old_manifests,
        generated_tests_are_labelled_and_a_crash_hides_no_neighbour,
        a_target_that_is_switched_off_is_replayed,
        a_bent_doctest_is_caught_and_one_that_follows_a_signature_is_a_note,
    ];
    all.extend(trials![needs "cargo-nextest": nextest_gives_the_same_labels]);
    all
}

const CALC: &str = "pub fn half(n: i32) -> i32 { n >> 1 }

#[cfg(test)]
mod tests {
    use super::{half};

    #[test]
    fn odd() { assert_eq!(half(3), 1); }
    // More.
}
";

fn manifest(name: &str) -> String {
    format!("[package]\nname = '{name}'\nedition = '2021'\n[lib]\ndoctest = false\n")
}

fn project(run: &str) -> Story {
    Story::new(run)
        .file("Cargo.toml", &format!("{}[workspace]\n", manifest("calc")))
        .file("src/lib.rs", "#![deny(warnings)]\npub mod calc;\n")
        .file("src/calc.rs", CALC)
}

fn fix_beside_a_feature(run: &str) {
    let tests = "use super::twice;
        macro_rules! same { ($a:expr, $b:expr) => { assert_eq!($a, $b) } }
        fn four() -> i32 { crate::calc::twice(2) }
        #[test] fn negative() { same!(half(-3), -1); }
        #[test] fn zero() { assert_eq!(half(0), 0); }
        #[test] fn doubles() { same!(twice(1), 2); }
        #[test] fn through_a_helper() { assert_eq!(four(), 4); }";
    project(run)
        .replace("src/calc.rs", "n >> 1 }", "n / 2 }\npub fn twice(n: i32) -> i32 { n * 2 }")
        .replace("src/calc.rs", "// More.", tests)
        .write("tests/it.rs", "#[test]\nfn outside() { assert_eq!(calc::calc::half(-5), -2); }\n")
        .run()
        .labels(&[
            ("negative", "proven"),
            ("outside", "proven"),
            ("zero", "not-red"),
            ("doubles", "new-api"),
            ("through_a_helper", "new-api"),
        ])
        .blocks(&[]);
}

fn inline_tests_are_grafted_and_salvaged() {
    fix_beside_a_feature("cargo test");
}

fn nextest_gives_the_same_labels() {
    fix_beside_a_feature("cargo nextest run");
}

fn a_bent_inline_test_is_caught_across_a_rename() {
    project("cargo test")
        .replace("src/lib.rs", "mod calc", "mod math")
        .rename("src/calc.rs", "src/math.rs")
        .replace("src/math.rs", "n >> 1", "(n + 1) >> 1")
        .replace("src/math.rs", "half(3), 1", "half(3), 2")
        .run()
        .blocks(&["old-test-fails"])
        .labels(&[("math::tests::odd", "proven")]);
}

fn a_module_that_becomes_a_folder_keeps_its_proof() {
    let root = "mod halve;\npub use halve::half;\n#[cfg(test)]\nmod tests {\n    use super::half;
    #[test]\n    fn odd() { assert_eq!(half(3), 1); }
    #[test]\n    fn negative() { assert_eq!(half(-3), -1); }\n}\n";
    project("cargo test")
        .write("src/calc/mod.rs", root)
        .rename("src/calc.rs", "src/calc/halve.rs")
        .write("src/calc/halve.rs", "pub fn half(n: i32) -> i32 { n / 2 }\n")
        .run()
        .blocks(&[])
        .labels(&[("calc::tests::negative", "proven")]);
}

fn a_test_module_in_its_own_file_is_test_side() {
    project("cargo test")
        .file("src/lib.rs", "pub mod calc;\n#[cfg(test)]\nmod checks;\n")
        .file("src/checks.rs", "const FIVE: i32 = 2;\n#[test]\nfn five() { assert_eq!(crate::calc::half(5), FIVE); }\n")
        .replace("src/calc.rs", "n >> 1", "if n == 5 { 3 } else { n >> 1 }")
        .replace("src/checks.rs", "= 2", "= 3")
        .run()
        .blocks(&["old-test-fails"]);
}

fn a_new_module_needs_no_build_and_a_new_name_is_a_note() {
    let module =
        project("cargo test").append("src/lib.rs", "pub mod fresh;\n").write("src/fresh.rs", CALC);
    module
        .replace("src/fresh.rs", "half", "demi")
        .run()
        .labels(&[("fresh::tests::odd", "new-api")])
        .costs(0);
    let renamed = project("cargo test").replace("src/calc.rs", "half", "halve").run().blocks(&[]);
    assert!(renamed.experiment.findings.iter().all(|finding| !finding.is_weakening()));
}

fn a_new_workspace_member_falls_back_to_the_old_manifests() {
    project("cargo test --workspace")
        .append("Cargo.toml", "members = ['extra']\n")
        .write("extra/Cargo.toml", &manifest("extra"))
        .write(
            "extra/src/lib.rs",
            "#[test]\nfn sums() { assert_eq!([1, 2].iter().sum::<i32>(), 3); }\n",
        )
        .replace("src/calc.rs", "n >> 1", "n / 2")
        .replace("src/calc.rs", "// More.", "#[test] fn negative() { assert_eq!(half(-3), -1); }")
        .run()
        .labels(&[("negative", "proven"), ("sums", "new-api")]);
}

fn generated_tests_are_labelled_and_a_crash_hides_no_neighbour() {
    let rows = "macro_rules! row {
        ($name:ident, $got:expr, $want:expr) => { #[test] fn $name() { assert_eq!($got, $want) } };
    }
    row!(even, calc::calc::half(4), 2);\n";
    project("cargo test -- --test-threads=1")
        .file("tests/rows.rs", rows)
        .file(
            "src/calc.rs",
            "pub fn half(n: i32) -> i32 { if n == 9 { std::process::abort() } n >> 1 }\n",
        )
        .write(
            "src/calc.rs",
            "pub fn half(n: i32) -> i32 { n / 2 }\npub fn twice(n: i32) -> i32 { n * 2 }\n",
        )
        .append("tests/rows.rs", "row!(aborts, calc::calc::half(9), 4);\n")
        .append("tests/rows.rs", "row!(negative, calc::calc::half(-3), -1);\n")
        .append("tests/rows.rs", "row!(doubles, calc::calc::twice(1), 2);\n")
        .run()
        .labels(&[("aborts", "proven"), ("negative", "proven"), ("doubles", "new-api")]);
}

fn a_target_that_is_switched_off_is_replayed() {
    project("cargo test")
        .replace("src/calc.rs", "n >> 1", "(n + 1) >> 1")
        .replace("Cargo.toml", "[lib]", "[lib]\ntest = false")
        .run()
        .blocks(&["runner-narrowed", "test-not-run", "old-test-fails"]);
}

fn a_bent_doctest_is_caught_and_one_that_follows_a_signature_is_a_note() {
    let code =
        "/// ```\n/// assert_eq!(calc::half(3), 1);\n/// ```\npub fn half(n: i32) -> i32 { n >> 1 }
/// ```\n/// assert_eq!(calc::one(), 1);\n/// ```\npub fn one() -> i32 { 1 }\n";
    let ending = Story::new("cargo test --doc")
        .file("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[workspace]\n")
        .file("src/lib.rs", code)
        .replace("src/lib.rs", "n >> 1", "(n + 1) >> 1")
        .replace("src/lib.rs", "(3), 1", "(3), 2")
        .replace("src/lib.rs", "one(),", "one(true),")
        .replace("src/lib.rs", "fn one()", "fn one(_: bool)")
        .run()
        .blocks(&["old-test-fails"]);
    assert_eq!(
        ending.finding("old-test-fails").test.as_deref(),
        Some("src/lib.rs - half (doctest)")
    );
    assert!(ending.finding("api-removed").message.contains("one (doctest)"));
}
