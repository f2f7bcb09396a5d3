"""What the device says about itself, and the trace of calls."""

import re

import pytest
from support import HOSTWARP, PROGRAMS, ROOT, output_under_hostwarp, probe_line, run
from support import toolkit_libraries as libraries_13

# programs/h100.txt is what a real H100 reported. It offers these features, and we do not.
WITHHELD = re.compile(
    "sparse|deferredMapping|gpuDirect|timelineSemaphore|unifiedFunction|Reserved(96|124|128|129)",
    re.IGNORECASE,
)
PRINTER = """
#include <cuda_runtime_api.h>
#include <stdio.h>
#define SHOW(name, value) printf("%%s %%lld\\n", name, (long long)(value))
int main(void) {
    struct cudaDeviceProp p;
    int attribute;
    size_t limit;
    cudaGetDeviceProperties(&p, 0);
    %s
}
"""


def offered(name, value):
    if "HandleTypes" in name:
        return str(int(value) & 1)  # file descriptors alone
    return "0" if WITHHELD.search(name) else value


def statement_for(name):
    if name.startswith("cudaDevAttr"):
        return f'cudaDeviceGetAttribute(&attribute, {name}, 0); SHOW("{name}", attribute);'
    if name.startswith("cudaLimit"):
        return f'cudaDeviceGetLimit(&limit, {name}); SHOW("{name}", limit);'
    return f'SHOW("{name}", p.{name});'


@pytest.mark.parametrize("version", [11, 12, 13])
def test_the_default_card_reports_what_an_h100_does(version, tmp_path):
    libraries = libraries_13() if version == 13 else ROOT / f".venv/cuda{version}/lib64"
    include = libraries.parent / "include"
    declared = set(re.findall(r"\w+", (include / "driver_types.h").read_text()))
    recorded = re.findall(r"^(\S+) (-?\d+)$", (PROGRAMS / "h100.txt").read_text(), re.MULTILINE)
    wanted = {
        name: offered(name, value)
        for name, value in recorded
        if name.split("[")[0] in declared and name != "totalGlobalMem"
    }
    assert len(wanted) > 190
    (tmp_path / "a.c").write_text(PRINTER % "\n".join(map(statement_for, wanted)))
    run("cc", "a.c", f"-I{include}", f"-L{libraries}", "-lcudart", cwd=tmp_path)
    printed = output_under_hostwarp(tmp_path / "a.out")
    assert dict(line.split() for line in printed.splitlines()) == wanted


def test_the_trace_shows_arguments_and_results(probe):
    done = run(HOSTWARP, "run", "--trace-api", "--devices", "2", probe)
    assert done.stdout == probe_line(count=2)
    address = re.search(r"cudaMalloc\(devPtr=&(0x\w+), size=160\) = cudaSuccess\n", done.stderr)[1]
    assert "(func=_Z7squaresPi, gridDim={1, 1, 1}, blockDim={40, 1, 1}, " in done.stderr
    assert f", args=[{address}], " in done.stderr
    assert f"hostwarp: cudaFree(devPtr={address}) = cudaSuccess\n" in done.stderr
    assert "hostwarp: cudaGetDeviceCount(count=&2) = cudaSuccess\n" in done.stderr


def test_the_trace_says_why_a_call_is_refused(probe):
    settings = {"HOSTWARP_TRACE_API": "1", "CUDA_VISIBLE_DEVICES": "5"}
    trace = run(HOSTWARP, "run", probe, env=settings, status=1).stderr.splitlines()
    assert trace[0] == "hostwarp: refused: CUDA_VISIBLE_DEVICES hides every device"
    assert trace[1].endswith("size=160) = cudaErrorNoDevice")


def test_occupancy_is_what_the_toolkit_calculates(tmp_path):
    run("nvcc", PROGRAMS / "occupancy.cu", "-o", tmp_path / "occupancy")
    for card in ["t4", "a100", "rtx3080ti", "h100", "rtx5090"]:
        printed = output_under_hostwarp(tmp_path / "occupancy", env={"HOSTWARP_DEVICE": card})
        assert printed == f"{34 * 101} agree\n"
