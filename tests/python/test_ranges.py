"""Ranges, marks, phases and pauses, as the preload and other NVTX tools see them."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

EVERYTHING = """
    @kprof.range
    def work():
        kprof.mark("here")
        return 7

    kprof.phase("steady")
    handle = kprof.start_range("span")
    with kprof.range("outer"):
        assert work() == work() == 7
    handle.end()
    kprof.pause()
    kprof.resume()
"""


def test_every_spelling(python):
    run = python.run("""
        @kprof.range
        def bare():
            "Its text."
            launch(1)

        @kprof.range()
        def called():
            launch(2)

        @kprof.range("given")
        def named(times, *, more):
            launch(times + more)

        def block():
            with kprof.range():
                launch(4)

        class Model:
            @kprof.range
            def method(self):
                launch(5)

            @kprof.range
            @classmethod
            def of_class(cls):
                launch(6)

            @kprof.range
            @staticmethod
            def static():
                launch(7)

        bare(), called(), named(1, more=2), block()
        Model().method(), Model.of_class(), Model().static()
        assert (bare.__name__, bare.__doc__) == ("bare", "Its text.")
    """)
    assert python.launches(run) == {
        "__main__.bare": 1,
        "__main__.called": 2,
        "given": 3,
        "__main__.block": 4,
        "__main__.Model.method": 5,
        "__main__.Model.of_class": 6,
        "__main__.Model.static": 7,
    }


def test_one_range_nested_on_many_threads_and_left_by_an_exception(python):
    run = python.run("""
        from concurrent.futures import ThreadPoolExecutor

        shared = kprof.range("r")

        @shared
        def fail():
            launch(2)
            raise KeyError

        def work(_):
            with shared:
                with raises(KeyError):
                    fail()
                launch()

        list(ThreadPoolExecutor(8).map(work, range(400)))
    """)
    assert python.launches(run) == {"r": 400, "r/r": 800}
    assert python.instances(run) == {"r": 400, "r/r": 400}
    assert run.totals["unbalanced_pops"] == 0


def test_a_generator_is_outside_its_range_while_suspended(python):
    run = python.run("""
        import inspect

        @kprof.range("source")
        def source():
            try:
                launch(1)
                assert (yield "first") == "sent"
                with raises(KeyError):
                    yield "second"
                yield "third"
                return "result"
            finally:
                launch(2)

        assert inspect.isgeneratorfunction(source)
        with kprof.range("loop"):
            whole = source()
            assert next(whole) == "first"
            launch(10)
            assert (whole.send("sent"), whole.throw(KeyError())) == ("second", "third")
            with raises(StopIteration, "result"):
                next(whole)
            cut = source()
            next(cut)
            cut.close()
    """)
    assert python.launches(run) == {"loop": 10, "loop/source": 6}


def test_coroutines_that_interleave(python):
    run = python.run(
        """
        import asyncio, inspect

        async def task(times):
            for _ in range(3):
                launch(times)
                await asyncio.sleep(0)
            return times

        @kprof.range("stream")
        async def stream():
            try:
                for item in range(2):
                    await asyncio.sleep(0)
                    launch(100)
                    yield item
            finally:
                await asyncio.sleep(0)
                launch(1000)

        async def collect():
            return [item async for item in stream()]

        async def main():
            a, b = kprof.range("a")(task), kprof.range("b")(task)
            assert inspect.iscoroutinefunction(a) and inspect.isasyncgenfunction(stream)
            assert await asyncio.gather(a(1), b(10), collect()) == [1, 10, [0, 1]]
            cancelled = asyncio.create_task(a(1))
            await asyncio.sleep(0)
            cancelled.cancel()
            with raises(asyncio.CancelledError):
                await cancelled
            global left_to_the_loop
            left_to_the_loop = stream()
            await anext(left_to_the_loop)

        asyncio.run(main())
    """,
        KPROF_QUIET=1,
    )
    assert python.launches(run) == {"a": 4, "b": 30, "stream": 2300}
    assert run.stderr == ""


def test_a_handle_ends_once_on_any_thread(python):
    run = python.run("""
        import threading

        handle = kprof.start_range("request")
        launch(3)
        thread = threading.Thread(target=kprof.end_range, args=[handle])
        thread.start(), thread.join()
        handle.end()
        with kprof.range("later"):
            launch()
    """)
    assert python.launches(run) == {"request": 3, "later": 1}
    assert run.totals["unbalanced_pops"] == 0


def test_any_str_is_a_name(python):
    run = python.run(r"""
        for name in "größe", "a\0b", "\udc80":
            kprof.mark(name)
            with kprof.range(name):
                launch()
    """)
    assert python.launches(run) == python.marks(run) == {"größe": 1, r"a\x00b": 1, r"\udc80": 1}


def test_wrong_arguments_are_refused_with_no_tool_too(python):
    python.bare("""
        for call in kprof.range, kprof.mark, kprof.phase, kprof.start_range, kprof.RangePush:
            with raises(TypeError, "must be a str, not int"):
                call(17)
        with raises(TypeError, "decorates functions"):
            kprof.range(dict)
    """)


def test_phases_and_pauses(python):
    run = python.run("""
        kprof.phase("warm-up")
        launch(2)
        kprof.phase("steady")
        launch(3)
        kprof.pause()
        launch(100)
        kprof.resume()
        launch(4)
        kprof.phase(None)
    """)
    assert run.by("phase") == {"warm-up": 2, "steady": 7}
    assert python.marks(run) == {"phase: warm-up": 1, "phase: steady": 1, "phase ended": 1}


def test_a_forked_child_has_ranges(python):
    run = python.run("""
        import os

        kprof.mark("parent")
        if os.fork() == 0:
            with kprof.range("child"):
                launch(2)
            os._exit(0)
        assert os.wait()[1] == 0
    """)
    assert python.launches(run) == {"child": 2}


@pytest.mark.parametrize("tool", [None, "", "no-such-library.so", "libm.so.6"])
def test_harmless_with_no_working_tool(python, tool):
    run = python.bare(EVERYTHING, NVTX_INJECTION64_PATH=tool)
    assert (run.stdout, run.stderr, run.folders) == ("", "", [])


def test_import_is_light(python):
    script = python.lab.folder / "light.py"
    script.write_text("import kprof, sys; print({'ctypes', 'inspect', 'torch'} & {*sys.modules})")
    assert python.bare(script).stdout == "set()\n"


@pytest.mark.parametrize("preloaded", [False, True])
def test_a_tool_that_fills_only_some_slots(python, preloaded):
    start = python.run if preloaded else python.bare
    run = start(EVERYTHING, NVTX_INJECTION64_PATH=python.lab.programs / "libnvtx_tool.so")
    work = "push\t\tplain\t__main__.work\npop\t\n"
    assert run.stdout == f"push\t\tplain\touter\n{work}{work}pop\t\n"


def test_real_nsys_without_the_preload(python):
    nsys = os.environ.get("KPROF_NSYS") or pytest.skip("KPROF_NSYS does not name an nsys")
    folder = python.lab.folder

    def call(*command):
        subprocess.run(command, cwd=folder, check=True, timeout=300)

    options = ["-t", "nvtx", "-s", "none", "--cpuctxsw", "none", "-o", "profile", "-e"]
    program = [python.interpreter, python.script(EVERYTHING)]
    call(nsys, "profile", *options, f"PYTHONPATH={python.path}", *program)
    if not (folder / "profile.nsys-rep").exists():
        importer = next(Path(nsys).resolve().parents[1].glob("*/QdstrmImporter"))
        call(importer, "-i", "profile.qdstrm", "-o", "profile.nsys-rep")
    call(nsys, "export", "-t", "sqlite", "-o", "profile.sqlite", "profile.nsys-rep")

    with closing(sqlite3.connect(folder / "profile.sqlite")) as database:
        events = database.execute("select text, end is not null from NVTX_EVENTS order by start")
        assert events.fetchall() == [
            ("phase: steady", False),
            ("span", True),
            ("outer", True),
            *[("__main__.work", True), ("here", False)] * 2,
        ]
