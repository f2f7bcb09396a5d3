/* A bump allocator whose memory is freed all at once. */
#ifndef HOSTWARP_BASE_ARENA_H
#define HOSTWARP_BASE_ARENA_H

#include <setjmp.h>
#include <stddef.h>

/* Zero-initialize it. When memory runs out, an allocation jumps to `on_failure`, or returns NULL
 * if that is not set. The parser and the compiler set it, so their inner code checks nothing. */
struct arena {
    struct arena_chunk *chunks;
    char *next, *end;
    jmp_buf *on_failure;
};

/* Zeroed and aligned to 16 bytes. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
/* Returns `items`, or a larger copy of it, with room for one more than `count`. The array must
 * have grown through this function alone, since its capacity follows from its count. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size);
void arena_release(struct arena *arena);

/* For a walk along a list whose nodes were made one after another: fetches what will soon come. The
 * processor cannot foresee such a walk, and a long kernel's lists are larger than its caches. */
static inline void arena_look_ahead(const void *node, unsigned lines)
{
    enum { DISTANCE = 2048, LINE = 64 };
    for (unsigned i = 0; i < lines; i++)
        __builtin_prefetch((const char *)node + DISTANCE + i * LINE);
}

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
/* Appends to an array that starts as NULL and 0. Needs `on_failure`. */
#define ARENA_PUSH(arena, items, count, ...)                                \
    ((items) = (__typeof__(items))arena_grow(arena, (void *)(items), count, \
                                             sizeof(__typeof__(*(items)))), \
     (items)[count] = (__VA_ARGS__), (void)(count)++)

#endif
