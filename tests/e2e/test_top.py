"""kprof top, on programs that launch when they are told to. The screen is read through tmux."""

import fcntl
import json
import os
import re
import select
import shlex
import shutil
import signal
import termios
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from conftest import TIMEOUT, until
from export_lab import Trace
from jit_lab import python, variables

OBEY = """
    import sys
    enter_context()
    def go(name, times=1):
        run(ptx(name), name, times)
    for line in sys.stdin:
        exec(line)
        print("done", flush=True)
"""
FAST = ["--interval", "20ms"]


class Program:
    def __init__(self, process):
        self.process = process

    def do(self, line):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        assert self.process.stdout.readline() == "done\n", self.process.stderr.read()
        return self

    def end(self):
        self.process.stdin.close()
        assert self.process.wait(TIMEOUT) == 0


class Feed:
    """JSON snapshots, as they come."""

    def __init__(self, process):
        self.process, self.seen = process, []

    def until(self, wanted):
        deadline = time.monotonic() + TIMEOUT / 4
        while True:
            self.seen.append(json.loads(self.process.stdout.readline()))
            if wanted(self.seen[-1]):
                return self.seen[-1]
            assert time.monotonic() < deadline, self.seen[-1]

    def next(self):
        return self.until(lambda _: True)

    def rest(self):
        self.seen += map(json.loads, self.process.stdout)
        assert self.process.wait(TIMEOUT) == 0, self.process.stderr.read()
        return self.seen[-1]

    def gained(self, symbol):
        return sum(of_kernels(each, "new_launches").get(symbol) or 0 for each in self.seen)


class Window:
    """A shell in a tmux of the test's own."""

    def __init__(self, lab, width, height):
        self.lab = lab
        self.tmux("new-session", "-d", "-x", width, "-y", height, "bash --norc")

    def tmux(self, *words):
        return self.lab.bare("tmux", "-u", "-f", "/dev/null", "-S", "socket", *words).stdout

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, *command):
        self.keys(shlex.join(map(str, command)), "Enter")

    def shows(self, pattern):
        text = ""

        def matches():
            nonlocal text
            text = self.tmux("capture-pane", "-p")
            return re.search(pattern, text, re.DOTALL)

        with suppress(AssertionError):
            until(matches)
        assert re.search(pattern, text, re.DOTALL), text
        return text

    def has_taken_over(self):
        state = self.tmux("display-message", "-p", "#{alternate_on}#{cursor_flag}")
        return {"10\n": True, "01\n": False}.get(state)


class Stage:
    def __init__(self, lab, stack):
        self.lab, self.stack = lab, stack

    def start(self, *command, **options):
        process = self.stack.enter_context(self.lab.start(*command, **options))
        self.stack.callback(process.kill)
        return process

    def program(self, **options):
        options = variables(self.lab) | {"KPROF_OUT": "run"} | options
        return Program(self.start(*python(OBEY), **options)).do("pass")

    def top(self, *arguments, **options):
        leaks = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS")}
        return self.start(self.lab.command, "top", *arguments, preload=[], **leaks | options)

    def feed(self, *arguments):
        return Feed(self.top(*FAST, "--format", "json", *arguments))

    def window(self, *arguments, width=80, height=24):
        if not shutil.which("tmux"):
            pytest.skip("no tmux: scripts/setup installs it")
        window = Window(self.lab, width, height)
        self.stack.callback(window.tmux, "kill-server")
        window.type(self.lab.command, "top", *FAST, *arguments)
        return window

    def on_pty(self, *arguments, term="xterm"):
        """The process, our end, and the terminal's modes from before it started."""
        ours, theirs = os.openpty()
        self.stack.callback(os.close, theirs)
        ours = self.stack.enter_context(os.fdopen(ours, "r+b", buffering=0))
        modes = termios.tcgetattr(ours)
        popen = {"stdin": theirs, "stdout": theirs, "start_new_session": True}
        popen["preexec_fn"] = lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        return self.top(*arguments, popen=popen, TERM=term), ours, modes


