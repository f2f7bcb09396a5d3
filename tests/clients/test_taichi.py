"""Taichi's CUDA backend against NumPy."""

import os

# The first keeps it off the network.
os.environ.update(TI_SKIP_VERSION_CHECK="ON", TI_ENABLE_OPENGL="0")

import numpy
import pytest
import taichi as ti

ti.init(ti.cuda, enable_fallback=False, offline_cache=False, device_memory_GB=0.25)
dense, sparse = ti.field(float, (64, 64)), ti.field(float)
ti.root.pointer(ti.i, 16).dense(ti.i, 8).place(sparse)


@ti.kernel
def sum_of_products() -> float:
    total = 0.0
    for i, j in dense:
        total += dense[i, j] * dense[(i + 1) % 64, j]
    return total


@ti.kernel
def count_active() -> int:
    count = 0
    for _ in sparse:
        count += 1
    return count


def test_a_reduction():
    x = numpy.random.default_rng(0).random((64, 64)).astype("f")
    dense.from_numpy(x)
    assert sum_of_products() == pytest.approx((x * numpy.roll(x, -1, 0)).sum(), 1e-5)


def test_a_sparse_field_activates_whole_blocks():
    sparse[3] = sparse[100] = 1
    assert count_active() == 2 * 8
