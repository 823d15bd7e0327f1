use devgate_lang::syntax::{outline, tests_in};
use devgate_lang::tree::parse;

fn names(path: &str, text: &str) -> Vec<String> {
    tests_in(path, text).into_iter().map(|test| test.path.join("/")).collect()
}

#[test]
fn finds_the_tests_of_each_language() {
    let rust =
        "fn f() {}\n#[cfg(test)]\nmod tests {\n fn help() {}\n #[tokio::test]\n async fn a() {}\n}";
    assert_eq!(names("src/lib.rs", rust), ["tests/a"]);
    let python = "def test_a(): pass\nclass TestB:\n  @mark\n  def test_c(self): pass\nclass No:\n  def test_d(self): pass\n";
    assert_eq!(names("test_x.py", python), ["test_a", "TestB/test_c"]);
    let script =
        "describe('s', () => { it.each([1])('a %i', (n: number) => { f(<b/>) }) }); test(`b`, run)";
    assert_eq!(names("x.test.tsx", script), ["s/a %i", "b"]);
    let go = "package x\nfunc TestA(t *testing.T) {}\nfunc Testify() {}\nfunc TestMain(m *testing.M) {}\n";
    assert_eq!(names("x_test.go", go), ["TestA"]);
    let java =
        "class XTest { @Test void a() {} void b() {} @Nested class In { @Test void c() {} } }";
    assert_eq!(names("src/test/java/XTest.java", java), ["XTest/a", "XTest/In/c"]);
}

#[test]
fn finds_tests_without_a_grammar() {
    let table = [
        (
            "tests/ATest.php",
            "class A {\n  public function testA() {\n    f();\n  }\n  // function testNo()\n  #[Test]\n  function b() { g(); }\n}\n",
            "testA b",
        ),
        (
            "A.Tests/A.cs",
            "class A {\n  [Theory]\n  [InlineData(1)]\n  public void Adds(int n)\n  {\n    f();\n  }\n  void Help() {}\n}\n",
            "Adds",
        ),
        ("test/a_test.exs", "defmodule A do\n  test \"adds\" do\n    f()\n  end\nend\n", "adds"),
        (
            "tests/a.cpp",
            "TEST(Sum, Adds) {\n  f();\n}\nTEST_CASE(\"b\") { g(); }\nint main() {\n}\n",
            "Sum/Adds b",
        ),
        (
            "t/a.t",
            "subtest 'adds' => sub {\n  f();\n};\n# subtest no => sub {\nsubtest b => sub { g() };\nsubtest(\"c\", sub { g() });\n",
            "adds b c",
        ),
        ("src/test/kotlin/A.kt", "class A {\n  @Test\n  fun `adds`() {\n    f()\n  }\n}\n", "adds"),
    ];
    for (path, text, expected) in table {
        assert_eq!(names(path, text).join(" "), expected);
        let first = &text[tests_in(path, text)[0].range.clone()];
        assert!(
            first.contains("f()") && first.lines().last().unwrap().trim().len() <= 3,
            "{first}"
        );
    }
}

#[test]
fn types_that_the_grammar_lacks_leave_a_file_whole() {
    for line in [
        "vi.mock('./b', async (importOriginal) => ({ ...(await importOriginal<typeof import('./b')>()) }));",
        "const b = await vi.importActual<typeof import(\"./b\")>('./b');",
        "const b = make<import('./b').Options>();",
        "interface Box<in out T> { value: T }",
        "export type * from './b';",
    ] {
        let text = format!("{line}\ntest('a', () => {{ expect(f()).toBe(1) }});\n");
        let found = outline("a.test.ts", &text, parse("a.test.ts", &text).as_ref());
        assert!(!found.is_partial && found.tests.len() == 1, "{line}");
    }
}
