"""Helpers for the pytest tests, which use hostwarp as a user does."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("HOSTWARP_BUILD_DIR", ROOT / "build")).resolve()
HOSTWARP = BUILD / "cli/hostwarp"
LIBRARY = BUILD / "runtime/libhostwarp.so"
SAMPLES = ROOT / "samples"
PROGRAMS = ROOT / "tests/e2e/programs"
CLANG = next(filter(None, (shutil.which(f"clang++-{n}") for n in range(19, 26))), "clang++")

Word = str | Path


def run(
    *command: Word,
    env: Mapping[str, Word] | None = None,
    cwd: Path | None = None,
    status: int | None = 0,
    timeout: int = 180,
) -> subprocess.CompletedProcess[str]:
    """Run a command with `env` added, and assert its exit status unless that is None.

    Words for HOSTWARP_DEBUG join those that the fixtures have set.
    """
    words = [each.get("HOSTWARP_DEBUG") for each in (os.environ, env or {})]
    debug = ",".join(str(word) for word in words if word)
    env = {**os.environ, **(env or {}), "HOSTWARP_DEBUG": debug}
    done = subprocess.run(
        command,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=timeout,
    )
    assert status in (None, done.returncode), (
        f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    )
    return done


def output_under_hostwarp(*command: Word, env: Mapping[str, Word] | None = None) -> str:
    """The output of a program that must succeed without a word on standard error."""
    done = run(HOSTWARP, "run", *command, env=env)
    assert done.stderr == ""
    return done.stdout


def wait_until(condition: Callable[[], object], pause: float = 0.05) -> None:
    """For what another process will bring about. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)


def line_marked(source: Path, mark: str) -> int:
    """The number of the line that ends with this comment."""
    lines = source.read_text().splitlines()
    return next(n for n, text in enumerate(lines, 1) if text.endswith(f"// {mark}"))


def toolkit_libraries() -> Path:
    """The folder of the runtime libraries that belong to nvcc."""
    plan = run("nvcc", "--dryrun", "-o", "program", "program.o").stderr
    folders = map(Path, re.findall(r'"-L([^"]*)"', plan))
    return next(folder for folder in folders if (folder / "libcudart_static.a").exists()).resolve()


def probe_line(
    cuda: int = 13, count: int = 1, card: str = "sm_90 with 132 SMs and 232448 shared bytes"
) -> str:
    """What programs/probe.cu prints. The default figures are those of a real H100."""
    return f"sum {sum(i * i + 5 for i in range(40))}, CUDA {cuda}, {count} of {card}, feed\n"
