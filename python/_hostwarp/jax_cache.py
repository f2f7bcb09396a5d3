"""Keeps JAX's persistent cache apart from a real card's when the program names the folder.

cli/clients.c does the same for a folder that the environment names, and says why.
"""

from __future__ import annotations

import os
from typing import Any

_OUR_FOLDER = "/hostwarp-clients/"


def separate(jax: Any) -> None:
    update = jax.config.update

    def update_apart(name: str, val: Any) -> Any:
        if name == "jax_compilation_cache_dir" and val and _OUR_FOLDER not in os.fspath(val):
            val = os.fspath(val).rstrip("/") + _OUR_FOLDER + "jax"
        return update(name, val)

    jax.config.update = update_apart
