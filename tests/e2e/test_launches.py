"""Every launch is counted once, by whatever route it comes, with its shape, stream and device."""

import pytest

ROUTES = ["linked", "dlsym", "dlsym-default", "dlsym-next", "proc-linked", "proc-v1", "proc-v2"]
INVALID_VALUE = "CUDA_ERROR_INVALID_VALUE"
INVALID_HANDLE = "CUDA_ERROR_INVALID_HANDLE"


def runtime_launches(major):
    counts = {"plain": 2, "ex": 2, "cooperative": 2, "chevrons": 2, "replayed": 4}
    return {f"{name}_{major}": count for name, count in counts.items()}


@pytest.mark.parametrize("stream", ["default", "per-thread"])
@pytest.mark.parametrize("route", ROUTES)
def test_driver_route(lab, route, stream):
    run = lab.run("routes", route, stream)
    assert run.launches == run.executed == {"plain": 1, "ex": 2, "cooperative": 3, "replayed": 4}
    assert run.by("stream") == {stream: 10}
    assert run.report["exact"]


@pytest.mark.parametrize("driver", ["old", "wsl"])
@pytest.mark.parametrize("route", ["linked", "dlsym", "proc-v1", "proc-v2"])
def test_other_drivers(lab, driver, route):
    run = lab.run("routes", route, "default", driver=driver)
    assert run.launches == run.executed == {"plain": 1, "ex": 2, "cooperative": 3, "replayed": 4}
    assert run.totals["loads"] == 4
    assert run.report["exact"]


def test_shapes_that_differ_in_one_number(lab):
    shapes = lab.run("launches", "close_shapes").kernels["work"]["shapes"]
    assert [shape["launches"] for shape in shapes] == [3] * 8


def test_shapes(lab):
    run = lab.run("routes", "linked", "default")
    assert run.by("shape") == {
        "4x2 / 256": 1,
        "3 / 64x2 / 512 B": 2,
        "2x3x4 / 5x6x7 / 8 B": 3,
        "7 / 8": 4,
    }
    assert run.kernels["cooperative"]["shapes"] == [
        {"grid": [2, 3, 4], "block": [5, 6, 7], "shared_bytes": 8, "launches": 3}
    ]


def test_launches_from_before_cuda_4(lab):
    run = lab.run("launches", "old_forms")
    assert run.launches == run.executed == {"work": 3}
    grids = sorted(shape["grid"] for shape in run.kernels["work"]["shapes"])
    assert grids == [[1, 1, 1], [2, 3, 1], [4, 5, 1]]
    assert run.by("stream") == {"default": 2, "stream 13": 1}


def test_multi_device_launch(lab):
    run = lab.run("launches", "multi_device")
    assert run.launches == run.executed == {"work": 2}
    assert run.by("device") == {"0": 1, "1": 1}


@pytest.mark.parametrize("driver", ["", "old", "wsl"])
@pytest.mark.parametrize(("runtime", "major"), [("12", 12), ("13", 13), ("static", 13)])
def test_runtime(lab, runtime, major, driver):
    run = lab.run(f"runtime_{runtime}", "every_form", driver=driver)
    assert run.launches == run.executed == runtime_launches(major)
    assert run.by("stream") == {"default": 6, "per-thread": 6}
    assert run.by("shape") == {"4x2 / 256": 12}
    assert (run.totals["captured"], run.totals["graph_launches"], run.totals["loads"]) == (2, 2, 1)
    assert {kernel["built"] for kernel in run.kernels.values()} == {"precompiled"}


@pytest.mark.parametrize("order", [(12, 13), (13, 12), (12, "static")])
@pytest.mark.parametrize("scenario", ["calls", "calls_and_closes"])
def test_two_runtimes_in_local_scopes(lab, scenario, order):
    run = lab.run(
        "loader", scenario, "every_form", *(lab.programs / f"libplugin_{name}.so" for name in order)
    )
    assert run.launches == run.executed == runtime_launches(12) | runtime_launches(13)


def test_plugin_that_is_closed_and_opened_again(lab):
    plugins = [lab.programs / f"libplugin_{major}.so" for major in (12, 13, 12, 13)]
    run = lab.run("loader", "calls_and_closes", "every_form", *plugins)
    assert run.launches == run.executed
    assert run.totals["launches"] == 48


@pytest.mark.parametrize("major", [12, 13])
def test_device_reset_under_the_runtime(lab, major):
    run = lab.run(f"runtime_{major}", "reset")
    assert run.launches == run.executed == {f"plain_{major}": 2, f"ex_{major}": 1}


@pytest.mark.parametrize("driver", ["", "old"])
def test_refused_launches_are_shown_apart(lab, driver):
    run = lab.run("launches", "refused", driver=driver)
    assert run.launches == run.executed == {"work": 1, "unloaded": 1}
    assert run.refused == {
        ("work", INVALID_VALUE): 2,
        ("too_wide", INVALID_VALUE): 1,
        (None, INVALID_HANDLE): 3,
    }
    assert {row["error"]: row["code"] for row in run.report["refused"]} == {
        INVALID_VALUE: 1,
        INVALID_HANDLE: 400,
    }
    assert (run.totals["launches"], run.totals["refused"]) == (2, 6)
    assert INVALID_VALUE in lab.kprof("report").stdout


@pytest.mark.parametrize(("runtime", "major"), [("12", 12), ("13", 13), ("static", 13)])
def test_refused_under_the_runtime(lab, runtime, major):
    run = lab.run(f"runtime_{runtime}", "refused")
    assert run.launches == {}
    assert run.refused == {(f"plain_{major}", INVALID_VALUE): 1, (None, INVALID_HANDLE): 1}


def test_launch_with_no_configuration(lab):
    run = lab.run("launches", "null_config")
    assert run.launches == run.executed == {"work": 1}
    assert run.totals["refused"] == 1


def test_launch_with_no_context(lab):
    run = lab.run("launches", "without_context")
    assert run.refused == {("work", "CUDA_ERROR_INVALID_CONTEXT"): 1}


def test_streams_whose_handles_are_reused(lab):
    run = lab.run("launches", "streams")
    assert run.by("stream") == {"default": 2, "per-thread": 3, "stream 13": 4, "stream 14": 5}


@pytest.mark.parametrize("driver", ["", "old"])
def test_device_comes_from_the_stream_or_the_current_context(lab, driver):
    run = lab.run("launches", "devices", driver=driver)
    assert run.by("device") == {"0": 10010, "1": 1101}


def test_threads_lose_no_count(lab):
    run = lab.run("launches", "threads", 1, 16, 200_000)
    assert run.launches == run.executed == {"work": 3_200_000}
    assert run.by("thread") == {f"{tid} worker": 200_000 for tid in run.stdout.split()}


def test_threads_that_trade_handles(lab):
    run = lab.run("launches", "threads_trading_handles")
    assert run.launches == run.executed == dict.fromkeys("abcd", 4000)
    assert run.totals["loads"] == run.totals["unloads"] == 8000
