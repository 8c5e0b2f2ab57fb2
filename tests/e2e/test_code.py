"""Loads, unloads and compiles are counted, and a reused handle never keeps its old name."""

import pytest

both_drivers = pytest.mark.parametrize("driver", ["", "old"])


@both_drivers
def test_every_form_of_load(lab, driver):
    run = lab.run("modules", "every_form", driver=driver)
    names = ["file", "data", "data_ex", "fatbin", "library_file", "library_data", "wrapped"]
    assert run.launches == run.executed == {name: count for count, name in enumerate(names, 1)}
    assert (run.totals["loads"], run.totals["unloads"], run.totals["compiles"]) == (7, 7, 0)
    assert run.totals["load_ns"] > 0


def test_code_inside_the_program_is_precompiled(lab):
    run = lab.run("modules", "every_form")
    loaded = {symbol for symbol, kernel in run.kernels.items() if kernel["built"] == "loaded"}
    assert loaded == {"file", "library_file"}
    assert run.kernels["fatbin"]["built"] == run.kernels["wrapped"]["built"] == "precompiled"


def test_failed_loads_are_no_loads(lab):
    run = lab.run("modules", "failed_loads")
    assert run.launches == {"work": 1}
    assert (run.totals["loads"], run.totals["unloads"]) == (1, 0)


@both_drivers
@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("library_handles", {"first": 111, "second": 222}),
        ("context_ends", {"before_reset": 1, "before_release": 2, "before_destroy": 3, "last": 4}),
        ("context_survives", {"work": 111}),
        ("linked", {"from_data": 1, "from_file": 2}),
    ],
)
def test_handles(lab, scenario, expected, driver):
    run = lab.run("modules", scenario, driver=driver)
    assert run.launches == run.executed == expected


def test_enumerated_functions(lab):
    run = lab.run("modules", "enumerated")
    assert run.launches == run.executed == {"a": 1, "b": 2, "c": 3}


def test_one_symbol_in_two_images_is_one_row(lab):
    run = lab.run("modules", "variants")
    (kernel,) = run.report["kernels"]
    assert (kernel["launches"], kernel["variants"], kernel["built"]) == (3, 2, "loaded")


def test_sixty_thousand_modules(lab):
    run = lab.run("modules", "many", 60_000)
    assert run.launches == run.executed
    assert (run.totals["loads"], run.totals["kernels"]) == (60_001, 60_001)
    assert run.report["exact"]


def check_compiles(run, rounds):
    assert run.launches == run.executed == {"fill": 2 * rounds, "_Z5scalePf": 3 * rounds}
    assert {kernel["built"] for kernel in run.kernels.values()} == {"nvrtc"}
    compiles = run.report["compiles"]
    assert [(row["program"], row["ok"], row["kernels"]) for row in compiles] == rounds * [
        ("fill.cu", True, ["fill"]),
        ("scale.cu", True, ["_Z5scalePf"]),
        ("broken.cu", False, []),
    ]
    assert all(row["ns"] > 0 and row["late"] is None for row in compiles)
    assert (run.totals["compiles"], run.totals["loads"]) == (3 * rounds, 2 * rounds)
    assert run.totals["compile_ns"] == sum(row["ns"] for row in compiles)


def test_linked_nvrtc(lab):
    run = lab.run("compiles_linked")
    check_compiles(run, rounds=1)
    assert run.kernels["_Z5scalePf"]["name"] == "scale(float*)"


def test_opened_nvrtc_and_repeated_compiles(lab):
    run = lab.run("compiles_dlopen", lab.nvrtc(), lab.nvrtc())
    check_compiles(run, rounds=2)
    assert [row["repeat"] for row in run.report["compiles"] if row["ok"]] == [
        False,
        False,
        True,
        True,
    ]


def test_each_of_two_nvrtcs_gets_its_own_calls(lab):
    run = lab.run("compiles_dlopen", lab.nvrtc(12), lab.nvrtc(13), lab.nvrtc(12))
    assert run.stdout.split() == ["12", "13", "12"]
    check_compiles(run, rounds=3)
