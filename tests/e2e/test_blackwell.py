"""The instructions that sm_120 adds, against the text of the ISA."""

import pytest
from support import HOSTWARP, PROGRAMS, ROOT, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("blackwell") / "blackwell"
    flags = ["--extended-lambda", "-gencode", "arch=compute_120a,code=[sm_120a,compute_120a]"]
    run("nvcc", *flags, "-I", ROOT / "tests/conformance", PROGRAMS / "blackwell.cu", "-o", path)
    return path


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize("part", ["arithmetic", "conversions", "accesses", "products", "gathers"])
def test_results_are_the_specified_ones(program, part, cpu):
    done = run(HOSTWARP, "run", "--device", "rtx5090", program, part, env={"HOSTWARP_CPU": cpu})
    assert done.stdout == "done\n"


@pytest.mark.parametrize("part", ["accesses", "products", "gathers"])
def test_check_finds_nothing(program, part):
    kinds = "out-of-bounds,misaligned,uninitialized,race-global"
    run(HOSTWARP, "check", "--device", "rtx5090", "--only", kinds, program, part)


@pytest.mark.parametrize(
    ("part", "field"),
    [("tall_box", "box"), ("other_rank", "rank"), ("blank_map", "element strides")],
)
def test_a_map_that_does_not_fit_ends_the_launch_and_names_the_field(program, part, field):
    done = run(HOSTWARP, "run", "--device", "rtx5090", program, part)
    assert done.stdout == "done\n"
    assert f"tensor copy whose map's {field}" in done.stderr
