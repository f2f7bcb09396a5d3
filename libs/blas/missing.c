/* The exports of libcublas.so that we lack. */
#include "libs/blas/status.h"

/* clang-format off */
#define LACK(name) MISSING(cublas##name)
#define FOUR(name) LACK(S##name) LACK(D##name) LACK(C##name) LACK(Z##name)
#define SETTING(name) LACK(Get##name) LACK(Set##name)

LACK(RotgEx) LACK(RotmgEx) LACK(Uint8gemmBias)
LACK(LoggerConfigure) SETTING(LoggerCallback)
SETTING(EmulationSpecialValuesSupport)
SETTING(FixedPointEmulationMantissaBitCountPointer)
SETTING(FixedPointEmulationMantissaBitOffset)
SETTING(FixedPointEmulationMantissaControl)
SETTING(FixedPointEmulationMaxMantissaBitCount)
LACK(XtSspmm) LACK(XtDspmm) LACK(XtCspmm) LACK(XtZspmm)
LACK(XtGetNumBoards) LACK(XtMaxBoards) LACK(XtSetCpuRatio) LACK(XtSetCpuRoutine)

/* In no header. */
FOUR(bdmm) SETTING(Backdoor) LACK(SetBackdoorEx)
    /* clang-format on */
