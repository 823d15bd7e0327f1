"""Each kind of project: how it is tested, and its best mutation tool, tuned by hand.

A peer gets one worker, the changed lines, the change's own tests, and the kinds of mutant that
devgate makes, as far as it has settings for those.
"""

from __future__ import annotations

import json
import os
import re
import resource
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Change:
    commit: str
    lines: dict[str, list[range]]
    tests: list[str]


@dataclass
class Run:
    cpu: float
    passed: bool
    output: str


def git(folder: Path, *arguments: str) -> str:
    return timed(folder, shlex.join(["git", *arguments])).output


def timed(folder: Path, command: str, seconds: int = 3600) -> Run:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    variables = {**os.environ, "CI": "true", "PYTHONDONTWRITEBYTECODE": "1", "RUST_BACKTRACE": "0"}
    variables["PYTHONPATH"] = "src:."
    limited = ["timeout", "-sKILL", str(seconds), "sh", "-c", f"ulimit -d 4194304; {command}"]
    done = subprocess.run(limited, cwd=folder, env=variables, capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Run(cpu, done.returncode == 0, done.stdout.decode(errors="replace"))


def fermut(copy: Path, change: Change) -> tuple[float, int]:
    tests = " ".join(f"--tests {file}" for file in change.tests)
    flags = "--jobs 1 --no-cache --no-history --no-ty-filter --no-equiv-detect --no-fail"
    run = timed(copy, f"fermut run {' '.join(change.lines)} {tests} --since HEAD^ {flags} --json r.json")
    return run.cpu, count_in(copy / "r.json", r'"status": ?"(killed|survived|timed_out)"')


def stryker(copy: Path, change: Change) -> tuple[float, int]:
    others = ["StringLiteral", "Regex", "ObjectLiteral", "ArrayDeclaration", "MethodExpression"]
    spans = [(file, span) for file, spans in change.lines.items() for span in spans]
    settings = {
        "testRunner": "vitest",
        "mutate": [f"{file}:{span.start}-{span.stop - 1}" for file, span in spans],
        "testFiles": change.tests,
        "mutator": {"excludedMutations": [*others, "OptionalChaining"]},
        "concurrency": 1,
        "reporters": ["json"],
        "jsonReporter": {"fileName": "r.json"},
        "tsconfigFile": "none",
    }
    (copy / "stryker.json").write_text(json.dumps(settings))
    run = timed(copy, "stryker run stryker.json")
    return run.cpu, count_in(copy / "r.json", r'"status": ?"(Killed|Survived|Timeout)"')


def cargo_mutants(copy: Path, change: Change) -> tuple[float, int]:
    """It builds in place, where the dependencies are built already."""
    targets = {f"--test={Path(it).stem}" if it.startswith("tests/") else "--lib" for it in change.tests}
    (copy / "change.diff").write_text(git(copy, "diff", "HEAD^!"))
    timed(copy, "cargo test --no-run")
    flags = " ".join(f"--cargo-arg={target}" for target in targets)
    run = timed(copy, f"cargo mutants --in-place --in-diff change.diff {flags}")
    return run.cpu, count_in(copy / "mutants.out/outcomes.json", r'"(\w+Mutant|Timeout)"')


def gremlins(copy: Path, _: Change) -> tuple[float, int]:
    """It runs the tests of the mutant's package, and has no setting for fewer."""
    flags = "--workers 1 --timeout-coefficient 30 --invert-logical"
    run = timed(copy, f"gremlins unleash --diff HEAD^ {flags} --output r.json")
    return run.cpu, count_in(copy / "r.json", r'"status": ?"(KILLED|LIVED|TIMED OUT)"')


def count_in(report: Path, pattern: str) -> int:
    """How many mutants a peer's report says were run."""
    text = report.read_text() if report.exists() else ""
    report.unlink(missing_ok=True)
    return len(re.findall(pattern, text))


@dataclass
class Kind:
    test: str
    source: str
    test_file: str
    peer: Callable[[Path, Change], tuple[float, int]]

    def is_test(self, file: str, patch: str) -> bool:
        return bool(re.search(self.test_file, file)) or "+    #[test]" in patch

    def is_source(self, file: str) -> bool:
        return bool(re.search(self.source, file)) and not re.search(self.test_file, file)


KINDS = {
    "pytest": Kind("pytest -q", r"^(?!docs?/|examples/|tests/).*/.*\.py$", r"test_\w+\.py$", fermut),
    "vitest": Kind("vitest run", r"^src/.*\.[jt]s$", r"\.(test|spec)\.[jt]s$", stryker),
    "cargo": Kind("cargo test", r"^src/.*\.rs$", r"^tests/\w+\.rs$", cargo_mutants),
    "go": Kind("go test ./...", r"\.go$", r"_test\.go$", gremlins),
}
