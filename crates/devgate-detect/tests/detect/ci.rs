//! What is taken from CI files.

use super::{assert_detected, detected, lines};

const FILE: &str = ".github/workflows/ci.yml";

/// Each row is the programs on `PATH`, a job, and what is detected.
fn assert_jobs(files: &[(&str, &str)], rows: &[(&str, &str, &str)]) {
    let workflows: Vec<_> =
        rows.iter().map(|row| format!("on: [pull_request]\njobs:\n  one: {}", row.1)).collect();
    let projects: Vec<_> =
        workflows.iter().map(|text| [files, &[(FILE, text.as_str())]].concat()).collect();
    let rows: Vec<_> =
        rows.iter().zip(&projects).map(|(row, files)| (row.0, &files[..], row.2)).collect();
    assert_detected(&rows);
}

#[test]
fn checks_keep_their_flags_and_nothing_else_is_taken() {
    assert_jobs(
        &[("Cargo.toml", ""), ("ci/test.sh", "cargo test\ncargo publish"), ("web/a", "")],
        &[
            (
                "mypy black cargo-clippy",
                "{steps: [run: mypy app tests, run: black --check ., run: cargo clippy,
                    run: cargo test --all-features, run: cargo publish]}",
                "typecheck: mypy app tests
                 lint: cargo clippy
                 format: black --check .
                 test: cargo test --all-features
                 out: `cargo publish`: it publishes or deploys",
            ),
            (
                "",
                "{steps: [run: sudo apt-get install a, run: cargo fmt, run: ./ci/test.sh,
                    {run: cargo test --lib, env: {A: '${{ secrets.A }}'}}, run: cargo test --doc]}",
                "test: cargo test --doc
                 out: `sudo apt-get install a`: it changes the machine
                 out: `cargo fmt`: it rewrites files
                 out: `bash ./ci/test.sh`: it publishes or deploys
                 out: `cargo test --lib`: it needs a secret",
            ),
            (
                "",
                "{env: {A: '${{ secrets.A }}', B: b}, steps: [run: mkdir data,
                    {run: \"cd web\\ncargo test | tee log\", env: {C: 'a $(b)'}}]}",
                "setup: mkdir -p data
                 env: B=b
                 test in web: C='a $(b)' bash -eo pipefail -c 'cargo test | tee log'",
            ),
            (
                "",
                "{steps: [run: 'cargo test ${{ github.event.pull_request.title }}']}",
                "build: cargo build
                 test: cargo test
                 out: `cargo test ${{ github.event.pull_request.title }}`: devgate cannot evaluate ${{ github.event.pull_request.title }}",
            ),
            (
                "",
                "{steps: [run: cargo test, {run: cargo test --lib, if: \"github.event_name == 'push'\"},
                    {run: cargo build, continue-on-error: true}, run: golangci-lint run]}",
                "test: cargo test
                 out: `cargo build`: CI lets it fail
                 out: `golangci-lint run`: `golangci-lint` is not installed",
            ),
        ],
    );
}

#[test]
fn a_check_is_found_behind_a_variable_a_pattern_rule_or_a_chosen_session() {
    let noxfile = "import nox\n@nox.session\ndef tests(s):\n    s.run('pytest')\n\
        @nox.session\ndef ship(s):\n    s.run('twine', 'upload')\n";
    let with_default = format!("{noxfile}nox.options.sessions = ['tests']\n");
    let makefile = "check: a.result\n%.result: %.in\n\t./tool $< | diff - $*.want\n";
    assert_jobs(
        &[("noxfile.py", noxfile), ("Makefile", makefile)],
        &[
            ("make", "{steps: [run: make check]}", "test: make check"),
            (
                "gofmt make",
                "{steps: [run: make check, run: \"out=$(gofmt -l .)\\nif [ -n \\\"$out\\\" ]; then exit 1; fi\"]}",
                r#"format: bash -e -c 'out=$(gofmt -l .)\nif [ -n "$out" ]; then exit 1; fi'
                   test: make check"#,
            ),
            (
                "nox pytest",
                "{steps: [{run: nox, env: {NOXSESSION: tests}}]}",
                "test: NOXSESSION=tests nox -s tests",
            ),
        ],
    );
    assert_jobs(
        &[("noxfile.py", &with_default)],
        &[("nox pytest", "{steps: [run: nox]}", "test: nox")],
    );
}

