"""`hostwarp profile` and `trace`. programs/profile/README.md says where figures come from."""

import csv
import functools
import html
import json
import random
import re
import shutil
from collections import Counter

import pytest
from support import HOSTWARP, PROGRAMS, ROOT, SAMPLES, run, toolkit_libraries

FOLDER = PROGRAMS / "profile"
NCU = json.loads((FOLDER / "ncu.json").read_text())
ALL = 0xFFFFFFFF


class Profile:
    def __init__(self, folder, *command, status=0, env=None):
        self.path = folder / "profile.json"
        done = run(HOSTWARP, "profile", "--json", self.path, *command, status=status, env=env)
        self.stdout, self.summary = done.stdout, done.stderr
        self.report = json.loads(self.path.read_text())
        self.kernels = {kernel["short_name"]: kernel for kernel in self.report["kernels"]}

    def figures(self, kernel, names):
        return [self.kernels[kernel][name] for name in names.split()]

    def advice(self, kernel):
        return [advice["message"] for advice in self.kernels[kernel]["advice"]]


def build(factory, source, *flags):
    program = factory.mktemp("profile") / source.stem
    run("nvcc", source, "-o", program, *flags)
    return program


@functools.cache
def is_usual_nvcc():
    return "V13.0.88" in run("nvcc", "--version").stdout


