/* The exports of libcublasLt.so that we lack. */
#include "libs/blas/status.h"

/* clang-format off */
#define LACK(name) MISSING(cublasLt##name)

LACK(EmulationDescCreate) LACK(EmulationDescDestroy) LACK(EmulationDescInit_internal)
LACK(EmulationDescGetAttribute) LACK(EmulationDescSetAttribute)
LACK(LoggerForceDisable) LACK(LoggerOpenFile) LACK(LoggerSetCallback) LACK(LoggerSetFile)
LACK(LoggerSetLevel) LACK(LoggerSetMask)

/* The rest are in no header: NVIDIA's other libraries call them. */
LACK(AlgoCharacteristicGetAttribute) LACK(ClearNvjetCache) LACK(CtxInit) LACK(ShutdownCtx)
LACK(GetEnvironmentMode) LACK(SetEnvironmentMode) LACK(MatmulAlgoConfigGetAttributeRange)
LACK(HeuristicLutSerializeEntry) LACK(HeuristicsCacheCreate) LACK(HeuristicsCacheDestroy)
LACK(HeuristicsCacheGet) LACK(HeuristicsCachePut)
LACK(LegacyGemmACC) LACK(LegacyGemmUtilizationCCC) LACK(LegacyGemmUtilizationDDD)
LACK(LegacyGemmUtilizationZZZ)

#define ALGORITHMS(types) \
    LACK(types##MatmulAlgoCapGetAttribute) LACK(types##MatmulAlgoCheck) LACK(types##MatmulAlgoInit)
#define PRODUCT(types) ALGORITHMS(types) \
    LACK(types##Matmul) LACK(types##MatmulAlgoGetHeuristic) LACK(types##MatmulAlgoGetIds)
#define GEMM(types) PRODUCT(types) LACK(LegacyGemm##types) LACK(_for_cublas_##types)
#define FP8(factors) \
    ALGORITHMS(factors##Fp32Bf16Bf16) ALGORITHMS(factors##Fp32Bf16E4m3) \
    ALGORITHMS(factors##Fp32Fp16E4m3) ALGORITHMS(factors##Fp32Fp16Fp16) \
    ALGORITHMS(factors##Fp32Fp32Fp32)
#define MIXED_FP8(factors) FP8(factors) \
    ALGORITHMS(factors##Fp32Bf16E5m2) ALGORITHMS(factors##Fp32Fp16E5m2)

GEMM(BII) GEMM(BSS) GEMM(CCC) GEMM(DDD) GEMM(HHH) GEMM(HSH) GEMM(HSS) GEMM(SSS) GEMM(TSS) GEMM(TST)
GEMM(ZZZ) PRODUCT(ACC) PRODUCT(BSB) PRODUCT(KCC) PRODUCT(KCK) PRODUCT(VCC) PRODUCT(VCV)
FP8(E4m3E4m3) MIXED_FP8(E4m3E5m2) MIXED_FP8(E5m2E4m3)
    /* clang-format on */
