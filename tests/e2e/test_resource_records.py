"""Tests when the driver is asked about a kernel's resources, and what the trace then holds."""

import struct

import pytest
from rich_lab import records, used_part

SM_LIMITS, RESOURCES = 27, 28
HEAVY, LIGHT = (168, 744, 4096), (24, 0, 0)
NO_CARVEOUT = -1


def body(content, ref, layout):
    return struct.unpack_from(layout, content, 8 * ref + 8)


def bodies(content, wanted, layout):
    return [body(content, at // 8, layout) for at, _, kind in records(content) if kind == wanted]


def recorded(run):
    """Each record as (symbol, device, (registers, local bytes, static shared bytes), carveout)."""
    content = used_part(run.traces[0])
    rows = []
    for kernel, device, _, *used, carveout in bodies(content, RESOURCES, "<Ii4Ii"):
        (symbol,) = body(content, kernel, "<I")
        (length,) = body(content, symbol, "<I")
        (name,) = body(content, symbol, f"<4x{length}s")
        rows.append((name.decode(), device, tuple(used), carveout))
    return rows


def run_unchanged(lab, *scenario, **options):
    """Runs a scenario, and checks that kprof made the driver load and synchronise nothing."""
    run = lab.run("resources", *scenario, **options)
    assert run.tally == lab.bare("resources", *scenario, **options).tally
    return run


@pytest.mark.parametrize("driver", ["", "old", "wsl"])
def test_functions_and_kernels(lab, driver):
    run = run_unchanged(lab, "both_handles", 3, driver=driver)
    assert recorded(run) == [("heavy", 0, HEAVY, 25), ("light", 0, LIGHT, NO_CARVEOUT)]


def test_later_launches_ask_nothing(lab):
    def questions(rounds):
        tally = lab.run("resources", "both_handles", rounds, STANDIN_TALLY_ATTRIBUTES=1).tally
        return tally["cuFuncGetAttribute()"] + tally["cuKernelGetAttribute()"]

    assert questions(1) == questions(100) > 0


@pytest.mark.parametrize("driver", ["", "old"])
def test_a_kernel_is_asked_about_on_each_device_where_it_ran(lab, driver):
    run = run_unchanged(lab, "two_devices", driver=driver)
    assert [row[:3] for row in recorded(run)] == [
        ("heavy", 1, HEAVY),
        ("light", 0, LIGHT),
        ("light", 1, LIGHT),
    ]
    content = used_part(run.traces[0])
    limits = {body(content, row[2], "<7I") for row in bodies(content, RESOURCES, "<IiI")}
    assert [*limits] == bodies(content, SM_LIMITS, "<7I") == [(9, 0, 2048, 32, 65536, 233472, 1024)]


@pytest.mark.parametrize("driver", ["", "old"])
def test_a_thread_needs_no_current_context(lab, driver):
    run = run_unchanged(lab, "without_current_context", driver=driver)
    assert [row[:3] for row in recorded(run)] == [("heavy", 1, HEAVY), ("light", 1, LIGHT)]


@pytest.mark.parametrize("change", ["update", "set"])
def test_kernels_that_run_only_in_a_graph(lab, change):
    run = run_unchanged(lab, "in_graph", change)
    assert [row[:3] for row in recorded(run)] == [("heavy", 0, HEAVY), ("light", 0, LIGHT)]


def test_a_graph_node_has_its_own_device(lab):
    run = run_unchanged(lab, "graph_on_second_device")
    assert recorded(run) == [("heavy", 1, HEAVY, NO_CARVEOUT)]


def test_a_capture_survives_and_kernels_that_never_ran_are_left_alone(lab):
    run = run_unchanged(lab, "beside_a_capture", KPROF_STACKS="native")
    assert recorded(run) == [("light", 0, LIGHT, NO_CARVEOUT)]


def test_a_reused_handle_is_asked_about_again(lab):
    run = run_unchanged(lab, "reloaded")
    assert [row[:3] for row in recorded(run)] == [("work", 0, (32, 0, 0)), ("work", 0, (64, 8, 0))]


def without(lab, libcuda, function):
    """Gives the folder of a stand-in driver in which the function has another name."""
    folder = lab.folder / "driver"
    folder.mkdir()
    name = function.encode() + b"\0"
    (folder / libcuda.name).write_bytes(libcuda.read_bytes().replace(name, b"xx" + name[2:]))
    return folder


def test_without_kernel_attributes_the_rest_is_recorded(lab, libcuda):
    run = lab.run(
        "resources", "both_handles", 2, driver=without(lab, libcuda, "cuKernelGetAttribute")
    )
    assert run.launches == run.executed == {"heavy": 2, "light": 2}
    assert recorded(run) == [("heavy", 0, HEAVY, 25)]
