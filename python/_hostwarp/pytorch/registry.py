"""Chooses the operators that need a kernel of ours, and registers it."""

from __future__ import annotations

import re
from typing import Any

import torch

from .. import imports
from . import twins
from .capture import make_replays_wait
from .copying import Copy, copy_each
from .host_view import lacking
from .operator import Operator

# These launch no kernel of their own, and must keep to the device's storage or its streams.
_NATIVE = frozenset(
    """
    empty empty_strided empty_permuted _efficientzerotensor resize_ resize_as_ _resize_output_ set_
    set clone copy _to_copy zero_ _local_scalar_dense record_stream is_pinned _pin_memory is_set_to
    _unsafe_view unsafe_split unsafe_split_with_sizes _reshape_copy _lazy_clone lift lift_fresh_copy
    _new_zeros_with_same_feature_meta _fused_sdp_choice _use_cudnn_ctc_loss _use_miopen_ctc_loss
    _pack_padded_sequence _copy_from _copy_from_and_resize _foreach_clone

    empty_like _sparse_coo_tensor_with_dims _sparse_coo_tensor_with_dims_and_tensors _coalesced_
    _sparse_compressed_tensor_with_dims sparse_resize_ sparse_resize_and_clear_ resize_as_sparse_
    copy_ copy_sparse_to_sparse_ is_coalesced _nnz sparse_dim dense_dim _dimI _dimV

    _nested_tensor_size _nested_tensor_strides _nested_tensor_storage_offsets is_same_size
    _nested_compute_contiguous_strides_offsets
    """.split()  # noqa: SIM905
)
_HOST_KEYS = {
    "CUDA": "CPU",
    "SparseCUDA": "SparseCPU",
    "SparseCsrCUDA": "SparseCsrCPU",
    "NestedTensorCUDA": "NestedTensorCPU",
}
_COMPOSITE = "CompositeExplicitAutograd"
# Of the operators that only CUDA has, these may need no more than libraries and other operators.
_MAY_RUN = re.compile("cudnn|miopen|_scaled_|_triton_")

_libraries: list[Any] = []  # A library's kernels last as long as it does.


def _is_view(schema: Any) -> bool:
    return any(each.alias_info and not each.alias_info.is_write for each in schema.returns)


def _computes(schema: Any) -> bool:
    """Whether a composite may reach a kernel directly, and not only through other operators."""
    types = [str(each.type) for each in schema.arguments]
    return (
        any("Tensor" in each for each in types)
        and not any("Device" in each for each in types)
        and not any(each.is_out for each in schema.arguments)
        and (schema.is_mutable or any("Tensor" in str(each.type) for each in schema.returns))
    )


def _keys_to_override(name: str, registered: dict[str, set[str]], schema: Any) -> list[str]:
    is_composite = name in registered[_COMPOSITE]
    keys = [
        key
        for key, host_key in _HOST_KEYS.items()
        if name in registered[key]
        and (name in registered[host_key] or is_composite or schema.name in twins.TWINS)
    ]
    if is_composite and "CUDA" not in keys and _computes(schema):
        keys.append("CUDA")
    return keys


def _refusal(name: str) -> Any:
    """The failed launch would spoil the context, and with it every later test of a suite."""

    def refuse(*_: Any, **__: Any) -> None:
        raise lacking(name)

    return refuse


def override(namespace: str) -> None:
    library = torch.library.Library(namespace, "IMPL")
    _libraries.append(library)
    registered = {
        key: set(torch._C._dispatch_get_registrations_for_dispatch_key(key))
        for key in [*_HOST_KEYS, *_HOST_KEYS.values(), _COMPOSITE]
    }
    for name in set().union(registered[_COMPOSITE], *(registered[key] for key in _HOST_KEYS)):
        qualified, _, overload = name.partition(".")
        space, _, base = qualified.partition("::")
        if space != namespace or base in _NATIVE or base == "_foreach_copy_":
            continue
        schema = torch._C._get_schema(qualified, overload)
        if _is_view(schema):
            continue
        keys = _keys_to_override(name, registered, schema)
        for key in keys:
            library.impl(name, Operator(schema), key)
        is_cudas_alone = name in registered["CUDA"] and "CUDA" not in keys
        if is_cudas_alone and space == "aten" and not _MAY_RUN.search(base):
            library.impl(name, _refusal(qualified), "CUDA")
    if namespace == "aten":
        library.impl("copy_", Copy(), "CUDA")
        library.impl("_foreach_copy_", copy_each, "CUDA")
        make_replays_wait()
        imports.after("torch._dynamo", _hide_from_compiler)


def _hide_from_compiler(dynamo: Any) -> None:
    """torch.compile would trace our kernels, as it does any Python that runs under it."""
    kernels: list[Any] = [Operator, Copy]
    for kind in kernels:
        kind.__call__ = dynamo.disable(kind.__call__)
