"""Checks that nsys shows the program's own ranges as kprof counted them, with kprof's inside."""

import json
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from gpu import machine

HEADER = ["Capture", "The program's ranges", "Launch ranges", "Inside the program's", "Faults"]
EVENTS = """
    SELECT globalTid, start, end, coalesce(text, value), domainId FROM NVTX_EVENTS
    LEFT JOIN StringIds ON textId = id WHERE eventType = 59 ORDER BY globalTid, start, end DESC
"""
OUR_DOMAIN = "SELECT domainId FROM NVTX_EVENTS WHERE eventType = 75 AND text = 'kprof'"


def describe(capture: Path, run_folder: Path) -> None:
    report = machine.kprof("report", "--format=json", "--by=range", run_folder)
    (capture / "kprof.json").write_text(report)


def seen_by_nsys(capture: Path) -> tuple[Counter, Counter]:
    """By the path of the program's ranges: their instances, and kprof's ranges directly inside."""
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "nsys.sqlite")
        profile = machine.nsys_report(capture, Path(folder))
        machine.run(machine.NSYS, "export", "-t", "sqlite", "-o", database, profile)
        with closing(sqlite3.connect(database)) as connection:
            (ours,) = connection.execute(OUR_DOMAIN).fetchone()
            events = connection.execute(EVENTS).fetchall()

    instances, launches, around = Counter(), Counter(), []
    for thread, start, end, name, domain in events:
        around = [each for each in around if each[0] == thread and each[1] > start]
        if domain == 0:
            around.append((thread, end, name))
        path = "/".join(each[2] for each in around) or "(no range)"
        if domain == 0:
            instances[path] += 1
        elif domain == ours and not name.startswith(("load ", "compile ")):
            launches[path] += 1
    return instances, launches


def check(capture: Path) -> tuple[list, list[str]]:
    """Gives the capture's row of the table, and what is wrong with it."""
    groups = json.loads((capture / "kprof.json").read_text())["groups"]
    instances, launches = seen_by_nsys(capture)
    faults = [] if instances and launches else ["nsys saw no ranges"]
    for field, found in ("instances", instances), ("launches", launches):
        wanted = Counter({group["key"]: group[field] or 0 for group in groups})
        faults += [
            f"{found[path]} {field}, not {wanted[path]}: {path}"
            for path in sorted(wanted | found)
            if found[path] != wanted[path]
        ]
    inside = launches.total() - launches["(no range)"]
    return [capture.name, instances.total(), launches.total(), inside, len(faults)], faults
