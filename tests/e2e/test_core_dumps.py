"""--core: the driver's variables, the limits on dumps, and how a trace leads to its dump."""

import os
import shutil
import time
from pathlib import Path

import pytest
from core_dump_lab import write_dump

ENABLE, FILE = "CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "CUDA_COREDUMP_FILE"
FLAGS = "CUDA_COREDUMP_GENERATION_FLAGS"

# Like the driver, it reads the variables in cuInit. Each process prints its pid and what it read.
PROGRAM = r"""
#include <stdlib.h>
#include <string.h>
extern char **environ;
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (strchr(argv[i], '='))
            putenv(argv[i]);
        else if (fork())
            wait(0);
    cuInit(0);
    printf("pid=%d", getpid());
    for (char **at = environ; *at; at++)
        if (strstr(*at, "COREDUMP"))
            printf("\t%s", *at);
    puts("");
    fflush(stdout);
    if (getenv("KILLED"))
        _exit(kill(getpid(), 9));
}
"""


@pytest.fixture
def start(lab, build, libcuda):
    program = build("program", PROGRAM, libcuda)

    def run_it(*arguments, through=(), **variables):
        variables = {"KPROF_CORE": 1, "KPROF_OUT": "run"} | variables
        run = lab.run(*through, program, *arguments, **variables)
        lines = run.stdout.splitlines()
        return run, *(dict(word.split("=", 1) for word in line.split("\t")) for line in lines)

    return run_it


def target(seen):
    return Path(seen[FILE].replace("%p", seen["pid"]).replace("%h", os.uname().nodename))


def culprits(lab, folder):
    lines = lab.bare("read_dump", *sorted(folder.glob("*.kprof"))).stdout.splitlines()
    return sorted(line.split()[1] for line in lines if line.startswith("symbol: "))


def notes(lab, folder):
    return "\n".join(note for note in lab.report(folder)["notes"] if "GPU core dump" in note)


def test_nothing_is_set_by_default(lab, start):
    run, seen = start(KPROF_CORE=None)
    assert set(seen) == {"pid"}
    assert not notes(lab, run.folder)


def test_a_light_dump_goes_into_the_run_and_moves_with_it(lab, start):
    run, seen = start()
    assert seen[ENABLE] == "1"
    assert "skip_global_memory" in seen[FLAGS]
    assert "skip_abort" not in seen[FLAGS]
    assert target(seen).parent == run.folder
    assert list(run.folder.iterdir()) == run.traces
    assert not notes(lab, run.folder)
    write_dump(target(seen))
    assert culprits(lab, run.folder.rename(lab.folder / "moved")) == ["guilty"]


def test_each_process_has_its_own_name(lab, start):
    run, child, parent = start("fork")
    _, other = start()
    assert other[FILE] != parent[FILE]
    for number, seen in enumerate([child, parent, other]):
        write_dump(target(seen), f"k{number}")
    assert culprits(lab, run.folder) == ["k0", "k1", "k2"]


def test_a_child_does_not_take_our_variables_for_the_users(lab, start):
    _, seen = start(through=["env", "KPROF_OUT=other"])
    assert target(seen).parent == lab.folder / "other"
    for change in "KPROF_CORE=0", "KPROF_DISABLE=1", "RANK=64":
        assert set(start(through=["env", change])[1]) == {"pid"}
    _, seen = start(through=["env", f"{FILE}=mine"])
    assert (seen[ENABLE], seen[FILE]) == ("1", "mine")


@pytest.mark.parametrize("folder", ["100%p%h", "/".join(["x" * 200] * 6)], ids=["percent", "long"])
def test_a_folder_that_the_driver_cannot_take(lab, start, folder):
    run, _, seen = start("fork", KPROF_OUT=folder)
    try:
        assert seen[FILE].count("%") == 1
        assert len(seen[FILE]) < 1000
        write_dump(target(seen))
    finally:
        target(seen).parent.unlink()
    assert not notes(lab, run.folder)
    assert culprits(lab, run.folder) == ["guilty"]


@pytest.mark.parametrize("core", [1, None])
def test_a_user_who_turned_dumps_on_keeps_the_drivers_defaults(lab, start, core):
    run, seen = start(KPROF_CORE=core, **{ENABLE: 1})
    assert set(seen) == {"pid", ENABLE}
    write_dump(lab.folder / f"core_{int(time.time())}_{os.uname().nodename}_{seen['pid']}.nvcudmp")
    assert culprits(lab, run.folder) == ["guilty"]


