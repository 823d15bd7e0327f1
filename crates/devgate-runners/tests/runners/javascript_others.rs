use crate::project::{Project, file};

crate::trials!(; ava, tape, tap, playwright, jasmine, bun, deno);

const RESULTS: &[&str] = &[
    "Passed test/a.test.js > works",
    "Failed test/a.test.js > wrong",
    "Failed test/a.test.js > breaks",
    "Skipped test/a.test.js > later",
    "Passed test/b.test.js > other",
];

/// How one runner's tests are written.
struct Dialect {
    header: &'static str,
    parameters: &'static str,
    passes: &'static str,
    fails: &'static str,
    skip: &'static str,
}

impl Dialect {
    fn test(&self, name: &str, body: &str) -> String {
        format!("test('{name}', async ({}) => {{\n  {body}\n}});\n", self.parameters)
    }

    fn package(&self, script: &str) -> Project {
        let tests = [
            self.test("works", self.passes),
            self.test("wrong", self.fails),
            self.test("breaks", "Math.nothing();"),
            self.test("later", self.fails).replacen("test", self.skip, 1),
        ];
        Project::new(&[
            ("package.json", &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#)),
            ("test/a.test.js", &format!("{}\n{}", self.header, tests.concat())),
            ("test/b.test.js", &format!("{}\n{}", self.header, self.test("other", self.passes))),
        ])
        .with_packages("runners/js/node_modules")
    }

    /// What every runner does alike.
    fn gives_each_outcome(&self, project: &Project, command: &str) {
        let breaks = "test/a.test.js > breaks";
        project
            .run(command)
            .completes(RESULTS)
            .places(breaks, "test/a.test.js", &["breaks"], "Math.nothing is not a function")
            .blames(breaks, &["error"])
            .blames("test/a.test.js > wrong", &[self.fails]);
        project.keeps_going_after(command);
        project.narrowed(command, file("test/b.test.js")).completes(&RESULTS[4..]);
        let broken = format!("{}\nthrow new Error('no such thing');", self.header);
        project.cannot_load(command, "test/b.test.js", &broken, "no such thing");
    }

    fn exit_cuts_the_run_short(&self, project: &Project, command: &str) {
        let tests = [self.test("exits", "process.exit(0);"), self.test("never", self.passes)];
        project.write("test/b.test.js", &format!("{}\n{}", self.header, tests.concat()));
        let run = project.narrowed(command, file("test/b.test.js")).0;
        assert!(!run.exit.success() || !run.tests.unwrap().complete, "{}", run.output);
    }
}

const TAPE: Dialect = Dialect {
    header: "const test = require('tape');",
    parameters: "t",
    passes: "t.pass();",
    fails: "t.equal(1, 2);",
    skip: "test.skip",
};
const EXPECT: Dialect = Dialect {
    header: "",
    parameters: "",
    passes: "expect(1).toBe(1);",
    fails: "expect(1).toBe(2);",
    skip: "test.skip",
};

fn ava() {
    let dialect = Dialect { header: "const test = require('ava');", fails: "t.is(1, 2);", ..TAPE };
    let project = dialect.package("ava");
    project.run("npm test -- --no-worker-threads").completes(RESULTS);
    dialect.gives_each_outcome(&project, "npm test");
    dialect.exit_cuts_the_run_short(&project, "npm test");
}

fn tape() {
    let project = TAPE.package("tape test/*.js");
    project.lists("npm test", RESULTS);
    project.run("node test/a.test.js | cat").completes(&RESULTS[..4]);
    TAPE.gives_each_outcome(&project, "npm test");
    TAPE.exit_cuts_the_run_short(&project, "npm test");
}

fn tap() {
    let dialect =
        Dialect { header: "const { test, skip } = require('tap');", skip: "skip", ..TAPE };
    dialect.gives_each_outcome(&dialect.package("tap --disable-coverage"), "npm test");
}

fn playwright() {
    let dialect =
        Dialect { header: "const { test, expect } = require('@playwright/test');", ..EXPECT };
    let project = dialect.package("playwright test");
    project.lists("npm test", RESULTS);
    dialect.gives_each_outcome(&project, "npm test");
}

fn jasmine() {
    let project = Dialect { header: "const test = it;", skip: "xit", ..EXPECT }.package("jasmine");
    project.write("spec/support/jasmine.json", r#"{"spec_dir": "test", "spec_files": ["*.js"]}"#);
    project
        .run("npm test")
        .completes(RESULTS)
        .blames("test/a.test.js > breaks", &["error"])
        .blames("test/a.test.js > wrong", &[EXPECT.fails]);
    project.keeps_going_after("npm test");
    project.narrowed("npm test", file("test/b.test.js")).completes(&RESULTS[4..]);
}

fn bun() {
    let dialect = Dialect { header: "import { test, expect } from 'bun:test';", ..EXPECT };
    let project = dialect.package("bun test").with_tool("runners/env/bin/bun");
    dialect.gives_each_outcome(&project, "bun run test");
    dialect.exit_cuts_the_run_short(&project, "bun test");
}

fn deno() {
    let dialect = Dialect {
        header: "import assert from 'node:assert'; const { test } = Deno;",
        passes: "",
        fails: "assert.equal(1, 2);",
        skip: "test.ignore",
        ..EXPECT
    };
    let project = dialect.package("").with_tool("runners/env/bin/deno");
    let project = project.with_variable("DENO_NO_UPDATE_CHECK", "1");
    fs_err::remove_file(project.bench.tree.join("node_modules")).unwrap();
    fs_err::remove_file(project.bench.tree.join("package.json")).unwrap();
    project.write("deno.json", r#"{"tasks": {"test": "echo && deno test -A"}}"#);
    project.run("deno task test").completes(RESULTS);
    dialect.gives_each_outcome(&project, "deno test");
    project.cannot_load(
        "deno test",
        "test/c.test.ts",
        "export const n: number = true;",
        "not assignable",
    );
}
