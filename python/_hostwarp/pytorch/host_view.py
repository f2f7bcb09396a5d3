"""CPU tensors that share the memory of CUDA tensors, and the way back for results."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch

Tensor = Any
CPU = torch.device("cpu")
_ROWS_COMPRESSED = (torch.sparse_csr, torch.sparse_bsr)


def lacking(what: str) -> Exception:
    return NotImplementedError(
        f"hostwarp: {what} needs PyTorch's own CUDA kernels, which in this build have no PTX; "
        "install a build that has it, as conda-forge's does"
    )


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, (list, tuple)):
        return [map_tensors(function, each) for each in value]
    return value


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for each in value:
            yield from tensors_in(each)


def is_plain(tensor: Tensor) -> bool:
    return tensor.layout is torch.strided and not tensor.is_nested


def meta_like(tensor: Tensor) -> Tensor:
    return torch.empty_like(tensor, device="meta")


def parts_of(tensor: Tensor) -> list[Tensor]:
    """The strided tensors that hold its data."""
    if tensor.is_nested:
        return [tensor.values()]
    if tensor.layout is torch.strided:
        return [tensor]
    if tensor.layout is torch.sparse_coo:
        return [tensor._indices(), tensor._values()]
    if tensor.layout in _ROWS_COMPRESSED:
        return [tensor.crow_indices(), tensor.col_indices(), tensor.values()]
    return [tensor.ccol_indices(), tensor.row_indices(), tensor.values()]


def _with_parts(model: Tensor, parts: list[Tensor]) -> Tensor:
    if model.is_nested:
        sizes, strides = model._nested_tensor_size(), model._nested_tensor_strides()
        offsets = model._nested_tensor_storage_offsets()
        return torch._nested_view_from_buffer(parts[0], sizes, strides, offsets)
    options = {"dtype": model.dtype, "layout": model.layout, "device": parts[0].device}
    if model.layout is not torch.sparse_coo:
        return torch.ops.aten._sparse_compressed_tensor_unsafe(*parts, model.shape, **options)
    return torch.ops.aten._sparse_coo_tensor_with_dims_and_tensors(
        model.sparse_dim(), model.dense_dim(), model.shape, *parts, **options
    )._coalesced_(model.is_coalesced())


def _view_like(model: Tensor, storage: Any) -> Tensor:
    view = torch.empty(0, dtype=model.dtype, device=storage.device)
    view.set_(storage, model.storage_offset(), model.shape, model.stride())
    if model.is_conj():
        torch._C._set_conj(view, True)
    if model.is_neg():
        torch._C._set_neg(view, True)
    return view


def _host_storage(storage: Any) -> Any:
    """It does not keep the memory alive, and cannot be resized."""
    return torch._C._construct_storage_from_data_pointer(storage.data_ptr(), CPU, storage.nbytes())


def alias(tensor: Tensor) -> Tensor:
    return _view_like(tensor, _host_storage(tensor.untyped_storage()))


class HostView:
    """The CPU's view of one call. Tensors that share a storage still do, for checks of overlap."""

    def __init__(self, device: Any) -> None:
        self.device = device
        self._host_storages: dict[int, Any] = {}
        self._device_storages: dict[int, Any] = {}
        self._aliases: dict[int, tuple[Tensor, Tensor]] = {}
        self.moves: list[tuple[Tensor, Tensor]] = []  # to the device, from the host; not yet made

    def to_host(self, tensor: Tensor) -> Tensor:
        if not tensor.is_cuda:
            return tensor
        if id(tensor) not in self._aliases:
            self._aliases[id(tensor)] = tensor, self._make_alias(tensor)
        return self._aliases[id(tensor)][1]

    def _make_alias(self, tensor: Tensor) -> Tensor:
        if not is_plain(tensor):
            return _with_parts(tensor, [self.to_host(part) for part in parts_of(tensor)])
        if tensor._is_zerotensor():  # Autograd's zeros have no memory.
            return torch.zeros(tensor.shape, dtype=tensor.dtype, device=CPU)
        storage = tensor.untyped_storage()
        address = storage.data_ptr()
        if not address:  # An empty tensor may be resized.
            return torch.empty_strided(
                tensor.shape, tensor.stride(), dtype=tensor.dtype, device=CPU
            )
        if address not in self._host_storages:
            self._host_storages[address] = _host_storage(storage)
            self._device_storages[address] = storage
        return _view_like(tensor, self._host_storages[address])

    def to_device(self, result: Tensor) -> Tensor:
        if result.is_quantized:
            raise lacking("a quantized tensor")
        if not is_plain(result):
            return _with_parts(result, [self.to_device(part) for part in parts_of(result)])
        shared = self._device_storages.get(result.untyped_storage().data_ptr())
        if shared is not None:
            return _view_like(result, shared)
        if 0 in result.stride():
            tensor = torch.empty_like(result, device=self.device)
        else:  # This keeps the padding of rows.
            tensor = result.new_empty_strided(result.shape, result.stride(), device=self.device)
        self.moves.append((tensor, result))
        return tensor

    def write_back(self, tensor: Tensor, result: Tensor) -> None:
        """Gives an argument what the CPU's kernel has made of it, if that is not there already."""
        if not is_plain(tensor):
            if not tensor.is_nested and not self._has_same_parts(tensor, result):
                self._replace_sparse(tensor, result)
            return
        in_place = result.untyped_storage().data_ptr() == tensor.untyped_storage().data_ptr()
        if result.shape != tensor.shape:
            tensor.resize_(result.shape)
            if in_place or meta_like(result).stride() == result.stride():
                tensor.as_strided_(result.shape, result.stride())
        elif in_place and result.stride() != tensor.stride():
            tensor.as_strided_(result.shape, result.stride())
        if not in_place:
            self.moves.append((tensor, result))

    @staticmethod
    def _has_same_parts(tensor: Tensor, result: Tensor) -> bool:
        places = [[(p.data_ptr(), p.shape) for p in parts_of(each)] for each in (tensor, result)]
        return bool(tensor.shape == result.shape) and places[0] == places[1]

    def _replace_sparse(self, tensor: Tensor, result: Tensor) -> None:
        moved = result.to(dtype=tensor.dtype, device=self.device)
        if tensor.layout is not torch.sparse_coo:
            tensor.resize_as_sparse_(moved)
        elif (tensor.shape, tensor.sparse_dim()) != (moved.shape, moved.sparse_dim()):
            tensor.sparse_resize_and_clear_(moved.shape, moved.sparse_dim(), moved.dense_dim())
        tensor.copy_(moved)
