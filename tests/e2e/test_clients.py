"""Packages from PyPI that reach the device through libcuda.so.1 and compile at run time."""

import sys

import pytest
from support import BUILD, HOSTWARP, SAMPLES, output_under_hostwarp, run, toolkit_libraries

OUTPUT = "0 of 1000 wrong\n"
LOAD = """
import ctypes, sys
cuda, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert cuda.cuInit(0) == 0 and cuda.cuCtxCreate_v2(ctypes.byref(handle), 0, 0) == 0
print(cuda.cuModuleLoad(ctypes.byref(handle), sys.argv[1].encode()))
"""


@pytest.fixture
def settings(tmp_path):
    """Empty caches, and the libraries of the toolkit that nvcc belongs to."""
    libraries = toolkit_libraries()
    return {"XDG_CACHE_HOME": tmp_path, "CUDA_PATH": libraries.parent, "LD_LIBRARY_PATH": libraries}


@pytest.mark.parametrize("client", ["cuda_bindings", "tinygrad"])
def test_light_client(client, settings):
    sample = SAMPLES / f"python/with_{client}.py"
    assert output_under_hostwarp(sys.executable, sample, env=settings) == OUTPUT


@pytest.mark.parametrize("client", ["pycuda", "numba", "cupy"])
def test_heavy_client(client, request, tmp_path):
    python = request.config.getoption("--clients-python")
    if not python:
        pytest.skip("needs --clients-python; see docs/testing.md")
    sample = SAMPLES / f"python/with_{client}.py"
    for _ in ("cold", "warm"):
        assert output_under_hostwarp(python, sample, env={"XDG_CACHE_HOME": tmp_path}) == OUTPUT


def test_a_cubin_from_nvcc_loads_only_if_it_was_made_under_hostwarp(tmp_path):
    (tmp_path / "a.cu").write_text("__global__ void set(int *p) { *p = 1; }")
    build = ["nvcc", "-arch=sm_90", "-cubin", tmp_path / "a.cu", "-o", tmp_path / "a.cubin"]
    load = [sys.executable, "-c", LOAD, tmp_path / "a.cubin"]
    run(*build)
    plain = (tmp_path / "a.cubin").read_bytes()
    refused = run(HOSTWARP, "run", *load)
    assert refused.stdout == "209\n"
    assert "without PTX" in refused.stderr

    run(HOSTWARP, "run", *build)
    assert output_under_hostwarp(*load) == "0\n"
    assert (tmp_path / "a.cubin").read_bytes()[64:].startswith(plain[64:])  # past the ELF header


def test_a_missing_call_names_itself_once():
    program = """
import ctypes
cuda = ctypes.CDLL("libcuda.so.1")
print(cuda.cuTexRefCreate(None), cuda.cuTexRefCreate(None))
"""
    settings = {"LD_LIBRARY_PATH": BUILD / "runtime/driver"}  # it needs no preload
    done = run(sys.executable, "-c", program, env=settings)
    assert done.stdout == "801 801\n"
    assert done.stderr == "hostwarp: cuTexRefCreate is not supported\n"


def test_clients_get_caches_of_their_own(tmp_path):
    settings = {"XDG_CACHE_HOME": tmp_path, "CUPY_CACHE_DIR": "/theirs"}
    twice = [HOSTWARP, "run", "printenv", "CUPY_CACHE_DIR", "PYCUDA_CACHE_DIR"]
    pycuda = tmp_path / "hostwarp-clients/pycuda"
    printed = output_under_hostwarp(*twice, env=settings)
    assert printed == f"/theirs/hostwarp-clients/cupy\n{pycuda}\n"
    assert pycuda.is_dir()
