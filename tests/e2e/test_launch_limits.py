"""A launch's registers and parameters, where the binary has no machine code for the card."""

import pytest
from support import HOSTWARP, PROGRAMS, output_under_hostwarp, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("launch_limits") / "launch_limits"
    run("nvcc", PROGRAMS / "launch_limits.cu", "-o", path)
    return path


def test_a_block_that_needs_too_many_registers_is_refused(program):
    """1,024 threads with 100 live values each need more than a card's 65,536 registers."""
    statuses = output_under_hostwarp(program, "registers").split()
    assert statuses == ["cudaErrorLaunchOutOfResources"] + 3 * ["cudaSuccess"]


def test_without_ptxas_it_runs(program, tmp_path):
    done = run(HOSTWARP, "run", "env", f"PATH={tmp_path}", program, "registers")
    assert (done.stdout.split(), done.stderr) == (4 * ["cudaSuccess"], "")


def test_a_parameter_has_its_alignment(program):
    assert output_under_hostwarp(program, "parameters") == 4 * "0 42\n"
