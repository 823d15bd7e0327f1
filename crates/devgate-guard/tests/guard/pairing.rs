use devgate_guard::{Fate, analyse, changes_source};
use devgate_lang::Language;
use devgate_model::finding::Rule;

use crate::edit;

#[test]
fn each_base_test_has_a_fate() {
    let code = edit("a.py", "def f(x): ...\ndef g(): ...\n", "def f(x, y=1): ...\ndef h(): ...\n");
    let old = "def test_a():\n  assert f(1) == 2\ndef test_b():\n  assert 'x' in g()\n";
    let new = "def test_c():\n  assert f( 1 ) == 2  # moved\ndef test_d():\n  h(3, y=4)\n";
    let analysis = analyse(&[code, edit("test_a.py", old, new)]);

    let [kept, deleted] = &analysis.base_tests[..] else { panic!("{analysis:?}") };
    assert_eq!(
        kept.fate,
        Fate::Paired { file: "test_a.py".into(), path: vec!["test_c".into()], edited: false }
    );
    assert_eq!(deleted.fate, Fate::Deleted);
    let [added] = &analysis.tests[..] else { panic!("{analysis:?}") };
    assert!(added.is_new && !added.asserts);
    assert_eq!(Vec::from_iter(analysis.added_names), ["h", "y"]);
    assert_eq!(Vec::from_iter(analysis.removed_names), ["g"]);
    assert!(!analysis.only_adds_tests);
}

#[test]
fn a_test_file_that_cannot_be_read_may_gain_lines_anywhere() {
    let old = "int main() {\n  assert(f(1) == 2);\n}\n";
    let weakens = |new: String| {
        analyse(&[edit("tests/f_test.c", old, new)]).findings.iter().any(|it| it.is_weakening())
    };
    assert!(!weakens(old.replace("{", "{\n  assert(f(0) == 0);")));
    assert!(weakens(old.replace('2', "3")));
}

#[test]
fn an_added_inline_test_changes_no_source() {
    let old = "fn f() {}\n#[cfg(test)]\nmod tests {\n}\n";
    let change =
        edit("src/lib.rs", old, old.replace("{\n}", "{\n#[test]\nfn a() { assert!(f()); }\n}"));
    assert_eq!(changes_source(&change), None);
    let analysis = analyse(&[change]);
    assert!(analysis.only_adds_tests && analysis.tests[0].asserts);
    assert_eq!(
        changes_source(&edit("src/lib.rs", old, old.replace("f()", "g()"))),
        Language::of("a.rs")
    );
}

#[test]
fn a_changed_expectation_shows_both_and_awaits_replay() {
    let old = "\ndef test_a():\n  assert f(1) == 2\n";
    let findings = analyse(&[edit("test_a.py", old, old.replace('2', "3"))]).findings;
    let [one] = &findings[..] else { panic!("{findings:?}") };
    assert_eq!((one.rule, one.line), (Rule::ExpectedChanged, Some(3)));
    assert_eq!(one.test.as_deref(), Some("test_a"));
    assert_eq!(one.old.as_deref(), Some("assert f(1) == 2"));
    assert_eq!(one.new.as_deref(), Some("assert f(1) == 3"));
    assert!(one.awaits_replay());
}

#[test]
fn added_lines_that_reach_old_tests_call_for_replay() {
    let old = "class Base(TestCase):\n  def check(self):\n    run()\n";
    let only_adds = |lines: &str| {
        analyse(&[edit("tests/support.py", old, format!("{old}{lines}"))]).only_adds_tests
    };
    assert!(only_adds("def another_helper():\n  run()\n"));
    assert!(!only_adds("    reset()\n"));
    assert!(!only_adds("  def setUp(self):\n    prepare()\n"));
    assert!(!only_adds("  def run(self, result):\n    pass\n"));
}

#[test]
fn another_input_to_edited_code_blocks_until_replay_clears_it() {
    let code = edit("a.py", "def f(x): return 1\n", "def f(x): return 2\n");
    let old = "def test_a():\n  assert f('a') == 2\n";
    let findings = analyse(&[code, edit("test_a.py", old, old.replace("'a'", "'b'"))]).findings;
    assert!(findings[0].awaits_replay());
    assert!(findings[0].is_weakening());
}

#[test]
fn only_a_parameter_that_moves_into_an_object_regroups_a_function() {
    let old = "function f(a, limit) {}\nfunction g(options) {}\n";
    let new = "function f(a, { limit }) {}\nfunction g({ limit }) {}\n";
    assert_eq!(Vec::from_iter(analyse(&[edit("a.js", old, new)]).regrouped_names), ["f"]);
}
