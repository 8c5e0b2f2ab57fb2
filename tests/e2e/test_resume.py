"""Recording resumes after descriptors or disk space ran out for a moment."""

import pytest
from export_lab import events_of
from guest_lab import in_namespace


def lacking(lab, resource, scenario="lacks", **options):
    """Runs on a file system of 2 MiB that only this run sees, and keeps a copy in "kept"."""
    (lab.folder / "out").mkdir()
    script = f"""mount -t tmpfs -o size=2m none out || exit
        endless {scenario} {resource} && cp -r out kept"""
    quietly = {"KPROF_OUT": "out", "KPROF_QUIET": 1}
    return lab.run(*in_namespace("--mount"), "sh", "-c", script, **quietly, **options)


@pytest.mark.parametrize("resource", ["disk", "descriptors"])
def test_new_kernels_get_their_names_again(lab, resource):
    run = lacking(lab, resource, KPROF_TIMELINE=1)
    (message,) = run.stderr.splitlines()
    assert "until it can grow again" in message
    assert run.launches.items() >= {"before": 11, "during": 100, "after": 7}.items()
    assert run.totals["launches"] == sum(run.executed.values())
    assert not run.report["exact"]
    assert [event.name for event in events_of(run)][-107:] == 100 * ["during"] + 7 * ["after"]
