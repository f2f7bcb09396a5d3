/* The memory of running clusters, kept between launches. Each thread holds on to one cluster, so
 * that the usual launch takes no lock and makes no system call. */
#include "emu/exec/fault.h"
#include "emu/exec/launch.h"
#include "emu/observer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    /* Added to the distance between stacks, so that their tops fall in different cache sets. */
    STACK_STAGGER = 11 * 64,
    LOCAL_GUARD = 64 << 10,
};
/* Address space that idle clusters may keep: about what fills a card. Little of it is touched. */
static const size_t cache_budget = (size_t)3 << 29;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cluster *cache;
static size_t cache_bytes;

static _Thread_local struct cluster *own_cluster __attribute__((tls_model("initial-exec")));
static _Thread_local bool exit_hooked;
static pthread_key_t exit_key;
static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;

static size_t round_to_pages(size_t size)
{
    return (size + PAGE - 1) & -(size_t)PAGE;
}

static void region_release(struct region *region, size_t guard)
{
    if (region->base)
        munmap(region->base - guard, region->size + 2 * guard);
    *region = (struct region){0};
}

static bool region_fit(struct region *region, size_t size, size_t guard)
{
    if (size <= region->size)
        return true;
    region_release(region, guard);
    size = round_to_pages(size);
    uint8_t *start =
        mmap(NULL, size + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return false;
    *region = (struct region){start + guard, size};
    madvise(region->base, size, MADV_NOHUGEPAGE);
    if (mprotect(region->base, size, PROT_READ | PROT_WRITE) == 0)
        return true;
    region_release(region, guard);
    return false;
}

/* Returns `items` if it has room for `count`, and otherwise frees it for a zeroed, larger array. */
static void *array_fit(void *items, uint32_t *capacity, uint32_t count, size_t size)
{
    if (count <= *capacity)
        return items;
    free(items);
    size_t bytes = (count * size + 63) & -(size_t)64;
    items = aligned_alloc(64, bytes);
    *capacity = items ? count : 0;
    return items ? memset(items, 0, bytes) : NULL;
}

static bool windows_fit(struct cluster *cluster, uint32_t blocks)
{
    if (blocks <= cluster->window_count)
        return true;
    uint32_t count = 1;
    while (count < blocks)
        count *= 2;
    windows_release(cluster->windows, cluster->window_count);
    cluster->windows = windows_acquire(count);
    cluster->window_count = cluster->windows ? count : 0;
    return cluster->windows;
}

static void drop_strands(struct cluster *cluster)
{
    for (uint32_t i = 0; i < cluster->block_count * cluster->warps_per_block; i++)
        while (cluster->warps[i].strands)
            strand_remove(&cluster->warps[i], cluster->warps[i].strands);
    cluster->block_count = 0;
}

/* A card faults on the first byte past a block's shared memory. So a block gets the top of its
 * window's accessible half, which catches the same at no cost to an access or a launch. */
static size_t window_slack(const struct emu_grid *grid)
{
    /* `check` spreads the variables out, and tests each access itself. */
    if (grid->config.spec.hooks & JIT_HOOK_USES)
        return 0;
    const struct ptx_kernel *kernel = grid->config.code->kernel;
    size_t room = JIT_SHARED_WINDOW / 2;
    size_t size = (size_t)kernel->dynamic_shared_address + grid->config.launch.dynamic_shared;
    return size < room ? (room - size) & -(size_t)kernel->shared_alignment : 0;
}

/* A frame is aligned no more strictly than the distance between lanes. */
static size_t local_alignment(const struct jit_code *code)
{
    uint32_t stride = code->facts.local_stride;
    return stride ? stride & -stride : 1;
}

static size_t block_local_bytes(const struct emu_grid *grid, const struct jit_code *code)
{
    size_t warps = code->facts.sweeps == 1 ? 1 : warps_for(grid->block_threads);
    return warps * JIT_LANES * code->facts.local_stride;
}

static void lay_out_block(struct cluster *cluster, uint32_t rank, const struct jit_code *code,
                          size_t stack_stride)
{
    struct block *block = &cluster->blocks[rank];
    size_t first = (size_t)rank * cluster->warps_per_block;
    uint8_t *locals =
        cluster->locals.base + (-(uintptr_t)cluster->locals.base & (local_alignment(code) - 1));
    block->jit.shared = cluster->windows + window_slack(cluster->grid);
    block->jit.origin = rank * JIT_SHARED_WINDOW;
    block->jit.local = locals + rank * block_local_bytes(cluster->grid, code);
    block->cluster = cluster;
    block->warps = &cluster->warps[first];
    block->code = code;
    block->jit.program = code->program;
    for (uint32_t i = 0; i < cluster->warps_per_block; i++) {
        struct warp *warp = &block->warps[i];
        uint8_t *stack = cluster->stacks.base + (first + i) * stack_stride;
        warp->jit.grid = &cluster->grid->config.launch;
        warp->jit.block = &block->jit;
        warp->jit.barrier = UNKNOWN_SITE;
        warp->jit.local = code->facts.local_stride
                              ? block->jit.local + (size_t)i * JIT_LANES * code->facts.local_stride
                              : NULL;
        warp->jit.stack_floor = stack + ROUTINE_STACK;
        warp->stack_top = stack + stack_stride;
        ((void **)warp->stack_top)[-1] = NULL; /* a return address that ends a backtrace */
        warp->bit = 1U << i;
        warp->first_lanes = existing_lanes(cluster->grid->block_threads, i);
    }
}

bool cluster_lay_out(struct cluster *cluster, const struct jit_code *code)
{
    const struct emu_grid *grid = cluster->grid;
    uint32_t blocks = grid->cluster_blocks;
    uint32_t warps_per_block = code->facts.sweeps ? 1 : warps_for(grid->block_threads);
    uint32_t warps = blocks * warps_per_block;
    size_t stack_stride =
        (round_to_pages((size_t)code->facts.native_stack + ROUTINE_STACK) | PAGE) + STACK_STAGGER;
    size_t local_size =
        blocks * block_local_bytes(grid, code) + (local_alignment(code) & -(size_t)PAGE);

    drop_strands(cluster);
    cluster->blocks =
        array_fit(cluster->blocks, &cluster->block_capacity, blocks, sizeof(struct block));
    cluster->warps = array_fit(cluster->warps, &cluster->warp_capacity, warps, sizeof(struct warp));
    if (!cluster->blocks || !cluster->warps || !windows_fit(cluster, blocks) ||
        !region_fit(&cluster->stacks, warps * stack_stride, 0) ||
        !region_fit(&cluster->locals, local_size, LOCAL_GUARD))
        return false;
    cluster->block_count = blocks;
    cluster->warps_per_block = warps_per_block;
    cluster->aborted = cluster->signal.raised = false;
    cluster->service.warp = NULL;
    for (uint32_t rank = 0; rank < blocks; rank++)
        lay_out_block(cluster, rank, code, stack_stride);
    return true;
}

static void cluster_destroy(struct cluster *cluster)
{
    for (struct strand *strand; (strand = cluster->spare_strands);) {
        cluster->spare_strands = strand->next;
        free(strand->saved);
        free(strand);
    }
    region_release(&cluster->stacks, 0);
    region_release(&cluster->locals, LOCAL_GUARD);
    windows_release(cluster->windows, cluster->window_count);
    free(cluster->flights);
    free(cluster->blocks);
    free(cluster->warps);
    free(cluster);
}

static size_t cluster_bytes(const struct cluster *cluster)
{
    return cluster->stacks.size + cluster->locals.size +
           (size_t)cluster->window_count * JIT_SHARED_WINDOW / 2;
}

static void cache_put(struct cluster *cluster)
{
    pthread_mutex_lock(&lock);
    bool kept = cache_bytes + cluster_bytes(cluster) <= cache_budget;
    if (kept) {
        cache_bytes += cluster_bytes(cluster);
        cluster->next = cache;
        cache = cluster;
    }
    pthread_mutex_unlock(&lock);
    if (!kept)
        cluster_destroy(cluster);
}

static struct cluster *cache_take(void)
{
    pthread_mutex_lock(&lock);
    struct cluster *cluster = cache;
    if (cluster) {
        cache = cluster->next;
        cache_bytes -= cluster_bytes(cluster);
    }
    pthread_mutex_unlock(&lock);
    return cluster ? cluster : calloc(1, sizeof *cluster);
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    if (own_cluster)
        cache_put(own_cluster);
    own_cluster = NULL;
    exit_hooked = false;
}

static void create_exit_key(void)
{
    pthread_key_create(&exit_key, on_thread_exit);
}

struct cluster *cluster_acquire(struct emu_grid *grid)
{
    struct cluster *cluster = own_cluster ? own_cluster : cache_take();
    own_cluster = NULL;
    if (!cluster)
        return NULL;
    cluster->grid = grid;
    if (cluster_lay_out(cluster, grid->config.code) &&
        (!EMU_OBSERVES(cluster_acquired) || emu_observer->cluster_acquired(cluster)))
        return cluster;
    cluster_destroy(cluster);
    return NULL;
}

void cluster_release(struct cluster *cluster)
{
    EMU_OBSERVE(cluster_released, cluster);
    drop_strands(cluster);
    if (own_cluster) {
        cache_put(cluster);
        return;
    }
    own_cluster = cluster;
    if (!exit_hooked) {
        pthread_once(&exit_key_once, create_exit_key);
        exit_hooked = pthread_setspecific(exit_key, &exit_hooked) == 0;
    }
}
