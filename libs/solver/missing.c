/* The exports of libcusolver.so that we lack. */
#include "libs/solver/status.h"

/* clang-format off */
#define LACK(name) STAND_IN_MISSING(cusolver##name, SOLVER_NOT_SUPPORTED)
#define QUERIED(name) LACK(name) LACK(name##_bufferSize)
#define REAL(form, family, name) form(family##S##name) form(family##D##name)
#define COMPLEX(form, family, name) form(family##C##name) form(family##Z##name)
#define FOUR(form, family, name) REAL(form, family, name) COMPLEX(form, family, name)
#define SETTING(name) LACK(DnGet##name) LACK(DnSet##name)

LACK(DnLoggerForceDisable) LACK(DnLoggerOpenFile) LACK(DnLoggerSetCallback) LACK(DnLoggerSetFile)
LACK(DnLoggerSetLevel) LACK(DnLoggerSetMask)
FOUR(LACK, Sp, csreigsHost) FOUR(LACK, Sp, csrlsqvqrHost)
LACK(RfBatchAnalyze) LACK(RfBatchRefactor) LACK(RfBatchResetValues) LACK(RfBatchSetupHost)
LACK(RfBatchSolve) LACK(RfBatchZeroPivot)

/* The first form of the 64-bit interface, which CUDA 13 has dropped. */
QUERIED(DnGeqrf) QUERIED(DnGesvd) QUERIED(DnGetrf) QUERIED(DnPotrf) QUERIED(DnSyevd) QUERIED(DnSyevdx)
LACK(DnGetrs) LACK(DnPotrs)

/* Newer than CUDA 13.0. */
QUERIED(DnXhetrf) QUERIED(DnXhetrs) QUERIED(DnXpolar) QUERIED(DnXstedc) QUERIED(DnXsygvStridedBatched)
QUERIED(DnXsygvd) QUERIED(DnXsygvdx) QUERIED(DnXsytrf)
SETTING(EmulationSpecialValuesSupport) SETTING(FixedPointEmulationMantissaBitOffset)
SETTING(FixedPointEmulationMantissaControl) SETTING(FixedPointEmulationMaxMantissaBitCount)

/* In no header. */
#define HOST(name) LACK(name##Host)
FOUR(HOST, Dn, axpy) FOUR(HOST, Dn, gelqf) FOUR(HOST, Dn, gemm) FOUR(HOST, Dn, geqlf) FOUR(HOST, Dn, geqrf)
FOUR(HOST, Dn, lacpy) FOUR(HOST, Dn, lange) FOUR(HOST, Dn, lantr) FOUR(HOST, Dn, larfg) FOUR(HOST, Dn, larnv)
FOUR(HOST, Dn, laset) FOUR(HOST, Dn, lauum) FOUR(HOST, Dn, nrm2) FOUR(HOST, Dn, potrf) FOUR(HOST, Dn, potri)
FOUR(HOST, Dn, potrs) FOUR(HOST, Dn, sytri) FOUR(HOST, Dn, sytrs) FOUR(HOST, Dn, trtri)
REAL(HOST, Dn, lamch) REAL(HOST, Dn, lansy) REAL(HOST, Dn, scal) REAL(HOST, Dn, steqr) REAL(HOST, Dn, sterf)
REAL(HOST, Dn, orgbr) REAL(HOST, Dn, orghr) REAL(HOST, Dn, orglq) REAL(HOST, Dn, orgtr) REAL(HOST, Dn, ormqr)
REAL(HOST, Dn, ormtr) COMPLEX(HOST, Dn, ungbr) COMPLEX(HOST, Dn, unghr) COMPLEX(HOST, Dn, unglq)
COMPLEX(HOST, Dn, ungtr) COMPLEX(HOST, Dn, unmqr) COMPLEX(HOST, Dn, unmtr) COMPLEX(HOST, Dn, lanhe)
HOST(DnCsscal) HOST(DnZdscal) HOST(DnXfillRandNormalOn) LACK(DnXfillRandNormalOnDevice) HOST(Iidentity)
FOUR(QUERIED, Dn, gehrd) FOUR(QUERIED, Dn, geqrf_ApI) FOUR(QUERIED, Dn, gercond) FOUR(QUERIED, Dn, lange)
FOUR(QUERIED, Dn, larft) FOUR(QUERIED, Dn, polar) FOUR(LACK, Dn, eyeBatch) FOUR(LACK, Dn, lascl)
REAL(QUERIED, Dn, orgqr_ApI) REAL(QUERIED, Dn, sygst) REAL(QUERIED, Dn, sygst2) REAL(QUERIED, Dn, symv)
COMPLEX(QUERIED, Dn, ungqr_ApI) COMPLEX(QUERIED, Dn, hegst) COMPLEX(QUERIED, Dn, hegst2)
COMPLEX(QUERIED, Dn, hemv) COMPLEX(QUERIED, Dn, hetrf) QUERIED(DnXlansy)
FOUR(HOST, Sp, csrbtf) FOUR(HOST, Sp, csrluAnalysis) FOUR(HOST, Sp, csrluExtractBTF) FOUR(HOST, Sp, csrluExtractM)
FOUR(HOST, Sp, csrlucond) FOUR(HOST, Sp, csrsubm2dense) FOUR(HOST, Sp, symgthr) FOUR(LACK, Sp, symgthr)
FOUR(LACK, Sp, csrqrrcond) FOUR(LACK, Sp, snluBuffersize) FOUR(LACK, Sp, snluFactor) FOUR(LACK, Sp, snluSolve)
#define EXTENDED(name) LACK(SpLcsrqr##name) LACK(SpQcsrqr##name)
EXTENDED(BufferInfo) EXTENDED(Factor) EXTENDED(Setup) EXTENDED(Solve) EXTENDED(SolveRefine)
EXTENDED(ZeroPivot) EXTENDED(rcond)
LACK(SpCreateGluInfo) LACK(SpDestroyGluInfo) LACK(SpCreateSnluInfo) LACK(SpDestroySnluInfo)
LACK(SpDgluAnalysis) LACK(SpDgluBufferSize) HOST(SpDgluExtractM) LACK(SpDgluFactor) LACK(SpDgluNumericBoost)
LACK(SpDgluReset) LACK(SpDgluSetup) LACK(SpDgluSetupByTile) LACK(SpDgluSolve) LACK(SpXgluZeroPivot)
LACK(SpXsnluAnalysis) LACK(SpXsnluFlops) LACK(SpXsnluReport) LACK(SpXsnluResizeSupernodeBy)
LACK(SpXsnluSetReorder) LACK(SpDnrminf) LACK(SpXcsrqrConfigInfo) LACK(Xcsrqr_dump) LACK(RfSetupM)
HOST(SpXcsr2csc) HOST(SpXcsr2csc_bufferSize) HOST(SpXcsrluConfig) HOST(SpXcsrluNnzM) HOST(SpXcsrnsep)
HOST(SpXcsrsubm) HOST(SpXcsrsubmNnz) HOST(SpXcsrsymperm) HOST(SpXcsrsymperm_bufferSize)
    /* clang-format on */
