"""`hostwarp check` finds each planted bug on its line, and nothing in its fixed twin."""

import json
import re
from pathlib import Path

import pytest
from support import HOSTWARP, run

HERE = Path(__file__).parent
CASES = {path.stem: path for path in sorted(HERE.glob("*/*.cu"))}
# These are found at a place that depends on the schedule.
ANY_LINE = {"race-stream", "deadlock"}
MEMORY_KINDS = "out-of-bounds,misaligned,use-after-free,uninitialized,host-pointer"
NVCC_FLAGS = ["-g", "-lineinfo", "-gencode=arch=compute_90a,code=compute_90a", f"-I{HERE}"]


def marks(name):
    """The case's kind, and its marked lines."""
    lines = enumerate(CASES[name].read_text().splitlines(), start=1)
    found = {number: mark[1] for number, line in lines if (mark := re.search(r"BUG: (.*)", line))}
    (kind,) = set(found.values())
    return kind, set(found)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    text = '#include "common.cuh"\n'
    text += "".join(f'namespace {name} {{\n#include "{path}"\n}}\n' for name, path in CASES.items())
    text += "int main(int, char **argv) {\n"
    text += "".join(f'if (!strcmp(argv[1], "{name}")) return {name}::main();\n' for name in CASES)
    (folder / "all.cu").write_text(text + "return 99;\n}\n")
    for build, flags in {"buggy": [], "fixed": ["-DFIXED"]}.items():
        run("nvcc", *NVCC_FLAGS, *flags, "all.cu", "-o", build, cwd=folder)
    return folder


def check(folder, *words, status=None):
    done = run(HOSTWARP, "check", "--json", "report.json", *words, cwd=folder, status=status)
    return done, json.loads((folder / "report.json").read_text())["findings"]


def assert_found(programs, name, *options):
    kind, lines = marks(name)
    if kind == "peer-access":
        options += ("--devices", "2")
    done, findings = check(programs, *options, "./buggy", name)
    places = {
        (Path(place.get("file", "")).stem, place.get("line"))
        for finding in findings
        if finding["kind"] == kind
        for place in (finding, finding.get("other", {}))
    }
    assert places if kind in ANY_LINE else places & {(name, line) for line in lines}, done.stderr
    assert done.returncode != 0
    assert check(programs, *options, "./fixed", name, status=0)[1] == []


@pytest.mark.parametrize("name", CASES)
def test_bug_is_found_and_its_cure_is_clean(programs, name, tier):
    assert_found(programs, name)


@pytest.mark.parametrize("name", [name for name in CASES if marks(name)[0] not in ANY_LINE])
def test_both_tiers_and_the_plain_hook_word_their_findings_alike(programs, name):
    """The plain hook rules out sweeps, and a race is worded by the order in which warps ran."""
    reports = []
    for tier in "interpret", "compile", "interpret,no-sweeps", "interpret,no-ranges":
        command = [HOSTWARP, "check", "--threads=1", "--devices=2", "./buggy", name]
        done = run(*command, cwd=programs, env={"HOSTWARP_DEBUG": tier}, status=None)
        reports.append(re.sub(r"0x[0-9a-f]{9,}", "ADDRESS", done.stderr))
    assert marks(name)[0] in reports[0]
    assert reports[0] == reports[1]
    assert reports[2] == reports[3]


@pytest.mark.parametrize("name", [name for name in CASES if marks(name)[0] in MEMORY_KINDS])
def test_memory_checks_alone_find_it_too(programs, name, tier):
    assert_found(programs, name, "--only", MEMORY_KINDS)


def test_a_finding_reads_like_a_compilers_error(programs):
    name = "oob_late_gather"
    done, findings = check(programs, "./buggy", name, status=1)
    (line,) = marks(name)[1]
    report = done.stderr.splitlines()
    assert report[0] == (
        f"{CASES[name]}:{line}: error: out-of-bounds: "
        "4-byte load at offset 400 of an allocation of 400 bytes"
    )
    assert report[1].endswith("| " + CASES[name].read_text().splitlines()[line - 1])
    assert f"kernel {name}::look_up(" in report[2]
    assert report[2].endswith("block (0,0,0), thread (19,0,0)")
    assert "cudaMalloc" in report[4]
    assert len(findings) == 1
    assert done.stdout == ""


def test_children_are_followed_and_repeats_folded(programs):
    script = "./buggy leak_pinned; ./buggy leak_pinned; ./buggy oob_constant"
    findings = check(programs, "sh", "-c", script, status=1)[1]
    assert [finding["kind"] for finding in findings] == ["leak", "out-of-bounds"]


