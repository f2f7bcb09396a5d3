/* The callbacks of CUDA's error log. They get the reasons that HOSTWARP_DEBUG=api prints. */
#include "runtime/error_log.h"

#include "emu/device/lock.h"
#include "runtime/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { LEVEL_ERROR = 0 };

struct listener {
    void (*callback)(void *data, int level, char *message, size_t length);
    void *data;
    LIST_ENTRY(listener) link;
};
static LIST_HEAD(, listener) listeners;

enum status impl_cudaLogsRegisterCallback(struct call *call, void *callback, void *data,
                                          void **handle)
{
    REQUIRE(callback);
    struct listener *listener = malloc(sizeof *listener);
    if (!listener)
        return ST_NO_MEMORY;
    *listener = (struct listener){(__typeof__(listener->callback))callback, .data = data};
    LIST_INSERT_HEAD(&listeners, listener, link);
    emu_keeps_refusals = true;
    if (handle)
        *handle = listener;
    return ST_OK;
}

enum status impl_cudaLogsUnregisterCallback(struct call *call, void *handle)
{
    struct listener *listener = LIST_FIRST(&listeners);
    while (listener && listener != handle)
        listener = LIST_NEXT(listener, link);
    if (!listener)
        return refuse(ST_INVALID_VALUE, "%p is no registered callback", handle);
    LIST_REMOVE(listener, link);
    free(listener);
    return ST_OK;
}

void error_log_deliver(const char *call_name)
{
    EMU_ASSERT_LOCKED();
    const char *reason = emu_take_refusal();
    for (const struct listener *listener = LIST_FIRST(&listeners); listener && reason;
         listener = LIST_NEXT(listener, link)) {
        char message[2 * EMU_REFUSAL_BYTES];
        int length = snprintf(message, sizeof message, "%s: %s", call_name, reason);
        listener->callback(listener->data, LEVEL_ERROR, message, (size_t)length);
    }
}
