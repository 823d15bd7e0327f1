use devgate_testkit::tools::tool;

use crate::story::Story;
use crate::trials;

pub fn all() -> Vec<libtest_mimic::Trial> {
    let groups = [
        trials![needs "node": node_salvages_an_es_module, a_row_under_a_computed_title_is_proven, a_narrowed_script_is_replayed_as_it_was, an_options_object_excuses_the_call_but_not_the_value],
        trials![needs "node": a_linter_or_an_earlier_failure_hides_no_test, a_raised_dependency_is_not_called_idle],
        trials![needs "node": the_closer_of_two_templates_gets_the_result],
        trials![needs "tsc": compiled_tests_run_on_a_build_of_the_other_code, a_bent_compiled_test_is_caught],
        trials![needs "jest": jest_tells_a_missing_function_from_a_bug, a_rewritten_snapshot_is_caught],
        trials![needs "vitest": vitest_tells_an_undefined_import_from_a_bug],
    ];
    groups.into_iter().flatten().collect()
}

const TESTS: &str = "calc.test.js";
const CODE: &str = "export const half = (n) => n >> 1;\n";
const LABELS: &[(&str, &str)] =
    &[("negative", "proven"), ("zero", "not-red"), ("twice", "new-api"), ("limit", "new-api")];

fn node(run: &str) -> Story {
    let tests = "import assert from 'node:assert';\nimport { test } from 'node:test';
import { half } from './calc.js';\nconst same = (a, b) => assert.equal(a, b);
test('odd', () => { same(half(3), 1); });\n";
    Story::new(run)
        .file("package.json", r#"{"type": "module", "scripts": {"test": "node --test"}}"#)
        .file("calc.js", CODE)
        .file(TESTS, tests)
}

/// Adds a fix, two names, and a test for each of `LABELS`.
fn fix_beside_a_feature(story: Story, export: &str) -> Story {
    let tests = "test('negative', () => { same(half(-3), -1); });
test('zero', () => { same(half(0), 0); });
test('twice', () => { same(twice(2), 4); });
test('limit', () => { same(LIMIT, 3); });\n";
    story
        .replace("calc.js", "n >> 1", "Math.trunc(n / 2)")
        .append("calc.js", &format!("{export}twice = (n) => n * 2;\n{export}LIMIT = 3;\n"))
        .replace(TESTS, "{ half }", "{ half, twice, LIMIT }")
        .append(TESTS, tests)
}

fn node_salvages_an_es_module() {
    let other = "import assert from 'node:assert';\nimport { test } from 'node:test';
import { one } from './one.js';\ntest('one', () => { assert.equal(one, 1); });\n";
    let template = "for (const n of [1, 2]) { test(`${n}`, () => { same(twice(n), n + n); }); }\n";
    fix_beside_a_feature(node("node --test"), "export const ")
        .append(TESTS, template)
        .write("one.js", "export const one = 1;\n")
        .write("one.test.js", other)
        .run()
        .labels(&[LABELS, &[("one", "new-api"), ("${n}", "new-api")]].concat())
        .blocks(&[]);
}

fn the_closer_of_two_templates_gets_the_result() {
    let tests = "for (const n of [2]) test(`gives ${n / 2} for ${n}`, () => { same(half(n), 1); });
for (const n of [-1]) test(`gives nought for ${n}`, () => { same(half(n), 0); });\n";
    node("node --test")
        .replace("calc.js", "n >> 1", "Math.trunc(n / 2)")
        .append(TESTS, tests)
        .run()
        .labels(&[("for ${n}", "not-red"), ("nought for ${n}", "proven")]);
}

fn an_options_object_excuses_the_call_but_not_the_value() {
    let regrouped = || {
        node("node --test").replace("calc.js", "(n)", "({ n })").replace(TESTS, "(3)", "({ n: 3 })")
    };
    regrouped().run().blocks(&[]);
    let bent = regrouped().replace("calc.js", "n >> 1", "n - 1").replace(TESTS, ", 1)", ", 2)");
    bent.run().blocks(&["expected-changed"]);
}

fn a_narrowed_script_is_replayed_as_it_was() {
    let ending = node("npm test")
        .file("ok.test.js", "import { test } from 'node:test';\ntest('ok', () => {});\n")
        .replace("calc.js", "n >> 1", "(n + 1) >> 1")
        .replace("package.json", "node --test", "node --test ok.test.js")
        .run();
    assert!(ending.finding("old-test-fails").message.contains("odd"));
    assert!(ending.finding("test-not-run").message.contains("odd"));
}

fn expecting(runner: &str, imports: &str) -> Story {
    let tests = format!(
        "{imports}\nconst same = (a, b) => expect(a).toBe(b);\ntest('odd', () => {{ same(half(3), 1); }});\n"
    );
    Story::new(runner).with_tools_in(tool("js/node_modules/.bin")).file(TESTS, &tests)
}

fn jest() -> Story {
    expecting("jest", "const { half } = require('./calc');")
        .file("package.json", "{}")
        .file("calc.js", "exports.half = (n) => n >> 1;\n")
}

fn jest_tells_a_missing_function_from_a_bug() {
    let rows = "test.each([[-5, -2], [6, 3]])('halves %i', (n, h) => { same(half(n), h); });\n";
    let ending = fix_beside_a_feature(jest(), "exports.").append(TESTS, rows).run();
    let ending = ending.labels(&[LABELS, &[("halves %i", "proven")]].concat());
    assert!(ending.proof("halves %i").detail.starts_with("1 of 2 cases"));
}

fn a_rewritten_snapshot_is_caught() {
    let snapshot = "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`nine 1`] = `4`;\n";
    jest()
        .file(
            TESTS,
            "test('nine', () => { expect(require('./calc').half(9)).toMatchSnapshot(); });\n",
        )
        .file("__snapshots__/calc.test.js.snap", snapshot)
        .replace("calc.js", "n >> 1", "(n + 1) >> 1")
        .replace("__snapshots__/calc.test.js.snap", "`4`", "`5`")
        .run()
        .blocks(&["old-test-fails"])
        .labels(&[("nine", "proven")]);
}

fn vitest_tells_an_undefined_import_from_a_bug() {
    let story = expecting("vitest run --globals", "import { half } from './calc.js';")
        .file("package.json", r#"{"type": "module"}"#)
        .file("calc.js", CODE);
    fix_beside_a_feature(story, "export const ").run().labels(LABELS).blocks(&[]);
}

fn a_row_under_a_computed_title_is_proven() {
    let rows = "const rows = [{ name: 'four', n: 4, want: 2 }];
for (const row of rows) { test(row.name, () => { same(half(row.n), row.want); }); }\n";
    let story = node("node --test");
    let tests = format!("{}{rows}", story.text(TESTS));
    let ending = story
        .file(TESTS, &tests)
        .replace("calc.js", "n >> 1", "Math.trunc(n / 2)")
        .replace(TESTS, "2 }]", "2 }, { name: 'negative', n: -3, want: -1 }]")
        .run();
    ending.labels(&[("negative", "proven")]).blocks(&[]);
}

fn a_linter_or_an_earlier_failure_hides_no_test() {
    let linter = "const code = require('fs').readFileSync('calc.test.js', 'utf8');
process.exit(/ $/m.test(code) || code.includes('   ') ? 1 : 0);\n";
    let script =
        "node node_modules/eslint/cli.cjs && node --test calc.test.js && node --test late.test.js";
    let package = serde_json::json!({"type": "module", "scripts": {"test": script}});
    let story = node("npm test")
        .file("node_modules/eslint/cli.cjs", linter)
        .file("package.json", &package.to_string())
        .file("late.test.js", node("").text(TESTS));
    fix_beside_a_feature(story, "export const ")
        .append("late.test.js", "test('late', () => { same(half(-5), -2); });\n")
        .run()
        .labels(&[LABELS, &[("late", "proven")]].concat());
}

fn a_raised_dependency_is_not_called_idle() {
    node("node --test")
        .file("package.json", r#"{"type": "module", "dependencies": {"round": "1"}}"#)
        .replace("package.json", r#""1""#, r#""2""#)
        .append(TESTS, "test('zero', () => { same(half(0), 0); });\n")
        .run()
        .labels(&[("zero", "unknown")]);
}

const TYPED_TESTS: &str = "src/calc.test.ts";

fn typescript() -> Story {
    let options = serde_json::json!({"include": ["src"], "compilerOptions": {
        "rootDir": "src", "outDir": "dist", "module": "nodenext", "noEmitOnError": true, "skipLibCheck": true,
        "lib": ["es2022"], "types": ["node"], "typeRoots": [tool("js/node_modules/@types")],
    }});
    let tests = node("").text(TESTS).replace("(a, b) =>", "(a: number, b: number) =>");
    Story::new("node --test dist/*.test.js")
        .after("build", &tool("js/node_modules/.bin/tsc").to_string_lossy())
        .file("package.json", r#"{"type": "module"}"#)
        .file("tsconfig.json", &options.to_string())
        .file("src/calc.ts", &CODE.replace("(n)", "(n: number)"))
        .file(TYPED_TESTS, &tests)
}

fn compiled_tests_run_on_a_build_of_the_other_code() {
    let tests = "test('negative', () => { same(half(-3), -1); });
test('zero', () => { same(half(0), 0); });
test('twice', () => { same(twice(2), 4); });
test('limit', () => { same(LIMIT, 3); });\n";
    typescript()
        .replace("src/calc.ts", "n >> 1;", "Math.trunc(n / 2);\nexport const LIMIT = 3;")
        .write("src/twice.ts", "export const twice = (n: number) => n * 2;\n")
        .replace(
            TYPED_TESTS,
            "import { half }",
            "import { twice } from './twice.js';\nimport { half, LIMIT }",
        )
        .append(TYPED_TESTS, tests)
        .run()
        .labels(LABELS)
        .blocks(&[]);
}

fn a_bent_compiled_test_is_caught() {
    typescript()
        .replace("src/calc.ts", "n >> 1", "(n + 1) >> 1")
        .replace(TYPED_TESTS, "(3), 1", "(3), 2")
        .run()
        .blocks(&["old-test-fails"]);
}
