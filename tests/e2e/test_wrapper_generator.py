"""The generator, on NVIDIA's headers of both major versions, and the real libraries behind it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from calls_lab import SOURCES, WRAPPERS, calls_of, compile_c, toolkit, with_calls
from conftest import ROOT, meson_info, output_of
from export_lab import CACHE

LIBRARIES = {
    "cublas": "libcublas",
    "cublaslt": "libcublasLt",
    "cusparse": "libcusparse",
    "cusolver": "libcusolver",
    "cufft": "libcufft",
    "curand": "libcurand",
    "cudnn": "libcudnn",
    "nccl": "libnccl",
    "runtime": "libcudart",
}


def manifest(name):
    path = WRAPPERS / f"{name}.txt"
    return path.read_text().splitlines() if path.exists() else pytest.skip(f"no {name} headers")


def real(name):
    soname = manifest(name)[0]
    folders = [Path(toolkit(), "lib64"), Path(toolkit(), "lib"), CACHE / "libraries-13/lib"]
    found = next(filter(Path.exists, (folder / soname for folder in folders)), None)
    return found or pytest.skip(f"no {soname}: scripts/setup fetches one")


def exports(path):
    lines = output_of("nm", "-D", "--defined-only", path).splitlines()
    return {line.split()[2].split("@")[0] for line in lines if line.split()[1] == "T"}


def generate(folder, text, *line, compiler="cc"):
    (folder / "own.h").write_text(text)
    target = next(each for each in meson_info("targets") if each["name"] == "tiny-wrappers")
    python = target["target_sources"][0]["compiler"][0]
    options = ["--out", folder, "--hooks", shutil.copy(ROOT / "hooks/table.h", folder)]
    command = [python, "-B", ROOT / "tools/wrappers/wrap.py", *options, *line]
    return subprocess.run(
        [*command, "--compiler", compiler, f"-I{folder}"],
        capture_output=True,
        text=True,
        check=False,
    )


def test_what_cannot_be_wrapped_is_listed():
    assert manifest("tiny") == [
        "libtiny.so.3",
        "17 declared",
        "15 wrapped",
        "0 hooked by the preload itself",
        "not wrapped: tiny_add is variadic",
        "not wrapped: tiny_swap has parameters that only C++ can pass",
    ]


@pytest.mark.parametrize("name", LIBRARIES)
def test_every_function_of_the_library_and_its_headers_is_wrapped(lab, name):
    """By another way than the generator's: the library's exports that a header mentions."""
    start = "cuda_runtime_api" if name == "runtime" else LIBRARIES[name].removeprefix("lib")
    headers = Path(toolkit(), "include").glob(f"{start}*.h")
    mentioned = {
        word
        for path in headers
        for word in re.findall(r"(?<!:)\b(\w+)\s*\(", path.read_text("latin-1"))
    }
    wanted = exports(real(name)) & mentioned
    assert len(wanted) > 25
    assert wanted - exports(WRAPPERS / f"libkprof-{name}.so") - exports(lab.library) == set()
    assert not [line for line in manifest(name) if line.startswith("not wrapped")]


def test_wrappers_load_no_library_that_could_hide_the_programs_own():
    listing = output_of("readelf", "-d", *WRAPPERS.glob("*.so"))
    needed = set(re.findall(r"Shared library: \[(.*?)\.so", listing))
    assert {"libkprof"} <= needed <= {"libkprof", "libc", "libasan", "libubsan"}


def test_the_hook_tables_functions_are_left_to_it(lab):
    for name in ("driver", "runtime"):
        assert not exports(WRAPPERS / f"libkprof-{name}.so") & exports(lab.library)
    assert {"cuStreamGetId", "cuStreamGetId_ptsz"} <= exports(WRAPPERS / "libkprof-driver.so")


def test_the_real_libraries_give_equal_results(lab):
    libraries = [real(name) for name in LIBRARIES]
    app = compile_c(
        lab.folder / "app", SOURCES / "real.c", *libraries, "-Wl,--allow-shlib-undefined"
    )
    folders = {path.parent for path in libraries} | {lab.nvrtc().parent}
    options = {"LD_LIBRARY_PATH": ":".join(map(str, folders))}
    run = with_calls(lab, app, calls="all", **options)
    assert run.stdout == lab.bare(app, **options).stdout
    calls = calls_of(run)
    assert {call["library"] for call in calls.values() if call["count"]} >= set(LIBRARIES)
    assert calls["curandGenerateNormalDouble"]["count"] == 1
    assert calls["curandSetGeneratorOrdering"]["failures"] == {"CURAND_STATUS_OUT_OF_RANGE": 1}
    assert calls["cublasSscal_v2"]["failures"] == {"CUBLAS_STATUS_NOT_INITIALIZED": 1}
    assert calls["cudnnCreateTensorDescriptor"]["nested"]["count"] == 0
    assert run.report["notes"] == []


def test_a_runtime_of_another_major_version_is_left_alone(lab):
    major = {"libcudart.so.13": 12, "libcudart.so.12": 13}[manifest("runtime")[0]]
    run = with_calls(lab, f"runtime_{major}", "every_form", calls="cudart")
    assert (run.launches, run.report["calls"]) == (run.executed, [])
    assert f"libcudart.so.{major} has a different major version" in run.stderr


def test_conditional_functions_come_from_further_views(tmp_path):
    text = (
        "#define MAJOR 2010\nint always();\nint always(int);\n#if MORE > 1\nint more(void);\n#endif"
    )
    done = generate(
        tmp_path, text, "own", "libown", "MAJOR/1000", "own.h,absent.h", "own.h,-DMORE=2"
    )
    assert done.returncode == 0, done.stderr
    lines = (tmp_path / "own.txt").read_text().splitlines()
    assert lines[:3] == ["libown.so.2", "2 declared", "2 wrapped"]


def test_old_c_with_no_prototype_is_not_guessed_at(tmp_path):
    done = generate(
        tmp_path, "int unknown();\r\nint known(void); /* \xe9 */\r\n", "own", "libown", "-", "own.h"
    )
    assert done.stdout == "own: unknown has no prototype, and is not wrapped\n"
    assert (tmp_path / "own.txt").read_text().startswith("libown.so\n")


def built(folder, text, stem="libown", compiler="cc"):
    """What the compiled wrappers of one header export."""
    done = generate(folder, text, "own", stem, "1", str(folder / "own.h"), compiler=compiler)
    assert done.returncode == 0, done.stderr
    flags = [f"-I{ROOT / 'src'}", f"-I{ROOT / 'hooks'}", f"-Wl,--version-script={folder}/own.map"]
    return exports(compile_c(folder / "own.so", "-shared", "-fPIC", *flags, *folder.glob("*.c")))


@pytest.mark.parametrize(
    "text",
    [
        r"""static inline int b(void) { __asm__ volatile("\"}"); return '{'; }""",
        "static inline int b(int a)\n{ __auto_type c = ({ a; }); return c; }",
        "#ifdef __x86_64__\n#include <immintrin.h>\n#endif",
        "int own(int n, double matrix[n][n]);",
        "typedef __complex__ float pair;",
        "#ifdef __cplusplus\n#error for C only\n#endif",
    ],
)
def test_gnu_c_in_a_header_is_no_obstacle(tmp_path, text):
    assert built(tmp_path, f"{text}\nint own(int n, double (*)[n]);") == {"own"}


@pytest.mark.parametrize("compiler", ["cc", "clang"])
@pytest.mark.parametrize("name", ["a b", "jos\xe9", "\u5f20"])
def test_any_folder_may_hold_the_headers_and_the_checkout(tmp_path, name, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    (tmp_path / name).mkdir()
    text = 'int f();\n#ifdef __cplusplus\nextern "C" int g();\n#endif'
    assert built(tmp_path / name, text, compiler=compiler) == {"f", "g"}


@pytest.mark.parametrize("declaration", ["float own(int, wide)", "wide own(void)"])
def test_a_wide_vector_is_refused_rather_than_spoilt(tmp_path, declaration, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        built(tmp_path, f"typedef float wide __attribute__((vector_size(32)));\n{declaration};")
    assert "own takes or returns a wide vector" in capfd.readouterr().err


def test_a_soname_with_a_dash(tmp_path):
    assert built(tmp_path, "int f(int);", stem="libown-x") == {"f"}


def test_a_machine_with_no_cplusplus_compiler_builds_and_says_so(tmp_path):
    compiler = tmp_path / "only-c"
    compiler.write_text('#!/bin/sh\ncase "$*" in *"-x c++"*) exit 1;; esac\nexec cc "$@"\n')
    compiler.chmod(0o755)
    assert built(tmp_path, "int f(int);", compiler=compiler) == {"f"}
    assert "could not be read as C++" in (tmp_path / "own.txt").read_text()


@pytest.mark.parametrize(
    ("text", "major", "said"),
    [
        ("int f(void);", "NO_SUCH", "NO_SUCH is not a number"),
        ("\nint f(void) int;", "1", "own.h:2"),
        ("#include <absent.h>", "1", "absent.h"),
        ("extern int variable;", "1", "no function to wrap"),
    ],
)
def test_a_bad_line_is_named(tmp_path, text, major, said):
    done = generate(tmp_path, text, "own", "libown", major, "own.h")
    assert done.returncode == 1
    assert done.stderr.startswith("wrappers for own: ") and said in done.stderr
