"""Has nvcc put PTX and source lines into the extensions that PyTorch builds."""

from __future__ import annotations

import contextlib
import glob
import os
import sys
from typing import Any

_OUR_FOLDER = "/hostwarp-clients/torch_extensions"


def helper_file(name: str) -> str:
    """One of the files that lie beside the stand-ins, or in cli/ of a build tree."""
    folder = os.path.dirname(os.path.dirname(__file__))
    installed = os.path.join(folder, name)
    return installed if os.path.exists(installed) else os.path.join(folder, "..", "cli", name)


def _append(variable: str, word: str, separator: str) -> None:
    words = [each for each in os.environ.get(variable, "").split(separator) if each]
    if word not in words:
        os.environ[variable] = separator.join([*words, word])


def _use_toolkit_from_pypi(builder: Any) -> None:
    """PyTorch does not look for `cuda-toolkit[nvcc]`, which also lacks libcudart.so."""
    major = str(builder.torch.version.cuda).partition(".")[0]
    homes = [builder.CUDA_HOME, *(os.path.join(folder, f"nvidia/cu{major}") for folder in sys.path)]
    with_compiler = (home for home in homes if home and os.path.exists(f"{home}/bin/nvcc"))
    builder.CUDA_HOME = next(with_compiler, builder.CUDA_HOME)
    runtimes = glob.glob(glob.escape(builder.CUDA_HOME or "/none") + "/lib/libcudart.so*")
    if len(runtimes) == 1 and "TORCH_EXTENSIONS_DIR" in os.environ:
        folder = os.path.join(os.environ["TORCH_EXTENSIONS_DIR"], f".cuda{major}")
        os.makedirs(folder, exist_ok=True)
        link = os.path.join(folder, str(os.getpid()))
        os.symlink(runtimes[0], link)
        os.replace(link, os.path.join(folder, "libcudart.so"))
        _append("LIBRARY_PATH", folder, ":")


def _keep_builds_apart(version: str) -> None:
    """PyTorch adds such a folder only to its default one, which the launcher has replaced."""
    parent, ours, _ = os.environ.get("TORCH_EXTENSIONS_DIR", "").rpartition(_OUR_FOLDER)
    if ours:
        own = f"{sys.implementation.cache_tag}-{version}"
        os.environ["TORCH_EXTENSIONS_DIR"] = f"{parent}{ours}/{own}"


def prepare_compilers(builder: Any) -> None:
    """The compilers are children of this process, so they get what `hostwarp build` would set."""
    _keep_builds_apart(builder.torch.__version__)
    with contextlib.suppress(OSError):  # The build will say that it cannot write there.
        _use_toolkit_from_pypi(builder)
    _append("NVCC_APPEND_FLAGS", "-lineinfo", " ")
    if "HOSTWARP_BUILD_TARGET" not in os.environ:
        os.environ["HOSTWARP_BUILD_TARGET"] = "90"  # for -arch=native alone
        folder, name = os.path.split(helper_file("libhostwarp-build.so"))
        _append("LD_LIBRARY_PATH", folder, ":")  # LD_PRELOAD cannot hold a path with a space
        _append("LD_PRELOAD", name, ":")
