"""Runs on a network file system, and in folders that other users can write to."""

import os
import signal
import time

import pytest
from calls_lab import compile_c

# Makes every path with "remote" in it look like NFS, and refuses to map a file there.
NETWORK = r"""
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <unistd.h>
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
int statfs64(const char *path, struct statfs64 *system)
{
    int result = NEXT(statfs64)(path, system);
    if (strstr(path, "/remote"))
        system->f_type = strtol(getenv("KIND") ?: "6969", NULL, 16);
    if (strstr(path, "/crammed"))
        system->f_bavail = 0;
    return result;
}
int posix_fallocate64(int fd, off64_t from, off64_t size)
{
    return getenv("NODE_QUOTA") ? EDQUOT : NEXT(posix_fallocate64)(fd, from, size);
}
static int is_remote(int fd)
{
    char name[32], path[4096] = "";
    sprintf(name, "/proc/self/fd/%d", fd);
    return readlink(name, path, sizeof path - 1) > 0 && strstr(path, "/remote");
}
void *mmap64(void *at, size_t size, int rights, int flags, int fd, off64_t offset)
{
    if (fd >= 0 && is_remote(fd))
        abort();
    return NEXT(mmap64)(at, size, rights, flags, fd, offset);
}
int close(int fd)
{
    int fails = getenv("FULL") && is_remote(fd) && lseek(fd, 0, SEEK_CUR) > 1000;
    int result = NEXT(close)(fd);
    return fails ? errno = EDQUOT, -1 : result;
}
int symlink(const char *to, const char *path)
{
    return getenv("NO_LINKS") ? errno = ENOTSUP, -1 : NEXT(symlink)(to, path);
}
"""
SOMEONE = 12345
needs_root = pytest.mark.skipif(
    os.geteuid() != 0, reason="not applicable: only root can make another user's files"
)


@pytest.fixture
def cluster(lab):
    """Options that put the run on the network, and the node's own disk into the test's folder."""
    shim = compile_c(lab.folder.parent / "network.so", "-shared", "-fPIC", source=NETWORK)
    (lab.folder.parent / "node").mkdir()
    return {
        "preload": [lab.library, shim],
        "KPROF_OUT": "remote",
        "TMPDIR": lab.folder.parent / "node",
    }


def on_node(lab):
    return sorted((lab.folder.parent / "node").rglob("*.kprof"))


def is_home(lab, run):
    files = list(run.folder.iterdir())
    return not on_node(lab) and all(f.suffix == ".kprof" and not f.is_symlink() for f in files)


def launcher(lab, ending):
    source = f"""
        #include "../programs/support.h"
        #include <signal.h>
        #include <sys/resource.h>
        #include <unistd.h>
        int main(void)
        {{
            use_device(0);
            launch(load_function("k"), 5);
            {ending};
        }}
    """
    support = [lab.programs / "libsupport.a", lab.standin / "libcuda.so.1"]
    sanitizers = ["-fsanitize=address,undefined"] * lab.sanitized
    return compile_c(lab.folder / "app", *support, *sanitizers, source=source)


@pytest.mark.parametrize("kind", ["6969", "0bd00bd0"], ids=["nfs", "lustre"])
@pytest.mark.parametrize("ending", ["return 0", "_exit(0)", "quick_exit(0)"])
def test_the_trace_moves_in_at_the_end(lab, cluster, kind, ending):
    run = lab.run(launcher(lab, ending), KIND=kind, **cluster)
    assert (run.launches, run.endings) == ({"k": 5}, ["exit"])
    assert is_home(lab, run)
    assert run.stderr == f"kprof: trace in {run.folder} (see `kprof report`)\n"


def test_launches_from_other_libraries_destructors_move_too(lab, cluster):
    cluster["preload"].append(lab.programs / "libearly_and_late.so")
    run = lab.run("kernels", "a", 1, **cluster)
    assert run.launches == run.executed
    assert is_home(lab, run)


def test_a_local_folder_gets_its_trace_at_once(lab, cluster):
    run = lab.run(launcher(lab, "raise(SIGKILL)"), status=-9, **cluster | {"KPROF_OUT": "near"})
    assert is_home(lab, run)


