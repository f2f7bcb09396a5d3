"""Tells the user's Python from that of frameworks and of the interpreter."""

from __future__ import annotations

import os
import sysconfig
from types import FrameType

_PACKAGES = ("/site-packages/", "/dist-packages/")
_PLUMBING = (os.path.dirname(__file__), sysconfig.get_path("stdlib"), "<frozen")
_FRAMEWORKS = {"torch", "triton", "cupy", "cupyx", "numba", "cuda", "jax"}
_FRAMEWORKS |= {"_hostwarp", "pytest", "_pytest", "pluggy", "xdist", "execnet"}


def is_users(file: str, module: str) -> bool:
    if any(folder in file for folder in _PACKAGES):
        return module.partition(".")[0] not in _FRAMEWORKS
    return not file.startswith(_PLUMBING) and "/torchinductor" not in file


def users_frame(frame: FrameType | None) -> FrameType | None:
    while frame and not is_users(frame.f_code.co_filename, str(frame.f_globals.get("__name__"))):
        frame = frame.f_back
    return frame
