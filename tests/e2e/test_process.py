"""hostwarp in a process whose signals, threads, limits and environment are the program's."""

import re
import sys

import pytest
from support import BUILD, HOSTWARP, LIBRARY, PROGRAMS, output_under_hostwarp, probe_line, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("process") / "process"
    run("nvcc", PROGRAMS / "process.cu", f"-L{BUILD}/runtime/driver", "-lcuda", "-o", path)
    return path


@pytest.mark.parametrize("function", ["pthread_sigmask", "sigprocmask"])
def test_a_kernel_faults_on_a_thread_that_blocks_every_signal(function, program):
    assert "illegal address" in run(HOSTWARP, "run", program, function).stderr


@pytest.mark.parametrize("options", [[], ["--schedule-seed", "1"]], ids=["plain", "shuffled"])
def test_the_process_ends_with_its_last_thread(options, program):
    assert output_under_hostwarp(*options, program, "leave_main_thread") == ""


@pytest.mark.parametrize("part", ["exit_in_long_kernel", "exit_among_launches"])
def test_a_signal_handler_may_call_exit(part, program):
    for _ in range(10):
        done = run(HOSTWARP, "run", program, part, timeout=60)
        assert all("signal handler" in line for line in done.stderr.splitlines())


def test_a_signal_handler_may_call_exit_under_check(program):
    run(HOSTWARP, "check", program, "exit_in_long_kernel", timeout=60)


def test_a_limit_on_address_space(program):
    script = 'ulimit -v 2000000 && "$0" limit_addresses'
    assert "illegal address" in run(HOSTWARP, "run", "sh", "-c", script, program).stderr


@pytest.mark.parametrize("part", ["many_waits", "many_pieces"])
def test_no_thread_or_descriptor_is_spent_on_each(part, program):
    assert output_under_hostwarp(program, part) == ""


def test_visible_devices_by_uuid(program):
    listing = output_under_hostwarp("--devices", "3", "nvidia-smi", "-L")
    uuids = re.findall(r"GPU-[-0-9a-f]+", listing)
    for names, visible in {
        f"{uuids[2]},{uuids[0]}": "2 0 ",
        f"{uuids[1][:12]},{uuids[2][:6]}": "1 2 ",
        f"{uuids[1]},{uuids[0]}0,{uuids[2]}": "1 ",
        uuids[0][:5]: "",  # all three begin with it
    }.items():
        settings = {"HOSTWARP_DEVICES": "3", "CUDA_VISIBLE_DEVICES": names}
        assert output_under_hostwarp(program, "list_devices", env=settings) == visible


def test_each_way_to_start_a_program_keeps_the_preload(probe, tmp_path):
    source = PROGRAMS / "starter.c"
    run("cc", source, "-o", tmp_path / "starter")
    for function in re.findall(r"^ +TRY\((\w+)", source.read_text(), re.MULTILINE):
        assert output_under_hostwarp(tmp_path / "starter", function, probe) == probe_line()


def test_the_library_path_alone_keeps_the_preload(probe):
    script = (
        "import os, subprocess, sys;"
        "kept = ['LD_LIBRARY_PATH', 'HOSTWARP_CACHE_DIR'];"
        "subprocess.run(sys.argv[1:], env={name: os.environ[name] for name in kept})"
    )
    assert output_under_hostwarp(sys.executable, "-c", script, probe) == probe_line()


def test_the_programs_own_settings_stay():
    show = ["printenv", "LD_PRELOAD", "ASAN_OPTIONS"]
    assert output_under_hostwarp("env", "LD_PRELOAD=libm.so.6", "ASAN_OPTIONS=a=1", *show) == (
        f"libm.so.6:{LIBRARY}\nverify_asan_link_order=0:a=1\n"
    )
    assert output_under_hostwarp("env", "-i", "A=1", "printenv") == "A=1\n"


def test_a_preload_that_is_lost_is_named(probe):
    done = run(probe, env={"LD_LIBRARY_PATH": BUILD / "runtime/driver"}, status=1)
    assert re.search(r"LD_PRELOAD lacks \S*libhostwarp.so", done.stderr)
