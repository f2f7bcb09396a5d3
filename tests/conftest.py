import os

import pytest
from levels import FEATURES, why_untestable

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--clients-python", help="a Python that has PyCUDA, numba-cuda and CuPy")


@pytest.fixture(scope="session", autouse=True)
def private_kernel_cache(tmp_path_factory):
    os.environ["HOSTWARP_CACHE_DIR"] = str(tmp_path_factory.mktemp("kernels"))


@pytest.fixture(scope="session", autouse=True)
def validator():
    os.environ["HOSTWARP_DEBUG"] = f"validate,{os.environ.get('HOSTWARP_DEBUG', '')}"


@pytest.fixture(params=list(FEATURES))
def cpu(request):
    """Each value of HOSTWARP_CPU in turn."""
    if reason := why_untestable(request.param):
        pytest.skip(reason)
    return request.param


@pytest.fixture(scope="session")
def probe_object(tmp_path_factory):
    """programs/probe.cu without its main, ready to be linked in any way."""
    from support import PROGRAMS, run

    path = tmp_path_factory.mktemp("probe") / "probe.o"
    run("nvcc", "-c", "-DNO_MAIN", "-Xcompiler", "-fPIC", PROGRAMS / "probe.cu", "-o", path)
    return path


@pytest.fixture(scope="session")
def probe(probe_object):
    """programs/probe.cu as plain nvcc builds it."""
    from support import PROGRAMS, run

    path = probe_object.with_suffix("")
    run("nvcc", probe_object, PROGRAMS / "probe_main.c", "-o", path)
    return path
