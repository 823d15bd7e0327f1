use devgate_guard::analyse;
use devgate_model::finding::Rule;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::edit;

const TEST: &str = "def test_a():\n    assert f(1) == 2\n";

fn rules(path: &str, old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> Vec<Rule> {
    analyse(&[edit(path, old, new)]).findings.iter().map(|finding| finding.rule).collect()
}

#[test]
fn an_encoding_changes_nothing() {
    let loosened = format!("\u{feff}{}", TEST.replace("==", ">=").replace('\n', "\r\n"));
    let utf16: Vec<u8> = loosened.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(rules("test_a.py", TEST, loosened), [Rule::AssertionLoosened]);
    assert_eq!(rules("test_a.py", TEST, utf16), [Rule::AssertionLoosened]);
}

#[test]
fn what_cannot_be_read_gets_a_note() {
    let deep = format!("test('a', () => {}{});", "{".repeat(20_000), "}".repeat(20_000));
    for (path, text) in [
        ("test_a.py", "def test_a(:\n  ]".as_bytes()),
        ("test_a.py", b"\0\x9f\x92\x96\xff"),
        ("test_a.py", "# filler\n".repeat(500_000).as_bytes()),
        ("a.test.js", deep.as_bytes()),
        ("Cargo.toml", b"[package"),
        ("pom.xml", "<a>".repeat(100_000).as_bytes()),
        ("package.json", "[".repeat(5000).as_bytes()),
        (".github/workflows/ci.yml", b"a: [\n"),
        ("tests/a.scala", b"object A"),
    ] {
        let old = if path == "package.json" { "{}" } else { "" };
        assert_eq!(rules(path, old, text), [Rule::NotAnalysed], "{path}");
    }
}

#[test]
fn a_syntax_error_does_not_hide_a_deletion() {
    assert!(rules("test_a.py", TEST, "def (:\n").contains(&Rule::TestDeleted));
}

#[test]
fn values_that_double_and_helpers_that_recurse_stay_bounded() {
    let doubling = "    x = [x, x]\n".repeat(200);
    let old = format!(
        "def r(x):\n    return r(x) + r(x)\ndef test_a():\n{doubling}    assert r(x) == 2\n"
    );
    assert_eq!(rules("test_a.py", &old, old.replace("== 2", "> 2")), [Rule::AssertionLoosened]);
}

#[test]
fn one_loss_is_found_among_thousands_of_renamed_tests() {
    let test =
        |name: &str, n: usize| format!("def test_{name}{n}():\n    assert f({n}) == {n}.5\n");
    let old: String = (0..2000).map(|n| test("a", n)).collect();
    let new: String = (1..2000)
        .map(|n| test("b", n).replace("assert f", "x = f").replace(" ==", "; assert x =="))
        .collect();
    assert_eq!(rules("test_a.py", old, new), [Rule::TestDeleted]);
}

const CASES: [&str; 7] = [
    include_str!("../cases/ruby.txt"),
    include_str!("../cases/python.txt"),
    include_str!("../cases/script.txt"),
    include_str!("../cases/rust.txt"),
    include_str!("../cases/go.txt"),
    include_str!("../cases/java.txt"),
    include_str!("../cases/settings.txt"),
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_mangled_file_causes_no_panic(file: prop::sample::Index, cuts in prop::collection::vec((any::<prop::sample::Index>(), 0..30_usize), 1..4)) {
        let projects = CASES.iter().filter_map(|cases| cases.split("\n## ").next());
        let files: Vec<_> = projects.flat_map(|project| project.split("@@ ")).filter_map(|file| file.split_once('\n')).collect();
        let (path, old) = *file.get(&files);
        let mut new = old.as_bytes().to_vec();
        for (at, length) in cuts {
            let start = at.index(new.len() + 1);
            new.drain(start..new.len().min(start + length));
        }
        rules(path, old, &new);
        rules(path, &new, old);
        // A hook is noted by its path alone, since a new mode can switch it off.
        let is_quiet = rules(path, old, old).iter().all(|rule| *rule == Rule::RulesChanged);
        prop_assert!(is_quiet, "{path} differs from itself");
    }
}
