"""Strided, clamped, wrapping and local accesses, and grid-stride loops, against the same source run
on the host."""

import pytest
from support import PROGRAMS, output_under_hostwarp, run

pytestmark = pytest.mark.usefixtures("tier")

CASES = {"access_shapes": 300, "grid_strides": 216}


@pytest.fixture(scope="module", params=CASES)
def program(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("shapes") / request.param
    run("nvcc", PROGRAMS / f"{request.param}.cu", "-o", path)
    return path


def test_a_kernel_moves_what_the_host_moves(program, cpu):
    printed = output_under_hostwarp(program, env={"HOSTWARP_CPU": cpu})
    assert printed == f"{CASES[program.name]} passed\n"
