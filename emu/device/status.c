#include "emu/device/status.h"

#include <stdarg.h>
#include <stdio.h>

_Atomic bool emu_keeps_refusals;
static _Thread_local char reason[EMU_REFUSAL_BYTES];
static _Thread_local bool has_reason;

void emu_explain_refusal(const char *format, ...)
{
    if (!debug_enabled(DEBUG_API) && !emu_keeps_refusals)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    has_reason = true;
    if (debug_enabled(DEBUG_API))
        hw_message("refused: %s", reason);
}

const char *emu_take_refusal(void)
{
    const char *taken = has_reason ? reason : NULL;
    has_reason = false;
    return taken;
}
