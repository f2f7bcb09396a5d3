"""gdb stops at a kernel's lines and shows them, and perf names kernels."""

import re
import shutil
from pathlib import Path

import pytest
from support import HOSTWARP, PROGRAMS, line_marked, run

SOURCE = PROGRAMS / "debugged.cu"


@pytest.fixture(scope="module", params=["-lineinfo", "-G"])
def program(tmp_path_factory, request):
    path = tmp_path_factory.mktemp("debugged") / f"debugged{request.param}"
    run("nvcc", request.param, SOURCE, "-o", path)
    return path


def place(mark):
    return f"debugged.cu:{line_marked(SOURCE, mark)}"


def gdb(commands, *command_line):
    # Threads and compilers start at any time, and gdb's notices would fall between its lines.
    quiet = ["set print thread-events off", "set print inferior-events off"]
    start = ["set breakpoint pending on", *quiet]
    options = [word for command in [*start, *commands] for word in ("-ex", command)]
    launch = [HOSTWARP, "run", "--threads=1", *command_line]
    env = {"DEBUGINFOD_URLS": ""}
    done = run("gdb", "-nx", "-batch", *options, "--args", *launch, env=env, status=None)
    if "ptrace: Operation not permitted" in done.stderr:
        pytest.skip("this machine forbids ptrace")
    return done.stdout


def frames_in(output):
    found = re.findall(r"^#\d+ +(?:0x\w+ in )?(.*) \(\) at .*/(debugged.cu:\d+)$", output, re.M)
    return [(name.partition("(")[0], line) for name, line in found]


def test_breakpoint_backtrace_and_variables(program):
    output = gdb(
        [
            f"break {place('inlined')} if blockIdx.x == 2",
            "run",
            "backtrace",
            "print threadIdx",
            "print/x lanes",
            "delete",
            f"break {place('unrolled')}",
            "ignore $bpnum 100",
            "continue",
            "info breakpoints",
        ],
        program,
    )
    inner = [("put", place("inlined")), ("helper", place("call of put"))]
    if program.name.endswith("-G"):  # nvcc then does not say what it has inlined
        inner = [("helper", place("inlined"))]
    assert frames_in(output) == [*inner, ("space::kernel<64>", place("call of helper"))]
    assert "*out = value;" in output
    assert "$1 = {x = 40, y = 0, z = 0}\n$2 = 0xffffff00\n" in output
    assert f"result {3 * (63 - 41)}\n" in output
    assert "already hit 3 times" in output  # by the last warp


@pytest.mark.parametrize("program", ["-lineinfo"], indirect=True)
def test_stepping_over_a_barrier_and_stopping_at_a_bad_access(program):
    steps = ["break space::kernel<64>", "run", "delete", *["next"] * 3, "continue", "backtrace"]
    output = gdb(steps, program, "wild", "pointer")
    assert re.search(r"__syncthreads\(\);\n\d+\s+if \(threadIdx", output)
    assert "SIGSEGV" in output
    assert frames_in(output) == [("busy", place("wild"))]


def test_the_map_for_perf_is_written_only_when_asked(program):
    script = 'echo $$; exec "$0"'
    for debug, names in [("compile", []), ("compile,perf", ["void space::kernel<64>(int*)"])]:
        done = run(HOSTWARP, "run", "sh", "-c", script, program, env={"HOSTWARP_DEBUG": debug})
        path = Path(f"/tmp/perf-{done.stdout.split()[0]}.map")
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        assert [line.split(" ", 2)[2] for line in lines if "kernel" in line] == names


@pytest.mark.parametrize("program", ["-lineinfo"], indirect=True)
def test_perf_names_kernels(program, tmp_path):
    record = ["perf", "record", "-N", "-e", "cpu-clock:u", "-o", tmp_path / "perf.data"]
    if not shutil.which("perf") or run(*record, "true", status=None).returncode != 0:
        pytest.skip("perf cannot record on this machine")
    command = [HOSTWARP, "run", "sh", "-c", 'echo $$; exec "$0" busy', program]
    done = run(*record, *command, env={"HOSTWARP_DEBUG": "compile"})
    report = run("perf", "report", "--stdio", "-i", tmp_path / "perf.data").stdout
    Path(f"/tmp/perf-{done.stdout.split()[0]}.map").unlink()
    assert "busy(int*, int)" in report