@pytest.fixture
def stage(lab):
    with ExitStack() as stack:
        yield Stage(lab, stack)


def of_kernels(snapshot, key="launches"):
    return {kernel["symbol"]: kernel[key] for kernel in snapshot["kernels"]}


def finished(lab, counts, name="run/a.kprof", **process):
    trace = Trace(**process)
    for symbol, count in counts.items():
        trace.cell(trace.kernel(symbol)[0], count)
    path = lab.folder / name
    path.parent.mkdir(exist_ok=True, parents=True)
    trace.save(path.with_suffix(".part")).rename(path)
    return path


def read_until(terminal, wanted):
    output = b""
    while wanted not in output:
        assert select.select([terminal], [], [], TIMEOUT / 4)[0], output
        output += terminal.read(4096)
    return output


def test_every_launch_is_in_the_rate_of_one_interval(stage):
    program = stage.program().do("go('old', 500)")
    feed = stage.feed("run")
    first = feed.next()
    assert (of_kernels(first), of_kernels(first, "new_launches")) == ({"old": 500}, {"old": 0})

    program.do("go('old', 30); go('new', 7000)").end()
    last = feed.rest()
    assert of_kernels(last) == {"old": 530, "new": 7000}
    assert (feed.gained("old"), feed.gained("new")) == (30, 7000)
    assert (last["totals"]["running"], last["totals"]["launches"]) == (0, 7530)
    for snapshot in feed.seen:
        for pace in [snapshot["totals"], *snapshot["kernels"]]:
            expected = pace["new_launches"] * 1e9 / snapshot["interval_ns"]
            assert pace["launches_per_s"] == pytest.approx(expected)


def test_a_rate_is_over_the_time_that_really_passed(stage):
    program = stage.program().do("go('a')")
    feed = stage.feed("run")
    feed.next()
    feed.process.send_signal(signal.SIGSTOP)
    os.waitpid(feed.process.pid, os.WUNTRACED)
    program.do("import time; time.sleep(0.5); go('a', 100)")
    feed.process.send_signal(signal.SIGCONT)
    snapshot = feed.until(lambda snapshot: snapshot["totals"]["new_launches"])
    # A stop in the middle of a reading counts half to it.
    assert snapshot["totals"]["launches_per_s"] <= 100 / 0.25


def test_a_finished_run_gives_one_snapshot_with_no_rates(lab):
    finished(lab, {"few": 3, "many": 12345})
    (snapshot,) = map(json.loads, lab.kprof("top", "run", "--format", "json").stdout.splitlines())
    assert snapshot["interval_ns"] is snapshot["totals"]["launches_per_s"] is None
    assert of_kernels(snapshot, "launches_per_s") == {"many": None, "few": None}

    lines = [line.split() for line in lab.kprof("top", "run/a.kprof").stdout.splitlines()]
    assert lines[0][1:] == ["1", "process,", "ended", "run/a.kprof"]
    assert " ".join(lines[1]).startswith("Rate not measured; 12,348 launches of 2 kernels")
    assert lines[4][:4] == ["-", "-", "12,345", "many"]


def test_it_waits_for_the_run_and_follows_new_processes(stage):
    feed = stage.feed()
    assert feed.process.stderr.readline() == "kprof: waiting for a trace in kprof-out\n"
    first = stage.program(KPROF_OUT="kprof-out/job").do("go('a', 5)")
    second = stage.program(KPROF_OUT="kprof-out/job").do("go('a', 7); go('b', 2)")
    first.end()
    feed.until(lambda s: (s["totals"]["processes"], s["totals"]["running"]) == (2, 1))
    second.do("go('b', 1)").process.kill()
    last = feed.rest()
    assert of_kernels(last) == {"a": 12, "b": 3}
    assert (feed.gained("a"), feed.gained("b")) == (12, 3)
    assert last["run"] == "kprof-out/job"
    assert any("cut short" in note for note in last["notes"])


