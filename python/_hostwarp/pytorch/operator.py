"""The kernel that stands in for each of PyTorch's CUDA kernels."""

from __future__ import annotations

import re
import threading
from functools import cached_property
from typing import Any

import torch

from .. import runtime
from . import capture, operands, random
from .host_view import CPU, HostView, Tensor, alias, is_plain, map_tensors, meta_like, tensors_in
from .layouts import LAYOUTS
from .twins import TWINS, Values

# CUDA's kernels also take these on the CPU, beside any tensor without dimensions.
_HOST_ARGUMENTS = frozenset(
    """indices scalars lengths input_lengths target_lengths targets batch_sizes lr
    philox_seed philox_offset rng_state unused cpu_nested_shape_example""".split()  # noqa: SIM905
)
# The CPU lacks some kernels for these types. CUDA's compute in the wider ones too.
_COMPLEX = {torch.half: torch.chalf, torch.bfloat16: getattr(torch, "bcomplex32", torch.chalf)}
_WIDER = {**dict.fromkeys(_COMPLEX, torch.float), **dict.fromkeys(_COMPLEX.values(), torch.cfloat)}
_NUMBERS = (bool, int, float, complex)
# By device and stream. The CPU's kernels release the GIL, but a stream runs one thing at a time.
_turns: dict[tuple[int, int], threading.RLock] = {}


def _raise_on(error: int) -> None:
    if error:
        raise torch.cuda.CudaError(error)


def _lacks_type(error: Exception) -> bool:
    text = str(error).lower()
    is_narrow = re.search("half|bfloat16|bcomplex32|low precision", text)
    return bool(is_narrow and re.search("implement|support|floating-point or complex", text))


class Operator:
    def __init__(self, schema: Any) -> None:
        self._schema = schema

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        values = {**dict(zip(self._facts.names, arguments)), **keywords}
        with torch._C.DisableTorchFunction():
            device = self._device_of(values)
            if device.index != torch._C._cuda_getDevice() or torch.is_autocast_enabled("cpu"):
                with torch.cuda.device(device), torch.autocast("cpu", enabled=False):
                    return _Call(self._facts, device, values).make()
            return _Call(self._facts, device, values).make()

    @cached_property
    def _facts(self) -> _Facts:
        return _Facts(self._schema)

    def _may_be_on_host(self, name: str, tensor: Tensor) -> bool:
        is_small = not tensor.dim() or not tensor.numel()
        return name not in self._facts.written and (is_small or name in _HOST_ARGUMENTS)

    def _device_of(self, values: Values) -> Any:
        """Also refuses a mix of devices, as CUDA's kernel would, though the CPU's could go on."""
        device = stray = None
        for name, value in values.items():
            for tensor in tensors_in(value):
                if tensor.is_cuda and device in (None, tensor.device):
                    device = tensor.device
                elif tensor.is_cuda or not self._may_be_on_host(name, tensor):
                    stray = tensor.device
        if device and stray and not self._facts.base.startswith("_foreach_"):
            raise RuntimeError(
                "Expected all tensors to be on the same device, but found at least two devices, "
                f"{device} and {stray}! (in {self._schema.name})"
            )
        device = device or values.get("device")
        if device is None or device.index is None:
            return torch.device("cuda", torch._C._cuda_getDevice())
        return device


class _Facts:
    """What follows from an operator's schema. Most are never called, so it is worked out late."""

    def __init__(self, schema: Any) -> None:
        space, _, self.base = schema.name.partition("::")
        packet = getattr(getattr(torch.ops, space), self.base)
        self.overload = getattr(packet, schema.overload_name or "default")
        self.twin = TWINS.get(schema.name)
        self.schema = schema
        self.name = schema.name.encode()
        runtime.keep(self.name)
        self.names = [each.name for each in schema.arguments]
        self.arguments = {each.name: each for each in schema.arguments}
        self.labels = {name: name.encode() for name in self.names}
        self.written = [a.name for a in schema.arguments if a.alias_info and a.alias_info.is_write]
        self.layout = LAYOUTS.get(self.base) if space == "aten" and not self.written else None
        self.tensors = [
            a.name for a in schema.arguments if str(a.type).endswith(("Tensor", "Tensor]"))
        ]
        if torch._C._should_allow_numbers_as_tensors(self.base):
            self.tensors = []
        tags = self.overload.tags
        self.is_random = torch.Tag.nondeterministic_seeded in tags
        returns = [str(each.type) for each in schema.returns]
        self.tells_host = (torch.Tag.dynamic_output_shape in tags and "index" not in self.base) or (
            bool(returns) and not any("Tensor" in each for each in returns)
        )


