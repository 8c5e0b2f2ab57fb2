"""Turns skipped tests into failures where KPROF_REQUIRE_TOOLS is set, as it is in .ci/run.

Every skip counts as a missing tool, so a new one cannot go unnoticed. A test that no installed tool
could make run, such as one that cannot work under ASan, starts its reason with "not applicable:".
"""

import os

import pytest


def fail_if_skipped(report):
    if not os.environ.get("KPROF_REQUIRE_TOOLS") or not report.skipped:
        return
    if hasattr(report, "wasxfail"):
        return
    reason = report.longrepr[2].removeprefix("Skipped: ")
    if not reason.startswith("not applicable:"):
        report.outcome = "failed"
        report.longrepr = (
            f"{reason}\nKPROF_REQUIRE_TOOLS is set, so this skip fails. Install what is missing. "
            'If nothing is, start the reason with "not applicable:".'
        )


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())
