#!/usr/bin/env python3
"""Times `devgate check`, with nothing cached, beside one plain run of the suite.

    suite.py --devgate target/release/devgate 'CLONE:pytest -q' ...

The sample is each clone's latest non-merge commits that change both code and tests, and whose suite
passes and takes at least `--seconds`. Its runner and packages must be on PATH. Setup and strength are off.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

CODE = re.compile(r"\.(py|go|rs|[cm]?[jt]s)$")
TEST = re.compile(r"test|spec")


def git(folder: Path, *words: str) -> list[str]:
    done = subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.splitlines()


def timed(folder: Path, command: list[str], home: str) -> tuple[float, subprocess.CompletedProcess[str]]:
    variables = {**os.environ, "DEVGATE_HOME": home, "PYTHONPATH": "src:.", "CI": "true"}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
    return time.perf_counter() - start, done


def candidates(copy: Path) -> Iterator[str]:
    for commit in git(copy, "rev-list", "--no-merges", "--min-parents=1", "HEAD"):
        files = [file for file in git(copy, "diff", "--name-only", f"{commit}^!") if CODE.search(file)]
        if {bool(TEST.search(file)) for file in files} == {True, False}:
            yield commit


def ratios(clone: Path, test: str, options: argparse.Namespace) -> Iterator[float]:
    with tempfile.TemporaryDirectory() as folder:
        copy, found = Path(folder) / "copy", 0
        git(clone, "clone", "-q", ".", str(copy))
        git(copy, "remote", "remove", "origin")
        for _, commit in zip(range(2 * options.commits), candidates(copy), strict=False):
            git(copy, "checkout", "-qf", commit)
            git(copy, "clean", "-qxdf")
            home = f"{folder}/{commit}"
            plain, done = timed(copy, ["sh", "-c", test], home)
            if done.returncode or plain < options.seconds:
                print(f"{clone.name} {commit[:10]} left out: exit {done.returncode} in {plain:.1f} s")
                continue
            settings = f'setup = ""\n[checks]\ntest = {json.dumps(test)}\n[strength]\nbudget = "0s"\n'
            (copy / "devgate.toml").write_text(settings)
            own, done = timed(copy, [str(options.devgate), "check", "--base", "HEAD^", "--json"], home)
            outcome = json.loads(done.stdout)["outcome"]
            print(f"{clone.name} {commit[:10]} {outcome} {own:.1f} s / {plain:.1f} s = {own / plain:.2f}", flush=True)
            yield own / plain
            found += 1
            if found == options.commits:
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="+", metavar="CLONE:COMMAND")
    parser.add_argument("--devgate", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--commits", type=int, default=5, help="for each clone")
    parser.add_argument("--seconds", type=float, default=20.0)
    options = parser.parse_args()
    pairs = (argument.partition(":") for argument in options.clones)
    found = [it for clone, _, test in pairs for it in ratios(Path(clone).resolve(), test, options)]
    print(f"median of {len(found)}: {statistics.median(found):.2f}")


if __name__ == "__main__":
    main()