def line_of(source, text):
    lines = (FOLDER / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    program = build(tmp_path_factory, FOLDER / "kernels.cu", "-arch=sm_90", "-lineinfo")
    return Profile(program.parent, program)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return build(tmp_path_factory, FOLDER / "cases.cu", "-arch=sm_90", "-lineinfo")


@pytest.fixture(scope="module")
def counted(cases):
    return Profile(cases.parent, cases)


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    return build(tmp_path_factory, FOLDER / "family.cu", "-arch=sm_90", "-rdc=true")


# ---- Against an H100 or H200 ----


def test_counts_are_those_of_nsight_compute(recorded):
    for name, wanted in NCU.items():
        got = {figure: recorded.kernels[name][figure] for figure in wanted}
        # Nsight Compute reports no fewer than 16, and another ptxas may choose another number.
        registers = max(got["registers_per_thread"], 16)
        got["registers_per_thread"] = (
            registers if is_usual_nvcc() else wanted["registers_per_thread"]
        )
        assert got == wanted, name
    assert len(NCU) == len(recorded.kernels) == 16
    assert recorded.report["version"] == 1


def beside_recording(factory, name):
    """The profile of NAME.cu, and a row of NAME.csv for each of its launches."""
    program = build(factory, FOLDER / f"{name}.cu", "-arch=sm_90", "-lineinfo")
    rows = csv.DictReader((FOLDER / f"{name}.csv").read_text().splitlines())
    return Profile(program.parent, program), list(rows)


def test_warps_split_and_rejoin_as_on_a_gpu(tmp_path_factory):
    if not is_usual_nvcc():
        pytest.skip("another compiler writes other branches")
    profile, rows = beside_recording(tmp_path_factory, "divergence")
    assert len(rows) == len(profile.kernels) == 14
    # ptxas makes guarded instructions of these, at which 1 and all 12 of the warps disagree.
    no_branch_on_a_gpu = {"early_return": 1, "short_arms": 12}
    for row in rows:
        name, lanes = row.pop("kernel"), float(row.pop("mean_active_lanes"))
        wanted = {figure: int(count) for figure, count in row.items()}
        wanted["divergent_branches"] += no_branch_on_a_gpu.get(name, 0)
        kernel = profile.kernels[name]
        assert {figure: kernel[figure] for figure in wanted} == wanted, name
        # The mean is over other instructions. That shows where most of the work has few lanes.
        slack = 2.5 if name == "tree" else 0.75
        assert kernel["mean_active_lanes"] == pytest.approx(lanes, abs=slack), name


def test_registers_limit_occupancy_as_on_a_gpu(tmp_path_factory):
    profile, rows = beside_recording(tmp_path_factory, "registers")
    assert len(rows) == sum(kernel["launch_count"] for kernel in profile.kernels.values()) == 67
    for row in rows:
        kernel = profile.kernels[f"hungry<{row['registers_per_thread']}>"]
        launch = kernel["launches"].pop(0)
        assert kernel["registers_per_thread"] == int(row["registers_per_thread"])
        assert launch["block"][0] == int(row["threads"])
        wanted = float(row["occupancy_percent"]) / 100
        assert launch["theoretical_occupancy"] == pytest.approx(wanted, abs=1e-4), row


def test_shared_memory_takes_a_gpus_wavefronts(tmp_path_factory):
    profile, rows = beside_recording(tmp_path_factory, "banks")
    assert len(rows) == 246
    types = {"2": "short", "4": "int", "8": "long", "16": "int4"}
    for request, row in zip(profile.stdout.splitlines(), rows, strict=True):
        launch = profile.kernels[f"touch<{types[request.split()[0]]}>"]["launches"].pop(0)
        assert {figure: str(launch.get(figure, 0)) for figure in row} == row, request


def test_lines_and_launches_add_up_to_their_kernel(recorded, counted):
    for kernel in [*recorded.kernels.values(), *counted.kernels.values()]:
        assert sum(kernel["instruction_mix"].values()) == kernel["warp_instructions"]
        for figure in "warp_instructions", "global_load_sectors", "flops_f32", "barriers":
            for parts in kernel["lines"], kernel["launches"]:
                assert sum(part.get(figure, 0) for part in parts) == kernel[figure]


def test_advice_names_the_line_and_the_cause(recorded):
    def line(text):
        return f"line {line_of('kernels.cu', text)}"

    assert recorded.advice("copy_stride32") == [
        f"{line('in[32 * i]')} touches 32 sectors a request where 4 would do: "
        "threads are 128 bytes apart (loads and stores)"
    ]
    assert recorded.advice("load_offset") == [
        f"{line('in[i + offset]')} touches 5 sectors a request where 4 would do: "
        "the warp starts 4 bytes into a sector (loads)"
    ]
    assert recorded.advice("transpose_tiled") == [
        f"{line('= tile[tx][ty]')} has bank conflicts, and takes 32 wavefronts a request where 1 "
        "would do: threads are 128 bytes apart (loads)"
    ]
    # In each of 48 blocks, steps 1 to 16 split all 8 warps, and the later ones 4, 2 and 1.
    assert recorded.advice("reduce_divergent")[0].startswith(
        f"{line('(2 * step - 1)')} splits its warp in {48 * (5 * 8 + 7):,} of {48 * 64:,} branches"
    )
    assert "blocks of 32 threads hold occupancy to 50%" in recorded.advice("load_stride2")[1]
    assert "32,768 bytes of shared memory" in recorded.advice("copy_float4")[0]
    for good in "copy_coalesced", "norm_soa", "transpose_padded", "matmul_tiled":
        assert recorded.advice(good) == []


def test_the_roofline_has_the_published_peaks(recorded):
    device = recorded.report["device"]
    assert device["dram_bytes_per_second"] == pytest.approx(3.35e12, rel=0.01)
    assert device["flops_per_second"]["f32"] == pytest.approx(67e12, rel=0.01)
    assert device["flops_per_second"]["f64"] == pytest.approx(33.5e12, rel=0.01)
    naive, wanted = recorded.kernels["matmul_naive"], NCU["matmul_naive"]
    moved = 32 * (wanted["global_load_sectors"] + wanted["global_store_sectors"])
    assert naive["arithmetic_intensity"] == pytest.approx(wanted["flops_f32"] / moved)
    assert naive["roofline"]["bound_by"] == "memory"
    assert naive["roofline"]["time_lower_bound"] == pytest.approx(moved / 3.35e12, rel=0.01)


# ---- Against CUDA's rules ----


def sectors(addresses):
    return len({address // 32 for address in addresses})


def conflicts(addresses):
    return max(Counter(word % 32 for word in {address // 4 for address in addresses}).values()) - 1


def test_any_request_costs_what_the_rules_say(cases, tmp_path):
    chance = random.Random(7)
    requests = []
    for space, size in [("global", 1), ("global", 4), ("global", 16), ("shared", 1), ("shared", 4)]:
        for span in [3, 40, 200, 2048] * 4:
            index = [chance.randrange(span) for _ in range(32)]
            lanes = chance.choice([ALL, chance.randrange(1, ALL)])
            requests.append((space, size, lanes, chance.choice([index, sorted(index)])))
    # Wide words go by half or quarter warps: in a row they have no conflict, and two apart they do.
    wide = [(size, step) for size in (8, 16) for step in (0, 1, 2)]
    requests += [("shared", size, ALL, [step * i for i in range(32)]) for size, step in wide]
    (tmp_path / "requests").write_text(
        "".join(" ".join(map(str, [*head, *index])) + "\n" for *head, index in requests)
    )
    profile = Profile(tmp_path, cases, tmp_path / "requests")

    def next_launch(space, size):
        name = {1: "char", 4: "int", 8: "long", 16: "int4"}[size]
        kernel = profile.kernels[f"by_table<{name}, {str(space == 'shared').lower()}>"]
        return kernel["launches"].pop(0)

    for space, size, lanes, index in requests[: -len(wide)]:
        addresses = {size * at for lane, at in enumerate(index) if lanes >> lane & 1}
        launch = next_launch(space, size)
        if space == "global":
            assert launch["global_load_sectors"] == sectors(addresses)
            assert launch["global_load_ideal_sectors"] == -(-len(addresses) * size // 32)
        else:
            assert launch.get("shared_load_bank_conflicts", 0) == conflicts(addresses)
    for size, step in wide:
        found = next_launch("shared", size).get("shared_load_bank_conflicts", 0)
        assert found == (size // 4 if step == 2 else 0)


@pytest.mark.parametrize("stride", [0, 1, 6])
def test_repeated_patterns_are_told_apart(counted, stride):
    lanes = [(x, y) for x in range(8) for y in range(4)]
    requests = [
        [4 * (y * (32 + turn % 5) + x * stride + turn) for x, y in lanes if x + y > turn % 7]
        for turn in range(300)
    ]
    assert counted.figures(
        f"by_rule<{stride}>", "global_load_requests global_load_sectors shared_load_bank_conflicts"
    ) == [3 * 300, 3 * sum(map(sectors, requests)), 3 * sum(map(conflicts, requests))]


@pytest.mark.parametrize(
    ("kernel", "wanted"),
    [
        (
            "generic_pointers",
            {"global_load_sectors": 8, "shared_load_bank_conflicts": 11, "local_load_bytes": 48},
        ),
        ("two_sides", {"branches": 12, "divergent_branches": 6}),
        ("uneven_loop", {"branches": 32, "divergent_branches": 31}),
        ("jump_table", {"branches": 2, "divergent_branches": 1}),
        (
            "precisions",
            {"flops_f32": 60, "flops_f64": 20, "flops_f16": 80, "mean_active_lanes": 20},
        ),
        ("tensor_tile", {"flops_tensor": 2 * 16**3, "flops_f32": 0, "global_store_sectors": 32}),
        ("matrix_rows<128>", {"shared_load_wavefronts": 32, "shared_load_bank_conflicts": 28}),
        ("matrix_rows<144>", {"shared_load_wavefronts": 4, "shared_load_bank_conflicts": 0}),
        ("atomics", {"shared_atomic_collisions": 4 * 28, "global_atomic_collisions": 4 * 31}),
        ("atomics", {"shared_atomic_requests": 4, "global_atomic_requests": 4, "barriers": 8}),
        (
            "own_array",
            {"local_load_bytes": 128, "local_store_bytes": 128, "constant_addresses": 16},
        ),
    ],
)
def test_counts_follow_from_the_source(counted, kernel, wanted):
    assert {figure: counted.kernels[kernel][figure] for figure in wanted} == wanted


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        ("atomics", "has 31 threads in a request whose atomic must wait"),
        ("own_array", "moves 128 B of local memory"),
        ("own_array", "reads 16 addresses of constant memory a request"),
        ("stray_double", "converts to double"),
        ("stray_double", "a block of 48 threads leaves 16 of its 64 lanes idle"),
        ("many_registers", "registers a thread hold occupancy to 25%"),
    ],
)
def test_other_advice(counted, kernel, words):
    assert words in "\n".join(counted.advice(kernel))


def test_ptxas_tells_of_spills(tmp_path_factory, tmp_path):
    program = build(tmp_path_factory, FOLDER / "cases.cu", "-arch=compute_80")
    profile = Profile(tmp_path, "--device", "a100", program)
    assert profile.figures("squeezed", "registers_per_thread registers_from") == [32, "ptxas"]
    assert any("ptxas spills" in advice for advice in profile.advice("squeezed"))
    assert not any("spills" in advice for advice in profile.advice("many_registers"))
    assert profile.report["device"]["flops_per_second"] == pytest.approx(
        {"f16": 78e12, "f32": 19.5e12, "f64": 9.7e12, "tensor": 312e12}, rel=0.01
    )


def test_lanes_leave_a_loop_one_by_one(counted):
    warps, threads = counted.figures("uneven_loop", "warp_instructions thread_instructions")
    outside = warps - 3 * 32
    assert threads == 32 * outside + 3 * sum(range(1, 33))


@pytest.mark.parametrize("options", [["--threads", "1"], ["--threads", "5"]])
def test_counts_do_not_depend_on_the_workers(cases, counted, tmp_path, options):
    assert Profile(tmp_path, *options, cases).kernels == counted.kernels


# ---- Occupancy ----


def test_occupancy_agrees_with_the_toolkits_calculator(tmp_path):
    sources = [FOLDER / "occupancy.c", ROOT / "emu/device/occupancy.c", ROOT / "emu/device/card.c"]
    include = toolkit_libraries().parent / "include"
    run("cc", "-O1", f"-I{ROOT}", f"-I{include}", *sources, "-o", tmp_path / "compare")
    *cards, fraction, blocks = run(tmp_path / "compare").stdout.splitlines()
    assert {card.split(maxsplit=1)[1] for card in cards} == {"agrees"}
    assert (fraction, blocks) == ("0.5", "3")


def test_registers_limit_occupancy(counted):
    kernel = counted.kernels["many_registers"]
    assert 80 < kernel["registers_per_thread"] <= 128
    assert kernel["registers_from"] == "cubin"
    assert kernel["theoretical_occupancy"] == 0.25
    assert kernel["occupancy"]["limited_by"] == ["registers"]
    table = {row["threads"]: row["occupancy"] for row in kernel["occupancy"]["by_block_size"]}
    assert (len(table), table[256], table[1024]) == (32, 0.25, 0)


def test_without_a_cubin_registers_come_from_ptxas_or_are_unknown(probe, tmp_path):
    said = run("nvcc", "-arch=compute_75", "-code=sm_90", "-cubin", "-Xptxas=-v", "-o",
               tmp_path / "cubin", PROGRAMS / "probe.cu").stderr  # fmt: skip
    used = dict(re.findall(r"entry function '(\w+)'.*?Used (\d+) registers", said, re.DOTALL))
    asked = Profile(tmp_path, probe)
    assert asked.kernels
    for kernel in asked.kernels.values():
        assert kernel["registers_from"] == "ptxas"
        assert kernel["registers_per_thread"] == int(used[kernel["symbol"]])
        assert all(line["ptx"] and not line["file"] for line in kernel["lines"])
    assert "-lineinfo" in asked.summary
    alone = Profile(tmp_path, probe, env={"PATH": tmp_path})
    assert {kernel["registers_per_thread"] for kernel in alone.kernels.values()} == {None}
    assert "registers unknown" in alone.summary


# ---- Whole programs ----


def test_children_graphs_and_processes_all_count(family, tmp_path):
    profile = Profile(tmp_path, "sh", "-c", f"'{family}' & '{family}'; wait; exit 7", status=7)
    launches = {name: kernel["launch_count"] for name, kernel in profile.kernels.items()}
    assert launches == {"touch": 2, "parent": 2, "child": 6, "in_graph": 12}
    assert profile.figures("child", "global_store_requests global_store_sectors") == [12, 96]
    assert all(launch["from_device"] for launch in profile.kernels["child"]["launches"])
    assert profile.kernels["child"]["registers_from"] == "cubin"
    assert (profile.report["exit_status"], profile.report["unfinished_launches"]) == (7, 0)


def test_memory_does_not_grow_with_the_grid_or_the_launches(family, tmp_path):
    def peak_kilobytes(launches, blocks):
        profile = Profile(tmp_path, family, str(launches), str(blocks))
        assert profile.kernels["touch"]["global_store_requests"] == launches * blocks
        assert len(profile.kernels["touch"]["launches"]) == min(launches, 1000)
        return int(profile.stdout)

    peak_kilobytes(1, 64)  # compiles the kernel
    small = peak_kilobytes(1, 64)
    assert peak_kilobytes(1, 4_000_000) < small + 3000
    assert peak_kilobytes(20_000, 1) < small + 3000


def test_a_launch_that_nobody_waits_for_is_owned_up_to(family, tmp_path):
    profile = Profile(tmp_path, family, "leave")
    assert (profile.kernels, profile.report["unfinished_launches"]) == ({}, 1)
    assert "left out: 1 launch" in profile.summary


def test_a_fault_is_still_explained(cases, tmp_path):
    profile = Profile(tmp_path, cases, "fault", status=3)
    assert f"cases.cu:{line_of('cases.cu', 'in[step * threadIdx.x]')}" in profile.summary
    assert profile.figures("marked<img>", "launch_count failed_launches") == [2, 1]
    assert "1 launch ended early" in profile.summary


def test_a_program_without_kernels_leaves_nothing_behind(tmp_path):
    (tmp_path / "tmp").mkdir()
    profile = Profile(
        tmp_path, "--html", tmp_path / "page", "true", env={"TMPDIR": tmp_path / "tmp"}
    )
    assert profile.kernels == {}
    assert "nothing to profile" in profile.summary
    assert list((tmp_path / "tmp").iterdir()) == []


def test_the_timeline(family, tmp_path):
    run(HOSTWARP, "profile", "--timeline", tmp_path / "trace", family)
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    ends = {event["id"]: event["ts"] for event in events if event["ph"] == "e"}
    spans = [event for event in events if event["ph"] in "Xbi"]
    for span in spans:
        span["end"] = ends[span["id"]] if span["ph"] == "b" else span["ts"] + span.get("dur", 0)
    assert Counter(span["name"] for span in spans if span["cat"] != "api") == {
        "touch": 1,
        "parent": 1,
        "child": 3,
        "in_graph": 6,
        "memset": 1,
        "host function": 1,
        "copy host to device": 1,
        "copy device to host": 1,
        "upload": 1,
        "größe": 1,
        "whole <b>run</b>": 1,
        "registered": 1,
        "bad ?? bytes": 1,
    }
    named = {span["name"]: span for span in reversed(spans)}

    def is_inside(inner, outer):
        return (
            named[outer]["ts"] <= named[inner]["ts"] <= named[inner]["end"] <= named[outer]["end"]
        )

    assert is_inside("copy host to device", "cudaMemcpy")
    assert is_inside("cudaMemcpy", "upload")
    assert is_inside("copy device to host", "whole <b>run</b>")
    assert is_inside("child", "parent")
    assert named["registered"]["end"] < named["bad ?? bytes"]["end"] < named["cudaMalloc"]["ts"]
    assert named["memset"]["end"] <= named["touch"]["ts"]
    assert named["memset"]["tid"] == named["touch"]["tid"] != named["copy host to device"]["tid"]
    assert named["copy host to device"]["args"] == {"bytes": 256}
    assert named["cudaSetDevice"]["args"] == {"result": "error 101"}
    assert tracks[named["registered"]["tid"]].endswith("NVTX of library")
    assert sum("graph branches" in name for name in tracks.values()) == 1


# ---- Baselines ----


def test_a_baseline_fails_only_what_is_worse(cases, counted, tmp_path):
    def compare(baseline, *rest, status):
        return run(HOSTWARP, "profile", "--baseline", baseline, *rest, status=status).stderr

    assert "no worse than the baseline, in 17 kernels" in compare(counted.path, cases, status=0)
    worse = tmp_path / "worse.json"
    said = compare(counted.path, "--json", worse, cases, "worse", status=1)
    line = line_of("cases.cu", "in[step * threadIdx.x]")
    assert f"marked<img>: global_load_sectors rose from 4 to 32, most at cases.cu:{line}" in said
    assert "worse than the baseline: 1 of 17 kernels" in said
    compare(counted.path, "--tolerance", "699", cases, "worse", status=1)
    compare(counted.path, "--tolerance", "700%", cases, "worse", status=0)
    compare(worse, "--json", worse, cases, status=0)
    assert json.loads(worse.read_text())["kernels"] == counted.report["kernels"]
    assert "no kernel of the baseline ran" in compare(counted.path, "true", status=1)

    edited = json.loads(worse.read_text())
    for kernel in edited["kernels"]:
        kernel["theoretical_occupancy"] *= 2 if kernel["name"] == "many_registers" else 1
    worse.write_text(json.dumps(edited))
    assert "theoretical_occupancy fell from 0.5 to 0.25" in compare(worse, cases, status=1)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "baseline"),
        ("{}", "no report"),
        ('{\n"version": 1', "not valid JSON; line 2: the text ends"),
        ('{\n"a": 1\n"b": 2}', """line 3: unexpected text at '"b": 2}'"""),
        ("{}\n>>>>>>> main", "line 2: unexpected text at '>>>>>>> main'"),
        ("[\x7f]", "line 1: unexpected byte 0x7f"),
        ('{"version": 2, "device": {"card": "h100"}, "kernels": []}', "another version"),
        ('{"version": 1, "device": {"card": "h100"}, "kernels": [3]}', "has no name"),
        ('{"version": 1, "device": {"card": "t4"}, "kernels": [{"name": "k"}]}', "--device t4"),
    ],
)
def test_a_bad_baseline_is_refused_before_the_run(tmp_path, text, complaint):
    (tmp_path / "old").write_text(text)
    options = ["--device", "h100", "--baseline", tmp_path / "old"]
    done = run(HOSTWARP, "profile", *options, "echo", "ran", status=2)
    assert complaint in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ("profile --html /no/such/page true", 2, "cannot write /no/such/page"),
        ("profile --json /dev/full true", 1, "cannot write /dev/full"),
        ("profile --tolerance 1 true", 2, "needs --baseline"),
        ("profile --tolerance much true", 2, "a percentage"),
        ("profile no-such-program", 127, "cannot run"),
        ("trace true", 2, "needs --kernel"),
        ("trace --kernel k --block 1,,2 true", 2, "X,Y,Z"),
        ("trace --kernel k --warp 32 true", 2, "from 0 to 31"),
        ("trace --kernel k true", 1, "no kernel called k"),
    ],
)
def test_bad_input(words, status, complaint):
    assert complaint in run(HOSTWARP, *words.split(), status=status).stderr


# ---- The page ----


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_in_a_browser(cases, family, tmp_path):
    page = tmp_path / "page.html"
    script = f"'{cases}' worse; '{family}' # <img src=x>"
    profile = Profile(tmp_path, "--html", page, "sh", "-c", script)
    clicks = f"<script>{{{(FOLDER / 'click.js').read_text()}}}</script></body>"
    page.write_text(page.read_text().replace("</body>", clicks))
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += ["--window-size=1200,900", f"--user-data-dir={tmp_path}/browser", "--dump-dom"]
    document = run("chromium", *options, page.as_uri()).stdout
    seen = json.loads(html.unescape(re.search('<pre id="seen">(.*)</pre>', document)[1]))

    assert set(seen["kernels"]) == set(profile.kernels)
    for name, shown in seen["kernels"].items():
        assert shown["title"].startswith(f"{name} <<<")
        assert (shown["injected"], shown["broken"]) == (0, False)
        assert shown["point"] == ([name] if profile.kernels[name]["arithmetic_intensity"] else [])
    marked = seen["kernels"]["marked<img>"]
    source = (FOLDER / "cases.cu").read_text().splitlines()
    assert source[line_of("cases.cu", "</script>") - 1] in marked["source"]
    assert marked["tiles"][0] == "22%"  # 8 sectors of 36
    assert "threads are 128 bytes apart" in marked["advice"][0]
    assert any(text.startswith("st.global") for text in seen["kernels"]["touch"]["source"])
    assert {"whole <b>run</b>", "cudaMalloc", "marked<img>"} <= set(seen["events"])
    assert seen["bars"] > 3
    assert seen["ticks"][0] != seen["ticks"][1]
    assert (seen["title"], seen["fetched"], seen["overflows"]) == ("hostwarp profile", 0, False)


# ---- hostwarp trace ----


def trace(*words, status=0):
    return run(HOSTWARP, "trace", *words, status=status).stderr


def test_a_trace_shows_divergence_and_reconvergence(cases):
    printed = trace("--kernel", "two_sides", "--block", "1,2", cases)
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    assert lines[0] == "two_sides<<<(2,3), 64>>>, launch 1, block 1,2, warp 0"
    low, high, both = "#" * 8 + "." * 24, "." * 8 + "#" * 24, "#" * 32
    guarded = "#" * 8 + "-" * 24
    squares = [str(lane * lane) if lane >= 8 else "." for lane in range(32)]
    sides = [
        [f"{high} mul.lo.u32 x, x, x x =", f"0: {' '.join(squares[:16])}",
         f"16: {' '.join(squares[16:])}", f"{high} bra.uni JOIN"],
        [f"{low} add.u32 x, x, 100 x = 100 + lane"],
    ]  # fmt: skip
    before = [
        f"{both} mov.u32 x, %tid.x x = lane",
        f"{both} setp.lt.u32 low, x, 8 low = {'1' * 8}{'0' * 24}",
        f"{guarded} @low bra SMALL",
        "-- diverged: the jump takes 8 of 32 lanes",
    ]
    after = [
        "-- reconverged: 32 lanes go on together",
        f"{guarded} @low add.u32 x, x, 1 x = 101 + lane",
    ]
    assert lines[lines.index(before[0]) :][:12] in [
        [*before, *sides[0], "-- now the other side: 8 lanes", *sides[1], *after],
        [*before, *sides[1], "-- now the other side: 24 lanes", *sides[0], *after],
    ]
    other = trace("--kernel", "two_sides", "--warp", "1", cases)
    assert "x = 32 + lane" in other
    assert "diverged" not in other


def test_a_trace_and_a_profile_count_alike(cases, counted, tmp_path):
    assert trace("--kernel", "uneven_loop", "--output", tmp_path / "trace", cases) == ""
    steps, lanes = counted.figures("uneven_loop", "warp_instructions mean_active_lanes")
    wanted = f"{steps} instructions, 31 divergent branches, {lanes:.1f} lanes active on average\n"
    assert (tmp_path / "trace").read_text().endswith(wanted)


def test_choosing_what_to_trace(cases, family):
    second = trace("--kernel", "by_rule", "--launch", "2", "--limit", "5", cases)
    assert second.startswith("by_rule<1><<<3, (8,4)>>>, launch 2")
    assert "--limit is 5.\n5 instructions" in second
    assert trace("--kernel", "by_rule<6>", "--limit", "1", cases).startswith("by_rule<6>")
    assert "st.global" in trace("--kernel", "child", "--block", "1", "--launch", "3", family)
    assert re.search(r"launched: .*two_sides", trace("--kernel", "rule", cases, status=1))
    assert "has no warp 2" in trace("--kernel", "two_sides", "--warp", "2", cases, status=1)
    assert "in a block 2;" in trace("--kernel", "two_sides", "--block", "2", cases, status=1)
    faulted = trace("--kernel", "marked", "--launch", "2", cases, "fault", status=3)
    assert "= 4 * lane" in faulted.splitlines()[-2]
    assert f"cases.cu:{line_of('cases.cu', '</script>')}  out[threadIdx.x] = in[step" in faulted


# ---- The guide ----


@pytest.mark.parametrize("sample", ["matmul", "particles"])
def test_the_guide_shows_what_is_printed(tmp_path_factory, sample):
    if not is_usual_nvcc():
        pytest.skip("another compiler writes other PTX")
    program = build(tmp_path_factory, SAMPLES / f"{sample}.cu", "-lineinfo")
    guide = (ROOT / "docs/profiling-guide.md").read_text()
    for kernel in run(HOSTWARP, "profile", program).stderr.split("\n\n")[1:]:
        assert kernel in guide
