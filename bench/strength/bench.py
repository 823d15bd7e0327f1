#!/usr/bin/env python3
"""Measures strength on real commits, beside a tuned peer, and repeats its verdicts as plain edits.

    bench.py --devgate target/release/devgate pytest:CLONE vitest:CLONE cargo:CLONE go:CLONE

Each clone must be ready to test, and its runner and peer must be on PATH: fermut, stryker,
cargo-mutants or gremlins. Its ignored files and `node_modules` are linked into a copy.
It reads CPU time from /proc, so it needs Linux.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from peers import KINDS, Change, Kind, git, timed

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
    cpu: float = 0.0
    mutants: list[Mutant] = field(default_factory=list)
    peer_cpu: float = 0.0
    peer_mutants: int = 0
    repeated: int = 0
    disagreements: list[Mutant] = field(default_factory=list)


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


def cpu_of(pid: int) -> float:
    """Of a process and the descendants that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def measure(devgate: Path, copy: Path, result: Result) -> None:
    """The CPU time is all that devgate and its children use while the gate runs."""
    command = [str(devgate), "check", "-v", "--json", "--accept-changes", "--base", "HEAD^"]
    variables = {**os.environ, "DEVGATE_HOME": str(copy.parent / "home")}
    with tempfile.TemporaryFile() as output, subprocess.Popen(
        command, cwd=copy, env=variables, stdout=output, stderr=subprocess.PIPE, text=True
    ) as process:
        start = 0.0
        for line in process.stderr or ():
            if "strength: begins" in line:
                start = cpu_of(process.pid)
            elif found := re.search(r"strength: mutant (\w+) (\[.*\])", line):
                result.cpu = result.cpu or cpu_of(process.pid) - start
                result.mutants.append(Mutant(found[1], *json.loads(found[2])))
        process.wait()
        output.seek(0)
        summary = json.load(output)
    reasons = [gate["reason"] for gate in summary["gates"] if gate["name"] == "strength"]
    result.strength, result.reason = summary["strength"], (reasons or [summary["message"]])[0]


def repeat(copy: Path, kind: Kind, result: Result, most_killed: int) -> None:
    """Runs the whole suite, cold, on every survivor and on a sample of the killed mutants."""
    killed = [mutant for mutant in result.mutants if mutant.fate == "Killed"]
    sample = random.Random(result.commit).sample(killed, min(most_killed, len(killed)))
    for mutant in [it for it in result.mutants if it.fate == "Survived"] + sample:
        file = copy / mutant.file
        source = file.read_bytes()
        file.write_bytes(source[: mutant.start] + mutant.replacement.encode() + source[mutant.end :])
        passes = timed(copy, kind.test, seconds=120).passed
        file.write_bytes(source)
        result.repeated += 1
        if passes != (mutant.fate == "Survived"):
            result.disagreements.append(mutant)


def link_commands(clone: Path) -> Iterator[str]:
    """Packages are linked one by one, since Vite writes beside them and mutants only in the tree."""
    for name in git(clone, "ls-files", "-oi", "--exclude-standard", "--directory").split():
        path = clone / name
        if path.name == "node_modules":
            yield f"mkdir -p '{name}' && ln -sfn '{path}'/* '{path}/.bin' '{name}'"
        elif path.is_file():
            yield f"ln -sf '{path}' '{name}'"


def try_clone(name: str, clone: Path, options: argparse.Namespace) -> Iterator[Result]:
    kind, count = KINDS[name], 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "copy"
        git(clone, "clone", "-q", ".", str(copy))
        git(copy, "remote", "remove", "origin")
        links = " && ".join(link_commands(clone))
        for index, change in enumerate(changes(clone, kind)):
            if count == options.commits or index >= options.skip + 4 * options.commits:
                return
            if index < options.skip:
                continue
            git(copy, "checkout", "-qf", change.commit)
            timed(copy, links or "true")
            # Wall time means little on a busy machine, so completeness is judged by CPU time.
            settings = f"setup = {json.dumps(links)}\n[checks]\ntest = {json.dumps(kind.test)}\n"
            (copy / "devgate.toml").write_text(settings + '[strength]\nbudget = "30m"\n')
            result = Result(clone.name, name, change.commit[:8])
            measure(options.devgate, copy, result)
            if result.mutants:
                count += 1
                repeat(copy, kind, result, options.repeat)
                if not options.no_peers:
                    result.peer_cpu, result.peer_mutants = kind.peer(copy, change)
            yield result


def summarise(results: list[Result]) -> None:
    print("kind commits mutants cpu peer-mutants peer-cpu ratio-per-mutant agree false complete")
    for kind in KINDS:
        own = [result for result in results if result.kind == kind and result.mutants]
        ratios = [
            it.cpu / len(it.mutants) / (it.peer_cpu / it.peer_mutants) for it in own if it.peer_mutants
        ]
        wrong = [mutant for result in own for mutant in result.disagreements]
        repeated = sum(it.repeated for it in own)
        fit = [it for it in own if (it.strength or {}).get("complete") and it.cpu <= DEFAULT_BUDGET]
        print(
            kind,
            len(own),
            sum(len(it.mutants) for it in own),
            f"{sum(it.cpu for it in own):.1f}",
            sum(it.peer_mutants for it in own),
            f"{sum(it.peer_cpu for it in own):.1f}",
            f"{statistics.median(ratios):.2f}" if ratios else "-",
            f"{repeated - len(wrong)}/{repeated}",
            sum(mutant.fate == "Survived" for mutant in wrong),
            len(fit),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", metavar="KIND:CLONE")
    parser.add_argument("--devgate", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--commits", type=int, default=5, help="with mutants, for each clone")
    parser.add_argument("--skip", type=int, default=0, help="leave out the newest candidates")
    parser.add_argument("--repeat", type=int, default=1000, help="killed mutants to repeat cold")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    results = []
    for kind, _, clone in (argument.partition(":") for argument in options.clones):
        for result in try_clone(kind, Path(clone).resolve(), options):
            print(json.dumps(asdict(result)), flush=True)
            results.append(result)
    summarise(results)


if __name__ == "__main__":
    main()
