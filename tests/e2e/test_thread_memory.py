"""Frames, calls through pointers, and the ends of local and shared memory."""

import pytest
from support import HOSTWARP, PROGRAMS, ROOT, output_under_hostwarp, run

pytestmark = pytest.mark.usefixtures("tier")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("thread_memory") / "thread_memory"
    run("nvcc", f"-I{ROOT}/tests/conformance", PROGRAMS / "thread_memory.cu", "-o", path)
    return path


@pytest.mark.parametrize("part", ["pointer_calls", "over_aligned", "below_the_base"])
@pytest.mark.parametrize("debug", ["", "no-inline"])
def test_a_thread_computes_what_the_host_does(program, part, debug):
    assert output_under_hostwarp(program, part, env={"HOSTWARP_DEBUG": debug}) == "done\n"


def test_functions_that_are_called_in_turn_share_their_frames(program):
    assert output_under_hostwarp(program, "large_frames") == "done\n"


@pytest.mark.parametrize(("array", "size"), [("local_words", 20), ("local_bytes", 5)])
def test_check_knows_where_a_local_array_ends(program, array, size):
    run(HOSTWARP, "check", program, array, "4")
    done = run(HOSTWARP, "check", program, array, "5", status=None)
    assert f"at offset {size} of the thread's {size} bytes of local memory" in done.stderr


@pytest.mark.parametrize("kind", ["static", "dynamic"])
def test_an_overrun_of_shared_memory_is_an_illegal_address(program, kind):
    """An H100 rounds a block's shared memory up to 128 bytes, and faults on the next."""
    assert output_under_hostwarp(program, kind, "31") == "cudaSuccess\n"
    for index in "32", "4096":
        done = run(HOSTWARP, "run", program, kind, index)
        assert done.stdout == "cudaErrorIllegalAddress\n"
        assert f"(4-byte store) in kernel {kind}_shared(int*, int)" in done.stderr
