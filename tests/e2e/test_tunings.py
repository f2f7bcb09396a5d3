"""Kernels that the compiler's tunings rewrite give what the same arithmetic gives on the host."""

import pytest
from support import HOSTWARP, PROGRAMS, ROOT, run

TRIAL = "ns serially"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("tunings") / "tunings"
    run("nvcc", "-O2", "-I", ROOT / "tests/conformance", PROGRAMS / "tunings.cu", "-o", path)
    return path


def messages_of(program, part, **env):
    done = run(HOSTWARP, "run", program, part, env=env)
    assert done.stdout == "done\n"
    return done.stderr


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize("part", ["few_lanes", "fields", "strides", "counters", "histogram"])
def test_results_are_the_hosts(program, part, cpu):
    messages_of(program, part, HOSTWARP_CPU=cpu)


def test_a_hot_kernel_whose_threads_go_their_own_ways_runs_in_both_forms(program):
    assert TRIAL in messages_of(program, "own_ways", HOSTWARP_DEBUG="compile,time")


@pytest.mark.parametrize(
    ("part", "words"), [("own_ways_in_place", "compile"), ("own_ways", "compile,no-serial")]
)
def test_equal_pointers_or_the_switch_keep_lanes_together(program, part, words):
    assert TRIAL not in messages_of(program, part, HOSTWARP_DEBUG=f"time,{words}")
