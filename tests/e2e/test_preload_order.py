"""A driver that comes before kprof in LD_PRELOAD gets linked calls directly."""

import json

import pytest
from guest_lab import LINKED


@pytest.fixture
def late(lab, libcuda):
    return {"preload": [libcuda, lab.library]}


def assert_tells(run):
    assert not run.report["exact"]
    assert any("LD_PRELOAD" in note for note in run.report["notes"])
    assert "libcuda.so.1 comes before libkprof.so in LD_PRELOAD" in run.stderr


@pytest.mark.parametrize("route", ["linked", "dlsym"])
def test_the_report_is_not_exact(lab, late, route):
    assert_tells(lab.run("routes", route, "default", **late))


def test_a_plugin_that_links_to_the_driver(lab, build, libcuda, late):
    build("plugin.so", LINKED + "int work(void) { return launch(); }", libcuda)
    main = 'int main(void) { return ((int (*)(void))dlsym(dlopen("./plugin.so", 2), "work"))(); }'
    assert_tells(lab.run(build("app", main), **late))


def test_other_programs_leave_no_trace(lab, late):
    assert not lab.run("true", **late).folders


def test_the_driver_may_come_second(lab, libcuda):
    run = lab.run("kernels", "a", 9, preload=[lab.library, libcuda])
    assert run.launches == {"a": 9} and run.report["exact"]


def test_kprof_run_corrects_the_order(lab, late):
    run = lab.run(lab.command, "run", "kernels", "a", 9, **late)
    assert run.launches == {"a": 9} and run.report["exact"]
    assert "LD_PRELOAD" not in run.stderr


def test_doctor_warns(lab, late):
    options = ["--format", "json", "--python", "false"]
    checks = json.loads(lab.run(lab.command, "doctor", *options, **late).stdout)["checks"]
    (check,) = (check for check in checks if check["name"] == "other-preloads")
    assert check["status"] == "warning" and "LD_PRELOAD" in check["advice"]
