"""One CUDA object, linked and loaded in each way that people do."""

import re

import pytest
from support import (
    BUILD,
    CLANG,
    HOSTWARP,
    LIBRARY,
    PROGRAMS,
    ROOT,
    output_under_hostwarp,
    probe_line,
    run,
    toolkit_libraries,
)

MAIN = PROGRAMS / "probe_main.c"
TOOLKIT = toolkit_libraries()
STATIC = [f"-L{TOOLKIT}", "-lcudart_static", "-lstdc++"]
SHARED = [TOOLKIT / "libcudart.so.13", "-lstdc++"]
LINKS = {
    "static": STATIC,
    "shared": SHARED,
    "static, not PIE": [*STATIC, "-no-pie"],
    "shared, not PIE": [*SHARED, "-no-pie"],
    "RPATH to the toolkit": [*SHARED, f"-Wl,--disable-new-dtags,-rpath,{TOOLKIT}"],
    "RUNPATH to the toolkit": [*SHARED, f"-Wl,--enable-new-dtags,-rpath,{TOOLKIT}"],
    "full RELRO": [*SHARED, "-Wl,-z,now,-z,relro"],
    "shared, stripped": [*SHARED, "-s"],
    "static, without debugging symbols": [*STATIC, "-Wl,-S"],
    "static, unused sections dropped": [*STATIC, "-Wl,--gc-sections"],
    "static, exporting all": [*STATIC, "-rdynamic"],
    "static, packed relocations": [*STATIC, "-Wl,-z,pack-relative-relocs"],
    "static, gold": [*STATIC, "-fuse-ld=gold"],
    "AddressSanitizer": [*STATIC, "-fsanitize=address"],
    "AddressSanitizer, linked statically": [*STATIC, "-fsanitize=address", "-static-libasan"],
    "ThreadSanitizer": [*STATIC, "-fsanitize=thread"],
    "gprof": [*STATIC, "-pg"],
    "gprof, RPATH to the toolkit": [*SHARED, "-pg", f"-Wl,--disable-new-dtags,-rpath,{TOOLKIT}"],
}


@pytest.mark.parametrize("kind", LINKS)
def test_program(kind, probe_object, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for gmon.out
    program = tmp_path / "program"
    run("cc", MAIN, probe_object, *LINKS[kind], "-o", program)
    assert output_under_hostwarp(program) == probe_line()
    assert output_under_hostwarp(program, env={"LD_BIND_NOW": "1"}) == probe_line()
    assert "squares(int*)" in run(HOSTWARP, "inspect", program).stdout


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_clangs_sanitizers(sanitizer, probe_object, tmp_path):
    program = tmp_path / "program"
    run(
        CLANG,
        f"-fsanitize={sanitizer}",
        "-xc",
        MAIN,
        "-xnone",
        probe_object,
        *STATIC,
        "-o",
        program,
    )
    assert output_under_hostwarp(program) == probe_line()
    assert re.search(r"runtime +static", run(HOSTWARP, "inspect", program).stdout)


def test_address_sanitizer_with_options_of_its_own(probe_object, tmp_path):
    program = tmp_path / "program"
    run("cc", MAIN, probe_object, *LINKS["AddressSanitizer"], "-o", program)
    options = "ASAN_OPTIONS=protect_shadow_gap=0"
    assert output_under_hostwarp("env", options, program) == probe_line()
    assert run("env", options, f"LD_PRELOAD={LIBRARY}", program).stdout == probe_line()


def test_preload_without_the_launcher(probe):
    done = run(probe, env={"LD_PRELOAD": LIBRARY})
    assert (done.stdout, done.stderr) == (probe_line(), "")


def test_our_runtime_without_any_of_nvidias(probe_object, tmp_path):
    run("cc", MAIN, probe_object, *SHARED, "-o", tmp_path / "program")
    done = run(tmp_path / "program", env={"LD_LIBRARY_PATH": BUILD / "runtime/cudart"})
    assert (done.stdout, done.stderr) == (probe_line(), "")


def test_stripped_static_runtime_names_the_cure(probe_object, tmp_path):
    run("cc", MAIN, probe_object, *STATIC, "-s", "-o", tmp_path / "program")
    assert run(HOSTWARP, "run", tmp_path / "program", status=1).stderr.count("-cudart shared") == 1
    assert "-cudart shared" in run(HOSTWARP, "inspect", tmp_path / "program", status=1).stdout


@pytest.mark.parametrize(
    ("runtime", "flags"),
    [(STATIC, []), (SHARED, []), (STATIC, ["-pg"])],
    ids=["static", "shared", "static, gprof"],
)
def test_library(runtime, flags, probe_object, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    library, twin = tmp_path / "libprobe.so", tmp_path / "libtwin.so"
    run("cc", "-shared", probe_object, *runtime, "-o", library)
    twin.write_bytes(library.read_bytes())

    run("cc", MAIN, library, *flags, f"-Wl,-rpath-link,{TOOLKIT}", "-o", tmp_path / "linked")
    assert output_under_hostwarp(tmp_path / "linked") == probe_line()
    assert str(library) in run(HOSTWARP, "inspect", tmp_path / "linked").stdout

    run("cc", "-DOPEN", MAIN, *flags, "-o", tmp_path / "opener")
    assert output_under_hostwarp(tmp_path / "opener", library, twin, library) == 3 * probe_line()
    assert (tmp_path / "gmon.out").exists() == bool(flags)


def test_children_and_paths_with_spaces(probe, tmp_path):
    program = tmp_path / "my program"
    program.symlink_to(probe)
    assert output_under_hostwarp("sh", "-c", '"$0" && "$0"', program) == 2 * probe_line()


def versioned_exports(library):
    listing = run("nm", "--dynamic", "--defined-only", library).stdout
    return set(re.findall(r" T (\w+@@?\S+)", listing))


@pytest.mark.parametrize(
    "theirs",
    [
        ROOT / ".venv/cuda11/lib/libcudart.so.11.0",
        ROOT / ".venv/cuda12/lib/libcudart.so.12",
        TOOLKIT / "libcudart.so.13",
    ],
    ids=lambda path: path.name,
)
def test_every_export_has_its_name_and_version(theirs):
    ours = BUILD / "runtime/cudart" / theirs.name
    assert len(versioned_exports(theirs)) > 300
    assert sorted(versioned_exports(theirs) - versioned_exports(ours)) == []
    assert f"soname: [{theirs.name}]" in run("readelf", "--dynamic", ours).stdout
