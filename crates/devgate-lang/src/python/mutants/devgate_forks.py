"""Runs collected tests as devgate orders, each time in a fork that starts from the same state."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import select
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

import devgate_switch as switch


class Test(NamedTuple):
    id: str
    file: str | None
    path: list[str]
    handle: Any


# Runs the tests in order, and yields after each whether it passed. Closing it tears them down.
if TYPE_CHECKING:
    Runner = Callable[[Sequence[Test]], Iterator[bool]]


def serve(tests: Sequence[Test], run: Runner) -> None:
    with open(os.path.join(switch.FOLDER, "brief.json"), encoding="utf-8") as file:
        brief = json.load(file)
    own, done = set(brief["own"]), set(brief["done"])
    left = [test for test in tests if test.id not in done]
    # Otherwise each fork's collector would copy every page of the parent.
    gc.freeze()
    for wanted in (True, False):
        group = [test for test in left if own.isdisjoint(test.path[-1:]) != wanted]
        if group and not converse(group, run):
            return


def converse(tests: Sequence[Test], run: Runner) -> bool:
    """Returns whether devgate wants more tests."""
    ran = in_fork(lambda: probe(tests, run), None)
    if ran is None:
        raise RuntimeError("the tests ended the process that ran them")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(switch.SOCKET)
        with connection.makefile("rb") as orders:
            message: object = {"ran": ran}
            while True:
                connection.sendall(json.dumps(message).encode() + b"\n")
                order = json.loads(orders.readline())
                if "end" in order:
                    return bool(order["end"]["wants_more"])
                connection.sendall(b'"started"\n')
                message = {"tried": try_mutant(order["try"], tests, run)}


def probe(tests: Sequence[Test], run: Runner) -> list[dict[str, object]]:
    path = os.path.join(switch.FOLDER, f"hits-{os.getpid()}")
    ran: list[dict[str, Any]] = []
    with open(path, "w+b", buffering=0) as hits:
        switch.turn(0, path)
        started = perf_counter()
        for test, passed in zip(tests, run(tests)):
            now = perf_counter()
            numbers = [int(number) for number in hits.read().split()]
            ran.append({"id": test.id, "file": test.file, "path": test.path, "passed": passed})
            ran[-1].update(hits=numbers, seconds=now - started)
            started = now
            switch.seen.clear()
        # The last teardown.
        ran[-1]["hits"] += [int(number) for number in hits.read().split()]
    return ran


def try_mutant(trial: dict[str, Any], tests: Sequence[Test], run: Runner) -> object:
    chosen = [tests[index] for index in trial["tests"]]

    def until_a_failure() -> object:
        switch.turn(trial["mutant"], os.devnull)
        for count, passed in enumerate(run(chosen), 1):
            if not passed:
                return {"failed": count}
        return "passed"

    return in_fork(until_a_failure, trial["seconds"]) or {"failed": len(chosen)}


def in_fork(work: Callable[[], object], seconds: float | None) -> Any:
    """Returns None if the work ends its process or runs out of time. Nothing that it starts stays."""
    sys.stdout.flush()
    sys.stderr.flush()
    reader, writer = os.pipe()
    encode, get_pid, write, leave = json.JSONEncoder().encode, os.getpid, os.write, os._exit
    child = os.fork()
    if child == 0:
        try:
            os.setpgid(0, 0)
            own_pid = get_pid()
            answer = encode(work()).encode() + b"\n"
            # A test may fork, and its child return into the runner.
            while answer and get_pid() == own_pid:
                answer = answer[write(writer, answer) :]
        finally:
            leave(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        line = pipe.readline() if select.select([pipe], [], [], seconds)[0] else b""
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return json.loads(line) if line.endswith(b"\n") else None
