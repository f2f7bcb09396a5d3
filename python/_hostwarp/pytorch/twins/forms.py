"""Twins for the types and options that only CUDA's kernel of an operator takes."""

from __future__ import annotations

from typing import Any

import torch

from ..host_view import Tensor
from .table import Values, deliver, twin, wide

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
    return deliver({"out": values.get("out", values.get("grad_input"))}, result.to(kind))


@twin("mm", "bmm", "addmm", "baddbmm")
def _product(operator: Any, values: Values) -> Tensor:
    if "out_dtype" not in values:
        return operator(**values)
    factors = {
        name: wide(value) if isinstance(value, torch.Tensor) else value
        for name, value in values.items()
        if name not in ("out", "out_dtype")
    }
    return deliver(values, operator.overloadpacket.default(**factors).to(values["out_dtype"]))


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
    return deliver(values, result.to(kind))


# ---- Types and forms that the CPU's kernels refuse ----


@twin("histc")
def _histogram(operator: Any, values: Values) -> Tensor:
    x = values["self"]
    if x.is_floating_point() or x.dtype is torch.bool:
        return operator(**values)
    bounds = {name: values[name] for name in ("bins", "min", "max") if name in values}
    return deliver(values, torch.histc(x.double(), **bounds).long().to(x.dtype))


@twin("abs")
def _abs(operator: Any, values: Values) -> Tensor:
    x = values["self"]
    return deliver(values, x.clone()) if x.dtype is torch.bool else operator(**values)


@twin("trace")
def _trace(operator: Any, values: Values) -> Tensor:
    x = values["self"]
    return operator(**{**values, "self": x.byte() if x.dtype is torch.bool else x})


@twin("nansum")
def _nansum(operator: Any, values: Values) -> Tensor:
    x = values["self"]
    if not x.is_complex():
        return operator(**values)
    options = values.get("dim"), values.get("keepdim", False)
    return deliver(values, x.masked_fill(x.isnan(), 0).sum(*options, dtype=values.get("dtype")))


def _eliminate(matrix: Tensor) -> Tensor:
    """LU without pivoting, in one matrix by columns."""
    lu = matrix.mT.clone(memory_format=torch.contiguous_format).mT
    for k in range(min(lu.shape[-2:])):
        pivot, below = lu[..., k, k, None], lu[..., k + 1 :, k]
        below /= torch.where(pivot == 0, 1, pivot)
        lu[..., k + 1 :, k + 1 :] -= below[..., None] * lu[..., None, k, k + 1 :]
    return lu


@twin("linalg_lu_factor_ex", "linalg_lu")
def _lu(operator: Any, values: Values) -> Any:
    if values.get("pivot", True):
        return operator(**values)
    lu = _eliminate(values["A"])
    diagonal = lu.diagonal(0, -2, -1)
    pivots = torch.arange(1, diagonal.shape[-1] + 1).int().expand(diagonal.shape).contiguous()
    if operator.overloadpacket is torch.ops.aten.linalg_lu:
        results = dict(zip("PLU", torch.lu_unpack(lu, pivots, unpack_pivots=False)))
    else:
        is_zero = diagonal == 0
        info = (pivots * (is_zero & (is_zero.cumsum(-1) == 1))).sum(-1).int()
        if values.get("check_errors"):
            torch.ops.aten._linalg_check_errors(
                info, "torch.linalg.lu_factor_ex", is_matrix=lu.dim() == 2
            )
        results = {"LU": lu, "pivots": pivots, "info": info}
    return tuple(deliver({"out": values.get(name)}, each) for name, each in results.items())


@twin("_embedding_bag", "_embedding_bag_forward_only")
def _embedding_bag(operator: Any, values: Values) -> Any:
    """CUDA always names the bag of each index, and has indices of maxima in that mode alone."""
    results, maxima = operator(**values), 2
    if "out0" in values:
        return results
    sums, bags, sizes, places = results
    if not bags.numel():
        positions = torch.arange(len(values["indices"]))
        bags = torch.bucketize(positions, values["offsets"].contiguous(), right=True) - 1
        bags = bags.clamp_(max=len(sums) - 1).to(sizes.dtype)
    sizes = torch.nn.functional.pad(sizes, [0, len(values["offsets"]) - len(sizes)])
    return sums, bags, sizes, places if values.get("mode") == maxima else places.new_empty(0)
