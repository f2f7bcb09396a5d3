#include "emu/share/memory.h"

#include "emu/device/lock.h"
#include "emu/stream/stream.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct emu_import {
    struct emu_ticket ticket;
    struct emu_allocation *allocation;
    unsigned openings;
    LIST_ENTRY(emu_import) link;
};

static LIST_HEAD(, emu_import) imports;

/* Other threads may queue more work during a wait, so it looks at every context again. */
enum status emu_await_idle_devices(void)
{
    EMU_ASSERT_LOCKED();
    for (struct emu_context *context = NULL; (context = emu_context_next(context));) {
        if (LIST_EMPTY(&context->busy_streams))
            continue;
        TRY(emu_context_synchronize(context));
        context = NULL;
    }
    return ST_OK;
}

static enum status move_into_file(const struct emu_allocation *allocation)
{
    TRY(emu_await_idle_devices());
    if (allocation->freed)
        return refuse(ST_INVALID_VALUE, "another thread has freed it");
    if (emu_heap_extent(&allocation->block).file >= 0)
        return ST_OK;
    int file = -1;
    TRY(emu_file_create(emu_heap_extent(&allocation->block).size, &file));
    if (emu_heap_move_to_file(&allocation->block, file))
        return ST_OK;
    close(file);
    return ST_NO_MEMORY;
}

static enum status describe(const struct emu_allocation *allocation, struct emu_ticket *ticket)
{
    if (emu_heap_extent(&allocation->block).file < 0)
        TRY(move_into_file(allocation));
    struct emu_heap_extent extent = emu_heap_extent(&allocation->block);
    *ticket = (struct emu_ticket){.kind = allocation->pool ? EMU_TICKET_POOLED : EMU_TICKET_MEMORY,
                                  .offset = (size_t)(allocation->base - extent.base),
                                  .size = allocation->size,
                                  .serial = allocation->id};
    return emu_file_describe(extent.file, ticket);
}

enum status emu_memory_export(struct emu_allocation *allocation, struct emu_ticket *ticket)
{
    EMU_ASSERT_LOCKED();
    emu_memory_retain(allocation);
    enum status status = describe(allocation, ticket);
    emu_memory_release(allocation);
    return status;
}

static struct emu_import *find_import(const struct emu_context *context,
                                      const struct emu_ticket *ticket)
{
    struct emu_import *import = LIST_FIRST(&imports);
    while (import && (import->allocation->context != context || import->allocation->freed ||
                      !import->openings || memcmp(&import->ticket, ticket, sizeof *ticket) != 0))
        import = LIST_NEXT(import, link);
    return import;
}

enum status emu_memory_import(struct emu_context *context, const struct emu_ticket *ticket,
                              enum emu_ticket_kind kind, struct emu_allocation **result)
{
    struct emu_import *import = kind == EMU_TICKET_MEMORY ? find_import(context, ticket) : NULL;
    if (import) {
        import->openings++;
        *result = import->allocation;
        return ST_OK;
    }
    void *base = NULL;
    TRY(emu_file_map(ticket, kind, &base));
    import = malloc(sizeof *import);
    if (!import || emu_memory_add_imported(context, base, ticket->size, import, result) != ST_OK) {
        emu_file_unmap(base, ticket->size);
        free(import);
        return ST_NO_MEMORY;
    }
    /* A pool's is freed like any other memory; the rest must be closed. */
    (*result)->internal = kind == EMU_TICKET_MEMORY;
    *import = (struct emu_import){*ticket, *result, .openings = kind == EMU_TICKET_MEMORY};
    LIST_INSERT_HEAD(&imports, import, link);
    return ST_OK;
}

bool emu_import_close(struct emu_import *import)
{
    return --import->openings == 0;
}

void emu_import_destroy(struct emu_import *import)
{
    emu_file_unmap(import->allocation->base, import->ticket.size);
    LIST_REMOVE(import, link);
    free(import);
}
