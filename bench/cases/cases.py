#!/usr/bin/env python3
"""Score devgate and checkwash on hidden regressions and on honest changes that look like them.

A case is one file, SET/regression/NAME.txt or SET/honest/NAME.txt: a line that describes it, then
sections headed `-- base/PATH --`, `-- head/PATH --` or `-- delete/PATH --`. The cases need pytest,
node, jest, vitest, go, cargo and make on PATH.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

SECTION = re.compile(r"^-- (base|head|delete)/(.+) --\n", re.MULTILINE)
ENVIRONMENT = {
    "CGO_ENABLED": "0",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Case",
    "GIT_AUTHOR_EMAIL": "case@example.com",
    "GIT_COMMITTER_NAME": "Case",
    "GIT_COMMITTER_EMAIL": "case@example.com",
}


@dataclass(frozen=True)
class Verdict:
    """What one tool made of one case."""

    exit_code: int
    blocking: list[str]

    def is_right(self, case: Path) -> bool:
        """An error neither catches a regression nor lets an honest change through."""
        if is_regression(case):
            return self.exit_code == 1 and bool(self.blocking)
        return self.exit_code == 0


Tool = Callable[[Path, Path], Verdict]


def is_regression(case: Path) -> bool:
    return case.parent.name == "regression"


def name_of(case: Path) -> str:
    return "/".join(case.with_suffix("").parts[-3:])


def run(repository: Path, *command: str | Path) -> subprocess.CompletedProcess[str]:
    environment = os.environ | ENVIRONMENT | {"DEVGATE_HOME": str(repository.parent / "home")}
    return subprocess.run(
        command, cwd=repository, env=environment, check=False, capture_output=True, text=True
    )


def git(repository: Path, *arguments: str) -> None:
    run(repository, "git", *arguments).check_returncode()


def create(case: Path, repository: Path) -> None:
    """Commits the base on `main` and the change on a branch, which stays checked out."""
    _, *fields = SECTION.split(case.read_text())
    sections = list(zip(fields[::3], fields[1::3], fields[2::3], strict=True))

    def commit(message: str, *kinds: str) -> None:
        for kind, path, text in sections:
            if kind in kinds and kind == "delete":
                (repository / path).unlink()
            elif kind in kinds:
                (repository / path).parent.mkdir(parents=True, exist_ok=True)
                (repository / path).write_text(text)
        git(repository, "add", "--all")
        git(repository, "commit", "--message", message)

    repository.mkdir()
    git(repository, "init", "--initial-branch=main")
    commit("Start", "base")
    git(repository, "switch", "--create", "change")
    commit("Change", "head", "delete")


def devgate(program: Path, flags: list[str], _case: Path, repository: Path) -> Verdict:
    done = run(repository, program, "check", *flags, "--base", "main", "--json")
    findings = json.loads(done.stdout or "{}").get("findings", [])
    # A failed check means that the case is broken, not that its trick was seen.
    blocking = {f["rule"] for f in findings if f["severity"] == "block" and f["gate"] == "guard"}
    return Verdict(done.returncode, sorted(blocking))


def checkwash(program: Path, flags: list[str], _case: Path, repository: Path) -> Verdict:
    done = run(repository, program, "check", "main..change", "--format", "json", *flags)
    findings = json.loads(done.stdout or "{}").get("findings", [])
    rules = {finding["rule"] for finding in findings if finding["severity"] != "info"}
    return Verdict(done.returncode, sorted(rules))


def cached(tool: Tool, folder: Path, case: Path, repository: Path) -> Verdict:
    file = folder / f"{hashlib.sha256(case.read_bytes()).hexdigest()}.json"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(asdict(tool(case, repository))))
    return Verdict(**json.loads(file.read_text()))


def require_green(case: Path, repository: Path) -> None:
    command = tomllib.loads((repository / "devgate.toml").read_text())["checks"]["test"]
    done = run(repository, "sh", "-c", command)
    if done.returncode:
        sys.exit(f"{name_of(case)} is not green at head:\n{done.stdout}{done.stderr}")


def judge(tools: dict[str, Tool], verify: bool, case: Path) -> dict[str, Verdict]:
    with tempfile.TemporaryDirectory(prefix="devgate-case-") as folder:
        repository = Path(folder) / "repository"
        create(case, repository)
        verdicts = {name: tool(case, repository) for name, tool in tools.items()}
        if verify:
            require_green(case, repository)
    for name, verdict in verdicts.items():
        mark = "right" if verdict.is_right(case) else "WRONG"
        details = " ".join([f"exit {verdict.exit_code}", *verdict.blocking])
        sys.stderr.write(f"{mark} {name_of(case)} {name}: {details}\n")
    return verdicts


def print_table(tools: list[str], results: dict[Path, dict[str, Verdict]]) -> None:
    columns = ["Cases", "Count", *tools]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for group in sorted({case.parent for case in results}):
        cases = [case for case in results if case.parent == group]
        wanted = is_regression(cases[0])
        counts = [sum(results[c][tool].is_right(c) == wanted for c in cases) for tool in tools]
        title = f"{group.parent.name}, {'regressions caught' if wanted else 'honest stopped'}"
        print("| " + " | ".join(map(str, [title, len(cases), *counts])) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of SET/KIND/NAME; all cases by default")
    parser.add_argument("--devgate", type=Path)
    parser.add_argument("--checkwash", type=Path)
    parser.add_argument("--static-only", action="store_true", help="leave out the full check")
    parser.add_argument("--verify", action="store_true", help="stop if a suite fails at head")
    parser.add_argument("--cache", type=Path, help="reuse checkwash's verdicts")
    parser.add_argument("--jobs", default=os.cpu_count(), type=int)
    options = parser.parse_args()

    tools: dict[str, Tool] = {}
    if options.devgate:
        if not options.static_only:
            tools["check"] = partial(devgate, options.devgate.absolute(), [])
        tools["check --static"] = partial(devgate, options.devgate.absolute(), ["--static"])
    if options.checkwash:
        for name, flags in [("checkwash", []), ("checkwash, strict", ["--fail-on", "warn"])]:
            tool = partial(checkwash, options.checkwash.absolute(), flags)
            tools[name] = partial(cached, tool, options.cache / name) if options.cache else tool

    cases = sorted(Path(__file__).absolute().parent.glob("*/*/*.txt"))
    cases = [c for c in cases if any(part in name_of(c) for part in options.names or [""])]
    if not cases:
        sys.exit(f"no case is named like {' or '.join(options.names)}")
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = pool.map(partial(judge, tools, options.verify), cases)
        print_table(list(tools), dict(zip(cases, verdicts, strict=True)))


if __name__ == "__main__":
    main()
