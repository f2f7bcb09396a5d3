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
print(failure(nvml.nvmlDeviceGetHandleByIndex, 2), failure(nvml.nvmlDeviceGetFanSpeed, gpu))
nvml.nvmlShutdown()
print(failure(nvml.nvmlShutdown))
"""
START = """
import ctypes, os, subprocess, sys, time
import pynvml as nvml

cuda = ctypes.CDLL("libcuda.so.1")
nvml.nvmlInit()
gpu, other = map(nvml.nvmlDeviceGetHandleByIndex, (0, 1))

def allocate(size):
    context, address = ctypes.c_void_p(), ctypes.c_void_p()
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)) == 0

def processes(card):
    return {p.pid: p.usedGpuMemory for p in nvml.nvmlDeviceGetComputeRunningProcesses(card)}
"""
PROCESSES = """
assert os.getpid() not in processes(gpu)
allocate(4 << 20)
assert processes(gpu)[os.getpid()] == 4 << 20 and os.getpid() not in processes(other)
assert nvml.nvmlDeviceGetMemoryInfo(gpu).used >= 4 << 20
assert nvml.nvmlSystemGetProcessName(os.getpid()) == sys.executable

# A share is rounded down to 1/1024 of the machine's memory.
size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") // 256
code = sys.argv[1] + f"allocate({size}); print(flush=True); sys.stdin.read()"
with subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1) as child:
    child.stdout.readline()
    assert size / 2 < processes(gpu)[child.pid] < size * 2
assert child.pid not in processes(gpu)
"""
LOAD = """
allocate(1)
load = lambda: nvml.nvmlDeviceGetUtilizationRates(gpu).gpu
wait, release = os.pipe()
work = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: os.read(wait, 1) and None)
print(load(), cuda.cuLaunchHostFunc(None, work, None))
load(), time.sleep(0.01)
print(load(), nvml.nvmlDeviceGetUtilizationRates(other).gpu)
os.write(release, b"."), cuda.cuCtxSynchronize(), load()
print(load())
"""
CARD = """
fabric = nvml.c_nvmlGpuFabricInfoV_t()
fabric.state = 3
nvml.nvmlDeviceGetGpuFabricInfoV(gpu, ctypes.byref(fabric))
assert fabric.state == nvml.NVML_GPU_FABRIC_STATE_NOT_SUPPORTED
assert nvml.nvmlDeviceGetArchitecture(gpu) == nvml.NVML_DEVICE_ARCH_HOPPER
assert nvml.nvmlDeviceGetClockInfo(gpu, nvml.NVML_CLOCK_SM) == 1980
assert nvml.nvmlDeviceGetP2PStatus(gpu, other, 1) == nvml.NVML_P2P_STATUS_OK
assert nvml.nvmlDeviceGetP2PStatus(gpu, other, 2) == nvml.NVML_P2P_STATUS_NOT_SUPPORTED
field = nvml.nvmlDeviceGetFieldValues(gpu, [nvml.NVML_FI_DEV_NVLINK_LINK_COUNT])[0]
assert field.nvmlReturn == nvml.NVML_ERROR_NOT_SUPPORTED
words = nvml.nvmlDeviceGetCpuAffinity(gpu, 16)
assert {i for i in range(1024) if words[i // 64] >> i % 64 & 1} == os.sched_getaffinity(0)
assert nvml.nvmlDeviceGetTemperature(gpu, 0) == nvml.nvmlDeviceGetPowerUsage(gpu) == 0
assert ctypes.CDLL("libnvidia-ml.so.1").nvmlDeviceSetComputeMode(gpu, 1) == 3
"""


def test_processes_are_listed_with_their_memory():
    command = [sys.executable, "-c", START + PROCESSES, START]
    assert output_under_hostwarp(*command, env={"HOSTWARP_DEVICES": "2"}) == ""


def test_load_is_the_time_with_work_queued():
    assert output_under_hostwarp(sys.executable, "-c", START + LOAD, env=TWO) == "0 0\n100 0\n0\n"


def test_links_clocks_and_what_is_lacking():
    assert run(HOSTWARP, "run", sys.executable, "-c", START + CARD, env=TWO).stderr == (
        "hostwarp: an emulated card has no sensors, so NVML gives its temperature and power as 0\n"
        "hostwarp: nvmlDeviceSetComputeMode is not supported\n"
    )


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
    links = output_under_hostwarp("nvidia-smi", "c2c", "-s", "-i", "1", env=TWO)
    assert links.splitlines() == lines[1:]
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
