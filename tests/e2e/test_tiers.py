"""Kernels start in the interpreter and move to machine code, and the program cannot tell."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import HOSTWARP, LIBRARY, PROGRAMS, ROOT, run, wait_until

RIGHT = "0 wrong\n"
HEAD = ".version 8.0\n.target sm_90\n.address_size 64\n"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Beside it lie the same as a library, and `opener`, which runs that and then closes it."""
    folder = tmp_path_factory.mktemp("tiers")
    flags = ["-Xcompiler", "-fPIC", "-I", ROOT / "tests/conformance"]
    run("nvcc", "-c", *flags, PROGRAMS / "tiers.cu", cwd=folder)
    run("nvcc", "tiers.o", "-o", "tiers", cwd=folder)
    run("nvcc", "tiers.o", "-shared", "-o", "tiers.so", cwd=folder)
    (folder / "opener.c").write_text(
        "#include <dlfcn.h>\n"
        "int main(int count, char **arguments) {\n"
        "    void *library = dlopen(arguments[1], RTLD_NOW);\n"
        '    ((int (*)(int, char **))dlsym(library, "main"))(count - 1, arguments + 1);\n'
        "    return dlclose(library);\n"
        "}\n"
    )
    run("cc", "opener.c", "-ldl", "-o", "opener", cwd=folder)
    return folder / "tiers"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOSTWARP_CACHE_DIR", str(tmp_path))


@pytest.fixture
def without_compiler(tmp_path):
    """The start of a command line that uses a copy of the library, which has no compiler."""
    return ["env", f"LD_PRELOAD={shutil.copy(LIBRARY, tmp_path)}"]


class BlockedCompiler:
    """Takes requests and never answers. It ends when the program hangs up."""

    def __init__(self, folder):
        self.mark = folder / "started"
        script = folder / "hostwarp-compiler"
        script.write_text(f"#!/bin/sh\necho $$ >>'{self.mark}'\nexec cat >/dev/null\n")
        script.chmod(0o755)

    def await_start(self, count=1):
        wait_until(lambda: self.mark.exists() and len(self.mark.read_text().split()) >= count)
        return int(self.mark.read_text().split()[0])


@pytest.fixture
def blocked(without_compiler, tmp_path):
    compiler = BlockedCompiler(tmp_path)
    compiler.launcher = without_compiler
    return compiler


@contextmanager
def started(folder, *command):
    """A program whose input is still open. Its messages go to the file `log`."""
    env = {**os.environ, "HOSTWARP_DEBUG": f"{os.environ['HOSTWARP_DEBUG']},time"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, env=env, stderr=log, text=True, **pipes) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def await_message(folder, text):
    wait_until(lambda: text in (folder / "log").read_text())


def finish(process):
    return process.communicate(timeout=120)[0], process.returncode


def history(*command):
    """What a run prints, and the first word of each thing that became of its kernels."""
    done = run(HOSTWARP, "run", *command, env={"HOSTWARP_DEBUG": "time"})
    return done.stdout, re.findall(r"^hostwarp: (\w+) .* in \d+ us", done.stderr, re.M)


def answering(folder, body, before=""):
    """Arguments that run a kernel which stores `r` after the body."""
    (folder / "answer.ptx").write_text(
        f"{HEAD}{before}\n.visible .entry answer(.param .u64 out) {{\n"
        f".reg .b64 a; .reg .b32 r, s; .reg .pred p;\n{body}\n"
        "ld.param.u64 a, [out]; st.u32 [a], r;\n}\n"
    )
    return "answer", folder / "answer.ptx"


def test_launches_end_while_the_compiler_is_blocked(program, blocked, tmp_path):
    with started(tmp_path, *blocked.launcher, program, "blocks") as process:
        compiler = blocked.await_start()
        assert os.getpgid(compiler) != os.getpgid(process.pid), "Ctrl-C would end it"
        assert process.communicate(timeout=120)[0].startswith(RIGHT)
    assert "compiled" not in (tmp_path / "log").read_text()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one CPU gets one compiler")
def test_hot_kernels_are_compiled_in_parallel(program, blocked, tmp_path):
    with started(tmp_path, *blocked.launcher, program, "two") as process:
        blocked.await_start(count=2)
        assert finish(process) == (RIGHT, 0)


def test_a_missing_compiler_costs_one_line(program, without_compiler, tmp_path):
    with started(tmp_path, *without_compiler, program, "blocks") as process:
        await_message(tmp_path, "stays in the interpreter")
        assert finish(process) == (RIGHT, 0)
    prepared, line = (tmp_path / "log").read_text().splitlines()
    assert "prepared many_blocks" in prepared
    assert re.fullmatch(r"hostwarp: many_blocks stays .*: there is no .*/hostwarp-compiler", line)


def test_a_hot_kernel_is_compiled_unseen(program, tmp_path):
    """The program also looks for children, for their signals, and at a pipe of its own."""
    with started(tmp_path, HOSTWARP, "run", program, "blocks") as process:
        await_message(tmp_path, "compiled many_blocks")
        mapped = Path(f"/proc/{process.pid}/maps").read_text()
        assert finish(process) == (RIGHT, 0)
    assert "libhostwarp.so" in mapped
    assert "libLLVM" not in mapped


