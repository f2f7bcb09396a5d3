"""A kernel that never ends gives way to --kernel-timeout and to Ctrl-C."""

import os
import re
import signal
import subprocess
import time

import pytest
from support import HOSTWARP, PROGRAMS, line_marked, output_under_hostwarp, run

pytestmark = pytest.mark.usefixtures("tier")

SOURCE = PROGRAMS / "runaways.cu"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("runaways") / "runaways"
    run("nvcc", "-lineinfo", "-rdc=true", SOURCE, "-o", path)
    return path


def at(mark):
    return f"at {SOURCE}:{line_marked(SOURCE, mark)}"


def report(program, name, *options):
    done = run(HOSTWARP, "run", "--kernel-timeout=0.2", *options, program, name, timeout=60)
    assert done.stdout == "ready\ncudaErrorLaunchTimeout\ncudaErrorLaunchTimeout\n"
    first, *warps = done.stderr.splitlines()
    assert re.fullmatch(r"hostwarp: kernel \w+\(int\*, int\) has run for more than 0.2 s.*", first)
    return [line.removeprefix("hostwarp:   ") for line in warps]


def test_a_kernel_that_ends_in_time(program):
    output = output_under_hostwarp("--kernel-timeout=100", program, "harmless")
    assert output == "ready\ncudaSuccess\ncudaSuccess\n"


def test_a_loop_that_touches_no_memory(program):
    assert report(program, "counts") == [
        "block (0,0,0), warps 0-1: ended",
        f"block (0,0,0), warp 2: running {at('counts')}",
        "block (0,0,0), warp 3: not started",
    ]


@pytest.mark.parametrize("option", ["--threads=1", "--threads=8", "--schedule-seed=1"])
def test_one_lane_holds_up_its_block(program, option):
    lines = report(program, "spins", option)
    first, spinning, rest = (line for line in lines if line.startswith("block (0,0,0)"))
    assert first.endswith(f"warp 0: waiting at barrier 0, {at('barrier')}")
    assert f"warp 1: lanes 0x00000001 running {at('spins')}; lanes 0xfffffffe waiting" in spinning
    assert rest.endswith(f"warps 2-3: waiting at barrier 0, {at('barrier')}")


def test_a_long_list_is_cut(program):
    lines = report(program, "all_spin")
    assert len(lines) <= 3 * 16 + 1
    assert at("spins") in lines[1]


def test_recursion(program):
    assert report(program, "recurses")[0] == f"block (0,0,0), warp 0: running {at('tree')}"


def test_a_child_is_named(program):
    expected = f"block (0,0,0) of counts(int*, int), warp 2: running {at('counts')}"
    assert report(program, "parent")[-1] == expected


def test_too_many_blocks_to_end(program):
    assert report(program, "many_blocks") == []


@pytest.mark.parametrize("command", ["run", "check"])
def test_interrupt(program, command):
    with subprocess.Popen(
        [HOSTWARP, command, program, "counts"],
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout
            assert process.stdout.readline() == b"ready\n"
            time.sleep(0.3)
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
            assert process.wait(60) in (-signal.SIGINT, 128 + signal.SIGINT)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
