"""A library's call is an operation of its stream, which the tools and graphs see."""

import json

import pytest
from support import HOSTWARP, PROGRAMS, line_marked, output_under_hostwarp, run

SOURCE = PROGRAMS / "libraries/operands.cu"
GEMM = "cublasSgemm_v2"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("operands") / "operands"
    run("nvcc", "-g", "-lineinfo", SOURCE, "-lcublas", "-o", path)
    return path


def findings(program, way, tmp_path):
    run(HOSTWARP, "check", "--json", tmp_path / "found.json", program, way, status=None)
    return json.loads((tmp_path / "found.json").read_text())["findings"]


@pytest.mark.parametrize(
    ("way", "kind", "text"),
    [
        ("overrun", "out-of-bounds", "A (36864 bytes at"),
        ("freed", "use-after-free", "B lies in an allocation that has been freed"),
        ("uninitialized", "uninitialized", "C is read, but nothing has written"),
        ("race_before", "race-stream", "this call's read with another stream's write"),
    ],
)
def test_a_bad_operand_is_found_on_the_callers_line(program, way, kind, text, tmp_path):
    [finding] = findings(program, way, tmp_path)
    assert (finding["kind"], finding["kernel"]) == (kind, GEMM)
    assert finding["line"] == line_marked(SOURCE, "product")
    assert text in finding["message"]


def test_a_kernel_races_with_a_call(program, tmp_path):
    finding = findings(program, "race_after", tmp_path)[0]
    assert (finding["kind"], finding["line"]) == ("race-stream", line_marked(SOURCE, "reader"))
    assert finding["other"]["message"] == f"the other access is a write by {GEMM}"
    assert finding["other"]["line"] == line_marked(SOURCE, "product")


def test_a_call_defines_only_what_it_writes(program, tmp_path):
    found = findings(program, "others_stay_unwritten", tmp_path)
    assert {(each["kind"], each["line"]) for each in found} == {
        ("uninitialized", line_marked(SOURCE, "reader"))
    }


@pytest.mark.parametrize("way", ["correct", "triangle", "graph"])
def test_correct_calls_give_no_finding(program, way):
    assert run(HOSTWARP, "check", program, way).stderr == ""


@pytest.mark.parametrize("setting", ["THREADS=1", "THREADS=4", "SCHEDULE_SEED=1"])
def test_a_loop_in_a_graph_holds_a_call(program, setting):
    name, value = setting.split("=")
    printed = output_under_hostwarp(program, "graph", env={f"HOSTWARP_{name}": value})
    assert printed == f"kernel node 1, cudaErrorInvalidDeviceFunction\n{4 * 96}\n"


def test_a_thread_with_a_small_stack_leaves_the_call_to_a_worker(program):
    assert output_under_hostwarp(program, "small_stack") == "96\n"


def test_the_timeline_shows_the_call(program, tmp_path):
    run(HOSTWARP, "profile", "--timeline", tmp_path / "trace.json", program, "correct")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    [call] = [event for event in events if event.get("cat") == "library"]
    [kernel] = [event for event in events if event.get("cat") == "kernel"]
    assert (call["name"], call["tid"]) == (GEMM, kernel["tid"])
    assert call["ts"] < kernel["ts"]
