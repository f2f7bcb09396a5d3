"""`copy_`, which stays a copy in the stream wherever CUDA's kernel would make it one."""

from __future__ import annotations

import torch

from .host_view import Tensor
from .operator import Operator

_COPY = torch.ops.aten.copy_.default
# The operator's one kernel goes by its tensors' devices, so this key leads to CUDA's own code.
_PAST_OURS = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)


def _is_memcpy(to: Tensor, source: Tensor) -> bool:
    def form(tensor: Tensor) -> object:
        return tensor.dtype, tensor.shape, tensor.is_conj(), tensor.is_neg()

    return bool(form(to) == form(source) and to.is_contiguous() and source.is_contiguous())


class Copy:
    def __init__(self) -> None:
        self._convert = Operator(_COPY._schema)

    def __call__(self, to: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor:
        if not isinstance(source, torch.Tensor):
            return to.fill_(source)
        if not (to.is_cuda and source.is_cuda) or _is_memcpy(to, source):
            return _COPY.redispatch(_PAST_OURS, to, source, non_blocking)
        if to.device == source.device:
            return self._convert(to, source)
        packed = torch.empty(source.shape, dtype=source.dtype, device=source.device)
        arrived = torch.empty_like(packed, device=to.device)
        return self(to, self(arrived, self(packed, source)))


def copy_each(targets: list[Tensor], sources: list[Tensor], non_blocking: bool = False) -> None:
    if len(targets) != len(sources):
        raise RuntimeError(
            "Tensor lists must have the same number of tensors, "
            f"got {len(targets)} and {len(sources)}"
        )
    for to, source in zip(targets, sources):
        to.copy_(source, non_blocking)
