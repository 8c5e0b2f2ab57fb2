"""One range around each launch, compile and load, seen by a small NVTX tool and by nsys."""

import csv
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

SAXPY = "_Z5saxpyifPfS_"


@pytest.fixture
def tool(lab):
    return {"NVTX_INJECTION64_PATH": lab.programs / "libnvtx_tool.so"}


def ranges(run):
    """Counts kprof's ranges by path, with `/` between the names of nested ones."""
    stack, counts = [], Counter()
    for line in run.stdout.splitlines():
        match line.split("\t"):
            case ["push", "kprof", kind, name]:
                assert kind == "registered"
                stack.append(name)
                counts["/".join(stack)] += 1
            case ["pop", "kprof"]:
                stack.pop()
    assert stack == []
    return counts


@pytest.mark.parametrize("driver", ["", "old", "wsl"])
@pytest.mark.parametrize("route", ["linked", "proc-v2"])
def test_driver_calls(lab, tool, route, driver):
    counts = ranges(lab.run("routes", route, "default", driver=driver, **tool))
    (graph,) = (name for name in counts if name.startswith("graph launch (1 kernel"))
    assert counts == {
        "plain": 1,
        "ex": 2,
        "cooperative": 3,
        graph: 4,
        "load module": 3,
        "load library": 1,
    }


def test_graph_range_has_the_number_of_kernels(lab, tool):
    counts = ranges(lab.run("graphs", "nested", **tool))
    assert counts["graph launch (5 kernels)"] == 10


@pytest.mark.parametrize(
    ("runtime", "major", "load"),
    [
        ("12", 12, "plain_12/load library"),
        ("13", 13, "plain_13/load library"),
        ("static", 13, "load library"),
    ],
)
def test_one_range_at_the_outermost_hook(lab, tool, runtime, major, load):
    """The runtime loads code during the first launch: the load shows where the range opened."""
    run = lab.run(f"runtime_{runtime}", "every_form", **tool)
    kernels = {f"{name}_{major}": 2 for name in ("plain", "ex", "cooperative", "chevrons")}
    assert ranges(run) == kernels | {"graph launch (2 kernels)": 2, load: 1}
    assert run.launches == run.executed


def test_captured_launches_have_no_range(lab, tool):
    counts = ranges(lab.run("graphs", "captured", **tool))
    assert (counts["a"], counts["b"], counts["graph launch (3 kernels)"]) == (1, 0, 10)


def test_compiles(lab, tool):
    assert ranges(lab.run("compiles_linked", **tool)) == {
        "compile fill.cu": 1,
        "compile scale.cu": 1,
        "compile broken.cu": 1,
        "load module": 2,
        "fill": 2,
        "scale": 3,
    }


def test_reused_handle_gets_its_new_name(lab, tool):
    run = lab.run("modules", "context_ends", **tool)
    assert ranges(run) == run.executed | {"load module": 4}


def test_refused_launches_leave_no_range_open(lab, tool):
    run = lab.run("launches", "refused", **tool)
    assert ranges(run)["unloaded"] == 1
    assert run.totals["refused"] == 6


def test_full_names(lab, tool):
    expected = {"saxpy(int, float, float*, float*)": 2, "load module": 1}
    assert ranges(lab.run("kernels", SAXPY, 2, KPROF_NAMES="full", **tool)) == expected
    assert (
        ranges(lab.kprof("run", "--names", "full", "--", "kernels", SAXPY, 2, **tool)) == expected
    )


def test_ranges_can_be_turned_off(lab, tool):
    by_variable = lab.run("kernels", "work", 2, KPROF_NVTX=0, **tool)
    by_flag = lab.kprof("run", "--no-nvtx", "--", "kernels", "work", 2, **tool)
    assert by_variable.stdout == by_flag.stdout == ""
    assert by_variable.launches == by_flag.launches == {"work": 2}


def test_programs_own_ranges_reach_the_tool(lab, tool):
    assert lab.run("annotated", **tool).stdout.splitlines()[-4:] == [
        "push\t\tplain\tstep",
        "push\tkprof\tregistered\twork",
        "pop\tkprof",
        "pop\t",
    ]


def test_tool_that_cannot_be_loaded(lab):
    assert lab.run("annotated", NVTX_INJECTION64_PATH="missing.so").launches == {"work": 1}


@pytest.mark.parametrize("through", ["preload", "kprof run"])
def test_real_nsys(lab, through):
    nsys = os.environ.get("KPROF_NSYS") or pytest.skip("KPROF_NSYS does not name an nsys")
    lab.skip_under_asan("nsys is only run on the plain build")

    def call(*command):
        subprocess.run(command, cwd=lab.folder, check=True, timeout=300)

    # The stand-in goes on the program's library path only: nsys itself would take it for a driver.
    variables = f"LD_LIBRARY_PATH={lab.standin}"
    program = [lab.programs / "kernels", SAXPY, "500", "plain", "7"]
    if through == "preload":
        variables += f",LD_PRELOAD={lab.library}"
    else:
        program = [lab.command, "run", "--", *program]
    call(
        nsys,
        "profile",
        "-t",
        "nvtx",
        "-s",
        "none",
        "--cpuctxsw",
        "none",
        "-o",
        "profile",
        "-e",
        variables,
        *program,
    )
    if not (lab.folder / "profile.nsys-rep").exists():
        importer = next(Path(nsys).resolve().parents[1].glob("*/QdstrmImporter"))
        call(importer, "-i", "profile.qdstrm", "-o", "profile.nsys-rep")
    call(nsys, "stats", "-r", "nvtx_sum", "-f", "csv", "-o", "stats", "profile.nsys-rep")

    rows = csv.DictReader((lab.folder / "stats_nvtx_sum.csv").read_text().splitlines())
    counts = {row["Range"]: int(row["Instances"]) for row in rows}
    assert counts == {"kprof:saxpy": 500, "kprof:plain": 7, "kprof:load module": 2}
    assert lab.report()["totals"]["launches"] == 507
