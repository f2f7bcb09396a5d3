"""Blocks are cut into parts or time slices when there are too few to keep all workers busy."""

import pytest
from support import PROGRAMS, ROOT, output_under_hostwarp, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("few_blocks") / "few_blocks"
    flags = ["-O2", "-arch=sm_80", "-I", ROOT / "tests/conformance"]
    run("nvcc", *flags, PROGRAMS / "few_blocks.cu", "-o", path)
    return path


@pytest.mark.parametrize(
    ("threads", "words"),
    [
        (2, "compile"),
        (5, "compile"),
        (16, "compile"),
        (5, "compile,no-balancing"),
        (5, "interpret"),
    ],
)
def test_each_thread_runs_once(program, threads, words):
    env = {"HOSTWARP_THREADS": str(threads), "HOSTWARP_DEBUG": words}
    assert output_under_hostwarp(program, env=env) == "0 wrong\n"
