"""Threads that fork, exec, end, are cancelled or unwind while the preload is at work."""

import pytest
from guest_lab import CROWDS, HARDSHIPS, HOSTS, in_both_modes, steps, unchanged

CROWD = 4


@in_both_modes
def test_fork_and_exec_while_other_threads_launch(lab, mode):
    lab.skip_under_asan("ASan's allocator can deadlock in the child of a threaded fork")
    run = unchanged(lab, CROWDS, "forks", "kernels", "child", 2, STANDIN_SURVIVE_FORK=1, **mode)
    assert run.stdout == "".join(f"fork {i << 8}\nexec 0\nspawn 0\n" for i in range(10))
    assert run.launches == run.executed
    assert run.launches["child"] == 40
    assert run.endings == 31 * ["exit"]


@in_both_modes
@pytest.mark.parametrize(
    ("scenario", "status", "later"), [("execs", 0, {"later": 2}), ("exits", 7, {})]
)
def test_leaving_while_other_threads_launch(lab, mode, scenario, status, later):
    run = unchanged(lab, CROWDS, scenario, "kernels", "later", 2, status=status, **mode)
    assert run.launches.items() >= later.items()
    # Each thread may be stopped between the driver and our count.
    assert 0 <= run.executed["work"] - run.launches["work"] <= CROWD
    assert run.launches["work"] >= CROWD


def test_ten_thousand_short_lived_threads(lab):
    def measure(threads):
        run = unchanged(lab, CROWDS, "short_lived", threads, STANDIN_TALLY=None)
        assert run.launches == steps(2 * threads)
        assert run.report["exact"]
        return int((lab.folder / "heap").read_text()), run.size

    (few_heap, few_size), (heap, size) = measure(1000), measure(10_000)
    assert heap - few_heap < 64 << 10
    assert size - few_size <= 64 << 10
    assert size < 1 << 20


@in_both_modes
def test_threads_that_start_cuda_together(lab, mode):
    run = unchanged(lab, CROWDS, "start_together", **mode)
    assert run.launches == run.executed == {"first": 2 * CROWD}
    assert len(run.traces) == 1


@in_both_modes
def test_phases_and_counts_while_other_threads_launch(lab, mode):
    run = unchanged(lab, CROWDS, "steers", **mode)
    assert run.launches == run.executed


@in_both_modes
def test_sampling_on_many_threads_beside_captures(lab, mode):
    run = unchanged(lab, CROWDS, "throng", KPROF_SAMPLE=1, STANDIN_QUEUE=1, **mode)
    assert run.launches == {"work": run.executed["work"]} == {"work": 136 * 201}
    assert run.executed["kprof_gate"] > 0
    assert run.totals["timed_launches"] == 136 * 201


@in_both_modes
def test_a_pending_cancellation_waits_for_the_hosts_own_point(lab, mode):
    # To open its tally would be a cancellation point in the driver.
    run = unchanged(lab, HARDSHIPS, "cancel_pending", STANDIN_TALLY=None, **mode)
    assert run.stdout == "finished 1, cancelled 1\n"
    assert run.launches == steps(2) | {"once": 1}


@in_both_modes
@pytest.mark.parametrize(
    ("how", "said"),
    [("throw", "thrown\ncancelled 0"), ("cancel", "cancelled 1"), ("exit", "cancelled 0")],
    ids=["throw", "cancel", "exit"],
)
def test_unwinding_through_our_frames(lab, mode, how, said):
    if how != "throw":
        lab.skip_under_asan("ASan misreads the stack of a thread that is unwound by force")
    run = unchanged(lab, HOSTS / "unwinding", how, after=[HOSTS / "libmeddler.so"], **mode)
    assert run.stdout == 3 * f"unwound\n{said}\n"
    assert run.launches == run.executed == {"work": 3, "after": 3}
    assert run.totals["loads"] == 4
