"""Records the tests of any runner that is built on unittest's suites."""

from __future__ import annotations

import os
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from typing import Any

import devgate_records as records

OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
}
FIXTURE_CALLS = ("setUp", "asyncSetUp", "tearDown", "asyncTearDown", "_callCleanup")
WORST_LAST = ["", "skipped", "passed", "failed"]


def install() -> None:
    run_suite = unittest.TestSuite.run
    parse_arguments = unittest.TestProgram.parseArgs
    run_program = unittest.TestProgram.runTests

    def run(suite: unittest.TestSuite, result: Any, debug: bool = False) -> Any:
        if not records.is_wanted():
            return run_suite(suite, result, debug)
        recorder = Recorder(suite, result)
        hidden = records.switch_off()
        try:
            run_suite(suite, result, debug)
        finally:
            os.environ.update(hidden)
        recorder.finish()
        return result

    def load(program: unittest.TestProgram, argv: list[str]) -> None:
        """A module that is named on the command line can end the process as it is imported."""
        if not records.is_wanted():
            return parse_arguments(program, argv)
        file = records.Records()
        file.write("start")
        try:
            parse_arguments(program, argv)
        except Exception as error:
            frames = [
                records.relative(f.filename) for f in traceback.extract_tb(error.__traceback__)
            ]
            frames.append(records.relative(getattr(error, "filename", None) or os.sep))
            name = next(
                (frame for frame in frames if frame.endswith(".py") and not os.path.isabs(frame)),
                None,
            )
            file.result(name or "unittest", name, [], "not-loaded", [records.cause_of(error)])
            raise
        return file.close(complete=True)

    def run_and_exit(program: unittest.TestProgram) -> None:
        keep_going = records.is_wanted() and records.Request().keep_going
        try:
            run_program(program)
        except SystemExit:
            # There is a result only once the tests have ended.
            if keep_going and hasattr(program, "result"):
                sys.exit(0)
            raise

    unittest.TestProgram.runTests = run_and_exit  # type: ignore[method-assign,assignment]
    unittest.TestSuite.run = run  # type: ignore[method-assign,assignment]
    unittest.TestProgram.parseArgs = load  # type: ignore[method-assign,assignment]


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from flatten(test)
        elif test is not None:
            yield test


def describe(case: Any, subtest: Any, error: BaseException) -> records.Cause:
    calls = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
    in_fixture = any(name in FIXTURE_CALLS for name in calls)
    asserted = isinstance(error, getattr(case, "failureException", None) or ()) and not in_fixture
    name = subtest.id()[len(case.id()) :].strip() if subtest else ""
    return records.cause_of(error, asserted=asserted, case=name)


class Test:
    def __init__(self, case: Any, files: dict[str, str | None]) -> None:
        kind = type(case)
        self.id: str = case.id()
        self.outcome = ""
        self.causes: list[records.Cause] = []
        method = getattr(case, "_testMethodName", "")
        # The loader makes a test of a module that raises or skips as it is imported.
        self.stands_for_module = kind.__module__ == "unittest.loader"
        module = method if self.stands_for_module else kind.__module__
        if module not in files:
            files[module] = find_module(module)
        self.file = files[module]
        self.path = [kind.__name__, method]
        if self.stands_for_module:
            self.id, self.path = self.file or method, []
        elif module == "__main__" and self.file:
            self.id = self.id.replace(module, os.path.basename(self.file).rpartition(".")[0], 1)
        elif module == "doctest":
            source = getattr(getattr(case, "_dt_test", None), "filename", None)
            self.file, self.path = records.relative(source) if source else None, [self.id]