def test_a_trace_that_is_copied_in_is_no_burst_and_counts_once(stage):
    program = stage.program().do("go('a')")
    feed = stage.feed("run")
    feed.next()
    finished(stage.lab, {"late": 10**6})
    snapshot = feed.until(lambda snapshot: "late" in of_kernels(snapshot))
    assert of_kernels(snapshot, "launches_per_s") == {"late": None, "a": 0}
    finished(stage.lab, {"late": 10**6}, "run/copy.kprof")
    program.end()
    assert of_kernels(feed.rest()) == {"late": 10**6, "a": 1}


def test_a_deleted_run_keeps_its_counts_and_ends_the_watch(stage):
    stage.program().do("go('a', 4)")
    feed = stage.feed("run")
    feed.next()
    shutil.rmtree(stage.lab.folder / "run")
    last = feed.rest()
    assert (of_kernels(last), last["exact"]) == ({"a": 4}, False)
    assert any("deleted" in note for note in last["notes"])


def test_each_compile_is_told_once_while_the_program_runs(stage):
    program = stage.program()
    feed = stage.feed("run")
    feed.next()
    program.do("run(build(kernel('fresh'), name='one.cu'), 'fresh')")
    feed.until(lambda snapshot: snapshot["new_compiles"])
    program.do("phase('steady'); build('no', name='two.cu', output='ProgramLog'); go('by_driver')")
    program.end()
    assert feed.rest()["totals"]["compiles"] == 2
    compiles = [each for snapshot in feed.seen for each in snapshot["new_compiles"]]
    assert [(each["program"], each["ok"]) for each in compiles] == [
        ("one.cu", True),
        ("two.cu", False),
    ]
    assert [load["format"] for each in feed.seen for load in each["new_loads"]] == ["ptx"]

    table = stage.lab.kprof("top", "run").stdout
    assert re.search(r"fresh +nvrtc\n.*\(two.cu\) +nvrtc, failed, late\n.*by_driver +PTX", table)


def test_watching_leaves_the_trace_as_it_was(stage):
    program = stage.program().do("go('a', 3)")
    (trace,) = (stage.lab.folder / "run").iterdir()
    before = trace.read_bytes()
    output = stage.lab.kprof("top", "run", *FAST, "--count", 3).stdout
    assert output.count("1 process, 1 running") == output.count("0 launches/s over") == 3
    assert output.count("still running") == 1
    assert (trace.read_bytes(), list(trace.parent.iterdir())) == (before, [trace])
    program.end()


def test_memory_stays_flat(stage):
    stage.lab.skip_under_asan("ASan holds freed memory back, and finds leaks by itself")
    program = stage.program().do("[go(f'k{i}') for i in range(300)]")
    feed = stage.feed("run", "--top", 1)

    def data_kib(readings):
        for _ in range(readings):
            program.do("go('k0')")  # a load, so that all details are read again
            feed.next()
        status = Path(f"/proc/{feed.process.pid}/status").read_text()
        return int(re.search(r"VmData:\s*(\d+)", status)[1])

    early = data_kib(10)
    assert data_kib(60) - early < 1024


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "cab"),
        (["--sort", "name"], "abc"),
        (["--sort", "origin", "--origin", "b=first"], "bca"),
        (["--top", "2"], "ca"),
        (["--filter", "b"], "b"),
    ],
)
def test_rows_are_sorted_and_chosen(lab, options, expected):
    finished(lab, {"a": 2, "b": 1, "c": 3})
    snapshot = json.loads(lab.kprof("top", "run", "--format", "json", *options).stdout)
    assert "".join(of_kernels(snapshot)) == expected
    assert snapshot["totals"]["launches"] == 6


def test_the_usual_order_is_by_rate(stage):
    program = stage.program().do("go('idle', 900)")
    feed = stage.feed("run")
    feed.next()
    program.do("go('busy', 2)")
    snapshot = feed.until(lambda snapshot: snapshot["totals"]["new_launches"])
    while not of_kernels(snapshot, "new_launches").get("busy"):
        snapshot = feed.next()
    assert list(of_kernels(snapshot)) == ["busy", "idle"]


