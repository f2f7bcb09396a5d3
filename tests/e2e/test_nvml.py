"""The stand-ins for nvidia-smi and NVML."""

import sys

import pytest
from support import HOSTWARP, output_under_hostwarp, run

H100 = "NVIDIA H100 80GB HBM3 (emulated by hostwarp)"
TWO = {"HOSTWARP_MEMORY_MB": "1024", "HOSTWARP_DEVICES": "2"}
COMPARE = """
import ctypes, uuid
import pynvml as nvml

cuda, ours, total = ctypes.CDLL("libcuda.so.1"), ctypes.create_string_buffer(16), ctypes.c_size_t()
assert cuda.cuInit(0) == cuda.cuDeviceGetUuid_v2(ours, 0) == 0
assert cuda.cuDeviceTotalMem_v2(ctypes.byref(total), 0) == 0

def failure(call, *arguments):
    try:
        call(*arguments)
    except nvml.NVMLError as error:
        return str(error)

print(failure(nvml.nvmlDeviceGetCount))
nvml.nvmlInit()
gpu = nvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid.UUID(bytes=ours.raw)}")
print(nvml.nvmlDeviceGetCount(), nvml.nvmlDeviceGetIndex(gpu), nvml.nvmlDeviceGetName(gpu))
print(nvml.nvmlDeviceGetCudaComputeCapability(gpu), nvml.nvmlSystemGetCudaDriverVersion())
print(nvml.nvmlDeviceGetMemoryInfo(gpu, nvml.nvmlMemory_v2).total == total.value)
again = nvml.nvmlDeviceGetHandleByPciBusId(nvml.nvmlDeviceGetPciInfo(gpu).busId)
print(nvml.nvmlDeviceGetIndex(again))
print(failure(nvml.nvmlDeviceGetHandleByIndex, 2), failure(nvml.nvmlDeviceGetPowerUsage, gpu))
nvml.nvmlShutdown()
print(failure(nvml.nvmlShutdown))
"""


def test_nvml_agrees_with_the_driver_and_shows_hidden_cards():
    settings = TWO | {"CUDA_VISIBLE_DEVICES": "1"}
    assert output_under_hostwarp(sys.executable, "-c", COMPARE, env=settings).splitlines() == [
        "Uninitialized",
        f"2 1 {H100}",
        "(9, 0) 13000",
        "True",
        "1",
        "Invalid Argument Not Supported",
        "Uninitialized",
    ]


def test_listing_and_summary():
    lines = output_under_hostwarp("nvidia-smi", "-L", env=TWO).splitlines()
    assert [line.split(" (UUID: GPU-")[0] for line in lines] == [f"GPU 0: {H100}", f"GPU 1: {H100}"]
    summary = output_under_hostwarp("nvidia-smi")
    assert "CUDA Version: 13.0" in summary
    assert H100 in summary


def test_queries():
    query = ["nvidia-smi", "--query-gpu=index,memory.used,power.draw", "-i", "1"]
    assert output_under_hostwarp(*query, "--format=csv", env=TWO) == (
        "index, memory.used [MiB], power.draw [W]\n1, 0 MiB, [N/A]\n"
    )
    bare = "--format=csv,noheader,nounits"
    assert output_under_hostwarp(*query, bare, env=TWO) == "1, 0, [N/A]\n"
    capability = ["nvidia-smi", "--query-gpu=compute_cap", bare]
    assert run(HOSTWARP, "build", "--device", "t4", *capability).stdout == "7.5\n"


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["-i", "1"], 6, "no device '1'"),
        (["--query-gpu=colour", "--format=csv"], 2, "'colour' is not supported"),
        (["--query-gpu=name"], 2, "usage:"),
        (["topo", "-m"], 2, "usage:"),
    ],
)
def test_refusals(arguments, status, complaint):
    done = run(HOSTWARP, "run", "nvidia-smi", *arguments, status=status)
    assert done.stdout == ""
    assert complaint in done.stderr
