"""Triton's kernels on PyTorch's tensors, against PyTorch on the CPU."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax(source, target, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * width + columns
    row = tl.load(source + places, mask=columns < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(target + places, powers / tl.sum(powers, 0), mask=columns < width)


@triton.jit
def product(a, b, c, depth, SIDE: tl.constexpr):
    rows, steps = tl.arange(0, SIDE), tl.arange(0, 32)
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for first in range(0, depth, 32):
        left = tl.load(a + rows[:, None] * depth + first + steps[None, :])
        right = tl.load(b + (first + steps[:, None]) * SIDE + rows[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * SIDE + rows[None, :], total)


def test_softmax():
    x = torch.randn(7, 300, device="cuda")
    y = torch.empty_like(x)
    softmax[(7,)](x, y, 300, BLOCK=512)
    torch.testing.assert_close(y.cpu(), x.cpu().softmax(1))


def test_a_product_on_tensor_cores():
    a, b = (torch.randn(shape, device="cuda").half() for shape in [(64, 128), (128, 64)])
    c = torch.empty(64, 64, device="cuda")
    product[(1,)](a, b, c, 128, SIDE=64)
    torch.testing.assert_close(c.cpu(), a.cpu().float() @ b.cpu().float(), rtol=0, atol=1e-3)
