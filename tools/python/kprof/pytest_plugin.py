"""Lets pytest enforce a budget of launches and compiles for each test, and summarise them."""

from collections.abc import Generator
from dataclasses import asdict
from typing import Any

import pytest

from . import _preload
from ._budget import KINDS, Meter, Usage, limits_of

_ROWS_SHOWN = 20
_NO_PRELOAD = "pytest is not running under kprof: start it as `kprof run -- pytest`"
_limits = pytest.StashKey[dict[str, int]]()
_meter = pytest.StashKey[Meter]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kprof")
    group.addoption(
        "--kprof-summary",
        action="store_true",
        help="count the launches and compiles of every test, not only those with a budget",
    )
    group.addoption(
        "--kprof-ignore-budgets",
        action="store_true",
        help="do not enforce kprof markers, for example on a machine without kprof",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "kprof(launches=N, compiles=N): fail if the test's body launches more CUDA kernels, "
        "or compiles or loads more code.",
    )
    if config.option.kprof_summary and _preload.find() is None:
        raise pytest.UsageError(f"--kprof-summary: {_NO_PRELOAD}")
    config.pluginmanager.register(_Summary(), "kprof-summary")


def pytest_runtest_setup(item: pytest.Item) -> None:
    limits: dict[str, int | None] = {}
    problem = ""
    try:
        for marker in item.iter_markers("kprof"):  # the closest first
            limits = limits_of(marker.args, marker.kwargs) | limits
    except ValueError as error:
        problem = str(error)
    if problem:
        pytest.fail(problem, pytrace=False)
    if kept := {kind: limit for kind in KINDS if (limit := limits.get(kind)) is not None}:
        item.stash[_limits] = kept


# These are old-style hook wrappers, since an installed plugin must load with any pluggy version.
@pytest.hookimpl(hookwrapper=True, specname="pytest_runtest_call")
def pytest_count_the_body(item: pytest.Item) -> Generator[None, Any, None]:
    limits = item.stash.get(_limits, {})
    if not limits and not item.config.option.kprof_summary:
        yield
        return
    meter = item.stash[_meter] = Meter(limits)
    yield
    meter.stop()


# Runs after the test's body, unless that raised. A test's own failure or skip matters more.
@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    meter = item.stash.get(_meter, None)
    if meter is None or not meter.usage.limits or item.config.option.kprof_ignore_budgets:
        return
    meter.stop()
    if meter.usage.unknown_because:
        reason = _NO_PRELOAD if _preload.find() is None else meter.usage.unknown_because
        pytest.fail(
            f"kprof cannot check the budget: {reason}\n--kprof-ignore-budgets runs without budgets",
            pytrace=False,
        )
    if excess := meter.usage.excess():
        pytest.fail(f"kprof: {'; '.join(excess)}\n{meter.census!r}", pytrace=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    outcome = yield
    meter = item.stash.get(_meter, None)
    # A report that arrives while the meter still runs belongs to a subtest.
    if meter is not None and not meter.is_running:
        del item.stash[_meter]
        outcome.get_result().kprof = asdict(meter.usage)


def _cell(usage: Usage, kind: str) -> str:
    count = "?" if usage.counts is None else f"{usage.counts[kind]:,}"
    return f"{count} / {usage.limits[kind]:,}" if kind in usage.limits else count


def _sort_key(row: tuple[str, Usage]) -> tuple[bool, list[int], str]:
    test, usage = row
    counts = usage.counts or {}
    return not usage.excess(), [-counts.get(kind, 0) for kind in KINDS], test


class _Summary:
    """Prints the summary. It reads test reports, since xdist sends those from all its workers."""

    def __init__(self) -> None:
        self.rows: list[tuple[str, Usage]] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (values := getattr(report, "kprof", None)) and (
            not report.skipped or hasattr(report, "wasxfail")
        ):
            self.rows.append((report.nodeid, Usage(**values)))

    def pytest_terminal_summary(self, terminalreporter: Any, config: pytest.Config) -> None:
        if not self.rows:
            return
        rows = sorted(self.rows, key=_sort_key)
        shown = rows if config.option.verbose > 0 else rows[:_ROWS_SHOWN]
        table = [("LAUNCHES", "COMPILES", "TEST")] + [
            (*(_cell(usage, kind) for kind in KINDS), test + " (over)" * bool(usage.excess()))
            for test, usage in shown
        ]
        first, second = (max(len(row[column]) for row in table) for column in range(2))
        terminalreporter.section("kprof")
        for launches, compiles, test in table:
            terminalreporter.line(f"{launches:>{first}}  {compiles:>{second}}  {test}")
        if len(shown) < len(rows):
            terminalreporter.line(f"... and {len(rows) - len(shown):,} more; -v shows all")

        counted = [usage.counts for _, usage in rows if usage.counts]
        if counted:
            sums = (f"{kind}: {sum(counts[kind] for counts in counted):,}" for kind in KINDS)
            terminalreporter.line(f"Tests counted: {len(counted):,}, {', '.join(sums)}")
        for reason in sorted({usage.unknown_because for _, usage in rows} - {""}):
            terminalreporter.line(f"Not counted (?): {reason}")
        if config.option.kprof_ignore_budgets:
            terminalreporter.line("Budgets were not enforced (--kprof-ignore-budgets).")
