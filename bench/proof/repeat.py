"""Repeats a label as a reviewer would: git puts the old code back, and the test runs alone."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

TEST_FILE = re.compile(r"(^|/)(tests?|testdata|__tests__)/|_test\.go$|\.test\.\w+$")
WARM = ("target", "node_modules", ".venv")
INLINE_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{", re.MULTILINE)
MISSING_NAME = re.compile(
    r"ImportError|ModuleNotFoundError|unexpected keyword argument|\[build failed\]|could not compile"
    r"|(module|type object) '[\w.]+' has no attribute|'[A-Z]\w+' object has no attribute(?<!'NoneType' object has no attribute)"
    r"|is not a (function|constructor)|does not provide an export|Cannot find module"
    r"|missing \d+ required|error.{0,20} TS\d+"
)


def git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    return done.stdout.decode(errors="replace")


def is_test_file(file: str) -> bool:
    return bool(TEST_FILE.search(file))


def split_inline(file: str, text: str) -> tuple[str, str]:
    """A file's code, and the Rust test module at its end."""
    start = INLINE_TESTS.search(text) if file.endswith(".rs") else None
    return (text[: start.start()], text[start.start() :]) if start else (text, "")


@dataclass(frozen=True)
class Runner:
    suffixes: tuple[str, ...]
    suite: list[str]
    one_test: Callable[[str], list[str]]
    ran_a_test: str
    install: str = ":"
    build: str = ":"

    def run(self, command: list[str], tree: Path) -> tuple[bool, str]:
        environment = {
            **os.environ,
            "PATH": f"{tree}/.venv/bin:{tree}/node_modules/.bin:{os.environ['PATH']}",
            "PYTHONPATH": f"{tree}/src:{tree}",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        built = ["sh", "-c", f'{self.build} && "$@"', "sh", *command]
        try:
            done = subprocess.run(
                built, cwd=tree, env=environment, capture_output=True, check=False, timeout=600
            )
        except subprocess.TimeoutExpired:
            return False, "timed out"
        return done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")

    def suite_passes(self, commit: str, tree: Path) -> bool:
        switch(tree, commit)
        git(tree, "clean", "-fdx", *(f"--exclude={kept}" for kept in WARM))
        install = ["sh", "-c", self.install]
        installed = subprocess.run(install, cwd=tree, capture_output=True, check=False)
        return installed.returncode == 0 and self.run(self.suite, tree)[0]


def cargo_test(test: str) -> list[str]:
    root, _, name = test.partition("::")
    target = "--lib" if root.endswith("src/lib.rs") else f"--test={Path(root).stem}"
    manifest = f"--manifest-path={Path(root).parent.parent / 'Cargo.toml'}"
    return ["cargo", "test", manifest, target, "--", "--exact", name]


def go_test(test: str) -> list[str]:
    return [
        "go",
        "test",
        "-v",
        "-count=1",
        "-run",
        f"^{re.findall(r'(?:Test|Example|Fuzz)[A-Za-z0-9_]*', test)[0]}$",
        "./...",
    ]


def pattern_of(titles: list[str]) -> str:
    parts = re.split(r"\$\{.*?\}|%\w|\$\w+", " ".join(titles))
    escaped = (re.sub(r"[^\w ]", lambda match: "\\" + match[0], part) for part in parts)
    return f"^ ?{'.*'.join(escaped)}$"


def by_titles(*command: str) -> Callable[[str], list[str]]:
    def one_test(test: str) -> list[str]:
        file, *titles = re.split(r" > |::", test)
        return [*command, pattern_of(titles), file]

    return one_test


def node_test(test: str) -> list[str]:
    """A subtest runs only inside its parent."""
    file, *titles = re.split(r" > |::", test)
    patterns = [f"--test-name-pattern={pattern_of([title])}" for title in titles]
    return ["node", "--test", *patterns, file]


def script_runner(suite: list[str], one_test: Callable[[str], list[str]], ran: str) -> Runner:
    install = "npm ci --ignore-scripts || npm install --no-package-lock --ignore-scripts"
    suffixes = (".js", ".cjs", ".mjs", ".ts")
    return Runner(suffixes, suite, one_test, ran, install, "npm run --if-present pretest")


def python_runner(suite: list[str], ran: str) -> Runner:
    install = "uv venv --allow-existing .venv && uv pip install pytest -e '.[tests]'"
    return Runner((".py",), suite, lambda test: [*suite, test], ran, install)


RUNNERS = {
    "pytest": python_runner(["pytest", "-q"], r"\d+ passed"),
    "unittest": python_runner(["python3", "-m", "unittest"], r"Ran [1-9]"),
    "cargo": Runner((".rs",), ["cargo", "test"], cargo_test, r"[1-9]\d* passed"),
    "go": Runner((".go",), ["go", "test", "./..."], go_test, r"--- PASS"),
    "vitest": script_runner(
        ["vitest", "run"], by_titles("vitest", "run", "--no-color", "-t"), r"Tests +[1-9]\d* passed"
    ),
    "jest": script_runner(
        ["jest"], by_titles("jest", "--coverage=false", "-t"), r"Tests:.* passed"
    ),
    "mocha": script_runner(["mocha"], by_titles("mocha", "--grep"), r"\b[1-9]\d* passing"),
    "node": script_runner(["node", "--test"], node_test, r"pass [1-9]"),
}


def switch(tree: Path, commit: str) -> None:
    git(tree, "checkout", "--force", "--detach", commit)
    git(tree, "clean", "-fd", *(f"--exclude={kept}" for kept in WARM))


def repeat(commit: str, tree: Path, runner: Runner, test: str) -> str:
    """How the test does on the parent's code: passes, fails, lacks-a-name or does-not-run."""
    switch(tree, commit)
    passed, output = runner.run(runner.one_test(test), tree)
    if not passed or not re.search(runner.ran_a_test, output):
        return "does-not-run"
    for file in git(tree, "diff-tree", "-r", "--name-only", f"{commit}^", commit).splitlines():
        if is_test_file(file):
            continue
        tests = split_inline(file, git(tree, "show", f"{commit}:{file}"))[1]
        git(tree, "restore", f"--source={commit}^", "--", file)
        if file.endswith(".rs") and (tree / file).exists():
            (tree / file).write_text(split_inline(file, (tree / file).read_text())[0] + tests)
    passed, output = runner.run(runner.one_test(test), tree)
    if passed:
        return "passes"
    return "lacks-a-name" if MISSING_NAME.search(output) else "fails"


def agrees(proof: str, repeated: str) -> bool:
    """`unknown` claims nothing. A disputed label needs a look: this script does not salvage."""
    expected = {"proven": "fails", "new-api": "lacks-a-name", "not-red": "passes"}
    return expected.get(proof, repeated) == repeated
