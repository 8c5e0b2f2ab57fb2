"""Finds a line of a test program by the comment at its end."""

import re
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "programs"


def line_of(name, comment):
    """Returns a place such as "callers.c:41"."""
    lines = (SOURCES / name).read_text().splitlines()
    ending = re.compile(rf"(/\* {comment} \*/|// {comment})$")
    (number,) = (number for number, line in enumerate(lines, 1) if ending.search(line))
    return f"{name}:{number}"