@pytest.mark.parametrize("interval", ["10ms", "1h"])
def test_a_closed_pipe_ends_it_quietly(stage, interval):
    stage.program().do("go('a')")
    top = stage.top("run", "--interval", interval)
    top.stdout.close()
    assert (top.wait(TIMEOUT), top.stderr.read()) == (0, "")


def test_a_full_disk_is_an_error(stage):
    stage.program().do("go('a')")
    with Path("/dev/full").open("w") as full:
        top = stage.top("run", *FAST, popen={"stdout": full})
    assert top.wait(TIMEOUT) == 2
    assert "cannot write to standard output" in top.stderr.read()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["no/such"], "no/such: No such file"),
        (["gone.kprof"], "gone.kprof: No such file"),
        (["junk.kprof"], "junk.kprof: not a kprof trace"),
        (["."], "junk.kprof: not a kprof trace"),
        (["never", *FAST, "--count", "2"], "never: no readable trace came"),
        (["a", "b"], "one run"),
        *[(["--interval", bad], f"--interval {bad}:") for bad in ["0", "-1", "nan", "1x", ""]],
        (["--count", "-1"], "--count -1:"),
        (["--format", "csv"], "expected table|json"),
        (["--sort", "size"], "expected time|rate|"),
    ],
)
def test_bad_calls(lab, arguments, cause):
    (lab.folder / "junk.kprof").write_text("text")
    os.utime(lab.folder / "junk.kprof", (0, 0))
    run = lab.kprof("top", *arguments, status=2)
    assert (cause in run.stderr, run.stdout) == (True, ""), run.stderr


def test_a_bad_trace_among_good_ones_is_a_note(lab):
    finished(lab, {"a": 2})
    (lab.folder / "run/junk.kprof").write_text("text")
    os.utime(lab.folder / "run/junk.kprof", (0, 0))
    output = lab.kprof("top", "run").stdout
    assert "at least 2 launches" in output
    assert "Note: run/junk.kprof: not a kprof trace" in output


def test_the_screen_follows_the_program_and_pauses(stage):
    window = stage.window("run")
    window.shows("Waiting for a trace in run")
    program = stage.program().do("go('first', 1200)")
    window.shows(r"1 process, 1 running.* 1,200  first")
    program.do("run(build(kernel('fresh')), 'fresh')")
    window.shows(r"COMPILED.*fresh +nvrtc")

    window.keys("p")
    paused = window.shows("PAUSED")
    program.do("go('second')").end()
    window.keys("c")
    window.shows(r"^[^/]*/s[^/]*COMPILED")
    window.keys("c")
    assert window.shows("KERNEL") == paused
    window.keys("p")
    window.shows(r"1 process, ended.* 1  second")
    window.keys("i")
    window.shows(r"NOTES\n2 kernels were loaded")
    window.keys("q")
    until(lambda: window.has_taken_over() is False)
    window.keys("echo status=$?", "Enter")
    assert "RATE" not in window.shows("status=0")


def test_the_first_screen_shows_no_rate(stage):
    stage.program().do("go('a', 5)")
    stage.window("run", "--interval", "1h").shows(r"Rate not measured.*\n +- +- +5  a ")


def test_the_screen_goes_on_to_the_next_run(stage):
    os.utime(finished(stage.lab, {"before": 1}, "kprof-out/1/a.kprof").parent, (0, 0))
    window = stage.window()
    window.shows("kprof-out/1.*before")
    stage.program(KPROF_OUT="kprof-out/2").do("go('after')")
    assert "before" not in window.shows("kprof-out/2.*after")


