"""kprof diff: its rows, formats and groups, and kernels across builds."""

import csv
import io
import re
import shutil
import subprocess

import pytest
from diff_lab import changes, diff, launching, record, refusal, save

ROWS = [
    ("more", "more", 10, 1210),
    ("gone", "gone", 30, 0),
    ("fresh", "new", 0, 5),
    ("fewer", "fewer", 9, 4),
]


@pytest.fixture
def pair(lab):
    old = "launching(same=7, fewer=9, gone=30, more=10)"
    new = "launching(same=7, fewer=4, fresh=5, more=1210)"
    return record(lab, old), record(lab, new)


def test_changes_come_largest_first(lab, pair):
    result = diff(lab, *pair)
    assert changes(result["kernels"]) == ROWS
    assert [row["change"] for row in result["kernels"]] == [1200, -30, 5, -5]
    assert (result["old"]["launches"], result["new"]["launches"]) == (56, 1226)
    assert (result["gate"], result["compiles"], result["exact"]) == (None, [], True)
    assert changes(diff(lab, *pair, "--top", 2)["kernels"]) == ROWS[:2]
    assert changes(diff(lab, *pair, "--filter", "f*")["kernels"]) == ROWS[2:]


def test_table(lab, pair):
    lines = lab.kprof("diff", *pair, "--top", 3).stdout.splitlines()
    assert lines[:2] == [
        "Launches: 56 to 1,226 (+1,170, +2089%)",
        "Kernels: 4 to 4, 1 new, 1 gone, 1 more, 1 fewer",
    ]
    assert [line.split()[:5] for line in lines[5:9]] == [
        ["CHANGE", "OLD", "NEW", "STATUS", "KERNEL"],
        ["+1,200", "10", "1,210", "more", "more"],
        ["-30", "30", "0", "gone", "gone"],
        ["+5", "0", "5", "new", "fresh"],
    ]
    assert lines[9] == "... and 1 more row; --top 0 shows all"


def test_markdown_and_csv(lab, pair):
    markdown = lab.kprof("diff", *pair, "--format=markdown").stdout
    assert "\n\n| CHANGE | OLD | NEW | STATUS | KERNEL | ORIGIN |\n| ---: |" in markdown
    assert "| +1,200 | 10 | 1,210 | more | `more` |" in markdown
    rows = list(csv.DictReader(io.StringIO(lab.kprof("diff", *pair, "--format=csv").stdout)))
    assert [(r["name"], r["status"], int(r["old"]), int(r["new"])) for r in rows] == ROWS
    assert [row["change"] for row in rows] == ["1200", "-30", "5", "-5"]


def test_names_stay_text(lab):
    old = launching(lab, a=1)
    new = record(lab, r"push('=1|<b>\x1b[2J'); go('a')")
    by_range = ["diff", old, new, "--by=range"]
    assert r"=1|<b>\x1b[2J" in lab.kprof(*by_range).stdout
    assert r"=1\|\<b\>\\x1b\[2J" in lab.kprof(*by_range, "--format=markdown").stdout
    assert "\"'=1|" in lab.kprof(*by_range, "--format=csv").stdout


def test_compiles_match_by_their_kernels(lab):
    old = record(lab, "compiled('kept', '/tmp/a1.cu'); compiled('lost'); compiled('twice')")
    new = record(
        lab,
        """
        compiled('kept', '/tmp/b2.cu'); compiled('twice'); compiled('twice'); compiled('twice')
        build('broken', output='ProgramLog', name='/tmp/x/bad.cu')
        """,
    )
    expected = [("twice", "more", 1, 3), ("bad.cu", "new", 0, 1), ("lost", "gone", 1, 0)]
    for sides in (old, new), (save(lab, "a.json", old), save(lab, "b.json", new)):
        rows = diff(lab, *sides)["compiles"]
        assert changes(rows) == expected
        assert {row["late"] for row in rows} == {None}
    assert re.search(r"COMPILE\n +\+2 +1 +3 +more +twice", lab.kprof("diff", old, new).stdout)
    assert (
        "| +2 | 1 | 3 | more | `twice` |" in lab.kprof("diff", old, new, "--format=markdown").stdout
    )
    assert "2,1,3,,more,twice,,,compile," in lab.kprof("diff", old, new, "--format=csv").stdout


def test_every_key_matches_between_runs(lab):
    body = """
        phase('main'); push('step'); go('a', 3); on_threads(lambda: go('b', 2))
        go('c', TIMES, made_by(driver.cuStreamCreate, 1)); pop()
    """.replace("TIMES", "int(os.environ['TIMES'])")
    old, again, new = (record(lab, body, TIMES=n, KPROF_STACKS="python") for n in (1, 1, 5))
    keys = re.search(r"expected (\S+)", refusal(lab, "diff", old, new, "--by=?"))[1].split("|")
    assert {"range", "process", "thread", "call"} < set(keys)
    for key in keys:
        assert diff(lab, old, again, "--by", key)["groups"] == [], key
        groups = diff(lab, old, new, "--by", key)["groups"]
        assert [(row["status"], row["change"]) for row in groups] == [("more", 4)], key
        saved = save(lab, "old.json", old, "--by", key)
        assert diff(lab, saved, new, "--by", key)["groups"] == groups, key


