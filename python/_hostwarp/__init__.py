"""What hostwarp does inside a Python process. It keeps to the syntax of Python 3.9."""

from __future__ import annotations

import os
import sys
from typing import Any

from . import extensions, imports, jax_cache


def start() -> None:
    imports.after("torch.cuda", _await_device)
    imports.after("torch.utils.cpp_extension", extensions.prepare_compilers)
    # The import of jax itself may be under way. This module comes after its configuration.
    imports.after("jax.numpy", lambda _: jax_cache.separate(sys.modules["jax"]))
    if "HOSTWARP_CHECK_LOG" in os.environ:
        from . import checking

        checking.start()


def _await_device(cuda: Any) -> None:
    """Nothing more is done for a program that never uses the device."""

    def serve() -> None:
        from . import pytorch

        pytorch.serve_operators()

    cuda._lazy_call(serve)
