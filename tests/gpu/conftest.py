"""Collects the result rows of all GPU tests, from every pytest-xdist worker, into tables."""

import os
from pathlib import Path

import pytest

from gpu import machine, markdown, ranges

RESULTS = Path(os.environ.get("KPROF_RESULTS", machine.BUILD / "gpu-results")).resolve()
HEADERS = {
    "census": ["Workload", "Kernels", "Launches", "From graphs", "CUPTI", "Missed", "Extra"],
    "self-counted": ["Workload", "Launches", "Counted on the GPU", "Reported as exact"],
    "ranges": ranges.HEADER,
    "joined": ranges.JOINED_HEADER,
}
rows = {name: [] for name in HEADERS}


@pytest.fixture
def results() -> Path:
    RESULTS.mkdir(parents=True, exist_ok=True)
    return RESULTS


def pytest_runtest_logreport(report):
    if report.when == "call":
        for name, row in report.user_properties:
            rows[name].append(row)


def pytest_terminal_summary(terminalreporter, config):
    if hasattr(config, "workerinput"):
        return
    for name, header in HEADERS.items():
        if rows[name]:
            text = f"On {machine.gpu()}.\n\n{markdown.table(header, sorted(rows[name]))}"
            RESULTS.mkdir(parents=True, exist_ok=True)
            (RESULTS / f"{name}.md").write_text(text)
            terminalreporter.section(str(RESULTS / f"{name}.md"))
            terminalreporter.write(text)
