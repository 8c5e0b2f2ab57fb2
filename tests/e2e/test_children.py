"""Children that lose the preload, cannot write a trace, or cannot tolerate the preload."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from guest_lab import LINKED

HEADERS = "#include <spawn.h>\nextern char **environ;\n"
STARTS = {
    "execv": "execv(argv[1], argv + 1)",
    "execve": "execve(argv[1], argv + 1, environ)",
    "execvp": "execvp(argv[1], argv + 1)",
    "execvpe": "execvpe(argv[1], argv + 1, environ)",
    "execl": "execl(argv[1], argv[1], argv[2], argv[3], NULL)",
    "execlp": "execlp(argv[1], argv[1], argv[2], argv[3], NULL)",
    "execle": "execle(argv[1], argv[1], argv[2], argv[3], NULL, environ)",
    "fexecve": "fexecve(open(argv[1], 0), argv + 1, environ)",
    "posix_spawn": "posix_spawn(&pid, argv[1], 0, 0, argv + 1, environ)",
    "posix_spawnp": "posix_spawnp(&pid, argv[1], 0, 0, argv + 1, environ)",
    "system": 'system("kernels worker 1000")',
    "popen": 'pclose(popen("kernels worker 1000", "r"))',
}


@pytest.fixture
def plain(lab):
    lab.skip_under_asan("the test programs of this build need ASan in LD_PRELOAD")
    return lab


def notes(run):
    return [note for note in run.report["notes"] if note.startswith("`")]


def after_parent(lab, script, **options):
    return lab.run("sh", "-c", f"kernels parent 5; {script}; true", **options)


@pytest.mark.parametrize("start", STARTS)
def test_a_worker_whose_preload_was_replaced_is_named(plain, build, libcuda, start):
    main = f"""int main(int argc, char **argv) {{
        int pid; launch(); setenv("LD_PRELOAD", "libm.so.6", 1); {STARTS[start]}; wait(0); }}"""
    app = build("app", HEADERS + LINKED + main, libcuda)
    run = plain.run(app, plain.programs / "kernels", "worker", 1000)
    assert run.executed["worker"] == 1000 and run.launches == {"k": 1}
    (note,) = notes(run)
    assert "kernels worker 1000` was started without kprof in LD_PRELOAD" in note
    assert not run.report["exact"]


@pytest.mark.parametrize(
    "script",
    [
        "LD_PRELOAD= timeout 60 nice -n 1 kernels worker 1",
        "LD_PRELOAD= sh -c 'cd . && A=1 exec kernels worker 1'",
        "echo 'kernels worker 1' >job; LD_PRELOAD= bash job",
        r"printf '#!/usr/bin/env bash\nkernels worker 1' >job; chmod +x job; LD_PRELOAD= ./job",
        f"LD_PRELOAD= {sys.executable} -c 'import os, ctypes'",
        "env -u KPROF_RUN -u LD_LIBRARY_PATH kernels",
    ],
)
def test_a_worker_behind_another_program_is_named(plain, script):
    run = after_parent(plain, script)
    assert len(notes(run)) == 1 and not run.report["exact"]


@pytest.mark.parametrize(
    "script",
    [
        "env -i /bin/ls /",
        "LD_PRELOAD= sh -c 'uname -a | cat; which python3 kernels # kernels'",
        "echo 'int main(){}' >a.c; LD_PRELOAD= gcc a.c; LD_PRELOAD= ./a.out",
        "LD_PRELOAD= ldd /bin/ls",
        f"LD_PRELOAD= {sys.executable} -c 'import sys, json; print(sys.version)'",
        "LD_PRELOAD= ./absent",
        "LD_PRELOAD= KPROF_DISABLE=1 kernels worker 1",
        "kernels worker 1",
    ],
)
def test_helpers_raise_no_alarm(plain, script):
    run = after_parent(plain, script)
    assert not notes(run) and run.report["exact"]


def test_kprof_run_names_the_only_worker(plain):
    run = plain.kprof("run", "env", "-u", "LD_PRELOAD", "kernels", "worker", 1)
    assert "`kernels worker 1` was started without" in run.stderr


def test_another_run_in_the_folder_is_not_blamed(plain):
    after_parent(plain, "LD_PRELOAD= kernels", KPROF_OUT="out")
    assert "LD_PRELOAD" not in plain.kprof("run", "-o", "out", "kernels", "a", 1).stderr


def test_a_worker_with_no_descriptors(plain, build, libcuda):
    main = "int main(void) { while (dup(0) >= 0); return launch(); }"
    build("worker", LINKED + main, libcuda)
    run = after_parent(plain, "ulimit -n 20; ./worker", STANDIN_TALLY=None)
    (note,) = notes(run)
    assert "`worker` could not write its trace (Too many open files)" in note
    assert not run.report["exact"]


def test_a_worker_that_cannot_write_in_the_run(plain, build, libcuda):
    main = 'int main(void) { chmod("out", 0555); seteuid(65534); return launch(); }'
    build("worker", LINKED + main, libcuda)
    script = "kernels parent 5; ./worker; chmod 755 out"
    run = plain.kprof("run", "-o", "out", "sh", "-c", script, STANDIN_TALLY=None)
    (note,) = notes(run)
    assert "`worker` could not write its trace (Permission denied)" in note
    run_id = next(run.folder.glob("*.missing")).name[:8]
    assert not list(Path("/tmp").glob(f"kprof-missing-*{run_id}"))


def compile_with(lab, compiler, source, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}: scripts/setup installs it")
    command = [compiler, "-w", *flags, "-xc", "-", "-o", lab.folder / "app"]
    subprocess.run(command, input=source, text=True, check=True)


def both_ways(lab, **options):
    yield lab.kprof("run", "./app", **options)
    yield lab.run("sh", "-c", "kernels a 1; ./app", **options)


def test_a_musl_program_runs(plain):
    compile_with(plain, "musl-gcc", 'int main(void) { puts("ran"); return 0; }')
    first, second = both_ways(plain)
    assert first.stdout == second.stdout == "ran\n" and second.report["exact"]


@pytest.mark.parametrize("options", [None, "symbolize=0"])
def test_an_asan_program_keeps_its_own_options(plain, options):
    source = """const char *__asan_default_options(void) { return "exitcode=42:symbolize=0"; }
        int main(int argc, char **argv) { volatile char few[1]; return few[argc]; }"""
    compile_with(plain, "gcc", source, "-fsanitize=address")
    for run in both_ways(plain, status=42, ASAN_OPTIONS=options):
        assert "stack-buffer-overflow" in run.stderr
