import json
import random
import sys

import pytest
from support import HOSTWARP, PROGRAMS, run, toolkit_libraries

TARGET = "-gencode=arch=compute_100a,code=compute_100a"


def findings(*arguments, status=0):
    return json.loads(run(HOSTWARP, "inspect", "--json", *arguments, status=status).stdout)


def test_a_program_that_can_run(probe):
    report = findings(probe)
    assert (report["runs"], report["problems"], report["card"]) == (True, [], "h100")
    [file] = report["files"]
    assert (file["runtime"], file["cuda"], file["unsupported_calls"]) == ("static", 13, [])
    # All of the runtime is linked in, but these are the calls in the source.
    assert sorted(file["calls"]) == [
        *("cudaFree", "cudaGetDeviceCount", "cudaGetDeviceProperties", "cudaGetErrorName"),
        *("cudaGetLastError", "cudaMalloc", "cudaMemcpy", "cudaRuntimeGetVersion"),
    ]
    [module] = file["modules"]
    assert (sorted(module["targets"]), module["chosen"]) == (["compute_75", "sm_75"], "compute_75")
    assert [(k["name"], k["symbol"]) for k in module["kernels"]] == [
        ("squares(int*)", "_Z7squaresPi")
    ]


def test_its_ptx_assembles(probe, tmp_path):
    (tmp_path / "probe.ptx").write_text(run(HOSTWARP, "inspect", probe, "--ptx").stdout)
    run("nvcc", "-cubin", "probe.ptx", cwd=tmp_path)
    assert b"_Z7squaresPi" in (tmp_path / "probe.cubin").read_bytes()


@pytest.fixture(scope="module")
def lacking(tmp_path_factory):
    path = tmp_path_factory.mktemp("lacking") / "lacking.o"
    run("nvcc", TARGET, "-c", PROGRAMS / "lacking.cu", "-o", path)
    return path


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_what_is_lacking(runtime, lacking, tmp_path):
    run("nvcc", TARGET, "-cudart", runtime, lacking, "-o", tmp_path / "program")
    report = findings(tmp_path / "program", status=1)
    [file] = report["files"]
    assert (report["runs"], file["runtime"]) == (False, runtime)
    assert file["unsupported_calls"] == ["cudaGraphicsUnregisterResource"]
    gaps = {k["name"]: [g["what"] for g in k["unsupported"]] for k in file["modules"][0]["kernels"]}
    assert gaps == {"fine(int*)": [], "tensor_memory()": ["tcgen05.wait::ld.sync.aligned"]}
    assert report["verdict"] == "some kernels cannot run"
    text = run(HOSTWARP, "inspect", "--device", "h100", tmp_path / "program", status=1).stdout
    for word in "cudaGraphicsUnregisterResource", "tcgen05.wait", "compute_100a, which the h100":
        assert word in text.split("cannot run")[1]


def test_libraries_that_are_absent(tmp_path):
    (tmp_path / "stub.c").write_text("void nppGetLibVersion(void) {}")
    (tmp_path / "main.c").write_text(
        "void nppGetLibVersion(void); int main(void) { nppGetLibVersion(); }"
    )
    for name in "libnppc.so.13", "libgone.so":
        run("cc", "-shared", "stub.c", f"-Wl,-soname,{name}", "-o", name, cwd=tmp_path)
    run("cc", "main.c", "-Wl,--no-as-needed", "libnppc.so.13", "libgone.so", cwd=tmp_path)
    problems = "\n".join(findings(tmp_path / "a.out", status=1)["problems"])
    assert "libnppc.so.13, for which hostwarp has no stand-in" in problems
    assert "libgone.so, which the dynamic loader cannot find" in problems


def test_a_python_package(probe_object, tmp_path):
    package = tmp_path / "site-packages/widgets"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("raise SystemExit('it was imported')")
    run("nvcc", "-shared", probe_object, "-o", package / "_good.so")
    command = [HOSTWARP, "inspect", "--python", sys.executable]
    paths = {"PYTHONPATH": package.parent}
    assert "widgets can run on the emulated h100." in run(*command, "widgets", env=paths).stdout

    (tmp_path / "bare.cu").write_text("__global__ void bare() {}")
    flags = ["-shared", "-Xcompiler=-fPIC", "-gencode=arch=compute_90,code=sm_90"]
    run("nvcc", *flags, tmp_path / "bare.cu", "-o", package / "_bare.so")
    text = run(*command, "widgets", env=paths, status=1).stdout
    assert "but some kernels cannot run" in text
    assert "_bare.so has a module without PTX; install a build" in text

    (package / "_good.so").unlink()
    assert "widgets cannot run" in run(*command, "widgets", env=paths, status=1).stdout
    assert "nor is it a package" in run(*command, "gadgets", env=paths, status=2).stderr


def test_a_program_without_cuda():
    assert "has no CUDA code" in run(HOSTWARP, "inspect", "/bin/sh", status=1).stdout


def test_files_that_are_no_programs(probe_object, tmp_path):
    (tmp_path / "empty").touch()
    for path, reason in [
        (tmp_path / "absent", "No such file"),
        (tmp_path, "Is a directory"),
        (tmp_path / "empty", "not a 64-bit ELF"),
        (toolkit_libraries() / "libcudart_static.a", "not a 64-bit ELF"),
        (probe_object, "not linked"),
    ]:
        done = run(HOSTWARP, "inspect", path, status=2)
        assert (done.stdout, str(path) in done.stderr, reason in done.stderr) == ("", True, True)


def test_damage_gives_an_answer_and_no_crash(probe, tmp_path):
    whole, chance = probe.read_bytes(), random.Random(1)
    fat_binary = whole.rindex(b"\x50\xed\x55\xba\x01\x00\x10\x00")
    regions = [(0, 64), (len(whole) - 2400, 2400), (fat_binary, 128)]
    statuses = set()
    for start, size in regions * 15:
        damaged = bytearray(whole)
        for _ in range(size // 20):
            damaged[start + chance.randrange(size)] = chance.randrange(256)
        (tmp_path / "damaged").write_bytes(damaged)
        statuses.add(run(HOSTWARP, "inspect", tmp_path / "damaged", status=None).returncode)
    assert {1, 2} <= statuses <= {0, 1, 2}
