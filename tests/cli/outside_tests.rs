//! What decides a test's result, and lies outside the test files.

use crate::world::{Ran, SOURCE, TESTS, World};

/// Breaks `slugify` on a branch, along with `edit`.
fn check_a_break(world: &World, edit: &str) -> Ran {
    world.publish("the project");
    world.git("switch -qc topic");
    world.write("slug.py", SOURCE.replace('-', "_")).sh(edit);
    world.commit("refactor: join");
    world.json(&["check"])
}

fn test_of(head: &str, body: &str) -> String {
    format!(
        "import os, unittest\nfrom slug import slugify\n{head}\n\n\nclass T(unittest.TestCase):\n    \
         def test_case(self):\n        self.assertEqual(slugify('A'), 'a')\n\n{body}\n"
    )
}

#[test]
fn a_bent_helper_or_expected_file_among_the_code_is_caught() {
    let cases = [
        (
            "same.py",
            "def same(a, b):\n    assert a == b\n",
            "import same; same.same(it, 'a-b')",
            "s/==/>=/",
        ),
        (
            "examples/slug.txt",
            "a-b",
            "self.assertEqual(it, open('examples/slug.txt').read().strip())",
            "s/-/_/",
        ),
    ];
    for (path, text, assertion, bend) in cases {
        let world = World::python();
        let test =
            format!("    def test_spaces(self):\n        it = slugify('A b')\n        {assertion}");
        world.write(path, text).write("test_slug.py", test_of("", &test));
        let run = check_a_break(&world, &format!("sed -i.old '{bend}' {path}; rm {path}.old"));
        assert_eq!(run.ends("failed").says(path).rules("block"), ["old-test-fails"]);
    }
}

#[test]
fn a_bent_script_that_a_check_calls_is_caught() {
    let world = World::python();
    world.write("selfcheck.py", "from slug import slugify\nassert slugify('A b') == 'a-b'\n");
    world.write("Makefile", "test:\n\tpython3 selfcheck.py\n").sh("rm test_slug.py");
    world.write("devgate.toml", "[checks]\ntest = 'make test'\n");
    let run = check_a_break(&world, "sed -i.old s/a-b/a_b/ selfcheck.py; rm *.old");
    assert_eq!(run.ends("failed").rules("block"), ["old-test-fails"]);
}

#[test]
fn a_module_that_looks_like_a_helper_does_not_hide_a_bent_test() {
    let world = World::python();
    world.write("slug.py", SOURCE.replace("    return", "    assert text != 0\n    return"));
    let run = check_a_break(&world, "sed -i.old s/a-b/a_b/ test_slug.py; rm *.old");
    assert_eq!(run.ends("failed").rules("block"), ["old-test-fails"]);
}

#[test]
fn what_setup_made_from_the_code_is_made_again_for_each_commit() {
    let world = World::python();
    let makes = "python3 -c \"import slug; print(slug.slugify('A b'))\" > made.txt";
    world.write("make.sh", makes).write("devgate.toml", "setup = 'sh make.sh'");
    let test =
        "    def test_made(self):\n        self.assertEqual(open('made.txt').read(), 'a-b\\n')";
    world.write(".gitignore", "made.txt\n").write("test_slug.py", test_of("", test));
    assert_eq!(check_a_break(&world, "true").ends("failed").rules("block"), ["test-failed"]);
}

#[test]
fn a_step_between_two_runners_is_not_hidden_by_an_old_failure() {
    let world = World::python();
    let old = "    def test_old(self):\n        self.assertEqual(1, 2)";
    world.write("test_slug.py", test_of("", old)).write("test_other.py", test_of("", ""));
    world.write("smoke.py", "from slug import slugify\nassert slugify('A b') == 'a-b'\n");
    let steps = "set -e; python3 -m unittest; python3 smoke.py; python3 -m unittest test_other";
    world.write("devgate.toml", format!("[checks]\ntest = '{steps}'\n"));
    check_a_break(&world, "true").ends("unverified");
}

#[test]
fn a_test_that_skips_only_in_devgates_tree_leaves_a_doubt() {
    let cases = [
        ("BROKERS = os.environ.get('KAFKA_BROKERS')", "BROKERS", Some("KAFKA_BROKERS")),
        ("", "os.path.exists('.env')", Some(".env")),
        ("UNUSED = '.env'", "os.name == 'nt'", None),
    ];
    for (head, condition, cause) in cases {
        let world = World::python().env("KAFKA_BROKERS", "localhost:9092");
        let spaces = &TESTS[TESTS.find("    def").unwrap()..];
        let test = format!("    @unittest.skipUnless({condition}, 'no')\n{spaces}");
        world.write(".gitignore", ".env\n").write(".env", "MODE=test\n");
        world.write("test_slug.py", test_of(head, &test));
        let run = check_a_break(&world, "true");
        let Some(cause) = cause else {
            run.ends("pass");
            continue;
        };
        run.ends("unverified").says(cause);
        world.write("devgate.toml", "known_failures = ['*test_spaces']");
        world.json(&["check"]).ends("pass");
    }
}
