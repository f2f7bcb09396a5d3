"""With no --device, the card follows the program's PTX."""

import json
import sys

import pytest
from support import HOSTWARP, run

SOURCE = """
#include <cstdio>
__device__ int architecture;
__global__ void tell() {
#ifdef __CUDA_ARCH__
    architecture = __CUDA_ARCH__;
#endif
}
extern "C" int report() {
    cudaDeviceProp card;
    int value = 0;
    cudaGetDeviceProperties(&card, 0);
    tell<<<1, 1>>>();
    cudaMemcpyFromSymbol(&value, architecture, sizeof value);
    printf("card %d, kernel %d\\n", 10 * card.major + card.minor, value / 10);
    return cudaGetLastError();
}
int main() { return report(); }
"""
LATE = """
import ctypes, sys
assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
library = ctypes.CDLL(sys.argv[1])
sys.exit(library.report() or library.report())
"""


def build(folder, codes, *flags):
    (folder / "tell.cu").write_text(SOURCE)
    targets = [f"-gencode=arch=compute_{code.split('_')[1]},code={code}" for code in codes.split()]
    run("nvcc", *targets, *flags, "tell.cu", "-o", "tell", cwd=folder)
    return folder / "tell"


@pytest.mark.parametrize(
    ("codes", "flags", "card", "printed"),
    [
        ("sm_75 compute_75", ["-rdc=true"], None, "card 90, kernel 75"),
        ("sm_90 sm_120 compute_120", [], "rtx5090", "card 120, kernel 120"),
        ("sm_90 sm_120f compute_120", [], "rtx5090", "card 120, kernel 120"),
        ("sm_80 sm_90 compute_80", [], "a100", "card 80, kernel 80"),
        ("compute_121", [], "gb10", "card 121, kernel 121"),
    ],
)
def test_the_card_is_the_one_that_would_run_that_ptx(codes, flags, card, printed, tmp_path):
    program = build(tmp_path, codes, *flags)
    done = run(HOSTWARP, "run", program)
    assert done.stdout == f"{printed}\n"
    reason = f"since tell has PTX for {codes.split()[-1]}; --device chooses a card"
    assert done.stderr == (f"hostwarp: emulating the {card}, {reason}\n" if card else "")
    assert json.loads(run(HOSTWARP, "inspect", "--json", program).stdout)["card"] == (
        card or "h100"
    )


def test_the_tools_follow_the_chosen_card(tmp_path):
    program = build(tmp_path, "sm_90 compute_120", "-lineinfo")
    run(HOSTWARP, "profile", "--json", tmp_path / "counts.json", program)
    assert json.loads((tmp_path / "counts.json").read_text())["device"]["card"] == "rtx5090"
    run(HOSTWARP, "profile", "--baseline", tmp_path / "counts.json", program)
    assert "1 of 1 functions" in run(HOSTWARP, "coverage", program, cwd=tmp_path).stderr


def test_nvml_agrees(tmp_path):
    library = build(tmp_path, "compute_120", "-shared", "-Xcompiler=-fPIC")
    script = (
        "import ctypes, sys, pynvml as n; ctypes.CDLL(sys.argv[1]); n.nvmlInit();"
        "print(n.nvmlDeviceGetCudaComputeCapability(n.nvmlDeviceGetHandleByIndex(0)))"
    )
    assert run(HOSTWARP, "run", sys.executable, "-c", script, library).stdout == "(12, 0)\n"


def test_newer_ptx_that_comes_late_still_runs(tmp_path):
    library = build(tmp_path, "compute_120", "-shared", "-Xcompiler=-fPIC")
    done = run(HOSTWARP, "run", sys.executable, "-c", LATE, library)
    assert done.stdout == "card 90, kernel 120\n" * 2
    assert done.stderr == (
        "hostwarp: tell runs from PTX for compute_120, which a real h100 would refuse; "
        "use --device rtx5090\n"
    )
    named = run(
        HOSTWARP, "run", "--device", "h100", sys.executable, "-c", LATE, library, status=209
    )
    assert "which the h100 (sm_90) does not run" in named.stderr
