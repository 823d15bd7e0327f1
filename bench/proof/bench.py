#!/usr/bin/env python3
"""Labels real bug-fix commits with devgate, and repeats each label without it.

    bench.py --devgate target/release/devgate pytest:CLONE cargo:CLONE go:CLONE vitest:CLONE

The clones need no settings and nothing installed. Python projects need uv.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from repeat import RUNNERS, Runner, agrees, git, is_test_file, repeat, split_inline

FIX = re.compile(r"\bfix(es|ed)?\b", re.IGNORECASE)
NO_BUG = re.compile(
    r"\b(typos?|lint\w*|clippy|docs?|documentation|docstrings?|format(ting)?|warnings?|comments?"
    r"|spelling|typing|types?|mypy|pyright|tests?|ci|style|merge|revert)\b",
    re.IGNORECASE,
)


@dataclass
class Label:
    test: str
    proof: str
    repeated: str
    agrees: bool


@dataclass
class Commit:
    project: str
    commit: str
    subject: str
    seconds: float
    outcome: str
    message: str
    labels: list[Label]
    blocking: list[str]

    def has_proof(self) -> bool:
        return any(label.proof in ("proven", "new-api") for label in self.labels)


def changes_code_and_tests(clone: Path, commit: str, runner: Runner) -> bool:
    code = tests = False
    for file in git(clone, "diff-tree", "-r", "--name-only", f"{commit}^", commit).splitlines():
        if not file.endswith(runner.suffixes):
            continue
        if is_test_file(file):
            tests = True
            continue
        old, new = (
            split_inline(file, git(clone, "show", f"{at}:{file}")) for at in (f"{commit}^", commit)
        )
        code |= old[0] != new[0]
        tests |= old[1] != new[1]
    return code and tests


def fixes(clone: Path, runner: Runner) -> Iterator[tuple[str, str]]:
    """Newest first: the subject says fix, and the commit changes both code and tests."""
    for line in git(clone, "log", "--no-merges", "--min-parents=1", "--format=%H %s").splitlines():
        commit, _, subject = line.partition(" ")
        is_fix = FIX.search(subject) and not NO_BUG.search(subject)
        if is_fix and changes_code_and_tests(clone, commit, runner):
            yield commit, subject


def measure(
    devgate: Path, clone: Path, runner: Runner, commit: str, subject: str, scratch: Path
) -> Commit | None:
    """None when the project's suite does not pass here at that commit, without devgate."""
    if not runner.suite_passes(commit, scratch):
        return None
    started = time.monotonic()
    command = [str(devgate), "check", "--base", f"{commit}^", "--head", commit, "--json"]
    report = json.loads(subprocess.run(command, cwd=clone, capture_output=True, check=False).stdout)
    seconds = round(time.monotonic() - started, 1)
    labels = []
    for test in report["tests"]:
        repeated = repeat(commit, scratch, runner, test["id"])
        labels.append(Label(test["id"], test["proof"], repeated, agrees(test["proof"], repeated)))
    blocking = [finding["rule"] for finding in report["findings"] if finding["severity"] == "block"]
    outcome, message = report["outcome"], report["message"]
    return Commit(clone.name, commit[:10], subject, seconds, outcome, message, labels, blocking)


def summarise(commits: list[Commit]) -> None:
    print("| Project | Commits | With proof | proven | new-api | not-red | unknown | Disputed |")
    print("|---|---|---|---|---|---|---|---|")
    for project in [*dict.fromkeys(commit.project for commit in commits), "All"]:
        rows = [commit for commit in commits if project in (commit.project, "All")]
        labels = [label for commit in rows for label in commit.labels]
        counts = Counter(label.proof for label in labels)
        cells = [
            len(rows),
            sum(commit.has_proof() for commit in rows),
            *(counts[proof] for proof in ("proven", "new-api", "not-red", "unknown")),
            sum(not label.agrees for label in labels),
        ]
        print(f"| {project} | {' | '.join(map(str, cells))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devgate", type=Path, required=True)
    parser.add_argument("--commits", type=int, default=8, help="per project")
    parser.add_argument("projects", nargs="+", metavar="RUNNER:CLONE", help=", ".join(RUNNERS))
    options = parser.parse_args()
    commits: list[Commit] = []
    for project in options.projects:
        kind, _, path = project.partition(":")
        clone, runner, taken = Path(path).resolve(), RUNNERS[kind], 0
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            git(scratch, "clone", "--quiet", "--shared", str(clone), ".")
            for commit, subject in fixes(clone, runner):
                result = measure(options.devgate.resolve(), clone, runner, commit, subject, scratch)
                record = (
                    asdict(result) if result else {"passed_over": commit[:10], "subject": subject}
                )
                print(json.dumps(record), file=sys.stderr, flush=True)
                if result:
                    commits.append(result)
                    taken += 1
                if taken == options.commits:
                    break
    summarise(commits)


if __name__ == "__main__":
    main()
