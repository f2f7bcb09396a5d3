"""What `hostwarp check` needs of Python: its lines, its tests, and allocations of exact sizes."""

from __future__ import annotations

import atexit
import ctypes
import gc
import os
import sys
import sysconfig
import threading
from types import FrameType
from typing import Any

from . import imports, runtime

_PACKAGES = ("/site-packages/", "/dist-packages/")
_PLUMBING = (os.path.dirname(__file__), sysconfig.get_path("stdlib"), "<frozen")
_FRAMEWORKS = {"torch", "triton", "cupy", "cupyx", "numba", "cuda", "jax"}
_FRAMEWORKS |= {"_hostwarp", "pytest", "_pytest", "pluggy", "xdist", "execnet"}


def _is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    if any(folder in file for folder in _PACKAGES):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        return package not in _FRAMEWORKS
    return not file.startswith(_PLUMBING) and "/torchinductor" not in file


def _users_frame(frame: FrameType | None) -> FrameType | None:
    while frame and not _is_users(frame):
        frame = frame.f_back
    return frame


def _locate(place: int, size: int) -> None:
    # Autograd's threads have no line of their own, but work for one that waits in `backward`.
    frame = _users_frame(sys._getframe()) or _users_frame(
        sys._current_frames().get(threading.main_thread().ident or 0)
    )
    if frame:
        text = os.fsencode(f"{frame.f_code.co_filename}:{frame.f_lineno}")[: size - 1]
        ctypes.memmove(place, text + b"\0", len(text) + 1)


_LOCATE = runtime.Locator(_locate)


def _add_setting(variable: str, setting: str) -> None:
    os.environ[variable] = ",".join(filter(None, [os.environ.get(variable), setting]))


def _unpool_pytorch(_: Any) -> None:
    """This allocator asks CUDA for each tensor. PyTorch reads the choice as it loads."""
    names = ["PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"]
    name = next((each for each in names if each in os.environ), names[0])
    if "backend:" not in os.environ.get(name, ""):
        _add_setting(name, "backend:cudaMallocAsync")
    if "backend:cudaMallocAsync" in os.environ[name]:
        imports.after("torch._inductor.config", _use_plain_graphs)
        # A loader's worker cannot call CUDA, so it must not collect its parent's dead tensors.
        imports.after("torch.utils.data", lambda _: os.register_at_fork(after_in_child=gc.freeze))


def _use_plain_graphs(compiler_settings: Any) -> None:
    """The trees of graphs behind mode="reduce-overhead" need PyTorch's own allocator."""
    compiler_settings.triton.cudagraph_trees = False


def _unpool_cupy(cupy: Any) -> None:
    cupy.cuda.set_allocator(cupy.cuda.malloc_async)


def _join_pytest(_: Any) -> None:
    if "_hostwarp" not in os.environ.get("PYTEST_PLUGINS", ""):
        _add_setting("PYTEST_PLUGINS", "_hostwarp.pytest_plugin")


def start() -> None:
    runtime.set_locator(_LOCATE)
    atexit.register(runtime.set_locator, None)
    imports.before("torch", _unpool_pytorch)
    imports.after("cupy", _unpool_cupy)
    imports.after("_pytest.config", _join_pytest)
