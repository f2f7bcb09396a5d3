/* Most of what we lack reads a GPU's counters or samples its machine code. */
#include "libs/cupti/cupti.h"

#define MISSING(name) STAND_IN_MISSING(cupti##name, fail(CUPTI_NOT_SUPPORTED))
#include "libs/cupti/missing.def"

/* NVTX takes 0 as a failure, and then goes on without a tool. */
STAND_IN_MISSING(InitializeInjectionNvtx, 0)
STAND_IN_MISSING(InitializeInjectionNvtx2, 0)
STAND_IN_MISSING(InitializeInjectionNvtxExtension, 0)
