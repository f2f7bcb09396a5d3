"""Times a product and attention in Triton on the device that is named, for ../triton-speed."""

# Triton reads `tl.constexpr` from the annotations, and its decorator has no type.
# mypy: allow-untyped-decorators
import json
import sys
import time
from collections.abc import Callable

import torch
import triton
import triton.language as tl

SIZE, HEADS, DEPTH, TILE = 512, 4, 64, 64
ROUNDS = {"cpu": 3, "cuda": 20}


@triton.jit
def product(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, size: tl.constexpr, tile: tl.constexpr
) -> None:
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    sums = tl.zeros((tile, tile), tl.float32)
    for start in range(0, size, tile // 2):
        inner = start + tl.arange(0, tile // 2)
        left = tl.load(a + rows * size + inner[None, :])
        sums = tl.dot(left, tl.load(b + inner[:, None] * size + columns), sums)
    tl.store(c + rows * size + columns, sums)


@triton.jit
def attend(
    qkv: tl.tensor, out: tl.tensor, size: tl.constexpr, depth: tl.constexpr, tile: tl.constexpr
) -> None:
    head = qkv + tl.program_id(1) * 3 * size * depth
    cells = tl.arange(0, tile)[:, None] * depth + tl.arange(0, depth)[None, :]
    own = tl.program_id(0) * tile * depth + cells
    queries = tl.load(head + own)
    greatest = tl.full((tile, 1), -1e30, tl.float32)
    total = tl.zeros((tile, 1), tl.float32)
    sums = tl.zeros((tile, depth), tl.float32)
    for start in range(0, size, tile):
        scores = tl.dot(queries, tl.load(head + (size + start) * depth + cells).T) * depth**-0.5
        raised = tl.maximum(greatest, tl.max(scores, 1, keep_dims=True))
        weights, decay = tl.exp(scores - raised), tl.exp(greatest - raised)
        values = tl.load(head + (2 * size + start) * depth + cells)
        sums = tl.dot(weights.to(tl.float16), values, sums * decay)
        total, greatest = total * decay + tl.sum(weights, 1, keep_dims=True), raised
    tl.store(out + tl.program_id(1) * size * depth + own, sums / total)


def best_ms(device: str, launch: Callable[[torch.Tensor], None], expected: torch.Tensor) -> float:
    out = torch.zeros(expected.shape).to(device)
    times = []
    for _ in range(ROUNDS[device]):
        start = time.perf_counter()
        launch(out)
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    torch.testing.assert_close(out.cpu(), expected, atol=2e-3, rtol=1e-3)
    return 1000 * min(times)


def main(device: str) -> None:
    torch.manual_seed(0)
    factors = torch.randn(2, SIZE, SIZE).half()
    heads = torch.randn(HEADS, 3, SIZE, DEPTH).half()
    (a, b), qkv = factors.to(device), heads.to(device)
    tiles = SIZE // TILE
    matmul = best_ms(
        device,
        lambda out: product[tiles, tiles](a, b, out, SIZE, TILE),
        factors[0].float() @ factors[1].float(),
    )
    attention = best_ms(
        device,
        lambda out: attend[tiles, HEADS](qkv, out, SIZE, DEPTH, TILE),
        torch.nn.functional.scaled_dot_product_attention(*heads.float().unbind(1)),
    )
    print(json.dumps({"matmul": matmul, "attention": attention}))


if __name__ == "__main__":
    main(sys.argv[1])