@pytest.mark.parametrize("quiet", [0, 1])
def test_kprof_run_moves_it_after_a_kill(lab, cluster, quiet):
    app = launcher(lab, "raise(SIGKILL)")
    cluster["preload"] = cluster["preload"][1:]
    run = lab.run(lab.command, "run", "--", app, status=-9, KPROF_QUIET=quiet, **cluster)
    assert (run.launches, run.endings) == ({"k": 5}, ["cut short"])
    assert is_home(lab, run)


def test_the_first_process_moves_those_of_its_killed_workers(lab, cluster):
    run = lab.run("sh", "-c", f"{launcher(lab, 'raise(SIGKILL)')}; true", **cluster)
    assert run.launches == {"k": 5}
    assert is_home(lab, run)


def test_live_then_killed_then_collected(lab, cluster):
    with lab.start(launcher(lab, 'puts("ready"); fflush(stdout); pause()'), **cluster) as process:
        process.stdout.readline()
        live = lab.report("remote")
        assert (live["totals"]["launches"], live["processes"][0]["ended"]) == (5, "running")
        assert "0 moved in, 1 still running, 0 on other" in lab.kprof("collect", "remote").stdout
        process.send_signal(signal.SIGKILL)
    (staged,) = on_node(lab)
    staged.rename(lab.folder / "away")
    assert "kprof collect" in lab.kprof("report", "remote", status=2).stderr
    assert "0 moved in, 0 still running, 1 on other" in lab.kprof("collect", "remote").stdout
    (lab.folder / "away").rename(staged)
    assert "1 moved in" in lab.kprof("collect", KPROF_OUT="remote").stdout
    assert (lab.report("remote")["totals"]["launches"], on_node(lab)) == (5, [])


def test_a_full_quota_loses_nothing(lab, cluster):
    run = lab.run(launcher(lab, "return 3"), status=3, FULL=1, **cluster)
    assert "Disk quota exceeded; `kprof collect`" in run.stderr
    assert [file.is_symlink() for file in run.folder.iterdir()] == [True]
    lab.kprof("collect", run.folder)
    assert run.launches == {"k": 5}
    assert is_home(lab, run)


def test_a_file_size_limit_that_came_later_does_not_end_the_program(lab, cluster):
    ending = 'setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000}); puts("result"); return 3'
    run = lab.run(launcher(lab, ending), status=3, **cluster)
    assert run.stdout == "result\n"
    assert "File too large; `kprof collect`" in run.stderr
    lab.kprof("collect", run.folder)
    assert run.launches == {"k": 5}
    assert is_home(lab, run)


def test_a_full_folder_on_the_node_is_passed_over(lab, cluster):
    app = launcher(lab, "raise(SIGKILL)")
    run = lab.run(app, status=-9, KPROF_LOCAL="../crammed", **cluster)
    assert [trace.resolve() for trace in run.traces] == on_node(lab) != []


def test_a_failure_on_the_node_names_the_nodes_folder(lab, cluster):
    run = lab.run("kernels", "a", 1, NODE_QUOTA=1, **cluster)
    assert f"cannot write a trace in {cluster['TMPDIR']}/kprof-{os.geteuid()}: Disk" in run.stderr
    assert (run.executed, run.folders, on_node(lab)) == ({"a": 1}, [], [])


def test_a_file_system_with_no_links(lab, cluster):
    run = lab.run(launcher(lab, "return 0"), NO_LINKS=1, **cluster)
    assert "allows no symbolic links" in run.stderr
    assert run.launches == {"k": 5}
    assert is_home(lab, run)


def test_forked_children_and_exec(lab, cluster):
    for command in (["forks", 5], ["execs", lab.programs / "kernels", "after_exec", 4]):
        cluster["KPROF_OUT"] = f"remote/{command[0]}"
        run = lab.run("processes", *command, STANDIN_SURVIVE_FORK=1, **cluster)
        assert (run.launches, len(run.traces)) == (run.executed, 2)
        assert is_home(lab, run)


def test_the_place_can_be_named(lab):
    app = launcher(lab, "raise(SIGKILL)")
    run = lab.run(app, status=-9, KPROF_LOCAL="../node/new", KPROF_OUT="run")
    assert [trace.resolve() for trace in run.traces] == on_node(lab) != []
    refused = lab.kprof("run", "--local", "/dev/null/x", "--", app, status=2)
    assert "cannot keep live traces in /dev/null/x: Not a directory" in refused.stderr


@pytest.mark.parametrize("argument", ["absent", "empty", "file.kprof"])
def test_collect_names_what_is_no_run(lab, argument):
    (lab.folder / "empty").mkdir()
    (lab.folder / "file.kprof").touch()
    assert lab.kprof("collect", argument, status=2).stderr.startswith(f"kprof: {argument}: ")


