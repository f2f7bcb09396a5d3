"""A kernel that has not run, or has faulted, fails every tool even if the program ignores it."""

import json
import sys
from pathlib import Path

import pytest
from support import HOSTWARP, run

SOURCE = Path(__file__).parent / "ignores_errors.cu"
TOOLS = ["check", "profile", "coverage"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("incomplete")
    run("nvcc", "-arch=compute_90", SOURCE, "-o", "with_ptx", cwd=folder)
    run("nvcc", "-gencode", "arch=compute_90,code=sm_90", SOURCE, "-o", "no_ptx", cwd=folder)
    run("strip", "with_ptx", "-o", "stripped", cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("./no_ptx fine", "cudaErrorNoKernelImageForDevice"),
        ("./no_ptx graph", "cudaErrorNoKernelImageForDevice"),
        ("./with_ptx unsupported", "cudaErrorNotSupported"),
        ("./with_ptx graph", "cudaErrorNotSupported"),
    ],
)
def test_a_launch_that_only_we_cannot_run_is_sticky(folder, command, error):
    assert run(HOSTWARP, "run", *command.split(), cwd=folder).stdout == f"{error} {error}\n"


@pytest.mark.parametrize("command", ["./with_ptx too-wide", "--device a100 ./no_ptx fine"])
def test_a_launch_that_the_card_refuses_is_not(folder, command):
    launch, wait = run(HOSTWARP, "run", *command.split(), cwd=folder).stdout.split()
    assert launch != "cudaSuccess"
    assert wait == "cudaSuccess"


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(
    "command",
    [
        "./no_ptx fine",
        "./stripped fine",
        "./with_ptx unsupported",
        "./with_ptx graph",
        "./with_ptx trap",
        "./with_ptx assert",
        'env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" ./with_ptx trap',
    ],
)
def test_tools_fail_for_any_child(folder, tool, command):
    done = run(HOSTWARP, tool, "sh", "-c", f"{command} 2>/dev/null; true", cwd=folder, status=1)
    assert "the run is incomplete" in done.stderr


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("way", ["fine", "too-wide"])
def test_tools_pass_if_the_card_would_have_done_the_same(folder, tool, way):
    assert "incomplete" not in run(HOSTWARP, tool, "./with_ptx", way, cwd=folder).stderr


def test_the_report_of_check_says_so(folder):
    run(HOSTWARP, "check", "--json", "report.json", "./with_ptx", "trap", cwd=folder, status=1)
    report = json.loads((folder / "report.json").read_text())
    assert (report["exit_status"], report["complete"], report["findings"]) == (0, False, [])


def test_a_launch_with_more_warps_than_actors_is_checked_for_races(folder):
    huge = run(HOSTWARP, "check", "./with_ptx", "huge", cwd=folder, status=1)
    assert "error: race-global" in huge.stderr
    assert "incomplete" not in huge.stderr


def test_check_takes_a_large_allocation_that_is_barely_touched(folder):
    done = run(HOSTWARP, "check", "./with_ptx", "sparse", cwd=folder)
    if done.stdout.startswith("cudaErrorMemoryAllocation"):
        pytest.skip("the machine has no 4 GiB to spare")
    assert done.stdout == "cudaSuccess cudaSuccess\n"


IGNORES_A_FAILED_LOAD = """
import ctypes, sys
cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel = (ctypes.c_void_p() for _ in range(3))
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
text = f".version 8.0\\n.target sm_80\\n.address_size 64\\n{sys.argv[1]} .entry k {{}}"
print(cuda.cuModuleLoadData(ctypes.byref(module), text.encode()), cuda.cuCtxSynchronize())
cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"k")
print(cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None), cuda.cuCtxSynchronize())
"""


@pytest.mark.parametrize(
    ("declaration", "after_launch"),
    [(f".global .b8 x{'[1]' * 17};", "400 400"), (".nonsense", "400 0")],
)
def test_a_launch_after_a_load_that_only_we_refuse_is_sticky(declaration, after_launch):
    done = run(HOSTWARP, "run", sys.executable, "-c", IGNORES_A_FAILED_LOAD, declaration)
    assert done.stdout.splitlines() == ["218 0", after_launch]
