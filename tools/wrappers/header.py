"""Reads C headers, with the compiler's preprocessor and pycparser."""

import copy
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pycparser import c_ast, c_generator, c_parser  # type: ignore[import-not-found]

Node = Any  # pycparser has no types
SUCCESS_ENDINGS = ("success", "_ok", "no_error")

# These macros hide the GNU C that pycparser does not know. They cannot cause a wrong wrapper,
# since the wrappers are compiled against the original header, which checks each signature.
PLAIN_C = """
#define __attribute__(...)
#define __attribute(...)
#define __asm__(...)
#define __asm(...)
#define __extension__
#define __inline inline
#define __inline__ inline
#define __restrict
#define __restrict__
#define __signed__ signed
#define __const const
#define __complex__ _Complex
#define __thread
#define __volatile__ volatile
#define __typeof__(...) int
#define _Static_assert(...)
#define _Alignas(...)
#ifndef __clang__
#define _Float32 float
#define _Float64 double
#define _Float128 double
#define _Float32x double
#define _Float64x double
#endif
#define _Float16 float
typedef int __builtin_va_list, __int128_t, __uint128_t, __float128, __fp16, __bf16;
"""


class HeaderError(Exception):
    pass


@dataclass(frozen=True)
class Status:
    """An enum of return codes, such as cublasStatus_t."""

    success: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class Function:
    name: str
    file: Path
    why_unwrappable: str | None  # None if a wrapper can forward its arguments
    declaration: Node = None  # a FuncDecl
    status: Status | None = None
    returns_void: bool = False
    parameter_count: int = 0
    is_declared: bool = True  # False if only a C++ compiler sees the declaration

    def declared_as(self, name: str) -> str:
        """Returns its declaration under another name, with the parameters a0, a1 and so on."""
        declaration = copy.deepcopy(self.declaration)
        rename(declaration, name)
        new_names: dict[str, str] = {}
        for number in range(self.parameter_count):
            parameter = declaration.args.params[number]
            if isinstance(parameter.type, c_ast.ArrayDecl):  # its size may name a parameter
                parameter.type = c_ast.PtrDecl([], parameter.type.type)
            rename_uses(parameter, new_names)
            new_names[parameter.name] = f"a{number}"
            parameter.name = f"a{number}"
            rename(parameter, parameter.name)
        return str(c_generator.CGenerator().visit(c_ast.Typename(name, [], None, declaration)))


def rename(node: Node, name: str) -> None:
    while not isinstance(node, c_ast.TypeDecl):
        node = node.type
    node.declname = name


def rename_uses(node: Node, new_names: dict[str, str]) -> None:
    if isinstance(node, c_ast.ID):
        node.name = new_names.get(node.name, node.name)
    for child in node:
        rename_uses(child, new_names)


def path_of(marked: str) -> Path:
    """Decodes the file name in a line marker, which is escaped like a C string."""
    return Path(os.fsdecode(os.fsencode(marked).decode("unicode_escape").encode("latin-1")))


def preprocess(compiler: list[str], source: str, language: str) -> str:
    standard = ["-std=gnu11"] if language == "c" else []  # the same as in kprof's build
    done = subprocess.run(
        [*compiler, *standard, "-E", "-O0", "-U_FORTIFY_SOURCE", "-w", "-x", language, "-"],
        input=os.fsencode(PLAIN_C + source),
        capture_output=True,
        check=False,
    )
    if done.returncode:
        raise HeaderError(os.fsdecode(done.stderr).strip())
    return os.fsdecode(done.stdout)


def without_bodies(text: str) -> str:
    """Removes the bodies of inline functions, which hold most GNU C. Line numbers stay."""
    lines = []
    depth, last = 0, ""
    for line in text.split("\n"):
        if line.startswith("#"):
            lines.append("" if depth and line.startswith("#pragma") else line)
            continue
        kept, quote, escaped = [], "", False
        for character in line:
            was_inside = depth > 0
            if quote:
                quote = "" if character == quote and not escaped else quote
                escaped = character == "\\" and not escaped
            elif character in "\"'":
                quote = character
            elif depth or (last, character) == (")", "{"):
                depth += (character == "{") - (character == "}")
            if not (was_inside and depth):
                kept.append(character)
            last = character.strip() or last
        lines.append("".join(kept))
    return "\n".join(lines)


