"""What hostwarp does inside a Python process. It keeps to the syntax of Python 3.9."""

from __future__ import annotations

import os
import sys
from typing import Any

from . import extensions, imports, jax_cache


def start() -> None:
    imports.after("torch.cuda", _await_device)
    imports.after("torch.utils.cpp_extension", extensions.prepare_compilers)
    imports.after("triton", _give_triton_assembler)
    # The import of jax itself may be under way. This module comes after its configuration.
    imports.after("jax.numpy", lambda _: jax_cache.separate(sys.modules["jax"]))
    if any(f"HOSTWARP_{tool}" in os.environ for tool in ("CHECK_LOG", "COVERAGE_DIR", "PROFILE")):
        imports.after("cupy.cuda.compiler", _give_cupy_lines)
    if "HOSTWARP_CHECK_LOG" in os.environ:
        from . import checking

        checking.start()


def _give_triton_assembler(triton: Any) -> None:
    from . import triton_tools

    triton_tools.name_assembler(triton)


def _give_cupy_lines(compiler: Any) -> None:
    from . import cupy_lines

    if hasattr(compiler, "_compile_module_with_cache"):
        cupy_lines.add_to(compiler)


def _await_device(cuda: Any) -> None:
    """Nothing more is done for a program that never uses the device."""

    def serve() -> None:
        from . import pytorch

        pytorch.serve_operators()

    cuda._lazy_call(serve)
