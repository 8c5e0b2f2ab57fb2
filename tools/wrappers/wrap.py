"""Generates a wrapper for every function in a C library's headers, for `kprof run --calls`."""

import argparse
import os
import sys
from pathlib import Path

import cplusplus
import header
import write

NO_MAJOR = "-"


def includes_of(group: str) -> str:
    """Returns the #includes of a group. Only the first must exist, as releases vary."""
    words = group.split(",")
    first, *others = (word for word in words if not word.startswith("-D"))
    lines = [f"#define {word[2:].replace('=', ' ', 1)}" for word in words if word.startswith("-D")]
    lines.append(f"#include <{first}>")
    lines += [f"#if __has_include(<{each}>)\n#include <{each}>\n#endif" for each in others]
    return "\n".join(lines) + "\n"


def hooked_names(compiler: list[str], table: Path, rows: str) -> set[str]:
    source = f'#include "{table}"\n#define X(name, ...) #name,\nchar *all[] = {{{rows}(X)}};'
    names = header.initialiser(header.parse(compiler, source), "all")
    return {name.value.strip('"') for name in names.exprs}


def read_library(options: argparse.Namespace) -> write.Library:
    library = write.Library(options.name, options.stem)
    table = options.hooks.resolve()
    library.behind_hooks = hooked_names(options.compiler, table, "WRAPPED_HOOKS")
    hooked = hooked_names(options.compiler, table, "ALL_HOOKS") - library.behind_hooks
    named = {Path(word).name for group in options.groups for word in group.split(",")}

    def is_own(file: Path) -> bool:
        return file.name in named or file.name.startswith(options.stem.removeprefix("lib"))

    seen = set()
    for text in options.groups:
        group = write.HeaderGroup(includes_of(text))
        reads_major = not library.groups and options.major != NO_MAJOR
        major_source = f"int kprof_major = {options.major};" if reads_major else ""
        nodes = header.parse(options.compiler, group.includes + major_source)
        if reads_major:
            library.major = header.whole_number(header.initialiser(nodes, "kprof_major"))
        library.groups.append(group)
        unit = header.Unit(nodes)
        try:
            for_cplusplus = [*cplusplus.functions(options.compiler, group.includes, unit, is_own)]
        except header.HeaderError as error:
            for_cplusplus = []
            library.cplusplus_error = str(error)
        for function in [*unit.functions(), *for_cplusplus]:
            if function.name in seen or not is_own(function.file):
                continue
            seen.add(function.name)
            library.headers.add(function.file)
            if function.name in hooked:
                library.hooked.append(function)
            elif function.why_unwrappable:
                library.unwrappable.append(function)
            else:
                group.functions.append(function)
    if not library.functions:
        raise header.HeaderError(f"{' '.join(options.groups)}: no function to wrap")
    return library


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the folder to write into")
    parser.add_argument("--hooks", type=Path, required=True, help="the preload's table of hooks")
    parser.add_argument("--depfile", type=Path, help="where to list the headers, for Make or Ninja")
    parser.add_argument("name", help="the library's name for --calls")
    parser.add_argument("stem", help="the library's file name before .so")
    parser.add_argument("major", help=f"a C expression for its major version, or {NO_MAJOR}")
    parser.add_argument("groups", nargs="+", metavar="HEADERS", help="comma-separated headers")
    parser.add_argument("--compiler", nargs=argparse.REMAINDER, default=["cc"])
    options = parser.parse_args()
    try:
        library = read_library(options)
    except header.HeaderError as error:
        sys.exit(f"wrappers for {options.name}: {error}")

    files = {
        "_table.c": write.table_source(library),
        ".map": write.version_script(library),
        ".txt": write.manifest(library),
    }
    for number, group in enumerate(library.groups):
        files[f"_{number}.c"] = write.group_source(library, group)
    for suffix, text in files.items():
        (options.out / f"{library.name}{suffix}").write_bytes(os.fsencode(text))
    if options.depfile:
        target, *headers = (
            str(path).replace(" ", "\\ ")
            for path in (options.out / f"{library.name}.txt", *sorted(library.headers))
        )
        options.depfile.write_bytes(os.fsencode(f"{target}: {' '.join(headers)}\n"))
    for function in library.unwrappable:
        print(f"{library.name}: {function.name} {function.why_unwrappable}, and is not wrapped")
    if library.cplusplus_error is not None:
        print(f"{library.name}: {write.NO_CPLUSPLUS}:\n{library.cplusplus_error}", file=sys.stderr)


if __name__ == "__main__":
    main()