def test_the_users_file_and_flags_are_kept(lab, start):
    mine = {FILE: f"{lab.folder}/mine.%h.%p", FLAGS: "skip_global_memory"}
    run, seen = start(RANK=100, **mine)
    assert seen == mine | {ENABLE: "1", "pid": seen["pid"]}
    dump = write_dump(target(seen))
    assert culprits(lab, run.folder) == ["guilty"]
    shutil.move(dump, run.folder)
    assert culprits(lab, run.folder) == ["guilty"]


def test_a_file_that_the_program_chooses(lab, start):
    run, _ = start(f"{FILE}=late")
    write_dump(lab.folder / "late")
    assert culprits(lab, run.folder) == ["guilty"]


@pytest.mark.parametrize("seconds", [-100, 100])
def test_the_dump_of_another_run_is_not_used(lab, start, seconds):
    run, _ = start(**{FILE: "mine"})
    os.utime(write_dump(lab.folder / "mine"), (time.time() + seconds,) * 2)
    assert culprits(lab, run.folder) == []


def test_a_killed_process_may_fault_long_after_its_last_call(lab, start):
    run, _ = start(KILLED=1, status=-9, **{FILE: "mine"})
    os.utime(write_dump(lab.folder / "mine"), (time.time() + 100,) * 2)
    assert culprits(lab, run.folder) == ["guilty"]


def test_a_shared_file_blames_no_process(lab, start):
    run, *_ = start("fork", **{FILE: "mine"})
    write_dump(lab.folder / "mine")
    assert culprits(lab, run.folder) == []
    assert "several processes" in notes(lab, run.folder)


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({ENABLE: "0"}, "was not 1"),
        ({FLAGS: "skip_abort"}, "hide the fault"),
        ({"CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION": "0"}, "hide the fault"),
        ({ENABLE: "1", FILE: "| gzip > a"}, "to a command"),
        ({ENABLE: "1", FILE: "x" * 5000}, "too long"),
    ],
)
def test_settings_that_leave_no_dump(lab, start, variables, reason):
    run, seen = start(**variables)
    assert seen == variables | {"pid": seen["pid"]}
    assert reason in notes(lab, run.folder)


def test_only_the_first_ranks_dump(lab, start):
    assert ENABLE in start(RANK=63)[1]
    run, seen = start(RANK=64)
    assert ENABLE not in seen
    assert "ranks 0 to 63" in notes(lab, run.folder)


def test_a_limit_that_is_reached_after_the_start_discards_the_dump(lab, start):
    run, seen = start("RANK=64")
    assert target(seen).resolve() == Path("/dev/null")
    assert "ranks 0 to 63" in notes(lab, run.folder)


def test_a_restart_loop_stops_dumping(lab, start):
    (lab.folder / "run").mkdir()
    for pid in range(63):
        (lab.folder / f"run/kprof-{pid}-0.nvcudmp").touch()
    target(start()[1]).touch()
    run, seen = start()
    assert ENABLE not in seen
    assert "64 dumps" in notes(lab, run.folder)


def test_ranks_share_the_free_disk(lab, start, build):
    one_gib_free = """#include <sys/statvfs.h>
        int statvfs64(const char *path, struct statvfs *disk) {
            *disk = (struct statvfs){.f_frsize = 1 << 20, .f_blocks = 9999, .f_bavail = 1024};
            return 0;
        }"""
    preload = [lab.library, build("disk.so", one_gib_free)]
    assert ENABLE in start(RANK=2, preload=preload)[1]
    run, seen = start(RANK=3, preload=preload)
    assert ENABLE not in seen
    assert "nearly full" in notes(lab, run.folder)


@pytest.mark.parametrize(
    ("make", "note"), [(os.mkfifo, "regular file"), (os.mkdir, "regular file"), (Path.touch, "cut")]
)
def test_a_bad_dump_is_a_note(lab, start, make, note):
    run, seen = start()
    make(target(seen))
    assert note in notes(lab, run.folder)


def test_a_relative_path_may_not_leave_the_folder(lab, start):
    run, seen = start()
    name = target(seen).name.encode()
    run.traces[0].write_bytes(run.traces[0].read_bytes().replace(name, b"../" + name[3:]))
    write_dump(lab.folder / name[3:].decode())
    assert "invalid path" in notes(lab, run.folder)
