"""Twins of the kernels of layer, RMS and batch normalization."""

from __future__ import annotations

from typing import Any

import torch

from ..host_view import Tensor, map_tensors
from .table import Values, deliver, twin, wide


def _last_dims(values: Values) -> list[int]:
    return list(range(-len(values["normalized_shape"]), 0))


def _widened(values: Values) -> Values:
    return {name: map_tensors(wide, each) for name, each in values.items()}


@twin("native_layer_norm")
def _layer_norm(operator: Any, values: Values) -> Any:
    """CUDA keeps the statistics of a 16-bit input in f32."""
    x = values["input"]
    if x.dtype not in (torch.half, torch.bfloat16) or "out0" in values:
        return operator(**values)
    result, *statistics = operator(**_widened(values))
    return result.to(x.dtype), *statistics


@twin("native_layer_norm_backward")
def _layer_norm_backward(operator: Any, values: Values) -> Any:
    if values["input"].dtype == values["mean"].dtype or "out0" in values:
        return operator(**values)
    models = [values[name] for name in ("input", "weight", "bias")]
    results = zip(operator(**_widened(values)), models)
    return tuple(each if each is None else each.to(model.dtype) for each, model in results)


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
    return deliver(values, result.to(values["input"].dtype))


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
