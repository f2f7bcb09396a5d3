/* The exports of libcublas.so that we lack. */
#include "libs/blas/status.h"

/* clang-format off */
#define LACK(name) MISSING(cublas##name)
#define REAL(name) LACK(S##name) LACK(D##name)
#define COMPLEX(name) LACK(C##name) LACK(Z##name)
#define FOUR(name) REAL(name) COMPLEX(name)
#define SETTING(name) LACK(Get##name) LACK(Set##name)

/* The legacy interface of cublas.h, which has no handles. */
LACK(Init) LACK(Shutdown) LACK(GetError) LACK(GetVersion) LACK(Alloc) LACK(Free)
LACK(SetKernelStream) LACK(Xerbla)
FOUR(axpy) FOUR(copy) FOUR(rot) FOUR(rotg) FOUR(scal) FOUR(swap)
REAL(asum) REAL(dot) REAL(nrm2) REAL(rotm) REAL(rotmg) COMPLEX(dotc) COMPLEX(dotu)
LACK(Csrot) LACK(Zdrot) LACK(Csscal) LACK(Zdscal) LACK(Scasum) LACK(Dzasum) LACK(Scnrm2) LACK(Dznrm2)
LACK(Isamax) LACK(Idamax) LACK(Icamax) LACK(Izamax) LACK(Isamin) LACK(Idamin) LACK(Icamin) LACK(Izamin)
FOUR(gbmv) FOUR(gemv) FOUR(tbmv) FOUR(tbsv) FOUR(tpmv) FOUR(tpsv) FOUR(trmv) FOUR(trsv)
REAL(ger) REAL(sbmv) REAL(spmv) REAL(spr) REAL(spr2) REAL(symv) REAL(syr) REAL(syr2)
COMPLEX(gerc) COMPLEX(geru) COMPLEX(hbmv) COMPLEX(hemv) COMPLEX(her) COMPLEX(her2) COMPLEX(hpmv)
COMPLEX(hpr) COMPLEX(hpr2)
FOUR(gemm) FOUR(symm) FOUR(syr2k) FOUR(syrk) FOUR(trmm) FOUR(trsm)
COMPLEX(hemm) COMPLEX(her2k) COMPLEX(herk)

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
