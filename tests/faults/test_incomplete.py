"""A kernel that has not run, or has faulted, fails every tool even if the program ignores it."""

import json
from pathlib import Path

import pytest
from support import HOSTWARP, run

SOURCE = Path(__file__).parent / "ignores_errors.cu"
TOOLS = ["check", "profile", "coverage"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("incomplete")
    run("nvcc", "-arch=compute_90", SOURCE, "-o", "with_ptx", cwd=folder)
    run("nvcc", "-gencode", "arch=compute_90,code=sm_90", SOURCE, "-o", "no_ptx", cwd=folder)
    run("strip", "with_ptx", "-o", "stripped", cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("./no_ptx fine", "cudaErrorNoKernelImageForDevice"),
        ("./no_ptx graph", "cudaErrorNoKernelImageForDevice"),
        ("./with_ptx unsupported", "cudaErrorNotSupported"),
        ("./with_ptx graph", "cudaErrorNotSupported"),
    ],
)
def test_a_launch_that_only_we_cannot_run_is_sticky(folder, command, error):
    assert run(HOSTWARP, "run", *command.split(), cwd=folder).stdout == f"{error} {error}\n"


@pytest.mark.parametrize("command", ["./with_ptx too-wide", "--device a100 ./no_ptx fine"])
def test_a_launch_that_the_card_refuses_is_not(folder, command):
    launch, wait = run(HOSTWARP, "run", *command.split(), cwd=folder).stdout.split()
    assert launch != "cudaSuccess"
    assert wait == "cudaSuccess"


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(
    "command",
    [
        "./no_ptx fine",
        "./stripped fine",
        "./with_ptx unsupported",
        "./with_ptx graph",
        "./with_ptx trap",
        "./with_ptx assert",
        'env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" ./with_ptx trap',
    ],
)
def test_tools_fail_for_any_child(folder, tool, command):
    done = run(HOSTWARP, tool, "sh", "-c", f"{command} 2>/dev/null; true", cwd=folder, status=1)
    assert "the run is incomplete" in done.stderr


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("way", ["fine", "too-wide"])
def test_tools_pass_if_the_card_would_have_done_the_same(folder, tool, way):
    assert "incomplete" not in run(HOSTWARP, tool, "./with_ptx", way, cwd=folder).stderr


def test_the_report_of_check_says_so(folder):
    run(HOSTWARP, "check", "--json", "report.json", "./with_ptx", "trap", cwd=folder, status=1)
    report = json.loads((folder / "report.json").read_text())
    assert (report["exit_status"], report["complete"], report["findings"]) == (0, False, [])


def test_race_checking_does_not_stop_in_silence(folder):
    huge = run(HOSTWARP, "check", "./with_ptx", "huge", cwd=folder, status=1)
    assert "cannot check _Z5trapsv for races" in huge.stderr
    assert "not looked for" in run(HOSTWARP, "check", "./with_ptx", "long", cwd=folder).stderr
