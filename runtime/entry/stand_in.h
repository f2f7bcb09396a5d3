#ifndef HOSTWARP_RUNTIME_ENTRY_STAND_IN_H
#define HOSTWARP_RUNTIME_ENTRY_STAND_IN_H

#include "base/elf_file.h"

#include <limits.h>
#include <link.h>

/* If the object is one of NVIDIA's that stand_ins.def lists, points its functions at those of our
 * stand-in or says why it cannot, and returns true. Call it before the object's constructors. */
bool stand_in_replace(const struct dl_phdr_info *object, const struct elf_file *file);

/* Finds one of our files: in the folder of the stand-ins once installed, and otherwise in this
 * folder of a build tree, as seen from libhostwarp.so. */
bool stand_in_find_file(const char *build_folder, const char *name, char path[PATH_MAX]);

#endif
