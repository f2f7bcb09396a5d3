/* Starts hostwarp-compiler so that the program cannot tell: it gets no SIGCHLD, its `wait` finds no
 * child, and none of its pipes is held open. */
#ifndef HOSTWARP_JIT_CACHE_SPAWN_H
#define HOSTWARP_JIT_CACHE_SPAWN_H

#include "ptx/module.h"

/* Reads what the compiler needs of the environment. Call it first, on a thread of the program's,
 * since only those can know that no other is changing the environment. */
void jit_spawn_prepare(void);

enum { JIT_SPAWN_DESCRIPTORS = 4 };

/* Starts any program in that way, and returns 0 or an errno value. The first argument is its path.
 * `descriptors` become its first ones, with -1 for /dev/null. */
int jit_spawn(char *const *arguments, const int descriptors[JIT_SPAWN_DESCRIPTORS]);

/* `channel` becomes its standard input and output. An unattended one is of no use without a cache,
 * and is then not started. */
bool jit_spawn_compiler(int channel, bool unattended, struct ptx_error *error);

#endif
