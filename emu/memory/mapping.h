/* Virtual memory: reserved ranges of addresses, pieces of memory, and mappings of the one onto the
 * other. None belongs to a context. Pieces and mappings are whole EMU_MAPPING_UNITs. A NULL
 * device stands for the host. */
#ifndef HOSTWARP_EMU_MEMORY_MAPPING_H
#define HOSTWARP_EMU_MEMORY_MAPPING_H

#include "emu/memory/memory.h"
#include "include/cuda_memory.h"

#include <sys/types.h>

enum { EMU_MAPPING_UNIT = 2 << 20 };

struct emu_span {
    char *base;
    size_t size;
};

/* Part of a file in memory, so that it can be mapped twice. It lies in emu/share/store.h until it
 * is exported, and then in a file of its own, which can be passed to another process. */
struct emu_piece {
    unsigned held; /* by the program */
    LIST_HEAD(, emu_mapping) mappings;
    void *handle;
    struct emu_device *device;
    int node; /* the NUMA node that it is said to be in, if it is the host's */
    size_t size;
    int file;
    off_t offset;
    bool shareable, imported, in_store;
};

/* The program holds the result once. */
enum status emu_piece_create(struct emu_device *device, int node, size_t size,
                             struct emu_piece **piece);
/* Both duplicate the descriptor. Device memory becomes that of `device`, and the host's stays the
 * host's. The second may unlock. */
enum status emu_piece_import(struct emu_device *device, int descriptor, struct emu_piece **piece);
enum status emu_piece_export(struct emu_piece *piece, int *descriptor);
/* Only one that the program holds. */
enum status emu_piece_find(const void *handle, struct emu_piece **piece);
/* The program takes another hold of the piece that is mapped there. */
enum status emu_piece_hold_at(const void *address, struct emu_piece **piece);
void emu_piece_let_go(struct emu_piece *piece);

/* `hint` is where the program would like it, or NULL. */
enum status emu_range_reserve(size_t size, size_t alignment, void *hint, void **base);
enum status emu_range_free(void *base, size_t size);
bool emu_range_covers(const void *address);
/* Zeros if the address is not reserved. */
struct emu_span emu_range_at(const void *address);

/* No device can reach it yet. */
enum status emu_mapping_create(char *base, size_t size, struct emu_piece *piece, size_t offset);
enum status emu_mapping_access(const void *address, const struct emu_device *device,
                               enum cudaMemAccessFlags *access);
/* These take whole mappings, the first without gaps, and may unlock. One process has one set of
 * page tables, so every device can do what any of them is allowed to. */
enum status emu_mappings_allow(char *base, size_t size, const struct emu_device *device,
                               enum cudaMemAccessFlags access);
enum status emu_mappings_remove(char *base, size_t size);

#endif
