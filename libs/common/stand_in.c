#include "libs/common/stand_in.h"

#include "base/failure.h"

void stand_in_report_missing(const char *name, atomic_bool *reported)
{
    if (!atomic_exchange(reported, true))
        failure_report("%s is not supported", name);
}

bool stand_in_get_version_part(unsigned part, int *value)
{
    if (part >= VERSION_PART_COUNT || !value)
        return false;
    *value = stand_in_version[part];
    return true;
}

bool stand_in_has_device(void)
{
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

int stand_in_device_attribute(enum cudaDeviceAttr attribute)
{
    int device = 0, value = 0;
    if (cudaGetDevice(&device) == cudaSuccess)
        cudaDeviceGetAttribute(&value, attribute, device);
    return value;
}
