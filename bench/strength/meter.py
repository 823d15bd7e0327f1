"""Runs commands and counts the CPU time of all that they start, waited for or not."""

from __future__ import annotations

import contextlib
import ctypes
import os
import resource
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

PR_SET_CHILD_SUBREAPER = 36
SAMPLE_INTERVAL = 0.02
# `rustdoc` builds and runs the doctests; the last three are Go's.
BUILD_TOOLS = {"rustc", "rustdoc", "compile", "link", "vet"}
# A machine that turns Python's bytecode off would slow the peer alone: devgate writes none anyway.
VARIABLES = {"CI": "true", "PYTHONPATH": "src:.", "RUST_BACKTRACE": "0", "PYTHONDONTWRITEBYTECODE": ""}


@dataclass
class Cost:
    """In seconds. `build` is the part of `cpu` that each build tool took, found by sampling."""

    cpu: float = 0.0
    wall: float = 0.0
    build: dict[str, float] = field(default_factory=dict)

    def since(self, start: Cost) -> Cost:
        build = {tool: round(cpu - start.build.get(tool, 0), 2) for tool, cpu in self.build.items()}
        return Cost(round(self.cpu - start.cpu, 2), round(self.wall - start.wall, 2), build)


@dataclass
class Run:
    cost: Cost
    passed: bool
    output: str


def children(pid: int) -> list[int]:
    found: list[int] = []
    with contextlib.suppress(OSError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError):
                found += map(int, Path(f"/proc/{pid}/task/{task}/children").read_text().split())
    return found


def descendants(parent: int, leaves: set[str]) -> Iterator[tuple[int, str, float]]:
    """The id and name of each, with its CPU time and that of the processes that it waited for."""
    for pid in children(parent):
        try:
            head, _, tail = Path(f"/proc/{pid}/stat").read_text().rpartition(")")
        except OSError:
            continue
        name = head.partition("(")[2]
        yield pid, name, sum(map(int, tail.split()[11:15])) / os.sysconf("SC_CLK_TCK")
        if name not in leaves:
            yield from descendants(pid, leaves)


class Meter:
    """It adopts orphans, since a runner that kills its workers may never wait for them."""

    def __init__(self) -> None:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.tools: dict[tuple[int, str], float] = {}
        self.lock = threading.Lock()

    def read(self) -> Cost:
        with self.lock:
            ended = resource.getrusage(resource.RUSAGE_CHILDREN)
            running = sum(cpu for _, _, cpu in descendants(os.getpid(), set()))
            cost = Cost(ended.ru_utime + ended.ru_stime + running, time.monotonic())
            for (_, tool), cpu in self.tools.items():
                cost.build[tool] = cost.build.get(tool, 0) + cpu
        return cost

    def sample(self, own: int, has_ended: threading.Event) -> None:
        while not has_ended.wait(SAMPLE_INTERVAL):
            with self.lock:
                for pid, name, cpu in descendants(os.getpid(), BUILD_TOOLS):
                    if name in BUILD_TOOLS:
                        self.tools[pid, name] = cpu
                for orphan in set(children(os.getpid())) - {own}:
                    os.waitpid(orphan, os.WNOHANG)

    @contextlib.contextmanager
    def start(
        self, folder: Path, command: Sequence[str], output: IO[bytes], errors: int
    ) -> Iterator[subprocess.Popen[str]]:
        variables, has_ended = {**os.environ, **VARIABLES}, threading.Event()
        with subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            text=True,
        ) as process:
            sampler = threading.Thread(target=self.sample, args=(process.pid, has_ended))
            sampler.start()
            try:
                yield process
                process.wait()
            finally:
                has_ended.set()
                sampler.join()


def timed(folder: Path, command: str, seconds: float = 3600) -> Run:
    limited = ["timeout", "-sKILL", f"{seconds:.0f}", "sh", "-c", f"ulimit -d 4194304; {command}"]
    meter = Meter()
    start = meter.read()
    with tempfile.TemporaryFile() as output:
        with meter.start(folder, limited, output, subprocess.STDOUT) as process:
            passed = process.wait() == 0
        output.seek(0)
        return Run(meter.read().since(start), passed, output.read().decode(errors="replace"))
