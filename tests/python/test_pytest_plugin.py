"""The pytest plugin, in suites of its own on the stand-in driver."""

import re
import sys
import textwrap

import pytest


class Suite:
    def __init__(self, python):
        self.python = python

    def run(self, source, *arguments, status=0, plugin=True, **options):
        lab = self.python.lab
        prelude = "import kprof, pytest\nfrom standin import *\nbudget = pytest.mark.kprof\n"
        (lab.folder / "test_it.py").write_text(prelude * plugin + textwrap.dedent(source))
        command = [sys.executable, "-m", "pytest", "-rA", "--strict-markers", *arguments]
        self.result = lab.run(
            *command,
            *["-p", "kprof.pytest_plugin"] * plugin,
            status=status,
            PYTHONPATH=self.python.path,
            PYTEST_DISABLE_PLUGIN_AUTOLOAD=1,
            **options,
        )
        self.output = self.result.stdout
        found = re.findall(r"^(PASSED|FAILED|ERROR|XFAIL) test_it.py::(\S+)", self.output, re.M)
        return {name: outcome for outcome, name in found}

    @property
    def summary(self):
        section = re.search(r"= kprof =+\n(.*?)\n=", self.output, re.S)[1]
        return [re.split(r"  +", line.strip()) for line in section.splitlines()[1:]]


@pytest.fixture
def suite(python):
    return Suite(python)


def test_a_budget_is_an_upper_bound(suite):
    source = """
        @budget(launches=3)
        @pytest.mark.parametrize("times", [0, 3, 4])
        def test_it(times):
            launch(times, "scale")
    """
    assert suite.run(source, status=1) == {
        "test_it[0]": "PASSED",
        "test_it[3]": "PASSED",
        "test_it[4]": "FAILED",
    }
    assert "kprof: 4 launches, over the budget of 3\n" in suite.output
    assert "4 x scale" in suite.output
    assert suite.summary == [
        ["4 / 3", "0", "test_it.py::test_it[4] (over)"],
        ["3 / 3", "1", "test_it.py::test_it[3]"],
        ["0 / 3", "0", "test_it.py::test_it[0]"],
        ["Tests counted: 3, launches: 7, compiles: 1"],
    ]


def test_a_warm_cache_changes_no_verdict(suite):
    source = f"""
        limits = [pytest.param(limit, marks=budget(compiles=limit)) for limit in (0, 1)]

        @pytest.mark.parametrize("limit", limits)
        @pytest.mark.parametrize("cache", ["cold", "warm", "unloaded", "keyed"])
        def test_it(cache, limit):
            compile_source("{suite.python.lab.nvrtc()}", b"")  # as CuPy does for its cache's key
            if cache in ("cold", "unloaded"):
                compile_source("{suite.python.lab.nvrtc()}")
            if cache in ("cold", "warm"):
                launch(1, cache + str(limit))
    """
    assert suite.run(source, status=1) == {
        f"test_it[{cache}-{limit}]": "PASSED" if limit else "FAILED"
        for cache in ("cold", "warm", "unloaded", "keyed")
        for limit in (0, 1)
    }
    assert "1 compiles or loads, over the budget of 0" in suite.output


def test_only_the_body_counts_on_any_thread(suite):
    source = """
        import threading

        @pytest.fixture
        def warm():
            launch(50)
            yield
            launch(50)

        @budget(launches=2, compiles=0)
        def test_it(warm):
            thread = threading.Thread(target=launch, args=(2,))
            thread.start(), thread.join()
    """
    assert suite.run(source) == {"test_it": "PASSED"}
    assert suite.summary[0] == ["2 / 2", "0 / 0", "test_it.py::test_it"]


def test_the_closest_marker_sets_each_limit(suite):
    source = """
        import unittest

        pytestmark = budget(launches=1, compiles=0)
        launch()

        def test_module(): launch(2)

        @budget(launches=2)
        def test_raised(): launch(2)

        @budget(launches=2)
        def test_other_limit_stays(): launch(1, "new")

        @budget(launches=None)
        def test_lifted(): launch(9)

        class Case(unittest.TestCase):
            def test_case(self): launch(2)

        def test_parts(subtests):
            for _ in range(2):
                with subtests.test():
                    launch()
    """
    assert suite.run(source, status=1) == {
        "test_module": "FAILED",
        "test_raised": "PASSED",
        "test_other_limit_stays": "FAILED",
        "test_lifted": "PASSED",
        "Case::test_case": "FAILED",
        "test_parts": "FAILED",
    }


