"""The harmless races in CUDA's own headers are left out, and a user's race beside them is not."""

from pathlib import Path

import pytest
from support import HOSTWARP, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("in_place") / "program"
    run("nvcc", "-arch=compute_90", Path(__file__).parent / "in_place.cu", "-o", path)
    return path


def test_they_apply_by_default_and_without_source_lines(program):
    assert run(HOSTWARP, "check", program).stderr == ""
    done = run(HOSTWARP, "check", "--no-default-suppressions", program, status=1)
    assert "race-global" in done.stderr


@pytest.mark.parametrize("where", ["apart", "with the keys"])
def test_a_race_in_the_users_functor_is_reported(program, where):
    assert "race-global" in run(HOSTWARP, "check", program, where, status=1).stderr
