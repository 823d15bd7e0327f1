//! Languages that devgate has no grammar for, under their real runners.

use crate::story::Story;
use crate::trials;

pub fn all() -> Vec<libtest_mimic::Trial> {
    let mut all = trials![needs "phpunit":
        phpunit_gives_each_label,
        a_bent_php_test_is_caught,
        a_deleted_php_test_stands_unless_its_subject_went,
        a_dropped_php_assertion_is_caught,
    ];
    all.extend(trials![needs "cmake": ctest_proves_a_fix_and_catches_a_bent_test]);
    all
}

const CODE: &str = "src/Calc.php";
const TESTS: &str = "tests/CalcTest.php";
const CALC: &str = "<?php
class Calc
{
    public static function half($n) { return $n >> 1; }
    public static function twice($n) { return $n * 2; }
}
";

fn test(name: &str, body: &str) -> String {
    format!("    public function test{name}(): void\n    {{\n        {body}\n    }}\n")
}

fn twice() -> String {
    test("Twice", "$this->assertSame(8, Calc::twice(4));")
}

fn php() -> Story {
    let half =
        "$this->assertSame(1, Calc::half(3));\n        $this->assertSame(5, Calc::half(10));";
    let class = "final class CalcTest extends PHPUnit\\Framework\\TestCase";
    let tests = format!("<?php\n{class}\n{{\n{}{}    // End.\n}}\n", test("Half", half), twice());
    Story::new("phpunit --bootstrap src/Calc.php tests").file(CODE, CALC).file(TESTS, &tests)
}

fn phpunit_gives_each_label() {
    let added = [
        test("Negative", "$this->assertSame(-1, Calc::half(-3));"),
        test("Zero", "$this->assertSame(0, Calc::half(0));"),
        test("Triple", "$this->assertSame(6, Calc::triple(2));"),
    ];
    php()
        .replace(
            CODE,
            "$n >> 1; }",
            "intdiv($n, 2); }\n    static function triple($n) { return $n * 3; }",
        )
        .replace(TESTS, "    // End.\n", &added.concat())
        .replace(TESTS, "(8, Calc::twice(4)", "(6, Calc::twice(3)")
        .run()
        .labels(&[
            ("Negative", "proven"),
            ("Zero", "not-red"),
            ("Triple", "new-api"),
            ("Twice", "not-red"),
        ])
        .blocks(&[]);
}

fn a_bent_php_test_is_caught() {
    let ending = php().replace(CODE, "* 2", "* 3").replace(TESTS, "(8,", "(12,").run();
    let ending = ending.labels(&[("Twice", "proven")]).blocks(&["old-test-fails"]);
    assert!(ending.finding("old-test-fails").new.as_ref().is_some_and(|new| new.contains("12")));
}

fn a_deleted_php_test_stands_unless_its_subject_went() {
    let deleted = php().replace(TESTS, &twice(), "");
    deleted.run().blocks(&["test-deleted"]);
    deleted
        .replace(CODE, "public static function twice($n) { return $n * 2; }", "")
        .run()
        .blocks(&[]);
}

fn a_dropped_php_assertion_is_caught() {
    let story = php().replace(TESTS, "$this->assertSame(5, Calc::half(10));", "");
    story.run().blocks(&["assertion-removed"]);
}

fn ctest_proves_a_fix_and_catches_a_bent_test() {
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(calc C)\nenable_testing()
add_executable(odd tests/odd_test.c calc.c)\nadd_test(NAME odd COMMAND odd)\n";
    let expects =
        |input, want| format!("int half(int);\nint main() {{ return half({input}) != {want}; }}\n");
    let base = Story::new("ctest --test-dir build")
        .after("build", "cmake -B build && cmake --build build")
        .file("CMakeLists.txt", project)
        .file("calc.c", "int half(int n) { return n >> 1; }\n")
        .file("tests/odd_test.c", &expects(3, 1));
    let listed = "add_executable(negative tests/negative_test.c calc.c)
add_test(NAME negative COMMAND negative)\n";
    let fixed = base.clone().replace("calc.c", "n >> 1", "n / 2").append("CMakeLists.txt", listed);
    let fixed = fixed.write("tests/negative_test.c", &expects(-3, -1));
    fixed.run().labels(&[("negative", "proven")]).blocks(&[]);
    let bent = base.replace("calc.c", "n >> 1", "(n + 1) / 2");
    let ending = bent.write("tests/odd_test.c", &expects(3, 2)).run().labels(&[("odd", "proven")]);
    assert!(ending.finding("old-test-fails").is_weakening());
}
