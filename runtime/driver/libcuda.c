/* Our libcuda.so.1. Each export is a jump through a slot, which the constructor fills from
 * libhostwarp.so. So the driver API and the runtime API have one device between them. */
#include "base/x86/jump.h"
#include "include/stand_in.h"
#include "runtime/driver/exports.h"

#define SECTION_0 ".text"
#define SECTION_1 MISSING_SECTION

#define EXPORT(name, missing)                                     \
    __attribute__((visibility("default"))) runtime_function name; \
    __attribute__((used)) runtime_function *slot_##name;          \
    JUMP_DEFINE(SECTION_##missing, #name, "slot_" #name);
#include "runtime/driver/names.h"

static const struct driver_symbol symbols[] = {
#define EXPORT(name, missing) {name, &slot_##name},
#include "runtime/driver/names.h"
};

__attribute__((constructor)) static void fill_slots(void)
{
    hostwarp_private_bind_driver(symbols);
}
