"""Loaded by every Python that a check starts; waits for a test runner to be imported.

It imports little, since even a one-line script pays for it.
"""

from __future__ import annotations

import atexit
import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader

import devgate_records as records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType

ADAPTERS = frozenset(os.listdir(os.path.dirname(__file__)))


def adapter_of(module: str) -> str:
    return "devgate_after_" + module.replace(".", "_")


class RunnerWatcher:
    """An import hook that installs an adapter once a runner's module has been executed."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if adapter_of(name) + ".py" not in ADAPTERS:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        spec.loader = AdaptingLoader(name, spec.loader.path)
        return spec


class AdaptingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if records.is_wanted():
            __import__(adapter_of(self.name)).install()


def ignore_bytecode_of(tree: str) -> None:
    """Bytecode is trusted if the source has the same size and second, as after a quick switch."""
    get_code = SourceFileLoader.get_code

    def from_source(loader: SourceFileLoader, name: str) -> CodeType | None:
        path = loader.path
        if "site-packages" not in path and records.is_below(os.path.realpath(path), tree):
            return loader.source_to_code(loader.get_data(path), path)
        return get_code(loader, name)

    SourceFileLoader.get_code = from_source  # type: ignore[method-assign,assignment]


def load_hidden_sitecustomize() -> None:
    others = [entry for entry in sys.path if os.path.basename(entry) != "devgate-python"]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if records.is_wanted():
    sys.meta_path.insert(0, RunnerWatcher())
    atexit.register(records.report_foreign_code)
ignore_bytecode_of(records.TREE)
load_hidden_sitecustomize()
