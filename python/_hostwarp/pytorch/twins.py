"""CPU kernels for the operators, or the forms of them, that only CUDA has.

A twin takes the operator and its arguments by name. Those that have their defaults may be absent.
One that draws random numbers also gets a `generator`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .host_view import Tensor

Values = dict[str, Any]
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


def _deliver(values: Values, result: Tensor) -> Tensor:
    out = values.get("out")
    return result if out is None else out.resize_(result.shape).copy_(result)


# ---- Results of a wider type than the inputs ----


@twin("_softmax", "_log_softmax")
def _softmax(operator: Any, values: Values) -> Tensor:
    if values["half_to_float"]:
        values = {**values, "self": values["self"].float(), "half_to_float": False}
    return operator(**values)


@twin("_softmax_backward_data", "_log_softmax_backward_data")
def _softmax_backward(operator: Any, values: Values) -> Tensor:
    kind = values["input_dtype"]
    if kind == values["grad_output"].dtype:
        return operator(**values)
    result = operator.overloadpacket.default(
        values["grad_output"], values["output"], values["dim"], values["output"].dtype
    )
    return _deliver({"out": values.get("out", values.get("grad_input"))}, result.to(kind))


@twin("mm", "bmm", "addmm", "baddbmm")
def _product(operator: Any, values: Values) -> Tensor:
    if "out_dtype" not in values:
        return operator(**values)
    factors = {
        name: wide(value) if isinstance(value, torch.Tensor) else value
        for name, value in values.items()
        if name not in ("out", "out_dtype")
    }
    return _deliver(values, operator.overloadpacket.default(**factors).to(values["out_dtype"]))


@twin("_scaled_mm")
def _scaled_product(_: Any, values: Values) -> Tensor:
    a, b, scale_a, scale_b = (values[name] for name in ("self", "mat2", "scale_a", "scale_b"))
    if scale_a.numel() not in (1, a.shape[0]) or scale_a.dtype is not torch.float:
        raise NotImplementedError("hostwarp: _scaled_mm takes scales per tensor or per row only")
    result = a.float() @ b.float() * scale_a.reshape(-1, 1) * scale_b.reshape(1, -1)
    if values.get("bias") is not None:
        result += values["bias"]
    kind = values.get("out_dtype") or a.dtype
    if kind.itemsize == 1:  # Eight-bit results saturate.
        scale = values.get("scale_result")
        result = result if scale is None else result * scale
        result = result.clamp(torch.finfo(kind).min, torch.finfo(kind).max)
    return _deliver(values, result.to(kind))


# ---- Dropout ----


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


# ---- Recurrent cells. A workspace holds the gates for the backward pass. ----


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


# ---- Normalization ----


def _last_dims(values: Values) -> list[int]:
    return list(range(-len(values["normalized_shape"]), 0))


@twin("_fused_rms_norm")
def _rms_norm(_: Any, values: Values) -> Any:
    x, weight, eps = wide(values["input"]), values.get("weight"), values.get("eps")
    eps = torch.finfo(x.dtype).eps if eps is None else eps
    scale = (x.square().mean(_last_dims(values), keepdim=True) + eps).rsqrt()
    result = x * scale if weight is None else x * scale * weight
    return result.to(values["input"].dtype).contiguous(), scale


@twin("_fused_rms_norm_backward")
def _rms_norm_backward(_: Any, values: Values) -> Any:
    grad, scale, weight = wide(values["grad_out"]), values["rstd"], values["weight"]
    normal = wide(values["input"]) * scale
    weighted = grad if weight is None else grad * weight
    by_input = scale * (weighted - normal * (weighted * normal).mean(_last_dims(values), True))
    wants_input, wants_weight = values["output_mask"]
    return (
        by_input.to(values["input"].dtype).contiguous() if wants_input else None,
        (grad * normal).sum_to_size(weight.shape).to(weight.dtype) if wants_weight else None,
    )


# These are the steps of SyncBatchNorm.


def _across_channels(tensor: Tensor) -> list[int]:
    return [0, *range(2, tensor.dim())]


def _by_channel(values: Values, name: str, absent: int = 0) -> Any:
    vector = values.get(name)
    return absent if vector is None else vector.view(-1, *[1] * (values["input"].dim() - 2))


@twin("batch_norm_stats")
def _statistics(_: Any, values: Values) -> Any:
    x = wide(values["input"])
    variance, mean = torch.var_mean(x, _across_channels(x), correction=0)
    return mean, (variance + values["eps"]).rsqrt()


@twin("batch_norm_gather_stats", "batch_norm_gather_stats_with_counts")
def _gather_statistics(_: Any, values: Values) -> Any:
    means, eps, momentum = values["mean"], values["eps"], values["momentum"]
    counts = values["counts"] if "counts" in values else torch.full([len(means)], values["count"])
    counts = counts.to(means.dtype).view(-1, 1)
    total = counts.sum()
    mean = (means * counts).sum(0) / total
    squares = ((values["invstd"] ** -2 - eps + (means - mean) ** 2) * counts).sum(0)
    for name, new in ("running_mean", mean), ("running_var", squares / (total - 1)):
        if values.get(name) is not None:
            values[name].mul_(1 - momentum).add_(momentum * new)
    return mean, (squares / total + eps).rsqrt()


@twin("batch_norm_elemt")
def _normalize(_: Any, values: Values) -> Tensor:
    normal = (wide(values["input"]) - _by_channel(values, "mean")) * _by_channel(values, "invstd")
    result = normal * _by_channel(values, "weight", 1) + _by_channel(values, "bias")
    return _deliver(values, result.to(values["input"].dtype))


@twin("batch_norm_backward_reduce")
def _backward_sums(_: Any, values: Values) -> Any:
    grad, dims = wide(values["grad_out"]), _across_channels(values["input"])
    plain = grad.sum(dims)
    centred = (grad * (values["input"] - _by_channel(values, "mean"))).sum(dims)
    kind = plain.dtype if values["weight"] is None else values["weight"].dtype
    return (
        *((plain, centred) if values["input_g"] else (None, None)),
        (centred * values["invstd"]).to(kind) if values["weight_g"] else None,
        plain.to(kind) if values["bias_g"] else None,
    )


@twin("batch_norm_backward_elemt")
def _backward_normalize(_: Any, values: Values) -> Tensor:
    scale, total = _by_channel(values, "invstd"), values["count"].sum()
    centred = values["input"] - _by_channel(values, "mean")
    shift = _by_channel(values, "sum_dy") + centred * scale**2 * _by_channel(values, "sum_dy_xmu")
    result = (values["grad_out"] - shift / total) * scale * _by_channel(values, "weight", 1)
    return result.to(values["input"].dtype)
