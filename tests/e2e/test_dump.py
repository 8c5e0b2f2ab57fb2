"""--sources, and `kprof jit --dump`."""

import json

import pytest
from jit_lab import both_majors, columns, ledger, script


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def dump(lab, body, major=None, **options):
    """Gives the folder, which is all that the dump added."""
    script(lab, body, major, KPROF_SOURCES=1, **options)
    before = files(lab.folder.parent)
    lab.kprof("jit", "--dump", "deep/down/out")
    added = set(files(lab.folder.parent)) - set(before)
    assert all(name.startswith("work/deep/down/out/") for name in added)
    return lab.folder / "deep/down/out"


# The trace holds the command line, so the word is not spelled out there.
PRIVATE = """
    for n in range(3):
        build("/* sec" "ret source */" + kernel("k"), ARCH, f"-DN={n}",
              headers={"h.h": "/* sec" "ret header */"})
"""


def test_sources_are_off_by_default(lab):
    run = script(lab, PRIVATE)
    assert b"secret" not in run.traces[0].read_bytes()
    refusal = lab.kprof("jit", "--dump", "out", status=2)
    assert "3 compiles have no source in the trace: record with --sources" in refusal.stderr
    assert not (lab.folder / "out").exists()


def test_equal_text_is_stored_once(lab):
    trace = script(lab, PRIVATE, KPROF_SOURCES=1).traces[0].read_bytes()
    assert trace.count(b"secret source") == trace.count(b"secret header") == 1


@both_majors
def test_a_dump_compiles_to_the_same_code(lab, major):
    body = r"""
        source = b'''#include "lib/a.h"
            #include "../b.h"
            /* \xe9 */ template <class T> __global__ void put(T *x) { *x = A + B + C; }'''
        headers = {"lib/a.h": "#define A 1", "../b.h": "#define B 2"}
        saved("first", build(source, ARCH, "-DC=4", name="/tmp/0123456789abcdef0123.cu",
                             headers=headers, expressions=["put<int>"]))
    """
    out = dump(lab, body, major)
    assert files(out) == [
        "put_int.cu",
        "put_int.headers/lib/a.h",
        "put_int.headers/~1-b_h",
        "put_int.json",
    ]
    again = f"""
        import json
        out = Path("{out}")
        recipe = json.loads((out / "put_int.json").read_text())
        headers = {{row["name"]: (out / row["file"]).read_bytes() for row in recipe["headers"]}}
        image = build((out / "put_int.cu").read_bytes(), *recipe["options"], headers=headers,
                      name=recipe["program"], expressions=recipe["name_expressions"])
        assert image == Path("first").read_bytes()
    """
    script(lab, again, major, preload=[])


def test_variants_are_numbered_and_repeats_are_not(lab):
    out = dump(lab, 'for n in 1, 2, 1, 3: build(kernel("fill", n))')
    names = ["fill.cu", "fill.2.cu", "fill.3.cu"]
    assert {path.name for path in out.glob("*.cu")} == set(names)
    assert [(out / name).read_text()[-4] for name in names] == ["1", "2", "3"]


def test_a_source_with_no_kernel_is_never_named_by_a_hash(lab):
    body = """
        build("__global__ void __launch_bounds__(32) broken() { ? }", output="ProgramLog")
        build("__device__ int a;", name="/tmp/x/d41d8cd98f00b204e9800998ecf8427e.cubin.cu")
        build("__device__ int b;", name="helpers.cu")
        build(kernel("unlinked"), ARCH, "-dlto", output="LTOIR")
    """
    stems = {path.stem for path in dump(lab, body).glob("*.cu")}
    assert stems == {"broken", "program", "helpers", "unlinked"}


def test_odd_names_stay_inside(lab):
    body = """
        names = ["../../up.h", os.path.abspath("absolute.h"), "a/../../../b.h", "n" * 1000, "..",
                 "dir", "dir/file", "a//b", "."]
        build(kernel("k" * 1000), headers={name: f"// {n}" for n, name in enumerate(names)})
        for n, name in enumerate(names):
            build(f"int broken{n} ?", name=name, output="ProgramLog")
    """
    out = dump(lab, body)
    assert len(list(out.glob("*.cu"))) == 10
    (recipe,) = out.glob("kkk*.json")
    headers = json.loads(recipe.read_text())["headers"]
    assert [(out / row["file"]).read_text() for row in headers] == [f"// {n}" for n in range(9)]


@pytest.mark.parametrize("name", ["fill.cu", "fill.json"])
@pytest.mark.parametrize("as_link", [False, True])
def test_nothing_is_overwritten(lab, name, as_link):
    out = lab.folder / "deep/down/out"
    out.mkdir(parents=True)
    mine = lab.folder / "mine" if as_link else out / name
    mine.write_text("mine")
    if as_link:
        (out / name).symlink_to(mine)
    dump(lab, 'build(kernel("fill"))')
    lab.kprof("jit", "--dump", out)
    assert files(out) == sorted([name, "fill.2.cu", "fill.2.json"])
    assert mine.read_text() == "mine"


def test_a_linked_header_folder_is_not_followed(lab):
    script(lab, 'build(kernel("fill"), headers={"h.h": "//"})', KPROF_SOURCES=1)
    for name in ("out", "elsewhere"):
        (lab.folder / name).mkdir()
    (lab.folder / "out/fill.headers").symlink_to(lab.folder / "elsewhere")
    refusal = lab.kprof("jit", "--dump", "out", status=2)
    assert "cannot write out/fill.headers/h.h" in refusal.stderr
    assert not files(lab.folder / "elsewhere")


def test_sources_give_way_at_the_size_cap(lab):
    body = """
        def bulk(letter):
            return "//" + letter * 400_000 + "\\n"
        run(build(bulk("a") + kernel("kept")), "kept", 1)
        run(build(bulk("b") + kernel("no_source")), "no_source", 2)
        run(build(kernel("no_header"), headers={"h.h": bulk("c")}), "no_header", 3)
    """
    run = script(lab, body, KPROF_SOURCES=1, KPROF_MAX_MB=1)
    assert run.size <= 1 << 20
    assert run.launches == run.executed
    assert columns(ledger(run)["compiles"], "launches") == [1, 2, 3]
    assert any("size cap" in note for note in run.report["notes"])
    assert "2 compiles have no source" in lab.kprof("jit", "--dump", "out").stderr
    assert files(lab.folder / "out") == ["kept.cu", "kept.json"]
