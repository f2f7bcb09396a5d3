"""The stand-in for NCCL with several ranks, which no recording of one card can cover."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from support import BUILD, HOSTWARP, PROGRAMS, line_marked, run, toolkit_libraries, wait_until
from test_mpi import MPIRUN

STAND_IN = BUILD / "libs/libnccl.so.2"
SOURCES = PROGRAMS / "nccl"
CUDA_ERROR, INVALID_USAGE, REMOTE_ERROR = 1, 5, 6

pytestmark = pytest.mark.skipif(not STAND_IN.exists(), reason="built without NCCL")


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in list(os.environ):
        if "NCCL" in name:
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    if not (toolkit_libraries().parent / "include/nccl.h").exists():
        pytest.skip("the toolkit has no nccl.h")
    path = tmp_path_factory.mktemp("nccl") / "ranks"
    linking = [f"-L{STAND_IN.parent}", "-l:libnccl.so.2", "-Xlinker=--allow-shlib-undefined"]
    run("nvcc", "-ccbin", "mpicxx", "-g", SOURCES / "ranks.cpp", *linking, "-o", path)
    return path


def launch(ranks, how, count, *scenario, tool=("run",), **options):
    devices = ("--devices", str(count if "thread" in how else 1))
    return run(HOSTWARP, *tool, *devices, ranks, how, str(count), *scenario, **options)


def errors(*statuses):
    return "".join(f"error {status}\n" for status in statuses) + "done\n"


@contextlib.contextmanager
def alone(ranks, rank, scenario, settings, *prefix):
    """One of two ranks, in the background."""
    command = [*prefix, HOSTWARP, "run", ranks, "alone", "2", scenario]
    env = {**os.environ, **settings, "RANK": str(rank)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(process):
    return process.communicate(timeout=180)[0]


def listeners(process, *prefix):
    """The addresses at which the process, or a child of it, listens."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    lines = run(*prefix, "ss", "-Hltnp").stdout.splitlines()
    pids = [process.pid, *children]
    return [line.split()[3] for line in lines if any(f"pid={pid}," in line for pid in pids)]


def test_every_export_exists():
    def exports(path):
        lines = run("nm", "-D", "--defined-only", "--without-symbol-versions", path).stdout
        return {line.split()[-1] for line in lines.splitlines()}

    real = toolkit_libraries() / "libnccl.so.2"
    if not real.exists():
        pytest.skip("the toolkit has no libnccl.so.2")
    assert exports(real) - exports(STAND_IN) == set()


@pytest.mark.parametrize(("how", "count"), [("threads", 2), ("forks", 3)])
def test_results(ranks, how, count):
    done = launch(ranks, how, count, "everything")
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_many_ranks(ranks):
    assert launch(ranks, "forks", 16, "sum").stdout == "done\n"


def test_no_rank_is_forked_while_its_parent_looks_up_an_address(ranks, tmp_path):
    """It would inherit a lock of the C library that nothing releases."""
    library = tmp_path / "slow_resolver.so"
    run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", SOURCES / "slow_resolver.c", "-o", library)
    done = launch(ranks, "forks", 10, "sum", env={"LD_PRELOAD": library})
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_check_finds_nothing_in_a_correct_program(ranks):
    assert launch(ranks, "threads", 3, "everything", tool=["check"]).stdout == "done\n"


@pytest.mark.parametrize("init", ["all", "group"])
def test_one_thread_drives_four_devices_and_needs_no_transport(ranks, init, tmp_path):
    (tmp_path / "libnng.so.1").write_text("no library")
    done = launch(ranks, "one-thread", 4, "sum", init, env={"LD_LIBRARY_PATH": tmp_path})
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_processes_without_the_transport_say_what_to_install(ranks, tmp_path):
    (tmp_path / "libnng.so.1").write_text("no library")
    done = launch(ranks, "forks", 2, "sum", env={"LD_LIBRARY_PATH": tmp_path})
    assert done.stdout == 2 * "no communicator: 2\n" + "done\n"
    assert "install libnng1" in done.stderr


def test_under_mpirun(ranks):
    done = run(*MPIRUN, "--mca", "btl", "self,tcp", HOSTWARP, "run", ranks, "mpi", "4", "sum")
    assert done.stdout == 4 * "done\n"


def test_ranks_of_torchrun_share_the_cores():
    report = run(HOSTWARP, "doctor", env={"LOCAL_WORLD_SIZE": str(os.cpu_count())}).stdout
    assert re.findall(r"workers +(\d+)", report) == ["1"]


def test_time_is_linear_and_memory_constant(ranks):
    lines = launch(ranks, "forks", 2, "scale").stdout.splitlines()
    (_, small_time, _), (_, large_time, growth) = (map(float, line.split()) for line in lines[1:3])
    assert large_time < 50 * small_time
    assert growth < 30_000


# ---- Ranks that disagree, die or dawdle ----

