"""Fills the man page's template with the subcommands and the variables."""

import re

from options import Command, Option


def roff(text: str) -> str:
    escapes = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga"}
    return r"\&" + "".join(escapes.get(character, character) for character in text)


def item(names: list[str], value: str | None, text: str) -> str:
    tag = ", ".join(rf"\fB{roff(name)}\fR" for name in names)
    return f".TP\n{tag}" + (rf"=\fI{roff(value)}\fR" if value else "") + f"\n{roff(text)}"


def section(command: Command) -> str:
    usage = f"kprof {command.name} {'[OPTION...] ' * bool(command.options)}{command.operands}"
    lines = [f".SS {roff(usage.strip())}"]
    # Indented text is already formatted, so roff must not fill it.
    for text in command.paragraphs or [command.summary]:
        lines += [".nf", roff(text), ".fi"] if text.startswith(" ") else [".PP", roff(text)]
    lines += [item(option.spellings, option.argument, option.text) for option in command.options]
    return "\n".join(lines)


def variable(name: str, option: Option) -> str:
    value = option.argument or ("0" if option.long.startswith("no-") else "1")
    return item([f"KPROF_{name}"], value, option.text)


def fill(template: str, version: str, commands: list[Command], settings: str) -> str:
    (run,) = (command for command in commands if command.name == "run")
    flags = {option.long: option for option in run.options}
    rows = re.findall(r'X\(([A-Z_]+), "([\w-]+)"', settings)
    parts = {
        "VERSION": version,
        "COMMANDS": "\n".join(map(section, commands)),
        "VARIABLES": "\n".join(variable(name, flags[flag]) for name, flag in rows),
    }
    return re.sub(r"@(\w+)@", lambda mark: parts[mark[1]], template)
