/* The map of all memory that the device knows, in the process's one address space. */
#ifndef HOSTWARP_EMU_MEMORY_MEMORY_H
#define HOSTWARP_EMU_MEMORY_MEMORY_H

#include "emu/device/device.h"
#include "emu/memory/heap.h"

enum emu_memory_kind {
    EMU_MEMORY_DEVICE,
    EMU_MEMORY_MANAGED,
    EMU_MEMORY_PINNED,
    EMU_MEMORY_REGISTERED, /* the program's own */
};

struct emu_allocation {
    char *base; /* aligned to 512 bytes, unless registered */
    size_t size;
    enum emu_memory_kind kind;
    unsigned flags; /* as the program gave them */
    uint64_t id;
    struct emu_context *context;
    /* Part of a module, an array or the like, which the program cannot free by its address. */
    bool internal;
    /* The program has freed it. The bytes stay while something holds a reference. */
    bool freed;
    bool mapped; /* one of emu/memory/mapping.h, from which a copy may run on into the next */
    bool read_only, guarded; /* for the device; and as emu/memory/registered.h says */
    bool unbacked;           /* a graph's, which has addresses but is not counted as in use */
    bool synchronous;        /* a copy without a stream ends before its call returns */
    unsigned references;     /* being not `freed` counts as one */
    struct emu_pool *pool;
    struct emu_import *import;             /* if another process owns the bytes */
    struct emu_graph_memory *graph_memory; /* while a graph's node can allocate it again */
    struct emu_advice *advice;             /* of managed memory; from malloc */
    uint64_t freed_in;                     /* the id of the stream in which it was freed, or 0 */
    LIST_ENTRY(emu_allocation) pool_link;
    struct emu_block block; /* zeros if it is not from the heap */
    struct emu_resource resource;
    void *watch; /* the observer's */
};

/* `bytes` is how much of this machine's memory all devices together may use. */
void emu_memory_configure(uint64_t bytes);
/* `size` is not 0. The context owns the result. Its bytes are not cleared. */
enum status emu_memory_alloc(struct emu_context *context, enum emu_memory_kind kind, size_t size,
                             struct emu_allocation **allocation);
/* No context owns the result: it lasts until it is freed, as stream-ordered memory does. */
enum status emu_memory_alloc_pooled(struct emu_context *context, struct emu_pool *pool, size_t size,
                                    struct emu_allocation **allocation);
/* Device memory that has only its addresses, until emu_memory_back. */
enum status emu_memory_alloc_unbacked(struct emu_context *context, size_t size,
                                      struct emu_allocation **allocation);
enum status emu_memory_back(struct emu_allocation *allocation);
/* Its bytes are lost. */
void emu_memory_unback(struct emu_allocation *allocation);
enum status emu_memory_register(struct emu_context *context, void *base, size_t size,
                                struct emu_allocation **allocation);
/* Enters a mapping of emu/memory/mapping.h. The caller owns the result, which is `internal`. */
enum status emu_memory_add_mapped(struct emu_device *device, char *base, size_t size,
                                  struct emu_allocation **allocation);
/* Enters another process's memory. The context owns the result, and the result owns `import`. */
enum status emu_memory_add_imported(struct emu_context *context, char *base, size_t size,
                                    struct emu_import *import, struct emu_allocation **allocation);
/* For memory that is not from the heap; a `device` of NULL stands for the host. The first sets the
 * bytes aside against other processes, and the second must follow it. That one counts bytes as in
 * use, or as free again if they are negative, and gives up the rest of a claim. */
enum status emu_memory_claim(const struct emu_device *device, size_t size);
void emu_memory_account(struct emu_device *device, int64_t bytes);
/* Marks it freed and drops that reference. It waits for nothing. */
void emu_memory_free(struct emu_allocation *allocation);
/* Undoes emu_memory_free, for an allocation that another reference has kept. No context owns it. */
void emu_memory_revive(struct emu_allocation *allocation);
void emu_memory_retain(struct emu_allocation *allocation);
void emu_memory_release(struct emu_allocation *allocation);

/* The allocation that holds this byte, or NULL. Only the second finds one that is `freed`. */
struct emu_allocation *emu_memory_find(const void *address);
struct emu_allocation *emu_memory_find_kept(const void *address);
/* The same for an address that work may name, which includes what a graph has yet to allocate. */
struct emu_allocation *emu_memory_find_usable(const void *address);

static inline bool emu_memory_on_host(const struct emu_allocation *allocation)
{
    return allocation->kind == EMU_MEMORY_PINNED || allocation->kind == EMU_MEMORY_REGISTERED;
}

/* Whether it is pinned memory that the calls which free device memory refuse. */
static inline bool emu_memory_needs_host_free(const struct emu_allocation *allocation)
{
    return emu_memory_on_host(allocation) && !allocation->pool && !allocation->import;
}

/* Whether it is device memory that the program allocated, in no pool and for no graph. */
static inline bool emu_memory_is_plain(const struct emu_allocation *allocation)
{
    return allocation->kind == EMU_MEMORY_DEVICE && allocation->block.slab &&
           !allocation->internal && !allocation->pool && !allocation->graph_memory;
}

static inline bool emu_memory_holds(const struct emu_allocation *allocation, const void *address,
                                    size_t size)
{
    size_t offset = (uintptr_t)address - (uintptr_t)allocation->base;
    return offset <= allocation->size && size <= allocation->size - offset;
}

/* What a new allocation on this device could still have. */
uint64_t emu_memory_available(const struct emu_device *device);

#endif
