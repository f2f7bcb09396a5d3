/* Whose a file is: the user's, who can change and rebuild it, or some installed package's. */
#ifndef HOSTWARP_BASE_ORIGIN_H
#define HOSTWARP_BASE_ORIGIN_H

#include <stdbool.h>

/* The path of the program or library that holds the address, or NULL. It stays while that is
 * loaded. Unlike dladdr, this takes no longer in a library with a million symbols. */
const char *origin_of_address(const void *address);

/* Whether the file came with a Python package. conda's libraries lie outside their packages, but
 * are loaded by paths that lead through them. The path may be NULL. */
bool origin_is_package(const char *path);
/* Whether the file is part of a well-known Python framework for GPUs, or was written by one.
 * Another package may be the user's own. The path may be NULL. */
bool origin_is_framework(const char *path);

#endif
