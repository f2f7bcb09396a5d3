/* The functions that we lack. */
#include "libs/nccl/status.h"

#define MISSING(name)                        \
    STAND_IN_MISSING(name, ncclInvalidUsage) \
    STAND_IN_MISSING(p##name, ncclInvalidUsage)

/* One-sided transfers, and communication from inside kernels */
MISSING(ncclPutSignal)
MISSING(ncclSignal)
MISSING(ncclWaitSignal)
MISSING(ncclDevCommCreate)
MISSING(ncclDevCommDestroy)
MISSING(ncclGetCftDeviceLeInfo)
MISSING(ncclGetLsaDevicePointer)
MISSING(ncclGetLsaMultimemDevicePointer)
MISSING(ncclGetMultimemDeviceLeInfo)
MISSING(ncclGetMultimemDevicePointer)
MISSING(ncclGetPeerDeviceLeInfo)
MISSING(ncclGetPeerDevicePointer)
MISSING(ncclGinBarrierCreateRequirement)
MISSING(ncclGinInboxA2ACreateRequirement)
MISSING(ncclGinOutboxCreateRequirement)
MISSING(ncclLLA2ACalcSlots)
MISSING(ncclLLA2ACreateRequirement)
MISSING(ncclLsaBarrierCreateRequirement)
MISSING(ncclTeamCft)
MISSING(ncclTeamCftMultimem)
MISSING(ncclTeamLsa)
MISSING(ncclTeamRail)
MISSING(ncclTeamRankToLsa)
MISSING(ncclTeamRankToWorld)
MISSING(ncclTeamWorld)

/* NCCL's own settings and logs */
MISSING(ncclParamBind)
MISSING(ncclParamDumpAll)
MISSING(ncclParamGet)
MISSING(ncclParamGetAllParameterKeys)
MISSING(ncclParamGetI16)
MISSING(ncclParamGetI32)
MISSING(ncclParamGetI64)
MISSING(ncclParamGetI8)
MISSING(ncclParamGetParameter)
MISSING(ncclParamGetStr)
MISSING(ncclParamGetU16)
MISSING(ncclParamGetU32)
MISSING(ncclParamGetU64)
MISSING(ncclParamGetU8)
MISSING(ncclResetDebugInit)
STAND_IN_MISSING(ncclResetDebugInitInternal, ncclInvalidUsage)

struct encryption {
    struct versioned head;
    int mode; /* 0 for none */
};

NCCL_API(ncclSetEncryption, const struct encryption *config)
{
    if (!config || !is_initialized(&config->head, sizeof *config))
        return BAD_ARGUMENT("config has not been set to NCCL_ENCRYPTION_CONFIG_INITIALIZER");
    return config->mode ? status_report(ncclInvalidUsage, "encryption is not supported; let the "
                                                          "ranks talk through a tunnel instead")
                        : ncclSuccess;
}
