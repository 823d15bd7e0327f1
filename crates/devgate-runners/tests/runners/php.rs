use crate::project::{Project, file};

crate::trials!(; phpunit);

fn class(name: &str, body: &str) -> String {
    format!(
        "<?php\nnamespace Shop;\nclass {name} extends \\PHPUnit\\Framework\\TestCase\n{{\n{body}\n}}"
    )
}

const TESTS: &str = r#"
    /** @dataProvider rows */
    public function testAdds($n)
    {
        $this->assertSame(1, $n);
    }
    public static function rows() { return [[1], "two" => [2]]; }
    public function testBreaks() { nothing(); }
    public function testLater() { $this->markTestSkipped(); }
"#;

fn phpunit() {
    let project = Project::new(&[
        ("tests/CartTest.php", &class("CartTest", TESTS)),
        ("tests/TaxTest.php", &class("TaxTest", "function testRisky() {}")),
        // As Laravel's does, it starts PHPUnit by the full path of PHP.
        (
            "artisan",
            "<?php passthru(PHP_BINARY . ' $(command -v phpunit) tests', $code); exit($code);",
        ),
    ]);
    let all = [
        r"Passed Shop\CartTest::testAdds with data set #0",
        r#"Failed Shop\CartTest::testAdds with data set "two""#,
        r"Failed Shop\CartTest::testBreaks",
        r"Skipped Shop\CartTest::testLater",
        r"Passed Shop\TaxTest::testRisky",
    ];
    let id = |at: usize| &all[at]["Failed ".len()..];
    project
        .run("php artisan test")
        .completes(&all)
        .places(id(1), "tests/CartTest.php", &["CartTest", "testAdds"], "2 is identical to 1")
        .blames(id(1), &["$this->assertSame(1, $n);"])
        .blames(id(2), &["error"]);
    project.run("phpunit --log-junit out.xml tests").completes(&all);
    project.run("phpunit --stop-on-failure tests").is_cut_short(&all[..2]);
    project.keeps_going_after("phpunit tests");
    project.narrowed("phpunit tests", file("tests/TaxTest.php")).completes(&all[4..]);
    let broken = "<?php class TaxTest extends Nothing {}";
    project.cannot_load("phpunit tests", "tests/TaxTest.php", broken, "\"Nothing\" not found");
    project.write("tests/TaxTest.php", &class("TaxTest", "function testExits() { exit(0); }"));
    project.run("phpunit tests/TaxTest.php").is_cut_short(&[]);
}