def test_only_the_chosen_kinds_are_reported(programs):
    assert check(programs, "--only", "race-shared", "./buggy", "leak_pinned", status=0)[1] == []
    assert "laek" in run(HOSTWARP, "check", "--only", "laek", "true", status=2).stderr


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        ("out-of-bounds", 0),
        ("* oob_constant.cu", 0),
        ("\ufeffout-of-bounds *weigh*  # a comment\r\n", 0),
        ("out-of-bounds oob_constant.cu:8", 0),
        ("out-of-bounds oob_constant.cu:9", 1),
        ("leak *", 1),
    ],
)
def test_suppressions(programs, rule, left):
    (programs / "my rules").write_text(rule)
    findings = check(programs, "--suppressions", "my rules", "./buggy", "oob_constant", status=left)
    assert len(findings[1]) == left


@pytest.mark.parametrize("option", [("--only", "misaligned"), ("--suppressions", "rules")])
def test_an_access_that_is_not_reported_is_not_left_out(programs, option):
    (programs / "rules").write_text("host-pointer host_pointer_argument.cu")
    done, findings = check(programs, *option, "./buggy", "host_pointer_argument", status=0)
    assert (done.stdout, findings) == ("right\n", [])


def test_a_mistyped_suppression_is_refused(tmp_path):
    (tmp_path / "rules").write_text("leak\nlaek *\n")
    done = run(HOSTWARP, "check", "--suppressions", "rules", "true", cwd=tmp_path, status=2)
    assert "rules:2: 'laek'" in done.stderr


def test_sarif_has_both_accesses_with_paths_from_the_current_folder(programs):
    sarif, name = programs / "report.sarif", "race_shared_next_tile"
    run(HOSTWARP, "check", "--sarif", sarif, programs / "buggy", name, cwd=HERE, status=1)
    (log,) = json.loads(sarif.read_text())["runs"]
    result = log["results"][0]
    assert result["ruleId"] == "race-shared"
    assert "race-shared" in [rule["id"] for rule in log["tool"]["driver"]["rules"]]
    places = [each["physicalLocation"] for each in result["locations"] + result["relatedLocations"]]
    assert {place["artifactLocation"]["uri"] for place in places} == {f"variants/{name}.cu"}
    assert {place["region"]["startLine"] for place in places} == marks(name)[1]


@pytest.mark.parametrize(
    "case",
    [
        "advanced/bulk_copies",
        "advanced/split_barrier",
        "advanced/warpgroup_fence",
        "simt/group_tiles",
        "core/dynamic_shared",
        "api/graph_conditional",
    ],
)
def test_correct_programs_that_order_in_other_ways_only_leak(case, tmp_path):
    (tmp_path / "rules").write_text("leak")
    launcher = f"{HOSTWARP} check --suppressions {tmp_path / 'rules'}"
    assert "1 passed" in run(HERE.parent / "conformance/run", "--launcher", launcher, case).stdout


@pytest.mark.parametrize(
    "name",
    [
        "async_no_wait",
        "async_stage",
        "bulk_no_wait",
        "bulk_source_reused",
        "bulk_target_reused",
        "bulk_too_few_bytes",
        "bulk_wrong_mbarrier",
        "bulk_wrong_phase",
        "factor_overwritten",
        "pipeline_stage",
    ],
)
def test_a_seed_delays_the_work_so_that_the_bug_gives_a_wrong_value(programs, name):
    def verdicts(build):
        command = [programs / build, f"race_shared_{name}"]
        return {
            run(HOSTWARP, "run", f"--schedule-seed={16 * n}", *command, status=None).stdout
            for n in range(12)
        }

    assert "wrong\n" in verdicts("buggy")
    assert verdicts("fixed") == {"right\n"}


def test_a_deadlock_at_an_mbarrier_gives_the_missing_bytes_and_the_copy(programs):
    name = "deadlock_bulk_too_many_bytes"
    (finding,) = (f for f in check(programs, "./buggy", name)[1] if f["kind"] == "deadlock")
    assert "expects 16 bytes more" in finding["message"]
    assert {finding["other"]["line"], finding["line"]} == marks(name)[1]


def test_an_overrun_in_a_kernel_that_a_kernel_has_launched(tmp_path):
    source = HERE / "child_overrun.cu"
    run("nvcc", *NVCC_FLAGS, "-rdc=true", source, "-o", "program", cwd=tmp_path)
    (finding,) = check(tmp_path, "./program", status=1)[1]
    assert (finding["kind"], finding["file"], finding["line"]) == ("out-of-bounds", str(source), 2)
