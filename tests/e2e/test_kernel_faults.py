"""A kernel that goes wrong gives a CUDA error and one message, and leaves the host alone.

The errors are an H200's, but for the double free and the deadlock, which CUDA leaves undefined.
"""

import signal

import pytest
from support import HOSTWARP, ROOT, line_marked, output_under_hostwarp, run

pytestmark = pytest.mark.usefixtures("tier")

SOURCE = ROOT / "tests/e2e/programs/faults.cu"
FAULTS = {
    "wild_store": ("cudaErrorIllegalAddress", "illegal address 0x1230 (4-byte store)"),
    "wild_load": ("cudaErrorIllegalAddress", "illegal address 0xdead00000000beec (4-byte load)"),
    "wild_atomic": ("cudaErrorIllegalAddress", "illegal address 0x40 (4-byte atomic)"),
    "wild_shared": ("cudaErrorIllegalAddress", "(4-byte store)"),
    "wild_string": ("cudaErrorIllegalAddress", "illegal address 0x1230"),
    "misaligned_atomic": ("cudaErrorMisalignedAddress", "misaligned address 0x"),
    "trap": ("cudaErrorLaunchFailure", "trap"),
    "double_free": ("cudaErrorIllegalAddress", "no block of the device's heap"),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "faults"
    run("nvcc", "-lineinfo", SOURCE, "-o", path)
    return path


def place_of(name):
    return f"faults.cu:{line_marked(SOURCE, name)}"


def fault(program, name, error, threads="2"):
    done = run(HOSTWARP, "run", program, name, env={"HOSTWARP_THREADS": threads}, timeout=30)
    assert done.stdout == f"{error}\n"
    return done.stderr.splitlines()


@pytest.mark.parametrize("threads", ["1", "8"])
@pytest.mark.parametrize("name", FAULTS)
def test_message_names_thread_and_line(program, name, threads):
    error, what = FAULTS[name]
    [message] = fault(program, name, error, threads)
    assert what in message
    assert f"in kernel {name}(int*), block (2,0,0), thread (37,0,0)" in message
    assert message.endswith(place_of(name))


def test_assert_prints_what_a_gpu_prints(program):
    as_on_a_gpu, ours = fault(program, "failed_assert", "cudaErrorAssert")
    assert as_on_a_gpu.endswith(
        f"{place_of('failed_assert')}: void failed_assert(int *): block: [2,0,0], "
        "thread: [37,0,0] Assertion `!culprit()` failed."
    )
    assert "kernel failed_assert(int*)" in ours


def test_stack_overflow(program):
    [message] = fault(program, "overflow", "cudaErrorIllegalAddress")
    assert "stack overflow" in message
    assert "block (2,0,0), thread (37,0,0)" in message


def test_deadlock(program):
    [message] = fault(program, "deadlock", "cudaErrorLaunchFailure")
    assert "deadlock at barrier 1" in message
    assert message.endswith(place_of("deadlock"))


def test_no_message_without_a_fault(program):
    assert output_under_hostwarp(program, "harmless") == "cudaSuccess\n"


def test_handler_installed_after_the_first_launch(program):
    [message] = fault(program, "own_handler", "recovered\ncudaErrorIllegalAddress")
    assert "wild_store" in message


@pytest.mark.parametrize("name", ["harmless", "wild_store"])
def test_a_fault_of_the_host_still_ends_it(program, name):
    run(HOSTWARP, "run", program, name, "then crash", status=-signal.SIGSEGV, timeout=30)


def test_address_sanitizer_sees_the_hosts_faults_and_not_a_kernels(tmp_path):
    program = tmp_path / "faults"
    run("nvcc", "-lineinfo", "-Xcompiler", "-fsanitize=address", SOURCE, "-o", program)
    [message] = fault(program, "wild_store", "cudaErrorIllegalAddress")
    assert message.endswith(place_of("wild_store"))
    done = run(HOSTWARP, "run", program, "harmless", "then crash", status=1)
    assert "AddressSanitizer: SEGV" in done.stderr
