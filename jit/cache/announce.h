/* Tells gdb and perf about compiled code, if one of them runs this process or HOSTWARP_DEBUG names
 * it. Every call here is safe from any thread. */
#ifndef HOSTWARP_JIT_CACHE_ANNOUNCE_H
#define HOSTWARP_JIT_CACHE_ANNOUNCE_H

#include "jit/cache/loader.h"

struct jit_announcement;

/* The first call reads the environment, so make it on a thread of the program's. */
bool jit_debugger_is_present(void);

/* `object` is what the image was loaded from. Returns what to withdraw, which may be NULL, before
 * the image is released. */
struct jit_announcement *jit_announce(const struct jit_image *image, struct elf_bytes object,
                                      const char *kernel);
void jit_withdraw(struct jit_announcement *announcement);

#endif