MISMATCHES = {
    "kind": ("reduce", "the kinds differ", "ncclBroadcast(8 x ncclFloat32, root 0)"),
    "count": ("reduce", "the counts differ", "ncclReduce(9 x ncclFloat32, ncclSum, root 0)"),
    "empty": ("reduce", "the counts differ", "ncclReduce(0 x"),
    "type": ("reduce", "the types differ", "8 x ncclInt32"),
    "operator": ("reduce", "the operators differ", "ncclMax"),
    "root": ("reduce", "the roots differ", "root 1"),
    "send-count": ("send-count", "the counts differ", "ncclSend(9 x ncclFloat32, peer 0)"),
    "receive": ("receive", "wait for each other", "ncclRecv(8 x ncclFloat32, peer 0)"),
    "sends": ("sends", "wait for each other", "ncclSend(3000000 x"),
    "absent": ("reduce", "rank 1 has destroyed the communicator", "ncclReduce(8 x"),
}


def findings_of(ranks, folder, *arguments):
    report = folder / "report.json"
    done = launch(ranks, *arguments, tool=["check", "--json", report], status=1)
    return done, json.loads(report.read_text())["findings"]


@pytest.mark.parametrize("name", MISMATCHES)
def test_check_names_a_mismatch_and_all_ranks_get_an_error(ranks, name, tmp_path):
    mark, *words = MISMATCHES[name]
    done, findings = findings_of(ranks, tmp_path, "forks", 2, "mismatch", name)
    expected = [REMOTE_ERROR] if name == "absent" else 2 * [INVALID_USAGE]
    assert done.stdout == errors(*expected)
    assert {finding["kind"] for finding in findings} == {"collective-mismatch"}
    [finding] = [f for f in findings if f["line"] == line_marked(SOURCES / "failures.hpp", mark)]
    assert all(word in finding["message"] for word in words)


@pytest.mark.parametrize("name", ["count", "sends"])
def test_a_mismatch_among_the_devices_of_one_process(ranks, name):
    assert launch(ranks, "threads", 3, "mismatch", name).stdout == errors(*3 * [INVALID_USAGE])


def test_check_finds_a_race_on_what_is_sent_but_allows_padding(ranks, tmp_path):
    _, [finding] = findings_of(ranks, tmp_path, "forks", 2, "race")
    assert finding["kind"] == "race-stream"


def test_a_program_that_never_asks_gets_a_sticky_error(ranks):
    done = launch(ranks, "forks", 2, "heedless", env={"HOSTWARP_NCCL_TIMEOUT": "2"})
    assert done.stdout == 2 * "cudaErrorLaunchFailure\n" + "done\n"
    assert "the counts differ" in done.stderr


def test_an_overrun_fails_its_rank_and_tells_the_others(ranks, tmp_path):
    done, findings = findings_of(ranks, tmp_path, "forks", 2, "overrun")
    assert f"error {CUDA_ERROR}" in done.stdout
    line = line_marked(SOURCES / "failures.hpp", "overrun")
    assert ("out-of-bounds", line) in [(each["kind"], each["line"]) for each in findings]


@pytest.mark.parametrize("how", ["kill", "exit", "orphan"])
def test_the_survivors_of_a_dead_rank_get_an_error_and_can_shrink(ranks, how):
    limit = {"HOSTWARP_NCCL_TIMEOUT": "4"} if how == "orphan" else {}
    done = launch(ranks, "forks", 3, "death", how, env=limit)
    assert done.stdout == errors(REMOTE_ERROR, REMOTE_ERROR)
    assert re.search("rank 2 (is lost|has exited|has not answered)", done.stderr)


def test_a_slow_rank_fails_only_if_the_user_sets_a_limit(ranks):
    assert launch(ranks, "forks", 2, "slow").stderr == ""
    done = launch(ranks, "forks", 2, "slow", "limited", env={"HOSTWARP_NCCL_TIMEOUT": "1"})
    assert done.stdout == errors(REMOTE_ERROR, REMOTE_ERROR)
    assert "rank 1 has not answered" in done.stderr


def test_a_bad_limit_is_named(ranks):
    done = launch(ranks, "threads", 2, "sum", env={"HOSTWARP_NCCL_TIMEOUT": "soon"})
    assert "HOSTWARP_NCCL_TIMEOUT is 'soon'" in done.stderr


@pytest.mark.parametrize("deed", ["exit", "fork", "abort", "revoke"])
def test_leaving_with_work_in_flight(ranks, deed):
    assert launch(ranks, "forks", 2, "in_flight", deed).stdout == errors(REMOTE_ERROR)


def test_an_exit_handler_does_not_wait_long_for_other_ranks(ranks):
    done = launch(ranks, "forks", 2, "in_flight", "handler")
    assert done.stdout == errors(REMOTE_ERROR)
    assert "rank 1 has not answered" in done.stderr


@pytest.mark.parametrize(("odd", "words"), [("odd-count", "counts"), ("odd-rank", "two callers")])
def test_ranks_that_disagree_on_who_they_are(ranks, odd, words):
    done = launch(ranks, "forks", 2, "sum", odd)
    assert done.stdout == 2 * f"no communicator: {INVALID_USAGE}\n" + "done\n"
    assert words in done.stderr


# ---- The network ----


