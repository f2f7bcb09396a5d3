/* Points the functions of a loaded copy of NVIDIA's runtime, or of one of its libraries, at ours,
 * in memory. */
#ifndef HOSTWARP_RUNTIME_ENTRY_REDIRECT_H
#define HOSTWARP_RUNTIME_ENTRY_REDIRECT_H

#include "runtime/entry/copy.h"

#include <link.h>

/* No thread may be running the copy's code. Sets errno if it fails. */
bool redirect_copy(const struct dl_phdr_info *object, const struct cudart_copy *copy);

/* The same for each function that the object exports and that `handle`, from dlopen, has too. */
bool redirect_exports(const struct dl_phdr_info *object, const struct elf_symbols *symbols,
                      void *handle);

#endif
