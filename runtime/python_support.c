#include "include/python_support.h"

#include "emu/device/module.h"
#include "emu/observer.h"
#include "emu/stream/library_call.h"
#include "runtime/call.h"
#include "runtime/resolve.h"

bool hostwarp_private_has_own_ptx(const char *part_of_path)
{
    struct emu_device *device = NULL;
    emu_lock();
    bool has =
        emu_device_find(0, &device) == ST_OK && emu_libraries_suit(part_of_path, &device->card);
    emu_unlock();
    return has;
}

int hostwarp_private_enter(void *stream)
{
    struct call call;
    struct emu_stream *found = NULL;
    enum status status = call_begin(&call, __func__, ABI_13, CONTEXT | UNRECORDED);
    if (status == ST_OK)
        status = resolve_stream(&call, stream, &found);
    if (status == ST_OK)
        status = emu_host_work_enter(found);
    return call_end(&call, status);
}

int hostwarp_private_record(void *stream, const char *name, const struct library_operand *operands,
                            size_t count)
{
    int error = hostwarp_private_begin(stream, name);
    if (error)
        return error;
    for (size_t i = 0; i < count && !error; i++)
        error = hostwarp_private_access(name, &operands[i]);
    hostwarp_private_end(error);
    return error;
}

void hostwarp_private_leave(void)
{
    emu_host_work_count--;
}

void hostwarp_private_set_locator(void (*locate)(char *place, size_t size))
{
    emu_locate_script = locate;
}