#[test]
fn what_pipx_installs_or_injects_goes_into_the_trees_environment() {
    let steps = "{steps: [run: pipx install --pip-args=--pre pytest, run: pipx inject pytest six, run: pytest]}";
    let expected = "setup: python3 -m venv .venv && . .venv/bin/activate && pip install --pre pytest && pip install six
        test: pytest";
    assert_jobs(&[], &[("", steps, expected)]);
}

#[test]
fn a_bare_tox_runs_its_whole_list() {
    let tox = "[tox]\nenvlist = docs,flake8,py{311,312}\n[testenv]\ndeps = pytest\ncommands = pytest\n\
        [testenv:docs]\ndeps = sphinx\ncommands = sphinx-build docs out\n\
        [testenv:flake8]\ndeps = flake8\ncommands = flake8\n";
    assert_jobs(&[("tox.ini", tox)], &[("", "{steps: [run: tox]}", "setup: python3 -m venv .venv && . .venv/bin/activate && pip install pytest && pip install flake8
             lint: flake8
             test: pytest
             out: `tox -e docs`: it is no build, lint or test of the code on this machine")]);
}

#[test]
fn a_matrix_gives_the_nearest_platform_with_every_part() {
    let job = "
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [windows-latest, ubuntu-latest]
        node: [18, 20, 22]
        package: [a, b]
    steps:
      - run: node --test packages/${{ matrix.package }} --on=${{ matrix.os }}-${{ matrix.node }}
      - {run: npx eslint ., if: matrix.node == 22}";
    let expected = "lint: npx eslint .
        test: node --test packages/a --on=ubuntu-latest-20
        test-2: node --test packages/b --on=ubuntu-latest-20";
    assert_jobs(&[], &[("", job, expected)]);
}

#[test]
fn services_take_over_the_addresses_and_migrations_only_prepare() {
    let job = "
    services:
      db: {image: 'postgres:16', env: {POSTGRES_PASSWORD: pw}, ports: ['5432:5432']}
    env: {DATABASE_URL: 'postgres://postgres:pw@localhost:5432/shop'}
    steps:
      - run: python manage.py migrate
      - run: python manage.py test";
    let workflow = format!("on: push\njobs:\n  one: {job}");
    let found = detected("", &[(FILE, &workflow), ("manage.py", "")]);
    assert_eq!(found.world.prepare.as_deref(), Some("python3 manage.py migrate"));
    assert!(found.world.env["DATABASE_URL"].contains("{db.port}"), "{:?}", found.world);
    assert_eq!(
        found.checks.iter().map(|it| &it.run).collect::<Vec<_>>(),
        ["python3 manage.py test"]
    );

    let elsewhere = "{steps: [run: python manage.py migrate, run: python manage.py test]}";
    let expected = "test: python3 manage.py test
        out: `python3 manage.py migrate`: it migrates a database that is not the job's own";
    assert_jobs(&[("manage.py", "")], &[("", elsewhere, expected)]);
}

#[test]
fn local_workflows_and_actions_are_followed() {
    let called = "on: {workflow_call: {inputs: {flags: {default: '-v'}}}}
jobs: {test: {steps: [{uses: ./.github/actions/go, with: {flags: '${{ inputs.flags }}'}}]}}";
    let action = "runs: {using: composite, steps: [{run: 'go test ${{ inputs.flags }} ./...', shell: bash}]}";
    let files =
        [(".github/workflows/called.yml", called), (".github/actions/go/action.yml", action)];
    let job = "{uses: ./.github/workflows/called.yml, with: {flags: -race}}";
    assert_jobs(&files, &[("", job, "test: go test -race ./...")]);
}

const GITLAB: &str = "include: [local: /ci/more.yml]
.base: &base {before_script: [cd api]}
unit:
  <<: *base
  script: [!reference [.more, script], go test ./...]
nightly: {script: go test -tags slow, rules: [if: $CI_PIPELINE_SOURCE == \"schedule\"]}
ship: {stage: deploy, script: [go build]}
";

#[test]
fn gitlab_ci_reads_the_same_however_it_is_saved() {
    let expected = "lint in api: go vet ./...
        test in api: go test ./...
        out: `go build -o /dev/null` (.gitlab-ci.yml): its job deploys";
    for text in [GITLAB.to_owned(), format!("\u{feff}{}", GITLAB.replace('\n', "\r\n"))] {
        let more = ("ci/more.yml", ".more: {script: [go vet ./...]}");
        assert_detected(&[("", &[(".gitlab-ci.yml", &text), more, ("api/go.mod", "")], expected)]);
    }
}

#[test]
fn a_broken_file_is_named_and_the_manifests_serve() {
    let found = lines(&detected("", &[(FILE, "on: [push\njobs: {"), ("Cargo.toml", "")]));
    assert_eq!(found[1], "test: cargo test");
    assert!(found[2].starts_with("out: .github/workflows/ci.yml cannot be read: "), "{found:?}");
}

#[test]
fn a_linter_that_ci_does_not_run_is_no_check() {
    let package =
        r#"{"scripts": {"lint": "biome check", "test": "node --test", "e2e": "playwright test"}}"#;
    let expected =
        "test: npm test\nout: `npm run e2e`: it needs a browser or the running application";
    assert_jobs(
        &[("package.json", package)],
        &[("", "{steps: [run: npm test, run: npm run e2e]}", expected)],
    );
}

#[test]
fn garbled_input_never_panics() {
    let samples = [
        GITLAB,
        "on: push\njobs:\n  a:\n    strategy: {matrix: {b: [1, {c: 2}], include: [d: 3]}}\n    steps:\n      - run: \"if [[ $(a `b`) ]]; then cat <<E\\nE\\nfi; make ${{ matrix.b || 'é' }}\"\n",
        "all test: lib ; cargo test # a\n\t@A=$(B) ./run \\\n\t  b\nlib: all\n",
        "{\"scripts\": {\"test\": \"jest --watch && npm run lint\", \"lint\": \"npm test\"}, \"workspaces\": [\"a/*\"]}",
        "[testenv]\ndeps = -r a\ncommands = {envpython} -m pytest {posargs:é}\n",
    ];
    devgate_testkit::garble::never_panics(&samples, |text| {
        let names = [FILE, ".gitlab-ci.yml", "Makefile", "justfile", "package.json", "tox.ini"];
        detected("make", &names.map(|name| (name, text)));
    });
}

#[test]
fn steps_that_would_not_work_as_written_are_adapted() {
    let files = [("gradlew", "#!/bin/sh\n"), ("a.example", ""), ("ci/lint.sh", "echo ran >> log")];
    let job = "{steps: [run: chmod +x gradlew, run: mv a.example a, run: ci/lint.sh,
        {name: Deploy, run: touch done}, run: ./gradlew test]}";
    let expected = "setup: cp a.example a
        lint: bash ci/lint.sh
        test: sh ./gradlew test
        out: `touch done`: it publishes or deploys";
    assert_jobs(&files, &[("", job, expected)]);
}

#[test]
fn an_address_with_no_service_does_not_lead_to_the_user_s_server() {
    let url = "postgres://localhost:5432/shop";
    let job = format!(
        "{{env: {{DATABASE_URL: '{url}'}}, steps: [run: go test, run: REDIS_URL=redis://localhost:6379 go vet]}}"
    );
    let found =
        lines(&detected("", &[(FILE, &format!("on: push\njobs:\n  one: {job}"))])).join("\n");
    assert!(found.contains("DATABASE_URL") && found.contains("REDIS_URL"), "{found}");
    assert!(!found.contains("localhost:5432") && !found.contains("localhost:6379"), "{found}");
}

#[test]
fn variables_reach_later_steps_unless_they_are_computed() {
    let job = r#"{steps: [run: 'echo "KEY=$(openssl rand -hex 2)" >> $GITHUB_ENV',
        run: 'echo "DAY=$(date)" >> $GITHUB_ENV', run: go test, run: go test -run $DAY]}"#;
    let expected = "test: KEY=0000 go test
        out: `go test -run $DAY`: devgate cannot evaluate ${{ DAY }}";
    assert_jobs(&[], &[("", job, expected)]);
}

#[test]
fn python_managers_and_task_runners_lose_no_check() {
    let pyproject = "[tool.poe.tasks]\ntest = 'pytest'\ndocs = 'sphinx-build a b'\n\
        check = ['test', 'docs']\nlint.sequence = [{cmd = 'ruff check .'}, {ref = 'types'}]\ntypes = 'mypy'";
    assert_jobs(
        &[("pyproject.toml", pyproject)],
        &[
            (
                "uv",
                "{steps: [run: uv sync --inexact, run: uv run ruff check ., run: uv run pytest -k config]}",
                "setup: uv sync --inexact
                 lint: uv run ruff check .
                 test: uv run pytest -k config",
            ),
            (
                "uv",
                "{steps: [run: uv sync --inexact, run: uv run poe lint, run: uv run poe check]}",
                "setup: uv sync --inexact
                 lint: uv run poe lint
                 test: uv run poe test
                 out: `uv run poe docs`: it is no build, lint or test of the code on this machine",
            ),
            (
                "uv",
                "{steps: [run: uv venv .venv --python 3.11, run: uv pip install pytest, run: pytest]}",
                "setup: python3 -m venv .venv && . .venv/bin/activate && uv pip install pytest
                 test: pytest",
            ),
            (
                "",
                "{steps: [run: pip install poetry==1.8, run: poetry install, run: poetry run pytest]}",
                "setup: python3 -m venv .venv && . .venv/bin/activate && python3 -m venv .venv/managers \
                 && .venv/managers/bin/pip install --quiet poetry==1.8 \
                 && ln -sfn ../managers/bin/poetry .venv/bin/poetry && poetry install
                 test: poetry run pytest",
            ),
        ],
    );
}

#[test]
fn what_ci_names_and_devgate_cannot_find_is_said() {
    for (job, cause) in [
        ("{uses: ./.github/workflows/gone.yml}", "it is not there"),
        ("{steps: [uses: ./gone, run: cargo test]}", "it is not there"),
        ("{steps: [{run: cargo test, env: {MODE: '${{ vars.MODE }}'}}]}", "so it is not set"),
        ("{steps: [{run: cargo test, working-directory: '${{ vars.DIR }}'}]}", "cannot evaluate"),
    ] {
        let workflow = format!("on: [pull_request]\njobs:\n  one: {job}");
        let said = lines(&detected("", &[("Cargo.toml", ""), (FILE, &workflow)])).join("\n");
        assert!(said.contains(cause) && said.contains("test: cargo test"), "{job}: {said}");
    }
    for (file, text, cause) in [
        (FILE, "jobs: {}", "it has no `on`"),
        (".gitlab-ci.yml", "include: gone.yml", "it is not there"),
        (".gitlab-ci.yml", "a: {extends: .gone, script: cargo test}", "extends `.gone`"),
        (".gitlab-ci.yml", "variables:\n  A:\u{a0}1\na: {script: cargo test}", "a plain space"),
    ] {
        let said = lines(&detected("", &[("Cargo.toml", ""), (file, text)])).join("\n");
        assert!(said.contains(cause) && said.contains("test: cargo test"), "{text}: {said}");
    }
}

#[test]
fn a_package_that_ci_adds_for_its_tests_leaves_the_manifest_alone() {
    assert_jobs(
        &[("Cargo.toml", "")],
        &[(
            "",
            "{steps: [run: npm i -fg corepack, run: npm install semver, run: cargo test]}",
            "setup: npm install semver --no-save
             test: cargo test",
        )],
    );
}

#[test]
fn a_step_runs_here_as_it_does_on_cis_machine() {
    assert_jobs(
        &[("go.mod", ""), ("ci/test.sh", "go test ./{a,b}")],
        &[
            ("", "{steps: [run: ci/test.sh]}", "test: bash ci/test.sh"),
            (
                "",
                "{steps: [run: $(go env GOPATH)/bin/golangci-lint run, run: go test ./...]}",
                "test: go test ./...
                 out: `golangci-lint run`: `golangci-lint` is not installed",
            ),
            (
                "",
                "{strategy: {matrix: {include: [{name: Linux, python: '3.13', env: py313},
                    {name: '3.12', python: '3.12', env: py312}, {name: '3.11', python: '3.11', env: py311}]}},
                  steps: [run: 'go test -tags ${{ matrix.env }}']}",
                "test: go test -tags py311",
            ),
        ],
    );
}

