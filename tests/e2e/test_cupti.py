"""The stand-in for CUPTI: what its conformance cases cannot show on a GPU."""

import sys

import pytest
from support import BUILD, HOSTWARP, PROGRAMS, ROOT, output_under_hostwarp, run, toolkit_libraries

LIBRARY_CALLS = "".join(f"cublasSscal, caused 1, timed 1, in a graph {n}\n" for n in (0, 1))


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    path = tmp_path_factory.mktemp("cupti") / "user.o"
    done = run("nvcc", "-c", f"-I{ROOT}", PROGRAMS / "cupti_user.c", "-o", path, status=None)
    if "No such file" in done.stderr or not (BUILD / "libs/libcublas.so.13").exists():
        pytest.skip("it needs the headers of CUPTI and cuBLAS, and the stand-in for cuBLAS")
    assert done.returncode == 0, done.stderr
    return path


def link(compiled, cupti, *flags):
    path = compiled.with_name(f"user-{cupti.parent.name}-{cupti.name}")
    ours = [BUILD / "libs/libcublas.so.13", BUILD / "runtime/cudart/libcudart.so.13"]
    run("cc", compiled, cupti, *ours, "-Wl,--allow-shlib-undefined", *flags, "-o", path)
    return path


@pytest.fixture(scope="module")
def user(compiled):
    return link(compiled, BUILD / "libs/libcupti.so.13")


@pytest.fixture(scope="module")
def nvidias():
    path = toolkit_libraries() / "libcupti.so.13"
    if not path.exists():
        pytest.skip("the toolkit has no CUPTI")
    return path


def test_every_export_exists(nvidias):
    real, ours = (
        set(run("nm", "--dynamic", "--defined-only", "--just-symbols", path).stdout.split())
        for path in (nvidias, BUILD / "libs/libcupti.so.13")
    )
    assert len(real) > 100
    assert real - ours == set()


@pytest.mark.parametrize(("major", "version"), [(12, 28), (13, 130001)])
def test_each_soname_has_its_version(major, version):
    code = f"""
import ctypes
version = ctypes.c_uint()
print(ctypes.CDLL("libcupti.so.{major}").cuptiGetVersion(ctypes.byref(version)), version.value)
"""
    assert output_under_hostwarp(sys.executable, "-c", code) == f"0 {version}\n"


@pytest.mark.parametrize("command", ["run", "check", "profile"])
def test_a_library_call_is_a_kernel_under_any_tool(user, command):
    assert run(HOSTWARP, command, user, "library").stdout.startswith(LIBRARY_CALLS)


def test_cuda_12(compiled):
    program = link(compiled, BUILD / "libs/libcupti.so.12")
    assert output_under_hostwarp(program, "library") == LIBRARY_CALLS


def test_nvidias_library_is_redirected(compiled, nvidias):
    program = link(compiled, nvidias, f"-Wl,--disable-new-dtags,-rpath,{nvidias.parent}")
    assert output_under_hostwarp(program, "library") == LIBRARY_CALLS


def test_a_copy_between_devices(user):
    two = {"HOSTWARP_DEVICES": "2"}
    assert output_under_hostwarp(user, "peer", env=two) == "100 bytes from 0 to 1\n"


@pytest.mark.parametrize(("size", "kept"), [(1 << 20, 20000), (250, 20000), (16, 0), (0, 0)])
def test_each_record_arrives_once_or_counts_as_dropped(user, size, kept):
    output = output_under_hostwarp(user, "threads", str(size))
    assert output == f"{kept} once, {20000 - kept} dropped\n"


def test_a_callback_can_end_it(user):
    assert output_under_hostwarp(user, "restart") == (
        "finalized: 0\n1 calls\nfinalized: 0\n2 calls\n"
    )


def test_what_is_lacking_is_said_once(user):
    kind, function = run(HOSTWARP, "run", user, "lacking").stderr.splitlines()
    assert "kind of activity 30 is not supported" in kind
    assert "cuptiActivityEnableHWTrace is not supported" in function
