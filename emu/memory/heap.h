/* The bytes behind allocations. They lie in one reserved region, far from the program's own data,
 * so that a kernel that strays faults. Pages are committed when they are touched. */
#ifndef HOSTWARP_EMU_MEMORY_HEAP_H
#define HOSTWARP_EMU_MEMORY_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { EMU_HEAP_ALIGN = 512 };

struct emu_block {
    char *base;
    size_t capacity;
    struct emu_slab *slab;
};

/* `bytes` is the most that will be in use at once. */
void emu_heap_configure(uint64_t bytes);
/* From now on every block is a large one, far from the others, at an address that is not used again
 * for a long time. Call it before the first is taken. */
void emu_heap_spread(void);
/* Whether that has been asked for. Other allocators then leave gaps too. */
bool emu_heap_is_spread(void);
/* A large block starts as zeros and faults once it is given back, as on a GPU, unless it is
 * `pooled`: those keep their pages for each other. Blocks `for_host`, which the program itself
 * writes, never have the others as neighbours. */
bool emu_heap_take(size_t size, bool pooled, bool for_host, struct emu_block *block);
void emu_heap_give_back(const struct emu_block *block);
/* What pooled blocks that were given back still keep. New blocks take its place. */
size_t emu_heap_idle_bytes(void);
/* Zeroes a block that was just taken and is not pooled, without committing a large one. */
void emu_heap_clear(const struct emu_block *block);
/* Gives up the pages of a large block, which stays taken. */
void emu_heap_discard(const struct emu_block *block);

/* The pages that a block shares with its neighbours, and the file that holds them, or -1. */
struct emu_heap_extent {
    char *base;
    size_t size;
    int file;
};
struct emu_heap_extent emu_heap_extent(const struct emu_block *block);
/* Moves that extent into a file of zeros, at the same addresses. Nothing may write to it meanwhile.
 * On success the heap owns the file. */
bool emu_heap_move_to_file(const struct emu_block *block, int file);

/* Whether the address lies in the region, in use or not. */
bool emu_heap_covers(const void *address);

#endif
