"""An export appears whole or not at all, whatever happens to its input or output."""

import json
import os
import pty
import random
import signal
import struct
import termios
from contextlib import suppress
from pathlib import Path

import pytest
from export_lab import FORMATS, Trace, export, gpu_trace, select

every_format = pytest.mark.parametrize("kind", FORMATS)


@pytest.fixture
def trace(lab):
    return gpu_trace(lab.folder / "a.kprof")


def files(lab):
    return sorted(path.name for path in lab.folder.iterdir())


@every_format
def test_a_size_limit_keeps_the_older_file(lab, trace, kind):
    (lab.folder / "out").write_text("older")
    command = ["prlimit", "--fsize=10", lab.command, "export", trace, "--to", kind, "-o", "out"]
    assert lab.bare(*command, status=2).stderr == "kprof: cannot write out: File too large\n"
    assert files(lab) == ["a.kprof", "out"]
    assert (lab.folder / "out").read_text() == "older"


@pytest.mark.parametrize("kind", ["html", "perfetto", "folded", "pprof", "openmetrics"])
def test_a_full_device(lab, trace, kind):
    with Path("/dev/full").open("w") as full:
        done = lab.kprof("export", trace, "--to", kind, status=2, popen={"stdout": full})
    assert done.stderr == "kprof: cannot write standard output: No space left on device\n"


@every_format
@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("missing/out", "No such file or directory"),
        (".", "Is a directory"),
        ("a.kprof/out", "Not a directory"),
        ("a.kprof", "one of the traces"),
    ],
)
def test_a_bad_target(lab, trace, kind, target, cause):
    before = trace.read_bytes()
    said = lab.kprof("export", trace, "--to", kind, "-o", target, status=2).stderr
    assert f"{target}: " in said
    assert cause in said
    assert (files(lab), trace.read_bytes()) == (["a.kprof"], before)


def test_wrong_calls(lab, trace):
    assert "needs --to" in lab.kprof("export", trace, status=2).stderr
    assert "expected html|" in lab.kprof("export", trace, "--to", "pdf", status=2).stderr
    assert "use -o FILE" in lab.kprof("export", trace, "--to", "sqlite", status=2).stderr


def test_a_link_and_a_mode_are_kept(lab, trace):
    link, target = lab.folder / "out.folded", lab.folder / "target"
    link.symlink_to("target")
    export(lab, trace, "folded")
    target.chmod(0o640)
    export(lab, trace, "folded")
    assert link.is_symlink()
    assert (target.stat().st_mode & 0o777, target.read_text()) == (
        0o640,
        "b 500\nc 600\nstep;a 700\n",
    )


def test_dev_stdout_appends_where_the_shell_does(lab, trace):
    log = lab.folder / "log"
    log.write_text("earlier\n")
    with log.open("a") as out:
        lab.kprof("export", trace, "--to", "folded", "-o", "/dev/stdout", popen={"stdout": out})
    assert log.read_text() == "earlier\nb 500\nc 600\nstep;a 700\n"


@pytest.mark.parametrize("kind", ["perfetto", "sqlite"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_export_keeps_the_older_file(lab, trace, kind, number):
    (lab.folder / "out").write_text("older")
    screen, terminal = pty.openpty()
    # A stopped terminal holds the export at its first word of progress.
    termios.tcflow(terminal, termios.TCOOFF)
    command = ["env", "--default-signal", lab.command, "export", trace, "--to", kind, "-o", "out"]
    with lab.start(*command, preload=[], popen={"stderr": terminal}) as process:
        while len(files(lab)) == 2 and process.poll() is None:
            os.sched_yield()
        process.send_signal(number)
    os.close(screen)
    os.close(terminal)
    assert process.returncode == -number
    assert files(lab) == ["a.kprof", "out"]
    assert (lab.folder / "out").read_text() == "older"


@pytest.mark.parametrize("kind", ["perfetto", "sqlite"])
def test_progress_shows_on_a_terminal_only(lab, trace, kind):
    command = ["export", trace, "--to", kind, "-o", "out"]
    notes = lab.kprof(*command).stderr
    assert "exporting" not in notes
    screen, terminal = pty.openpty()
    lab.kprof(*command, popen={"stderr": terminal})
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    progress, rest = shown.split(b"\r\x1b[K")
    assert progress.startswith(b"\rkprof: exporting ")
    assert rest.decode().replace("\r\n", "\n") == notes


def test_events_that_point_nowhere_are_left_out_with_a_note(lab):
    trace = Trace()
    kernel, symbol = trace.kernel("a")
    cell = trace.cell(kernel, 1)
    time = trace.gpu_time(cell, symbol, 5)
    good, bad, _ = trace.events(1, (cell, 1, 1), (time, 3, 1), (symbol, 5, 1))
    trace.gpu_events(*((time, id_, 9, 5, 7, 0) for id_ in [good, good + 1, bad, 2**32 - 1]))
    trace.gpu_events((cell, good, 9, 5, 7, 0))
    file = export(lab, trace.save(lab.folder / "a.kprof"), "sqlite")
    assert select(file, "SELECT id FROM host_events") == [(good,)]
    assert select(file, "SELECT launch FROM gpu_events") == [(good,), (None,), (None,), (None,)]
    assert select(file, "SELECT count(*) FROM notes WHERE note LIKE '%3 of its events%'") == [(1,)]


@every_format
def test_a_damaged_trace_gives_a_whole_file(lab, trace, kind):
    whole, dice = trace.read_bytes(), random.Random(kind)
    first = len(Trace().bytes) - 32
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(4):
            word = dice.choice([0, 1, 2, 2**31, 2**32 - 1, dice.randrange(len(whole) // 8)])
            struct.pack_into("<I", damaged, dice.randrange(first, len(whole), 4), word)
        trace.write_bytes(damaged[: dice.choice([None, None, dice.randrange(first, len(whole))])])
        file = export(lab, trace, kind)
        if kind == "perfetto":
            json.loads(file.read_text())
        if kind == "sqlite":
            assert select(file, "PRAGMA foreign_key_check") == []
