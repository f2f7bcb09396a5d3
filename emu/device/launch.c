#include "emu/device/launch.h"

#include "emu/device/debugging.h"
#include "emu/device/lock.h"
#include "emu/device/occupancy.h"
#include "emu/device/registers.h"
#include "emu/memory/registered.h"
#include "emu/observer.h"
#include "emu/stream/stream.h"
#include "emu/stream/turns.h"

#include <string.h>

enum { NOMINAL_REGISTERS = 32, PORTABLE_CLUSTER = 8, LARGEST_CLUSTER = 16 };

static const struct emu_card *card_of(const struct emu_kernel *kernel)
{
    return &kernel->module->context->device->card;
}

static uint32_t attribute(const struct emu_kernel *kernel, enum cudaDeviceAttr which)
{
    return (uint32_t)card_of(kernel)->attributes[which];
}

static uint64_t volume(const uint32_t dim[3])
{
    return (uint64_t)dim[0] * dim[1] * dim[2];
}

static uint32_t smaller(uint64_t a, uint32_t b)
{
    return a < b ? (uint32_t)a : b;
}

uint32_t emu_kernel_registers(const struct emu_kernel *kernel)
{
    uint32_t most = kernel->entry->max_registers;
    return kernel->registers ?: smaller(most ?: NOMINAL_REGISTERS, NOMINAL_REGISTERS);
}

static uint64_t launch_bound(const struct ptx_function *entry)
{
    return volume(entry->required_threads[0] ? entry->required_threads : entry->max_threads)
               ?: UINT32_MAX;
}

uint32_t emu_kernel_max_threads(const struct emu_kernel *kernel)
{
    return emu_registers_fit(kernel, smaller(launch_bound(kernel->entry),
                                             attribute(kernel, cudaDevAttrMaxThreadsPerBlock)));
}

uint32_t emu_kernel_max_cluster(const struct emu_kernel *kernel)
{
    if (!attribute(kernel, cudaDevAttrClusterLaunch))
        return 1;
    uint32_t most = kernel->settings.large_clusters ? LARGEST_CLUSTER : PORTABLE_CLUSTER;
    return kernel->entry->max_cluster_rank ? smaller(kernel->entry->max_cluster_rank, most) : most;
}

uint32_t emu_kernel_occupancy(const struct emu_kernel *kernel, uint64_t threads,
                              size_t dynamic_shared)
{
    if (!threads || threads > attribute(kernel, cudaDevAttrMaxThreadsPerBlock) ||
        dynamic_shared > kernel->settings.max_dynamic_shared ||
        threads > emu_registers_fit(kernel, (uint32_t)threads))
        return 0;
    uint32_t shared = kernel->ptx->static_shared + (uint32_t)dynamic_shared;
    uint32_t blocks =
        emu_occupancy(card_of(kernel), (uint32_t)threads, kernel->registers, shared).blocks;
    return kernel->settings.carveout < 0
               ? blocks
               : smaller(emu_carveout_blocks(card_of(kernel), (uint32_t)kernel->settings.carveout,
                                             shared),
                         blocks);
}

static uint32_t resident_blocks(const struct emu_launch *launch)
{
    return emu_kernel_occupancy(launch->kernel, volume(launch->block_dim), launch->dynamic_shared) *
           attribute(launch->kernel, cudaDevAttrMultiProcessorCount);
}

enum status emu_launch_pack(const struct emu_kernel *kernel, void *const *values, void *params)
{
    const struct ptx_function *entry = kernel->entry;
    if (entry->param_bytes > EMU_MAX_PARAM_BYTES)
        return refuse(ST_INVALID_VALUE, "%s has too many parameters", entry->name);
    memset(params, 0, entry->param_bytes);
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const struct ptx_variable *param = entry->variables[i];
        if (!values || !values[i])
            return refuse(ST_INVALID_VALUE, "argument %u of %s is missing", i, entry->name);
        memcpy((char *)params + param->offset, values[i], param->size);
    }
    return ST_OK;
}

