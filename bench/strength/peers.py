"""Each kind of project: how it is tested, and its best mutation tool, tuned by hand.

A peer gets one worker, the changed lines, the change's own tests, and the kinds of mutant that
devgate makes, as far as it has settings for those.
"""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from meter import Run, timed


@dataclass
class Change:
    commit: str
    lines: dict[str, list[range]]
    tests: list[str]


def git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=folder, stdout=subprocess.PIPE, check=True)
    return done.stdout.decode(errors="replace")


def fermut(copy: Path, change: Change) -> tuple[Run, int]:
    """It skips its own first run of the tests, as devgate's is not counted either."""
    kinds = (
        "arith-op-swap,aug-assign-swap,bool-const,bool-op-swap,boundary-shift,compare-op-swap,"
        "not-insertion,unary-op-swap,assign-value-to-none,return-value-to-none,break-continue-swap"
    )
    tests = " ".join(f"--tests {file}" for file in change.tests)
    files = " ".join(f"--include {file}" for file in change.lines)
    flags = (
        "--jobs 1 --no-cache --no-history --no-ty-filter --no-equiv-detect --no-fail"
        " --no-verify-baseline --no-timeout-factor --timeout 20 --no-coverage"
        " --pytest-arg=--no-cov --json r.json"
    )
    # Its warm runner replaces pytest's `pythonpath`, and falls back to cold runs if an import fails.
    command = "PYTHONPATH=src:.:tests fermut run ."
    run = timed(copy, f"{command} {files} {tests} --since HEAD^ --ops {kinds} {flags}")
    return run, count_in(copy / "r.json", r'"status": ?"(killed|survived|timed_out)"')


def stryker(copy: Path, change: Change) -> tuple[Run, int]:
    others = ["StringLiteral", "Regex", "ObjectLiteral", "ArrayDeclaration", "MethodExpression"]
    spans = [(file, span) for file, spans in change.lines.items() for span in spans]
    settings = {
        "testRunner": "vitest",
        "mutate": [f"{file}:{span.start}-{span.stop - 1}" for file, span in spans],
        "testFiles": change.tests,
        "mutator": {"excludedMutations": [*others, "OptionalChaining"]},
        "concurrency": 1,
        "disableTypeChecks": False,
        "reporters": ["json"],
        "jsonReporter": {"fileName": "r.json"},
        "tsconfigFile": "none",
    }
    (copy / "stryker.json").write_text(json.dumps(settings))
    run = timed(copy, "stryker run stryker.json")
    return run, count_in(copy / "r.json", r'"status": ?"(Killed|Survived|Timeout)"')


def cargo_mutants(copy: Path, change: Change) -> tuple[Run, int]:
    """It builds in place, where the unedited code is built and tested already."""
    targets = {f"--test={Path(it).stem}" if it.startswith("tests/") else "--lib" for it in change.tests}
    (copy / "change.diff").write_text(git(copy, "diff", "HEAD^!"))
    flags = " ".join(f"--cargo-arg={target}" for target in sorted(targets))
    flags += " --baseline skip --timeout 20"
    run = timed(copy, f"cargo mutants --in-place --in-diff change.diff {flags}")
    return run, count_in(copy / "mutants.out/outcomes.json", r'"summary": ?"(\w+Mutant|Timeout)"')


def gremlins(copy: Path, _: Change) -> tuple[Run, int]:
    """It runs the tests of the mutant's package, and has no setting for fewer."""
    flags = "--workers 1 --timeout-coefficient 30 --invert-logical --invert-assignments"
    run = timed(copy, f"gremlins unleash --diff HEAD^ {flags} --output r.json")
    return run, count_in(copy / "r.json", r'"status": ?"(KILLED|LIVED|TIMED OUT)"')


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
    peer: Callable[[Path, Change], tuple[Run, int]]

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
