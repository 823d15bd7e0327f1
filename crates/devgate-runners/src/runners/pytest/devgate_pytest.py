"""A pytest plugin that records each test. Under xdist, workers narrow and the controller records."""

from __future__ import annotations

import os
from collections.abc import Generator, Sequence
from typing import Any

import pytest

import devgate_records as records


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    """pytest-cov starts here, and pytest ends at once when a `conftest.py` cannot be imported."""
    options = early_config.known_args_namespace
    if getattr(options, "cov_source", None) and records.is_wanted():
        options.no_cov = options.no_cov or records.Request().skips_coverage
    outcome = yield
    error = outcome.excinfo[1] if outcome.excinfo else None
    if records.is_wanted() and error is not None and hasattr(error, "path"):
        file = records.relative(str(error.path))
        cause = error.__cause__ or error
        failed = records.Records()
        failed.result(file, file, [], "not-loaded", [records.cause_of(cause)])
        failed.close(complete=False)


def pytest_configure(config: pytest.Config) -> None:
    if not records.is_wanted() or config.option.collectonly or config.option.help:
        return
    root = str(getattr(config, "rootpath", None) or config.rootdir)  # type: ignore[attr-defined]
    places = Places(root)
    config.pluginmanager.register(Narrower(places))
    config.pluginmanager.register(Explainer())
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Recorder(places))


class Places:
    def __init__(self, root: str) -> None:
        self.root = root
        self.files: dict[str, str] = {}

    def of(self, node_id: str) -> tuple[str, list[str]]:
        """The file, and the classes and name without the case."""
        file, _, rest = node_id.partition("::")
        if file not in self.files:
            self.files[file] = records.relative(os.path.join(self.root, file))
        return self.files[file], rest.partition("[")[0].split("::") if rest else []


class Narrower:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.request = records.Request()
        self.hidden: dict[str, str] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        # By now xdist has started its workers.
        self.hidden = records.switch_off()

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        # With nothing of the selection to run, the rest of the command must still go on.
        if self.request.narrows and exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = 0
        # A floor for coverage is never met by tests that are only listed.
        if self.request.lists_only and exitstatus == pytest.ExitCode.TESTS_FAILED:
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        os.environ.update(self.hidden)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> object:
        """Spares the import of files that are not asked for."""
        if isinstance(collector, pytest.Module):
            file = self.places.of(collector.nodeid)[0]
            if not self.request.has_file(file) and not file.endswith("__init__.py"):
                from _pytest.reports import CollectReport

                return CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self.request.narrows:
            items[:] = [i for i in items if self.request.has_test(*self.places.of(i.nodeid))]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> bool | None:
        """A listed test is not even skipped, which costs pytest as much as a quick test does."""
        return self.request.lists_only or None


class Explainer:
    """Runs where the exception is at hand. Under xdist, the report takes the cause along."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed and call.excinfo is not None:
            error = call.excinfo.value
            is_assertion = isinstance(error, (AssertionError, pytest.fail.Exception))
            # pytest-timeout ends a test by `pytest.fail`, wherever it is.
            asserted = is_assertion and call.when == "call" and not is_timeout(error)
            report.devgate_cause = records.cause_of(error, asserted=asserted)


def is_timeout(error: BaseException) -> bool:
    return not isinstance(error, AssertionError) and str(error).startswith("Timeout")


class Recorder:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.records = records.Records()
        self.records.write("start")
        self.request = records.Request()
        self.collected: Sequence[str] | None = None
        self.finished: set[str] = set()
        self.running: dict[str, tuple[str, list[records.Cause]]] = {}

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.collected = [item.nodeid for item in session.items]
        self.records.expect(len(self.collected))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        if not self.collected:
            self.records.expect(len(ids))
        self.collected = ids

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed and report.nodeid not in self.finished:
            outcome = "not-loaded" if report.failed else "skipped"
            self.record(report.nodeid, outcome, [describe(report)] if report.failed else [])

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """The worst of setup, call, subtests and teardown wins."""
        outcome, causes = self.running.pop(report.nodeid, ("", []))
        is_subtest = hasattr(report, "context")
        if report.failed:
            # A test that fails only by its subtests has no exception of its own.
            if not causes or is_subtest or hasattr(report, "devgate_cause"):
                causes.append(describe(report))
            outcome = "failed"
        elif not outcome and not is_subtest and (report.skipped or report.when == "call"):
            outcome = {"passed": "passed", "skipped": "skipped"}.get(report.outcome, "")
        # xdist reports a crashed worker with a phase of its own.
        if report.when in ("setup", "call"):
            self.running[report.nodeid] = (outcome, causes)
        elif outcome:
            self.record(report.nodeid, outcome, causes)

    def record(self, node_id: str, outcome: str, causes: list[records.Cause]) -> None:
        self.finished.add(node_id)
        self.records.result(node_id, *self.places.of(node_id), outcome, causes)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        # The others are an interrupt, an internal error and bad usage.
        ran_to_end = exitstatus in (0, 1, 5)
        unfinished = [node_id for node_id in self.collected or () if node_id not in self.finished]
        if self.request.lists_only:
            for node_id in unfinished:
                self.record(node_id, "skipped", [])
            unfinished = []
        complete = ran_to_end and self.collected is not None and not unfinished
        self.records.close(complete=complete)
        if complete and self.records.has_failure and self.request.keep_going:
            session.exitstatus = 0


def describe(report: pytest.TestReport | pytest.CollectReport) -> records.Cause:
    cause = getattr(report, "devgate_cause", {"asserted": False, "message": report.longreprtext})
    subtest = getattr(report, "context", None)
    return {**cause, "case": f"{subtest.msg or ''} {subtest.kwargs}".strip() if subtest else ""}