static enum status check_shape(const struct emu_launch *launch)
{
    const struct emu_kernel *kernel = launch->kernel;
    const uint32_t *grid = launch->grid_dim, *block = launch->block_dim;
    for (int axis = 0; axis < 3; axis++) {
        if (!grid[axis] || grid[axis] > attribute(kernel, cudaDevAttrMaxGridDimX + axis))
            return refuse(ST_INVALID_CONFIGURATION, "a grid cannot have %u blocks along %c",
                          grid[axis], 'x' + axis);
        if (!block[axis] || block[axis] > attribute(kernel, cudaDevAttrMaxBlockDimX + axis))
            return refuse(ST_INVALID_CONFIGURATION, "a block cannot have %u threads along %c",
                          block[axis], 'x' + axis);
    }
    if (volume(block) > attribute(kernel, cudaDevAttrMaxThreadsPerBlock))
        return refuse(ST_INVALID_CONFIGURATION, "a block cannot have %lu threads", volume(block));
    const uint32_t *required = kernel->entry->required_threads;
    if (volume(block) > launch_bound(kernel->entry) ||
        (required[0] && memcmp(required, block, sizeof launch->block_dim) != 0))
        return refuse(ST_INVALID_VALUE, "the block is outside the kernel's launch bounds");
    uint32_t fitting = emu_registers_fit(kernel, (uint32_t)volume(block));
    if (volume(block) > fitting)
        return refuse(ST_OUT_OF_RESOURCES,
                      "the card has registers for only %u threads of this kernel in a block",
                      fitting);
    return ST_OK;
}

static const uint32_t *cluster_of(const struct emu_launch *launch)
{
    const uint32_t *own = launch->cluster_dim;
    return own[0] || own[1] || own[2] ? own : launch->kernel->settings.cluster_dim;
}

static enum status check_cluster(const struct emu_launch *launch)
{
    const struct emu_kernel *kernel = launch->kernel;
    const uint32_t *cluster = cluster_of(launch);
    if (!cluster[0] && cluster != launch->cluster_dim)
        return kernel->entry->explicit_cluster
                   ? refuse(ST_INVALID_CLUSTER_SIZE, "the kernel needs a cluster size")
                   : ST_OK;
    if (kernel->settings.cluster_dim[0] &&
        memcmp(cluster, kernel->settings.cluster_dim, sizeof kernel->settings.cluster_dim) != 0)
        return refuse(ST_INVALID_CLUSTER_SIZE, "the kernel requires another cluster size");
    for (int axis = 0; axis < 3; axis++)
        if (!cluster[axis] || launch->grid_dim[axis] % cluster[axis])
            return refuse(ST_INVALID_CLUSTER_SIZE, "the clusters do not divide the grid");
    if (volume(cluster) > emu_kernel_max_cluster(kernel))
        return refuse(ST_INVALID_CLUSTER_SIZE, "a cluster cannot have %lu blocks", volume(cluster));
    return ST_OK;
}

enum status emu_launch_check(const struct emu_launch *launch)
{
    TRY(check_shape(launch));
    if (launch->dynamic_shared > launch->kernel->settings.max_dynamic_shared)
        return refuse(ST_INVALID_VALUE, "the kernel may have %u bytes of dynamic shared memory",
                      launch->kernel->settings.max_dynamic_shared);
    TRY(check_cluster(launch));
    if (launch->cooperative && volume(launch->grid_dim) > resident_blocks(launch))
        return refuse(ST_COOPERATIVE_TOO_LARGE, "the card holds only %u such blocks",
                      resident_blocks(launch));
    return ST_OK;
}

static void hook_every_access(struct jit_spec *spec)
{
    spec->hooks = (spec->hooks | JIT_HOOK_ACCESS) & ~JIT_HOOK_VALID_RANGES;
}

static void add_debugging(struct jit_spec *spec)
{
    if (emu_debugging.kernel_timeout)
        spec->supports |= JIT_SUPPORT_TIMEOUT;
    if (emu_debugging.random_schedule) {
        hook_every_access(spec);
        spec->branch_order = 1 + emu_debugging.seed % JIT_BRANCH_ORDERS;
    }
}

static uint32_t hooks_for(struct emu_kernel *kernel)
{
    if (!emu_observer || (emu_observer->watches && !emu_observer->watches(kernel)))
        return 0;
    return emu_observer->hooks;
}

enum status emu_launch_abandon(struct emu_context *context, enum status status)
{
    if (context->active) {
        emu_context_fail(context, status);
        context->reported_fault = context->fault;
    }
    return status;
}

/* Only the kernel's ordinary code can tell whether this launch needs the code that runs in waves.
 */
