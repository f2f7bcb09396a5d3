"""JAX's CUDA backend against NumPy."""

import os

# Without these, JAX looks for a cloud's TPUs.
os.environ.update(TPU_SKIP_MDS_QUERY="1", JAX_PLATFORMS="cuda")

import jax
import numpy
import pytest

X = numpy.random.default_rng(0).standard_normal((64, 64)).astype("f")

FUNCTIONS = {
    "arithmetic": lambda n, a: n.tanh(a) * 2 + 1,
    "reductions": lambda n, a: a.sum(0) + a.max(1),
    "order": lambda n, a: n.cumsum(n.sort(a, 1), 1),
    "product": lambda n, a: a @ a,
    "fft": lambda n, a: abs(n.fft.fft(a)),
    "convolution": lambda n, a: n.convolve(a[0], a[1, :5]),
    "solve": lambda n, a: n.linalg.solve(a + 20 * n.eye(64), a[0]),
}


def assert_near(result, expected):
    assert result.device.platform == "gpu"
    numpy.testing.assert_allclose(result, expected, 0, 3e-3 * abs(expected).max())


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name):
    assert_near(jax.jit(lambda a: FUNCTIONS[name](jax.numpy, a))(X), FUNCTIONS[name](numpy, X))


def test_a_gradient_in_a_loop():
    gradient = jax.grad(lambda w: ((X @ w - X) ** 2).sum())
    result = jax.lax.fori_loop(0, 3, lambda _, w: w - 1e-3 * gradient(w), X * 0)
    expected = X * 0
    for _ in range(3):
        expected -= 2e-3 * X.T @ (X @ expected - X)
    assert_near(result, expected)


def test_random_numbers():
    assert jax.random.normal(jax.random.key(0), (50_000,)).std().item() == pytest.approx(1, 0.02)
