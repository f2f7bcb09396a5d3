"""The `hostwarp` command: its options, messages and small subcommands."""

import json
import re
import signal

import pytest
from support import BUILD, HOSTWARP, LIBRARY, ROOT, output_under_hostwarp, probe_line, run

COMMANDS = re.findall(r"^  ([a-z]+) ", run(HOSTWARP, "--help").stdout, re.M)


def test_version():
    assert re.fullmatch(r"hostwarp \d+\.\d+\.\d+\n", run(HOSTWARP, "--version").stdout)


def test_help_lists_the_commands():
    assert {"run", "build", "inspect", "devices", "doctor", "cache"} <= set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_help_the_manual_and_the_completions(command):
    text = run(HOSTWARP, command, "--help").stdout
    assert text.startswith(f"Usage: hostwarp {command} ")
    options = set(re.findall(r"^  (--[\w-]+)", text, re.M))
    assert set(completions(command, "--")) == options
    manual = (BUILD / "packaging/hostwarp.1").read_text().replace("\\-", "-")
    section = manual.split(f'.SS "hostwarp {command} ')[1].split("\n.S")[0]
    assert set(re.findall(r"^\\fB(--[\w-]+)", section, re.M)) == options - {"--help"}


def completions(*words):
    script = """. "$0"; COMP_WORDS=(hostwarp "$@") COMP_CWORD=$#
        _hostwarp; echo "${COMPREPLY[@]}" """
    return run("bash", "-c", script, BUILD / "packaging/hostwarp", *words).stdout.split()


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["ins"], ["inspect"]),
        (["run", "--device", "a"], ["a100"]),
        (["run", "--device", "t4", "--th"], ["--threads"]),
        (["run", "./program", "--th"], []),
        (["cache", "c"], ["clear"]),
    ],
)
def test_completion(words, offered):
    assert completions(*words) == offered


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "see 'hostwarp --help'"),
        (["rnu"], "no command 'rnu'; did you mean 'run'?"),
        (["run"], "usage: hostwarp run"),
        (["run", "--thread", "2", "true"], "no option '--thread'; did you mean --threads?"),
        (["run", "--threads"], "--threads needs a value"),
        (["run", "--threads=0", "true"], "--threads is '0'"),
        (["run", "--devices", "two", "true"], "--devices is 'two'"),
        (["run", "--device", "h1000", "true"], "--device is 'h1000', but must be one of: t4"),
        (["run", "--schedule-seed=-1", "true"], "--schedule-seed is '-1'"),
        (["check", "--schedule-seed", str(2**64), "true"], "must be a whole number"),
        (["run", "--kernel-timeout", "5s", "true"], "must be a number of seconds"),
        (["run", "--kernel-timeout", "0.0", "true"], "must be a number of seconds above 0"),
        (["coverage", "--ouput", "a", "true"], "did you mean --output?"),
        (["inspect", "a", "b"], "does not expect 'b'"),
        (["inspect", "--json", "--ptx", "a"], "exclude each other"),
        (["devices", "--json=yes"], "--json takes no value"),
        (["cache", "purge"], "no action 'purge'"),
    ],
)
def test_mistakes_are_named(arguments, message):
    done = run(HOSTWARP, *arguments, status=2)
    assert message in done.stderr
    assert done.stdout == ""


def documented_variables():
    """All but those that take any text, and those that only NCCL reads."""
    table = (ROOT / "cli/variables.def").read_text()
    names = set(re.findall(r'VARIABLE\((\w+), "', table)) - {"CACHE_DIR", "DEBUG_KERNEL"}
    return sorted(name for name in names if not name.startswith("NCCL_"))


@pytest.mark.parametrize("name", documented_variables())
@pytest.mark.parametrize("launcher", [True, False], ids=["launcher", "preload"])
def test_a_bad_value_in_a_variable_is_named(name, launcher, probe, tmp_path):
    settings = {f"HOSTWARP_{name}": "bogus", "HOSTWARP_CACHE_DIR": tmp_path}
    command = [HOSTWARP, "run"] if launcher else ["env", f"LD_PRELOAD={LIBRARY}"]
    message = run(*command, probe, env=settings, status=None).stderr
    assert f"HOSTWARP_{name}" in message
    assert "bogus" in message


def test_a_mistyped_variable_is_named():
    done = run(HOSTWARP, "run", "true", env={"HOSTWARP_THREAD": "1"})
    assert "HOSTWARP_THREAD has no effect; did you mean HOSTWARP_THREADS?" in done.stderr


def test_status_signals_and_arguments_are_the_programs(tmp_path):
    run(HOSTWARP, "run", "sh", "-c", "exit 9", status=9)
    run(HOSTWARP, "run", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert output_under_hostwarp("printf", "%s,", "--help", "--threads") == "--help,--threads,"
    assert "No such file" in run(HOSTWARP, "run", tmp_path / "absent", status=127).stderr
    assert "Permission denied" in run(HOSTWARP, "run", tmp_path, status=126).stderr


def test_card_and_count(probe):
    t4 = probe_line(count=3, card="sm_75 with 40 SMs and 65536 shared bytes")
    assert output_under_hostwarp("--device", "t4", "--devices", "3", probe) == t4
    settings = {"HOSTWARP_DEVICE": "t4", "HOSTWARP_DEVICES": "3"}
    assert output_under_hostwarp(probe, env=settings) == t4
    assert (
        output_under_hostwarp("--device=h100", "--devices=1", probe, env=settings) == probe_line()
    )


def test_devices():
    cards = json.loads(run(HOSTWARP, "devices", "--json").stdout)
    capabilities = {"t4": 75, "a100": 80, "rtx3080ti": 86, "h100": 90, "rtx5090": 120, "gb10": 121}
    assert {card["card"]: card["capability"] for card in cards} == capabilities
    assert [card["card"] for card in cards if card["default"]] == ["h100"]
    rows = run(HOSTWARP, "devices").stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == list(capabilities)


def test_cache(probe, tmp_path):
    settings = {"HOSTWARP_CACHE_DIR": tmp_path / "my cache"}

    def kernels():
        return re.findall(r"kernels +(\d+)", run(HOSTWARP, "cache", env=settings).stdout)

    assert kernels() == ["0"]
    output_under_hostwarp(probe, env={**settings, "HOSTWARP_DEBUG": "compile"})
    assert kernels() == ["1"]
    assert "removed 1 " in run(HOSTWARP, "cache", "clear", env=settings).stdout
    assert kernels() == ["0"]


def test_doctor_notes_what_only_costs_convenience():
    assert "FAULT" not in run(HOSTWARP, "doctor").stdout
    report = run(HOSTWARP, "doctor", env={"PATH": "/", "HOSTWARP_CACHE_DIR": "/dev/null/x"}).stdout
    assert re.findall(r"^note +(\w+)", report, re.M) == ["cache", "nvcc"]
    assert "compiled and ran" in report
