"""kprof.h: phases, pauses and the launch count, and what they make late."""

import shutil

import pytest
from jit_lab import ROOT, SOURCES, columns, compile_c, ledger, script, table

LANGUAGES = {
    "c89": ["-x", "c", "-std=c89", "-pedantic", "-Wno-long-long"],
    "c++": ["-x", "c++", "-std=c++11", "-pedantic"],
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("position", ["-fPIE -pie -O2", "-fno-pie -no-pie -O2", "-fno-pie -no-pie"])
def test_the_header_needs_no_library(lab, compiler, language, position):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    flags = [*LANGUAGES[language], *position.split(), "-Wall", "-Wextra", "-Werror"]
    support = ["-x", "c", "-D_GNU_SOURCE", "-c", SOURCES / "support.c", "-fPIC", "-w"]
    helper = compile_c(lab, "support.o", *support, f"-I{lab.nvrtc().parents[1]}/include")
    source = [f"-I{ROOT}/include", SOURCES / "phases.c", "-x", "none", helper]
    program = compile_c(lab, "phases", *flags, *source, compiler=compiler)

    for idle in (lab.bare(program), lab.run(program, KPROF_DISABLE=1)):
        assert (idle.stdout.split(), idle.stderr, idle.folders) == (["-1"] * 3, "", [])
        assert idle.executed == {"early": 111, "late": 4}

    run = lab.run(program)
    assert run.stdout.split() == ["0", "3", "15"]
    assert run.launches == {"early": 11, "late": 4}
    assert run.by("phase") == {"(no phase)": 9, "warm-up": 2, "steady": 4}
    assert columns(ledger(run)["loads"], "phase", "late") == [(None, False), ("steady", True)]


STEPS = """
    for n, name in enumerate(PHASES):
        phase(name)
        run(build(kernel(f"k{n}")), f"k{n}")
"""


def steps(lab, *phases):
    return script(lab, STEPS.replace("PHASES", repr(phases)))


def test_late_from_steady_on(lab):
    run = steps(lab, "warm-up", "steady", "evaluate", None)
    jit = ledger(run)
    expected = [("warm-up", False), ("steady", True), ("evaluate", True), (None, True)]
    for rows, waste in [("compiles", "late_compiles"), ("loads", "late_loads")]:
        assert columns(jit[rows], "phase", "late") == expected
        assert jit["waste"][waste] == {"count": 3, "ns": sum(columns(jit[rows], "ns")[1:])}
    assert "Late compiles: 3 (" in table(run)
    assert "Late loads: 3 (" in table(run)


def test_late_has_no_meaning_without_steady(lab):
    assert columns(steps(lab, "one", "two").report["compiles"], "late") == [None, None]


def test_nothing_late_is_not_the_same_as_unknown(lab):
    jit = ledger(script(lab, 'build(kernel("k")); phase("steady")'))
    assert columns(jit["compiles"], "late") == [False]
    assert jit["waste"]["late_compiles"] == {"count": 0, "ns": 0}


def test_late_after_a_time(lab):
    run = steps(lab, None, None, None)
    _, second, third = columns(run.report["compiles"], "at_ns")
    between = f"{(second + third) / 2e6:f}ms"
    assert columns(ledger(run, "--after", between)["compiles"], "late") == [False, False, True]
    assert columns(ledger(run, "--after", "1h")["compiles"], "late") == [False] * 3
    assert "expected a time" in lab.kprof("jit", "--after", "soon", status=2).stderr


def test_a_forked_child_stays_in_the_phase(lab):
    body = """
        phase("steady")
        if os.fork() == 0:
            run(build(kernel("k")), "k")
            os._exit(0)
        os.wait()
    """
    run = script(lab, body)
    assert len(run.traces) == 1
    assert run.by("phase") == {"steady": 1}
    assert columns(run.report["compiles"], "late") == [True]


def test_what_is_compiled_in_a_pause_is_left_out_but_known(lab):
    body = """
        pause(True)
        function = made_by(driver.cuModuleGetFunction, load(build(kernel("fill"))), b"fill")
        launch(function, 10)
        pause(False)
        launch(function, 2)
    """
    run = script(lab, body)
    jit = ledger(run)
    assert (run.totals["compiles"], run.totals["loads"]) == (0, 0)
    assert jit["compiles"] == jit["loads"] == []
    assert run.by("built") == {"nvrtc": 2}
    assert any("paused" in note for note in run.report["notes"])
