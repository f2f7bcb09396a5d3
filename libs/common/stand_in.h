/* What every stand-in library has: its exports, its gaps, its version and its messages. */
#ifndef HOSTWARP_LIBS_COMMON_STAND_IN_H
#define HOSTWARP_LIBS_COMMON_STAND_IN_H

#include "base/debug.h"
#include "include/library_support.h"
#include "include/stand_in.h"
#include "libs/common/runtime.h"

#include <stdatomic.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))

/* Defines a function that names itself, once, and fails. */
#define STAND_IN_MISSING(name, status)                                \
    EXPORTED __attribute__((section(MISSING_SECTION))) int name(void) \
    {                                                                 \
        static atomic_bool reported;                                  \
        stand_in_report_missing(#name, &reported);                    \
        return status;                                                \
    }
void stand_in_report_missing(const char *name, atomic_bool *reported);

/* Each returns `status`. A refusal is for a bad argument, and is printed only under
 * HOSTWARP_DEBUG=api. A report is for a limit of ours, and is always printed. */
static inline int stand_in_refuse(int status, const char *function, const char *reason)
{
    if (debug_enabled(DEBUG_API))
        hw_message("%s refused: %s", function, reason);
    return status;
}
#define stand_in_report(status, ...) (hw_message(__VA_ARGS__), status)

/* The release of NVIDIA's library that this soname stands for. */
enum version_part { VERSION_MAJOR, VERSION_MINOR, VERSION_PATCH, VERSION_PART_COUNT };
extern const int stand_in_version[VERSION_PART_COUNT];
extern const int stand_in_runtime_version;
/* Answers a GetProperty call. False if an argument is bad. */
bool stand_in_get_version_part(unsigned part, int *value);

/* Whether there is a device to work on. */
bool stand_in_has_device(void);
/* An attribute of the current device, or 0 if there is none. */
int stand_in_device_attribute(enum cudaDeviceAttr attribute);

#endif
