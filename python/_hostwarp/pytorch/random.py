"""Gives the CPU's kernels random streams that follow the CUDA generator's seed and offset."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

_OFFSET_STEP = 4  # the least that Philox takes


def draw_seed(device: Any, generator: Any) -> int:
    """Advances the generator, so that saving and restoring its state repeats what it gives."""
    if generator is None:
        generator = torch.cuda.default_generators[device.index]
    elif generator.device.type != "cuda":
        kind = generator.device.type
        raise RuntimeError(f"Expected a 'cuda' device type for generator but found '{kind}'")
    offset = generator.get_offset()
    generator.set_offset(offset + _OFFSET_STEP)
    state = struct.pack("QQ", generator.initial_seed(), offset)
    return int.from_bytes(hashlib.blake2b(state, digest_size=8).digest(), "little") >> 1


def seeded(seed: int) -> Any:
    return torch.Generator().manual_seed(seed)


@contextmanager
def as_default(seed: int) -> Iterator[None]:
    """For a kernel that takes no generator. The program's own CPU stream is left where it was."""
    state = torch.default_generator.get_state()
    torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        torch.default_generator.set_state(state)
