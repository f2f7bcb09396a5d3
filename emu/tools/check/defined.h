/* Follows which bytes have been written. It is inlined into access.c's code for each processor. */
#ifndef HOSTWARP_EMU_TOOLS_CHECK_DEFINED_H
#define HOSTWARP_EMU_TOOLS_CHECK_DEFINED_H

#include "emu/tools/check/check.h"

#include <string.h>

static inline bool tracks_definedness(const struct shadow *shadow, const struct record *record)
{
    return shadow->written && !(record && record->all_written);
}

/* How many bytes from the start on have all been written. Each is looked at about once. */
static inline size_t defined_prefix(struct shadow *shadow)
{
    size_t prefix = atomic_load_explicit(&shadow->written_prefix, memory_order_relaxed);
    if (prefix == shadow->size || !shadow->written[prefix])
        return prefix;
    const uint8_t *gap = memchr(shadow->written + prefix, 0, shadow->size - prefix);
    prefix = gap ? (size_t)(gap - shadow->written) : shadow->size;
    atomic_store_explicit(&shadow->written_prefix, prefix, memory_order_relaxed);
    return prefix;
}

static inline void defined_lower_prefix(struct shadow *shadow, size_t offset)
{
    if (offset < shadow->written_prefix)
        shadow->written_prefix = offset;
}

/* A value counts as undefined only if all of its bytes are, so that padding does not. */
static inline uint32_t undefined_lanes(const struct access *a, uint32_t lanes,
                                       const struct shadow *shadow)
{
    uint32_t undefined = 0;
    FOREACH_BIT (lane, lanes) {
        const uint8_t *written = shadow->written + (a->addresses[lane] - shadow->base);
        if (!*written && !memchr(written, 1, a->bytes))
            undefined |= 1U << lane;
    }
    return undefined;
}

static inline void define_lanes(const struct access *a, uint32_t lanes, uint32_t undefined,
                                struct shadow *shadow)
{
    if (lanes && !shadow->ever_written)
        shadow->ever_written = true;
    while (lanes) {
        struct span span = take_span(&lanes, undefined ? 0 : a->layout.follows);
        size_t offset = a->addresses[span.first] - shadow->base;
        memset(shadow->written + offset, !(undefined >> span.first & 1),
               (size_t)span.count * a->bytes);
        if (undefined >> span.first & 1)
            defined_lower_prefix(shadow, offset);
    }
}

/* Returns the lanes that read what has not been written. A plain copy of that is undefined too. */
static inline uint32_t defined_access(const struct access *a, uint32_t lanes, struct shadow *shadow)
{
    uint32_t *copied = &a->own->undefined[JIT_ACCESS_COPY_OF(a->flags)];
    bool copies = a->kind == JIT_STORE && JIT_ACCESS_COPY_OF(a->flags) && a->watch->holds_undefined;
    uint32_t stored = copies ? *copied & lanes : 0;
    size_t prefix = defined_prefix(shadow);
    if (prefix == shadow->size && !stored)
        return 0;
    lanes &= ~lanes_within(a->addresses, a->bytes, shadow->base, prefix) | stored;
    uint32_t loaded = a->kind == JIT_STORE ? 0 : undefined_lanes(a, lanes, shadow);
    if (a->kind != JIT_LOAD) {
        define_lanes(a, lanes, stored, shadow);
    } else if (loaded) {
        *copied |= loaded;
        /* The hook now has to see each load and store, to follow the value. */
        if (!a->watch->holds_undefined)
            ranges_forget_all(a->watch);
        a->watch->holds_undefined = true;
    }
    return loaded;
}

#endif