#[test]
fn expressions_see_what_earlier_steps_set() {
    let set = "run: echo READY=yes >> $GITHUB_ENV, run: echo TAGS=db >> $GITHUB_ENV";
    let job = |step: &str| format!("{{env: {{TAGS: none}}, steps: [{set}, {step}]}}");
    let expected = "test: READY=yes TAGS=db go test -tags db";
    assert_jobs(
        &[],
        &[
            ("", &job("{run: 'go test -tags db', if: \"env.READY == 'yes'\"}"), expected),
            ("", &job("run: 'go test -tags ${{ env.TAGS }}'"), expected),
        ],
    );
}

#[test]
fn one_suite_runs_once_however_its_jobs_report() {
    assert_jobs(
        &[],
        &[
            (
                "pytest",
                "{steps: [run: pytest -v, run: pytest --cov=app --cov-report xml]}",
                "test: pytest --cov=app --cov-report xml",
            ),
            (
                "pytest",
                "{steps: [run: pytest -v a, run: pytest -q b]}",
                "test: pytest -v a\ntest-2: pytest -q b",
            ),
        ],
    );
}

#[test]
fn what_only_sounds_like_a_test_is_named_and_left_out() {
    let pyproject = "[tool.poe.tasks]\ndocs.default_item_type = 'script'\n\
        docs.sequence = [\"tasks:clean('a')\", 'tasks:check']";
    let files = [
        ("pyproject.toml", pyproject),
        (".github/pick_tests.py", "import os\nopen(os.environ['GITHUB_OUTPUT'])"),
    ];
    let aside = "it is no build, lint or test of the code on this machine";
    for command in ["poe docs", "python3 .github/pick_tests.py"] {
        let job = format!("{{steps: [{{name: Test, run: {command}}}, run: pytest]}}");
        assert_jobs(
            &files,
            &[("poe pytest", &job, &format!("test: pytest\nout: `{command}`: {aside}"))],
        );
    }
    let jobs = "{steps: [run: pytest]}
  smoke: {steps: [run: python3 -m build, run: pytest smoke]}
  other: {steps: [{name: Lint, run: twine check}]}";
    let expected = format!(
        "test: pytest
         out: `pytest smoke`: its job has another aim, or needs what devgate does not start
         out: `twine check`: {aside}"
    );
    assert_jobs(&[], &[("pytest", jobs, &expected)]);
}
