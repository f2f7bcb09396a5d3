"""The strides of the results that CUDA's kernels lay out otherwise than the CPU's.

Compiled code asserts them, and a program's own kernels may count on them. A rule takes the
operator, its arguments on the device and its results, and returns the results as CUDA has them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .host_view import Tensor, map_tensors, meta_like
from .twins import Values

Rule = Callable[[Any, Values, list[Tensor]], list[Tensor]]


def _contiguous(*places: int) -> Rule:
    return lambda _, __, results: [
        each.contiguous() if place in places and each is not None else each
        for place, each in enumerate(results)
    ]


def _like(model: Tensor, result: Tensor) -> Tensor:
    if result.shape != model.shape or result.stride() == model.stride():
        return result
    return torch.empty_like(model, dtype=result.dtype, device=result.device).copy_(result)


def _like_arguments(*names: str) -> Rule:
    return lambda _, values, results: [
        *(_like(values[name], each) for name, each in zip(names, results)),
        *results[len(names) :],
    ]


def _as_predicted(operator: Any, values: Values, results: list[Tensor]) -> list[Tensor]:
    """A meta kernel describes CUDA's, unless it is told of another device."""
    model = operator(**{name: map_tensors(meta_like, each) for name, each in values.items()})
    return [_like(model, results[0])]


def _has_channels(result: Tensor) -> bool:
    return result is not None and result.dim() > 1


def _convolution(operator: Any, values: Values, results: list[Tensor]) -> list[Tensor]:
    x, weight = values["input"], values["weight"]
    if x.dim() == 3:  # PyTorch makes an image of one row of it, and packs the input.
        lifted = {"input": x.new_empty(x.shape).unsqueeze(2), "weight": weight.unsqueeze(2)}
        for name, first in ("stride", 1), ("padding", 0), ("dilation", 1), ("output_padding", 0):
            lifted[name] = [first, *values[name]]
        images = [each.unsqueeze(2) if _has_channels(each) else each for each in results]
        images = _convolution(operator, {**values, **lifted}, images)
        return [each.squeeze(2) if _has_channels(each) else each for each in images]
    names = "stride", "padding", "dilation", "transposed", "output_padding", "groups"
    backend = torch._C._select_conv_backend(x, weight, None, *map(values.get, names))
    layout = torch._C._conv_determine_backend_memory_format(x, weight, backend)
    return [
        each.contiguous(memory_format=layout) if _has_channels(each) else each for each in results
    ]


_PADS = [
    f"{kind}_pad{rank}d{direction}"
    for kind in ("reflection", "replication")
    for rank in (2, 3)
    for direction in ("", "_backward")
]
LAYOUTS: dict[str, Rule] = {
    **dict.fromkeys([*_PADS, "max_unpool2d", "channel_shuffle"], _contiguous(0)),
    **dict.fromkeys(["_fft_c2c", "_fft_c2r", "_fft_r2c"], _as_predicted),
    **dict.fromkeys(["convolution", "convolution_backward"], _convolution),
    "_efficient_attention_backward": _contiguous(0, 1, 2),
    "_flash_attention_forward": _like_arguments("query"),
    "_flash_attention_backward": _like_arguments("query", "key", "value"),
    "_fused_rms_norm_backward": _contiguous(1),
    "_linalg_svd": _contiguous(2),
    "linalg_eig": _contiguous(1),
}
