#include "base/debug.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *word, *help;
} known[] = {
#define FLAG(id, word, help) {word, help},
#include "base/debug.def"
#undef FLAG
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static uint64_t flags;

void hw_message(const char *format, ...)
{
    int saved = errno;
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    (void)fprintf(stderr, "hostwarp: %s\n", length < 0 ? format : text);
    if (length >= 0)
        free(text);
    errno = saved;
}

static void enable(const char *word, size_t length)
{
    for (unsigned i = 0; i < DEBUG_FLAG_COUNT; i++) {
        if (strlen(known[i].word) == length && memcmp(known[i].word, word, length) == 0) {
            flags |= UINT64_C(1) << i;
            return;
        }
    }
    hw_message("HOSTWARP_DEBUG has no word '%.*s'. It takes:", (int)length, word);
    for (unsigned i = 0; i < DEBUG_FLAG_COUNT; i++)
        hw_message("  %-15s %s", known[i].word, known[i].help);
}

static void read_flags(void)
{
    const char *trace = getenv("HOSTWARP_TRACE_API");
    if (trace && strcmp(trace, "1") == 0)
        flags |= 1U << DEBUG_API;
    else if (trace && *trace && strcmp(trace, "0") != 0)
        hw_message("HOSTWARP_TRACE_API is '%s', but must be 0 or 1", trace);
    for (const char *text = getenv("HOSTWARP_DEBUG"); text && *text;) {
        size_t length = strcspn(text, ",");
        if (length > 0)
            enable(text, length);
        text += length + (text[length] == ',');
    }
}

uint64_t debug_flags(void)
{
    pthread_once(&once, read_flags);
    return flags;
}

bool debug_enabled(enum debug_flag flag)
{
    return debug_flags() >> flag & 1;
}

bool debug_enabled_for(enum debug_flag flag, const char *kernel)
{
    if (!debug_enabled(flag))
        return false;
    const char *wanted = getenv("HOSTWARP_DEBUG_KERNEL");
    return !wanted || strstr(kernel, wanted);
}
