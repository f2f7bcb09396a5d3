/* `hostwarp cache`. */
#include "cli/cache.h"

#include "base/debug.h"
#include "cli/command.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *cache_failure(int error)
{
    return error == EPERM ? "it is not private to this user" : strerror(error);
}

static int cache(char **operands)
{
    const char *action = operands[0] ? operands[0] : "show";
    bool clear = strcmp(action, "clear") == 0;
    if (!clear && strcmp(action, "show") != 0) {
        hw_message("cache has no action '%s'; it has 'show' and 'clear'", action);
        return EXIT_USAGE;
    }
    struct jit_cache_usage usage;
    if (!jit_cache_measure(&usage) || (clear && !jit_cache_clear())) {
        hw_message("cannot %s the cache in '%s': %s", action, usage.folder, cache_failure(errno));
        return EXIT_FAILURE;
    }
    if (!*usage.folder)
        puts(CACHE_NOWHERE);
    else if (clear)
        printf("removed %" PRIu64 " kernels from %s\n", usage.entries, usage.folder);
    else
        printf("folder   %s\nkernels  %" PRIu64 "\nsize     %.1f MiB of at most %" PRIu64 " MiB\n",
               usage.folder, usage.entries, (double)usage.bytes / (1 << 20), usage.limit >> 20);
    return EXIT_SUCCESS;
}

const struct command cache_command = {
    .name = "cache",
    .operands = "[show|clear]",
    .operand_kind = OPERANDS_OPTIONAL,
    .summary = "show or clear the cache of compiled kernels",
    .description = "Shows where compiled kernels are kept and how much room they take, or removes\n"
                   "them. A kernel that is not there starts in the interpreter. Clearing is safe\n"
                   "while programs run.\n",
    .main = cache,
};