static const struct jit_code *code_for(struct emu_launch *launch, struct ptx_error *error)
{
    struct jit_module *jit = launch->kernel->module->library->jit;
    const struct ptx_kernel *kernel = launch->kernel->ptx;
    const struct jit_code *code = jit_code_get(jit, kernel, &launch->spec, launch->params, error);
    if (!code || !launch->params)
        return code;
    launch->spec.held_outputs =
        emu_grid_outputs_to_hold(&code->facts, launch->params, launch->grid_dim);
    return launch->spec.held_outputs
               ? jit_code_get(jit, kernel, &launch->spec, launch->params, error)
               : code;
}

enum status emu_launch_prepare(struct emu_launch *launch)
{
    EMU_ASSERT_LOCKED();
    TRY(emu_launch_check(launch));
    struct emu_kernel *kernel = launch->kernel;
    struct emu_module *module = kernel->module;
    launch->spec = (struct jit_spec){
        .stack_bytes = (uint32_t)module->context->limits[cudaLimitStackSize],
        .clustered = volume(cluster_of(launch)) > 1,
        .hooks = hooks_for(kernel),
        .small_grid = launch->grid_dim[0] * volume(launch->block_dim) <= JIT_SMALL_GRID,
    };
    add_debugging(&launch->spec);
    if (emu_names_guarded(launch->params, kernel->entry->param_bytes))
        hook_every_access(&launch->spec);
    memcpy(launch->spec.block_dim, launch->block_dim, sizeof launch->block_dim);
    /* The kernel's cluster size is copied, since the program may change it before the launch
     * runs. */
    memmove(launch->cluster_dim, cluster_of(launch), sizeof launch->cluster_dim);

    struct ptx_error error;
    emu_module_retain(module);
    emu_turns_delay(EMU_DELAY_COMPILER);
    emu_unlock();
    launch->code = code_for(launch, &error);
    emu_lock();
    emu_turns_resume(EMU_DELAY_COMPILER);
    enum status status = ST_OK;
    if (module->unloaded)
        status = refuse(ST_CONTEXT_DESTROYED, "its module is gone");
    else if (!launch->code && error.status == PTX_NO_MEMORY)
        status = emu_kernel_failure(kernel, &error); /* as on a card, a later launch may succeed */
    else if (!launch->code)
        status = emu_launch_abandon(module->context, emu_kernel_failure(kernel, &error));
    emu_module_release(module);
    return status;
}

void emu_launch_configure(const struct emu_launch *launch, struct emu_grid_config *config)
{
    const struct emu_kernel *kernel = launch->kernel;
    struct emu_module *module = kernel->module;
    const struct emu_allocation *constants = module->constants;
    uint32_t sm_count = attribute(kernel, cudaDevAttrMultiProcessorCount);
    uint32_t resident = volume(launch->grid_dim) > sm_count ? resident_blocks(launch) : 0;
    *config = (struct emu_grid_config){
        .device = module->context->device,
        .module = module,
        .jit = module->library->jit,
        .code = launch->code,
        .spec = launch->spec,
        .launch =
            {
                .params = launch->params,
                .variables = module->variables,
                .function_base = module->library->function_base,
                .const_begin = constants ? (uintptr_t)constants->base : 0,
                .const_end = constants ? (uintptr_t)constants->base + constants->size : 0,
                .graph_exec = launch->graph_exec,
                .dynamic_shared = (uint32_t)launch->dynamic_shared,
                .explicit_cluster = launch->cluster_dim[0] != 0,
                .sm_count = sm_count,
                .warps_per_sm =
                    attribute(kernel, cudaDevAttrMaxThreadsPerMultiProcessor) / JIT_LANES,
                .clock_khz = attribute(kernel, cudaDevAttrClockRate),
            },
        /* Each SM holds a block, even if the kernel's allowance of shared memory has since fallen.
         */
        .resident_blocks = resident ? resident : sm_count,
        .cooperative = launch->cooperative,
    };
    for (int axis = 0; axis < 3; axis++) {
        config->launch.grid_dim[axis] = launch->grid_dim[axis];
        config->launch.block_dim[axis] = launch->block_dim[axis];
        config->launch.cluster_dim[axis] = launch->cluster_dim[0] ? launch->cluster_dim[axis] : 1;
    }
}
