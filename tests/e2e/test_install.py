"""hostwarp as others get it: cloned, built, installed or packed, and the checkout gone."""

import re
import shlex
import shutil
import sys

import pytest
from support import PROGRAMS, ROOT, probe_line, run


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A prefix that was moved to a path with spaces, and the Debian package, beside the wheel."""
    folder = tmp_path_factory.mktemp("install")
    clone, build = folder / "clone", folder / "clone/build"
    run("git", "clone", "--quiet", ROOT.as_uri(), clone)
    # Unoptimized and without the unit tests, which takes a third of the time.
    run(
        "meson",
        "setup",
        build,
        clone,
        "--buildtype=plain",
        "-Dtests=disabled",
        "--prefix",
        folder / "first",
    )
    run("meson", "install", "-C", build, timeout=900)
    package = run(clone / "packaging/make-deb", build).stdout.strip()
    shutil.move(package, folder / "hostwarp.deb")
    pip_wheel = [sys.executable, "-m", "pip", "wheel", "--wheel-dir", folder]
    run(*pip_wheel, f"git+{clone.as_uri()}", env={"WHEEL_BUILD_DIR": build}, timeout=900)
    shutil.rmtree(clone)
    return (folder / "first").rename(folder / "my prefix"), folder / "hostwarp.deb"


def run_sample(prefix, folder):
    hostwarp, sample = prefix / "bin/hostwarp", prefix / "share/doc/hostwarp/samples/streams.cu"
    target = ["-gencode", "arch=compute_75,code=sm_75"]
    run(hostwarp, "build", "nvcc", *target, "-cudart", "shared", sample, "-o", folder / "sample")
    env = {"HOSTWARP_CACHE_DIR": folder, "HOSTWARP_DEBUG": "compile"}
    done = run(hostwarp, "run", folder / "sample", env=env)
    assert (done.stdout, done.stderr) == ("0 of 1048576 wrong\n", "")


def test_prefix(installed, tmp_path):
    prefix, _ = installed
    run_sample(prefix, tmp_path)
    # A real GPU's libraries must not be shadowed.
    assert {path.parent.name for path in prefix.rglob("libcu*")} == {"hostwarp"}
    for name in "man/man1/hostwarp.1", "bash-completion/completions/hostwarp":
        assert "inspect" in (prefix / "share" / name).read_text()


def test_debian_package(installed, tmp_path):
    _, package = installed
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert "libllvm" in depends
    assert "cuda" not in depends
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    run_sample(tmp_path / "root/usr", tmp_path)


def test_wheel(installed, tmp_path):
    [wheel] = installed[1].parent.glob("hostwarp-*.whl")
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(
        sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-index", wheel
    )
    run_sample(venv, tmp_path)
    run(venv / "bin/hostwarp", "doctor")
    files = [venv / "bin/hostwarp", *venv.rglob("hostwarp-compiler"), *venv.rglob("lib*.so*")]
    opened = {"libopenblas", "libcxsparse", "libdnnl", "libnng"}
    assert opened < {file.name.partition(".")[0] for file in files}
    linked = re.findall(r"(\S+) => (.*)", run("ldd", *files).stdout)
    foreign = {name.partition(".so")[0] for name, path in linked if not path.startswith(str(venv))}
    assert foreign <= {"libc", "libm", "libmvec", "libpthread", "libgcc_s", "libstdc++"}


def test_link_to_the_command(installed, probe, tmp_path):
    (tmp_path / "hostwarp").symlink_to(installed[0] / "bin/hostwarp")
    assert run(tmp_path / "hostwarp", "run", probe).stdout == probe_line()


def test_doctor_finds_what_is_missing(installed, tmp_path):
    prefix = shutil.copytree(installed[0], tmp_path / "prefix")
    run(prefix / "bin/hostwarp", "doctor")
    for name in "hostwarp-compiler", "libcudart.so.13":
        next(prefix.rglob(name)).unlink()
        done = run(prefix / "bin/hostwarp", "doctor", status=1)
        assert name in done.stdout + done.stderr
    next(prefix.rglob("libhostwarp.so")).unlink()
    assert "FAULT  libraries" in run(prefix / "bin/hostwarp", "doctor", status=1).stdout


def test_pkg_config(installed, probe_object, tmp_path):
    settings = {"PKG_CONFIG_PATH": next(installed[0].rglob("hostwarp.pc")).parent}

    def ask(option):
        return shlex.split(run("pkg-config", option, "hostwarp", env=settings).stdout)

    run(*ask("--variable=launcher"), "--version")
    program = tmp_path / "linked"
    run("nvcc", "-c", PROGRAMS / "probe_main.c", "-o", tmp_path / "main.o")
    run("nvcc", probe_object, tmp_path / "main.o", *ask("--libs"), "-o", program)
    assert run(program, env={"LD_LIBRARY_PATH": ask("--variable=libdir")[0]}).stdout == probe_line()


def test_cmake_project_with_native_architecture(installed, tmp_path):
    prefix, build = installed[0], tmp_path / "my build"
    under_hostwarp = [prefix / "bin/hostwarp", "build", "cmake"]
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CUDA_ARCHITECTURES=native"]
    run(*under_hostwarp, "-GNinja", "-S", PROGRAMS / "cmake_project", "-B", build, *settings)
    run(*under_hostwarp, "--build", build)
    assert "compute_90" in run(prefix / "bin/hostwarp", "inspect", build / "probe").stdout
    assert run("ctest", "--verbose", cwd=build).stdout.count(probe_line()) == 2
    assert run("ctest", "--verbose", cwd=build / "inner").stdout.count(probe_line()) == 1
