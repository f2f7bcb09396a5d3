"""Gives Triton an assembler for the card that hostwarp has chosen."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from types import ModuleType


def name_assembler(triton: ModuleType) -> None:
    """For Blackwell cards, Triton wants a second ptxas, which only its own wheels bring.

    conda-forge's build has the toolkit's alone, and its PyTorch has PTX only for such a card.
    """
    folders = (Path(folder, "backends/nvidia/bin") for folder in triton.__path__)
    if any(folder.is_dir() for folder in folders) or shutil.which("ptxas-blackwell"):
        return
    if ptxas := os.environ.get("TRITON_PTXAS_PATH") or shutil.which("ptxas"):
        os.environ.setdefault("TRITON_PTXAS_BLACKWELL_PATH", ptxas)
