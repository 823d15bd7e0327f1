//! Each row is the programs on `PATH`, a project's files, and what is detected.

use super::assert_detected;

#[test]
fn compiled_languages() {
    let workspace = "[workspace]\nmembers = ['a']\n[workspace.lints.clippy]\nall = 'deny'";
    assert_detected(&[
        ("", &[("README.md", "")], ""),
        (
            "cargo-clippy",
            &[("Cargo.toml", "a = 1\nb")],
            "build: cargo build\ntest: cargo test\nout: Cargo.toml cannot be read: line 2: key with no value, expected `=`",
        ),
        (
            "cargo-clippy cargo-nextest",
            &[("Cargo.toml", workspace), ("a/Cargo.toml", ""), (".config/nextest.toml", "")],
            "build: cargo build --workspace
             lint: cargo clippy --workspace
             test: cargo nextest run --workspace",
        ),
        (
            "",
            &[("go.mod", ""), (".golangci.yml", ""), ("_examples/a/go.mod", "")],
            "build: go build -o /dev/null ./...\ntest: go test ./...",
        ),
        (
            "",
            &[("go.work", "use (\n\t./a // ./not\n\t./b/\n)\nreplace x => ./x"), ("a/go.mod", "")],
            "build: go build -o /dev/null ./a/... ./b/...\ntest: go test ./a/... ./b/...",
        ),
        (
            "",
            &[("pom.xml", ""), ("mvnw", ""), ("core/pom.xml", "")],
            "build: ./mvnw -B test-compile\ntest: ./mvnw -B test",
        ),
        (
            "",
            &[("build.gradle.kts", "")],
            "build: gradle assemble\ntest: gradle cleanTest test --continue --no-build-cache",
        ),
    ]);
}

#[test]
fn package_managers() {
    let package =
        ("package.json", r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}"#);
    assert_detected(&[
        (
            "",
            &[package],
            "setup: npm install --no-package-lock --no-audit --no-fund\ntest: npm test",
        ),
        (
            "",
            &[package, ("package-lock.json", "")],
            "setup: npm ci --no-audit --no-fund\ntest: npm test",
        ),
        (
            "yarn",
            &[package, ("yarn.lock", "")],
            "setup: yarn install --frozen-lockfile\ntest: yarn test",
        ),
        (
            "yarn",
            &[package, ("yarn.lock", ""), (".yarnrc.yml", "")],
            "setup: yarn install --immutable\ntest: yarn test",
        ),
        (
            "bun",
            &[package, ("bun.lock", "")],
            "setup: bun install --frozen-lockfile\ntest: bun run test",
        ),
        (
            "",
            &[package, ("pnpm-lock.yaml", "")],
            "setup: npx --yes pnpm install --frozen-lockfile\ntest: npx --yes pnpm test",
        ),
    ]);
}

