"""tox, nox and hatch choose their commands' variables. This puts the adapters back among them."""

from __future__ import annotations

import os
import subprocess
from typing import Any

import devgate_records as records


def install() -> None:
    start = subprocess.Popen.__init__
    adapters = os.path.join(records.FOLDER, "devgate-python")

    def start_with_adapters(process: Any, *args: Any, **named: Any) -> None:
        # A test of a plugin imports the task runner too.
        if not records.IN_RUNNER:
            variables = dict(os.environ if named.get("env") is None else named["env"])
            others = variables.get("PYTHONPATH", "").split(os.pathsep)
            entries = [adapters, *(entry for entry in others if entry and entry != adapters)]
            variables["PYTHONPATH"] = os.pathsep.join(entries)
            named["env"] = {**variables, records.REQUEST_VARIABLE: records.REQUEST_FILE}
        start(process, *args, **named)

    subprocess.Popen.__init__ = start_with_adapters  # type: ignore[method-assign,assignment]
