"""Queries Perfetto's own trace processor, in the protocol of its trace_processor.proto."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "kprof/perfetto"
APPEND, FINALIZE, QUERY = 1, 2, 3
NULL, INTEGER, TEXT = 1, 2, 4
COMPLAINTS = "SELECT name, value FROM stats WHERE value AND severity != 'info'"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def take_varint(stream, first):
    number, shift = first & 127, 7
    while first & 128:
        first = next(stream)
        number, shift = number | (first & 127) << shift, shift + 7
    return number


def values(message, wanted):
    """Returns the values of one field."""
    stream = iter(message)
    for first in stream:
        tag = take_varint(stream, first)
        value = take_varint(stream, next(stream))
        if tag & 7 == 2:
            value = bytes(next(stream) for _ in range(value))
        if tag >> 3 == wanted:
            yield value


def cells(batch):
    stream = iter(b"".join(values(batch, 2)))
    texts = iter(b"".join(values(batch, 5)).split(b"\0"))
    for kind in b"".join(values(batch, 1)):
        assert kind in (NULL, INTEGER, TEXT)
        if kind == INTEGER:
            yield (take_varint(stream, next(stream)) + 2**63) % 2**64 - 2**63
        else:
            yield next(texts).decode() if kind == TEXT else None


def query(path, *statements):
    """Returns each statement's rows. Fails if Perfetto dropped data or reported an error."""
    if not FOLDER.exists() or not shutil.which("node"):
        pytest.skip("no trace processor: scripts/setup fetches one")
    requests = [field(2, APPEND) + field(101, path.read_bytes()), field(2, FINALIZE)]
    for sql in [COMPLAINTS, *statements]:
        requests.append(field(2, QUERY) + field(103, field(1, sql.encode())))
    done = subprocess.run(
        ["node", Path(__file__).with_suffix(".js"), FOLDER],
        input=b"".join(field(1, field(1, i) + request) for i, request in enumerate(requests)),
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-2000:]

    tables, flat, width = [], [], 0
    for reply in values(done.stdout, 1):
        assert not [error for result in values(reply, 201) for error in values(result, 2)]
        for result in values(reply, 203):
            assert not list(values(result, 2))
            width = len(list(values(result, 1))) or width
            for batch in values(result, 3):
                flat += cells(batch)
                if any(values(batch, 6)):
                    tables.append([tuple(flat[i : i + width]) for i in range(0, len(flat), width)])
                    flat = []
    assert tables[0] == []
    return tables[1:]
