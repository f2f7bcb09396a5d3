#include "emu/tools/own.h"

#include "base/origin.h"
#include "ptx/source.h"

#include <string.h>

bool entry_is_users(const struct emu_library *library, const struct ptx_function *entry)
{
    const char *frameworks = NULL;
    for (uint32_t i = 0; i < entry->insn_count; i++) {
        const struct ptx_loc *loc = ptx_users_line(&entry->insns[i]);
        if (!loc || loc->file == frameworks)
            continue;
        if (!origin_is_framework(loc->file))
            return true;
        frameworks = loc->file;
    }
    /* What CuPy writes for its own operations has no file, but always this beginning. */
    return !frameworks && !origin_is_framework(origin_of_address(library->image)) &&
           strncmp(entry->name, "cupy_", strlen("cupy_")) != 0;
}

bool kernel_is_users(struct emu_kernel *kernel)
{
    if (!kernel->is_owner_known) {
        kernel->is_users = entry_is_users(kernel->module->library, kernel->entry);
        kernel->is_owner_known = true;
    }
    return kernel->is_users;
}
