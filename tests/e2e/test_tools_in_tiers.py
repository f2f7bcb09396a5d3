"""profile, trace and coverage report the same in both tiers. tests/faults shows it for check."""

import json
import re

import pytest
from support import HOSTWARP, PROGRAMS, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("tools") / "cases"
    run("nvcc", "-arch=sm_90", "-lineinfo", PROGRAMS / "profile/cases.cu", "-o", path)
    return path


def reports(program, folder, *command):
    for tier in "interpret", "compile":
        run(HOSTWARP, *command, folder / tier, program, env={"HOSTWARP_DEBUG": tier})
        yield re.sub(r"0x7[0-9a-f]{11}", "ADDRESS", (folder / tier).read_text())


def test_profile(program, tmp_path):
    interpreted, compiled = map(json.loads, reports(program, tmp_path, "profile", "--json"))
    assert interpreted["kernels"]
    assert interpreted["kernels"] == compiled["kernels"]


def test_coverage(program, tmp_path):
    interpreted, compiled = reports(program, tmp_path, "coverage", "--output")
    assert "BRDA:" in interpreted
    assert interpreted == compiled


def test_trace(program, tmp_path):
    interpreted, compiled = reports(program, tmp_path, "trace", "--kernel", "two_sides", "--output")
    assert "1 divergent branch" in interpreted
    assert interpreted == compiled