def test_a_link_to_any_other_file_is_left_alone(lab, cluster):
    (lab.folder / "remote").mkdir()
    (lab.folder / "own.kprof").write_text("precious")
    (lab.folder / "remote/own.kprof").symlink_to(lab.folder / "own.kprof")
    lab.run("kernels", "a", 1, **cluster)
    assert "0 moved in" in lab.kprof("collect", "remote").stdout
    assert (lab.folder / "remote/own.kprof").is_symlink()
    assert (lab.folder / "own.kprof").read_text() == "precious"


@pytest.mark.parametrize("folder", ["near", "remote"])
def test_a_taken_name_is_neither_followed_nor_overwritten(lab, cluster, folder):
    """A job's name fixes the end of its traces' names, so all of a name can be foreseen."""
    options = cluster | {"KPROF_OUT": folder, "TORCHELASTIC_RUN_ID": "job"}
    (first,) = lab.run("kernels", "a", 1, **options).traces
    start, _, end = first.name.rsplit("-", 2)
    first.unlink()
    script = f"""
        ln -s ../target {folder}/{start}-$$-{end}
        echo theirs > {folder}/{start}-$$.1-{end}
        exec kernels a 2
    """
    run = lab.run("sh", "-c", script, **options)
    assert not (lab.folder / "target").exists()
    assert next(run.folder.glob("*.1-*")).read_text() == "theirs\n"
    assert run.launches == {"a": 2}


@needs_root
def test_another_users_link_in_a_shared_folder_is_not_followed(lab):
    shared, private = lab.folder / "shared", lab.folder / "private"
    shared.mkdir()
    private.mkdir()
    shared.chmod(0o775)
    (shared / "run").symlink_to(private)
    assert lab.run("kernels", "a", 1, KPROF_OUT="shared/run/own").launches == {"a": 1}
    os.lchown(shared / "run", SOMEONE, SOMEONE)
    run = lab.run("kernels", "a", 1, KPROF_OUT="shared/run/deeper")
    refused = lab.kprof("run", "-o", "shared/run", "--", "kernels", "a", 1, status=2)
    assert "another user's link" in run.stderr and "another user's link" in refused.stderr
    assert (run.executed, [each.name for each in private.iterdir()]) == ({"a": 1}, ["own"])


@needs_root
@pytest.mark.parametrize("absolute", [False, True])
def test_nor_is_it_followed_behind_a_link_of_ones_own(lab, absolute):
    shared, private, mine = (lab.folder / name for name in ("shared", "private", "mine"))
    shared.mkdir()
    private.mkdir()
    shared.chmod(0o775)
    (shared / "run").symlink_to(private)
    mine.symlink_to(shared / "run" if absolute else "shared/run")
    assert lab.run("kernels", "a", 1, KPROF_OUT="mine/own").launches == {"a": 1}
    os.lchown(shared / "run", SOMEONE, SOMEONE)
    assert "another user's link" in lab.run("kernels", "a", 1, KPROF_OUT="mine/deeper").stderr
    assert [each.name for each in private.iterdir()] == ["own"]


def test_a_loop_of_links_is_named(lab):
    (lab.folder / "loop").symlink_to("loop")
    assert "symbolic links" in lab.run("kernels", "a", 1, KPROF_OUT="loop/run").stderr


@needs_root
def test_another_users_folder_on_the_node_is_not_used(lab, cluster):
    taken = lab.folder.parent / "node/kprof-0"
    taken.mkdir()
    os.chown(taken, SOMEONE, SOMEONE)
    before = taken.stat().st_mtime_ns
    time.sleep(0.02)
    assert lab.run("kernels", "a", 1, **cluster).launches == {"a": 1}
    assert taken.stat().st_mtime_ns == before


def test_a_trace_holds_no_environment_but_the_rank(lab):
    secrets = {name: f"secret-of-{name}" for name in ("API_TOKEN", "MASTER_ADDR", "SLURM_JOB_NAME")}
    everything = ["--stacks", "python,native", "--timeline", "--sources", "--calls", "all"]
    run = lab.kprof("run", *everything, "--", "compiles_linked", "once", RANK=3, **secrets)
    assert b"secret-of" not in run.traces[0].read_bytes()
    assert run.report["processes"][0]["rank"] == 3
