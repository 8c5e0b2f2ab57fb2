"""Reads the subcommands and their options out of the command's --help."""

import os
import re
import subprocess
from dataclasses import dataclass

# These wide margins make argp print each option and its text on one line.
HELP_FORMAT = "rmargin=2000,opt-doc-col=100,no-dup-args-note"
OPTION = re.compile(r" +(?:-(\S), )?--([\w-]+)(?:=(\S+))?(?: +(.*))?")
FOLDERS, FILES = ("DIR",), ("FILE", "RUN", "OLD", "NEW", "SAVED.json")


@dataclass(frozen=True)
class Option:
    short: str | None
    long: str
    argument: str | None
    text: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.short}"] * bool(self.short) + [f"--{self.long}"]

    @property
    def choices(self) -> list[str]:
        """The valid values, read from an argument "a|b" or from the help text.

        The text may say "one of a, b", "any of a,b" or "a, or b".
        """
        if self.argument and "|" in self.argument:
            return self.argument.split("|")
        text = re.sub(r" \([^)]*\)", "", self.text)
        if pair := re.match(r"([a-z]+), or ([a-z]+)\b", text):
            return list(pair.groups())
        listed = re.search(r"\b(?:[Oo]ne|any) of:? ([^;.]*)", text)
        words = re.split(r"[, ]+", listed[1]) if listed else []
        return [word for word in words if re.fullmatch(r"[\w-]+", word)]

    @property
    def takes_folder(self) -> bool:
        return self.argument in FOLDERS

    @property
    def takes_file(self) -> bool:
        return self.argument in FILES


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    operands: str
    paragraphs: list[str]
    options: list[Option]

    @property
    def takes_program(self) -> bool:
        return "PROGRAM" in self.operands

    @property
    def takes_files(self) -> bool:
        return any(word in FILES for word in re.findall(r"\w+", self.operands))


def output_of(kprof: str, *arguments: str) -> list[str]:
    environment = os.environ | {"ARGP_HELP_FMT": HELP_FORMAT, "LC_ALL": "C"}
    answer = subprocess.run([kprof, *arguments], env=environment, stdout=subprocess.PIPE)
    return answer.stdout.decode().splitlines()


def read_command(kprof: str, name: str, summary: str) -> Command:
    usage, *lines = output_of(kprof, name, "--help") or [""]
    paragraphs, options = [], []
    for line in lines:
        if option := OPTION.fullmatch(line):
            if option[2] not in ("help", "usage"):
                options.append(Option(option[1], option[2], option[3], option[4] or ""))
        elif line.strip() and not re.fullmatch(r" \S.*:", line):  # not a group's heading
            paragraphs.append(line)
    return Command(name, summary, usage.partition("[OPTION...]")[2].strip(), paragraphs, options)


def read_commands(kprof: str) -> list[Command]:
    rows = (re.fullmatch(r"  (\w+) +(.*)", line) for line in output_of(kprof, "--help"))
    return [read_command(kprof, row[1], row[2]) for row in rows if row]
