"""Prints what devgate detects in each clone, beside the commands of its CI files, for judging by reading.

Usage: detect.py DEVGATE CLONE...

Nothing of a clone is run. The exit code is 1 if a check, setup or prepare spells out a command that publishes.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from pathlib import Path

KEYS = ("setup", "prepare", "checks", "services")
PUBLISHES = re.compile(r"\b(publish|deploy|upload)\b|\b(git|docker|gem) push\b")
MIGRATES = re.compile(r"\bmigrate\b")
CI_FILES = (".github/workflows/*.y*ml", ".gitea/workflows/*.y*ml", ".gitlab-ci.yml")


def ci_lines(clone: Path) -> list[str]:
    """The lines of its CI files that may run tests."""
    files = [file for pattern in CI_FILES for file in sorted(clone.glob(pattern))]
    found = (
        f"{file.name}: {line.strip()}"
        for file in files
        for line in file.read_text(errors="replace").splitlines()
        if re.search(r"^\s*(- )?(run: |[\w./$][^:]*$)", line) and re.search(r"test|spec|tox|nox|verify", line)
    )
    return list(dict.fromkeys(found))


def report(devgate: str, clone: Path) -> bool:
    """Prints one clone's result, and says whether it is free of steps that must never run."""
    done = subprocess.run([devgate, "config", "--json"], cwd=clone, capture_output=True, text=True, check=False)
    print(f"## {clone.name}")
    is_safe = True
    for row in json.loads(done.stdout or "[]"):
        key, value = row["key"], row["value"]
        if key.startswith(KEYS) and value != "null":
            is_wrong = PUBLISHES.search(value) or (key.startswith("checks") and MIGRATES.search(value))
            is_safe = is_safe and not is_wrong
            print(f"{'!' if is_wrong else ' '} {key} = {value}  [{row['source']}]")
    for line in done.stderr.splitlines():
        print(f"  {line}")
    for line in ci_lines(clone):
        print(f"  ci> {line}")
    return is_safe


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    results = [report(str(Path(sys.argv[1]).resolve()), Path(clone)) for clone in sys.argv[2:]]
    sys.exit(0 if all(results) else 1)
