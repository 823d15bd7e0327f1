"""Offers the plugin only to a process that imports pytest, so that it can import the plugin too."""

import devgate_records as records


def install() -> None:
    records.offer("PYTEST_PLUGINS", "devgate_pytest", ",")
    records.offer("PYTEST_ADDOPTS", "--continue-on-collection-errors --maxfail=0", " ")
