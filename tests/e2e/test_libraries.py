"""The stand-ins for cuBLAS, cuFFT and cuRAND: loading, failing, and what conformance leaves."""

import json
import re
import sys

import numpy
import pytest
from support import BUILD, HOSTWARP, PROGRAMS, ROOT, output_under_hostwarp, run, toolkit_libraries

SONAMES = {
    11: ["libcudart.so.11.0", "libcublas.so.11", "libcufft.so.10", "libcurand.so.10"],
    12: ["libcudart.so.12", "libcublas.so.12", "libcufft.so.11", "libcurand.so.10"],
    13: ["libcudart.so.13", "libcublas.so.13", "libcufft.so.12", "libcurand.so.10"],
}
OURS = [BUILD / "libs", BUILD / "runtime/cudart"]
# 1 + 4 + 9 + 16; 1 + 3; and an H100's first value for that seed.
RESULTS = "30, 4, 624778773\n"


def link(path, cuda, folders, *flags):
    search = [f"-L{folder}" for folder in folders]
    libraries = [f"-l:{name}" for name in SONAMES[cuda]]
    source = PROGRAMS / "library_user.c"
    unresolved = "-Wl,--allow-shlib-undefined"
    run("cc", "-D_GNU_SOURCE", source, *search, *libraries, "-lm", unresolved, *flags, "-o", path)
    return path


def nvidias(soname):
    path = toolkit_libraries() / soname
    if not path.exists():
        pytest.skip(f"the toolkit has no {soname}")
    return path


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    return link(tmp_path_factory.mktemp("libraries") / "user", 13, OURS)


@pytest.mark.parametrize("cuda", SONAMES)
def test_each_toolkits_sonames(cuda, tmp_path):
    program = link(tmp_path / "user", cuda, OURS)
    assert output_under_hostwarp(program, "each") == f"cuBLAS {cuda}: {RESULTS}"


@pytest.mark.parametrize("soname", [*SONAMES[13][1:], "libcublasLt.so.13"])
def test_every_export_exists_under_its_version(soname):
    def exports(path):
        lines = run("nm", "--dynamic", "--defined-only", path).stdout.splitlines()
        return {line.split()[-1] for line in lines}

    real, ours = exports(nvidias(soname)), exports(BUILD / "libs" / soname)
    assert len(real) > 20
    assert real - ours == set()


@pytest.mark.parametrize(
    "name", ["cublas_extensions", "cublas_long_sums", "cublaslt_matmul", "cufft_layouts"]
)
def test_values_and_status_codes(name, tmp_path):
    """NAME.expected says where each of its lines comes from."""
    source = PROGRAMS / f"libraries/{name}.cu"
    [flags] = re.findall(r"^// nvcc: (.*)", source.read_text(), re.M)
    nvidias("libcublas.so.13"), nvidias("libcufft.so.12")
    includes = [f"-I{ROOT}/tests/conformance/{folder}" for folder in (".", "libraries")]
    run("nvcc", source, *includes, *flags.split(), "-o", tmp_path / name)
    lines = source.with_suffix(".expected").read_text().splitlines()
    expected = [line for line in lines if not line.startswith("#")]
    assert output_under_hostwarp(tmp_path / name).splitlines() == expected


def test_mtgp32_gives_the_values_of_curands_own_host_generator(tmp_path):
    def values(name, *launcher):
        run(*launcher, sys.executable, script, nvidias("libcurand.so.10"), tmp_path / name)
        return numpy.load(tmp_path / name)

    script = PROGRAMS / "libraries/mtgp32.py"
    theirs, ours = values("theirs.npz"), values("ours.npz", HOSTWARP, "run")
    assert len(theirs) == 12
    for name in theirs:
        error = 1e-5 if "Normal" in name else 0
        numpy.testing.assert_allclose(ours[name], theirs[name], error, error, err_msg=name)

    command = [HOSTWARP, "run", sys.executable, script, "libcurand.so.10", tmp_path / "none"]
    refused = run(*command, env={"CUDA_PATH": tmp_path}, status=1)
    assert "hostwarp: MTGP32 needs include/curand_mtgp32dc_p_11213.h" in refused.stderr


def test_an_rpath_to_the_real_toolkit(tmp_path):
    [folder] = {nvidias(name).parent for name in SONAMES[13]}
    program = link(tmp_path / "user", 13, [folder], f"-Wl,--disable-new-dtags,-rpath,{folder}")
    assert f"{folder}/libcublas.so.13" in run(HOSTWARP, "run", "ldd", program).stdout
    assert output_under_hostwarp(program, "each") == f"cuBLAS 13: {RESULTS}"


def test_a_real_library_opened_by_its_path():
    script = (
        "import ctypes, sys; handle = ctypes.c_void_p();"
        "print(ctypes.CDLL(sys.argv[1]).cublasCreate_v2(ctypes.byref(handle)), bool(handle))"
    )
    library = nvidias("libcublas.so.13")
    assert output_under_hostwarp(sys.executable, "-c", script, library) == "0 True\n"


