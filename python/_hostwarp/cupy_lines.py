"""Gives CuPy's kernels source lines: the user's own if a string literal holds the code."""

from __future__ import annotations

import ast
import functools
import json
import os
import re
import sys
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from .users import is_users


@functools.cache
def _kernels_in(file: str) -> dict[str, int]:
    """Each one's first line. A literal with an escaped line break has no lines of the file."""
    try:
        text = Path(file).read_bytes()
        nodes = [*ast.walk(ast.parse(text))] if b"__global__" in text else []
    except (OSError, SyntaxError, ValueError):
        return {}
    kernels = {}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.end_lineno:
            first = node.end_lineno - node.value.count("\n")
            if first - node.lineno in (0, 1):  # It may begin with a backslash.
                kernels[node.value] = first
    return kernels


def _directive(file: str, line: int) -> str:
    return f"#line {line} {json.dumps(os.path.abspath(file), ensure_ascii=False)}\n"


def _directive_for(source: str) -> str | None:
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        is_source = isinstance(file, str) and file.endswith(".py") and is_users(file, name)
        if is_source and (line := _kernels_in(file).get(source)):
            return _directive(str(file), line)
    return None


def _directive_for_cupys_own() -> str | None:
    """Its kernels have all sorts of names, so only their file tells them from the user's."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") == __name__:
        frame = frame.f_back
    if not frame or not re.match(r"cupyx?\.(?!jit|profiler)", str(frame.f_globals.get("__name__"))):
        return None
    return _directive(f"{frame.f_code.co_filename}/<generated>", 1)


def add_to(compiler: Any) -> None:
    """The source and the options are the key of CuPy's cache, so other runs are not affected."""
    compile_module = compiler._compile_module_with_cache

    @functools.wraps(compile_module)
    def with_lines(source: str, options: Any = (), *others: Any, **keywords: Any) -> Any:
        if directive := _directive_for(source) or _directive_for_cupys_own():
            has_lines = {"-lineinfo", "--generate-line-info", "-G", "--device-debug"} & {*options}
            source, options = directive + source, options if has_lines else (*options, "-lineinfo")
        return compile_module(source, options, *others, **keywords)

    compiler._compile_module_with_cache = with_lines
