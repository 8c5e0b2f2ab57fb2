"""`kprof report` and `kprof name`: formats, flags, odd names and bad input."""

import contextlib
import csv
import fcntl
import io
import os
import pty
import random
import re
import struct
import termios

import pytest
from export_lab import Trace

SAXPY = "_Z5saxpyifPfS_"
FILL = "_ZN2at6native4fillIfEEvPT_"


@pytest.fixture
def run(lab):
    return lab.run("kernels", SAXPY, 60, FILL, 30, "zero", 9, "add", 1)


def symbols(report):
    return [kernel["symbol"] for kernel in report["kernels"]]


def on_terminal(lab, columns, *arguments):
    """The lines that kprof shows on a terminal of that width, without colours."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 50, columns, 0, 0))
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    shown = b""
    with lab.start(lab.command, *arguments, preload=[], popen=streams, TERM="xterm") as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # a terminal ends with EIO
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    return re.sub(r"\x1b\[[0-9;]*m", "", shown.decode()).splitlines()


def test_json(run):
    report = run.report
    assert (report["schema"], report["exact"]) == (1, True)
    assert "groups" not in report
    assert report["compiles"] == report["refused"] == report["captured"] == []
    totals = {"launches": 100, "kernels": 4, "compiles": 0, "loads": 4, "processes": 1}
    assert {name: report["totals"][name] for name in totals} == totals
    assert symbols(report) == [SAXPY, FILL, "zero", "add"]
    first = {
        "name": "saxpy(int, float, float*, float*)",
        "label": "saxpy",
        "built": "loaded",
        "variants": 1,
        "launches": 60,
        "from_graphs": 0,
        "gpu_ns": None,
    }
    assert {name: report["kernels"][0][name] for name in first} == first


def test_table(lab, run):
    lines = lab.kprof("report").stdout.splitlines()
    places = []
    for kernel in run.report["kernels"]:
        (row,) = (line for line in lines if kernel["label"] in line.split())
        assert str(kernel["launches"]) in row.split()
        assert re.search(rf"\b{kernel['launches']}(\.0+)?%", row)
        assert kernel["origin"] in row
        assert "1 / 32" in row
        places.append(lines.index(row))
    assert places == sorted(places)
    assert re.search(r"\b100\b", "\n".join(lines[: places[0]]))


def test_csv(lab, run):
    rows = list(csv.DictReader(io.StringIO(lab.kprof("report", "--format", "csv").stdout)))
    assert {row["symbol"]: int(row["launches"]) for row in rows} == run.executed
    assert rows[0]["name"] == "saxpy(int, float, float*, float*)"


def test_csv_keeps_notes_off_stdout(lab):
    run = lab.run("graphs", "conditional")
    output = lab.kprof("report", "--format", "csv")
    assert len(output.stdout.splitlines()) == 1 + len(run.kernels)
    assert "lower bound" in output.stderr


def test_markdown(lab):
    lab.run("kernels", "either|or", 2, "plain", 1)
    lines = lab.kprof("report", "--format", "markdown").stdout.splitlines()
    table = [line for line in lines if line.startswith("|")]
    assert len(table) == 4
    assert re.fullmatch(r"[-:| ]+", table[1])
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table}) == 1
    assert r"either\|or" in table[2]


@pytest.mark.parametrize("key", ["shape", "stream", "thread", "device", "process"])
def test_groups_in_every_format(lab, run, key):
    (group,) = lab.report("--by", key)["groups"]
    assert (group["launches"], group["kernels"]) == (100, 4)
    (row,) = csv.DictReader(io.StringIO(lab.kprof("report", "--by", key, "--format", "csv").stdout))
    assert {group["key"], "100"} <= set(row.values())
    for layout in ("table", "markdown"):
        assert (
            group["key"].split()[0] in lab.kprof("report", "--by", key, "--format", layout).stdout
        )


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--top", "2"], [SAXPY, FILL]),
        (["--sort", "name"], ["add", FILL, SAXPY, "zero"]),
        (["--sort", "launches", "--top", "9"], [SAXPY, FILL, "zero", "add"]),
        (["--filter", "SAX"], [SAXPY]),
        (["--filter", "at::native"], [FILL]),
        (["--filter", "_ZN2at"], [FILL]),
        (["--filter", "z?r*"], ["zero"]),
        (["--filter", "absent"], []),
        (["--filter", "a", "--sort", "name", "--top", "1"], ["add"]),
    ],
)
def test_selection_keeps_the_totals(lab, run, flags, expected):
    report = lab.report(*flags)
    assert symbols(report) == expected
    assert report["totals"] == run.totals


def test_sort_by_origin(lab):
    lab.run("kernels", "triton_poi_fused_add_0", 3, FILL, 2, "cupy_add__float32", 1)
    origins = [kernel["origin"] for kernel in lab.report("--sort", "origin")["kernels"]]
    assert len(set(origins)) == 3
    assert origins == sorted(origins)


def test_no_launches_is_said_plainly(lab):
    assert lab.run("kernels").totals["launches"] == 0
    assert "No kernel launches" in lab.kprof("report").stdout


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_table_fits_the_terminal_and_no_two_rows_are_alike(lab, columns):
    stem = "long_" * 30
    lab.run("kernels", f"{stem}one_{stem}", 777, f"{stem}two_{stem}", 777, "short", 777)
    rows = [line for line in on_terminal(lab, columns, "report") if "777" in line.split()]
    assert len(set(rows)) == len(rows) == 3
    assert max(map(len, rows)) <= columns


def test_overloads_get_labels_of_their_own(lab):
    run = lab.run("kernels", "_Z4workPf", 1, "_Z4workPd", 1, "_ZN1a4workEPf", 1, "work", 1)
    assert len({kernel["label"] for kernel in run.kernels.values()}) == 4


def test_odd_names(lab):
    names = [
        'say "a, b"',
        "back\\slash",
        "tab\there",
        "\x1b[2Jclear",
        "ядро",
        "_Znot_mangled",
        "%s%n",
        "f",
        "x" * 100_000,
    ]
    run = lab.run("kernels", *(word for name in names for word in (name, 1)))
    assert run.launches == run.executed == dict.fromkeys(names, 1)
    assert run.kernels["f"]["name"] == "f"
    rows = csv.DictReader(io.StringIO(lab.kprof("report", "--format", "csv").stdout))
    escapes = {ord("\t"): r"\x09", ord("\x1b"): r"\x1b"}
    assert {row["symbol"] for row in rows} == {name.translate(escapes) for name in names}
    assert "\x1b" not in lab.kprof("report").stdout


def test_names_that_are_not_utf8_stay_apart(lab):
    run = lab.run("kernels", b"bad\xff", 1, b"bad\xfe", 2)
    assert [kernel["launches"] for kernel in run.report["kernels"]] == [2, 1]


def test_name_command(lab):
    assert lab.kprof("name", SAXPY, "plain").stdout == "saxpy\nplain\n"
    assert lab.kprof("name", stdin=f"{SAXPY}\nplain\n").stdout == "saxpy\nplain\n"
    assert lab.kprof("name", "--full", SAXPY).stdout == "saxpy(int, float, float*, float*)\n"


@pytest.mark.parametrize(
    "flags",
    [
        ["--format", "xml"],
        ["--by", "colour"],
        ["--sort", "size"],
        ["--top", "many"],
        ["--top", "-1"],
        ["--nonsense"],
    ],
)
def test_wrong_flag(lab, run, flags):
    output = lab.kprof("report", *flags, status=2)
    assert flags[-1] in output.stderr
    assert output.stdout == ""


def test_wrong_command(lab):
    assert "frobnicate" in lab.kprof("frobnicate", status=2).stderr


def test_no_run_to_report(lab):
    assert "kprof-out" in lab.kprof("report", status=2).stderr


@pytest.mark.parametrize("path", ["missing", "empty_folder", "empty.kprof", "text.kprof"])
def test_unreadable_input_is_named(lab, path):
    (lab.folder / "empty_folder").mkdir()
    (lab.folder / "empty.kprof").touch()
    (lab.folder / "text.kprof").write_text(1000 * "not a trace\n")
    output = lab.kprof("report", path, status=2)
    assert path in output.stderr
    assert output.stdout == ""


def test_truncated_trace_is_not_passed_off_as_exact(lab, run):
    used = run.traces[0].read_bytes().rstrip(b"\0")
    run.traces[0].write_bytes(used[: len(used) // 2])
    with lab.start(lab.command, "report", "--format", "json", preload=[]) as process:
        stdout, stderr = process.communicate()
    assert process.returncode == 2 or re.search(r'"exact": ?false', stdout), stderr


def test_damaged_traces_do_not_crash_the_reader(lab):
    whole = lab.run("runtime_13", "every_form").traces[0].read_bytes()
    in_use = [offset for offset, byte in enumerate(whole) if byte]
    chance = random.Random(1)
    for _ in range(60):
        damaged = bytearray(whole)
        for offset in chance.sample(in_use, 3):
            damaged[offset] = chance.randrange(256)
        (lab.folder / "damaged.kprof").write_bytes(damaged)
        with lab.start(lab.command, "report", "damaged.kprof", preload=[]) as process:
            _, stderr = process.communicate(timeout=60)
        assert process.returncode in (0, 2), stderr


@pytest.mark.parametrize(("locale", "shown"), [("C", r"k\xc3\xa9"), ("C.UTF-8", "k\u00e9")])
def test_a_table_escapes_what_the_locale_does_not_know(lab, locale, shown):
    trace = Trace()
    trace.cell(trace.kernel("k\u00e9\U000e0fff")[0], 1)
    table = lab.kprof("report", trace.save(lab.folder / "a.kprof"), LC_ALL=locale).stdout
    assert shown + r"\xf3\xa0\xbf\xbf " in table
