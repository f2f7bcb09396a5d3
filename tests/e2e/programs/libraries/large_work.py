"""Gives the libraries work that is large enough to be shared out. Usage: large_work.py WAY..."""

import hashlib
import math
import sys
import time
from collections.abc import Callable
from ctypes import CDLL, byref, c_char, c_float, c_int, c_int64, c_size_t, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

import numpy
from numpy.lib.stride_tricks import as_strided

cudart, cufft = CDLL("libcudart.so.13"), CDLL("libcufft.so.12")
cublas, curand = CDLL("libcublas.so.13"), CDLL("libcurand.so.10")
random = numpy.random.default_rng(1)
Job = tuple[Callable[[], int], Any]  # a call, and the array that it writes


def managed(count: int, element: Any, value: Any = 0) -> Any:
    address, size = c_void_p(), count * numpy.dtype(element).itemsize
    assert cudart.cudaMallocManaged(byref(address), c_size_t(size), 1) == 0
    array = numpy.frombuffer((c_char * size).from_address(address.value or 0), element)
    array[:] = value
    return array


def at(array: Any) -> c_void_p:
    return c_void_p(array.ctypes.data)


def integers(values: list[int]) -> Any:
    return (c_int * len(values))(*values)


def finish(status: int) -> None:
    assert (status, cudart.cudaDeviceSynchronize()) == (0, 0)


# ---- How many threads take part ----


def transform(batch: int, *sizes: int) -> Job:
    count, plan, dense = 2 * batch * math.prod(sizes), c_int(), (None, 1, 0) * 2
    data = managed(count, "float32", random.random(count, "float32"))
    finish(cufft.cufftPlanMany(byref(plan), len(sizes), integers([*sizes]), *dense, 0x29, batch))
    return partial(cufft.cufftExecC2C, plan, at(data), at(data), -1), data


def fill(kind: int) -> Job:
    generator, values = c_void_p(), managed(1 << (21 if kind in (141, 202) else 23), "float32")
    finish(curand.curandCreateGenerator(byref(generator), kind))
    arguments = generator, at(values), c_size_t(len(values)), c_float(0), c_float(1)
    return partial(curand.curandGenerateNormal, *arguments), values


def products(count: int = 40000, n: int = 16) -> Job:
    handle, size = c_void_p(), n * n
    a = managed(count * size, "float32", random.integers(-3, 4, count * size, "int8"))
    c = managed(count * size, "float32")
    finish(cublas.cublasCreate_v2(byref(handle)))
    factor, result = (at(a), n, c_int64(size)), (at(c), n, c_int64(size))
    one, zero = byref(c_float(1)), byref(c_float(0))
    arguments = handle, 0, 0, n, n, n, one, *factor, *factor, zero, *result, count
    finish(cublas.cublasSgemmStridedBatched(*arguments))  # this one also loads OpenBLAS
    assert (c.reshape(-1, n, n) == a.reshape(-1, n, n) @ a.reshape(-1, n, n)).all()
    return partial(cublas.cublasSgemmStridedBatched, *arguments), c


def thread_times() -> dict[int, float]:
    """Linux makes the number of a thread's CPU clock from its id."""
    threads = [int(task.name) for task in Path("/proc/self/task").iterdir()]
    return {thread: time.clock_gettime(~thread << 3 | 6) for thread in threads}


def workers() -> None:
    jobs: dict[str, Callable[[], Job]] = {
        "batch": partial(transform, 4096, 1009),
        "volume": partial(transform, 1, 200, 200, 200),
        "long": partial(transform, 1, 1 << 23),
        "products": products,
        **{f"generator-{kind}": partial(fill, kind) for kind in (101, 121, 141, 161, 202)},
    }
    for name, prepare in jobs.items():
        call, result = prepare()
        before = thread_times()
        finish(call())
        spent = [now - before.get(thread, 0) for thread, now in thread_times().items()]
        busy = sum(each > sum(spent) / 25 for each in spent)
        print(name, busy, hashlib.sha256(result).hexdigest())
        finish(cudart.cudaFree(at(result)))


