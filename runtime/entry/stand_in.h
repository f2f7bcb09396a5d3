#ifndef HOSTWARP_RUNTIME_ENTRY_STAND_IN_H
#define HOSTWARP_RUNTIME_ENTRY_STAND_IN_H

#include "base/elf_file.h"

#include <link.h>

/* If the object is one of NVIDIA's that stand_ins.def lists, points its functions at those of our
 * stand-in or says why it cannot, and returns true. Call it before the object's constructors. */
bool stand_in_replace(const struct dl_phdr_info *object, const struct elf_file *file);

#endif
