"""What `hostwarp check` needs of Python: its lines, its tests, and allocations of exact sizes."""

from __future__ import annotations

import atexit
import ctypes
import gc
import os
import sys
import threading
from typing import Any

from . import imports, runtime
from .extensions import helper_file
from .users import users_frame


def _locate(place: int, size: int) -> None:
    # Autograd's threads have no line of their own, but work for one that waits in `backward`.
    frame = users_frame(sys._getframe()) or users_frame(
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
        ctypes.CDLL(helper_file("libhostwarp-memory-hook.so"), ctypes.RTLD_GLOBAL)
        imports.after("torch._inductor.config", _use_plain_graphs)
        # A loader's worker cannot call CUDA, so it must not collect its parent's dead tensors.
        imports.after("torch.utils.data", lambda _: os.register_at_fork(after_in_child=gc.freeze))


def _use_plain_graphs(compiler_settings: Any) -> None:
    """The trees of graphs behind mode="reduce-overhead" need PyTorch's own allocator."""
    compiler_settings.triton.cudagraph_trees = False


def _unpool_cupy(cupy: Any) -> None:
    """CuPy's own `malloc_async` frees on the wrong device, and would give a graph its memory."""
    cuda, streams = cupy.cuda, {}

    def allocate(size: int, _: int) -> Any:
        stream = cuda.get_current_stream()
        try:
            address = cuda.runtime.mallocAsync(size, stream.ptr) if size else 0
        except cuda.runtime.CUDARuntimeError as error:
            if error.status != runtime.ERROR_MEMORY_ALLOCATION:
                raise
            raise cuda.memory.OutOfMemoryError(size, 0) from None
        streams[address] = stream
        return address

    def free(address: int, device: int) -> None:
        stream = streams.pop(address, None)
        if address and not sys.is_finalizing() and not cuda.get_current_stream().is_capturing():
            with cuda.Device(device):
                cuda.runtime.freeAsync(address, stream.ptr)

    exact, pool = cuda.PythonFunctionAllocator(allocate, free), cupy.get_default_memory_pool()
    cuda.set_allocator(
        lambda size: (pool if cuda.get_current_stream().is_capturing() else exact).malloc(size)
    )


def _join_pytest(_: Any) -> None:
    if "_hostwarp" not in os.environ.get("PYTEST_PLUGINS", ""):
        _add_setting("PYTEST_PLUGINS", "_hostwarp.pytest_plugin")


def start() -> None:
    runtime.set_locator(_LOCATE)
    atexit.register(runtime.set_locator, None)
    imports.before("torch", _unpool_pytorch)
    imports.after("cupy", _unpool_cupy)
    imports.after("_pytest.config", _join_pytest)