def test_a_gap_fails_and_names_itself_once(user):
    done = run(HOSTWARP, "run", user, "gaps")
    assert done.stdout == "15 15 16 204\n"
    assert done.stderr.splitlines() == [
        "hostwarp: cublasLoggerConfigure is not supported",
        "hostwarp: cufftXtClearCallback is not supported",
        "hostwarp: curandSetGeneratorOrdering: the seeded order is not supported",
    ]


def test_inspect_lists_the_gaps(user):
    [file] = json.loads(run(HOSTWARP, "inspect", "--json", user, status=1).stdout)["files"]
    assert sorted(file["unsupported_calls"]) == ["cublasLoggerConfigure", "cufftXtClearCallback"]
    assert "cublasSdot_v2" in file["calls"]


@pytest.mark.parametrize(
    ("way", "message"),
    [
        ("host_vector", r"cublasSscal_v2: x \(0x\w+\) is not memory that the device can reach"),
        ("long_vector", r"cublasSscal_v2: x \(1073741824 bytes at 0x\w+\) runs past the end of "),
        ("host_transform", r"cufftExecC2C: the output \(0x\w+\) is not memory that the device "),
        ("host_values", r"curandGenerate: the output \(0x\w+\) is not memory that the device "),
    ],
)
def test_memory_that_a_gpu_cannot_reach_is_left_alone(user, way, message):
    done = run(HOSTWARP, "run", user, way)
    assert done.stdout == "status 0, error 700, 1 1\n"
    assert re.fullmatch(f"hostwarp: {message}.*\n", done.stderr)


def test_the_programs_state_and_symbols_stay_its_own(user):
    printed = output_under_hostwarp(user, "rounding_mode")
    assert printed == "0x1.000004p+0, still upward 1, loaded on use, global 0\n"


def test_a_transform_on_two_devices(user):
    assert output_under_hostwarp("--devices", "2", user, "two_devices") == "30.00 at 1, 2\n"


# ---- Large work ----


def large_work(way, *options, env=None):
    script = PROGRAMS / "libraries/large_work.py"
    return run(HOSTWARP, "run", *options, sys.executable, script, way, env=env)


def test_workers_share_large_calls_and_leave_the_results_as_they_are():
    alone, shared = (
        [line.split() for line in large_work("workers", "--threads", count).stdout.splitlines()]
        for count in "14"
    )
    assert len(shared) == 9
    assert [(name, bits) for name, _, bits in alone] == [(name, bits) for name, _, bits in shared]
    assert [name for name, busy, _ in shared if int(busy) < 2] == []


def test_long_transforms_with_gaps_and_in_place():
    assert large_work("layouts").stdout == "as NumPy's\n"


def test_scrambled_sobol_without_nvidias_tables(tmp_path):
    done = large_work("scrambled", env={"CUDA_PATH": tmp_path})
    [first] = set(re.findall(r"^1024 first (\d+) most 204$", done.stdout, re.M))
    assert (len(done.stdout.splitlines()), int(first) > 0) == (2, True)
    assert done.stderr.count("values are valid but differ from a GPU's") == 1
    assert "more than 3667 need the tables in NVIDIA's libcurand.so.10" in done.stderr


def test_scrambled_sobol_with_the_library_that_the_program_has_loaded(tmp_path):
    env = {"CUDA_PATH": tmp_path, "LD_PRELOAD": nvidias("libcurand.so.10")}
    done = large_work("scrambled", env=env)
    # An H100's first point is 3792201470 / 2^32.
    assert (done.stdout, done.stderr) == ("1024 first 904 most 0\n" * 2, "")


# ---- Under `check` ----


def test_check_finds_nothing_in_the_correct_cases(tmp_path):
    nvidias("libcublas.so.13"), nvidias("libcufft.so.12"), nvidias("libcurand.so.10")
    (tmp_path / "rules").write_text("leak\n")  # the cases free nothing
    launcher = f"{HOSTWARP} check --suppressions {tmp_path / 'rules'}"
    names = ["cublas_corners", "cublas_routines", "cublas_legacy", "cublaslt_corners"]
    names += ["cufft_corners", "cufft_transforms", "curand_state"]
    cases = [f"libraries/{name}" for name in names]
    runner = ROOT / "tests/conformance/run"
    done = run(runner, "--launcher", launcher, "--tier", "interpret", *cases)
    assert f"{len(cases)} passed, 0 failed" in done.stdout


def test_check_knows_exactly_what_a_call_uses(tmp_path):
    nvidias("libcublas.so.13"), nvidias("libcufft.so.12")
    source, program = PROGRAMS / "libraries/partly_defined.cu", tmp_path / "program"
    run("nvcc", "-g", source, "-lcublas", "-lcufft", "-o", program)
    check = HOSTWARP, "check", "--devices", "2", "--json", tmp_path / "found.json", program
    run(*check)
    run(*check, "faulty", status=1)
    findings = json.loads((tmp_path / "found.json").read_text())["findings"]
    lines = enumerate(source.read_text().splitlines(), 1)
    marked = {("uninitialized", n) for n, text in lines if text.endswith("// faulty")}
    assert {(finding["kind"], finding["line"]) for finding in findings} == marked
