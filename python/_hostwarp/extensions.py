"""Has nvcc put PTX and source lines into the extensions that PyTorch builds."""

from __future__ import annotations

import os


def helper_file(name: str) -> str:
    """One of the files that lie beside the stand-ins, or in cli/ of a build tree."""
    folder = os.path.dirname(os.path.dirname(__file__))
    installed = os.path.join(folder, name)
    return installed if os.path.exists(installed) else os.path.join(folder, "..", "cli", name)


def _append(variable: str, word: str, separator: str) -> None:
    words = [each for each in os.environ.get(variable, "").split(separator) if each]
    if word not in words:
        os.environ[variable] = separator.join([*words, word])


def prepare_compilers() -> None:
    """The compilers are children of this process, so they get what `hostwarp build` would set."""
    _append("NVCC_APPEND_FLAGS", "-lineinfo", " ")
    if "HOSTWARP_BUILD_TARGET" not in os.environ:
        os.environ["HOSTWARP_BUILD_TARGET"] = "90"  # for -arch=native alone
        folder, name = os.path.split(helper_file("libhostwarp-build.so"))
        _append("LD_LIBRARY_PATH", folder, ":")  # LD_PRELOAD cannot hold a path with a space
        _append("LD_PRELOAD", name, ":")
