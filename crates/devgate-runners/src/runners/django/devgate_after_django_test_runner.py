"""Django's tests are recorded as unittest's. This adds what happens around their suites."""

from __future__ import annotations

import sys
from typing import Any

import devgate_records as records


def install() -> None:
    runner: Any = sys.modules["django.test.runner"].DiscoverRunner
    run_tests, run_suite = runner.run_tests, runner.run_suite

    def run_all(self: Any, *args: Any, **named: Any) -> object:
        if not records.is_wanted():
            return run_tests(self, *args, **named)
        # The run is cut short if the database cannot be made, though no suite has begun then.
        file = records.Records()
        file.write("start")
        failures = run_tests(self, *args, **named)
        complete = getattr(self, "devgate_complete", True)
        file.close(complete=complete)
        return 0 if complete and records.Request().keep_going else failures

    def run_one(self: Any, *args: Any, **named: Any) -> object:
        result = run_suite(self, *args, **named)
        # With `--parallel`, no worker knows of the suites that were never started.
        self.devgate_complete = not result.shouldStop
        return result

    runner.run_tests, runner.run_suite = run_all, run_one
