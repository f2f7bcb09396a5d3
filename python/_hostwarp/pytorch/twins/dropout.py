"""Twins of the dropout kernels."""

from __future__ import annotations

from typing import Any

import torch

from ..host_view import Tensor
from .table import Values, twin


@twin("_fused_dropout")
def _fused_dropout(_: Any, values: Values) -> Any:
    kept = torch.empty_like(values["self"], dtype=torch.uint8)
    kept.bernoulli_(values["p"], generator=values["generator"])
    return values["self"] * kept / values["p"], kept


@twin("native_dropout")
def _dropout(_: Any, values: Values) -> Any:
    """The CPU's own would draw from the program's CPU generator."""
    x, chance = values["input"], 0 if values["train"] is False else values["p"]
    kept = torch.empty_like(x, dtype=torch.bool).bernoulli_(
        1 - chance, generator=values["generator"]
    )
    return x * kept * (1 / (1 - chance) if chance < 1 else 0), kept


@twin("_masked_scale")
def _masked_scale(_: Any, values: Values) -> Tensor:
    return values["self"] * values["mask"] * values["scale"]
