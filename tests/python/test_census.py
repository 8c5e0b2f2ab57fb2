"""kprof.census(): exact counts, or an error."""

import pytest


def test_live_nested_and_final_counts(python):
    python.run(f"""
        import threading

        launch(50, "before"), launch(50, "a")
        with kprof.census() as outer:
            assert (outer.launches, outer.compiles, outer.loads, outer.kernels) == (0, 0, 0, {{}})
            launch(2, "a")
            assert (outer.launches, outer.kernels) == (2, {{"a": 2}})
            with kprof.census() as inner:
                thread = threading.Thread(target=launch, args=(3, "b"))
                thread.start(), thread.join()
                with kprof.range("elsewhere"):
                    launch(1, "b")
            compile_source("{python.lab.nvrtc()}")
        launch(50, "a")
        assert (inner.launches, inner.compiles, inner.loads, inner.kernels) == (4, 0, 1, {{"b": 4}})
        assert repr(outer) == "<Census launches=6 compiles=1 loads=1: 4 x b, 2 x a>", outer
    """)


def test_repr_stays_short(python):
    run = python.run("""
        with kprof.census() as c:
            launch(2, "x" * 100)
            for name in "abcdef":
                launch(1, name)
        print(c)
    """)
    kernels = f"2 x {'x' * 60}..., 1 x a, 1 x b, 1 x c, 1 x d, and 2 more"
    assert run.stdout == f"<Census launches=8 compiles=0 loads=7: {kernels}>\n"


def test_before_any_use_of_cuda(python):
    python.run("""
        with kprof.census() as c:
            launch(3)
        assert (c.launches, c.loads, c.kernels) == (3, 1, {"kernel": 3})
    """)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preload": []}, "needs the preload"),
        ({"KPROF_DISABLE": 1}, "not recording"),
        ({"KPROF_OUT": "main.py/folder"}, "not recording"),
    ],
)
def test_never_a_silent_zero(python, options, message):
    script = f"""
        with raises(kprof.CensusError, "{message}"), kprof.census():
            launch()
    """
    python.run(script, **options)


def test_past_the_size_cap(python):
    script = """
        with kprof.census() as c:
            for number in range(10000):
                launch(1, f"k{number}")
        assert (c.launches, c.loads) == (10000, 10000)
        with raises(kprof.CensusError, "no room to name"):
            c.kernels
        with kprof.census() as c:
            launch(2, "k0")
        assert c.kernels == {"k0": 2}
    """
    python.run(script, KPROF_MAX_MB=1)


def test_pauses(python):
    python.run("""
        kprof.pause()
        with raises(kprof.CensusError, "is paused"), kprof.census():
            pass
        kprof.resume()

        with raises(kprof.CensusError, "paused inside"), kprof.census() as c:
            kprof.pause(), launch(), kprof.resume()
        with raises(kprof.CensusError, "paused inside"):
            c.launches

        with raises(KeyError), kprof.census() as c:
            kprof.pause(), kprof.resume()
            raise KeyError
        assert "paused inside" in repr(c)

        with kprof.census() as c:
            launch(2)
        assert c.launches == 2
    """)


def test_misuse(python):
    python.run("""
        import os

        c = kprof.census()
        with raises(kprof.CensusError, "has not begun"):
            c.launches
        with c:
            with raises(kprof.CensusError, "already open"), c:
                pass
            launch()
            if os.fork() == 0:
                with raises(kprof.CensusError, "before a fork"):
                    c.launches
                os._exit(0)
            assert os.wait()[1] == 0
        assert c.launches == 1
    """)


def test_while_other_threads_open_ranges(python):
    # Ranges keep the GIL, so the preload must hold no lock of theirs while it calls back.
    python.run("""
        import itertools, sys, threading

        def churn():
            for number in itertools.count():
                if done.is_set():
                    return
                with kprof.range(f"step {number}"):
                    pass

        for number in range(50):
            launch(1, f"k{number}")
        sys.setswitchinterval(1e-6)
        done = threading.Event()
        threading.Thread(target=churn).start()
        for _ in range(100):
            with kprof.census() as c:
                launch(1, "k0")
            assert c.kernels == {"k0": 1}
        done.set()
    """)


def test_a_census_takes_no_longer_after_thousands_of_kernels(python):
    python.run("""
        import time

        def fastest(first, tests):
            times = []
            for number in range(first, first + tests):
                began = time.thread_time()
                with kprof.census() as c:
                    launch(2, f"k{number}")
                times.append(time.thread_time() - began)
                assert (c.launches, c.loads, c.kernels) == (2, 1, {f"k{number}": 2})
            return min(times)

        with kprof.census() as whole:
            early, _, late = fastest(0, 500), fastest(500, 4000), fastest(4500, 500)
        assert whole.kernels == {f"k{number}": 2 for number in range(5000)}
        assert late < 3 * early, (early, late)
    """)


@pytest.mark.parametrize("again", [3, 5000])
def test_kernels_that_were_long_idle_count_again(python, again):
    python.run(f"""
        from concurrent.futures import ThreadPoolExecutor

        other = ThreadPoolExecutor(1)
        other.submit(launch, 1, "other").result()
        for number in range(5000):
            with kprof.census():
                launch(1, f"k{{number}}")
        with kprof.census() as c:
            other.submit(launch, 4, "other").result()
            names = [f"k{{number * 999 % 5000}}" for number in range({again})]
            for name in names:
                launch(2, name)
            assert other.submit(lambda: c.launches).result() == 4 + 2 * {again}
            launch(5, "k4999")
        expected = dict.fromkeys(names, 2) | {{"other": 4}}
        assert c.kernels == expected | {{"k4999": 5 + expected.get("k4999", 0)}}
    """)


def test_censuses_of_several_threads_overlap(python):
    python.run("""
        from concurrent.futures import ThreadPoolExecutor

        def count(name):
            for _ in range(200):
                with kprof.census() as c:
                    launch(3, name)
                assert c.kernels[name] == 3 and sum(c.kernels.values()) == c.launches

        launch()
        list(ThreadPoolExecutor(4).map(count, "abcd"))
    """)
