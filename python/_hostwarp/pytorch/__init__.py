"""Runs PyTorch's own operators on its CPU kernels, for a build whose CUDA kernels have no PTX.

Device memory is the host's, so a CPU tensor can share a CUDA tensor's storage. Each operator gets a
kernel for the CUDA dispatch key that waits for its stream and calls the CPU's on such tensors.
Whatever sits above that key, such as autograd and autocast, still sees CUDA tensors.
"""

from __future__ import annotations

import ctypes
import os
import warnings
from typing import Any

import torch

from .. import imports, runtime


def serve_operators() -> None:
    """Called when PyTorch has started the device."""
    choice = os.environ.get("HOSTWARP_TORCH", "")
    if choice == "ptx":
        return
    if choice == "cpu" or not runtime.has_own_ptx(b"libtorch_cuda.so"):
        if not choice:
            runtime.say(
                "libtorch_cuda.so has no PTX for this card, so PyTorch's own operators run on its "
                "CPU kernels; all other kernels run on the emulated device"
            )
        _serve("aten")
        torch.cuda._sleep = _sleep
    for package in "torchvision", "torchaudio":
        imports.after(package, _serve_companion)


def _serve(namespace: str) -> None:
    from . import registry

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        registry.override(namespace)


def _serve_companion(package: Any) -> None:
    if not runtime.has_own_ptx(f"/{package.__name__}/".encode()):
        _serve(package.__name__)


def _sleep(cycles: int) -> None:
    """Tests keep a stream busy with this. `check` needs no delay, and would take it for a wait."""
    if not runtime.IS_CHECKED:
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        microseconds = ctypes.c_void_p(min(int(cycles) // 2000, 2**32 - 1))
        ctypes.CDLL("libcuda.so.1").cuLaunchHostFunc(stream, runtime.usleep, microseconds)
