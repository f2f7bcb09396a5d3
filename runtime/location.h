/* Locations on the host, as virtual memory and pools name them. Nothing is bound to a NUMA node. */
#ifndef HOSTWARP_RUNTIME_LOCATION_H
#define HOSTWARP_RUNTIME_LOCATION_H

#include "emu/device/status.h"
#include "include/cuda_memory.h"

#include <stdio.h>
#include <unistd.h>

static inline bool location_is_host(const struct cudaMemLocation *location)
{
    return location->type == cudaMemLocationTypeHost ||
           location->type == cudaMemLocationTypeHostNuma;
}

/* Refuses a place on the host where no such memory can be made. Other locations pass. */
static inline enum status location_check_host(const struct cudaMemLocation *location,
                                              bool shareable)
{
    if (location->type == cudaMemLocationTypeHost && shareable)
        return refuse(ST_INVALID_VALUE, "host memory can be shared only if it names a NUMA node");
    if (location->type != cudaMemLocationTypeHostNuma || location->id == 0)
        return ST_OK;
    char path[64];
    (void)snprintf(path, sizeof path, "/sys/devices/system/node/node%d", location->id);
    return access(path, F_OK) == 0
               ? ST_OK
               : refuse(ST_INVALID_VALUE, "there is no NUMA node %d", location->id);
}

#endif
