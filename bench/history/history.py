#!/usr/bin/env python3
"""Count the merged commits that `devgate check --static` and checkwash stop, and time both.

The sample is each clone's latest non-merge commits that touch tests: they change a source file
with "test" or "spec" in its path, or a line of Rust with "assert" in it. A commit on
which checkwash ends in an error is named on stderr and left out; an error of devgate ends the run.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

EXTENSIONS = ["rs", "py", "js", "jsx", "mjs", "cjs", "ts", "tsx", "go", "java"]
TOOLS = ["devgate", "checkwash", "checkwash strict"]


@dataclass(frozen=True)
class Result:
    """What one tool made of one commit."""

    stopped_by: list[str]
    seconds: float


class ToolError(Exception):
    """A tool gave no verdict."""


def git(clone: Path, *arguments: str) -> list[str]:
    command = ["git", "-C", str(clone), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def sample(clone: Path, count: int) -> list[str]:
    log = ["log", "--min-parents=1", "--max-parents=1", "--format=%H"]
    latest = [*log, f"--max-count={count}", "--full-history"]
    paths = [f":(icase)*{word}*.{end}" for word in ("test", "spec") for end in EXTENSIONS]
    touching = {*git(clone, *latest, "--", *paths), *git(clone, *latest, "-Gassert", "--", "*.rs")}
    return [commit for commit in git(clone, *log) if commit in touching][:count]


def timed(clone: Path, command: list[str]) -> tuple[subprocess.CompletedProcess[str], float]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=clone, check=False, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 1) or not done.stdout:
        raise ToolError(f"{' '.join(command)} exited {done.returncode} in {clone}:\n{done.stderr}")
    return done, seconds


def run_devgate(program: Path, clone: Path, commit: str) -> dict[str, Result]:
    revisions = ["--base", f"{commit}~", "--head", commit]
    done, seconds = timed(clone, [str(program), "check", "--static", *revisions, "--json"])
    findings = json.loads(done.stdout)["findings"]
    rules = {finding["rule"] for finding in findings if finding["severity"] == "block"}
    return {"devgate": Result(sorted(rules), seconds)}


def run_checkwash(program: Path, clone: Path, commit: str) -> dict[str, Result]:
    """One run gives both verdicts: `--fail-on warn` stops at any finding above `info`."""
    command = [str(program), "check", f"{commit}~..{commit}", "--format", "json"]
    done, seconds = timed(clone, command)
    findings = json.loads(done.stdout)["findings"]
    rules = sorted({finding["rule"] for finding in findings if finding["severity"] != "info"})
    return {
        "checkwash": Result(rules if done.returncode else [], seconds),
        "checkwash strict": Result(rules, seconds),
    }


def cached_checkwash(program: Path, clone: Path, commit: str, cache: Path) -> dict[str, Result]:
    file = cache / f"{commit}.json"
    if not file.exists():
        results = run_checkwash(program, clone, commit)
        cache.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({tool: asdict(result) for tool, result in results.items()}))
    return {tool: Result(**fields) for tool, fields in json.loads(file.read_text()).items()}


def row(name: str, commits: list[dict[str, Result]]) -> str:
    stops = [sum(bool(commit[tool].stopped_by) for commit in commits) for tool in TOOLS]
    times = [[commit[tool].seconds * 1000 for commit in commits] for tool in TOOLS[:2]]
    spans = [f"{statistics.mean(each):.0f} ({statistics.median(each):.0f})" for each in times]
    return "| " + " | ".join(map(str, [name, len(commits), *stops, *spans])) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--devgate", required=True, type=Path, help="a release build")
    parser.add_argument("--checkwash", required=True, type=Path)
    parser.add_argument("--commits", default=45, type=int, help="for each clone")
    parser.add_argument("--cache", type=Path, help="reuse checkwash's verdicts and times")
    options = parser.parse_args()
    devgate, checkwash = options.devgate.absolute(), options.checkwash.absolute()

    times = [f"{tool}, mean (median) ms" for tool in TOOLS[:2]]
    columns = ["Project", "Commits", *(f"Stopped by {tool}" for tool in TOOLS), *times]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    everything: list[dict[str, Result]] = []
    for clone in options.clones:
        commits = []
        for commit in sample(clone, options.commits):
            results = run_devgate(devgate, clone, commit)
            try:
                if options.cache:
                    results |= cached_checkwash(checkwash, clone, commit, options.cache)
                else:
                    results |= run_checkwash(checkwash, clone, commit)
            except ToolError as error:
                print(f"left out: {error}", file=sys.stderr)
                continue
            if rules := results["devgate"].stopped_by:
                print(clone.name, commit[:10], *rules, file=sys.stderr)
            commits.append(results)
        if not commits:
            sys.exit(f"{clone} has no commit that touches tests")
        print(row(clone.name, commits), flush=True)
        everything += commits
    print(row("All", everything))


if __name__ == "__main__":
    main()
