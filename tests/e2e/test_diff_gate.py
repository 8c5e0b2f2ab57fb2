"""kprof diff --fail-on: 0 when no rule trips, 1 when one does, 2 when it cannot tell."""

import subprocess

import pytest
from diff_lab import diff, edited, launching, record, refusal, save, serving

KILL = "; os.kill(os.getpid(), 9)"


def gate(lab, old, new, rules, *options, status):
    return lab.kprof("diff", old, new, "--fail-on", rules, *options, status=status).stderr


@pytest.mark.parametrize(
    ("old", "new", "percent", "status"),
    [
        (100, 102, "2", 0),
        (100, 103, "2", 1),
        (100, 107, "7", 0),  # 100 * 0.07 is over 7 in floating point, and 1000 * 1.001 under 1001
        (1000, 1001, "0.1", 0),
        (1000, 1001, "0.099999", 1),
        (1000, 1005, ".5", 0),
        (100, 100, "0", 0),
        (100, 101, "0", 1),
        (100, 1, "0", 0),
        (0, 0, "0", 0),
        (0, 1, "999999999", 1),
    ],
)
def test_launches_may_grow_by_exactly_the_limit(lab, old, new, percent, status):
    sides = launching(lab, a=old), launching(lab, a=new)
    said = gate(lab, *sides, f"launches={percent}%", status=status)
    assert (f"Failed launches={percent}%: launches went from" in said) == bool(status)


def test_each_rule_is_named_in_every_format(lab):
    old = record(lab, "launching(a=100, lost=1); phase('steady')")
    new = record(lab, "launching(a=110, fresh=2); phase('steady')")
    call = ["diff", old, new, "--fail-on", "new-kernels, launches=2%", "--fail-on=late-compiles"]
    failures = [
        "Failed new-kernels: 1 new kernel: fresh (+2)",
        "Failed launches=2%: launches went from 101 to 112 (+11, +10.89%): a (+10); fresh (+2)",
    ]
    said = {}
    for form in "table", "markdown", "csv", "json":
        # What is shown does not change what is judged.
        result = lab.kprof(*call, "--format", form, "--top=1", "--filter=lost", status=1)
        assert [line[7:] for line in result.stderr.splitlines() if "kprof:" in line] == failures
        said[form] = result.stdout.splitlines()
    lines = [*failures, "Passed late-compiles: 0 late compiles"]
    assert said["table"][-3:] == lines
    assert said["markdown"][-3:] == [f"- {line}" for line in lines]
    verdict = diff(lab, *call[1:], status=1)["gate"]
    assert verdict["verdict"] == "failed"
    assert [(rule["rule"], rule["verdict"]) for rule in verdict["rules"]] == [
        ("new-kernels", "failed"),
        ("launches=2%", "failed"),
        ("late-compiles", "passed"),
    ]
    together = lab.kprof(*call, status=1, popen={"stderr": subprocess.STDOUT}).stdout
    assert together.count(failures[0]) == 1


def test_only_what_is_named_fails(lab):
    old, new = launching(lab, a=5, b=5), launching(lab, a=50)
    assert gate(lab, old, new, "new-kernels", status=0) == ""
    assert gate(lab, new, old, "launches=0%", status=0) == ""
    many = launching(lab, **{f"k{number}": 1 for number in range(13)})
    assert "k9 (+1); and 3 more\n" in gate(lab, old, many, "new-kernels", status=1)


@pytest.mark.parametrize(
    "rules",
    [
        *("", "kernels", "new-kernels,", "new-kernels=1", "launches", "launches=1%,launches=2%"),
        *(f"launches={text}" for text in ("2", "%", ".%", "-1%", "1e3%", "nan%", "2,5%", "2%%")),
        *("launches=0.0000001%", "launches=99999999999999999999%"),
    ],
)
def test_bad_rules(lab, rules):
    assert "--fail-on" in refusal(lab, "diff", "a", "b", "--fail-on", rules)


@pytest.mark.parametrize("saved", [False, True])
def test_late_compiles(lab, saved):
    def side(body):
        run = record(lab, body)
        return save(lab, f"{run.name}.json", run) if saved else run

    undefined, late = side("compiled('a')"), side("phase('steady'); compiled('a')")
    early, none = side("compiled('a'); phase('steady')"), side("go('a'); phase('steady')")
    for old in early, late:
        assert "1 late compile: a (1)" in gate(lab, old, late, "late-compiles", status=1)
    for new in early, none:
        gate(lab, late, new, "late-compiles", status=0)
    for new in undefined, side("go('fresh')"):
        said = gate(lab, late, new, "new-kernels,late-compiles", "--allow-incomplete", status=2)
        assert "nothing defines late in NEW" in said
    gate(lab, early, undefined, "late-compiles", "--after=1h", status=0)
    gate(lab, early, undefined, "late-compiles", "--after=0s", status=1)
    assert diff(lab, late, late)["compiles"][0]["late"] == 1


