"""The cache and the compiler, as a whole program meets them when it waits for each kernel."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import HOSTWARP, PROGRAMS, output_under_hostwarp, probe_line, run


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    monkeypatch.setenv("HOSTWARP_DEBUG", "validate,compile")


def compiles(probe, cache):
    done = run(HOSTWARP, "run", probe, env={"HOSTWARP_CACHE_DIR": cache, "HOSTWARP_DEBUG": "time"})
    assert done.stdout == probe_line()
    assert ("hostwarp: compiled" in done.stderr) != ("hostwarp: loaded" in done.stderr)
    return "hostwarp: compiled" in done.stderr


def test_a_kernel_is_compiled_only_while_its_entry_is_missing_or_damaged(probe, tmp_path):
    assert compiles(probe, tmp_path)
    assert not compiles(probe, tmp_path)
    entry = next(tmp_path.glob("*/*"))
    damaged = bytearray(entry.read_bytes())
    damaged[100] ^= 1
    entry.write_bytes(damaged)
    assert compiles(probe, tmp_path)
    assert not compiles(probe, tmp_path)


@pytest.mark.parametrize("folder", ["", "/dev/null/cache"], ids=["no home", "no folder"])
def test_a_program_runs_without_a_cache(probe, folder):
    env = {"HOSTWARP_CACHE_DIR": folder, "XDG_CACHE_HOME": "", "HOME": ""}
    assert output_under_hostwarp(probe, env=env) == probe_line()


def test_sixteen_processes_start_on_one_empty_cache(probe, tmp_path):
    cache = tmp_path / "not made yet"
    env = {"HOSTWARP_CACHE_DIR": cache}
    with ThreadPoolExecutor(16) as pool:
        outputs = pool.map(lambda _: output_under_hostwarp(probe, env=env), range(16))
    assert list(outputs) == [probe_line()] * 16
    assert not compiles(probe, cache)


def test_a_program_may_use_the_address_sanitizer(probe_object, tmp_path):
    program = tmp_path / "program"
    flags = ["-Xcompiler", "-fsanitize=address"]
    run("nvcc", *flags, probe_object, PROGRAMS / "probe_main.c", "-o", program)
    assert output_under_hostwarp(program, env={"HOSTWARP_CACHE_DIR": tmp_path}) == probe_line()


def test_a_kernel_compiles_in_a_constructor_under_dlopen(probe_object, tmp_path):
    (tmp_path / "start.c").write_text(
        "int probe(void);\n__attribute__((constructor)) static void start(void) { probe(); }\n"
    )
    (tmp_path / "main.c").write_text(
        '#include <dlfcn.h>\nint main(void) { return !dlopen("./start.so", RTLD_NOW); }\n'
    )
    flags = ("-shared", "-Xcompiler", "-fPIC")
    run("nvcc", *flags, probe_object, "start.c", "-o", "start.so", cwd=tmp_path)
    run("cc", "main.c", "-ldl", "-o", "program", cwd=tmp_path)
    done = run(HOSTWARP, "run", "./program", env={"HOSTWARP_CACHE_DIR": tmp_path}, cwd=tmp_path)
    assert done.stdout == probe_line()
