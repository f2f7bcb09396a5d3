/* Compiled objects on disk. The cache only saves time: whatever is wrong with it makes a miss.
 * Any number of threads and processes may use it at once. */
#ifndef HOSTWARP_JIT_CACHE_DISK_H
#define HOSTWARP_JIT_CACHE_DISK_H

#include "jit/spec.h"

#include <limits.h>

/* A hash of all that an object depends on. */
struct jit_key {
    uint64_t low, high;
};

struct jit_object {
    void *bytes; /* an ELF file, from malloc */
    size_t size;
    struct jit_facts facts;
};

/* In bytes, as the environment sets it. 0 means that nothing is to be stored. */
uint64_t jit_cache_limit(void);
/* This user's folder of entries, as the environment names it. */
bool jit_cache_find_folder(char path[static PATH_MAX]);
/* These return a descriptor of that folder, or -1. The second does not read the environment. */
int jit_cache_open(bool create);
int jit_cache_open_path(const char *path, bool create);

bool jit_cache_find(struct jit_key key, struct jit_object *object);
bool jit_cache_find_in(int folder, struct jit_key key, struct jit_object *object);
/* Also drops the entries that have gone unused for longest, to keep within the limit. */
bool jit_cache_store_in(int folder, uint64_t limit, struct jit_key key,
                        const struct jit_object *object);
/* Notes that code which the cache lacks is in use, and returns whether that was noted before. Such
 * notes may push each other out. */
bool jit_cache_note_use(struct jit_key key);

struct jit_cache_usage {
    char folder[PATH_MAX]; /* of this user's entries; "" if the environment names none */
    uint64_t entries, bytes, limit;
};

/* These set errno when they fail: EPERM if the folder is not private to this user. A folder that
 * does not exist counts as empty. */
bool jit_cache_measure(struct jit_cache_usage *usage);
bool jit_cache_clear(void);

#endif
