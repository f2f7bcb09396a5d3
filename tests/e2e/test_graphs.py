"""Graphs and stream capture. The program checks itself against CUDA's documents."""

import re

import pytest
from support import HOSTWARP, PROGRAMS, ROOT, output_under_hostwarp, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("graphs") / "graphs"
    run("nvcc", f"-I{ROOT}/tests/conformance", PROGRAMS / "graphs.cu", "-o", path)
    return path


@pytest.mark.parametrize("threads", ["1", "4"])
@pytest.mark.parametrize(
    "part",
    [
        "editing",
        "edge_data",
        "updating",
        "ordering",
        "capture_rules",
        "splicing",
        "memory",
        "conditionals",
        "user_objects",
        "reset",
        "wide",
        "pageable_source",
    ],
)
def test_part(program, part, threads):
    assert output_under_hostwarp(program, part, env={"HOSTWARP_THREADS": threads}) == "done\n"


def test_graphs_that_free_their_memory_share_it(program):
    env = {"HOSTWARP_MEMORY_MB": "256"}
    assert output_under_hostwarp(program, "taking_turns", env=env) == "done\n"


def test_dot_file_has_nodes_edges_and_child_graphs(program, tmp_path):
    assert run(HOSTWARP, "run", program, "dot", cwd=tmp_path).stdout == "done\n"
    text = (tmp_path / "graph.dot").read_text()
    nodes = re.findall(r'(n\d+) \[label="\d+ (\w+)', text)
    assert [kind for _, kind in nodes] == ["KERNEL", "GRAPH", "KERNEL"]
    assert re.findall(r"(n\d+) -> (n\d+)", text) == [(nodes[0][0], nodes[1][0])]
    assert re.search(r"subgraph cluster[^}]*append_twice[^}]*<<<\(1, 1, 1\)", text)
    assert text.startswith("digraph") and text.count("{") == text.count("}")


def test_device_launch_is_refused_by_name(program):
    done = run(HOSTWARP, "run", program, "device_launch")
    assert done.stdout == "done\n"
    assert "cudaGraphInstantiateFlagDeviceLaunch is not supported" in done.stderr
