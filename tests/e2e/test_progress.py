"""Lanes, warps, blocks and streams that wait for each other get on with any number of workers."""

import pytest
from support import ROOT, output_under_hostwarp, run

pytestmark = pytest.mark.usefixtures("tier")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("progress") / "progress"
    source = ROOT / "tests/e2e/programs/progress.cu"
    run("nvcc", "-arch=sm_90", "-I", ROOT / "tests/conformance", source, "-o", path)
    return path


@pytest.mark.parametrize("threads", ["1", "2", "8"])
def test_progress(program, threads):
    assert output_under_hostwarp(program, env={"HOSTWARP_THREADS": threads}) == "done\n"