# ---- Transforms in layouts with gaps ----


def view(array: Any, shape: list[int], embedding: list[int], stride: int) -> Any:
    steps = [stride * math.prod(embedding[axis:]) for axis in range(len(shape))]
    return as_strided(array, shape, [step * array.itemsize for step in steps])


def check_layout(kind: str, batch: int, sizes: list[int], stride: int, in_place: bool) -> None:
    code, axes = {"C2C": 0x69, "R2C": 0x6A, "C2R": 0x6C}[kind], [*range(1, len(sizes) + 1)]
    signal: Any = random.random((batch, *sizes))
    spectrum = numpy.fft.fftn(signal, axes=axes)
    if kind != "C2C":
        spectrum = spectrum[..., : sizes[-1] // 2 + 1]
    room = [size + 1 for size in spectrum.shape[1:]]
    count = batch * math.prod(room) * stride
    buffers = [managed(count, "complex128", math.nan)]
    buffers.append(buffers[0] if in_place else managed(count, "complex128", math.nan))
    sides = [(signal, kind != "C2C"), (spectrum, False)]
    if kind == "C2R":
        sides = [(spectrum / math.prod(sizes), False), (signal, True)]
    views: list[Any] = []
    layouts: list[Any] = []
    for buffer, (values, is_real) in zip(buffers, sides, strict=True):
        embedding = [*room[:-1], room[-1] * (1 + is_real)]
        array = buffer.view("float64") if is_real else buffer
        views.append(view(array, values.shape, embedding, stride))
        layouts += integers(embedding), stride, stride * math.prod(embedding)
    views[0][...] = sides[0][0]
    plan, expected = c_int(), sides[1][0]
    finish(cufft.cufftPlanMany(byref(plan), len(sizes), integers(sizes), *layouts, code, batch))
    finish(cufft.cufftXtExec(plan, *map(at, buffers), -1))
    case = kind, batch, sizes, stride, in_place
    assert abs(views[1] - expected).max() < 1e-13 * abs(expected).max(), case
    if not in_place:
        assert (views[0] == sides[0][0]).all(), case
        written = numpy.isfinite(buffers[1].view("float64")) & (buffers[1].view("float64") != 0)
        assert written.sum() == numpy.count_nonzero(views[1].copy().view("float64")), case
    finish(cufft.cufftDestroy(plan))


def layouts() -> None:
    shapes = [[12], [35], [2500], [3375], [2310], [2053], [4106], [9, 2100], [1100, 6], [4, 5, 6]]
    for sizes in shapes:
        for kind in "C2C", "R2C", "C2R":
            for stride, in_place in (1, False), (1, True), (3, False), (2, True):
                check_layout(kind, 3, sizes, stride, in_place)
    print("as NumPy's")


# ---- Scrambled Sobol' points ----


def scrambled() -> None:
    """Each dimension has one point in each of as many equal intervals, and the first two have one
    in each square."""
    for kind in 202, 204:
        generator, points = c_void_p(), managed(5 * 1024, "float64")
        finish(curand.curandCreateGenerator(byref(generator), kind))
        finish(curand.curandSetQuasiRandomGeneratorDimensions(generator, 5))
        finish(curand.curandGenerateUniformDouble(generator, at(points), c_size_t(len(points))))
        cells = (points.reshape(5, -1) * 1024).astype(int)
        counts = {len(set(row)) for row in [*cells, cells[0] // 32 * 32 + cells[1] // 32]}
        most = curand.curandSetQuasiRandomGeneratorDimensions(generator, 20000)
        print(*counts, "first", cells[0, 0], "most", most)


for way in sys.argv[1:]:
    {"workers": workers, "layouts": layouts, "scrambled": scrambled}[way]()
