"""Writes the man page and the shell completions of a built kprof into FOLDER.

Usage: generate.py KPROF MAN-TEMPLATE SETTINGS-HEADER FOLDER
"""

import sys
from pathlib import Path

import completions
import man_page
from options import output_of, read_commands


def generate(kprof: str, template: Path, settings: Path, folder: Path) -> None:
    commands = read_commands(kprof)
    (version,) = output_of(kprof, "--version")
    files = {
        "kprof.1": man_page.fill(template.read_text(), version, commands, settings.read_text()),
        "kprof": completions.bash(commands),
        "_kprof": completions.zsh(commands),
        "kprof.fish": completions.fish(commands),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    generate(sys.argv[1], *map(Path, sys.argv[2:]))
