/* How the cards are connected: each by PCI Express to one host bridge, and none by NVLink. */
#include "nvml/nvml.h"

#include <sched.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

enum { PEER_NVLINK = 2, PEER_QUESTIONS = 5 };
enum { PEER_OK = 0, PEER_NOT_SUPPORTED = 5 };
enum { SAME_BOARD = 0, HOST_BRIDGE = 30 };

struct pci_info {
    char short_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

/* The first two versions lack the long form of the address. */
static enum result give_pci_info(const struct gpu *gpu, struct pci_info *out, size_t size)
{
    enum result result = check_gpu(gpu, out);
    if (result != SUCCESS)
        return result;
    struct pci_info pci = {.bus = gpu->bus};
    memcpy(pci.bus_id, gpu->bus_id, sizeof pci.bus_id);
    memcpy(pci.short_bus_id, gpu->bus_id + 4, sizeof pci.short_bus_id);
    memcpy(out, &pci, size);
    return SUCCESS;
}

EXPORTED enum result nvmlDeviceGetPciInfo(const struct gpu *gpu, struct pci_info *pci)
{
    return give_pci_info(gpu, pci, offsetof(struct pci_info, bus_id));
}
ALIAS(nvmlDeviceGetPciInfo_v2, nvmlDeviceGetPciInfo);

EXPORTED enum result nvmlDeviceGetPciInfo_v3(const struct gpu *gpu, struct pci_info *pci)
{
    return give_pci_info(gpu, pci, sizeof *pci);
}

QUERY(nvmlDeviceGetMaxPcieLinkGeneration, gpu->capability >= 90 ? 5 : gpu->capability >= 80 ? 4 : 3)
ALIAS(nvmlDeviceGetGpuMaxPcieLinkGeneration, nvmlDeviceGetMaxPcieLinkGeneration);
ALIAS(nvmlDeviceGetCurrPcieLinkGeneration, nvmlDeviceGetMaxPcieLinkGeneration);
QUERY(nvmlDeviceGetMaxPcieLinkWidth, 16)
ALIAS(nvmlDeviceGetCurrPcieLinkWidth, nvmlDeviceGetMaxPcieLinkWidth);

static enum result check_pair(const struct gpu *one, const struct gpu *other, const void *out)
{
    return check_gpu(one, out) ?: check_gpu(other, out);
}

EXPORTED enum result nvmlDeviceGetP2PStatus(const struct gpu *one, const struct gpu *other,
                                            unsigned question, unsigned *answer)
{
    return GIVE(check_pair(one, other, question < PEER_QUESTIONS ? answer : NULL), answer,
                question == PEER_NVLINK ? PEER_NOT_SUPPORTED : PEER_OK);
}

EXPORTED enum result nvmlDeviceGetTopologyCommonAncestor(const struct gpu *one,
                                                         const struct gpu *other, unsigned *level)
{
    return GIVE(check_pair(one, other, level), level, one == other ? SAME_BOARD : HOST_BRIDGE);
}

EXPORTED enum result nvmlDeviceOnSameBoard(const struct gpu *one, const struct gpu *other,
                                           int *same)
{
    return GIVE(check_pair(one, other, same), same, one == other);
}

/* ---- The fabric. A state of 0 says that the card is in none; PyTorch takes an error as fatal.
 * ---- */

enum { FABRIC_SIZE = 28, FABRIC_V2_SIZE = 36, FABRIC_V3_SIZE = 40 };

EXPORTED enum result nvmlDeviceGetGpuFabricInfo(const struct gpu *gpu, void *fabric)
{
    enum result result = check_gpu(gpu, fabric);
    if (result == SUCCESS)
        memset(fabric, 0, FABRIC_SIZE);
    return result;
}

EXPORTED enum result nvmlDeviceGetGpuFabricInfoV(const struct gpu *gpu, unsigned *version)
{
    enum result result = check_gpu(gpu, version);
    if (result != SUCCESS)
        return result;
    size_t size = *version == STRUCT_VERSION(2, FABRIC_V2_SIZE)   ? FABRIC_V2_SIZE
                  : *version == STRUCT_VERSION(3, FABRIC_V3_SIZE) ? FABRIC_V3_SIZE
                                                                  : 0;
    if (size)
        memset(version + 1, 0, size - sizeof *version);
    return size ? SUCCESS : VERSION_MISMATCH;
}

/* ---- Affinity. Every CPU that the caller may use is as near to a card as any other. ---- */

EXPORTED enum result nvmlDeviceGetCpuAffinity(const struct gpu *gpu, unsigned words,
                                              unsigned long *set)
{
    cpu_set_t all[16] = {0};
    enum result result = check_gpu(gpu, words ? set : NULL);
    if (result != SUCCESS || sched_getaffinity(0, sizeof all, all) != 0)
        return result ?: NOT_SUPPORTED;
    memset(set, 0, words * sizeof *set);
    memcpy(set, all, MIN(words * sizeof *set, sizeof all));
    return SUCCESS;
}

EXPORTED enum result nvmlDeviceGetCpuAffinityWithinScope(const struct gpu *gpu, unsigned words,
                                                         unsigned long *set, unsigned scope)
{
    return nvmlDeviceGetCpuAffinity(gpu, words, scope <= 1 ? set : NULL);
}

/* So the thread is where it should be already. */
EXPORTED enum result nvmlDeviceSetCpuAffinity(const struct gpu *gpu)
{
    return check_gpu(gpu, gpu);
}
ALIAS(nvmlDeviceClearCpuAffinity, nvmlDeviceSetCpuAffinity);
