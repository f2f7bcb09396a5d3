#ifndef HOSTWARP_RUNTIME_ENTRY_OVERWRITE_H
#define HOSTWARP_RUNTIME_ENTRY_OVERWRITE_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* Changes an aligned word of a loaded object, even a read-only one. Sets errno if it fails. */
bool overwrite_word(const struct dl_phdr_info *object, uintptr_t address, uintptr_t value);

#endif