def test_keys_sort_and_scroll_at_any_size(stage):
    finished(stage.lab, {f"k{i:02}": 1 + i for i in range(60)})
    window = stage.window("run")
    for keys, expected in [
        ([], r"ORIGIN\n[^\n]*k59.*1-19/60"),
        (["n"], r"ORIGIN\n[^\n]*k00"),
        (["Down", "j", "Down", "Up"], r"ORIGIN\n[^\n]*k02.*3-21/60"),
        (["NPage"], r"ORIGIN\n[^\n]*k21"),
        (["End", "Down"], r"k59[^\n]*\n42-60/60"),
        (["PPage"], r"23-41/60"),
        (["l"], r"ORIGIN\n[^\n]*k59"),
    ]:
        window.keys(*keys)
        window.shows(expected)

    window.keys("p")  # so that nothing but the resize draws
    for width, height, expected in [
        (100, 40, "1-35/60"),
        (20, 4, r"RATE/S  KERNEL\n +\S+  k59\n +\S+  k58\n$"),
        (1, 1, r"^\S?\n$"),
        (3, 2, r"^\S.*\n\n$"),
        (80, 24, r"60  k59 +unknown.*1-19/60"),
    ]:
        window.tmux("resize-window", "-x", width, "-y", height)
        window.shows(expected)


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_names_stay_text(stage, locale):
    names = ["a\x1b]0;title\x07\x1b[2J", "b\n\r%s%n", b"c\xff\x9b", "d" + "漢字" * 60 + "end"]
    finished(stage.lab, dict.fromkeys(names, 1))
    plain = stage.lab.kprof("top", "run", LC_ALL=locale).stdout
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", plain)

    window = stage.window("--help")
    window.type("env", f"LC_ALL={locale}", stage.lab.command, "top", "run")
    rows = [line for line in window.shows(r"KERNEL.*q quit").splitlines() if " 1  " in line]
    assert [row.split()[3] for row in rows[:3]] == [
        r"a\x1b]0;title\x07\x1b[2J",
        r"b\x0a\x0d%s%n",
        r"c\xff\x9b",
    ]
    assert rows[3].endswith(" unknown")
    assert "..." in rows[3]
    assert "title" not in window.tmux("display-message", "-p", "#{pane_title}")
    if locale != "C":
        assert {len(row) + row.count("漢") + row.count("字") for row in rows} == {len(rows[0])}


def test_control_z_gives_the_terminal_back_until_fg(stage):
    program = stage.program().do("go('a')")
    window = stage.window("run")
    until(window.has_taken_over)
    window.keys("C-z")
    window.shows("Stopped")
    assert window.has_taken_over() is False
    program.do("go('meanwhile')")
    window.type("fg")
    window.shows("KERNEL.*meanwhile")
    window.keys("C-c")
    until(lambda: window.has_taken_over() is False)
    window.keys("echo status=$?", "Enter")
    window.shows("status=130")


@pytest.mark.parametrize("ending", ["q", "SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1"])
def test_the_terminal_is_restored(stage, ending):
    finished(stage.lab, {"a": 1})
    top, terminal, modes = stage.on_pty("run")
    assert b"\x1b[?1049h" in read_until(terminal, b"quit")
    assert termios.tcgetattr(terminal) != modes
    if ending == "q":
        terminal.write(b"q")
    else:
        top.send_signal(signal.Signals[ending])
    assert top.wait(TIMEOUT) == (0 if ending == "q" else -signal.Signals[ending])
    assert b"\x1b[?25h" in read_until(terminal, b"\x1b[?1049l")
    assert termios.tcgetattr(terminal) == modes


def test_it_ends_with_its_terminal_even_under_nohup(stage):
    finished(stage.lab, {"a": 1})
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    top, terminal, _ = stage.on_pty("run")
    signal.signal(signal.SIGHUP, before)
    read_until(terminal, b"quit")
    terminal.close()
    assert top.wait(TIMEOUT) == 0


@pytest.mark.parametrize(
    ("term", "options"), [("dumb", []), ("no-such", []), ("xterm", ["--count", "1"])]
)
def test_plain_snapshots_on_a_terminal(stage, term, options):
    finished(stage.lab, {"a": 1})
    top, terminal, _ = stage.on_pty("run", *options, term=term)
    assert b"\x1b" not in read_until(terminal, b"unknown")
    assert top.wait(TIMEOUT) == 0
