"""The chain from the real NVRTC to launches, followed by content."""

import pytest
from jit_lab import both_majors, columns, ledger, of_kernels, script, table


@both_majors
def test_each_output_leads_to_its_launches(lab, major):
    body = """
        first = build(kernel("as_ptx"), "-arch=compute_80", name="a.cu", output="PTX")
        second = build(kernel("as_cubin"), name="b.cu")
        third = build(kernel("ptx_beside_cubin"), name="c.cu", output="PTX")
        run(third, "ptx_beside_cubin", 3)
        run(second + b"what follows is not part of it", "as_cubin", 2)
        run(first, "as_ptx", 1)
        run(ptx("stranger"), "stranger", 4)
    """
    run = script(lab, body, major)
    jit = ledger(run)
    assert run.launches == run.executed
    assert columns(jit["compiles"], "program", "options", "outputs", "kernels", "launches") == [
        ("a.cu", ["-arch=compute_80"], ["ptx"], ["as_ptx"], 1),
        ("b.cu", ["-arch=sm_80"], ["cubin", "ptx"], ["as_cubin"], 2),
        ("c.cu", ["-arch=sm_80"], ["cubin", "ptx"], ["ptx_beside_cubin"], 3),
    ]
    assert columns(jit["loads"], "program", "format", "built", "driver_compile", "launches") == [
        ("c.cu", "ptx", "nvrtc", True, 3),
        ("b.cu", "cubin", "nvrtc", False, 2),
        ("a.cu", "ptx", "nvrtc", True, 1),
        (None, "ptx", "loaded", True, 4),
    ]
    assert run.by("built") == {"nvrtc": 6, "loaded": 4}
    assert (run.totals["compiles"], run.totals["ptx_loads"]) == (3, 3)
    by_driver = [load["ns"] for load in jit["loads"] if load["driver_compile"]]
    assert run.totals["ptx_load_ns"] == sum(by_driver)
    assert "with 3 PTX compiles by the driver" in table(run)


def test_a_reused_buffer_is_not_taken_for_its_old_content(lab):
    body = """
        buffer = ctypes.create_string_buffer(1 << 16)
        for image, name in [(build(kernel("made")), "made"), (ptx("found") + b"\\0", "found")]:
            buffer.raw = image
            run(buffer, name)
    """
    assert of_kernels(script(lab, body).report, "built") == {"made": "nvrtc", "found": "loaded"}


@both_majors
def test_name_expressions_and_headers(lab, major):
    body = """
        source = '#include "a/value.h"\\ntemplate <class T> __global__ void put(T *x) { *x = V; }'
        for value in "12":
            image = build(source, headers={"a/value.h": "#define V " + value},
                          expressions=["put<int>", "put<float>"], name=None)
            run(image, "_Z3putIiEvPT_", int(value))
    """
    run = script(lab, body, major)
    rows = ledger(run)["compiles"]
    assert columns(rows, "program", "name_expressions", "repeat", "launches") == [
        ("default_program", ["put<int>", "put<float>"], False, launches) for launches in (1, 2)
    ]
    assert all(sorted(row["kernels"]) == ["_Z3putIfEvPT_", "_Z3putIiEvPT_"] for row in rows)
    assert of_kernels(run.report, "variants") == {"_Z3putIiEvPT_": 2}


@both_majors
@pytest.mark.parametrize("options", ["'-arch=sm_80'", "'--no-such-option'"])
def test_a_failed_compile_keeps_its_log(lab, major, options):
    body = f"""
        log = build(kernel("k", "missing"), {options}, name="bad.cu", output="ProgramLog")
        print(log[:-1].decode(), end="")
    """
    run = script(lab, body, major)
    assert columns(ledger(run)["compiles"], "ok", "log", "kernels", "never_launched") == [
        (False, run.stdout, [], False)
    ]
    assert (run.totals["compiles"], run.totals["failed_compiles"]) == (1, 1)
    assert f"Failed: bad.cu\n  {run.stdout.splitlines()[0]}\n" in table(run)


@both_majors
def test_the_program_gets_what_it_would_without_kprof(lab, major):
    body = """
        source = kernel("k").replace("{", "{ int unused;")
        for options in [[ARCH], ["-arch=compute_80"], [ARCH, "-dlto"]]:
            program = Program(source).compile(*options)
            print(program.result, program.get("ProgramLog"))
        print(link([("cubin", build(source, ARCH, "-rdc=true"))], output="ErrorLog"))
        print(link([("lto", program.get("LTOIR"))], "-lto", "-ptx", output="ErrorLog"))
    """
    assert script(lab, body, major).stdout == script(lab, body, major, preload=[]).stdout


def test_one_program_compiled_twice(lab):
    body = 'Program(kernel("k", "V")).compile(ARCH).compile(ARCH, "-DV=1")'
    assert columns(ledger(script(lab, body))["compiles"], "options", "ok") == [
        (["-arch=sm_80"], False),
        (["-arch=sm_80", "-DV=1"], True),
    ]


def test_programs_made_by_a_private_route(lab):
    body = """
        for name in "ab":
            run(build(kernel(name), create=past_kprof(nvrtc(), "nvrtcCreateProgram")), name)
    """
    run = script(lab, body, KPROF_SOURCES=1)
    assert columns(ledger(run)["compiles"], "program", "options", "kernels", "repeat") == [
        ("", [], [name], False) for name in "ab"
    ]
    assert run.by("built") == {"nvrtc": 2}
    assert table(run).count("source not observed") == 2
    assert "2 sources came to NVRTC through an" in lab.kprof("jit", "--dump", "out").stderr


def test_loads_from_files(lab):
    body = """
        run(saved("a.cubin", build(kernel("a"), name="a.cu")), "a", 1)
        run(saved("b.ptx", build(kernel("b"), name="b.cu", output="PTX")[:-1]), "b", 2)
        run(saved("c.ptx", ptx("c")), "c", 3)
        assert driver.cuModuleLoad(byref(c_void_p()), b"missing.ptx")
    """
    loads = ledger(script(lab, body))["loads"]
    assert columns(loads, "file", "format", "program", "built", "launches", "error") == [
        ("a.cubin", "cubin", "a.cu", "nvrtc", 1, None),
        ("b.ptx", "ptx", "b.cu", "nvrtc", 2, None),
        ("c.ptx", "ptx", None, "loaded", 3, None),
        ("missing.ptx", None, None, None, 0, "CUDA_ERROR_FILE_NOT_FOUND"),
    ]


def test_one_process_compiles_and_another_launches(lab):
    script(lab, 'saved("cache", build(kernel("shared")))', KPROF_OUT="run")
    run = script(lab, 'run(Path("cache").read_bytes(), "shared", 5)', KPROF_OUT="run")
    assert columns(ledger(run)["compiles"], "launches", "never_launched") == [(5, False)]
    assert run.by("built") == {"nvrtc": 5}


def test_threads_compile_at_once(lab):
    body = """
        from concurrent.futures import ThreadPoolExecutor
        nvrtc()
        with ThreadPoolExecutor(4) as pool:
            images = list(pool.map(lambda n: build(kernel(f"k{n}"), name=f"{n}.cu"), range(8)))
        for n, image in enumerate(images):
            run(image, f"k{n}", n + 1)
    """
    rows = columns(ledger(script(lab, body))["compiles"], "program", "kernels", "launches")
    assert sorted(rows) == [(f"{n}.cu", [f"k{n}"], n + 1) for n in range(8)]