def pester(process, port, real_id):
    """Noise, hang-ups, and well-framed messages that have all of the id but one bit of its key."""
    key = bytes([real_id[16] ^ 1]) + real_id[17:32]
    framed = [struct.pack("<Q", len(body)) + body for body in (b"", key, key + bytes(400))]
    for data in [b"GET / HTTP/1.0\r\n\r\n", *framed, struct.pack("<Q", 1 << 60)]:
        with socket.create_connection(("127.0.0.1", port), timeout=60) as stranger:
            stranger.sendall(data)
            with contextlib.suppress(ConnectionResetError):
                while stranger.recv(64):  # until it hangs up on us
                    pass
    # While the rank stands still, these have ended and been reset before it can accept them.
    process.send_signal(signal.SIGSTOP)
    for _ in range(5):
        with socket.create_connection(("127.0.0.1", port)) as stranger:
            stranger.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            stranger.shutdown(socket.SHUT_WR)
    process.send_signal(signal.SIGCONT)


@pytest.mark.skipif(not shutil.which("ss"), reason="needs iproute2")
def test_only_loopback_listens_and_strangers_do_no_harm(ranks, tmp_path):
    settings = {"ID_FILE": str(tmp_path / "id")}
    with alone(ranks, 0, "sum", settings) as first:
        wait_until((tmp_path / "id").exists)
        [(host, port)] = (address.split(":") for address in listeners(first))
        assert host == "127.0.0.1"
        pester(first, int(port), (tmp_path / "id").read_bytes())
        with socket.create_connection((host, int(port))), alone(ranks, 1, "sum", settings) as last:
            assert output_of(last) == output_of(first) == "done\n"


@pytest.fixture(scope="module")
def machines():
    """Prefixes that run a command in one of two network namespaces, which only a veth joins."""
    names = [f"hostwarp-{os.getpid()}-{i}" for i in (0, 1)]
    with contextlib.ExitStack() as undo:
        for name in names:
            if not shutil.which("ip") or run("ip", "netns", "add", name, status=None).returncode:
                pytest.skip("cannot make network namespaces")
            undo.callback(run, "ip", "netns", "delete", name)
        other_end = ("peer", "name", "wire0", "netns", names[1])
        run("ip", "-n", names[0], "link", "add", "wire0", "type", "veth", *other_end)
        for i, name in enumerate(names):
            run("ip", "-n", name, "address", "add", f"192.0.2.{i + 1}/24", "dev", "wire0")
            for link in ("lo", "wire0"):
                run("ip", "-n", name, "link", "set", link, "up")
        yield [("ip", "netns", "exec", name) for name in names]


def on_both(ranks, machines, scenario, settings):
    with (
        alone(ranks, 1, scenario, settings, *machines[1]) as last,
        alone(ranks, 0, scenario, settings, *machines[0]) as first,
    ):
        return [output_of(last), output_of(first)]


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        ("everything", {"NCCL_SOCKET_IFNAME": "eth,wire"}),
        ("sum", {"NCCL_SOCKET_IFNAME": "^=lo"}),
        ("sum", {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "1", "MASTER_ADDR": "192.0.2.1"}),
        ("sum", {"NCCL_COMM_ID": "192.0.2.1:7000"}),
    ],
)
def test_two_machines(ranks, machines, scenario, settings, tmp_path):
    shared = {} if "NCCL_COMM_ID" in settings else {"ID_FILE": str(tmp_path / "id")}
    assert on_both(ranks, machines, scenario, settings | shared) == 2 * ["done\n"]


def test_a_machine_that_falls_silent(ranks, machines, tmp_path):
    settings = {"ID_FILE": str(tmp_path / "id"), "NCCL_SOCKET_IFNAME": "wire"}
    settings["HOSTWARP_NCCL_TIMEOUT"] = "4"
    with (
        alone(ranks, 1, "endless", settings, *machines[1]) as last,
        alone(ranks, 0, "endless", settings, *machines[0]) as first,
    ):
        assert first.stdout.readline() == last.stdout.readline() == "started\n"
        run(*machines[1], "ip", "link", "set", "wire0", "down")
        outputs = [output_of(first), output_of(last)]
        run(*machines[1], "ip", "link", "set", "wire0", "up")
    assert all(output.endswith(errors(REMOTE_ERROR)) for output in outputs), outputs


def test_two_machines_that_nobody_has_asked_for(ranks, machines, tmp_path):
    settings = {"ID_FILE": str(tmp_path / "id"), "HOSTWARP_NCCL_TIMEOUT": "2"}
    last, first = on_both(ranks, machines, "sum", settings)
    assert "set NCCL_SOCKET_IFNAME for every rank" in last
    assert "not all of the 2 ranks have joined" in first


def test_an_interface_that_does_not_exist():
    script = "import ctypes as c; print(c.CDLL('libnccl.so.2').ncclGetUniqueId((c.c_char * 128)()))"
    done = run(HOSTWARP, "run", sys.executable, "-c", script, env={"NCCL_SOCKET_IFNAME": "=none"})
    assert done.stdout == "2\n"
    assert "no network interface fits" in done.stderr
