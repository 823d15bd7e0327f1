#!/usr/bin/env python3
"""Measures strength on real commits, beside a tuned peer, and repeats its verdicts as plain edits.

    bench.py --devgate target/release/devgate pytest:CLONE vitest:CLONE cargo:CLONE go:CLONE

A clone may name its own test command, as `KIND:CLONE:COMMAND`.
Each clone must be ready to test, and its runner and peer must be on PATH: fermut, stryker,
cargo-mutants or gremlins. Its ignored files and `node_modules` are linked into a copy.
It reads CPU time from /proc, so it needs Linux.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path

from meter import Cost, Meter, timed
from peers import KINDS, Change, Kind, git

DEFAULT_BUDGET = 20.0
LARGEST_CHANGE = 120


@dataclass
class Mutant:
    fate: str
    file: str
    line: int
    start: int
    end: int
    replacement: str


@dataclass
class Result:
    project: str
    kind: str
    commit: str
    reason: str | None = None
    strength: dict[str, object] | None = None
    suite: Cost = field(default_factory=Cost)
    cost: Cost = field(default_factory=Cost)
    mutants: list[Mutant] = field(default_factory=list)
    peer_cost: Cost = field(default_factory=Cost)
    peer_mutants: int = 0
    repeated: int = 0
    # These count as kills, though a busy machine may be the cause.
    repeats_out_of_time: int = 0
    disagreements: list[Mutant] = field(default_factory=list)

    def ratio(self) -> float:
        """Of devgate's CPU time for a mutant to the peer's."""
        return self.cost.cpu / len(self.mutants) / (self.peer_cost.cpu / self.peer_mutants)

    def fits(self) -> bool:
        """Wall time means little on a busy machine, so the budget is held against CPU time."""
        allowed = max(DEFAULT_BUDGET, self.suite.cpu) + self.suite.cpu
        return bool(self.strength and self.strength["complete"]) and self.cost.cpu <= allowed


def changes(clone: Path, kind: Kind) -> Iterator[Change]:
    """The commits that add a few lines of source and edit a test, newest first."""
    for commit in git(clone, "rev-list", "--no-merges", "--min-parents=1", "HEAD").split():
        change = Change(commit, {}, [])
        for file in git(clone, "diff", "--name-only", "--diff-filter=AM", f"{commit}^!").split("\n"):
            patch = git(clone, "diff", "-U0", f"{commit}^!", "--", file) if file else ""
            if kind.is_test(file, patch):
                change.tests.append(file)
            if kind.is_source(file):
                hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))?", patch, re.MULTILINE)
                spans = [range(int(at), int(at) + int(count or 1)) for at, count in hunks]
                change.lines[file] = [span for span in spans if span]
        size = sum(len(span) for spans in change.lines.values() for span in spans)
        if change.tests and 3 <= size <= LARGEST_CHANGE:
            yield change


def measure(devgate: Path, copy: Path, result: Result) -> str:
    """The cost is all that is used while the gate runs. Returns the log, with times."""
    command = ["env", f"DEVGATE_HOME={copy.parent / 'home'}", str(devgate), "check", "-v", "--json"]
    command += ["--accept-changes", "--base", "HEAD^"]
    meter, log = Meter(), []
    launch = start = meter.read()
    with tempfile.TemporaryFile() as output:
        with meter.start(copy, command, output, subprocess.PIPE) as process:
            for line in process.stderr or ():
                now = meter.read()
                used = now.since(launch)
                log.append(f"{used.wall:7.2f} s {used.cpu:7.2f} CPU s  {line}")
                if "strength: begins" in line:
                    start = now
                elif found := re.search(r"strength: mutant (\w+) (\[.*\])", line):
                    result.cost = result.cost if result.mutants else now.since(start)
                    result.mutants.append(Mutant(found[1], *json.loads(found[2])))
        output.seek(0)
        summary = json.load(output)
    reasons = [gate["reason"] for gate in summary["gates"] if gate["name"] == "strength"]
    result.strength, result.reason = summary["strength"], (reasons or [summary["message"]])[0]
    return "".join(log) + json.dumps(summary)


def repeat(copy: Path, kind: Kind, result: Result, most_killed: int) -> None:
    """Runs the whole suite, cold, on every survivor and on a sample of the killed mutants."""
    killed = [mutant for mutant in result.mutants if mutant.fate == "Killed"]
    sample = random.Random(result.commit).sample(killed, min(most_killed, len(killed)))
    # Python would take one edit's bytecode for the next, if they have the same size and second.
    test = f"export PYTHONDONTWRITEBYTECODE=1; {kind.test}"
    limit = round(20 + 5 * result.suite.wall)
    for mutant in [it for it in result.mutants if it.fate == "Survived"] + sample:
        file = copy / mutant.file
        source = file.read_bytes()
        file.write_bytes(source[: mutant.start] + mutant.replacement.encode() + source[mutant.end :])
        run = timed(copy, test, seconds=limit)
        file.write_bytes(source)
        result.repeated += 1
        result.repeats_out_of_time += run.cost.wall >= limit
        if run.passed != (mutant.fate == "Survived"):
            result.disagreements.append(mutant)


def link_commands(clone: Path) -> Iterator[str]:
    """Packages are linked one by one, since Vite writes beside them and mutants only in the tree."""
    for name in git(clone, "ls-files", "-oi", "--exclude-standard", "--directory").split():
        path = clone / name
        if path.name == "node_modules":
            yield f"mkdir -p '{name}' && ln -sfn '{path}'/* '{path}/.bin' '{name}'"
        elif path.is_file():
            yield f"ln -sf '{path}' '{name}'"


def try_commit(
    copy: Path, kind: Kind, change: Change, result: Result, options: argparse.Namespace
) -> str:
    """Returns what the tools printed."""
    control = timed(copy, kind.test)
    if not control.passed:
        result.reason = "the suite fails with no edit"
        return control.output
    result.suite = control.cost
    log = measure(options.devgate, copy, result)
    if result.mutants and not options.no_peers:
        run, result.peer_mutants = kind.peer(copy, change)
        result.peer_cost = run.cost
        log += f"\n{run.output}"
    repeat(copy, kind, result, options.repeat)
    return log


def try_clone(argument: str, options: argparse.Namespace) -> Iterator[Result]:
    name, path, *test = argument.split(":", 2)
    clone, count = Path(path).resolve(), 0
    kind = replace(KINDS[name], test=test[0]) if test else KINDS[name]
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "copy"
        git(clone, "clone", "-q", ".", str(copy))
        git(copy, "remote", "remove", "origin")
        links = " && ".join([*link_commands(clone), *options.setup])
        settings = f"setup = {json.dumps(links)}\n[checks]\ntest = {json.dumps(kind.test)}\n"
        for change in islice(changes(clone, kind), options.skip, options.skip + 4 * options.commits):
            git(copy, "checkout", "-qf", change.commit)
            git(copy, "clean", "-qfdx", "--exclude=/target")
            timed(copy, links or "true")
            (copy / "devgate.toml").write_text(f'{settings}[strength]\nbudget = "30m"\n')
            result = Result(clone.name, name, change.commit[:8])
            log = try_commit(copy, kind, change, result, options)
            if options.logs:
                (options.logs / f"{result.project}-{result.commit}.log").write_text(log)
            yield result
            count += bool(result.mutants)
            if count == options.commits:
                return


def totals(costs: list[Cost]) -> str:
    build = sum(sum(cost.build.values()) for cost in costs)
    return f"{sum(it.cpu for it in costs):.1f} {build:.1f} {sum(it.wall for it in costs):.1f}"


def summarise(results: list[Result]) -> None:
    print(
        "kind commits mutants cpu build wall peer-mutants peer-cpu peer-build peer-wall",
        "ratio-per-mutant agree false complete",
        file=sys.stderr,
    )
    for kind in KINDS:
        own = [result for result in results if result.kind == kind and result.mutants]
        if not own:
            continue
        ratios = [it.ratio() for it in own if it.peer_mutants]
        wrong = [mutant for result in own for mutant in result.disagreements]
        repeated = sum(it.repeated for it in own)
        print(
            kind,
            len(own),
            sum(len(it.mutants) for it in own),
            totals([it.cost for it in own]),
            sum(it.peer_mutants for it in own),
            totals([it.peer_cost for it in own]),
            f"{statistics.median(ratios):.2f}" if ratios else "-",
            f"{repeated - len(wrong)}/{repeated}",
            sum(mutant.fate == "Survived" for mutant in wrong),
            sum(it.fits() for it in own),
            file=sys.stderr,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", metavar="KIND:CLONE[:COMMAND]")
    parser.add_argument("--devgate", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--commits", type=int, default=5, help="with mutants, for each clone")
    parser.add_argument("--skip", type=int, default=0, help="leave out the newest candidates")
    parser.add_argument("--repeat", type=int, default=1000, help="killed mutants to repeat cold")
    parser.add_argument("--setup", action="append", default=[], help="a command to ready each tree")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--logs", type=Path, help="a folder for what the tools print")
    options = parser.parse_args()
    results = []
    for argument in options.clones:
        for result in try_clone(argument, options):
            print(json.dumps(asdict(result)), flush=True)
            results.append(result)
    summarise(results)


if __name__ == "__main__":
    main()
