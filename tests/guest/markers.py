"""Finds the comments `/* guard: NAME */` in the C sources, and edits the code that follows one.

An edit goes by C's brackets and punctuation, so the code may be moved, renamed and wrapped again.
In its new text, `OLD` stands for the code that it replaces.
"""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MARKER = re.compile(r"/\* guard: ([\w-]+) \*/")
TOKEN = re.compile(
    r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|&&|\|\||[=!<>]=|\w+|\S""", re.S
)


def find_markers():
    """Maps each name to its places: the file, and the offset just after the comment."""
    places = defaultdict(list)
    for path in sorted([*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("hooks/**/*.[ch]")]):
        for marker in MARKER.finditer(path.read_text()):
            places[marker[1]].append((path.relative_to(ROOT), marker.end()))
    return dict(places)


def next_token(text, start, wanted):
    """The first wanted token outside brackets, or else the bracket that closes around `start`."""
    depth = 0
    for token in TOKEN.finditer(text, start):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth < 0 or (depth == 0 and token[0] in wanted):
            return token
    raise ValueError("the code after the marker has no end")


def replace(text, start, end, new):
    return f"{text[:start]} {new.replace('OLD', text[start:end])} {text[end:]}"


def insert(code):
    """Puts the code at the marker."""
    return lambda text, at: replace(text, at, at, code)


def statement(new):
    """Replaces the next statement, up to its semicolon."""
    return lambda text, at: replace(text, at, next_token(text, at, {";"}).end(), new)


def value(new):
    """Replaces what the next statement tests with `if`, returns or assigns."""

    def edit(text, at):
        first = next_token(text, at, {"if", "return", "=", ";"})
        assert first[0] in ("if", "return", "="), "the statement after the marker has no value"
        start = text.index("(", first.end()) + 1 if first[0] == "if" else first.end()
        return replace(text, start, next_token(text, start, {";"}).start(), new)

    return edit


def operand(new):
    """Replaces the argument, or the part of a condition, that the marker stands before."""
    ends = {"&&", "||", "?", ":", ",", ";"}
    return lambda text, at: replace(text, at, next_token(text, at, ends).start(), new)


def edited(name, edit):
    """The file that holds the marker, and its text after the edit."""
    places = find_markers().get(name, [])
    assert len(places) == 1, f"/* guard: {name} */ must stand once, but is in {places}"
    ((path, at),) = places
    return path, edit((ROOT / path).read_text(), at)
