"""Programs from clang and from older toolkits, under one installation."""

import shutil

import pytest
from support import CLANG, HOSTWARP, PROGRAMS, ROOT, output_under_hostwarp, probe_line, run

NVCC_12 = ROOT / ".venv/nvcc12/bin/nvcc"

# NVIDIA's packages of the older toolkits lack fatbinary, and CUDA 13's has renamed an option.
FATBINARY = """#!/bin/bash
words=("${@/--image=profile=sm_/--image3=kind=elf,sm=}")
exec "$(dirname "$(realpath "$(command -v nvcc)")")/fatbinary" \\
    "${words[@]/--image=profile=compute_/--image3=kind=ptx,sm=}"
"""


def toolkit_for_clang(version, folder):
    pieces = ROOT / f".venv/cuda{version}"
    (folder / "bin").mkdir(parents=True)
    for name in ["include", "lib64", "nvvm", "bin/ptxas"]:
        (folder / name).symlink_to(pieces / name)
    (folder / "bin/fatbinary").write_text(FATBINARY)
    (folder / "bin/fatbinary").chmod(0o755)
    (folder / "curand_mtgp32_kernel.h").touch()  # clang includes it always
    return [f"--cuda-path={folder}", f"-I{folder}", f"-isystem{folder}/include", "-w"]


@pytest.mark.parametrize(
    ("version", "runtimes"), [(11, ["cudart"]), (12, ["cudart", "cudart_static"])]
)
def test_clang(version, runtimes, tmp_path):
    flags = [*toolkit_for_clang(version, tmp_path / "toolkit"), "--cuda-gpu-arch=sm_75", "-O2"]
    run(HOSTWARP, "build", CLANG, *flags, "-c", PROGRAMS / "probe.cu", cwd=tmp_path)
    libraries = tmp_path / "toolkit/lib64"
    for runtime in runtimes:
        for search in [], [f"-Wl,--disable-new-dtags,-rpath,{libraries}"]:
            link = [f"-L{libraries}", f"-l{runtime}", *search]
            run("c++", "probe.o", *link, "-o", "probe", cwd=tmp_path)
            printed = output_under_hostwarp(tmp_path / "probe", env={"LD_BIND_NOW": "1"})
            assert printed == probe_line(version)
            assert f"CUDA {version}" in run(HOSTWARP, "inspect", tmp_path / "probe").stdout


def test_clang_links_device_code_with_its_new_driver(tmp_path):
    flags = [*toolkit_for_clang(12, tmp_path / "toolkit"), "--cuda-gpu-arch=sm_75"]
    (tmp_path / "toolkit/bin/nvlink").symlink_to(shutil.which("nvlink"))
    flags += ["-fgpu-rdc", "--offload-new-driver", f"-L{tmp_path}/toolkit/lib64", "-lcudart"]
    run(HOSTWARP, "build", CLANG, PROGRAMS / "probe.cu", *flags, "-o", tmp_path / "probe")
    assert output_under_hostwarp(tmp_path / "probe") == probe_line(12)


def test_clang_is_left_alone_for_other_languages(tmp_path):
    source = PROGRAMS / "probe_main.c"
    run(HOSTWARP, "build", CLANG, "-Werror", "-x", "c", "-c", source, cwd=tmp_path)


@pytest.mark.skipif(not NVCC_12.exists(), reason="tools/setup needs micromamba to get nvcc 12")
def test_nvcc_12_beside_13(probe_object, tmp_path):
    flags = ["-shared", "-DNO_MAIN", "-Xcompiler", "-fPIC", "-w"]
    run(NVCC_12, *flags, PROGRAMS / "probe.cu", "-o", tmp_path / "12.so")
    run("nvcc", "-shared", probe_object, "-o", tmp_path / "13.so")
    run("cc", "-DOPEN", PROGRAMS / "probe_main.c", "-o", tmp_path / "opener")
    printed = output_under_hostwarp(tmp_path / "opener", tmp_path / "12.so", tmp_path / "13.so")
    assert printed == probe_line(12) + probe_line(13)


@pytest.mark.skipif(not NVCC_12.exists(), reason="tools/setup needs micromamba to get nvcc 12")
def test_nvcc_12_launches_into_per_thread_streams():
    run(ROOT / "tests/conformance/run", "--nvcc", NVCC_12, "api/per_thread_stream")
