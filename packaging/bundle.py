#!/usr/bin/env python3
"""Copy the libraries that an installed hostwarp needs into its prefix, so that it stands alone.

Usage: packaging/bundle.py PREFIX          needs patchelf
       packaging/bundle.py --opened PREFIX  only lists those that are opened at first use
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

# Every system with the GNU C library has these, and a process can hold only one of each.
SYSTEM = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|mvec|gcc_s|stdc\+\+)\.so")
# gdb learns of kernels through these two.
KEPT_SYMBOLS = ["-K", "__jit_debug_descriptor", "-K", "__jit_debug_register_code"]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def binaries_in(prefix: Path) -> list[Path]:
    files = [path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink()]
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def system_libraries() -> dict[str, Path]:
    listing = output_of(shutil.which("ldconfig") or "/sbin/ldconfig", "-p")
    rows = re.findall(r"^\s*(\S+) \(libc6,x86-64.*\) => (.*)$", listing, re.M)
    return {soname: Path(path) for soname, path in reversed(rows)}


def opened_by(binaries: list[Path]) -> dict[str, Path]:
    """A stand-in opens what it stands on by a soname, which is a constant of its own."""
    ours, known = {path.name for path in binaries}, system_libraries()
    contents = (path.read_bytes() for path in binaries)
    stand_ins = b"".join(each for each in contents if b".hostwarp.missing\0" in each)
    names = {name.decode() for name in re.findall(rb"(lib[\w-]+\.so\.\d+)\0", stand_ins)} - ours
    return {name: known[name] for name in sorted(names) if name in known and not SYSTEM.match(name)}


def needed_by(path: Path) -> list[str]:
    needed = output_of("patchelf", "--print-needed", path).split()
    return [name for name in needed if not SYSTEM.match(name)]


def linked_by(path: Path) -> dict[str, Path]:
    return {name: Path(at) for name, at in re.findall(r"(\S+) => (/.*) \(", output_of("ldd", path))}


def private_name(soname: str) -> str:
    """Under its own soname, our copy would also serve a program that wants another version."""
    return soname.replace("lib", "libhw-", 1)


def copy_licence(library: Path, folder: Path) -> None:
    if not shutil.which("dpkg-query"):
        return
    owner = output_of("dpkg-query", "--search", f"*/{library.resolve().name}").split(":")[0]
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(f"/usr/share/doc/{owner}/copyright", folder / owner)


def bundle(prefix: Path) -> None:
    binaries = binaries_in(prefix)
    ours = {path.name for path in binaries}
    folder = next(prefix.rglob("libhostwarp.so")).parent / "hostwarp/bundled"
    folder.mkdir()
    subprocess.run(["strip", "--strip-unneeded", *KEPT_SYMBOLS, *binaries], check=True)
    sources = {path: path for path in binaries}
    sources |= {folder / name: path for name, path in opened_by(binaries).items()}
    pending = list(sources)
    for path in pending:
        foreign = [name for name in needed_by(sources[path]) if name not in ours]
        places = linked_by(sources[path])
        for name in foreign:
            if (copy := folder / private_name(name)) not in sources:
                sources[copy] = places[name]
                pending.append(copy)
        if path.parent == folder:
            shutil.copyfile(sources[path], path)
            subprocess.run(["patchelf", "--set-soname", path.name, path], check=True)
            copy_licence(sources[path], prefix / "share/doc/hostwarp/bundled")
        for name in foreign:
            subprocess.run(
                ["patchelf", "--replace-needed", name, private_name(name), path], check=True
            )
        own = output_of("patchelf", "--print-rpath", path).strip().split(":")
        way = output_of("realpath", "--relative-to", path.parent, folder).strip()
        paths = [each for each in own if each.startswith("$ORIGIN")] + [f"$ORIGIN/{way}"]
        subprocess.run(["patchelf", "--set-rpath", ":".join(paths), path], check=True)


if __name__ == "__main__":
    if len(sys.argv) == 3 and sys.argv[1] == "--opened":
        print(*opened_by(binaries_in(Path(sys.argv[2]))).values(), sep="\n")
    elif len(sys.argv) == 2:
        bundle(Path(sys.argv[1]).resolve())
    else:
        sys.exit(__doc__)
