/* Grants the valid ranges within which a kernel's code passes by the hook, and takes them back.
 *
 * A range holds memory that is allocated and has been written. While races are looked for, it also
 * needs a reason why the detector can do without the access:
 *
 *   - The compiler has proved it free of races, in shared memory; see jit/ssa/intervals.c.
 *   - It reads device memory that the kernel has no pointer to write to, while the program has no
 *     stream that could run beside the kernel's. Only a stream that is made later can then race
 *     with it. So that such a race still shows, a worker's first reads of a launch are remembered.
 */
#include "emu/tools/check/defined.h"

#include <string.h>

enum { REMEMBERED_READS = 2048 };

void ranges_forget_all(struct cluster_watch *watch)
{
    memset(watch->valid_ranges, 0, watch->range_count * sizeof *watch->valid_ranges);
    ranges_forget_for_block(watch);
}

void ranges_forget_for_block(struct cluster_watch *watch)
{
    while (watch->block_range_count) {
        uint32_t index = watch->block_ranges[--watch->block_range_count];
        watch->valid_ranges[index].count = 0;
        watch->is_block_range[index] = false;
    }
}

static bool has_no_writer(const struct access *a, const struct record *record)
{
    const struct work *work = a->watch->work;
    if (!record || record->kind != EMU_MEMORY_DEVICE || !work->names_its_outputs ||
        a->kind != JIT_LOAD || record->output_of == work->queued_at ||
        (record->internal && work->writes_variables))
        return false;
    a->watch->remembered_reads += a->watch->remembered_reads < REMEMBERED_READS;
    return a->watch->remembered_reads == REMEMBERED_READS;
}

void ranges_grant(const struct access *a, struct shadow *shadow, const struct record *record)
{
    bool tracks = tracks_definedness(shadow, record);
    bool for_block = tracks && !record;
    size_t size = tracks ? defined_prefix(shadow) : shadow->size;
    struct cluster_watch *watch = a->watch;
    const struct jit_runs *runs = a->runs;
    if (!watch->grants_ranges || watch->holds_undefined || size < runs->below + runs->above ||
        (is_remembered(a, shadow) && !has_no_writer(a, record)))
        return;
    /* sync_tail_access has to see the first of these in each block, and after a barrier. */
    if ((a->flags & JIT_ACCESS_IN_TAIL) && CHECKS(BARRIER_DIVERGENCE)) {
        if (watch->actor_count > watch->warps_per_block)
            return;
        for_block = true;
    }
    if (for_block && !watch->is_block_range[runs->range]) {
        watch->is_block_range[runs->range] = true;
        watch->block_ranges[watch->block_range_count++] = runs->range;
    }
    watch->valid_ranges[runs->range] =
        (struct jit_valid_range){shadow->base + runs->below, size - runs->below - runs->above + 1};
}

/* A pointer may lie a little outside the memory that it is used for. */
void ranges_mark_outputs(struct work *work, const struct emu_launch *launch)
{
    const struct jit_outputs *outputs = &launch->code->facts.outputs;
    uint64_t pointer = 0;
    for (size_t word = 0; word < launch->kernel->entry->param_bytes / sizeof pointer; word++) {
        memcpy(&pointer, (const uint8_t *)launch->params + word * sizeof pointer, sizeof pointer);
        struct record *record = outputs->params >> word % 32 & 1 ? record_near(pointer) : NULL;
        if (record)
            record->output_of = work->queued_at;
    }
    work->names_its_outputs = !outputs->anywhere;
    work->writes_variables = outputs->variables;
}
