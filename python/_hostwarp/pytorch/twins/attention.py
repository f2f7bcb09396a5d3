"""Twins of the flash, the memory-efficient and cuDNN's attention kernels, forward and backward.

The first two take tensors as (batch, position, head, feature). Sequences of several lengths are
packed along the positions, and given by their running totals.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from .. import random
from ..host_view import Tensor
from .table import Values, twin, wide

_MOST_SCORES = 1 << 22  # at a time, unless one head has more


@dataclass
class _Attention:
    query: Tensor
    key: Tensor
    value: Tensor
    query_starts: Tensor
    key_starts: Tensor
    key_counts: Tensor
    bias: Tensor
    scale: float | None
    dropout: float
    # How far a query sees to each side of its diagonal, which may end in the bottom right corner.
    left: int | None
    right: int | None
    ends_at_bottom: bool
    seed: int
    slopes: Tensor = None

    def blocks(self) -> Iterator[tuple[int, Any, Any]]:
        """Each sequence's number, and the indices of some heads of its queries and their keys."""
        heads, group = self.query.shape[2], self.query.shape[2] // self.key.shape[2]
        for number, (row, queries, keys) in enumerate(self._sequences()):
            scores = (queries.stop - queries.start) * (keys.stop - keys.start)
            step = max(_MOST_SCORES // max(scores, 1) // group, 1) * group
            for head in range(0, heads if scores else 0, step):
                own, shared = slice(head, head + step), slice(head // group, (head + step) // group)
                yield number, (row, queries, own), (row, keys, shared)

    def _sequences(self) -> list[tuple[int, slice, slice]]:
        if self.query_starts is None:
            whole = slice(0, self.query.shape[1]), slice(0, self.key.shape[1])
            return [(row, *whole) for row in range(len(self.query))]
        queries, keys = self.query_starts.tolist(), self.key_starts.tolist()
        ends = keys[1:]
        if self.key_counts is not None:
            ends = [start + count for start, count in zip(keys, self.key_counts.tolist())]
        return [(0, slice(*queries[i : i + 2]), slice(keys[i], end)) for i, end in enumerate(ends)]

    def factors(self, own: Any, shared: Any) -> tuple[Tensor, Tensor, Tensor]:
        """As (head, position, feature), with a key and a value for each head of the queries."""
        query = wide(self.query[own]).transpose(0, 1)
        key, value = (wide(each[shared]).transpose(0, 1) for each in (self.key, self.value))
        group = len(query) // len(key)
        return query, key.repeat_interleave(group, 0), value.repeat_interleave(group, 0)

    def scores(self, number: int, own: Any, query: Tensor, key: Tensor) -> Tensor:
        scores = query @ key.mT * self.scaling()
        rows, columns = scores.shape[1:]
        distance = torch.arange(columns) - torch.arange(rows)[:, None]
        distance -= columns - rows if self.ends_at_bottom else 0
        if self.bias is not None:
            shape = (len(self.query), self.query.shape[2], rows, columns)
            scores += self.bias.expand(shape)[own[0], own[2]]
        if self.slopes is not None:
            slopes = self.slopes if self.slopes.dim() == 1 else self.slopes[number]
            scores -= slopes[own[2], None, None] * distance.abs()
        if self.left is not None:
            scores.masked_fill_(distance < -self.left, -math.inf)
        if self.right is not None:
            scores.masked_fill_(distance > self.right, -math.inf)
        return scores

    def scaling(self) -> float:
        return self.query.shape[-1] ** -0.5 if self.scale is None else self.scale

    def kept(self, weights: Tensor, generator: Any) -> Any:
        if not self.dropout:
            return 1
        mask = torch.empty_like(weights).bernoulli_(1 - self.dropout, generator=generator)
        return mask / (1 - self.dropout) if self.dropout < 1 else mask

    def forward(self, log_sums: Any) -> Tensor:
        """`log_sums` takes a sequence's number and its queries' index, and gives room for them."""
        result = self.query.new_zeros((*self.query.shape[:3], self.value.shape[-1]))
        generator = random.seeded(self.seed)
        for number, own, shared in self.blocks():
            query, key, value = self.factors(own, shared)
            scores = self.scores(number, own, query, key)
            log_sums(number, own).copy_(scores.logsumexp(-1))
            weights = _softmax(scores)
            result[own] = (weights * self.kept(weights, generator) @ value).transpose(0, 1)
        return result

    def backward(self, grad: Tensor, by_bias: Tensor = None) -> tuple[Tensor, ...]:
        by_query, by_key, by_value = map(torch.zeros_like, (self.query, self.key, self.value))
        generator = random.seeded(self.seed)
        for number, own, shared in self.blocks():
            query, key, value = self.factors(own, shared)
            weights = _softmax(self.scores(number, own, query, key))
            kept, by_result = self.kept(weights, generator), wide(grad[own]).transpose(0, 1)
            by_weights = by_result @ value.mT * kept
            by_scores = weights * (by_weights - (weights * by_weights).sum(-1, keepdim=True))
            if by_bias is not None:
                by_bias[own[0], own[2]] = by_scores
            by_scores *= self.scaling()
            by_query[own] = (by_scores @ key).transpose(0, 1)
            for total, part in (
                (by_key, by_scores.mT @ query),
                (by_value, (weights * kept).mT @ by_result),
            ):
                total[shared] = (
                    part.unflatten(0, (total[shared].shape[1], -1)).sum(1).transpose(0, 1)
                )
        return by_query, by_key, by_value


def _softmax(scores: Tensor) -> Tensor:
    """A query that sees no key gives zeros."""
    return scores.softmax(-1).masked_fill_(scores.isneginf().all(-1, keepdim=True), 0)


def _refuse(values: Values, *names: str) -> None:
    for name in names:
        if values.get(name) is not None and values[name] is not False:
            raise NotImplementedError(f"hostwarp: attention on the CPU's kernels lacks {name}")


def _window(size: int | None) -> int | None:
    return size if size is not None and size >= 0 else None


def _seed(values: Values) -> int:
    """The forward pass returns it, and the backward pass gets it back."""
    if not values.get("dropout_p"):
        return 0
    for name in "rng_state", "philox_seed":
        if name in values:
            return int(values[name].flatten()[0])
    return int(values["generator"].initial_seed())


def _flash(values: Values) -> _Attention:
    _refuse(values, "return_debug_mask", "block_table")
    tensors = [values[name] for name in ("query", "key", "value")]
    is_packed = tensors[0].dim() == 3
    query, key, value = (each[None] if is_packed else each for each in tensors)
    return _Attention(
        query,
        key,
        value,
        values["cum_seq_q"] if is_packed else None,
        values["cum_seq_k"],
        values.get("seqused_k"),
        bias=None,
        scale=values.get("scale"),
        dropout=values["dropout_p"],
        left=_window(values.get("window_size_left")),
        right=0 if values["is_causal"] else _window(values.get("window_size_right")),
        ends_at_bottom=True,
        slopes=values.get("alibi_slopes"),
        seed=_seed(values),
    )


@twin("_flash_attention_forward")
def _flash_forward(_: Any, values: Values) -> Any:
    attention = _flash(values)
    batch, positions, heads = attention.query.shape[:3]
    log_sums = torch.zeros(batch, heads, positions, dtype=torch.float)
    result = attention.forward(lambda _, own: log_sums[own[0], own[2], own[1]])
    if attention.query_starts is not None:
        result, log_sums = result[0], log_sums[0]
    state = torch.tensor([attention.seed, 0]).view(torch.uint64)
    return result, log_sums, state, torch.zeros((), dtype=torch.uint64), result.new_empty(0)


@twin("_flash_attention_forward_no_dropout_inplace")
def _flash_forward_into(operator: Any, values: Values) -> Tensor:
    result, log_sums, *_ = _flash_forward(operator, values)
    values["out"].copy_(result)
    return log_sums


@twin("_flash_attention_backward")
def _flash_backward(_: Any, values: Values) -> Any:
    attention = _flash(values)
    if attention.query_starts is None:
        return attention.backward(values["grad_out"])
    return tuple(each[0] for each in attention.backward(values["grad_out"][None]))


def _efficient(values: Values) -> _Attention:
    no_mask, from_bottom_right = 0, 2
    window = values.get("window_size")
    return _Attention(
        values["query"],
        values["key"],
        values["value"],
        values["cu_seqlens_q"],
        values["cu_seqlens_k"],
        values.get("seqlen_k"),
        bias=values["bias"],
        scale=values.get("scale"),
        dropout=values["dropout_p"],
        left=window - 1 if window else None,
        right=None if values["custom_mask_type"] == no_mask else 0,
        ends_at_bottom=values["custom_mask_type"] == from_bottom_right,
        seed=_seed(values),
    )


@twin("_efficient_attention_forward")
def _efficient_forward(_: Any, values: Values) -> Any:
    attention = _efficient(values)
    sequences, queries, heads = attention.query.shape[:3]
    keys = attention.key.shape[1]
    if attention.query_starts is not None:
        sequences, queries = len(attention.query_starts) - 1, values["max_seqlen_q"]
        keys = values["max_seqlen_k"] or 0
    log_sums = torch.zeros(sequences, heads, -(-queries // 32) * 32, dtype=torch.float)
    result = attention.forward(lambda at, own: log_sums[at, own[2], : own[1].stop - own[1].start])
    if not values.get("compute_log_sumexp"):
        log_sums = log_sums.new_empty(sequences, heads, 0)
    return result, log_sums, torch.tensor(attention.seed), torch.tensor(0), queries, keys


@twin("_efficient_attention_backward")
def _efficient_backward(_: Any, values: Values) -> Any:
    attention, by_bias = _efficient(values), None
    if values["bias_requires_grad"]:
        *others, keys = attention.bias.shape
        by_bias = attention.bias.new_zeros(*others, -(-keys // 16) * 16)[..., :keys]
    return *attention.backward(values["grad_out_"], by_bias), by_bias


def _cudnn(values: Values) -> _Attention:
    """cuDNN's stand-in could do this, but dropout's seed would come from a kernel of PyTorch's."""
    _refuse(values, "return_debug_mask")
    query, key, value = (values[name].transpose(1, 2) for name in ("query", "key", "value"))
    return _Attention(
        query,
        key,
        value,
        query_starts=None,
        key_starts=None,
        key_counts=None,
        bias=values["attn_bias"],
        scale=values.get("scale"),
        dropout=values.get("dropout_p", 0),
        left=None,
        right=0 if values.get("is_causal") else None,
        ends_at_bottom=False,
        seed=_seed(values),
    )


@twin("_scaled_dot_product_cudnn_attention")
def _cudnn_forward(operator: Any, values: Values) -> Any:
    attention = _cudnn(values)
    batch, queries, heads = attention.query.shape[:3]
    # The layouts differ between versions of PyTorch, and compiled code relies on them.
    shapes = operator(*(values[name].to("meta") for name in ("query", "key", "value")), None, True)
    result, log_sums = (torch.zeros_like(each, device="cpu") for each in shapes[:2])
    by_head = log_sums.view(batch, heads, queries)
    result.copy_(attention.forward(lambda _, own: by_head[own[0], own[2], own[1]]).transpose(1, 2))
    log_sums = log_sums if values["compute_log_sumexp"] else None
    state = torch.tensor(attention.seed), torch.tensor(0)
    return result, log_sums, None, None, queries, attention.key.shape[1], *state, None


@twin("_scaled_dot_product_cudnn_attention_backward")
def _cudnn_backward(_: Any, values: Values) -> Any:
    gradients = _cudnn(values).backward(values["grad_out"].transpose(1, 2))
    return tuple(each.transpose(1, 2) for each in gradients)
