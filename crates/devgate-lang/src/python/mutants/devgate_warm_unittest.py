"""Takes the place of the run that unittest makes of the loaded tests."""

from __future__ import annotations

import os
import sys
import unittest
from collections.abc import Iterator, Sequence
from typing import Any

RUN_SUITE = unittest.TestSuite.run


def attach() -> None:
    run_as_usual = unittest.TextTestRunner.run

    def run(runner: unittest.TextTestRunner, suite: Any) -> Any:
        # A test may use a runner too.
        if "DEVGATE_MUTANT" in os.environ:
            return run_as_usual(runner, suite)
        from devgate_forks import Test, serve

        tests = []
        for case in cases_in(suite):
            file = getattr(sys.modules.get(type(case).__module__), "__file__", None)
            path = [type(case).__name__, getattr(case, "_testMethodName", "")]
            tests.append(Test(case.id(), file and os.path.abspath(file), path, case))
        serve(tests, run_each)
        result = unittest.TestResult()
        result.testsRun = len(tests)
        return result

    unittest.TextTestRunner.run = run  # type: ignore[method-assign,assignment]


def cases_in(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.TestSuite):
        for inner in suite:
            yield from cases_in(inner)
    else:
        yield suite


class QuietResult(unittest.TestResult):
    def _exc_info_to_string(self, *_: object) -> str:
        """Wording a failure takes longer than most tests do."""
        return ""


def run_each(tests: Sequence[Any]) -> Iterator[bool]:
    # It keeps devgate's other adapter from recording these runs.
    os.environ.pop("DEVGATE_TEST_REQUEST", None)
    result: Any = QuietResult()
    # As inside an outer suite, classes and modules stay set up from one test to the next.
    result._testRunEntered = True
    try:
        for test in tests:
            before = count_faults(result)
            RUN_SUITE(unittest.TestSuite([test.handle]), result)
            yield count_faults(result) == before and not is_unprepared(test.handle, result)
    finally:
        result._testRunEntered = False
        RUN_SUITE(unittest.TestSuite(), result)


def count_faults(result: unittest.TestResult) -> int:
    return len(result.failures) + len(result.errors) + len(result.unexpectedSuccesses)


def is_unprepared(case: object, result: Any) -> bool:
    """A skip in `setUpClass` counts as a failed set-up too, but leaves no error."""
    has_no_setup = getattr(type(case), "_classSetupFailed", False) or result._moduleSetUpFailed
    return bool(has_no_setup and result.errors)
