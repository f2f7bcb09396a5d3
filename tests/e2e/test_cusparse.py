"""The stand-in for cuSPARSE: malformed matrices, what `check` sees, and what conformance leaves."""

import re
import sys

import pytest
from support import BUILD, HOSTWARP, PROGRAMS, ROOT, output_under_hostwarp, run, toolkit_libraries

OURS = BUILD / "libs/libcusparse.so.12"
pytestmark = pytest.mark.skipif(not OURS.exists(), reason="the stand-in is not built")


@pytest.fixture(scope="module")
def nvidias():
    path = toolkit_libraries() / OURS.name
    if not path.exists():
        pytest.skip("the toolkit has no cuSPARSE")
    return path


@pytest.fixture(scope="module")
def faults(nvidias, tmp_path_factory):
    program = tmp_path_factory.mktemp("cusparse") / "faults"
    includes = [f"-I{ROOT}/tests/conformance/{folder}" for folder in (".", "libraries")]
    source = PROGRAMS / "libraries/cusparse_faults.cu"
    run("nvcc", source, *includes, f"-l:{nvidias.name}", "-o", program)
    return program


def findings(done):
    return re.findall(r"error: ([\w-]+): (.*)\n  in \w+ (cusparse\w+)", done.stderr)


def test_every_export_exists(nvidias):
    real, ours = (
        set(run("nm", "--dynamic", "--defined-only", "--format=just-symbols", path).stdout.split())
        for path in (nvidias, OURS)
    )
    assert len(real) > 400
    assert real <= ours


def test_a_gap_fails_and_names_itself_once():
    script = (
        "import ctypes; f = ctypes.CDLL('libcusparse.so.12').cusparseScsrcolor; print(f(), f())"
    )
    done = run(HOSTWARP, "run", sys.executable, "-c", script)
    assert done.stdout == "10 10\n"
    assert done.stderr == "hostwarp: cusparseScsrcolor is not supported\n"


@pytest.mark.parametrize("seed", [1, 100_000])
def test_every_routine_faults_on_a_malformed_matrix(faults, seed):
    """The program prints each trial that does not end in cudaErrorIllegalAddress."""
    done = run(HOSTWARP, "run", faults, "malformed", str(seed), "40")
    assert done.stdout == f"{61 * 40} faults\n"
    explanations = done.stderr.splitlines()
    assert len(explanations) == 61 * 40
    for line in explanations:
        assert re.match(r"hostwarp: cusparse\w+: .*(must be from|runs past the end)", line)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("index", "index 200000 of a sparse operand is 300000, and must be from 0 to 299999"),
        ("offset", "offset 150000 of a sparse operand is 5, and must be from 149999 to 300000"),
        ("count", "runs past the end of its allocation"),
    ],
)
def test_a_fault_in_a_shared_product_is_explained(faults, fault, message):
    done = run(HOSTWARP, "run", faults, "large", fault)
    assert done.stdout == "status 0, error 700\n"
    assert re.fullmatch(f"hostwarp: cusparseSpMV: .*{message}\n", done.stderr)
    [(kind, text, routine)] = findings(run(HOSTWARP, "check", faults, "large", fault, status=None))
    assert (kind, routine) == ("out-of-bounds", "cusparseSpMV")
    assert text.endswith(message)


def test_unsorted_rows_are_a_finding_and_no_fault(faults):
    done = run(HOSTWARP, "check", faults, "large", "unsorted", status=None)
    assert done.stdout == "status 0, error 0\n"
    assert [routine for _, _, routine in findings(done)] == ["cusparseXcoo2csr"]


def test_elements_that_are_not_used_need_no_values(faults):
    done = run(HOSTWARP, "check", faults, "partial", "none")
    assert done.stdout == "SpMV: 200 30\nGather: 6 5\nSpSV: 1 2\ngtsv2: 1 1 1\n"
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("lacking", "operand", "routine"),
    [
        ("values", "the value array", "cusparseSpMV"),
        ("factor", "the dense factor", "cusparseSpMV"),
        ("gathered", "the dense vector", "cusparseGather"),
        ("scattered", "the dense vector", "cusparseGather"),
        ("triangle", "the value array", "cusparseSpSV_analysis"),
        ("diagonal", "a diagonal", "cusparseSgtsv2"),
    ],
)
def test_one_used_element_without_a_value_is_found(faults, lacking, operand, routine):
    [found] = findings(run(HOSTWARP, "check", faults, "partial", lacking, status=None))
    assert (found[0], found[2]) == ("uninitialized", routine)
    assert found[1].startswith(f"{operand} is read")


def test_each_member_of_a_batch_has_its_own_offsets(faults):
    assert output_under_hostwarp(faults, "batch") == "SpMM: 21 0 0 43\n"


def test_a_product_too_large_for_its_offsets_is_refused_at_once(faults):
    """The status is CUSPARSE_STATUS_INSUFFICIENT_RESOURCES."""
    assert output_under_hostwarp(faults, "outer") == "status 11, error 0\n"
