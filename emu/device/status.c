#include "emu/device/status.h"

#include <stdarg.h>
#include <stdio.h>

void emu_explain_refusal(const char *format, ...)
{
    if (!debug_enabled(DEBUG_API))
        return;
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    hw_message("refused: %s", reason);
}
