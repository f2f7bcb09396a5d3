"""Textures and surfaces. The program checks itself against CUDA's documents."""

import pytest
from support import HOSTWARP, PROGRAMS, ROOT, output_under_hostwarp, run

pytestmark = pytest.mark.usefixtures("tier")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("textures") / "textures"
    flags = ["--extended-lambda", "-Wno-deprecated-declarations", f"-I{ROOT}/tests/conformance"]
    run("nvcc", *flags, PROGRAMS / "textures.cu", "-o", path)
    return path


@pytest.mark.parametrize(
    "part",
    [
        "filtering",
        "formats",
        "gather_and_offsets",
        "cubemaps",
        "cube_gradients",
        "mipmaps",
        "surfaces",
        "copies",
        "refusals",
        "early_destruction",
    ],
)
def test_part(program, part):
    assert output_under_hostwarp(program, part) == "done\n"


@pytest.mark.parametrize("part", ["filtering", "surfaces"])
def test_without_vector_code(program, part):
    env = {"HOSTWARP_DEBUG": "no-texels"}
    assert output_under_hostwarp(program, part, env=env) == "done\n"


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ("stale_texture", ["bad texture or surface object", "thread (0,0,0)"]),
        ("outside_surface", ["outside a surface", "0x10", "thread (4,0,0)"]),
        ("anisotropic", ["unsupported anisotropic filtering", "maxAnisotropy"]),
        ("compressed", ["block-compressed", "not supported"]),
    ],
)
def test_failure_has_one_message(program, part, words):
    done = run(HOSTWARP, "run", program, part)
    assert done.stdout == "done\n"
    [message] = done.stderr.splitlines()
    assert [word for word in words if word not in message] == []
