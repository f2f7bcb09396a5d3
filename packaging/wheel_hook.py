"""Hatchling's hook for the wheel, which holds a whole prefix as data: its bin/ is the venv's.

WHEEL_BUILD_DIR may name a finished meson build, which is then packed as it is.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parents[1]


def advice() -> str:
    rows = map(str.split, (ROOT / "tools/packages.txt").read_text().splitlines())
    packages = [row[2].replace("LLVM", "19") for row in rows if row[:2] == ["build", "apt"]]
    return (
        "hostwarp is built from source here, and something that it needs is missing. "
        "Install a wheel instead, or on Debian and Ubuntu first run:\n"
        f"  sudo apt-get install {' '.join(packages)}"
    )


def build(folder: Path) -> None:
    options = ["--buildtype=release", "--libdir=lib", "--auto-features=enabled", "-Dtests=disabled"]
    setup = ["meson", "setup", str(folder), str(ROOT), *options]
    if not shutil.which("meson") or subprocess.run(setup).returncode:
        sys.exit(advice())
    subprocess.run(["meson", "compile", "-C", folder], check=True)


class WheelHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.work = Path(tempfile.mkdtemp())
        folder = Path(os.environ.get("WHEEL_BUILD_DIR") or self.work / "build")
        if not folder.exists():
            build(folder)
        staged = self.work / "staged"
        install = ["meson", "install", "-C", folder, "--no-rebuild", "--quiet", "--destdir", staged]
        subprocess.run([*map(str, install)], check=True)
        prefix = next(staged.rglob("bin/hostwarp")).parents[1]
        subprocess.run([sys.executable, ROOT / "packaging/bundle.py", prefix], check=True)
        files = [path for path in prefix.rglob("*") if path.is_file()]
        build_data["shared_data"] = {str(path): str(path.relative_to(prefix)) for path in files}
        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data["tag"] = f"py3-none-manylinux_{glibc}_{platform.machine()}"
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.work)
