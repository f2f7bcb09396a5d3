"""The driver API against its reference. The conformance cases hold what a GPU was seen to do."""

import shutil
import sys

import pytest
from support import BUILD, HOSTWARP, PROGRAMS, run, toolkit_libraries

# How many of a program's modules are broken on purpose, which we explain.
COMPLAINTS = {"module": 6}


def check(name, folder, *flags):
    build = ["nvcc", "-Wno-deprecated-declarations", PROGRAMS / f"driver/{name}.cu", *flags]
    run(*build, f"-L{BUILD}/runtime/driver", "-lcuda", "-o", folder / name)
    settings = {"HOSTWARP_DEVICE": "h100", "LD_LIBRARY_PATH": toolkit_libraries()}
    done = run(HOSTWARP, "run", folder / name, env=settings)
    assert len(done.stderr.splitlines()) == COMPLAINTS.get(name, 0), done.stderr


@pytest.mark.parametrize("name", ["context", "graph", "memory", "module", "sharing", "texture"])
def test_calls(name, tmp_path):
    check(name, tmp_path)


def test_cubins_from_compilers_that_were_bound_at_the_start(tmp_path):
    check("cubins", tmp_path, "-lnvrtc", "-lnvJitLink", "-Xlinker=-z,now")


def test_inspect_names_the_missing_calls(tmp_path):
    (tmp_path / "a.c").write_text(
        "int cuInit(), cuTexRefCreate(); int main() { return cuInit(0) + cuTexRefCreate(0); }"
    )
    run("cc", "a.c", f"-L{BUILD}/runtime/driver", "-lcuda", "-o", "a", cwd=tmp_path)
    report = run(HOSTWARP, "inspect", tmp_path / "a", status=1).stdout
    assert "calls cuTexRefCreate, which is not supported" in report
    assert "calls cuInit" not in report


def test_a_cubin_with_unaligned_section_headers_gets_its_ptx(tmp_path):
    """The ptxas of CUDA 13.5 writes such cubins for sm_120."""
    source = tmp_path / "input"
    source.write_text(".version 8.0\n.target sm_90\n.address_size 64\n.entry lone() { ret; }\n")
    run("ptxas", "-arch=sm_90", source, "-o", tmp_path / "aligned")
    assembler = """
import struct, pathlib
cubin = bytearray(pathlib.Path("aligned").read_bytes())
headers = cubin[struct.unpack_from("Q", cubin, 40)[0] :]
cubin += bytes(10 - len(cubin) % 8)
struct.pack_into("Q", cubin, 40, len(cubin))
pathlib.Path("out").write_bytes(cubin + headers)
"""
    command = [sys.executable, "-c", assembler, "-arch=sm_90", source, "-o", "out"]
    run(HOSTWARP, "run", *command, cwd=tmp_path)
    assert source.read_bytes() in (tmp_path / "out").read_bytes()


def test_an_assembler_of_any_name_leaves_its_ptx_in_the_cubin(tmp_path):
    (tmp_path / "assemble").symlink_to(shutil.which("ptxas"))
    (tmp_path / "input").write_text(
        ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry lone_kernel() { ret; }\n"
    )
    run(HOSTWARP, "run", "./assemble", "--gpu-name=sm_90", "input", "-o", "out", cwd=tmp_path)
    assert (tmp_path / "input").read_bytes() in (tmp_path / "out").read_bytes()
