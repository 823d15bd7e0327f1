use devgate_guard::{Side, side, tests_in};

fn names(path: &str, text: &str) -> Vec<String> {
    tests_in(path, text.as_bytes()).into_iter().map(|test| test.path.join("/")).collect()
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
fn a_path_tells_the_side() {
    for path in
        ["tests/a.rs", "conftest.py", "a/b.spec.ts", "jest.config.js", "src/snapshots/a.snap"]
    {
        assert_eq!(side(path), Side::Test, "{path}");
    }
    for path in
        ["src/testing.py", "src/main/java/a/test/LoadTest.java", "spec/parse.go", "README.md"]
    {
        assert_eq!(side(path), Side::Code, "{path}");
    }
    assert_eq!(side("web/package.json"), Side::Manifest);
}
