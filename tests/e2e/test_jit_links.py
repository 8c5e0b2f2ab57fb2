"""Links by the real nvJitLink and the stand-in's cuLink, between compile and load."""

import pytest
from jit_lab import SOURCES, both_majors, columns, compile_c, ledger, script, table

PARTS = """
        MAIN = "__device__ int one();" + kernel("fill", "one()")
        ONE = "__device__ int one() { return 1; }"
"""


def check_chain(run, kind):
    jit = ledger(run)
    assert run.launches == run.executed == {"fill": 3}
    assert run.by("built") == {"nvrtc": 3}
    assert columns(jit["compiles"], "program", "kernels", "launches", "never_launched") == [
        ("main.cu", ["fill"], 3, False),
        ("one.cu", [], 3, False),
    ]
    (link,) = jit["links"]
    assert (link["ok"], link["kernels"], link["launches"]) == (True, ["fill"], 3)
    inputs = [(part["program"], part["format"]) for part in link["inputs"]]
    assert inputs == [("main.cu", kind), ("one.cu", kind)]
    assert (run.totals["compiles"], run.totals["links"], run.totals["loads"]) == (2, 1, 1)
    assert jit["waste"]["no_kernels"]["count"] == 0
    return link


@both_majors
def test_linked_against_the_headers(lab, major):
    libraries = lab.nvrtc(major).parent
    sources = [SOURCES / "links.c", SOURCES / "support.c", "-D_GNU_SOURCE"]
    toolkit = [f"-I{libraries.parent}/include", f"-L{libraries}", "-lnvrtc", "-lnvJitLink"]
    link = check_chain(lab.run(compile_c(lab, "links", *sources, *toolkit)), "lto")
    assert (link["linker"], link["options"]) == ("nvJitLink", ["-arch=sm_80", "-lto", "--no-cache"])


@both_majors
@pytest.mark.parametrize("versioned", [False, True])
@pytest.mark.parametrize(("kind", "output"), [("ptx", "PTX"), ("cubin", "CUBIN"), ("lto", "LTOIR")])
def test_by_dlsym(lab, major, versioned, kind, output):
    names = f"__nvJitLink{{}}_{major}_0" if versioned else "nvJitLink{}"
    body = f"""{PARTS}
        options = [ARCH, "-rdc=true"] + ["-dlto"] * {kind == "lto"}
        main = build(MAIN, *options, name="main.cu", output="{output}")
        one = build(ONE, *options, name="one.cu", output="{output}")
        inputs = [("{kind}", main), ("{kind}", saved("one", one))]
        run(link(inputs, *["-lto"] * {kind == "lto"}, names="{names}"), "fill", 3)
    """
    link = check_chain(script(lab, body, major), kind)
    assert [part["name"] for part in link["inputs"]] == ["input0", "one"]


@both_majors
def test_a_link_that_gives_ptx(lab, major):
    body = f"""{PARTS}
        inputs = [("lto", build(source, ARCH, "-dlto", "-rdc=true", name=name, output="LTOIR"))
                  for source, name in [(MAIN, "main.cu"), (ONE, "one.cu")]]
        run(link(inputs, "-lto", "-ptx", output="LinkedPtx"), "fill", 3)
    """
    assert check_chain(script(lab, body, major), "lto")["outputs"] == ["ptx"]


def test_inputs_answer_for_their_own_kernels(lab):
    body = """
        image = link([("cubin", build(kernel(name), ARCH, "-rdc=true")) for name in "abc"])
        run(image, "a", 1)
        run(image, "b", 2)
    """
    jit = ledger(script(lab, body))
    assert columns(jit["compiles"], "kernels", "launches") == [(["a"], 1), (["b"], 2), (["c"], 0)]
    assert columns(jit["links"], "launches") == [3]


@both_majors
@pytest.mark.parametrize(
    "image", ['build(MAIN, ARCH, "-rdc=true", output="PTX")', 'ptx("k") + b"nonsense\\0"']
)
def test_a_failed_link_keeps_its_log(lab, major, image):
    body = f"""{PARTS}
        print(link([("ptx", {image})]).split(b"\\0")[0].decode(), end="")
    """
    run = script(lab, body, major)
    assert "error" in run.stdout.lower()
    assert columns(ledger(run)["links"], "ok", "log") == [(False, run.stdout)]
    assert "Failed: nvJitLink\n" in table(run)


def test_the_drivers_linker(lab):
    body = f"""{PARTS}
        enter_context()
        main = build(MAIN, ARCH, "-rdc=true", name="main.cu", output="PTX")
        one = build(ONE, ARCH, "-rdc=true", name="one.cu", output="PTX")
        state, image = c_void_p(), c_char_p()
        ok(driver.cuLinkCreate_v2(1, (ctypes.c_int * 1)(0), (c_void_p * 1)(64), byref(state)))
        ok(driver.cuLinkAddData_v2(state, 1, main, c_size_t(len(main)), b"main", 0, None, None))
        ok(driver.cuLinkAddFile_v2(state, 1, raw(saved("one", one)), 0, None, None))
        ok(driver.cuLinkComplete(state, byref(image), None))
        run(image.value, "fill", 3)
        ok(driver.cuLinkDestroy(state))
    """
    link = check_chain(script(lab, body), "ptx")
    assert (link["linker"], link["options"]) == ("cuLink", ["CU_JIT_MAX_REGISTERS=64"])


def test_the_drivers_log_is_read_within_its_buffer(lab):
    body = """
        enter_context()
        state, log = c_void_p(), ctypes.create_string_buffer(b"undefined, and past the end")
        options, values = (ctypes.c_int * 2)(5, 6), (c_void_p * 2)(ctypes.addressof(log), 9)
        ok(driver.cuLinkCreate_v2(2, options, values, byref(state)))
        assert driver.cuLinkComplete(state, byref(c_void_p()), None)
    """
    assert columns(ledger(script(lab, body))["links"], "ok", "log") == [(False, "undefined")]