#[test]
fn scripts_that_do_more_than_check_are_left_out() {
    for (scripts, expected) in [
        (r#""test": "echo \"Error: no test specified\" && exit 1""#, ""),
        (r#""test": "node --test --watch", "test:ci": "node --test""#, "test: npm run test:ci"),
        (r#""lint": "biome check --write .", "build": "tsc -w""#, ""),
        (r#""lint": "run-s lint:*", "lint:js": "biome lint --fix""#, ""),
        (r#""test": "node --test", "pretest": "npm run tidy", "tidy": "dprint fmt""#, ""),
        (r#""lint": "eslint .", "test": "node t.js""#, "test: npm test"),
        (
            r#""test": "node --test", "lint": "biome check", "type-check": "tsc", "build": "tsc""#,
            "build: npm run build\ntypecheck: npm run type-check\nlint: npm run lint\ntest: npm test",
        ),
    ] {
        let json = format!("\u{feff}{{\r\n\"scripts\": {{{scripts}}}}}");
        assert_detected(&[("", &[("package.json", &json)], expected)]);
    }
    let builds = ("package.json", r#"{"scripts": {"build": "tsc"}}"#);
    assert_detected(&[
        ("", &[builds, ("dist/index.js", "")], ""),
        ("", &[builds, ("dist/index.js", ""), (".gitignore", "/dist")], "build: npm run build"),
        ("", &[("package.json", "[1]")], ""),
    ]);
}

const UNITTEST: &str = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass";
const PYTEST: &str = "def test_a(): pass";

#[test]
fn python_runners() {
    assert_detected(&[
        ("pytest", &[("test_a.py", UNITTEST)], "test: python3 -m unittest"),
        ("", &[("tests/test_a.py", UNITTEST)], "test: python3 -m unittest discover -s tests"),
        (
            "",
            &[("tests/test_a.py", UNITTEST), ("tests/__init__.py", "")],
            "test: python3 -m unittest",
        ),
        // unittest would silently miss one of the two.
        (
            "pytest",
            &[("test_a.py", UNITTEST), ("tests/test_b.py", UNITTEST)],
            "test: PYTHONPATH=. pytest",
        ),
        (
            "pytest",
            &[("test_a.py", UNITTEST), ("test_b.py", PYTEST), ("setup.cfg", "")],
            "test: pytest",
        ),
        (
            "",
            &[("test_a.py", PYTEST)],
            "setup: python3 -m venv .venv && .venv/bin/python -m pip install --quiet pytest
             test: python3 -m pytest",
        ),
        ("", &[("manage.py", ""), ("requirements.txt", "")], "test: python3 manage.py test"),
    ]);
}

#[test]
fn python_tools() {
    let pyproject = (
        "pyproject.toml",
        "[project]\ndependencies = ['rich']\n[build-system]\n[tool.ruff]\n[tool.mypy]\nfiles = ['src']
         [dependency-groups]\ndev = ['ruff>=0.5', {include-group = 'unit'}]\nunit = ['pytest']\ndocs = ['x']",
    );
    let test = ("tests/test_a.py", PYTEST);
    assert_detected(&[
        (
            "uv mypy",
            &[pyproject, test, ("uv.lock", "")],
            "setup: uv sync --frozen --group dev
             lint: uv run --no-sync ruff check --no-fix .
             test: uv run --no-sync python3 -m pytest",
        ),
        (
            "",
            &[pyproject, test],
            "setup: python3 -m venv .venv && .venv/bin/python -m pip install --quiet -e . pytest 'ruff>=0.5'
             lint: ruff check --no-fix .
             test: python3 -m pytest",
        ),
        (
            "",
            &[pyproject, test, (".venv/bin/pytest", ""), (".venv/bin/mypy", "")],
            "typecheck: mypy\ntest: python3 -m pytest",
        ),
        (
            "uv",
            &[("requirements.txt", "flask\r\n"), ("requirements-dev.txt", "pytest-cov\r\nruff"), test],
            "setup: uv venv --quiet --allow-existing .venv && uv pip install --quiet --python .venv -r requirements.txt -r requirements-dev.txt
             test: python3 -m pytest",
        ),
        (
            "uv",
            &[
                ("pyproject.toml", "[build-system]\n[project]\nname = 'Shop'\ndependencies = ['a']"),
                ("requirements/dev.txt", "shop==1.0\npytest"),
                ("perf-testing/package.json", r#"{"scripts": {"build": "tsc"}}"#),
                test,
            ],
            "setup: uv venv --quiet --allow-existing .venv && uv pip install --quiet --python .venv -r requirements/dev.txt && uv pip install --quiet --python .venv -e .
             test: python3 -m pytest",
        ),
        (
            "poetry",
            &[("pyproject.toml", "[tool.poetry.group.dev.dependencies]\npytest = '^8'"), ("poetry.lock", ""), test],
            "setup: python3 -m venv .venv && VIRTUAL_ENV=\"$PWD/.venv\" poetry install --no-interaction
             test: python3 -m pytest",
        ),
    ]);
}

#[test]
fn make_targets() {
    let plain = "CC := cc\nall: app\nlint:\n\tclang-tidy a.c\ncheck test: app\n\t@./run-tests\n";
    let with_test = |recipe| [("test_a.py", UNITTEST), ("Makefile", recipe)];
    assert_detected(&[
        ("make", &[("Makefile", plain)], "build: make all\ntest: make test"),
        ("make", &[("Makefile", "test: tidy\n\t./t\ntidy:\n\tgofmt \\\n -w .")], ""),
        ("make", &with_test("test:\n\tTZ=UTC python3 -m unittest -b"), "test: make test"),
        ("make", &with_test("test:\n\tdocker run app"), "test: python3 -m unittest"),
    ]);
}

#[test]
fn repositories_of_several_parts() {
    let web = r#"{"scripts": {"test": "vitest", "lint": "biome check --write"}, "dependencies": {"a": "1"}}"#;
    assert_detected(&[
        (
            "",
            &[
                ("services/test api/go.mod", ""),
                ("services/test api/a_test.go", ""),
                ("web/package.json", web),
                ("examples/a/Cargo.toml", ""),
            ],
            "setup: (cd ./web && npm install --no-package-lock --no-audit --no-fund)
             build-services-api in services/test api: go build -o /dev/null ./...
             test-web in web: npm test
             test-services-api in services/test api: go test ./...",
        ),
        (
            "",
            &[("Cargo.toml", ""), ("test_a.py", UNITTEST)],
            "build: cargo build\ntest: cargo test\ntest-python: python3 -m unittest",
        ),
        (
            "pnpm",
            &[
                ("package.json", r#"{"scripts": {"lint": "turbo run lint"}}"#),
                ("pnpm-workspace.yaml", ""),
                ("pnpm-lock.yaml", ""),
                ("apps/web/package.json", web),
            ],
            "setup: pnpm install --frozen-lockfile\ntest: pnpm --recursive --no-bail run test",
        ),
        (
            "uv",
            &[
                ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['api']"),
                ("uv.lock", ""),
                ("api/pyproject.toml", "[dependency-groups]\ndev = ['pytest']"),
                ("api/tests/test_a.py", PYTEST),
            ],
            "setup: (cd ./api && uv sync --frozen --group dev --inexact)
             test in api: uv run --no-sync python3 -m pytest",
        ),
    ]);
}

#[test]
fn a_long_chain_of_scripts_is_followed_to_its_end() {
    let n = 1_000;
    let chain: String = (0..n).map(|at| format!(r#""s{at}": "npm run s{}","#, at + 1)).collect();
    let package =
        format!(r#"{{"scripts": {{"test": "npm run s0", {chain} "s{n}": "jest --watch"}}}}"#);
    assert_detected(&[("", &[("package.json", &package)], "")]);
}

#[test]
fn a_build_on_install_and_tests_beside_a_script_that_rewrites() {
    let package = r#"{"scripts": {"prepare": "npm run compile", "compile": "tsc",
        "test": "prettier --write . && npm run test-api", "test-api": "node test/index.js"}}"#;
    assert_detected(&[
        ("", &[("package.json", package)], "build: npm run prepare\ntest: npm run test-api"),
        (
            "",
            &[("package.json", &package.replace("test-api", "test:core"))],
            "build: npm run prepare\ntest: npm run test:core",
        ),
        ("", &[("package.json", r#"{"scripts": {"prepare": "husky && tsc"}}"#)], ""),
    ]);
}

#[test]
fn without_poetry_its_packages_that_tests_import_are_installed() {
    let pyproject = "[tool.poetry.dev-dependencies]\npytest = '*'\npython-dateutil = '*'\n\
        sphinx = '*'\nfakes = { path = '../fakes' }";
    let files = [
        ("pyproject.toml", pyproject),
        ("tests/helper.py", "from dateutil import tz\nimport fakes"),
        ("tests/test_a.py", "def test_a(): pass"),
    ];
    let expected = "setup: python3 -m venv .venv && .venv/bin/python -m pip install --quiet pytest python-dateutil
        test: python3 -m pytest";
    assert_detected(&[("", &files, expected)]);
}
