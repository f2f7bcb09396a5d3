/* Keeps hostwarp in the environment of a program that this process starts.
 *
 * Scripts set LD_PRELOAD to an allocator, tox passes on LD_LIBRARY_PATH alone, and tests set their
 * own ASAN_OPTIONS. None of them means to leave the emulated device. Only an environment that has
 * no LD_PRELOAD, and none of our stand-ins on its LD_LIBRARY_PATH, does leave it. Under
 * `hostwarp build` none does, since build tools such as SCons give each compiler a fresh one. */
#ifndef HOSTWARP_RUNTIME_ENTRY_INHERIT_H
#define HOSTWARP_RUNTIME_ENTRY_INHERIT_H

typedef int inherit_start(const void *request, char *const *environment);

/* Calls `start` with the environment, amended if need be, and returns its result. It allocates
 * only on the stack, so that it can run after vfork. */
int inherit_and_start(inherit_start *start, const void *request, char *const *environment);

#endif
