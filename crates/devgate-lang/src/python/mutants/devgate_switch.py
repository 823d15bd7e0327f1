"""The switch that instrumented code calls. Importing it warms the runner that is collecting."""

from __future__ import annotations

import os
import sys

# Taken now, since tests replace these.
from os import close, write
from os import open as open_file

FOLDER = os.path.dirname(os.path.abspath(__file__))
SOCKET = os.path.join(FOLDER, "socket")
APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT

mutant = int(os.environ.get("DEVGATE_MUTANT", "0"))
hits_file = os.environ.get("DEVGATE_HITS", os.path.join(FOLDER, "stray"))
seen: set[int] = set()


def on(number: int) -> bool:
    if mutant:
        return number == mutant
    if number not in seen:
        seen.add(number)
        file = open_file(hits_file, APPEND, 0o600)
        write(file, b"%d\n" % number)
        close(file)
    return False


def turn(number: int, file: str) -> None:
    """Sets the mutant and the file of hits, for this process and those that it starts."""
    global mutant, hits_file
    mutant, hits_file = number, file
    seen.clear()
    os.environ.update(DEVGATE_MUTANT=str(number), DEVGATE_HITS=file)


def attach() -> None:
    frame = sys._getframe().f_back
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith("_pytest."):
            config = frame.f_locals.get("config") or frame.f_locals.get("early_config")
            if hasattr(config, "pluginmanager"):
                import devgate_warm_pytest

                return devgate_warm_pytest.attach(config)
        frame = frame.f_back
    if "unittest" in sys.modules:
        import devgate_warm_unittest

        devgate_warm_unittest.attach()
    return None


if "DEVGATE_MUTANT" not in os.environ and os.path.exists(SOCKET):
    attach()
