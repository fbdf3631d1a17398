"""Prints a glib.h without the functions that no source mentions, for clang-tidy.

clang-tidy runs every check over all that a file includes, only to hide what it finds in system headers, and GLib's
thousands of functions would be half of its work. One that is wrongly left out shows as an undeclared function.

Usage: clang -E -dD -dI ... glib.h | prune_glib.py SOURCE...
"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

GLIB_NAME = re.compile(r"\b(?:g|glib)_\w+")
DECLARED_NAME = re.compile(r"\b((?:g|glib)_\w+)\s*\)?\s*\(")
LITERAL_OR_PUNCTUATION = re.compile(r""""(?:\\.|[^"\\])*"|'\\?.'|[{};]""")
CLEANED_TYPE = re.compile(r"\bg_(auto|autoptr)\((\w+)\)")


def own_lines(preprocessed: Iterable[str]) -> Iterator[str]:
    is_in_glib = False
    for line in preprocessed:
        if marker := re.match(r'# \d+ "(.*)"', line):
            is_in_glib = "/glib-2.0/" in marker[1]
        elif is_in_glib:
            yield line


def declarations(code: str) -> Iterator[str]:
    start = depth = 0
    for mark in LITERAL_OR_PUNCTUATION.finditer(code):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        text = code[start : mark.end()]
        ends_function = mark[0] == "}" and text.partition("{")[0].rstrip().endswith(")")
        if depth == 0 and (mark[0] == ";" or ends_function):
            yield text
            start = mark.end()


def function_name(declaration: str) -> str:
    name = DECLARED_NAME.search(declaration.partition("{")[0])
    return name[1] if name else ""


def names_in(text: str) -> set[str]:
    return set(GLIB_NAME.findall(text)) | {f"glib_{kind}_cleanup_{name}" for kind, name in CLEANED_TYPE.findall(text)}


def main() -> None:
    lines = list(own_lines(sys.stdin))
    includes = "".join(line for line in lines if line.startswith("#include <") and "glib" not in line)
    macros = "".join(line for line in lines if line.startswith(("#define", "#undef")))
    code = "".join(line for line in lines if not line.lstrip().startswith("#"))
    wanted = names_in(macros).union(*(names_in(Path(source).read_text()) for source in sys.argv[1:]))
    kept = []
    # A function's body can only mention those before it.
    for declaration in reversed(list(declarations(code))):
        name = function_name(declaration)
        if not name or name in wanted or "alloc" in name:  # g_new() pastes those names together
            wanted |= names_in(declaration)
            kept.append(declaration)
    print("#pragma once", includes, "".join(reversed(kept)), macros, sep="\n")


main()
