"""The ways in which the kernels are run. A new tier, tool or setting needs only a row here."""

from dataclasses import dataclass, field, replace

UNOPTIMIZED = (
    "no-inline,no-simplify,no-pairs,no-grains,no-uniform,no-shapes,no-patterns,no-tuning,"
    "no-llvm-passes"
)


@dataclass(frozen=True)
class Configuration:
    name: str
    step: int  # it runs every step-th seed; an odd step meets every style
    command: str = "run"  # hostwarp's arguments before the program
    debug: str = ""  # words for HOSTWARP_DEBUG, which always has `validate`
    settings: dict[str, str] = field(default_factory=dict)
    source: str = "direct"  # or "nvcc", for the PTX that nvcc makes of the C
    tier: str = "compile"  # another word for HOSTWARP_DEBUG; with none, hostwarp chooses

    @property
    def suits_a_gpu(self) -> bool:
        return self.name in ("plain", "nvcc")


def in_both_tiers(row: Configuration) -> list[Configuration]:
    return [row, replace(row, name=f"{row.name}-interpreted", tier="interpret")]


CONFIGURATIONS = [
    *in_both_tiers(Configuration("plain", 1)),
    *in_both_tiers(Configuration("nvcc", 3, source="nvcc")),
    Configuration("take-over", 3, tier="take-over"),
    Configuration("cold", 3, tier=""),
    *in_both_tiers(Configuration("unoptimized", 7, debug=UNOPTIMIZED)),
    *in_both_tiers(Configuration("no-inline", 7, debug="no-inline")),
    Configuration("no-inline-take-over", 11, debug="no-inline", tier="take-over"),
    *in_both_tiers(Configuration("no-outlining", 11, debug="no-outlining")),
    *in_both_tiers(Configuration("no-sharing", 11, debug="no-sharing")),
    *in_both_tiers(Configuration("no-sweeps", 7, debug="no-sweeps")),
    *in_both_tiers(Configuration("no-bounds", 13, debug="no-bounds")),
    *in_both_tiers(Configuration("no-turns", 11, debug="no-turns")),
    *in_both_tiers(Configuration("no-tables", 13, debug="no-tables")),
    *in_both_tiers(Configuration("no-lane-loops", 13, debug="no-lane-loops")),
    *in_both_tiers(Configuration("serial", 3, debug="serial")),
    Configuration("no-regions", 11, debug="no-regions"),  # the interpreter ignores regions
    *in_both_tiers(Configuration("avx2", 3, settings={"HOSTWARP_CPU": "avx2"})),
    *in_both_tiers(Configuration("avx512", 3, settings={"HOSTWARP_CPU": "avx512"})),
    *in_both_tiers(Configuration("schedule-seed", 3, "run --schedule-seed 1")),
    *in_both_tiers(Configuration("check", 7, "check")),
    *in_both_tiers(Configuration("check-bounds", 11, "check --only out-of-bounds")),
    *in_both_tiers(Configuration("profile", 7, "profile")),
    *in_both_tiers(Configuration("coverage", 11, "coverage")),
    *in_both_tiers(Configuration("trace", 13, "trace --kernel subject --output trace.txt")),
]
