#include "emu/services/service.h"

#include "emu/device/lock.h"
#include "emu/exec/launch_tree.h"
#include "emu/services/services.h"

#include <stdlib.h>

void service_run(struct service_call call, uint32_t active, unsigned traits,
                 service_function *function, struct jit_lanes *out)
{
    struct cluster *cluster = cluster_of(call.warp);
    bool skipped = (traits & SERVICE_ACTS) && cluster->replay;
    call.grid = cluster->grid;
    call.context = call.grid->config.module->context;
    cluster->service.warp = call.warp;
    cluster->service.site = call.site;
    FOREACH_BIT (lane, active) {
        call.lane = cluster->service.lane = lane;
        uint64_t result = skipped ? 0 : function(&call);
        if (!(traits & SERVICE_VOID))
            out->lane[lane] = result;
        if ((traits & SERVICE_API) && result != ST_OK &&
            !nested_set_error(call.grid->nested, service_thread(&call), result))
            service_out_of_memory(call.warp);
    }
    cluster->service.warp = NULL;
}

uint64_t service_thread(const struct service_call *call)
{
    const uint32_t *id = call->warp->block->id;
    const uint32_t *size = call->warp->grid->grid_dim;
    uint64_t block = id[0] + size[0] * (id[1] + (uint64_t)size[1] * id[2]);
    return block * call->grid->block_threads + (uint64_t)call->warp->index * JIT_LANES + call->lane;
}

void service_fault(const struct service_call *call, enum emu_grid_error error, const char *what)
{
    fault_raise(call->warp, 1U << call->lane, call->site, error, what);
}

void service_out_of_memory(struct jit_warp *warp)
{
    fault_no_memory(cluster_of(warp)->grid);
    warp_abort(warp);
}

static void destroy_state(struct emu_resource *resource)
{
    struct emu_services *services = EMU_CONTAINER(resource, struct emu_services, resource);
    print_flush(services->context);
    services->context->services = NULL;
    services->context->flush_output = NULL;
    heap_destroy(services->heap);
    free(services->output);
    free(services);
}

static struct emu_services *create_state(struct emu_context *context)
{
    struct emu_services *services = malloc(sizeof *services);
    if (!services)
        return NULL;
    *services = (struct emu_services){.context = context, .lock = PTHREAD_MUTEX_INITIALIZER};
    emu_context_own(context, &services->resource, destroy_state);
    context->flush_output = print_flush;
    __atomic_store_n(&context->services, services, __ATOMIC_RELEASE);
    return services;
}

struct emu_services *service_state(struct jit_warp *warp)
{
    struct emu_context *context = cluster_of(warp)->grid->config.module->context;
    struct emu_services *services = __atomic_load_n(&context->services, __ATOMIC_ACQUIRE);
    if (services)
        return services;
    emu_lock();
    services = context->services ? context->services : create_state(context);
    emu_unlock();
    if (!services)
        service_out_of_memory(warp);
    return services;
}

bool emu_services_have_fixed(const struct emu_context *context, enum cudaLimit limit)
{
    struct emu_services *services = context->services;
    if (!services)
        return false;
    pthread_mutex_lock(&services->lock);
    bool fixed = (limit == cudaLimitPrintfFifoSize && services->has_printed) ||
                 (limit == cudaLimitMallocHeapSize && services->heap);
    pthread_mutex_unlock(&services->lock);
    return fixed;
}
