"""The stand-in for cuDNN: loading, threads, memory, `check`, and what recordings cannot show."""

import json
import sys

import pytest
from support import (
    BUILD,
    HOSTWARP,
    PROGRAMS,
    ROOT,
    line_marked,
    output_under_hostwarp,
    run,
)
from test_libraries import nvidias

SOURCE = PROGRAMS / "libraries/cudnn_user.cu"
PARTS = [f"libcudnn_{part}.so.9" for part in ("graph", "ops", "cnn", "adv")]

pytestmark = pytest.mark.skipif(
    not (BUILD / "libs/libcudnn.so.9").exists(), reason="built without cuDNN"
)


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    nvidias("libcudnn.so.9")
    program = tmp_path_factory.mktemp("cudnn") / "user"
    includes = [f"-I{ROOT}/tests/conformance/{folder}" for folder in (".", "libraries")]
    run("nvcc", "-g", "-w", SOURCE, *includes, "-lcudnn", "-o", program)
    return program


@pytest.fixture
def without_leaks(tmp_path):
    (tmp_path / "rules").write_text("leak\n")  # the programs free nothing
    return [HOSTWARP, "check", "--suppressions", tmp_path / "rules"]


def exports(path):
    lines = run("nm", "--dynamic", "--defined-only", path).stdout.splitlines()
    return {line.split()[-1] for line in lines if " cudnn" in line}


def test_every_export_exists_under_its_version():
    real = exports(nvidias("libcudnn.so.9"))
    assert len(real) > 200
    assert real - exports(BUILD / "libs/libcudnn.so.9") == set()


@pytest.mark.parametrize("part", PARTS)
def test_a_sub_library_has_every_function(part):
    whole = exports(BUILD / "libs/libcudnn.so.9")
    assert exports(BUILD / "libs" / part) == {name.replace("libcudnn.so.9", part) for name in whole}


@pytest.mark.parametrize("by_path", [False, True])
def test_the_sub_libraries_share_one_state(by_path):
    script = """
import ctypes, sys
graph, ops = map(ctypes.CDLL, sys.argv[1:])
message = ctypes.create_string_buffer(100)
status = ops.cudnnCreateTensorDescriptor(None)
graph.cudnnGetLastErrorString(message, 100)
print(graph.cudnnGetVersion(), status, message.value.decode())
"""
    names = [nvidias(name) if by_path else name for name in PARTS[:2]]
    printed = output_under_hostwarp(sys.executable, "-c", script, *names)
    assert printed == "92900 2000 cudnnCreateTensorDescriptor: the result's address is NULL\n"


def test_floats_and_doubles_agree_on_random_shapes(user):
    assert output_under_hostwarp(user, "shapes", "200") == "0 wrong\n"


def test_no_threads_are_added_and_their_number_changes_no_bit(user):
    environment = {"OMP_NUM_THREADS": "8"}
    alone, shared = (
        output_under_hostwarp("--threads", count, user, "threads", env=environment)
        for count in "14"
    )
    assert alone == shared
    assert shared.endswith("\n0 more threads\n")


def test_fork_and_exit_with_work_in_flight(user):
    assert output_under_hostwarp(user, "leaving") == "the child ended with 7\n"


def test_attention_takes_memory_for_a_head_at_a_time(user):
    *verdicts, memory = output_under_hostwarp("--threads", "2", user, "attention").splitlines()
    assert [line.split()[-1] for line in verdicts] == ["yes"] * 4
    assert int(memory.split()[0]) < 32


def test_plans_in_cuda_graphs_and_damaged_plans(user):
    assert run(HOSTWARP, "run", user, "plans").stdout.splitlines() == [
        "from a graph: 2 4",
        "from a graph: 6 8",
        "filled again: 2011",
        "whole 0, cut and accepted 0, most refused 1",
    ]


def test_operations_that_no_recording_has(user):
    assert output_under_hostwarp(user, "small").splitlines() == [
        "concat: 8 1 2 3 9 4 5 6",
        "transpose: 1 4 2 5 3 6",
        "slice: 2 5",
        "reshape: 1 2 3 4 5 6",
        "squares: 14 77",
        "sums: 6 15",
        "inference: -10 -8 -6 -33 -30 -27",
        "times 90 in FP8: 88 176 256 352 448 448",
        "norm, sum and ReLU: 0 0.5 1.5 0 0.5 2.5",
        "its dz: 0 2 3 0 5 6",
        "its dscale: 3 6",
        "a negative stride: 3 2 1 6 5 4",
    ]


def test_a_lack_fails_and_names_itself_once(user):
    done = run(HOSTWARP, "run", user, "lacks")
    assert done.stdout.startswith("3000 3000 3000 3000 ")
    vectorized, graph = sorted(done.stderr.splitlines(), reverse=True)
    assert "vectorized and packed tensors are not supported" in vectorized
    assert graph.endswith("since no operation writes one of its virtual tensors")


@pytest.mark.parametrize("way", ["overrun", "label"])
def test_bad_memory_and_labels_leave_an_error(user, way):
    assert run(HOSTWARP, "run", user, way).stdout == "error 700\n"


@pytest.mark.parametrize(
    ("way", "kind"),
    [
        ("gaps", ""),
        ("unset", "uninitialized"),
        ("overrun", "out-of-bounds"),
        ("label", "out-of-bounds"),
    ],
)
def test_check_knows_exactly_what_a_call_uses(user, without_leaks, tmp_path, way, kind):
    run(*without_leaks, "--json", tmp_path / "found.json", user, way, status=None)
    findings = json.loads((tmp_path / "found.json").read_text())["findings"]
    expected = [(kind, line_marked(SOURCE, way))] if kind else []
    assert [(finding["kind"], finding["line"]) for finding in findings] == expected


def test_check_finds_nothing_in_the_correct_cases(without_leaks):
    nvidias("libcudnn.so.9")
    cases = [f"libraries/cudnn_{name}" for name in ("layers", "sequences", "graphs")]
    launcher = " ".join(map(str, without_leaks))
    done = run(
        ROOT / "tests/conformance/run", "--launcher", launcher, "--tier", "interpret", *cases
    )
    assert f"{len(cases)} passed, 0 failed" in done.stdout
