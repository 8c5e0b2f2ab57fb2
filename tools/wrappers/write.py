"""Writes the C sources of one library's wrappers, using the macros of hooks/wrapper.h."""

from dataclasses import dataclass, field
from pathlib import Path

from header import Function, Status

NOTICE = "/* Generated from the library's headers. */\n"
NO_CPLUSPLUS = "not wrapped: any that only C++ sees, as the headers could not be read as C++"


@dataclass
class HeaderGroup:
    """Headers that can be included together, and the functions that no earlier group has."""

    includes: str
    functions: list[Function] = field(default_factory=list)


@dataclass
class Library:
    name: str
    stem: str
    major: int | None = None
    groups: list[HeaderGroup] = field(default_factory=list)
    headers: set[Path] = field(default_factory=set)
    hooked: list[Function] = field(default_factory=list)
    behind_hooks: set[str] = field(default_factory=set)
    """The preload exports these, and its hooks call their wrappers."""
    unwrappable: list[Function] = field(default_factory=list)
    cplusplus_error: str | None = None

    @property
    def soname(self) -> str:
        return f"{self.stem}.so" + ("" if self.major is None else f".{self.major}")

    @property
    def symbol_version(self) -> str:
        """The soname, with "_" for each character that a symbol version cannot contain."""
        return "".join(each if each.isalnum() or each == "." else "_" for each in self.soname)

    @property
    def functions(self) -> list[Function]:
        """All wrapped functions, sorted by name, since the preload searches them in that order."""
        return sorted((f for group in self.groups for f in group.functions), key=lambda f: f.name)


def statuses_name(library: Library, group: HeaderGroup, status: Status) -> str:
    return f"kprof_statuses_{library.groups.index(group)}_{status.success}"


def statuses_source(name: str, status: Status) -> str:
    failures = [each for each in status.names if each != status.success] or [status.success]
    not_supported = (each for each in failures if "notsupported" in each.lower().replace("_", ""))
    rows = "".join(f'    {{{each}, "{each}"}},\n' for each in status.names)
    return f"WRAPPED_STATUSES({name}, {next(not_supported, failures[0])},\n{rows})\n"


def wrapper_source(number: int, function: Function) -> str:
    wrapper = f"kprof_wrapper_{number}"
    arguments = [f"a{each}" for each in range(function.parameter_count)]
    call = f"WRAPPED_REAL({number})({', '.join(arguments)})"
    values = arguments if function.returns_void else [*arguments, call]
    passes = "".join(f'    WRAPPED_PASSES("{function.name}", {each});\n' for each in values)
    if function.status:
        body = f"return WRAPPED_STATUS({call}, {function.status.success});"
    else:
        body = f"{call};" if function.returns_void else f"return {call};"
    check = f"#undef {function.name}\nWRAPPED_SIGNATURE({number}, {function.name});\n"
    return (
        f"{check if function.is_declared else ''}{function.declared_as(wrapper)}\n"
        f"{{\n{passes}    WRAPPED_CALL({number});\n    {body}\n}}\n"
    )


def group_source(library: Library, group: HeaderGroup) -> str:
    numbers = {function.name: number for number, function in enumerate(library.functions)}
    statuses = dict.fromkeys(each.status for each in group.functions if each.status)
    parts = [f'{NOTICE}{group.includes}#include "wrapper.h"\n\nWRAPPED_UNWINDING\n']
    parts += [statuses_source(statuses_name(library, group, each), each) for each in statuses]
    parts += [wrapper_source(numbers[each.name], each) for each in group.functions]
    return "\n".join(parts)


def table_source(library: Library) -> str:
    tables = {
        function.name: statuses_name(library, group, function.status)
        for group in library.groups
        for function in group.functions
        if function.status
    }
    lines = [NOTICE, '#include "wrapper.h"\n']
    lines += [
        f"extern const struct wrapped_statuses {each};" for each in sorted({*tables.values()})
    ]
    rows = []
    for number, function in enumerate(library.functions):
        lines.append(f"WRAPPED_FUNCTION({number})")
        if function.name not in library.behind_hooks:
            lines.append(
                f'WRAPPED_EXPORTS({number}, "{function.name}", "{library.symbol_version}")'
            )
        table = f"&{tables[function.name]}" if function.status else "0"
        rows.append(f'    WRAPPED_ROW({number}, "{function.name}", {table}),\n')
    left_out = " ".join(function.name for function in library.unwrappable)
    names = f'"{library.name}", "{library.stem}", "{library.soname}", "{left_out}"'
    lines.append(f"\nWRAPPED_LIBRARY({names},\n{''.join(rows)})")
    return "\n".join(lines) + "\n"


def version_script(library: Library) -> str:
    """hooks/exports.map says why KPROF comes first."""
    return f"KPROF {{ local: kprof_stub_*; }};\n{library.symbol_version} {{}};\n"


def manifest(library: Library) -> str:
    """Returns the text of NAME.txt. The preload and the command read its first line."""
    wrapped, hooked = len(library.functions), len(library.hooked)
    lines = [
        library.soname,
        f"{wrapped + hooked + len(library.unwrappable)} declared",
        f"{wrapped} wrapped",
        f"{hooked} hooked by the preload itself",
        *(f"not wrapped: {each.name} {each.why_unwrappable}" for each in library.unwrappable),
        *([] if library.cplusplus_error is None else [NO_CPLUSPLUS]),
    ]
    return "\n".join(lines) + "\n"
