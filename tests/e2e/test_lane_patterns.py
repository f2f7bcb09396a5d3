"""Accesses at random functions of the thread's index, such as `t / 4 * 34 + (t % 4 ^ 1)`, against
the same functions on the host. Most have a constant pattern, which the compiler must get right."""

import os
import random

import pytest
from support import PROGRAMS, output_under_hostwarp, run

pytestmark = pytest.mark.usefixtures("tier")

SEED = int(os.environ.get("PATTERN_SEED", "1"))
COUNT = 32
TYPES = ["uint8_t", "uint16_t", "uint32_t", "uint32_t", "uint64_t", "uint4", "Halves"]


def within_quad(rng):
    return rng.choice(
        ["t % 4", "t % 4", "(t & 3 ^ 1)", "(3 - t % 4)", "t % 4 * 2", "t / 2 % 2", "0"]
    )


def of_quad(rng):
    row = rng.choice(["t / 4", "t % 32 / 4", "(t / 4 ^ 5)", "(t >> 3)", "(t / 4 + a)", "t / 4 % 2"])
    return f"{row} * {rng.choice(['4', '5', '8', '17', '-4', '1024', 'b'])}"


def index(rng):
    text = f"{of_quad(rng)} + {within_quad(rng)}"
    for _ in range(rng.randrange(3)):
        operation = rng.choice(["+ a", "+ a * 64", "^ 36", "| 64", "& 127", "& ~1", ">> 1", "<< 1"])
        text = f"({rng.choice(['int', 'unsigned'])}({text}) {operation})"
    return f"{rng.choice(['int', 'unsigned'])}({text})"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    rng = random.Random(SEED)
    folder = tmp_path_factory.mktemp("patterns")
    rows = [f"CASE({n}, {rng.choice(TYPES)}, {n % 2}, {index(rng)})\n" for n in range(COUNT)]
    (folder / "cases.def").write_text("".join(rows))
    run("nvcc", "-I", folder, PROGRAMS / "lane_patterns.cu", "-o", folder / "lane_patterns")
    return folder / "lane_patterns"


def test_a_kernel_moves_what_the_host_moves(program, cpu):
    assert output_under_hostwarp(program, env={"HOSTWARP_CPU": cpu}) == f"{COUNT} cases\n"
