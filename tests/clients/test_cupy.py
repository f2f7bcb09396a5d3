"""Everyday CuPy against NumPy and SciPy."""

import cupy
import cupyx.scipy.ndimage
import cupyx.scipy.sparse
import numpy
import pytest
import scipy.ndimage

X = numpy.random.default_rng(0).standard_normal((60, 60)).astype("f")

FUNCTIONS = {
    "arithmetic": lambda n, a: n.where(a > 0, n.exp(a), a * a),
    "statistics": lambda n, a: a.std(0) + a.mean(1) + a.argmax(0) + a.sum(),
    "mask": lambda n, a: a[a > 0].cumsum(),
    "products": lambda n, a: n.einsum("ij,jk", a, a) + a @ a,
    "fft": lambda n, a: abs(n.fft.fft2(a)),
    "histogram": lambda n, a: n.histogram(a, 10)[0],
    "sort": lambda n, a: n.sort(a.ravel()),
    "unique": lambda n, a: n.unique(a.astype("i")),
    "median": lambda n, a: n.median(a, 0),
    "permutation": lambda n, a: n.sort(n.random.permutation(100)),
    "solve": lambda n, a: n.linalg.solve(a + 20 * n.eye(60), a[0]),
    "svd": lambda n, a: n.linalg.svd(a)[1],
}


def assert_near(result, expected):
    numpy.testing.assert_allclose(result.get(), expected, 0, 1e-4 * abs(expected).max())


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name):
    assert_near(FUNCTIONS[name](cupy, cupy.asarray(X)), FUNCTIONS[name](numpy, X))


def test_a_filter():
    result = cupyx.scipy.ndimage.gaussian_filter(cupy.asarray(X), 2)
    assert_near(result, scipy.ndimage.gaussian_filter(X, 2))


def test_labels():
    """Its kernels race on purpose."""
    assert_near(cupyx.scipy.ndimage.label(cupy.asarray(X) > 0)[0], scipy.ndimage.label(X > 0)[0])


def test_atomics_on_the_last_of_an_odd_number_of_halves():
    """CuPy's kernel, and the function that it gives to ours, work on the word around the half."""
    sums, places = cupy.zeros(5, "e"), cupy.array([4, 0] * 50, "i")
    cupy.add.at(sums, places, 1)
    add = cupy.ElementwiseKernel("int32 j", "raw float16 y", "atomicAdd(&y[j], float16(1))", "add")
    add(places, sums)
    assert sums.tolist() == [100, 0, 0, 0, 100]


def test_a_graph():
    x = cupy.asarray(X)
    with cupy.cuda.Stream() as stream:
        stream.begin_capture()
        y = x * 2 + 1
        graph = stream.end_capture()
        for _ in range(2):
            graph.launch()
        assert_near(y, X * 2 + 1)


def test_too_large_an_array():
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
        cupy.empty(1 << 42)


def test_two_devices():
    with cupy.cuda.Device(1):
        there, unused = cupy.asarray(X) * 2, cupy.ones(9)
    del unused
    assert_near(cupy.asarray(there), X * 2)


def test_a_sparse_product():
    x = cupy.asarray(X)
    assert_near(cupyx.scipy.sparse.csr_matrix(x) @ x[0], X @ X[0])


def test_a_generator():
    drawn = cupy.random.default_rng(1).random(100_000)
    assert drawn.std().item() == pytest.approx(12**-0.5, rel=0.02)