@pytest.mark.parametrize("part", ["barriers", "function", "recursion"])
def test_one_long_block_is_taken_over(program, tmp_path, part):
    with started(tmp_path, HOSTWARP, "run", program, part) as process:
        await_message(tmp_path, "compiled for running blocks")
        assert finish(process) == (RIGHT, 0)


def test_general_variants_serve_any_shape_of_block(program, tier):
    printed, events = history(program, "shapes")
    assert printed == RIGHT
    assert events.count("prepared") == 12 + 2


def test_a_timeout_ends_a_kernel_that_was_never_compiled(program, without_compiler):
    for launcher in [HOSTWARP, "run"], without_compiler:
        env = {"HOSTWARP_KERNEL_TIMEOUT": "0.2"}
        assert run(*launcher, program, "endless", env=env).stdout == "cudaErrorLaunchTimeout\n"


def ending(program, folder, how):
    """The command, and its output and exit status."""
    if how == "unload":
        loop = "mov.u32 r, 0; again: add.u32 r, r, 1; setp.lt.u32 p, r, 3000000; @p bra again;"
        return [program, *answering(folder, loop)], ("3000000\n", 0)
    if how == "dlclose":
        return [program.with_name("opener"), program.with_suffix(".so"), "end", how], (RIGHT, 0)
    return [program, "end", how], (RIGHT, -signal.SIGTERM if how == "signal" else 0)


ENDINGS = ["exit", "_exit", "signal", "fork", "reset", "unload", "dlclose"]


@pytest.mark.parametrize("how", ENDINGS)
def test_a_program_may_end_during_a_compilation(program, blocked, tmp_path, how):
    command, outcome = ending(program, tmp_path, how)
    with started(tmp_path, *blocked.launcher, *command) as process:
        blocked.await_start()
        assert finish(process) == outcome


@pytest.mark.parametrize("how", ENDINGS)
def test_repeated_runs_end_up_compiled(program, tmp_path, how):
    command, outcome = ending(program, tmp_path, how)

    def runs_from_the_cache():
        done = run(HOSTWARP, "run", *command, env={"HOSTWARP_DEBUG": "time"}, status=None)
        assert (done.stdout, done.returncode) == outcome
        return "loaded" in done.stderr and "prepared" not in done.stderr

    wait_until(runs_from_the_cache, pause=1)


def test_a_cold_kernel_is_compiled_after_its_second_run(program, tmp_path):
    command = [program, *answering(tmp_path, "mov.u32 r, 42;")]
    assert history(*command) == history(*command) == ("42\n", ["prepared"])
    wait_until(lambda: history(*command) == ("42\n", ["loaded"]), pause=1)


NEIGHBOURS = """.global .u32 ahead[3] = {7, 8, 9}; .const .u32 fixed[5] = {6};
.shared .u32 spare[9];
.func (.reg .b32 x) unrelated() { mov.b32 x, 1; }
.visible .entry added() { st.u32 [ahead], 0; st.u32 [spare], 0; }
"""
REACHED = """.global .u32 g = 30; .const .u32 c = 10; .shared .u32 cell;
.func (.reg .b32 x) two() { mov.b32 x, 2; }
"""


def test_cached_code_is_right_among_other_neighbours(program, tmp_path, monkeypatch):
    monkeypatch.setenv("HOSTWARP_DEBUG", "validate,compile")
    body = """ld.global.u32 r, [g]; ld.const.u32 s, [c]; add.u32 r, r, s; st.shared.u32 [cell], r;
        mov.u64 a, two; shape: .callprototype (.reg .b32 _) _ (); call (s), a, (), shape;
        ld.volatile.shared.u32 r, [cell]; add.u32 r, r, s;"""
    for before, outcome in [
        (REACHED, ("42\n", ["prepared", "compiled"])),
        (NEIGHBOURS + REACHED, ("42\n", ["loaded"])),
        (REACHED.replace("30", "31"), ("43\n", ["loaded"])),
        (REACHED.replace("x, 2", "x, 4"), ("44\n", ["prepared", "compiled"])),
    ]:
        assert history(program, *answering(tmp_path, body, before)) == outcome


@pytest.mark.parametrize("fault", ["trap;", "mov.u64 a, 8; st.global.u32 [a], 1;"])
def test_cached_code_faults_at_the_line_of_todays_text(program, tmp_path, fault):
    for before, event in ("", "compiled"), (NEIGHBOURS, "loaded"):
        part, path = answering(tmp_path, fault, before)
        done = run(HOSTWARP, "run", program, part, path, env={"HOSTWARP_DEBUG": "compile,time"})
        assert f"{event} answer" in done.stderr
        assert f"PTX line {path.read_text().splitlines().index(fault) + 1}" in done.stderr


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("setp.eq.u32 p, 1, 2; @p tcgen05.fence::before_thread_sync;", "tcgen05"),
        ("{" * 100000 + "}" * 100000, "256 levels"),
        (".local .b8 huge[2000000000]; st.local.u8 [huge], 1;", "too large|local memory"),
    ],
    ids=["unsupported", "nested", "large"],
)
def test_what_cannot_run_is_refused_by_the_launch(
    program, without_compiler, tmp_path, body, reason
):
    done = run(*without_compiler, program, *answering(tmp_path, body))
    assert re.fullmatch(r"(load|launch): cudaError\w+\n", done.stdout)
    assert re.search(reason, done.stderr)
