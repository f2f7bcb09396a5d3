"""Tells `check` which bytes an operator reads and writes."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from ..runtime import IN_PART, MAY_BE_UNSET, READS, WRITES, Operand
from ..users import users_frame
from .host_view import Tensor, parts_of

_MOST_PLANES = 256  # of a tensor that is no matrix of stretches


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# By what they do with their first argument.
_OVERWRITE = _names("copy_ fill_ zero_ _foreach_zero_")
_SCATTER = _names(
    """index_put_ _index_put_impl_ index_put index_copy_ index_copy index_fill_ index_fill put_ put
    masked_fill_ masked_fill masked_scatter_ masked_scatter scatter_ scatter scatter_reduce_
    scatter_reduce index_reduce_ index_reduce index_add_ scatter_add_ tril_ triu_ fill"""
)
_GATHER = _names(
    """index _unsafe_index _unsafe_masked_index index_select gather take masked_select embedding
    _embedding_bag _embedding_bag_forward_only sparse_mask"""
)
# These only move their arguments, or ignore a part of them.
_TOLERANT = _names(
    """copy_ cat stack where tril triu flip roll repeat constant_pad_nd slice_scatter select_scatter
    diagonal_scatter as_strided_scatter triangular_solve linalg_solve_triangular linalg_cholesky_ex
    cholesky cholesky_inverse _cholesky_solve_helper cholesky_solve _linalg_eigh _chunk_cat"""
)


# The modules that only pass a program's call on to an operator.
_WRAPPERS = (
    *("_hostwarp.", "torch._dynamo.eval_frame", "torch._jit_internal", "torch._ops"),
    *("torch._tensor", "torch.functional", "torch.nn.functional", "torch.nn.modules."),
)


def is_called_by_user() -> bool:
    """PyTorch itself computes with empty tensors, as when it warms up a graph's backward pass."""
    frame: FrameType | None = sys._getframe()
    while frame and str(frame.f_globals.get("__name__")).startswith(_WRAPPERS):
        frame = frame.f_back
    return frame is not None and users_frame(frame) is frame


def access_of(base: str, argument: Any, values: dict[str, Any], is_random: bool) -> int:
    is_written = bool(argument.alias_info and argument.alias_info.is_write)
    is_first = argument.name == next(iter(values))
    if argument.is_out or (is_written and (base in _OVERWRITE or is_random)):
        return WRITES
    if is_first and base in _SCATTER:
        return WRITES | IN_PART if is_written else READS | MAY_BE_UNSET
    if is_first and base in _GATHER:
        return READS | IN_PART
    access = READS | WRITES if is_written else READS
    is_cancelled = argument.name == "self" and values.get("beta") == 0
    if is_cancelled or (is_first and is_random) or base in _TOLERANT or "backward" in base:
        access |= MAY_BE_UNSET
    return access


def _stretches(tensor: Tensor) -> tuple[int, list[tuple[int, int]]]:
    """In elements: the width of a stretch, and the stride and size of each dimension around it."""
    width = 1
    outer: list[tuple[int, int]] = []
    for stride, size in sorted(zip(tensor.stride(), tensor.shape)):
        if size == 1 or stride == 0:
            continue
        if not outer and stride <= width:
            width += (size - 1) * stride
        elif outer and stride == outer[-1][0] * outer[-1][1]:
            outer[-1] = outer[-1][0], outer[-1][1] * size
        else:
            outer.append((stride, size))
    return width, outer


def describe(name: bytes, tensor: Tensor, access: int) -> Iterator[Operand]:
    for part in parts_of(tensor) if tensor.is_cuda else []:
        if not part.numel() or not part.data_ptr():
            continue
        unit = part.element_size()
        width, outer = _stretches(part)
        if math.prod(size for _, size in outer[1:]) > _MOST_PLANES:
            width += sum((size - 1) * stride for stride, size in outer)
            outer, access = [], access | IN_PART
        pitch, count = outer[0] if outer else (width, 1)
        for place in itertools.product(*(range(0, n * stride, stride) for stride, n in outer[1:])):
            address = part.data_ptr() + sum(place) * unit
            yield Operand(name, address, width * unit, count, pitch * unit, unit, 1, access)
