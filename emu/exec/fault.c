#include "emu/exec/fault.h"

#include "base/debug.h"
#include "base/demangle.h"
#include "emu/device/machine.h"
#include "emu/exec/site.h"
#include "emu/observer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct culprit fault_culprit(const struct jit_warp *warp, uint32_t lanes, jit_site site)
{
    const uint32_t *id = warp->block->id;
    uint32_t thread = warp->index * JIT_LANES + (lanes ? (uint32_t)__builtin_ctz(lanes) : 0);
    return (struct culprit){{id[0], id[1], id[2]}, thread, thread, site};
}

void fault_thread_id(const struct emu_grid *grid, uint32_t thread, uint32_t id[3])
{
    const uint32_t *size = grid->config.launch.block_dim;
    id[0] = thread % size[0];
    id[1] = thread / size[0] % size[1];
    id[2] = thread / size[0] / size[1];
}

static void describe_threads(const struct emu_grid *grid, const struct culprit *culprit, char *text)
{
    uint32_t a[3];
    uint32_t b[3];
    fault_thread_id(grid, culprit->first_thread, a);
    fault_thread_id(grid, culprit->last_thread, b);
    if (culprit->first_thread == culprit->last_thread)
        snprintf(text, FAULT_TEXT_SIZE, "thread (%u,%u,%u)", a[0], a[1], a[2]);
    else
        snprintf(text, FAULT_TEXT_SIZE, "one of threads (%u,%u,%u) to (%u,%u,%u)", a[0], a[1], a[2],
                 b[0], b[1], b[2]);
}

void fault_describe_site(const struct emu_grid *grid, jit_site site, char *text)
{
    const struct ptx_insn *insn = insn_at(grid->config.code->kernel->module, site);
    text[0] = '\0';
    if (!insn)
        return;
    if (!insn->loc || !insn->loc->file) {
        snprintf(text, FAULT_TEXT_SIZE, ", at PTX line %u", insn->line);
        return;
    }
    const struct ptx_loc *outer = insn->loc;
    while (outer->inlined_at && outer->inlined_at->file)
        outer = outer->inlined_at;
    if (outer == insn->loc)
        snprintf(text, FAULT_TEXT_SIZE, ", at %s:%u", outer->file, outer->line);
    else
        snprintf(text, FAULT_TEXT_SIZE, ", at %s:%u, inlined at %s:%u", insn->loc->file,
                 insn->loc->line, outer->file, outer->line);
}

void fault_report(const struct emu_grid *grid, const struct culprit *culprit, const char *what)
{
    char threads[FAULT_TEXT_SIZE];
    char place[FAULT_TEXT_SIZE];
    describe_threads(grid, culprit, threads);
    fault_describe_site(grid, culprit->site, place);
    const char *name = grid->config.code->kernel->entry->name;
    char *readable = demangle(name);
    hw_message("%s in kernel %s, block (%u,%u,%u), %s%s", what, readable ? readable : name,
               culprit->block[0], culprit->block[1], culprit->block[2], threads, place);
    free(readable);
}

void fault_raise(struct jit_warp *warp, uint32_t lanes, jit_site site, enum emu_grid_error error,
                 const char *what)
{
    struct emu_grid *grid = cluster_of(warp)->grid;
    if (grid_fail(grid, error)) {
        struct culprit culprit = fault_culprit(warp, lanes, site);
        fault_report(grid, &culprit, what);
    }
    warp_abort(warp);
}

void hw_fault(struct jit_warp *warp, uint32_t lanes, jit_site site, enum jit_fault fault,
              uint64_t address)
{
    static const struct {
        const char *what;
        enum emu_grid_error error;
        bool has_address;
    } faults[] = {
        [JIT_FAULT_TRAP] = {"trap", EMU_GRID_TRAP, false},
        [JIT_FAULT_MISALIGNED] = {"misaligned address", EMU_GRID_MISALIGNED, true},
        [JIT_FAULT_ILLEGAL_ADDRESS] = {"illegal address", EMU_GRID_ILLEGAL_ADDRESS, true},
        [JIT_FAULT_ILLEGAL_INSTRUCTION] = {"illegal instruction", EMU_GRID_ILLEGAL_INSTRUCTION,
                                           false},
        [JIT_FAULT_STACK_OVERFLOW] = {"stack overflow (see cudaLimitStackSize)",
                                      EMU_GRID_STACK_OVERFLOW, false},
        [JIT_FAULT_BAD_CALL] = {"call through the bad function pointer", EMU_GRID_BAD_CALL, true},
        [JIT_FAULT_BAD_TEXTURE] = {"use of the bad texture or surface object",
                                   EMU_GRID_ILLEGAL_ADDRESS, true},
        [JIT_FAULT_SURFACE_BOUNDS] = {"access outside a surface, at the coordinate",
                                      EMU_GRID_ILLEGAL_ADDRESS, true},
    };
    char what[FAULT_TEXT_SIZE];
    snprintf(what, sizeof what, "%s 0x%" PRIx64, faults[fault].what, address);
    fault_raise(warp, lanes, site, faults[fault].error,
                faults[fault].has_address ? what : faults[fault].what);
}

void fault_no_memory(struct emu_grid *grid)
{
    if (grid_fail(grid, EMU_GRID_NO_MEMORY))
        hw_message("out of host memory while running kernel %s%s",
                   grid->config.code->kernel->entry->name,
                   emu_machine_address_space() == UINT64_MAX
                       ? ""
                       : "; raise the limit on address space that `ulimit -v` has set");
}

/* Ranks a wait by how much it tells: the innermost first, and then one with a known place. */
static unsigned blame_rank(const struct wait *wait)
{
    return 2 * wait->kind + (wait->site == UNKNOWN_SITE);
}

void fault_deadlock(struct cluster *cluster)
{
    const struct warp *blamed = NULL;
    const struct wait *wait = NULL;
    for (uint32_t i = 0; i < cluster->block_count * cluster->warps_per_block; i++) {
        for (const struct strand *s = cluster->warps[i].strands; s; s = s->next) {
            if (!wait || blame_rank(&s->wait) < blame_rank(wait)) {
                blamed = &cluster->warps[i];
                wait = &s->wait;
            }
        }
    }
    if (!grid_fail(cluster->grid, EMU_GRID_TRAP) || !wait)
        return;
    char what[FAULT_TEXT_SIZE] = "deadlock at the cluster's barrier";
    if (wait->kind == WAIT_MEETING)
        snprintf(what, sizeof what, "deadlock at a warp collective that not all its members reach");
    else if (wait->kind != WAIT_CLUSTER)
        snprintf(what, sizeof what, "deadlock at barrier %u", wait->barrier.id);
    if (EMU_OBSERVES(deadlocked) &&
        emu_observer->deadlocked(&blamed->jit, wait->lanes, wait->site, what))
        return;
    struct culprit culprit = fault_culprit(&blamed->jit, wait->lanes, wait->site);
    fault_report(cluster->grid, &culprit, what);
}
