import os
import shutil

import pytest
from levels import FEATURES, why_untestable

pytest.register_assert_rewrite("support")
# These run inside the clients' own Pythons; see clients/run.
collect_ignore = ["clients", "e2e/programs"]


def pytest_addoption(parser):
    parser.addoption("--clients-python", help="a Python that has PyCUDA, numba-cuda and CuPy")


@pytest.fixture(scope="session", autouse=True)
def private_kernel_cache(tmp_path_factory):
    """Removing a cache afterwards ends the compiler that a program may have left to fill it."""
    os.environ["HOSTWARP_CACHE_DIR"] = str(tmp_path_factory.mktemp("kernels"))
    yield
    for folder in list(tmp_path_factory.getbasetemp().rglob(f"kernels-{os.geteuid()}")):
        for _attempt in range(3):  # an entry may arrive during the first
            shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session", autouse=True)
def validator():
    os.environ["HOSTWARP_DEBUG"] = f"validate,{os.environ.get('HOSTWARP_DEBUG', '')}"


@pytest.fixture(params=["interpret", "compile"])
def tier(request, monkeypatch):
    """Each tier in turn. Without this, a short kernel is only ever interpreted."""
    monkeypatch.setenv("HOSTWARP_DEBUG", f"{os.environ['HOSTWARP_DEBUG']},{request.param}")
    return request.param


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