class _Call:
    def __init__(self, facts: _Facts, device: Any, values: Values) -> None:
        self.facts, self.device, self.values = facts, device, values
        self.stream = torch._C._cuda_getCurrentRawStream(device.index)
        self.view = HostView(device)

    def make(self) -> Any:
        place = self.device.index, self.stream
        with _turns.get(place) or _turns.setdefault(place, threading.RLock()):
            return self._make_in_turn()

    def _make_in_turn(self) -> Any:
        error = runtime.enter(self.stream)
        if error == runtime.ERROR_CAPTURE_UNSUPPORTED:
            return self._capture()
        _raise_on(error)
        try:
            host = self._host_values()
            result = self._take(host, _compute(self.facts, self.device, host))
            self._record()
            for tensor, value in self.view.moves:
                alias(tensor).copy_(value)
        finally:
            runtime.leave()
        if self.facts.tells_host and runtime.IS_CHECKED:
            torch.cuda.current_stream().synchronize()
        return result

    def _host_values(self) -> Values:
        host = {name: map_tensors(self.view.to_host, each) for name, each in self.values.items()}
        if host.get("device") is not None:
            host["device"] = CPU
        for name in self.facts.tensors:
            # PyTorch hands us a wrapped number bare, but takes it back so for few operators.
            if isinstance(host.get(name), _NUMBERS):
                others = [each for each in host.values() if isinstance(each, torch.Tensor)]
                kind = torch.result_type(others[0], host[name]) if others else None
                host[name] = torch.tensor(host[name], device=CPU, dtype=_exact(host[name])).to(kind)
        return host

    def _take(self, host: Values, result: Any) -> Any:
        """Makes CUDA's result of the CPU's. What has to be copied is left in `view.moves`."""
        if self.facts.layout:
            results = [*result] if isinstance(result, tuple) else [result]
            results = self.facts.layout(self.facts.overload, self.values, results)
            result = tuple(results) if isinstance(result, tuple) else results[0]
        arguments = {}
        for name in self.facts.written:
            for tensor, value in zip(tensors_in(self.values.get(name)), tensors_in(host.get(name))):
                arguments[id(value)] = tensor
                if tensor.is_cuda:
                    self.view.write_back(tensor, value)
        return self._on_device(result, arguments)

    def _on_device(self, value: Any, arguments: dict[int, Tensor]) -> Any:
        if isinstance(value, (list, tuple)):
            items = [self._on_device(each, arguments) for each in value]
            return items if isinstance(value, list) else tuple(items)
        if not isinstance(value, torch.Tensor):
            return value
        return arguments[id(value)] if id(value) in arguments else self.view.to_device(value)

    def _operands(self) -> list[runtime.Operand]:
        if not runtime.IS_CHECKED:
            return []
        facts = self.facts
        found: list[runtime.Operand] = []
        caller = 0 if operands.is_called_by_user() else runtime.BY_FRAMEWORK
        for name, value in self.values.items():
            for tensor in tensors_in(value):
                access = operands.access_of(
                    facts.base, facts.arguments[name], self.values, facts.is_random
                )
                found += operands.describe(facts.labels[name], tensor, access | caller)
        for tensor, _ in self.view.moves:
            found += operands.describe(b"the result", tensor, runtime.WRITES)
        return sorted(found, key=lambda operand: not operand.access & runtime.READS)

    def _record(self) -> None:
        found = self._operands()
        array = (runtime.Operand * len(found))(*found) if found else None
        _raise_on(runtime.record(self.stream, self.facts.name, array, len(found)))

    # ---- In a graph ----

    def _capture(self) -> Any:
        if self.facts.tells_host or not all(map(is_plain, tensors_in([*self.values.values()]))):
            torch.cuda.current_stream().synchronize()  # This fails the capture, as on a GPU.
        facts, device, host = self.facts, self.device, self._host_values()
        trial = self._rehearse(host)
        targets = [alias(tensor) for tensor in tensors_in(trial)]
        host = self._after_resizing(host)

        def compute() -> None:
            own = dict(host)
            results = tensors_in(_compute(facts, device, own))
            pairs = [*zip(targets, results)]
            for name in facts.written:
                pairs += zip(tensors_in(host.get(name)), tensors_in(own.get(name)))
            for target, value in pairs:
                if target.data_ptr() != value.data_ptr():
                    target.copy_(value)

        _raise_on(capture.add_node(self.stream, facts.name, compute, self._operands()))
        return trial

    def _rehearse(self, host: Values) -> Any:
        """The inputs have no values yet, so a run on zeros, or on none, gives the shapes."""
        try:
            blank = {name: map_tensors(torch.zeros_like, each) for name, each in host.items()}
            return self._take(blank, _compute(self.facts, None, blank))
        except (RuntimeError, IndexError):
            blank = {name: map_tensors(meta_like, each) for name, each in host.items()}
            blank.pop("generator", None)
            return self._take(blank, self.facts.overload(**blank))

    def _after_resizing(self, host: Values) -> Values:
        """What the program has on the CPU is taken by value, as a kernel's parameter would be."""

        def fix(tensor: Tensor) -> Tensor:
            return alias(tensor) if tensor.is_cuda else tensor.clone()

        return {
            name: map_tensors(fix, each) if any(True for _ in tensors_in(each)) else host[name]
            for name, each in self.values.items()
        }


