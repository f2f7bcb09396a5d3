"""The table of twins, and what they share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from ..host_view import Tensor

Values = dict[str, Any]  # by the names of the arguments
Twin = Callable[[Any, Values], Any]
TWINS: dict[str, Twin] = {}


def twin(*names: str) -> Callable[[Twin], Twin]:
    def register(function: Twin) -> Twin:
        TWINS.update({f"aten::{name}": function for name in names})
        return function

    return register


def wide(tensor: Tensor) -> Tensor:
    """In the type in which CUDA's kernels add."""
    return tensor if tensor is None or tensor.dtype is torch.double else tensor.float()


def deliver(values: Values, result: Tensor) -> Tensor:
    out = values.get("out")
    return result if out is None else out.resize_(result.shape).copy_(result)
