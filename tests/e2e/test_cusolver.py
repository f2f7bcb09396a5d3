"""The stand-in for cuSOLVER: what its conformance cases cannot ask of a GPU."""

import re
import sys

import pytest
from support import BUILD, HOSTWARP, PROGRAMS, ROOT, output_under_hostwarp, run, toolkit_libraries


@pytest.fixture(scope="module")
def nvidias():
    path = toolkit_libraries() / "libcusolver.so.12"
    if not path.exists() or not (BUILD / "libs" / path.name).exists():
        pytest.skip("needs the toolkit's cuSOLVER and ours")
    return path


@pytest.fixture(scope="module")
def uses(nvidias, tmp_path_factory):
    program = tmp_path_factory.mktemp("cusolver") / "uses"
    includes = [f"-I{ROOT}/tests/conformance/{folder}" for folder in (".", "libraries")]
    flags = ["-g", "-lcusolver", "-lcusparse", "-Wno-deprecated-declarations"]
    run("nvcc", PROGRAMS / "libraries/cusolver_uses.cu", *includes, *flags, "-o", program)
    return program


def test_every_export_exists_under_its_version(nvidias):
    def exports(path):
        return set(re.findall(r" (cusolver\S+)", run("nm", "-D", "--defined-only", path).stdout))

    assert len(exports(nvidias)) > 700
    assert exports(nvidias) - exports(BUILD / "libs" / nvidias.name) == set()


@pytest.mark.parametrize("major", [11, 12])
def test_each_soname_knows_its_version(nvidias, major):
    script = (
        "import ctypes, sys; version = ctypes.c_int();"
        "ctypes.CDLL(sys.argv[1]).cusolverGetVersion(ctypes.byref(version));"
        "print(version.value // 1000)"
    )
    printed = output_under_hostwarp(sys.executable, "-c", script, f"libcusolver.so.{major}")
    assert printed == f"{major}\n"


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("hostile_values", "1"),
        ("symmetric_inverse", "-0.25 0.5 0"),
        ("refinement_history", "7 1 1 -7 13"),
        ("graph", "256 16 4 0"),
        ("long_chain", "0.5 0.5"),
    ],
)
def test_results(uses, use, expected):
    assert output_under_hostwarp(uses, use).strip() == expected


@pytest.mark.parametrize("workers", ["1", "5"])
def test_every_member_of_a_batch_is_computed(uses, workers):
    assert output_under_hostwarp(uses, "large_batch", env={"HOSTWARP_THREADS": workers}) == "1001\n"


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("wild_getrs", "cusolverDnDgetrs: ipiv[1] is 1073741824, which no factorization of 3 rows"),
        ("wild_laswp", "cusolverDnDlaswp: pivot -5 is not a row of A"),
        ("lone_sytrs", "cusolverDnXsytrs: ipiv[2] is -3, which no factorization of 3 rows"),
    ],
)
def test_wild_pivots_are_not_followed(uses, use, message):
    done = run(HOSTWARP, "run", uses, use)
    assert done.stdout == "0 700\n"
    assert done.stderr.startswith(f"hostwarp: {message}")


def test_a_malformed_matrix_is_refused_and_the_device_lives_on(uses):
    done = run(HOSTWARP, "run", uses, "malformed")
    assert done.stdout.split() == ["3", "3", "3", "3", "3", "0"]
    assert len(done.stderr.splitlines()) == 5
    assert "csrlsvqr: row 1 has column index 2, in a matrix of 2 columns" in done.stderr


def test_refactoring_by_columns_with_the_unit_diagonal_in_u(uses):
    done = run(HOSTWARP, "run", uses, "refactor_by_columns")
    assert done.stdout.splitlines() == ["1 2 ", "4 2 5 ", "1 1 1 ", "3"]
    assert "cusolverRfSolve: P[1] is 5, so it is no permutation of 2" in done.stderr


@pytest.mark.parametrize("fault", ["none", "uninitialized", "overrun", "race"])
def test_check_follows_the_triangle(uses, fault):
    done = run(HOSTWARP, "check", uses, "checked", fault, status=None)
    words = {"uninitialized": "uninitialized", "overrun": "out-of-bounds", "race": "race"}
    assert (done.returncode == 0) == (fault == "none"), done.stderr
    if fault != "none":
        assert words[fault] in done.stderr
        assert "cusolverDnDpotrf" in done.stderr


def test_a_gap_fails_and_names_itself_once(uses):
    done = run(HOSTWARP, "run", uses, "gap")
    assert done.stdout == "9 9\n"
    assert done.stderr == "hostwarp: cusolverRfBatchAnalyze is not supported\n"


def test_a_workspace_that_lapack_cannot_count_is_refused(uses):
    done = run(HOSTWARP, "run", uses, "too_large")
    assert done.stdout == "9\n"
    assert "more than 23000 eigenvectors" in done.stderr