def test_late_links_and_loads_are_pointed_out(lab):
    def notes(side, *options):
        said = diff(lab, side, side, "--fail-on=late-compiles", *options)["notes"]
        return " ".join(note for note in said if "late-compiles" in note)

    more = "link([('ptx', ptx('{0}'))]); go('{0}')".format
    with serving(lab) as server:
        server.do(f"{more('early')}; phase('steady'); go('early')")
        assert notes(server.folder, "--allow-incomplete") == ""
        server.do(more("a"))
        warm = save(lab, "warm.json", server.folder)
        server.do(f"{more('b')}; go('c')")
    whole, since = notes(server.folder), notes(server.folder, "--since", warm)
    assert "2 links were late" in whole
    assert "3 late loads had no NVRTC compile" in whole
    assert "1 link was late" in since
    assert "2 late loads had no NVRTC compile" in since
    assert "does not say which links and loads" in notes(save(lab, "it.json", server.folder))


@pytest.mark.parametrize("saved", [False, True])
def test_a_run_that_was_cut_short_never_passes(lab, saved):
    whole, small = launching(lab, a=9), launching(lab, a=1)
    cut = record(lab, "go('a', 5)" + KILL, status=-9)
    cut = save(lab, "cut.json", cut) if saved else cut
    for rule in "launches=0%", "new-kernels":
        assert "NEW was cut short" in gate(lab, whole, cut, rule, status=2)
        assert "OLD was cut short" in gate(lab, cut, small, rule, status=2)
    # More than OLD is certain whatever NEW lost, but not the other way round.
    gate(lab, small, cut, "launches=0%", status=1)
    gate(lab, cut, whole, "launches=0%", status=2)
    gate(lab, cut, whole, "launches=0%", "--allow-incomplete", status=1)
    for options in [], ["--fail-on=launches=0%", "--allow-incomplete"]:
        assert "NEW: 1 process was cut short" in lab.kprof("diff", whole, cut, *options).stdout


@pytest.mark.parametrize("saved", [False, True])
def test_a_folder_that_was_used_twice_is_not_judged_against_one_run(lab, saved):
    for _ in range(2):
        twice = record(lab, "go('a', 4)", KPROF_OUT="twice")
    twice = save(lab, "twice.json", twice) if saved else twice
    once = launching(lab, a=6)
    assert "OLD adds up more runs" in gate(lab, twice, once, "launches=2%", status=2)
    assert "NEW adds up more runs" in gate(lab, once, twice, "launches=2%", status=2)
    gate(lab, once, twice, "launches=2%", "--allow-incomplete", status=1)
    gate(lab, twice, once, "new-kernels", status=0)
    gate(lab, twice, twice, "launches=0%", status=0)


def test_a_running_program_never_passes(lab):
    old = launching(lab, a=9)
    with serving(lab) as server:
        server.do("go('a')")
        assert "NEW is still running" in gate(lab, old, server.folder, "launches=0%", status=2)
    gate(lab, old, server.folder, "launches=0%", status=0)


def test_inexact_and_damaged_runs_never_pass(lab):
    conditional = lab.run("graphs", "conditional").folder
    assert "is not exact" in gate(lab, conditional, conditional, "new-kernels", status=2)
    gate(lab, conditional, conditional, "new-kernels", "--allow-incomplete", status=0)

    old, new = launching(lab, a=1), launching(lab, a=1)
    unsure = edited(save(lab, "new.json", new), processes=[{"ended": "unknown"}])
    assert "NEW may have been cut short" in gate(lab, old, unsure, "new-kernels", status=2)
    (new / "other.kprof").write_bytes(b"")
    assert "NEW is not exact" in gate(lab, old, new, "new-kernels", status=2)
    (trace,) = old.iterdir()
    trace.write_bytes(trace.read_bytes()[:1000])
    gate(lab, old, old, "new-kernels", status=2)


@pytest.mark.parametrize("scope", ["--phase=stead?", "--range=step", "--range=train/*"])
def test_a_scope_keeps_warm_up_out(lab, scope):
    body = "go('tune%d', %d); phase('steady'); push('train'); push('step'); go('a', %d)"
    old, same, more = (record(lab, body % each) for each in [(1, 5, 9), (2, 70, 9), (1, 1, 10)])
    rules = "new-kernels,launches=0%"
    gate(lab, old, same, rules, status=1)
    gate(lab, old, more, rules, status=0)
    for side in old, save(lab, "old.json", old, scope):
        gate(lab, side, same, rules, scope, status=0)
        gate(lab, side, more, rules, scope, status=1)


@pytest.mark.parametrize("kind", ["phase", "range"])
def test_a_scope_that_matches_nothing_never_passes(lab, kind):
    named, plain = record(lab, "phase('x'); push('x'); go('a')"), launching(lab, a=1)
    scope = f"--{kind}=x"
    for empty in plain, save(lab, "plain.json", plain, scope):
        for rules in "new-kernels", "launches=5%", "late-compiles":
            options = rules, scope, "--allow-incomplete", "--after=1h"
            said = gate(lab, named, empty, *options, status=2)
            assert f"NEW has no launches in the {kind} 'x'" in said
            assert "OLD has no launches" in gate(lab, empty, named, *options, status=2)


def test_other_commands_take_a_scope(lab):
    run = record(lab, "compiled('early'); phase('steady'); compiled('later')")
    for command in ["report", run], ["jit", run], ["export", "--to=folded", run]:
        said = lab.kprof(*command, "--phase=steady").stdout
        assert ("later" in said, "early" in said) == (True, False), command
    said = lab.kprof("run", "--range=none", "--", "kernels", "a", 1).stderr
    assert "Nothing happened in the range 'none'" in said
