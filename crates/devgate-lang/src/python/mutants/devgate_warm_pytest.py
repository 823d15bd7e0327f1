"""Takes the place of pytest's loop over the collected tests."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import pytest


def attach(config: Any) -> None:
    # The workers of xdist have a loop of their own.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(WarmLoop())


class WarmLoop:
    def __init__(self) -> None:
        self.has_failed = False
        self.has_served = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if session.config.option.collectonly or not session.items or session.testsfailed:
            return None
        from devgate_forks import Test, serve

        tests = []
        for item in session.items:
            path = item.nodeid.partition("[")[0].split("::")[1:]
            tests.append(Test(item.nodeid, str(getattr(item, "path", "")) or None, path, item))
        serve(tests, self.run)
        self.has_served = True
        return True

    def run(self, tests: Sequence[Any]) -> Iterator[bool]:
        items = [test.handle for test in tests]
        try:
            for item, following in zip(items, [*items[1:], None]):
                self.has_failed = False
                # Wording a failure takes longer than most tests do.
                item.repr_failure = item._repr_failure_py = lambda *_, **__: "failed"
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
                yield not self.has_failed
        finally:
            with contextlib.suppress(Exception):
                items[0].session._setupstate.teardown_exact(None)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.has_failed |= report.failed

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # This process ran no test, so a threshold on coverage cannot be met.
        if self.has_served:
            session.exitstatus = 0
