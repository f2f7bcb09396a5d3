"""Twins of the fused recurrent cells. A workspace holds the gates for the backward pass."""

from __future__ import annotations

from typing import Any

import torch

from ..host_view import Tensor
from .table import Values, twin, wide


def _biased(values: Values, side: str) -> Tensor:
    gates, bias = wide(values[f"{side}_gates"]), values.get(f"{side}_bias")
    return gates if bias is None else gates + bias


def _typed_like(model: Tensor, *results: Tensor) -> Any:
    return tuple(None if each is None else each.to(model.dtype) for each in results)


@twin("_thnn_fused_lstm_cell")
def _lstm_cell(_: Any, values: Values) -> Any:
    i, f, g, o = (_biased(values, "input") + _biased(values, "hidden")).chunk(4, 1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    cell = f * values["cx"] + i * g
    return _typed_like(values["cx"], o * cell.tanh(), cell, torch.cat([i, f, g, o], 1))


@twin("_thnn_fused_lstm_cell_backward_impl")
def _lstm_cell_backward(_: Any, values: Values) -> Any:
    by_hidden, by_cell = (wide(values[name]) for name in ("grad_hy", "grad_cy"))
    if by_hidden is None and by_cell is None:
        return None, None, None
    i, f, g, o = wide(values["workspace"]).chunk(4, 1)
    squashed = wide(values["cy"]).tanh()
    by_hidden = torch.zeros_like(o) if by_hidden is None else by_hidden
    total = by_hidden * o * (1 - squashed**2) + (0 if by_cell is None else by_cell)
    parts = [g * i * (1 - i), values["cx"] * f * (1 - f), i * (1 - g**2)]
    gates = torch.cat([*(total * each for each in parts), by_hidden * squashed * o * (1 - o)], 1)
    return _typed_like(values["cx"], gates, total * f, gates.sum(0) if values["has_bias"] else None)


@twin("_thnn_fused_gru_cell")
def _gru_cell(_: Any, values: Values) -> Any:
    input_r, input_z, input_n = _biased(values, "input").chunk(3, 1)
    hidden_r, hidden_z, hidden_n = _biased(values, "hidden").chunk(3, 1)
    r, z, state = (input_r + hidden_r).sigmoid(), (input_z + hidden_z).sigmoid(), wide(values["hx"])
    n = (input_n + r * hidden_n).tanh()
    return _typed_like(values["hx"], n + z * (state - n), torch.cat([r, z, n, state, hidden_n], 1))


@twin("_thnn_fused_gru_cell_backward")
def _gru_cell_backward(_: Any, values: Values) -> Any:
    r, z, n, state, hidden_n = wide(values["workspace"]).chunk(5, 1)
    grad = wide(values["grad_hy"])
    by_n, by_z = grad * (1 - z) * (1 - n**2), grad * (state - n) * z * (1 - z)
    by_r = by_n * hidden_n * r * (1 - r)
    sides = torch.cat([by_r, by_z, by_n], 1), torch.cat([by_r, by_z, by_n * r], 1)
    biases = [each.sum(0) if values["has_bias"] else None for each in sides]
    return _typed_like(values["workspace"], *sides, grad * z, *biases)
