#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 16, CHUNK_BYTES = 64 << 10, FIRST_CAPACITY = 2, HUGE_PAGE = 2 << 20 };

struct arena_chunk {
    struct arena_chunk *next;
    size_t total;  /* the bytes of this chunk and all the earlier ones */
    size_t mapped; /* its size if it is a mapping, and 0 if it is from calloc */
    _Alignas(ALIGNMENT) char bytes[];
};

static void *fail(struct arena *arena)
{
    if (arena->on_failure)
        longjmp(*arena->on_failure, 1);
    return NULL;
}

/* The passes over a long kernel would spend half their time on page faults and TLB misses. */
static struct arena_chunk *map_huge_pages(size_t bytes)
{
    char *start =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)start % HUGE_PAGE;
    if (before)
        munmap(start, before);
    munmap(start + before + bytes, HUGE_PAGE - before);
    madvise(start + before, bytes, MADV_HUGEPAGE);
    struct arena_chunk *chunk = (struct arena_chunk *)(start + before);
    chunk->mapped = bytes;
    return chunk;
}

static size_t total_of(const struct arena *arena)
{
    return arena->chunks ? arena->chunks->total : 0;
}

static char *add_chunk(struct arena *arena, size_t bytes)
{
    size_t size = sizeof(struct arena_chunk) + bytes;
    struct arena_chunk *chunk = size == HUGE_PAGE ? map_huge_pages(size) : calloc(1, size);
    if (!chunk)
        return fail(arena);
    chunk->total = total_of(arena) + size;
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        return fail(arena);
    bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
        size_t usual = total_of(arena) < 2 * (size_t)HUGE_PAGE
                           ? CHUNK_BYTES
                           : HUGE_PAGE - sizeof(struct arena_chunk);
        if (bytes > usual / 4)
            return add_chunk(arena, bytes);
        char *chunk = add_chunk(arena, usual);
        if (!chunk)
            return NULL;
        arena->next = chunk;
        arena->end = chunk + usual;
    }
    arena->next += bytes;
    return arena->next - bytes;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    if (count == 0)
        return arena_alloc(arena, FIRST_CAPACITY, size);
    if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
        return items;
    void *larger = arena_alloc(arena, 2 * count, size);
    return larger ? memcpy(larger, items, count * size) : NULL;
}

void arena_release(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *next = arena->chunks->next;
        if (arena->chunks->mapped)
            munmap(arena->chunks, arena->chunks->mapped);
        else
            free(arena->chunks);
        arena->chunks = next;
    }
    *arena = (struct arena){0};
}
