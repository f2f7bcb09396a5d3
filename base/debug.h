/* Messages to the user, and the switches of HOSTWARP_DEBUG. */
#ifndef HOSTWARP_BASE_DEBUG_H
#define HOSTWARP_BASE_DEBUG_H

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum debug_flag {
#define FLAG(id, word, help) DEBUG_##id,
#include "base/debug.def"
#undef FLAG
    DEBUG_FLAG_COUNT
};
_Static_assert(DEBUG_FLAG_COUNT < 64, "each flag is a bit of debug_flags()");

/* Writes "hostwarp: ", the text and a newline to stderr in one piece. Keeps errno. */
void hw_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* One bit for each flag that HOSTWARP_DEBUG names. An unknown word gets a message, once. */
uint64_t debug_flags(void);
bool debug_enabled(enum debug_flag flag);
/* As debug_enabled, but only if the name contains HOSTWARP_DEBUG_KERNEL or that is not set. */
bool debug_enabled_for(enum debug_flag flag, const char *kernel);

#endif
