"""The processor levels that HOSTWARP_CPU names, and whether this machine can test them."""

from pathlib import Path

FEATURES = {
    "native": set(),
    "avx2": {"avx2", "fma", "bmi1", "bmi2"},
    "avx512": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


def why_untestable(level: str) -> str:
    """The reason to skip tests of this level, or nothing. hostwarp refuses an unknown one."""
    present = set(Path("/proc/cpuinfo").read_text().split())
    return "" if FEATURES.get(level, set()) <= present else f"this processor lacks {level}"
