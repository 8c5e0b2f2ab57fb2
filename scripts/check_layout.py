"""Checks the includes between rooms and modules, and the first comment of each source file.

    python3 scripts/check_layout.py [PATH...]   report only on these files and folders

Run it from the top of the checkout. A module is a .c file with the .h file of the same name.
"""

import graphlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

# From top to bottom. A file may include files of its own row and of the rows below it.
ROOMS = [
    ["tools/commands", "tools/frameworks"],
    ["tools/formats"],
    ["src/census/findings"],
    ["src/census/tables"],
    ["src/census/load"],
    ["hooks"],
    ["src/record/features.c"],
    [f"src/record/{name}" for name in ("cuda", "stacks", "ranges", "timing", "frameworks")],
    ["src/record/core"],
    ["src/linker"],
    ["src/run"],
    ["src/trace", "src/names"],
    ["src/base"],
    ["include"],
]
INCLUDE_FOLDERS = ["src", "tools", "hooks", "include"]
C_SUFFIXES = {".c", ".h", ".cc", ".cu", ".cuh", ".def"}
OTHER_SUFFIXES = {".py", ".pyi", ".sh", ".js", ".css"}

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">]+)', re.MULTILINE)
DIRECTIVES = re.compile(r"(#!.*\n|# shellcheck .*\n)*")
COMMENT = re.compile(r'/\*((?s:.*?))\*/|r?"""((?s:.*?))"""|((?://.*\n)+)|((?:#(?: .*)?\n)+)')
SENTENCE_END = re.compile(r"\.(\s|$)")
FEWEST_WORDS = 3


class Problem(NamedTuple):
    files: list[Path]
    text: str


def starts_with_sentence(source: str) -> bool:
    directives = DIRECTIVES.match(source)
    comment = COMMENT.match(source, directives.end() if directives else 0)
    if not comment:
        return False
    text = re.sub(r"(?m)^[ \t]*(//|#|\*)", "", "".join(comment.groups("")))
    paragraph = re.split(r"\n\s*\n", text.strip())[0]
    end = SENTENCE_END.search(paragraph)
    return end is not None and len(paragraph[: end.start()].split()) >= FEWEST_WORDS


def includes_of(file: Path, sources: dict[Path, str]) -> Iterator[Path]:
    """Leaves out system headers and generated ones."""
    for quote, name in INCLUDE.findall(sources[file]):
        folders = [str(file.parent), *INCLUDE_FOLDERS] if quote == '"' else ["src"]
        candidates = (Path(os.path.normpath(Path(folder, name))) for folder in folders)
        if found := next((path for path in candidates if path in sources), None):
            yield found


def row_of(file: Path) -> int | None:
    rows = (row for row, rooms in enumerate(ROOMS) if any(map(file.is_relative_to, rooms)))
    return next(rows, None)


def room_problems(includes: dict[Path, list[Path]]) -> Iterator[Problem]:
    for file, included in includes.items():
        if file.parts[0] not in INCLUDE_FOLDERS:
            continue
        row = row_of(file)
        if row is None:
            yield Problem([file], f"{file}: is in no room; move it, or add its folder to ROOMS")
            continue
        for other in included:
            other_row = row_of(other)
            if other_row is not None and other_row < row:
                yield Problem([file], f"{file}: includes {other}, which is in a room above it")


def circle_problems(includes: dict[Path, list[Path]]) -> Iterator[Problem]:
    # For each module: the modules that it includes, and a file in which it does so.
    graph: dict[Path, dict[Path, Path]] = {}
    for file, included in includes.items():
        module = file.with_suffix("")
        others = {other.with_suffix(""): file for other in included}
        others.pop(module, None)
        graph.setdefault(module, {}).update(others)
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
        files = [graph[module][other] for module, other in pairwise(circle)]
        yield Problem(files, "include circle: " + " -> ".join(map(str, [*files, circle[0]])))
        del graph[circle[-2]][circle[-1]]


def problems(sources: dict[Path, str]) -> Iterator[Problem]:
    includes = {
        file: list(includes_of(file, sources)) for file in sources if file.suffix in C_SUFFIXES
    }
    yield from room_problems(includes)
    yield from circle_problems(includes)
    for file, source in sources.items():
        if not starts_with_sentence(source):
            yield Problem([file], f"{file}: must start with a comment sentence that says its job")


def read_sources() -> dict[Path, str]:
    """Files that are not committed yet count too."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    files = sorted(filter(Path.is_file, map(Path, names.split("\0"))))
    texts = {file: file.read_text(errors="replace") for file in files}
    return {
        file: text
        for file, text in texts.items()
        if file.suffix in C_SUFFIXES | OTHER_SUFFIXES or text.startswith("#!")
    }


def main(paths: list[str]) -> int:
    lines = [
        problem.text
        for problem in problems(read_sources())
        if not paths or any(file.is_relative_to(path) for file in problem.files for path in paths)
    ]
    for line in lines:
        print(line)
    return 1 if lines else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
