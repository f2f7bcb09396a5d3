"""Bugs that pass on a GPU, for `hostwarp check pytest`. test_python_stack.py knows each mark."""

import cupy
import torch
import triton
import triton.language as tl


@triton.jit
def double(source, target, count, BLOCK: tl.constexpr):
    places = tl.arange(0, BLOCK)
    values = tl.load(source + places, mask=places < count)
    if count == 5:
        values += 1  # never
    tl.store(target + places, values * 2, mask=places < count)  # store


def doubled(x, count):
    y = torch.empty(100, device="cuda")
    double[(1,)](x, y, count, BLOCK=128)  # launch
    return y


def test_right():
    assert doubled(torch.ones(128, device="cuda"), 100).sum() == 200


def test_overrun():
    assert doubled(torch.ones(128, device="cuda"), 103).sum() == 200


def test_the_same_overrun():
    assert doubled(torch.ones(128, device="cuda"), 101).sum() == 200


def test_unwritten():
    assert doubled(torch.ones(128, device="cuda"), 99).sum().is_cuda  # unwritten


def test_stream_race():
    x = torch.ones(100, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        x.add_(1)  # writer
    assert x.sum() > 0  # reader
    torch.cuda.synchronize()


FILL = """
extern "C" __global__ void fill(int *p) {
    p[threadIdx.x] = 1; // # in a string
}
"""


def test_cupy_overrun():
    fill = cupy.RawKernel(FILL, "fill")
    x = cupy.zeros(30, "i")
    fill((1,), (32,), (x,))  # fill
    assert x.sum() == 30