def parse(compiler: list[str], source: str) -> list[Node]:
    return parse_text(without_bodies(preprocess(compiler, source, "c")))


def parse_text(text: str) -> list[Node]:
    try:
        return list(c_parser.CParser().parse(text).ext)
    except c_parser.ParseError as error:
        raise HeaderError(f"cannot parse {error}") from None


def initialiser(nodes: list[Node], name: str) -> Node:
    return next(node.init for node in nodes if getattr(node, "name", None) == name)


def whole_number(node: Node) -> int:
    """Evaluates a constant, or a division of constants."""
    if isinstance(node, c_ast.Constant) and node.value.isdigit():
        return int(node.value)
    if isinstance(node, c_ast.BinaryOp) and node.op == "/":
        return whole_number(node.left) // whole_number(node.right)
    raise HeaderError(f"{c_generator.CGenerator().visit(node)} is not a number")


class Unit:
    """The declarations of one translation unit."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.typedefs = {node.name: node.type for node in nodes if isinstance(node, c_ast.Typedef)}
        self.enums = {}
        for node in nodes:
            kind = getattr(node, "type", None)
            kind = kind.type if isinstance(kind, c_ast.TypeDecl) else kind
            if isinstance(kind, c_ast.Enum) and kind.values:
                self.enums[kind.name] = kind

    def resolved(self, kind: Node) -> Node:
        """Returns the type with its typedefs resolved."""
        while isinstance(kind, c_ast.TypeDecl):
            kind = kind.type
            if isinstance(kind, c_ast.IdentifierType):
                kind = self.typedefs.get(kind.names[0], kind)
        return kind

    def is_void(self, kind: Node) -> bool:
        return getattr(self.resolved(kind), "names", None) == ["void"]

    def status_of(self, kind: Node) -> Status | None:
        enum = self.resolved(kind)
        if isinstance(enum, c_ast.Enum) and not enum.values:
            enum = self.enums.get(enum.name)
        if not isinstance(enum, c_ast.Enum):
            return None
        names = tuple(each.name for each in enum.values.enumerators)
        success = next((name for name in names if name.lower().endswith(SUCCESS_ENDINGS)), None)
        return Status(success, names) if success else None

    def function(self, node: Node, is_declared: bool = True) -> Function | None:
        declaration = self.resolved(node.type) if isinstance(node, c_ast.Decl) else None
        if not isinstance(declaration, c_ast.FuncDecl) or "static" in node.storage:
            return None
        parameters = declaration.args.params if declaration.args else []
        why_unwrappable = None
        file = path_of(node.coord.file)
        if not parameters:
            # In C++, f() has no parameters. In a header that is only for C, it may have any.
            why_unwrappable = None if b"__cplusplus" in file.read_bytes() else "has no prototype"
        elif isinstance(parameters[0], c_ast.ID):
            why_unwrappable = "has no prototype"
        elif isinstance(parameters[-1], c_ast.EllipsisParam):
            why_unwrappable = "is variadic"
        elif self.is_void(parameters[0].type):
            parameters = []
        return Function(
            name=node.name,
            file=file,
            declaration=declaration,
            status=self.status_of(declaration.type),
            returns_void=self.is_void(declaration.type),
            parameter_count=len(parameters),
            why_unwrappable=why_unwrappable,
            is_declared=is_declared,
        )

    def functions(self) -> list[Function]:
        """Returns the functions that a library must export, each once."""
        inline = {node.decl.name for node in self.nodes if isinstance(node, c_ast.FuncDef)}
        found: dict[str, Function] = {}
        for function in filter(None, map(self.function, self.nodes)):
            known = found.get(function.name)
            if function.name not in inline and (not known or known.why_unwrappable):
                found[function.name] = function
        return list(found.values())
