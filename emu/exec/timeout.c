/* Ends a launch that has run for too long. Its warps go on until each has to wait or comes round a
 * loop, so that the report shows where they are stuck, and not where they stood in a queue. */
#include "base/debug.h"
#include "base/demangle.h"
#include "emu/device/debugging.h"
#include "emu/exec/balance.h"
#include "emu/exec/clock.h"
#include "emu/exec/fault.h"
#include "emu/exec/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TICKS_PER_LOOK = 256, MOST_BLOCKS_SHOWN = 16 };

static void announce(const struct emu_grid *root)
{
    const char *name = root->config.code->kernel->entry->name;
    char *readable = demangle(name);
    hw_message("kernel %s has run for more than %g s, and --kernel-timeout ends it",
               readable ? readable : name, (double)emu_debugging.kernel_timeout / 1e9);
    free(readable);
}

void timeout_check(struct emu_grid *grid)
{
    struct emu_grid *root = grid->root;
    uint64_t now = clock_now();
    uint64_t deadline = atomic_load_explicit(&root->deadline, memory_order_relaxed);
    /* The time that counts is that of compiled code, so that an empty cache fails no test. */
    bool starts = !deadline || jit_code_awaits_compiler(grid->config.code);
    if (starts)
        atomic_compare_exchange_strong(&root->deadline, &deadline,
                                       now + emu_debugging.kernel_timeout);
    if (starts || now < deadline)
        return;
    pthread_mutex_lock(&root->lock);
    if (grid_fail(root, EMU_GRID_TIMEOUT))
        announce(root);
    pthread_mutex_unlock(&root->lock);
}

void hw_tick(struct jit_warp *warp, uint32_t active, jit_site site)
{
    struct cluster *cluster = cluster_of(warp);
    if (!emu_debugging.kernel_timeout) {
        balance_tick(warp);
        return;
    }
    warp->ticks = TICKS_PER_LOOK;
    if (cluster->replay) {
        if (replay_expired(cluster->replay))
            warp_abort(warp);
        return;
    }
    timeout_check(cluster->grid);
    if (!grid_has_failed(cluster->grid))
        return;
    warp->ticks = 0; /* for its other strands */
    warp_wait(warp,
              &(struct wait){
                  .kind = WAIT_FOR_EVER, .lanes = warp->lanes, .site = site, .result = active});
}

/* ---- The report ---- */

static void describe_strand(FILE *out, const struct emu_grid *grid, const struct strand *strand)
{
    const struct wait *wait = &strand->wait;
    uint32_t lanes = wait->kind == WAIT_FOR_EVER ? wait->result : strand->lanes;
    char place[FAULT_TEXT_SIZE];
    fault_describe_site(grid, wait->site, place);
    if (lanes != UINT32_MAX)
        (void)fprintf(out, "lanes %#010x ", lanes);
    if (wait->kind == WAIT_FOR_EVER)
        (void)fprintf(out, "running%s", place + (*place == ','));
    else if (wait->kind == WAIT_MEETING)
        (void)fprintf(out, "waiting at a warp collective%s", place);
    else if (wait->kind == WAIT_CLUSTER)
        (void)fprintf(out, "waiting at the cluster's barrier%s", place);
    else
        (void)fprintf(out, "waiting at barrier %u%s", wait->barrier.id, place);
    if (lanes != strand->lanes)
        (void)fprintf(out, "; lanes %#010x waiting to reconverge", strand->lanes & ~lanes);
}

/* From malloc, or NULL. In code with sweeps, one `struct warp` is each warp in turn. */
static char *describe_warp(const struct block *block, uint32_t index)
{
    const struct emu_grid *grid = block->cluster->grid;
    const struct warp *warp = &block->warps[grid->config.code->facts.sweeps ? 0 : index];
    if (index > warp->jit.index)
        return strdup("not started");
    if (index < warp->jit.index || !warp->strands)
        return strdup("ended");
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    for (const struct strand *strand = warp->strands; out && strand; strand = strand->next) {
        describe_strand(out, grid, strand);
        (void)fputs(strand->next ? "; " : "", out);
    }
    if (out)
        (void)fclose(out);
    return text;
}

static void report_warps(const struct block *block, uint32_t first, uint32_t last, const char *text)
{
    const struct emu_grid *grid = block->cluster->grid;
    const uint32_t *id = block->jit.id;
    const char *child = grid == grid->root ? "" : grid->config.code->kernel->entry->name;
    char *readable = demangle(child);
    char warps[sizeof "warps 4294967295-4294967295"];
    if (first == last)
        (void)snprintf(warps, sizeof warps, "warp %u", first);
    else
        (void)snprintf(warps, sizeof warps, "warps %u-%u", first, last);
    hw_message("  block (%u,%u,%u)%s%s, %s: %s", id[0], id[1], id[2], *child ? " of " : "",
               readable ? readable : child, warps, text);
    free(readable);
}

static void report_block(const struct block *block)
{
    uint32_t count = warps_for(block->cluster->grid->block_threads);
    char *text = describe_warp(block, 0);
    for (uint32_t first = 0, end = 1; text; end++) {
        char *next = end < count ? describe_warp(block, end) : NULL;
        if (!next || strcmp(text, next) != 0) {
            report_warps(block, first, end - 1, text);
            first = end;
        }
        free(text);
        text = next;
    }
}

void timeout_report(const struct cluster *cluster)
{
    struct emu_grid *root = cluster->grid->root;
    pthread_mutex_lock(&root->lock);
    for (uint32_t i = 0; i < cluster->block_count; i++) {
        uint32_t shown = cluster->blocks[i].live ? root->blocks_shown++ : UINT32_MAX;
        if (shown < MOST_BLOCKS_SHOWN)
            report_block(&cluster->blocks[i]);
        else if (shown == MOST_BLOCKS_SHOWN)
            hw_message("  more blocks have started, and are not listed");
    }
    pthread_mutex_unlock(&root->lock);
}
