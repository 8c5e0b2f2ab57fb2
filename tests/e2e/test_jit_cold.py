"""`kprof run --cold`, and the hint that a warm run gives."""

import json
from pathlib import Path

from guest_lab import in_namespace
from jit_lab import python, variables

CACHES = ["CUPY_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUDA_CACHE_PATH"]
CACHES += ["WARP_CACHE_PATH", "NUMBA_CACHE_DIR", "VLLM_CACHE_ROOT", "FLASHINFER_WORKSPACE_BASE"]
CACHES += ["DG_JIT_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR"]
CACHING = """
    entry = Path(os.environ["CUPY_CACHE_DIR"], "entry")
    if not entry.exists():
        saved(entry, build(kernel("cached")))
    run(entry.read_bytes(), "cached", 2)
"""


def census(lab, body, *options):
    command = ["run", "--format", "json", *options, "--", *python(body)]
    run = lab.kprof(*command, CUPY_CACHE_DIR=lab.folder, **variables(lab))
    return run.totals["compiles"], run.by("built"), "`kprof run --cold`" in run.stderr


def test_cold_shows_what_a_warm_cache_hides(lab):
    assert census(lab, CACHING) == (1, {"nvrtc": 2}, False)
    assert census(lab, CACHING) == (0, {"loaded": 2}, True)
    assert census(lab, CACHING, "--cold") == (1, {"nvrtc": 2}, False)
    assert (lab.folder / "entry").exists()


def test_a_cold_run_gets_no_hint(lab):
    assert census(lab, 'run(ptx("found"), "found")', "--cold") == (0, {"loaded": 1}, False)


def test_the_caches_are_empty_and_go_afterwards(lab):
    body = f"""
        import json
        folders = [os.environ[name] for name in {CACHES}]
        assert not any(map(os.listdir, folders))
        os.symlink(os.path.abspath("kept"), folders[0] + "/link")
        print(json.dumps(folders))
        raise SystemExit(3)
    """
    temporary, kept = lab.folder / "tmp", lab.folder / "kept/file"
    temporary.mkdir()
    kept.parent.mkdir()
    kept.touch()
    command = ["run", "--cold", "--", *python(body)]
    folders = json.loads(lab.kprof(*command, status=3, TMPDIR=temporary, **variables(lab)).stdout)
    assert len(set(folders)) == len(CACHES)
    assert {Path(folder).parents[1] for folder in folders} == {temporary}
    assert not list(temporary.iterdir())
    assert kept.exists()


def test_jax_ignores_its_own_folder_and_flashinfer_keeps_its_downloads(lab):
    show = [
        "run",
        "--cold",
        "--",
        "printenv",
        "JAX_ENABLE_COMPILATION_CACHE",
        "FLASHINFER_CUBIN_DIR",
    ]
    for given, cubins in [
        ({"HOME": "/me"}, "/me/.cache/flashinfer/cubins"),
        ({"FLASHINFER_WORKSPACE_BASE": "/base"}, "/base/.cache/flashinfer/cubins"),
        ({"FLASHINFER_CUBIN_DIR": "/cubins"}, "/cubins"),
    ]:
        assert lab.kprof(*show, **given).stdout.split() == ["false", cubins]


def test_no_temporary_folder(lab):
    run = lab.kprof("run", "--cold", "--", "true", status=2, TMPDIR=lab.folder / "missing")
    assert "--cold: cannot create" in run.stderr


def test_caches_can_hold_code_when_tmpdir_is_noexec(lab):
    (lab.folder / "tmp").mkdir()
    program = 'cp /bin/echo "$TRITON_CACHE_DIR" && "$TRITON_CACHE_DIR/echo" "$TRITON_CACHE_DIR"'
    script = 'mount -t tmpfs -o noexec none tmp && TMPDIR=$PWD/tmp "$0" run --cold sh -c "$1"'
    run = lab.bare(*in_namespace("--mount"), "sh", "-c", script, lab.command, program)
    assert "kprof-cold-" in run.stdout and not Path(run.stdout.strip()).parent.exists()
