"""Reads devgate's request and writes the records that it reads back."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    Cause = dict[str, object]

REQUEST_VARIABLE = "DEVGATE_TEST_REQUEST"
# What `offer` added to each variable, and its separator.
OFFERED: dict[str, tuple[str, str]] = {}
# A test runner has begun in this process.
IN_RUNNER = False

FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
REQUEST_FILE = os.path.join(FOLDER, "request.json")
# Links, which are quicker to read than the request.
TREE = os.path.realpath(os.path.join(FOLDER, "tree"))
CHECKOUT = os.path.realpath(os.path.join(FOLDER, "checkout"))


def is_wanted() -> bool:
    return os.environ.get(REQUEST_VARIABLE) == REQUEST_FILE


def is_below(path: str, folder: str) -> bool:
    return path.startswith(folder + os.sep)


def relative(path: str) -> str:
    path = os.path.realpath(path)
    return path[len(TREE) + 1 :] if is_below(path, TREE) else path


def offer(name: str, ours: str, separator: str) -> None:
    """Adds to the list in a variable, until `switch_off`."""
    OFFERED[name] = (ours, separator)
    theirs = os.environ.get(name, "")
    if ours not in theirs:
        os.environ[name] = ours + separator + theirs if theirs else ours


def switch_off() -> dict[str, str]:
    """Hides the adapters from runners that tests start. Returns the variables to put back."""
    global IN_RUNNER
    IN_RUNNER = True
    before = {n: os.environ.pop(n) for n in (REQUEST_VARIABLE, *OFFERED) if n in os.environ}
    for name, (ours, separator) in OFFERED.items():
        theirs = before.get(name, "").replace(ours, "").strip(separator)
        if theirs:
            os.environ[name] = theirs
    return before


def cause_of(error: BaseException, *, asserted: bool = False, case: str = "") -> Cause:
    """The exception's type and text, and the tree's frames from the inside out."""
    import traceback

    text = "".join(traceback.format_exception_only(type(error), error))
    calls = traceback.walk_tb(error.__traceback__)
    places = [(os.path.realpath(frame.f_code.co_filename), line) for frame, line in calls]
    stack = "".join(f"at {file}:{line}\n" for file, line in places[::-1] if is_below(file, TREE))
    return {"case": case, "asserted": asserted, "message": text, "stack": stack}


class Request:
    def __init__(self) -> None:
        import json

        with open(REQUEST_FILE, encoding="utf-8") as file:
            request = json.load(file)
        self.keep_going: bool = request["keep_going"]
        self.lists_only: bool = request["lists_only"]
        self.skips_coverage: bool = request["skips_coverage"]
        self.narrows = request["files"] is not None
        self.files = set(request["files"] or ())
        self.tests = {(test["file"], tuple(test["path"])) for test in request["tests"] or ()}

    def has_file(self, file: str | None) -> bool:
        return not self.narrows or file is None or file in self.files

    def has_test(self, file: str | None, path: Sequence[str]) -> bool:
        return (file, tuple(path)) in self.tests if self.tests else self.has_file(file)


class Records:
    """One process's file. It keeps its own handles, since tests replace `open` and `json`."""

    def __init__(self) -> None:
        import json

        self.encode = json.JSONEncoder(ensure_ascii=False).encode
        self.has_failure = False
        self.pid = os.getpid()
        self.getpid = os.getpid
        name = f"{time.time_ns() // 10**6}-{self.pid}-{id(self)}"
        self.file = open(os.path.join(FOLDER, "records", name), "ab", buffering=0)  # noqa: SIM115
        self.progress = open(os.path.join(FOLDER, "progress"), "ab", buffering=0)  # noqa: SIM115

    def expect(self, count: int) -> None:
        self.progress.write(b"%d\n" % count)

    def write(self, record: object) -> None:
        # A test may fork, and its child return into the runner.
        if self.getpid() == self.pid:
            self.file.write(self.encode(record).encode("utf-8", "replace") + b"\n")

    def result(
        self, name: str, file: str | None, path: Sequence[str], outcome: str, causes: list[Cause]
    ) -> None:
        self.has_failure |= outcome in ("failed", "not-loaded")
        fields = {"id": name, "file": file, "path": path, "outcome": outcome, "causes": causes}
        self.write({"result": fields})
        self.progress.write(b"+\n")

    def close(self, *, complete: bool) -> None:
        self.write("end" if complete else "cut-short")
        self.release()

    def release(self) -> None:
        self.file.close()
        self.progress.close()


def foreign_module() -> str | None:
    """Describes an imported module that is the project's, but not the tree's copy."""
    roots = [os.getcwd(), TREE]
    roots += [os.path.join(root, "src") for root in roots]
    packages = {
        name
        for root in roots
        if os.path.isdir(root) and is_below(root + os.sep, TREE)
        for name in os.listdir(root)
        if name in sys.modules and os.path.isfile(os.path.join(root, name, "__init__.py"))
    }
    standard_library = os.path.dirname(os.path.realpath(os.__file__))
    folders: dict[str, str] = {}
    for name, module in list(sys.modules.items()):
        # An ordinary look-up would load a lazy module.
        is_module = issubclass(type(module), type(sys))
        file = object.__getattribute__(module, "__dict__").get("__file__") if is_module else None
        if not isinstance(file, str) or name in ("__main__", "__mp_main__"):
            continue
        folder = os.path.dirname(file)
        if folder not in folders:
            folders[folder] = os.path.realpath(folder) + os.sep
        folder = folders[folder]
        installed = "site-packages" in folder or "dist-packages" in folder
        if not installed and any(is_below(folder, ok) for ok in (TREE, FOLDER, standard_library)):
            continue
        from_checkout = not installed and is_below(folder, CHECKOUT)
        if from_checkout or (name in packages and not is_below(folder, TREE)):
            return f"the module `{name}` was imported from {file}, not from the commit under test"
    return None


def report_foreign_code() -> None:
    try:
        reason = foreign_module()
        if reason is not None:
            records = Records()
            records.write({"foreign-code": reason})
            records.release()
    except OSError:
        pass  # The working folder is gone, or the run is over.
