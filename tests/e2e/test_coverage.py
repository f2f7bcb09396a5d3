"""hostwarp coverage. The counts are of threads, and follow from programs/covered.cu."""

import shutil
import signal
from collections import defaultdict

import pytest
from support import HOSTWARP, PROGRAMS, line_marked, run

pytestmark = pytest.mark.usefixtures("tier")

CLASSIFY, NEVER = "_Z8classifyPii", "_Z14never_launchedPi"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coverage") / "cuda é" / "include"
    folder.mkdir(parents=True)
    return shutil.copyfile(PROGRAMS / "covered.cu", folder / "covered file.cu")


@pytest.fixture(scope="module", params=["-G", "-lineinfo"])
def program(source, request):
    path = source.with_name(f"program {request.param}")
    run("nvcc", request.param, source, "-o", path)
    return path


class Coverage:
    def __init__(self, source, *command, status=0):
        self.path = source.with_name("the coverage.info")
        self.source = source
        env = {"TMPDIR": source.parent}
        done = run(HOSTWARP, "coverage", "--output", self.path, *command, env=env, status=status)
        assert not list(source.parent.glob("hostwarp-*"))
        self.messages = done.stderr
        self.records = defaultdict(list)
        for line in self.path.read_text().splitlines():
            kind, _, fields = line.partition(":")
            self.records[kind].append(fields.split(","))
        self.functions = {name: int(count) for count, name in self.records["FNDA"]}

    def at(self, kind, mark):
        line = str(line_marked(self.source, mark))
        return sorted(fields[-1] for fields in self.records[kind] if fields[0] == line)

    def lines(self, *marks):
        return [int(count) for mark in marks for count in self.at("DA", mark)]


def test_lines_branches_and_functions(source, program):
    coverage = Coverage(source, program, "100")
    assert coverage.records["SF"] == [[str(source)]]
    assert coverage.lines("all", "fourth", "twice", "others") == [128, 25, 25, 75]
    assert coverage.lines("loop", "unreached", "never") == [3 * (10 + 5), 0, 0]
    assert coverage.at("BRDA", "bound") == ["100", "28"]
    assert coverage.at("BRDA", "quarter") == ["25", "75"]
    assert set(coverage.at("BRDA", "unreached branch")) <= {"-", "0", "128"}
    assert (coverage.functions[CLASSIFY], coverage.functions[NEVER]) == (128, 0)


def test_processes_add_up_even_if_they_crash(source, program):
    script = '"$0" 100 & "$0" 8; wait; exec "$0" 4 crash'
    coverage = Coverage(source, "sh", "-c", script, program, status=128 + signal.SIGABRT)
    assert coverage.lines("all", "fourth") == [3 * 128, 25 + 2 + 1]


def test_a_program_that_never_uses_the_device(source, program):
    assert Coverage(source, program).lines("all", "never") == [0, 0]


def test_genhtml_agrees(source, program, tmp_path):
    coverage = Coverage(source, "--schedule-seed=3", program, "100")
    report = run("genhtml", "--branch-coverage", coverage.path, "-o", tmp_path)
    for word, prefix in [("lines", "L"), ("branches", "BR"), ("functions", "FN")]:
        [[hit]], [[found]] = coverage.records[f"{prefix}H"], coverage.records[f"{prefix}F"]
        assert f"{hit} of {found} {word}" in report.stdout
        assert f"{hit} of {found} {word}" in coverage.messages
    assert "never_launched" in next(tmp_path.rglob("*.gcov.html")).read_text(errors="replace")


def test_without_line_information(source, probe):
    coverage = Coverage(source, probe)
    assert "build with -G or -lineinfo" in coverage.messages
    assert coverage.path.read_text() == ""


def test_a_bad_path_costs_no_run(tmp_path):
    done = run(HOSTWARP, "coverage", "--output", tmp_path / "no/file", "echo", "ran", status=2)
    assert done.stdout == ""
    assert f"cannot write {tmp_path}/no/file" in done.stderr