def find_module(name: str) -> str | None:
    loaded = getattr(sys.modules.get(name), "__file__", None)
    stem = name.replace(".", os.sep)
    guesses = [
        os.path.join(root, stem + end) for root in sys.path for end in (".py", "/__init__.py")
    ]
    if not loaded and "." not in name:
        # Of `package.module` on the command line, the loader keeps only the last part.
        named = [arg for arg in sys.argv[1:] if f".{name}." in f".{arg.replace(os.sep, '.')}."]
        guesses += [
            a if a.endswith(".py") else a.partition(name)[0].replace(".", os.sep) + name + ".py"
            for a in named
        ]
    found = loaded or next(filter(os.path.isfile, guesses), None)
    return records.relative(found) if found else None


class Recorder:
    def __init__(self, suite: unittest.TestSuite, result: Any) -> None:
        self.records = records.Records()
        self.records.write("start")
        files: dict[str, str | None] = {}
        # The cases are held, so that no other object takes one's `id`.
        self.cases = list(flatten(suite))
        self.waiting = {id(case): Test(case, files) for case in self.cases}
        request = records.Request()
        if request.narrows:
            self.waiting = {
                key: test
                for key, test in self.waiting.items()
                if (
                    request.has_test(test.file, test.path)
                    if test.path
                    else request.has_file(test.file)
                )
            }
            suite._tests = [case for case in self.cases if id(case) in self.waiting]
        if request.lists_only:
            for test in self.waiting.values():
                test.outcome = "" if test.stands_for_module else "skipped"
            unread = {key for key, test in self.waiting.items() if not test.outcome}
            suite._tests = [case for case in self.cases if id(case) in unread]
        self.records.expect(len(self.waiting))
        self.result = result
        self.originals = {
            n: getattr(result, n) for n in (*OUTCOMES, "stopTest") if hasattr(result, n)
        }
        for name, method in self.originals.items():
            setattr(result, name, self.watching(name, method))

    def watching(self, name: str, method: Callable[..., object]) -> Callable[..., object]:
        def watch(case: Any, *details: Any, **named: Any) -> object:
            if name == "stopTest":
                self.record(id(case))
            elif name != "addSubTest" or details[-1] is not None:
                subtest = details[0] if name == "addSubTest" else None
                self.note(case, subtest, OUTCOMES[name], details[-1] if details else None)
            return method(case, *details, **named)

        return watch

    def note(self, case: Any, subtest: Any, outcome: str, detail: object) -> None:
        causes: list[records.Cause] = []
        if outcome == "failed" and isinstance(detail, tuple):
            causes = [describe(case, subtest, detail[1])]
        elif outcome == "failed":
            causes = [{"message": "unexpected success"}]
        # A skipped subtest is reported in place of its test.
        test = self.waiting.get(id(getattr(case, "test_case", case))) or self.waiting.get(id(case))
        if test is None:
            self.note_fixture(case.id(), outcome, causes)
        else:
            test.outcome = max(outcome, test.outcome, key=WORST_LAST.index)
            test.causes += causes

    def note_fixture(self, name: str, outcome: str, causes: list[records.Cause]) -> None:
        """`setUpClass (module.Class)` decides for the tests that it keeps from running."""
        fixture, _, owner = name.rstrip(")").partition(" (")
        kept_from_running = [
            id(case)
            for case in self.cases
            if id(case) in self.waiting
            and fixture.startswith("setUp")
            and case.id().startswith(owner + ".")
        ]
        for key in kept_from_running:
            self.waiting[key].outcome, self.waiting[key].causes = outcome, causes
            self.record(key)
        if not kept_from_running:
            self.records.result(name, None, [fixture], outcome, causes)

    def record(self, key: int) -> None:
        test = self.waiting.get(key)
        if test is not None and test.outcome:
            del self.waiting[key]
            not_loaded = test.stands_for_module and test.outcome == "failed"
            outcome = "not-loaded" if not_loaded else test.outcome
            self.records.result(test.id, test.file, test.path, outcome, test.causes)

    def finish(self) -> None:
        for name, method in self.originals.items():
            setattr(self.result, name, method)
        for key in list(self.waiting):
            self.record(key)
        self.records.close(complete=not self.waiting)
