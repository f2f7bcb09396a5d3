"""Tells the user's Python from that of frameworks and of the interpreter."""

from __future__ import annotations

import functools
import os
import sysconfig
from pathlib import Path
from types import FrameType

_PACKAGES = ("/site-packages/", "/dist-packages/")
_PLUMBING = (os.path.dirname(__file__), sysconfig.get_path("stdlib"), "<frozen")
_FRAMEWORKS = {"torch", "triton", "cupy", "cupyx", "numba", "cuda", "jax"}
_FRAMEWORKS |= {"_hostwarp", "pytest", "_pytest", "pluggy", "xdist", "execnet"}


@functools.cache
def _has_installers_record(file: str, package: str) -> bool:
    """`pip install --target` takes any folder, and leaves its records there."""
    folders = (folder for folder in Path(file).parents if folder.name == package)
    return any(any(folder.parent.glob("*.dist-info")) for folder in folders)


def is_users(file: str, module: str) -> bool:
    package = module.partition(".")[0]
    if any(folder in file for folder in _PACKAGES):
        return package not in _FRAMEWORKS
    if package in _FRAMEWORKS and _has_installers_record(file, package):
        return False
    return not file.startswith(_PLUMBING) and "/torchinductor" not in file


def users_frame(frame: FrameType | None) -> FrameType | None:
    while frame and not is_users(frame.f_code.co_filename, str(frame.f_globals.get("__name__"))):
        frame = frame.f_back
    return frame
