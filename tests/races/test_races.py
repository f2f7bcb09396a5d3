"""Programs that race by the model, yet are right on a card in every run, are right here too.

Each NAME.out is what an H200 printed in nine runs of nine. These programs cannot be conformance
cases, since those also run under a schedule seed.
"""

from pathlib import Path

import pytest
from support import HOSTWARP, ROOT, output_under_hostwarp, run

pytestmark = pytest.mark.usefixtures("tier")

HERE = Path(__file__).parent
PROGRAMS = ["neighbours", "in_place", "whole_lines"]


def build(folder, name, *flags):
    run("nvcc", *flags, "-I", ROOT / "tests/conformance", HERE / f"{name}.cu", "-o", folder / name)
    return folder / name


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("races")
    for name in PROGRAMS:
        build(folder, name)
    return folder


def recording(name):
    return (HERE / f"{name}.out").read_text().removesuffix("exit 0\n")


def lines_unlike(output):
    return sum(line.startswith("unlike") for line in output.splitlines())


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_result_is_the_cards(built, name, threads):
    assert output_under_hostwarp(f"--threads={threads}", built / name) == recording(name)


@pytest.mark.parametrize("name", ["neighbours", "in_place"])
def test_so_is_that_of_a_debug_build(tmp_path, name):
    assert output_under_hostwarp(build(tmp_path, name, "-G")) == recording(name)


@pytest.mark.parametrize(
    ("name", "routine"),
    [("neighbours", "hw_give_way"), ("in_place", "hw_await_wave"), ("whole_lines", "_lines ")],
)
def test_kernels_without_the_pattern_keep_their_code(built, name, routine):
    env = {"HOSTWARP_DEBUG": "ir", "HOSTWARP_DEBUG_KERNEL": "clean"}
    code = run(HOSTWARP, "run", built / name, env=env).stderr
    assert "clean" in code
    assert routine not in code


@pytest.mark.parametrize("name", ["neighbours", "in_place"])
def test_a_seed_exposes_the_race(built, name):
    assert lines_unlike(output_under_hostwarp("--schedule-seed=1", built / name)) > 5


@pytest.mark.parametrize(
    ("name", "kind", "kernel"),
    [("neighbours", "race-shared", "Leftward"), ("in_place", "race-global", "row_per_block")],
)
def test_check_reports_the_race_and_keeps_the_result(built, name, kind, kernel):
    done = run(HOSTWARP, "check", f"--only={kind}", built / name, status=None)
    assert done.returncode != 0
    assert done.stdout == recording(name)
    assert f"error: {kind}" in done.stderr
    assert kernel in done.stderr
    assert "clean::" not in done.stderr


def test_a_fault_leaves_no_line_locked(built):
    done = run(HOSTWARP, "run", "--threads=4", built / "whole_lines", "fault", timeout=30)
    assert "cudaErrorIllegalAddress" in done.stdout
    assert "(4-byte store) in kernel bad_store" in done.stderr


@pytest.fixture(scope="module")
def waves(tmp_path_factory):
    return build(tmp_path_factory.mktemp("waves"), "waves")


@pytest.mark.parametrize("threads", [1, 4])
def test_a_large_grid_runs_in_several_waves(waves, threads):
    assert output_under_hostwarp(f"--threads={threads}", waves, "shift") == "0 wrong\n"


def test_a_fault_ends_the_blocks_that_wait_for_their_wave(waves):
    assert "cudaErrorLaunchFailure" in run(HOSTWARP, "run", waves, "trap", timeout=30).stdout


def test_a_timeout_ends_them_too(waves):
    done = run(HOSTWARP, "run", "--kernel-timeout=0.3", waves, "spin", status=None, timeout=30)
    assert "cudaErrorLaunchTimeout" in done.stdout


def test_old_collectives_see_all_strands_of_a_warp(tmp_path):
    program = build(tmp_path, "old_collectives")
    output = output_under_hostwarp(program, HERE / "old_collectives.ptx")
    assert output.split() == ["ffffffff", "1f"] * 32
