#!/usr/bin/env python3
"""Print the CPU time of `check --static` on changes of one size and of ten times that."""

import argparse
import resource
import tempfile
from collections.abc import Callable
from pathlib import Path

from cases import create, run

Files = tuple[str, str]


def tests(count: int, template: str) -> str:
    return "".join(template.format(n=n, next=n + 1) for n in range(count))


PLAIN = "def test_{n}():\n    assert f({n}) == {next}\n"
OTHER = "def test_other_{n}():\n    x = g('k{n}', [{next}.5])\n    assert x.size > 0\n"
SHAPES: dict[str, Callable[[int], Files]] = {
    "deleted": lambda n: (tests(n, PLAIN), ""),
    "replaced": lambda n: (tests(n, PLAIN), tests(n, OTHER)),
    "renamed": lambda n: (tests(n, PLAIN), tests(n, PLAIN.replace("test_", "test_new_"))),
    "bent": lambda n: (tests(n, PLAIN), tests(n, PLAIN.replace("== ", "== -"))),
    "skipped": lambda n: (tests(n, PLAIN), tests(n, "@pytest.mark.skip\n" + PLAIN)),
    "rows dropped": lambda n: (table(n), table(n // 2)),
}


def table(rows: int) -> str:
    header = f"@pytest.mark.parametrize('a,b', [{tests(rows, '({n}, {next}), ')}])\n"
    return header + "def test_rows(a, b):\n    assert f(a) == b\n"


def seconds(devgate: Path, files: Files) -> float:
    with tempfile.TemporaryDirectory(prefix="devgate-growth-") as folder:
        case, repository = Path(folder) / "case.txt", Path(folder) / "repository"
        case.write_text(
            f"-- base/a.py --\ndef f(n): return n + 1\n-- base/test_a.py --\n{files[0]}"
            f"-- head/a.py --\ndef f(n): return 1 + n\n-- head/test_a.py --\n{files[1]}"
        )
        create(case, repository)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = run(repository, devgate, "check", "--static", "--base", "main")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--devgate", type=Path, required=True)
    parser.add_argument("--tests", type=int, default=500)
    options = parser.parse_args()
    print("| Tests | Usual | Ten times | Ratio |\n|---|--:|--:|--:|")
    for name in options.shapes:
        sizes = (options.tests, 10 * options.tests)
        small, large = (seconds(options.devgate.absolute(), SHAPES[name](n)) for n in sizes)
        print(f"| {name} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
