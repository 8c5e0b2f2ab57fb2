"""Finds the C functions that a header declares only for C++, such as cuBLAS's for __half."""

import shlex
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import header

C_LINKAGE = ["extern", '"C"']
KEYWORDS = {
    *("void", "char", "short", "int", "long", "float", "double", "_Bool"),
    *("signed", "unsigned", "const", "volatile", "restrict"),
}


def tokens_of(text: str, is_wanted: Callable[[Path], bool]) -> Iterator[tuple[Path, str]]:
    """Yields the tokens in the preprocessor's output that come from the wanted files."""
    file, wanted = Path(), False
    for line in text.split("\n"):
        if line.startswith("# "):
            file = header.path_of(shlex.split(line)[2])
            wanted = is_wanted(file)
        elif wanted and line and not line.startswith("#"):
            # shlex keeps quotes only in a mode that does not handle escapes, so remove those.
            lexer = shlex.shlex(line.replace("\\\\", "").replace('\\"', "").replace("\\'", ""))
            lexer.commenters = ""
            yield from ((file, token) for token in lexer)


def without_attributes(words: list[str]) -> Iterator[str]:
    """Yields the words that are outside any [[attribute]]."""
    depth = 0
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if depth or word == following == "[":
            depth += (word == "[") - (word == "]")
        else:
            yield word


def declarations(tokens: Iterator[tuple[Path, str]]) -> Iterator[tuple[Path, list[str]]]:
    """Yields the declarations that have C linkage and no body."""
    words: list[str] = []
    blocks: list[bool] = []  # whether each open brace is that of an extern "C"
    for file, token in tokens:
        if token == "{":
            blocks.append(words == C_LINKAGE)
        elif token == "}":
            del blocks[-1:]
        elif token != ";":
            words.append(token)
            continue
        elif all(blocks) and (blocks or words[:2] == C_LINKAGE):
            yield file, [word for word in without_attributes(words) if word not in C_LINKAGE]
        words = []


def as_c(words: list[str], unit: header.Unit) -> str:
    """Rewrites a declaration as C. A pointer to a class that C does not know becomes void *."""
    known = KEYWORDS | unit.typedefs.keys()
    words = ["_Bool" if word == "bool" else word for word in words]
    for at, (word, following) in enumerate(pairwise(words)):
        is_tag = at and words[at - 1] in ("struct", "union", "enum")
        if following == "*" and word.isidentifier() and word not in known and not is_tag:
            words[at] = "void"
    types = "".join(f"typedef int {word};" for word in set(words) & unit.typedefs.keys())
    return f"{types}{' '.join(words)};".replace(". . .", "...")


def functions(
    compiler: list[str], source: str, unit: header.Unit, is_wanted: Callable[[Path], bool]
) -> Iterator[header.Function]:
    """Yields the functions that are missing from `unit`, which is the same source read as C."""
    known = {getattr(getattr(node, "decl", node), "name", None) for node in unit.nodes}
    text = header.preprocess(compiler, source, "c++")
    for file, words in declarations(tokens_of(text, is_wanted)):
        name = words[words.index("(") - 1] if "(" in words else ""
        if not name or name in known or words[0] in ("typedef", "static", "static_assert"):
            continue
        known.add(name)
        try:
            node = header.parse_text(f'# 1 "{file}"\n{as_c(words, unit)}')[-1]
        except header.HeaderError:
            yield header.Function(
                name, file, why_unwrappable="has parameters that only C++ can pass"
            )
            continue
        if function := unit.function(node, is_declared=False):
            yield function
