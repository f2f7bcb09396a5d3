#include "libs/dnn/status.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char last_error[256];

void dnn_note_refusal(const char *function, const char *reason)
{
    snprintf(last_error, sizeof last_error, "%s: %s", function, reason);
    stand_in_refuse(0, function, reason);
}

void dnn_note_lack(atomic_bool *reported, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    if (!atomic_exchange(reported, true))
        hw_message("cuDNN: %s", last_error);
}

EXPORTED void cudnnGetLastErrorString(char *message, size_t size)
{
    if (message && size)
        snprintf(message, size, "%s", last_error);
    last_error[0] = '\0';
}

EXPORTED const char *cudnnGetErrorString(enum dnn_status status)
{
    switch (status) {
#define STATUS(name, value) \
    case value:             \
        return "CUDNN_STATUS_" #name;
#include "libs/dnn/statuses.def"
    }
    return "CUDNN_UNKNOWN_STATUS";
}