@pytest.mark.parametrize("key", ["process", "thread", "stream"])
def test_pids_are_no_change(lab, key):
    old, new = (lab.run("processes", "workers").folder for _ in range(2))
    assert diff(lab, old, new, "--by", key)["groups"] == []


def test_new_and_gone_kernels_have_their_lines(lab):
    call = "ok(driver.cuLaunchKernel(function(%r), 1, 1, 1, 32, 1, 1, 0, None, None, None))\n"
    sources = {"old": ["kept", "fused"], "new": ["kept", "erf", "mul", "mul"]}
    runs = []
    for name, kernels in sources.items():
        lines = [call % kernel for kernel in kernels] + [f"for _ in 1, 2: {call % kernels[-1]}"]
        (lab.folder / f"{name}.py").write_text("".join(lines))
        body = f"exec(compile(open('{name}.py').read(), '{name}.py', 'exec'))"
        runs.append(record(lab, body, KPROF_STACKS="python"))
    rows = diff(lab, *runs)["kernels"]
    lines = {"mul": "new.py:5", "fused": "old.py:3", "erf": "new.py:2"}
    assert {row["label"]: row["line"] for row in rows} == lines
    failure = lab.kprof("diff", *runs, "--fail-on=new-kernels", status=1).stderr
    assert "2 new kernels: mul (+4 at new.py:5); erf (+1 at new.py:2)\n" in failure


def anonymous(file, digest):
    name = f"_GLOBAL__N__{digest}_{len(file)}_{file}_{digest}"
    return f"_ZN{len(name)}{name}4stepEPf"


A1, A2, B, C = (
    anonymous(file, digit * 8)
    for file, digit in [("a_cu", "1"), ("a_cu", "2"), ("b_cu", "3"), ("c_cu", "4")]
)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({A1: 3}, {A2: 3}, []),
        ({A1: 3}, {A2: 5}, [("more", 3, 5)]),
        ({A1: 1, A2: 2}, {A1: 3}, []),
        ({A1: 3}, {B: 3}, []),
        ({A1: 3}, {A2: 3, B: 1}, [("new", 0, 1)]),
        ({A1: 3, B: 1}, {A2: 3, C: 2}, [("more", 1, 2)]),
        ({A1: 3, B: 1}, {A2: 1, B: 3}, [("more", 1, 3), ("fewer", 3, 1)]),
        ({"_Z1kPf": 2}, {"_Z1kPd": 1}, [("gone", 2, 0), ("new", 0, 1)]),
    ],
    ids=["hash", "grew", "add-up", "moved", "namesake", "one-moved", "traded", "overload"],
)
def test_kernels_across_builds(lab, old, new, expected):
    rows = changes(diff(lab, launching(lab, **old), launching(lab, **new))["kernels"])
    assert [row[1:] for row in rows] == expected
    assert len({row[0] for row in rows}) == len(rows)


SOURCE = """
#include <thrust/device_ptr.h>
#include <thrust/fill.h>
namespace { __global__ void unnamed(int *p) { *p = 1; } }
static __global__ void local(int *p) { *p = 2; }
void %s(int *p) {
    unnamed<<<1, 1>>>(p);
    local<<<1, 1>>>(p);
    thrust::fill_n(thrust::device_ptr<int>(p), 9, 1);
}
"""


@pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc on PATH")
def test_two_real_builds_share_no_symbol_and_every_kernel(lab):
    symbols = []
    for name, arch in ("one", "sm_80"), ("other", "sm_90"):
        source = lab.folder / f"{name}.cu"
        source.write_text(SOURCE % name)
        command = ["nvcc", "-rdc=true", f"-arch={arch}", "-ptx", "-o", "-", source]
        ptx = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        symbols.append(re.findall(r"\.entry (\w+)", ptx))
    assert len(symbols[0]) >= 3
    assert not set(symbols[0]) & set(symbols[1])
    result = diff(lab, *(launching(lab, **dict.fromkeys(each, 1)) for each in symbols))
    assert (result["kernels"], result["new"]["kernels"]) == ([], len(symbols[0]))


def test_one_run_on_both_sides_is_pointed_out(lab, pair):
    assert "OLD and NEW come from the same run." in diff(lab, pair[0], pair[0])["notes"]
    assert "OLD and NEW come from the same run." not in diff(lab, *pair)["notes"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "expected two runs"),
        (["a", "b", "c"], "and got 3"),
        (["missing", "."], "missing: No such file"),
        ([".", "."], "holds no *.kprof trace"),
        (["a", "b", "--sort=name"], "unrecognized option"),
        (["a", "b", "--phase="], "--phase: expected a name"),
        (["a", "b", "--range=x", "--range=y"], "--range may be given once"),
    ],
)
def test_wrong_calls(lab, arguments, message):
    assert message in refusal(lab, "diff", *arguments)
