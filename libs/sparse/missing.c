/* The exports of libcusparse.so that we lack. */
#include "libs/sparse/handle.h"

/* clang-format off */
#define LACK(name) STAND_IN_MISSING(cusparse##name, SPARSE_NOT_SUPPORTED)
#define FOUR(name) LACK(S##name) LACK(D##name) LACK(C##name) LACK(Z##name)
#define PRUNE(name) LACK(Hprune##name) LACK(Sprune##name) LACK(Dprune##name)

FOUR(bsrxmv) FOUR(csr2csru) FOUR(csrcolor) FOUR(csru2csr) FOUR(csru2csr_bufferSizeExt)

PRUNE(Csr2csr) PRUNE(Csr2csrByPercentage) PRUNE(Csr2csrByPercentage_bufferSizeExt) PRUNE(Csr2csrNnz)
PRUNE(Csr2csrNnzByPercentage) PRUNE(Csr2csr_bufferSizeExt) PRUNE(Dense2csr)
PRUNE(Dense2csrByPercentage) PRUNE(Dense2csrByPercentage_bufferSizeExt) PRUNE(Dense2csrNnz)
PRUNE(Dense2csrNnzByPercentage) PRUNE(Dense2csr_bufferSizeExt)

LACK(CreateColorInfo) LACK(CreateCsru2csrInfo) LACK(CreatePruneInfo) LACK(DestroyColorInfo)
LACK(DestroyCsru2csrInfo) LACK(DestroyPruneInfo) LACK(LoggerForceDisable) LACK(LoggerOpenFile)
LACK(LoggerSetCallback) LACK(LoggerSetFile) LACK(LoggerSetLevel) LACK(LoggerSetMask) LACK(SpGEAM)
LACK(SpGEAM_bufferSize) LACK(SpGEAM_createDescr) LACK(SpGEAM_destroyDescr) LACK(SpGEAM_nnz)
LACK(SpMMOp) LACK(SpMMOp_createPlan) LACK(SpMMOp_destroyPlan) LACK(SpMVDescrGetParam)
LACK(SpMVDescrSetParam) LACK(SpMVGeneric) LACK(SpMVGeneric_bufferSize) LACK(SpMVGeneric_preprocess)
LACK(SpMVOp) LACK(SpMVOp_bufferSize) LACK(SpMVOp_createDescr) LACK(SpMVOp_createPlan)
LACK(SpMVOp_destroyDescr) LACK(SpMVOp_destroyPlan) LACK(SpMVOp_setGlobalUserData)
LACK(SpMV_createDescr) LACK(SpMV_destroyDescr) LACK(SpMatConvert) LACK(SpMatConvertDescrCreate)
LACK(SpMatConvertDescrDestroy) LACK(SpMatConvert_analysis) LACK(SpMatConvert_bufferSize)
LACK(SpMatGetPointers) LACK(SpMatGetSizes) LACK(SpMatSetPointers)
    /* clang-format on */