def test_the_tests_own_outcome_comes_first(suite):
    source = """
        @budget(launches=0)
        def test_fails():
            launch(5)
            raise KeyError("its own")

        @budget(launches=0)
        def test_skips():
            launch()
            pytest.skip()

        @pytest.mark.xfail(strict=True)
        @budget(launches=0)
        def test_known(): launch()
    """
    assert suite.run(source, status=1) == {"test_fails": "FAILED", "test_known": "XFAIL"}
    assert "KeyError" in suite.output
    assert "over the budget" not in suite.output
    assert [row[0] for row in suite.summary[:-1]] == ["5 / 0", "1 / 0"]


def test_bad_markers_are_errors(suite):
    markers = {
        "": "takes limits by name",
        "(3)": "takes limits by name",
        "(launch=3)": "has no limit 'launch'",
        "(launches=-1)": "kprof(launches=-1): expected a whole number",
        "(launches='3')": "kprof(launches='3'): expected",
        "(compiles=1.5)": "kprof(compiles=1.5): expected",
        "(compiles=True)": "kprof(compiles=True): expected",
    }
    source = "".join(f"@budget{text}\ndef test_{i}(): pass\n" for i, text in enumerate(markers))
    assert suite.run(source, status=1) == {f"test_{i}": "ERROR" for i in range(len(markers))}
    for message in markers.values():
        assert message in suite.output


ONE_BUDGET = """
    @budget(launches=5)
    def test_it():
        launch()
        {}

    def test_free(): launch()
"""


@pytest.mark.parametrize(
    ("options", "body", "message"),
    [
        ({"preload": []}, "", "start it as `kprof run -- pytest`"),
        ({"KPROF_DISABLE": 1}, "", "not recording"),
        ({}, "kprof.pause(), kprof.resume()", "paused"),
    ],
)
def test_an_unchecked_budget_never_passes(suite, options, body, message):
    outcomes = suite.run(ONE_BUDGET.format(body), status=1, **options)
    assert outcomes == {"test_it": "FAILED", "test_free": "PASSED"}
    assert re.search(f"kprof cannot check the budget: .*{re.escape(message)}", suite.output)
    assert suite.summary[0] == ["? / 5", "?", "test_it.py::test_it"]


@pytest.mark.parametrize("options", [{}, {"preload": []}])
def test_ignored_budgets_are_said_to_be(suite, options):
    suite.run(ONE_BUDGET.format("launch(9)"), "--kprof-ignore-budgets", **options)
    assert suite.summary[-1] == ["Budgets were not enforced (--kprof-ignore-budgets)."]


def test_a_summary_needs_the_preload(suite):
    suite.run("", "--kprof-summary", preload=[], status=4)
    assert "kprof run -- pytest" in suite.result.stderr


MANY = """
    @pytest.mark.parametrize("times", range(1, 23))
    def test_it(times): launch(times)

    @budget(launches=0)
    def test_over(): launch()
"""


def test_summary_is_merged_over_xdist_workers(suite):
    suite.run(MANY, "-p", "xdist.plugin", "-n2", "-v", "--kprof-summary", status=1)
    assert len(suite.result.traces) == 2
    *rows, (total,) = suite.summary
    assert [(row[0], row[2]) for row in rows] == [("1 / 0", "test_it.py::test_over (over)")] + [
        (str(times), f"test_it.py::test_it[{times}]") for times in range(22, 0, -1)
    ]
    assert total == f"Tests counted: 23, launches: {suite.result.totals['launches']}, compiles: 2"


def test_a_long_summary_is_cut(suite):
    suite.run(MANY, "--kprof-summary", status=1)
    assert suite.summary[20:] == [
        ["... and 3 more; -v shows all"],
        ["Tests counted: 23, launches: 254, compiles: 1"],
    ]


@pytest.mark.parametrize("options", [{}, {"preload": []}])
def test_nothing_changes_for_a_suite_that_does_not_use_it(suite, options):
    source = """
        import sys
        def test_it(): assert "ctypes" not in sys.modules  # which any counting needs
    """
    outputs = []
    for arguments in ([], ["-p", "kprof.pytest_plugin"]):
        suite.run(source, "-q", *arguments, plugin=False, **options)
        outputs.append(re.sub(r"in [\d.]+s", "", suite.output))
    assert outputs[0] == outputs[1]
