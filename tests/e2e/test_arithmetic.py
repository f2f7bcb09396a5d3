import sys

import pytest
from support import BUILD, HOSTWARP, PROGRAMS, ROOT, output_under_hostwarp, run

pytestmark = pytest.mark.usefixtures("tier")

VARIANTS = ROOT / "tests/conformance/instructions/variants.py"
RUNTIME = BUILD / "runtime/cudart/libcudart.so.13"


def test_forms_with_literal_uniform_guarded_and_divergent_operands(cpu):
    share = {"native": "0/7", "avx2": "3/7", "avx512": "5/7"}[cpu]
    env = {"HOSTWARP_CPU": cpu}
    done = run(sys.executable, VARIANTS, RUNTIME, "--share", share, env=env, timeout=600)
    assert done.stdout.endswith(" forms, 0 failed\n")


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    program = tmp_path_factory.mktemp("sweep") / "sweep"
    source = PROGRAMS / "arithmetic_sweep.cu"
    run("nvcc", "-arch=compute_89", "-O2", "--extended-lambda", source, "-o", program)
    return program


def test_our_own_methods_on_a_million_operands(sweep, cpu):
    assert output_under_hostwarp(sweep, env={"HOSTWARP_CPU": cpu}) == "30 checks\n"


@pytest.fixture(scope="module")
def matrix_kernels(tmp_path_factory):
    program = tmp_path_factory.mktemp("matrix") / "matrix_kernels"
    run("nvcc", "-arch=compute_90", PROGRAMS / "matrix_kernels.cu", "-o", program)
    return program


def test_tensor_cores_in_whole_kernels(matrix_kernels, cpu):
    lines = output_under_hostwarp(matrix_kernels, env={"HOSTWARP_CPU": cpu}).splitlines()
    assert [line.split(": ")[1] for line in lines] == ["0 wrong"] * 14, lines


@pytest.mark.parametrize(
    ("fault", "error"),
    [("short", "cudaErrorIllegalInstruction"), ("misaligned", "cudaErrorMisalignedAddress")],
)
def test_a_bad_matrix_operand_ends_the_launch(matrix_kernels, fault, error):
    done = run(HOSTWARP, "run", matrix_kernels, fault)
    assert done.stdout == f"{error}\n"
    assert "PTX line" in done.stderr
