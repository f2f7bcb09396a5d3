"""Strided, clamped, wrapping and local accesses, and grid-stride loops, against the same source run
on the host."""

import pytest
from support import PROGRAMS, output_under_hostwarp, run


@pytest.mark.parametrize(("name", "cases"), [("access_shapes", 300), ("grid_strides", 216)])
def test_a_kernel_moves_what_the_host_moves(name, cases, tmp_path):
    run("nvcc", PROGRAMS / f"{name}.cu", "-o", tmp_path / name)
    for cpu in "native", "avx2":
        env = {"HOSTWARP_CPU": cpu, "HOSTWARP_DEBUG": "validate"}
        assert output_under_hostwarp(tmp_path / name, env=env) == f"{cases} passed\n", cpu
