//! Task runners, and the stacks that have one usual way to be tested.

use super::assert_detected;

#[test]
fn only_unit_tests_that_write_nothing_are_taken() {
    for (scripts, expected) in [
        (r#""test": "playwright test", "test:unit": "vitest run""#, "test: npm run test:unit"),
        (r#""test": "playwright test""#, "test: npm test"),
        (
            r#""test": "nx affected -t test""#,
            "test: npx --no-install nx run-many --target=test --all",
        ),
        (r#""test": "node --test", "build": "prisma migrate deploy && tsc""#, "test: npm test"),
    ] {
        assert_detected(&[(
            "",
            &[("package.json", &format!("{{\"scripts\": {{{scripts}}}}}"))],
            expected,
        )]);
    }
    let makefile =
        "all: lint test\nlint:\n\truff check --fix .\ntest:\n\t$(PY) -m unittest\nPY = python3";
    assert_detected(&[("make ruff", &[("Makefile", makefile)], "test: make test")]);
}

#[test]
fn task_runners() {
    let build = "build: go build -o /dev/null ./...";
    for (runner, file, text, command) in [
        (
            "just",
            "justfile",
            "test *args: gen\n  go test {{args}} ./...\ngen:\n  true",
            "just test",
        ),
        (
            "task",
            "Taskfile.yml",
            "tasks: {test: {cmds: [task: unit]}, unit: go test -race}",
            "task test",
        ),
        ("mise", "mise.toml", "[tasks.test]\nrun = 'go test ./...'", "mise run test"),
        ("", "justfile", "test:\n  go test -race", "go test ./..."),
        ("just", "justfile", "test: ship\n  go test\nship:\n  git push", "go test ./..."),
    ] {
        assert_detected(&[(
            runner,
            &[("go.mod", ""), (file, text)],
            &format!("{build}\ntest: {command}"),
        )]);
    }
}

#[test]
fn tox_and_hatch_give_packages_and_commands() {
    let tox = "[testenv]\ndeps =\n  pytest\n  old: six\ncommands = pytest -q {posargs:tests}";
    let hatch =
        "[tool.hatch.envs.test]\ndependencies = ['pytest']\nscripts.run = 'pytest -q {args:tests}'";
    let expected = "setup: python3 -m venv .venv && .venv/bin/python -m pip install --quiet pytest
        test: pytest -q tests";
    assert_detected(&[
        ("", &[("tox.ini", tox)], expected),
        ("", &[("pyproject.toml", hatch)], expected),
    ]);
}

#[test]
fn other_stacks() {
    let composer = ("composer.json", r#"{"require-dev": {"phpunit/phpunit": "*"}}"#);
    assert_detected(&[
        (
            "cmake ctest",
            &[("CMakeLists.txt", "project(a)\nenable_testing()"), ("android/build.gradle", "")],
            "test: cmake -S . -B build && cmake --build build --parallel 4 && ctest --test-dir build --output-on-failure",
        ),
        (
            "php composer",
            &[composer, ("phpunit.xml", "")],
            "setup: composer install --no-interaction --no-progress\ntest: vendor/bin/phpunit",
        ),
        (
            "",
            &[composer, ("phpunit.xml", "")],
            "out: `vendor/bin/phpunit` (composer.json): `composer` is not installed",
        ),
        ("mix", &[("mix.exs", ""), ("test/a_test.exs", "")], "test: mix test"),
        (
            "deno",
            &[("deno.jsonc", "{ // a\n\"tasks\": {\"test\": \"deno test -A\",}}")],
            "test: deno task test",
        ),
        (
            "dotnet",
            &[("A.sln", "\"A.Tests/A.Tests.csproj\"")],
            "build: dotnet build A.sln\ntest: dotnet test A.sln",
        ),
        (
            "ruby",
            &[("Rakefile", ""), ("bin/rails", ""), ("test/a_test.rb", "")],
            "test: bin/rails test",
        ),
        (
            "",
            &[("Cargo.toml", ""), ("helper/Cargo.toml", "")],
            "build: cargo build\nbuild-helper in helper: cargo build\ntest: cargo test",
        ),
    ]);
}

#[test]
fn perl() {
    let test = ("t/a.t", "use Test::More;");
    for manifest in ["Makefile.PL", "Build.PL", "cpanfile", "dist.ini"] {
        assert_detected(&[("prove", &[(manifest, ""), ("t/a.t", "")], "test: prove -l")]);
    }
    let sample = [test, ("t/corpus/Makefile.PL", ""), ("t/corpus/t/a.t", "")];
    let ci = "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:
      - run: cpanm --installdeps .\n      - run: prove -lr t\n      - run: dzil release";
    assert_detected(&[
        ("prove", &[test], "test: prove -l"),
        ("prove", &[test, ("t/unit/b.t", "")], "test: prove -l t t/unit"),
        ("prove", &sample, "test: prove -l"),
        ("prove", &[("t/a.t", "#!/bin/sh\n. ./sharness.sh")], ""),
        ("prove", &[("cpanfile", "")], ""),
        ("prove", &[("Makefile.PL", ""), ("A.xs", ""), test], ""),
        ("", &[("cpanfile", ""), test], "out: `prove -l` (cpanfile): `prove` is not installed"),
        (
            "prove cpanm dzil",
            &[("cpanfile", ""), test, (".github/workflows/ci.yml", ci)],
            "test: prove -lr t
            out: `cpanm --installdeps .`: it changes the machine
            out: `dzil release`: it publishes or deploys",
        ),
    ]);
}
