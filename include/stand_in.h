/* What can be told of one of our stand-in libraries from its name and its file. */
#ifndef HOSTWARP_INCLUDE_STAND_IN_H
#define HOSTWARP_INCLUDE_STAND_IN_H

#include <stdbool.h>
#include <string.h>

/* The functions that only report that they are not supported lie in this section. */
#define MISSING_SECTION ".hostwarp.missing"

/* Whether the table has this library, under any number. */
static inline bool stand_in_is_listed(const char *soname)
{
    static const char *const stems[] = {
#define STAND_IN(folder, library, ...) "lib" #library ".so",
#include "include/stand_ins.def"
#undef STAND_IN
    };
    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++) {
        if (strncmp(soname, stems[i], strlen(stems[i])) == 0)
            return true;
    }
    return false;
}

#endif
