"""Device printf and the device runtime. Expected lines are an H200's, except where marked."""

import pytest
from support import HOSTWARP, ROOT, output_under_hostwarp, run

pytestmark = pytest.mark.usefixtures("tier")

PRINTED = [
    "[    1] [2   ] [3   ] -> 6",
    "[%.*f] [%*.*f] [%.*s] -> 0",
    "%2$d %1$d -> 0",
    "a % -> 0",
    "[%] 3 -> 1",
    "0x1234 (nil) [                0xff] -> 3",
    "(null) [  (null)] [] -> 3",
    "1.500000 2.500000e+00 3.500000 0X1P+0 2.00000 3. -> 6",
    "100% [a] [  b] [c  ] -> 3",
    "-1 10 FF 2345 4464 -> 5",
    " -> 0",
    " -> -1",
    "".join(f"{i} " for i in range(32)) + " -> 32",
    f"[{1:600}] -> 1",
    "a -> 1",
    "18446744073709551615 -2 44 7 -> 4",  # as in C: with these sizes a GPU prints stray memory
    "2,7,12,17,22,27,",
    "cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20) -> cudaErrorInvalidValue",
    "cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20) -> cudaSuccess",
]

DEVICE_RUNTIME = [
    # The third to sixth values are as documented: on the H200 the two memsets wrote nothing.
    f"events: 123 123 {0x010101} 2 2 {0x0202} 0",
    "errors: 1 0 9 0 9 0 0",
    "fan: 7530000",
    "tail chain: 501 0",
    "nested chain: 101 0",
    "cudaGetDevice(&value) -> cudaSuccess",
    "cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, value) -> cudaSuccess",
    "cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize) -> cudaSuccess",
    "cudaFuncGetAttributes(&attributes, (const void *)append) -> cudaSuccess",
    "32 8388608 1024",
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, (const void *)append, 1024, 0)"
    " -> cudaSuccess",
    "2 blocks",
    "cudaMalloc(&block, 100) -> cudaSuccess",
    "cudaFree(block) -> cudaSuccess",
    "cudaMalloc(&block, 1 << 30) -> cudaErrorMemoryAllocation",
    "cudaStreamCreateWithFlags(&stream, cudaStreamDefault) -> cudaSuccess",
    "cudaEventCreateWithFlags(&event, cudaEventDefault) -> cudaErrorInvalidValue",
    "cudaGetLastError() -> cudaErrorInvalidValue",
    "cudaGetLastError() -> cudaErrorInvalidConfiguration",
    "cudaGetLastError() -> cudaErrorInvalidConfiguration",
    "invalid argument",
    "queries: 0",
]


def build(name, folder, *flags):
    source = ROOT / f"tests/e2e/programs/{name}.cu"
    run("nvcc", source, "-I", ROOT / "tests/conformance", *flags, "-o", folder / name)
    return folder / name


def test_printf(tmp_path):
    program = build("printf_edges", tmp_path)
    assert output_under_hostwarp(program).splitlines() == PRINTED
    # As on an H100, %lc takes 8 bytes, and output appears in the end without a wait.
    assert output_under_hostwarp(program, "unawaited") == "[A] [B] [9]\nhost\n"


@pytest.fixture(scope="module")
def device_runtime(tmp_path_factory):
    return build("device_runtime", tmp_path_factory.mktemp("cdp"), "-rdc=true", "-arch=sm_90")


@pytest.mark.parametrize("threads", ["1", "8"])
def test_device_runtime(device_runtime, threads):
    printed = output_under_hostwarp(device_runtime, env={"HOSTWARP_THREADS": threads})
    assert printed.splitlines() == DEVICE_RUNTIME


@pytest.mark.parametrize("threads", ["1", "8"])
def test_children_that_are_awaited_or_fault(device_runtime, threads):
    """These lines follow from the program, and were not recorded."""
    done = run(HOSTWARP, "run", device_runtime, "awkward", env={"HOSTWARP_THREADS": threads})
    assert done.stdout.splitlines() == [
        "awaited: 1 2 3 4 5 6",
        "cudaDeviceSynchronize() -> cudaErrorIllegalAddress",
        "tail launches: 0",
    ]
    [message] = done.stderr.splitlines()
    assert "illegal address 0x0 (8-byte load) in kernel append(" in message
