/* Words for the state of the kernel cache. */
#ifndef HOSTWARP_CLI_CACHE_H
#define HOSTWARP_CLI_CACHE_H

#include "jit/cache/disk.h"

#define CACHE_NOWHERE "there is no cache: set HOME, XDG_CACHE_HOME or HOSTWARP_CACHE_DIR"

/* For the errno of a function of jit/cache/disk.h. */
const char *cache_failure(int error);

#endif
