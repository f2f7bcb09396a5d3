"""The ways in which the kernels are run. A new tier, tool or setting needs only a row here."""

from dataclasses import dataclass, field

UNOPTIMIZED = "no-inline,no-simplify,no-uniform,no-shapes,no-tuning,no-llvm-passes"


@dataclass(frozen=True)
class Configuration:
    name: str
    step: int  # it runs every step-th seed; a prime other than 2 and 5 meets every style
    command: str = "run"  # hostwarp's arguments before the program
    debug: str = ""  # words for HOSTWARP_DEBUG, which always has `validate`
    settings: dict[str, str] = field(default_factory=dict)
    source: str = "direct"  # or "nvcc", for the PTX that nvcc makes of the C

    @property
    def suits_a_gpu(self) -> bool:
        return self.command == "run" and not self.debug and not self.settings


CONFIGURATIONS = [
    Configuration("plain", 1),
    Configuration("nvcc", 3, source="nvcc"),
    Configuration("unoptimized", 7, debug=UNOPTIMIZED),
    Configuration("no-inline", 7, debug="no-inline"),
    Configuration("avx2", 3, settings={"HOSTWARP_CPU": "avx2"}),
    Configuration("avx512", 3, settings={"HOSTWARP_CPU": "avx512"}),
    Configuration("schedule-seed", 3, "run --schedule-seed 1"),
    Configuration("check", 7, "check"),
    Configuration("check-bounds", 11, "check --only out-of-bounds"),
    Configuration("profile", 7, "profile"),
    Configuration("coverage", 11, "coverage"),
    Configuration("trace", 13, "trace --kernel subject --output trace.txt"),
]
