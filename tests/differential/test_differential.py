"""Random kernels give the results of their source run as plain C."""

import pytest
from configurations import CONFIGURATIONS
from levels import why_untestable
from support import ROOT, run

SEEDS = range(101)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("differential")
    command = [ROOT / "tests/differential/run", folder, "--count", str(len(SEEDS))]
    done = run(*command, status=None, timeout=900)
    return done.stdout + done.stderr


@pytest.mark.parametrize("configuration", CONFIGURATIONS, ids=lambda each: each.name)
def test_random_kernels(report, configuration):
    if reason := why_untestable(configuration.settings.get("HOSTWARP_CPU", "native")):
        pytest.skip(reason)
    [line] = [line for line in report.splitlines() if line.startswith(f"{configuration.name}: ")]
    _, agreed, _, tried, _ = line.split()
    assert int(agreed) == int(tried) >= len(SEEDS) // configuration.step, report
    assert f"FAIL {configuration.name}," not in report, report


@pytest.mark.parametrize(("seed", "name"), [(962636088768, "trace"), (962636089181, "check")])
def test_llvm_ends_on_a_scatter_with_a_constant_base(tmp_path, seed, name):
    """Only a processor with fast scatters gets that code."""
    options = ["--first", str(seed), "--count", "1", "--only", name]
    assert (
        f"{name}: 1 of 1 agree" in run(ROOT / "tests/differential/run", tmp_path, *options).stdout
    )


def test_the_analysis_of_lanes_ends_on_values_that_change_places_in_a_loop(tmp_path):
    """They are level in runs of different lengths."""
    options = ["--first", "693309411242", "--count", "1", "--only", "plain"]
    assert "plain: 1 of 1 agree" in run(ROOT / "tests/differential/run", tmp_path, *options).stdout
