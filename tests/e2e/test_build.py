"""`hostwarp build`. Most cases read nvcc's plan, which takes no time to make."""

import os
import re
import shlex
import shutil

import pytest
from support import HOSTWARP, PROGRAMS, output_under_hostwarp, probe_line, run

PROBE = PROGRAMS / "probe.cu"
SASS_ONLY = ["-gencode", "arch=compute_75,code=sm_75"]


def planned_images(*command, **options):
    plan = run(HOSTWARP, "build", *command, "--dryrun", "-c", PROBE, **options).stderr
    return " ".join(sorted(map("".join, re.findall(r"kind=(\w+),sm=(\w+)", plan))))


@pytest.mark.parametrize(
    ("flags", "images"),
    [
        ("", "elf75 ptx75"),
        ("-arch=sm_80", "elf80 ptx80"),
        ("-gencode arch=compute_80,code=sm_80", "elf80 ptx80"),
        ("-gencode=code=sm_86,arch=compute_80", "elf86 ptx80"),
        ("--generate-code=arch=compute_80,code=[sm_80,sm_86]", "elf80 elf86 ptx80"),
        ("--generate-code arch=compute_80,code=[sm_80,compute_80]", "elf80 ptx80"),
        ("-gencode arch=compute_90a,code=sm_90a", "elf90a ptx90a"),
        ("-gencode arch=compute_80,code=sm_80 -arch sm_90", "elf80 elf90 ptx80 ptx90"),
        ("-arch compute_80 -code sm_80,sm_86", "elf80 elf86 ptx80"),
        ("--gpu-architecture=compute_80 --gpu-code=sm_80", "elf80 ptx80"),
        ("-arch=native", "elf90 ptx90"),
        ("--gpu-architecture native", "elf90 ptx90"),
        ("-arch=all-major", "elf100 elf110 elf120 elf75 elf80 elf90 ptx120 ptx90"),
        ("-rdc=true -gencode arch=compute_80,code=lto_80", "nvvm80 ptx80"),
        ("-rdc=true -arch=sm_80 -dlto", "nvvm80 ptx80"),
        ("-gencode arch=compute_80,code=sm_80 -Xptxas -cubin", "elf80 ptx80"),
    ],
)
def test_targets(flags, images):
    assert planned_images("nvcc", *shlex.split(flags)) == images


def test_native_is_the_chosen_card():
    assert planned_images("--device", "a100", "nvcc", "-arch=native") == "elf80 ptx80"


@pytest.mark.parametrize("variable", ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"])
def test_targets_in_the_environment(variable):
    assert planned_images("nvcc", env={variable: " ".join(SASS_ONLY)}) == "elf75 ptx75"


def test_targets_in_an_options_file(tmp_path):
    (tmp_path / "flags").write_text('-O2\n"--generate-code=arch=compute_80,code=[sm_80]"\n')
    assert planned_images("nvcc", "--options-file", tmp_path / "flags") == "elf80 ptx80"


def test_nvcc_by_its_path_from_a_script():
    assert (
        planned_images("sh", "-c", '"$0" "$@"', shutil.which("nvcc"), *SASS_ONLY) == "elf75 ptx75"
    )


def test_nvcc_in_a_cleared_environment():
    cleared = ["env", "-i", f"PATH={os.environ['PATH']}"]
    assert planned_images(*cleared, "nvcc", *SASS_ONLY) == "elf75 ptx75"


@pytest.mark.parametrize("output", ["-cubin", "-ptx", "-E", "-M"])
def test_other_outputs_still_work(output):
    run(HOSTWARP, "build", "nvcc", "--dryrun", output, *SASS_ONLY, PROBE)


def test_the_status_is_the_builds():
    run(HOSTWARP, "build", "sh", "-c", "exit 7", status=7)


def test_without_it_the_message_names_the_cure(tmp_path):
    run("nvcc", *SASS_ONLY, PROBE, "-o", tmp_path / "probe")
    done = run(HOSTWARP, "run", tmp_path / "probe", status=1)
    assert done.stdout == "cudaErrorNoKernelImageForDevice\n"
    [message] = done.stderr.splitlines()
    assert "PTX" in message
    assert "hostwarp build" in message
    assert "without PTX" in run(HOSTWARP, "inspect", tmp_path / "probe", status=1).stdout


def test_separate_compilation(tmp_path):
    run(HOSTWARP, "build", "nvcc", "-rdc=true", *SASS_ONLY, PROBE, "-o", tmp_path / "probe")
    assert output_under_hostwarp(tmp_path / "probe") == probe_line()
    assert "squares(int*)" in run(HOSTWARP, "inspect", tmp_path / "probe").stdout


def test_ptx_stands_in_for_the_cards_machine_code(tmp_path):
    """As a wheel is built."""
    targets = ["arch=compute_90,code=sm_90", "arch=compute_120,code=compute_120"]
    run("nvcc", *(f"-gencode={target}" for target in targets), PROBE, "-o", tmp_path / "probe")
    done = run(HOSTWARP, "run", "--device", "h100", tmp_path / "probe")
    assert done.stdout == probe_line()
    [message] = done.stderr.splitlines()
    assert "PTX for compute_120, where the h100 would run code built for compute_90" in message
    assert message.startswith("hostwarp: probe runs")
    assert "--device rtx5090" in message
    listing = run(HOSTWARP, "inspect", "--device", "h100", tmp_path / "probe").stdout
    assert "built for compute_90" in listing
    run(HOSTWARP, "run", "--device", "a100", tmp_path / "probe", status=1)
    run(HOSTWARP, "inspect", "--device", "a100", tmp_path / "probe", status=1)


def test_a_kernel_that_is_empty_only_in_that_ptx_fails(tmp_path):
    (tmp_path / "a.cu").write_text("""
        #include <cstdio>
        #include <initializer_list>
        __global__ void nothing(int *) {}
        __global__ void for_hopper(int *p) {
        #if __CUDA_ARCH__ == 900
            *p = 1;
        #endif
        }
        int main() {
            int *p;
            cudaMalloc(&p, sizeof *p);
            for (auto kernel : {nothing, for_hopper}) {
                kernel<<<1, 1>>>(p);
                puts(cudaGetErrorName(cudaDeviceSynchronize()));
            }
        }""")
    targets = ["arch=compute_90,code=sm_90", "arch=compute_120,code=compute_120"]
    run("nvcc", *(f"-gencode={target}" for target in targets), "a.cu", "-o", "a", cwd=tmp_path)
    done = run(HOSTWARP, "run", "--device", "h100", tmp_path / "a", status=None)
    assert done.stdout.split() == ["cudaSuccess", "cudaErrorNotSupported"]
    assert "has a body only in machine code" in done.stderr


def test_machine_code_from_older_ptx_draws_no_warning(tmp_path):
    run("nvcc", "-gencode=arch=compute_80,code=[sm_90,compute_80]", PROBE, "-o", tmp_path / "probe")
    assert run(HOSTWARP, "run", tmp_path / "probe").stderr == ""
