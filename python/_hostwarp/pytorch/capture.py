"""Operators in a CUDA graph: each is a library's call, which runs Python when it is replayed."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

import torch

from .. import runtime

# By the address of the call. An entry stays until that address is used for another.
_replays: dict[int, tuple[bytes, Callable[[], None], list[runtime.Operand]]] = {}


def _replay(address: int) -> int:
    name, compute, operands = _replays[address]
    for operand in operands:
        if fault := runtime.access(name, operand):
            return int(fault)
    try:
        with torch.no_grad():
            compute()
    except Exception as error:  # A kernel's assertion would fail so too.
        runtime.say(f"{name.decode()} failed in a graph: {str(error).splitlines()[0]}")
        return runtime.ERROR_LAUNCH_FAILURE
    return 0


_REPLAY = runtime.Run(_replay)


def add_node(
    stream: int, name: bytes, compute: Callable[[], None], operands: list[runtime.Operand]
) -> int:
    """`compute` must hold no CUDA tensor, or the graph's pool could not use its memory again."""
    address = runtime.calloc(1, ctypes.sizeof(runtime.LibraryCall))
    call = runtime.LibraryCall.from_address(address)
    call.name, call.run, call.destroy, call.waits = name, _REPLAY, runtime.free, True
    _replays[address] = name, compute, operands
    return int(runtime.submit(stream, address))


def make_replays_wait() -> None:
    """A replay needs the GIL, which the program might later hold while it waits for the device."""
    launch = torch.cuda.CUDAGraph.replay

    def replay(graph: Any) -> None:
        launch(graph)
        if _replays and not runtime.enter(torch.cuda.current_stream().cuda_stream):
            runtime.leave()

    torch.cuda.CUDAGraph.replay = replay
