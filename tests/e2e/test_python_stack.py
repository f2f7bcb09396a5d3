"""PyTorch from PyPI, Triton and CuPy, with no option and no variable, and the tools on them."""

import json
import os
import shutil
import sys

import pytest
from support import HOSTWARP, PROGRAMS, ROOT, SAMPLES, output_under_hostwarp, run

PYTHON = ROOT / ".venv/clients/pypi/bin/python"
PYTEST = [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
CLIENTS = ROOT / "tests/clients"
PLANTED = PROGRAMS / "python/test_planted.py"
ON_THE_CPU = (
    "hostwarp: libtorch_cuda.so has no PTX for this card, so PyTorch's own operators run on its "
    "CPU kernels; all other kernels run on the emulated device\n"
)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """Empty caches, and the environment's programs, as if it were active."""
    folders = f"{PYTHON.parent}:{os.environ['PATH']}"
    return {"XDG_CACHE_HOME": tmp_path_factory.mktemp("caches"), "PATH": folders}


def line_of(mark):
    lines = PLANTED.read_text().splitlines()
    return next(n for n, text in enumerate(lines, 1) if text.endswith(f"# {mark}"))


def test_pytorch_says_one_thing_and_only_when_it_uses_the_device(settings):
    script = """
import sys, torch
assert "_hostwarp.pytorch" not in sys.modules
print("imported", file=sys.stderr)
print(torch.arange(4, device="cuda").square().sum().item())
"""
    done = run(HOSTWARP, "run", PYTHON, "-I", "-c", script, env=settings)
    assert (done.stdout, done.stderr) == ("14\n", f"imported\n{ON_THE_CPU}")


def test_a_python_without_pytorch_is_left_alone():
    script = "import json, sys; print(sorted(sys.modules), sys.path, len(sys.meta_path))"
    plain = run(sys.executable, "-c", script).stdout
    assert output_under_hostwarp(sys.executable, "-c", script) == plain


def test_correct_programs_pass_and_give_no_finding(settings):
    tests = [CLIENTS / "test_torch.py", CLIENTS / "test_triton.py"]
    done = run(HOSTWARP, "check", "--devices", "2", *PYTEST, *tests, env=settings, timeout=600)
    assert "skipped" not in done.stdout
    assert done.stderr == ""


def test_two_ranks_give_no_finding(settings):
    ranks = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    command = [PYTHON, *ranks, CLIENTS / "torch_distributed.py"]
    done = run(HOSTWARP, "check", "--devices", "2", *command, env=settings, timeout=300)
    assert done.stdout.count("data_parallel agrees") == 2


def test_a_framework_that_is_installed_outside_site_packages(settings, tmp_path):
    """The folder is what `pip install --target` makes. A barrier sends an unwritten word."""
    (packages,) = PYTHON.parents[1].glob("lib/python*/site-packages")
    (tmp_path / "target").symlink_to(packages)
    script = f"""
import torch, torch.distributed as ranks
ranks.init_process_group("nccl", "file://{tmp_path}/store", rank=0, world_size=1)
ranks.barrier(device_ids=[0])
ranks.destroy_process_group()
torch.empty(4, device="cuda").norm()
print(torch.__file__)
"""
    command = ["--json", tmp_path / "found.json", PYTHON, "-c", script]
    settings = {**settings, "PYTHONPATH": tmp_path / "target"}
    done = run(HOSTWARP, "check", *command, env=settings, status=1)
    assert done.stdout == f"{tmp_path}/target/torch/__init__.py\n"
    (finding,) = json.loads((tmp_path / "found.json").read_text())["findings"]
    assert (finding["kind"], finding["line"]) == ("uninitialized", 6)


def test_cupy(settings):
    command = [*PYTEST, CLIENTS / "test_cupy.py"]
    run(HOSTWARP, "check", "--devices", "2", *command, env=settings, timeout=600)


def test_only_a_compare_and_swap_may_cross_the_end_within_a_word(settings, tmp_path):
    script = """
import cupy
source = '''extern "C" __global__ void cross(unsigned *p, unsigned *out) {
    atomicCAS(p + 2, 0, 1);
    atomicCAS(p + 3, 0, 1);
    atomicAdd(p + 2, 1);
    *out = p[2];
    p[2] = 5;
}'''
cupy.RawKernel(source, "cross")((1,), (1,), (cupy.zeros(10, "B"), cupy.zeros(1, "I")))
cupy.cuda.Device().synchronize()
"""
    (tmp_path / "cross.py").write_text(script)
    command = ["--json", tmp_path / "found.json", PYTHON, tmp_path / "cross.py"]
    run(HOSTWARP, "check", *command, env=settings, status=1)
    findings = json.loads((tmp_path / "found.json").read_text())["findings"]
    assert [(f["kind"], f["line"]) for f in findings] == [("out-of-bounds", n) for n in range(5, 9)]


def test_planted_bugs_fail_their_tests(settings, tmp_path):
    report = tmp_path / "found.json"
    done = run(HOSTWARP, "check", "--json", report, *PYTEST, PLANTED, env=settings, status=1)
    assert "5 failed, 1 passed" in done.stdout
    assert f"test_planted.py:{line_of('launch')}: note: launched here" in done.stdout
    overrun, unwritten, race, in_cupy = json.loads(report.read_text())["findings"]
    assert (overrun["kind"], overrun["line"]) == ("out-of-bounds", line_of("store"))
    assert (overrun["launch"]["file"], overrun["launch"]["line"]) == (
        str(PLANTED),
        line_of("launch"),
    )
    assert overrun["tests"] == [f"test_planted.py::test_{t}overrun" for t in ("", "the_same_")]
    assert (unwritten["kind"], unwritten["line"]) == ("uninitialized", line_of("unwritten"))
    assert (race["kind"], race["line"]) == ("race-stream", line_of("reader"))
    assert race["other"]["line"] == line_of("writer")
    assert (in_cupy["kind"], in_cupy["launch"]["line"]) == ("out-of-bounds", line_of("fill"))
    assert (in_cupy["file"], in_cupy["line"]) == (str(PLANTED), line_of("in a string"))


def test_a_programs_own_allocator_settings_do_not_bring_the_pool_back(settings):
    script = """
import os
os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "max_split_size_mb:64"
import torch
print(torch.ones(2, device="cuda").sum().item(), torch.cuda.get_allocator_backend())
"""
    assert (
        run(HOSTWARP, "check", PYTHON, "-c", script, env=settings).stdout == "2.0 cudaMallocAsync\n"
    )


def test_an_operator_that_the_program_gives_an_empty_tensor(settings):
    script = "import torch; torch.nn.functional.softmax(torch.empty(4, device='cuda'), 0)"
    done = run(HOSTWARP, "check", PYTHON, "-c", script, env=settings, status=1)
    assert "uninitialized" in done.stderr


def test_a_suppressed_finding_fails_no_test(settings, tmp_path):
    (tmp_path / "rules").write_text(f"race-stream test_planted.py:{line_of('reader')}\n")
    command = [*PYTEST, PLANTED, "-k", "stream_race"]
    run(HOSTWARP, "check", "--suppressions", tmp_path / "rules", *command, env=settings)


def covered_lines(folder, name):
    records = (folder / "coverage.info").read_text().split("end_of_record")
    [record] = [each for each in records if "SF:" in each]
    assert f"/{name}\n" in record
    rows = [row[3:].split(",") for row in record.splitlines() if row.startswith("DA:")]
    return {int(line): int(count) for line, count in rows}


def test_coverage_and_profile_of_the_users_own_kernels(settings, tmp_path):
    command = [*PYTEST, PLANTED, "-k", "right or cupy"]
    run(HOSTWARP, "coverage", *command, env=settings, cwd=tmp_path)
    counts = covered_lines(tmp_path, PLANTED.name)
    assert counts[line_of("store")] > 0
    assert counts[line_of("in a string")] == 32
    run(HOSTWARP, "profile", "--own", "--json", tmp_path / "own.json", *command, env=settings)
    kernels = json.loads((tmp_path / "own.json").read_text())["kernels"]
    assert {kernel["name"] for kernel in kernels} == {"double", "fill"}


def test_the_guides_extension(settings, tmp_path):
    """As docs/pytorch-guide.md tells it."""
    sample = shutil.copytree(SAMPLES / "pytorch_extension", tmp_path / "sample")
    options = {"env": {**settings, "TORCH_CUDA_ARCH_LIST": "9.0"}, "cwd": sample, "timeout": 600}
    done = run(HOSTWARP, "check", *PYTEST, status=1, **options)
    assert "1 failed, 1 passed" in done.stdout
    for text in "blur.cu:9: error: out-of-bounds", "test_blur.py:14: note: launched here":
        assert text in done.stdout
    kernel = sample / "blur.cu"
    kernel.write_text(kernel.read_text().replace("= i < n ?", "= i + 1 < n ?"))
    run(HOSTWARP, "coverage", *PYTEST, "-k", "test_blur and not part", **options)
    assert covered_lines(sample, "blur.cu")[10] == 1000
    assert "2 passed" in run(HOSTWARP, "check", *PYTEST, **options).stdout
