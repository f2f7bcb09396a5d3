#include "emu/stream/op.h"

#include "emu/memory/pool.h"
#include "emu/stream/event.h"

#include <stdlib.h>
#include <string.h>

void emu_op_hold(const struct emu_op *op)
{
    switch (op->kind) {
    case EMU_OP_KERNEL:
        emu_module_retain(op->launch.kernel->module);
        break;
    case EMU_OP_RECORD:
    case EMU_OP_WAIT_EVENT:
        emu_event_retain(op->event);
        break;
    case EMU_OP_WAIT_POINT:
        if (op->point.stream)
            emu_stream_retain(op->point.stream);
        break;
    case EMU_OP_ALLOC:
        emu_pool_retain(op->alloc.pool);
        break;
    case EMU_OP_FREE:
        emu_memory_retain(op->allocation);
        break;
    case EMU_OP_ACTION:
        op->action->references++;
        break;
    case EMU_OP_LIBRARY_CALL:
        op->call->references++;
        break;
    default:
        break;
    }
}

void emu_op_drop(const struct emu_op *op)
{
    switch (op->kind) {
    case EMU_OP_KERNEL:
        emu_module_release(op->launch.kernel->module);
        break;
    case EMU_OP_RECORD:
    case EMU_OP_WAIT_EVENT:
        emu_event_release(op->event);
        break;
    case EMU_OP_WAIT_POINT:
        if (op->point.stream)
            emu_stream_release(op->point.stream);
        break;
    case EMU_OP_ALLOC:
        emu_pool_release(op->alloc.pool);
        break;
    case EMU_OP_FREE:
        emu_memory_release(op->allocation);
        break;
    case EMU_OP_ACTION:
        if (!--op->action->references)
            op->action->destroy(op->action);
        break;
    case EMU_OP_LIBRARY_CALL:
        if (!--op->call->references)
            op->call->destroy(op->call);
        break;
    default:
        break;
    }
}

enum status emu_op_clone(struct emu_op *clone, const struct emu_op *op)
{
    void *params = NULL;
    size_t size = op->kind == EMU_OP_KERNEL ? op->launch.kernel->entry->param_bytes : 0;
    if (size) {
        if (!(params = malloc(size)))
            return ST_NO_MEMORY;
        memcpy(params, op->launch.params, size);
    }
    *clone = *op;
    if (op->kind == EMU_OP_KERNEL)
        clone->launch.params = params;
    emu_op_hold(clone);
    return ST_OK;
}

void emu_op_release(struct emu_op *clone)
{
    emu_op_drop(clone);
    if (clone->kind == EMU_OP_KERNEL)
        free((void *)clone->launch.params);
}
