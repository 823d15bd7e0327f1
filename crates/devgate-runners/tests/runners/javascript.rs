use crate::project::{Project, file};

crate::trials!(; node_test, node_test_with_its_own_reporter, node_test_that_exits, jest, jest_as_a_library, vitest, mocha);

const TESTS: &str = r#"
describe("slug (short)", () => {
  it("works", () => {});
  it("breaks", () => { Math.nothing(); });
  it.skip("later", () => {});
});
it("twice", () => {});
it("twice", () => {});
"#;
const RESULTS: &[&str] = &[
    "Passed test/a.test.js > slug (short) > works",
    "Failed test/a.test.js > slug (short) > breaks",
    "Skipped test/a.test.js > slug (short) > later",
    "Passed test/a.test.js > twice",
    "Passed test/a.test.js > twice #2",
    "Passed test/b.test.js > other",
];
const BREAKS: &str = "test/a.test.js > slug (short) > breaks";
const ASSERTION: &str = "require('assert').strictEqual(1, 2);";
const NODE_TEST: &str = "const { describe, it } = require('node:test');\n";
const EXITS: &str = "it('exits', () => { process.exit(0); }); it('never', () => {});";

fn package(script: &str, header: &str) -> Project {
    Project::new(&[
        ("package.json", &format!(r#"{{"scripts": {{"test": "{script} && echo done"}}}}"#)),
        ("test/a.test.js", &format!("{header}{TESTS}")),
        ("test/b.test.js", &format!("{header}it('other', () => {{}});")),
    ])
}

/// What every runner does alike. Returns the project with a file that does not load.
fn gives_each_outcome(project: Project, narrowed: &[&str]) -> Project {
    let run = project.run("npm test");
    let message = "TypeError: Math.nothing is not a function";
    run.completes(RESULTS).places(BREAKS, "test/a.test.js", &["slug (short)", "breaks"], message);
    project.keeps_going_after("npm test");
    project.narrowed("npm test", run.only(BREAKS)).completes(narrowed);
    project.narrowed("npm test", file("test/b.test.js")).completes(&RESULTS[5..]);

    run.blames(BREAKS, &["error"]);
    let source = fs_err::read_to_string(project.bench.tree.join("test/b.test.js")).unwrap();
    project.write("test/b.test.js", &source.replace("{}", &format!("{{\n  {ASSERTION}\n}}")));
    project
        .narrowed("npm test", file("test/b.test.js"))
        .blames("test/b.test.js > other", &[ASSERTION]);

    project.write("test/b.test.js", "require('./nothing');");
    let run = project.narrowed("npm test", file("test/b.test.js"));
    run.places("test/b.test.js", "test/b.test.js", &[], "Cannot find module './nothing'");
    assert_eq!(format!("{:?}", run.test("test/b.test.js").outcome), "NotLoaded");
    project
}

/// Without a name filter, the rest of the file runs too.
const WHOLE_FILE: &[&str] = &[RESULTS[0], RESULTS[1], RESULTS[3], RESULTS[4]];

fn node_test() {
    let project = gives_each_outcome(package("node --test", NODE_TEST), WHOLE_FILE);
    project.run("node test/a.test.js").completes(&RESULTS[..5]);
    project.write("test/b.test.js", "");
    project.run("node --test test/b.test.js").completes(&[]);
    assert_eq!(project.run("node -e 1").0.tests, None);
}

fn node_test_with_its_own_reporter() {
    let project = package("node --test", NODE_TEST);
    let run = project.run("NODE_OPTIONS=--no-warnings node --test --test-reporter tap test/");
    assert!(run.completes(RESULTS).0.output.starts_with("TAP version"), "{}", run.0.output);
    let starts_runner = "it('outer', () => { delete process.env.NODE_TEST_CONTEXT;
        require('child_process').spawnSync('node', ['--test', 'test/a.test.js']); });";
    project.write("outer.js", &format!("{NODE_TEST}{starts_runner}"));
    project.run("node --test outer.js").completes(&["Passed outer.js > outer"]);
}

fn node_test_that_exits() {
    let project = Project::new(&[("x.test.js", &format!("{NODE_TEST}{EXITS}"))]);
    project.run("node --test").is_cut_short(&[]);
    project.run("node x.test.js").is_cut_short(&[]);
}

fn jest() {
    let script = "NODE_OPTIONS=--no-warnings jest";
    let project = package(script, "").with_tool("js/node_modules/.bin/jest");
    project.lists("npm test", RESULTS);
    let project = gives_each_outcome(project, &RESULTS[1..2]);
    project.run("jest --passWithNoTests nothing").completes(&[]);
    project.write("test/b.test.js", EXITS);
    project.run("jest b.test").is_cut_short(&[]);
}

fn jest_as_a_library() {
    let jest = devgate_testkit::tools::tool("js/node_modules/jest");
    let script = "({results}) => process.exit(results.success ? 0 : 1)";
    let project = package("node run.js", "");
    project.write("run.js", &format!("require({jest:?}).runCLI({{}}, ['.']).then({script})"));
    project.run("npm test").completes(RESULTS);
    project.narrowed("npm test", file("test/b.test.js")).completes(&RESULTS[5..]);
}

fn vitest() {
    let project = package("vitest --globals", "").with_tool("js/node_modules/.bin/vitest");
    project.lists("npm test", RESULTS);
    let project = gives_each_outcome(project, &RESULTS[1..2]);
    project.run("vitest run --passWithNoTests nothing").completes(&[]);
    assert!(!project.run("vitest run --globals --bail 1 a.test").0.tests.unwrap().complete);
}

fn mocha() {
    let project = package("mocha", "").with_tool("js/node_modules/.bin/mocha");
    project.lists("npm test", RESULTS);
    let project = gives_each_outcome(project, WHOLE_FILE);
    assert!(!project.run("mocha --bail test/a.test.js").0.tests.unwrap().complete);
    project.run("mocha --grep nothing test/a.test.js").completes(&[]);
    project.write("test/b.test.js", EXITS);
    project.run("mocha test/b.test.js").is_cut_short(&[]);
}
