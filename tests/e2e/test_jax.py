"""What is done for JAX, shown without it: the device node, its flags, its memory and its cache."""

import sys
from pathlib import Path

import pytest
from support import HOSTWARP, output_under_hostwarp, run

LOOK = """
import ctypes, os, subprocess, sys
look = lambda: print(*map(os.path.exists, ["/dev/nvidiactl", "/dev/nvidia0", "/dev/null"]))
ctypes.CDLL(sys.argv[1] + "/other.so"), look()
ctypes.CDLL(sys.argv[1] + "/xla_cuda_plugin.so"), look()
print(os.access("/dev/nvidiactl", os.F_OK), subprocess.call(["test", "-e", "/dev/nvidiactl"]))
"""


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has the real node")
def test_only_python_with_the_plugin_sees_a_device_node(tmp_path):
    for name in ("other.so", "xla_cuda_plugin.so"):
        run("cc", "-shared", "-x", "c", "/dev/null", "-o", tmp_path / name)
    assert output_under_hostwarp(sys.executable, "-c", LOOK, tmp_path).splitlines() == [
        "False False True",
        "True False True",
        "False 1",
    ]


READER = """
#include <stdlib.h>
const char *const known[] = {%s};
const char *read_variable(const char *name) { return getenv(name); }
"""
READ = """
import ctypes, os, sys
read = ctypes.CDLL(sys.argv[1]).read_variable
read.restype = ctypes.c_char_p
for value in ("", " --mine", "file"):
    os.environ["XLA_FLAGS"] = os.environ["OTHER"] = value
    print(read(b"XLA_FLAGS").decode(), read(b"OTHER").decode(), sep="|")
"""
BOTH = '"xla_gpu_autotune_level", "xla_gpu_enable_triton_gemm"'
OURS = "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"


@pytest.mark.parametrize(
    ("library", "known", "added"),
    [
        ("libjax_common.so", BOTH, OURS),
        ("libjax_common.so", '"xla_gpu_autotune_level"', ""),
        ("other.so", BOTH, ""),
    ],
)
def test_xla_reads_our_flags_before_the_users(tmp_path, library, known, added):
    (tmp_path / "reader.c").write_text(READER % known)
    run("cc", "-shared", "-fPIC", tmp_path / "reader.c", "-o", tmp_path / library)
    lines = output_under_hostwarp(sys.executable, "-c", READ, tmp_path / library).splitlines()
    assert lines == [added + " |" if added else "|", f"{added} --mine| --mine", "file|file"]


def variables(**given):
    names = ["JAX_COMPILATION_CACHE_DIR", "XLA_PYTHON_CLIENT_PREALLOCATE", "XLA_FLAGS"]
    script = "echo " + ",".join(f"${name}" for name in names)
    settings = dict.fromkeys(names, "") | given
    return output_under_hostwarp(HOSTWARP, "run", "sh", "-c", script, env=settings)


def test_there_is_no_cache_unless_the_user_wants_one():
    assert variables() == ",false,\n"


def test_the_users_settings_survive():
    given = {"XLA_PYTHON_CLIENT_PREALLOCATE": "true", "XLA_FLAGS": "--xla_dump_to=here"}
    assert variables(JAX_COMPILATION_CACHE_DIR="/cache", **given) == (
        "/cache/hostwarp-clients/jax,true,--xla_dump_to=here\n"
    )


def test_a_folder_that_the_program_names_is_kept_apart_too(tmp_path):
    binding, package = tmp_path / "binding.so", tmp_path / "jax"
    run("cc", "-shared", "-x", "c", "/dev/null", "-Wl,-soname,libjax_common.so", "-o", binding)
    package.mkdir()
    (package / "numpy.py").touch()
    (package / "__init__.py").write_text(
        f"import ctypes; ctypes.CDLL('{binding}')\nclass config: update = print\nimport jax.numpy"
    )
    code = """
import jax
for folder in ("/cache/", "/cache/hostwarp-clients/jax", None):
    jax.config.update("jax_compilation_cache_dir", folder)
jax.config.update("jax_dump_ir_to", "/cache")
"""
    output = output_under_hostwarp(sys.executable, "-c", code, env={"PYTHONPATH": tmp_path})
    ours = "/cache/hostwarp-clients/jax"
    assert output.split()[1::2] == [ours, ours, "None", "/cache"]
