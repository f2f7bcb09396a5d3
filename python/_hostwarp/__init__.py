"""What hostwarp does inside a Python process. It keeps to the syntax of Python 3.9."""

from __future__ import annotations

import os
from typing import Any

from . import extensions, imports


def start() -> None:
    imports.after("torch.cuda", _await_device)
    imports.after("torch.utils.cpp_extension", extensions.prepare_compilers)
    if "HOSTWARP_CHECK_LOG" in os.environ:
        from . import checking

        checking.start()


def _await_device(cuda: Any) -> None:
    """Nothing more is done for a program that never uses the device."""

    def serve() -> None:
        from . import pytorch

        pytorch.serve_operators()

    cuda._lazy_call(serve)
