#!/usr/bin/env python3
"""Measures `devgate review` on commits whose faults their projects later fixed.

    review.py start WORK CLONE...    cuts each case's history, and prints its job's prompt file
    review.py score WORK CLONE...    submits each WORK/CASE.json, and prints a row for each case

Between the two, give each prompt to a fresh model, and save its report as WORK/CASE.json.
A clone's folder is named as in cases.tsv, and the projects' test runners must be on PATH.
"""

import argparse
import csv
import json
import os
import subprocess
from pathlib import Path
from typing import Any, NamedTuple


class Case(NamedTuple):
    project: str
    commit: str
    fix: str
    """The commit that mended it, or `-` if no fault is known."""

    @property
    def name(self) -> str:
        return f"{self.project.split('/')[1]}-{self.commit}"


def git(folder: Path, *words: str) -> str:
    done = subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def devgate(work: Path, case: Case, *words: str) -> Any:
    variables = {**os.environ, "DEVGATE_HOME": str(work / "state")}
    command = ["devgate", *words, "--json"]
    done = subprocess.run(command, cwd=work / case.name, env=variables, capture_output=True, check=False)
    return json.loads(done.stdout)


def start(work: Path, case: Case, clone: Path) -> str:
    """Only the commit and its parent are fetched, so no later fix can be read."""
    folder = work / case.name
    git(work, "init", "--quiet", case.name)
    git(folder, "fetch", "--quiet", "--depth=2", str(clone), git(clone, "rev-parse", case.commit))
    git(folder, "switch", "--quiet", "--create", "change", "FETCH_HEAD")
    # The tester is measured alone: a check that fails would not be its finding.
    (folder / "devgate.toml").write_text('setup = ""\n[checks]\n[strength]\nbudget = "0s"\n')
    run = devgate(work, case, "review", "--base", "HEAD^", "--agent", "host")
    return str(Path(run["pending"][0]["file"]).with_name("prompt.md"))


def score(work: Path, case: Case) -> str:
    run = devgate(work, case, "status")
    if run["pending"]:
        run = devgate(work, case, "submit", run["pending"][0]["id"], str(work / f"{case.name}.json"))
    claims = [f"\n  {it['status']} {it['kind']}: {it['summary']}" for it in run["counterexamples"]]
    return f"fixed by {case.fix}" + "".join(claims)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["start", "score"])
    parser.add_argument("work", type=Path)
    parser.add_argument("clones", type=Path, nargs="+")
    given = parser.parse_args()
    work = given.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    clones = {clone.name: clone.absolute() for clone in given.clones}
    with Path(__file__).with_name("cases.tsv").open() as table:
        cases = [Case(**row) for row in csv.DictReader(table, delimiter="\t")]
    for case in cases:
        if clone := clones.get(case.project.split("/")[1]):
            said = start(work, case, clone) if given.action == "start" else score(work, case)
            print(case.name, said, flush=True)


if __name__ == "__main__":
    main()