def _exact(number: Any) -> Any:
    return {float: torch.double, complex: torch.cdouble}.get(type(number))


def _compute(facts: _Facts, device: Any, host: Values) -> Any:
    """Leaves in `host` the tensors that were written. Without a device, no generator advances."""
    chances = [name for name in ("dropout_p", "dropout") if name in facts.arguments]
    if not facts.is_random or any(
        host.get(name, facts.arguments[name].default_value) == 0 for name in chances
    ):
        return _compute_in_any_form(facts, host)
    seed = random.draw_seed(device, host.get("generator")) if device else 0
    if "generator" in facts.arguments or facts.twin:
        host["generator"] = random.seeded(seed)
        return _compute_in_any_form(facts, host)
    with random.as_default(seed):
        return _compute_in_any_form(facts, host)


def _compute_in_any_form(facts: _Facts, host: Values) -> Any:
    try:
        return facts.twin(facts.overload, host) if facts.twin else facts.overload(**host)
    except RuntimeError as error:
        if "not resizable" in str(error) and _make_resizable(facts, host):
            return _compute_in_any_form(facts, host)
        kinds = [each.dtype for each in tensors_in([*host.values()]) if each.dtype in _WIDER]
        if not kinds or not _lacks_type(error):
            raise
    for name, value in host.items():
        host[name] = map_tensors(lambda each: each.to(_WIDER.get(each.dtype, each.dtype)), value)
    written = {id(each) for name in facts.written for each in tensors_in(host.get(name))}
    real = next(each for each in _COMPLEX if kinds[0] in (each, _COMPLEX[each]))
    narrower = {torch.float: real, torch.cfloat: _COMPLEX[real]}

    def narrow(tensor: Tensor) -> Tensor:
        return tensor if id(tensor) in written else tensor.to(narrower.get(tensor.dtype))

    result = _compute_in_any_form(facts, host)
    return (
        tuple(map_tensors(narrow, result))
        if isinstance(result, tuple)
        else map_tensors(narrow, result)
    )


def _emptied(tensor: Tensor) -> Tensor:
    return tensor.new_empty(0) if is_plain(tensor) else tensor.clone()


def _make_resizable(facts: _Facts, host: Values) -> bool:
    """Replaces the written tensors. The failed attempt may have changed the shape of an `out`."""
    changed = False
    for name in facts.written:
        tensors = [*tensors_in(host.get(name))]
        if any(not is_plain(each) or not each.untyped_storage().resizable() for each in tensors):
            replace = _emptied if facts.arguments[name].is_out else torch.clone
            host[name] = map_tensors(replace, host[name])
            changed = changed or all(map(is_plain, tensors))
    return changed
