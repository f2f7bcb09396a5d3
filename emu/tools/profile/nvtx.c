/* libhostwarp-nvtx.so, which records NVTX ranges and marks.
 *
 * NVTX lives in headers. At its first call, each copy of it loads the library that
 * NVTX_INJECTION64_PATH names, and lets that fill in its tables of functions. */
#include "emu/tools/profile/segment.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { LONGEST_NAME = 1024 };

enum message_kind { MESSAGE_NARROW = 1, MESSAGE_WIDE, MESSAGE_REGISTERED };

/* nvtxEventAttributes_t. */
struct attributes {
    uint16_t version, size;
    uint32_t category, color_kind, color, payload_kind, reserved;
    uint64_t payload;
    int32_t message_kind;
    const void *message;
};

/* Into UTF-8, whatever the program's locale. */
static const char *narrow(const wchar_t *wide, char text[LONGEST_NAME])
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    char *next = text;
    for (; wide && *wide && next + sizeof leads < text + LONGEST_NAME; wide++) {
        uint32_t code = (uint32_t)*wide <= 0x10ffff ? (uint32_t)*wide : '?';
        unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *next++ = (char)(leads[more] | code >> 6 * more);
        while (more--)
            *next++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    *next = '\0';
    return text;
}

static const char *name_of(const struct attributes *event, char buffer[LONGEST_NAME])
{
    if (!event || event->message_kind < MESSAGE_NARROW || event->message_kind > MESSAGE_REGISTERED)
        return NULL;
    return event->message_kind == MESSAGE_WIDE ? narrow(event->message, buffer) : event->message;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* The handle of a domain or a registered string is the one lasting copy of its text. */
static const char *intern(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *texts;
    char *copy = strdup(text ? text : "");
    pthread_mutex_lock(&lock);
    char **found = copy ? (char **)tsearch(copy, &texts, compare_texts) : NULL;
    const char *kept = found ? *found : NULL;
    pthread_mutex_unlock(&lock);
    if (kept != copy)
        free(copy);
    return kept;
}

static _Thread_local int depth;

static void note(enum span_kind kind, uint64_t id, const char *domain, const char *name)
{
    segment_write_span((struct span_record){.kind = kind, .begin = record_now(), .id = id},
                       name ? name : "", domain ? domain : "");
}

static void mark(const char *domain, const char *name)
{
    note(SPAN_MARK, 0, domain, name);
}

static uint64_t start(const char *domain, const char *name)
{
    static _Atomic uint64_t count;
    uint64_t id = ++count;
    note(SPAN_START, id, domain, name);
    return id;
}

static int push(const char *domain, const char *name)
{
    note(SPAN_PUSH, (uintptr_t)domain, domain, name);
    return depth++;
}

/* NVTX has each of those in four forms. */
#define FORMS(type, verb, give)                                               \
    static type verb##_in(const char *domain, const struct attributes *event) \
    {                                                                         \
        give verb(domain, name_of(event, (char[LONGEST_NAME]){0}));           \
    }                                                                         \
    static type verb##_event(const struct attributes *event)                  \
    {                                                                         \
        give verb##_in(NULL, event);                                          \
    }                                                                         \
    static type verb##_narrow(const char *name)                               \
    {                                                                         \
        give verb(NULL, name);                                                \
    }                                                                         \
    static type verb##_wide(const wchar_t *name)                              \
    {                                                                         \
        give verb(NULL, narrow(name, (char[LONGEST_NAME]){0}));               \
    }
FORMS(void, mark, )
FORMS(uint64_t, start, return)
FORMS(int, push, return)

static void end_in(const char *domain, uint64_t id)
{
    note(SPAN_END, id, domain, NULL);
}

static void end(uint64_t id)
{
    end_in(NULL, id);
}

static int pop_in(const char *domain)
{
    note(SPAN_POP, (uintptr_t)domain, domain, NULL);
    return depth > 0 ? --depth : -1;
}

static int pop(void)
{
    return pop_in(NULL);
}

static const char *intern_wide(const wchar_t *text)
{
    return intern(narrow(text, (char[LONGEST_NAME]){0}));
}

static const char *register_narrow(const char *domain, const char *text)
{
    (void)domain;
    return intern(text);
}

static const char *register_wide(const char *domain, const wchar_t *text)
{
    (void)domain;
    return intern_wide(text);
}

typedef void (*function)(void);
#define AT(id, name) [id] = (function)(name)

/* By NVTX's callback ids. A call that has no function here does nothing. */
static const function core[] = {
    AT(1, mark_event),   AT(2, mark_narrow), AT(3, mark_wide), AT(4, start_event),
    AT(5, start_narrow), AT(6, start_wide),  AT(7, end),       AT(8, push_event),
    AT(9, push_narrow),  AT(10, push_wide),  AT(11, pop),
};
static const function domains[] = {
    AT(1, mark_in),        AT(2, start_in), AT(3, end_in),
    AT(4, push_in),        AT(5, pop_in),   AT(10, register_narrow),
    AT(11, register_wide), AT(12, intern),  AT(13, intern_wide),
};

enum { TABLE_OF_CALLBACKS = 1, MODULE_CORE = 1, MODULE_DOMAINS = 5 };

struct callbacks {
    size_t size;
    int (*get_module)(int module, function ***slots, unsigned *last);
};

static void fill(const struct callbacks *table, int module, const function *ours, size_t count)
{
    function **slots = NULL;
    unsigned last = 0;
    if (!table->get_module(module, &slots, &last))
        return;
    for (size_t id = 0; id < count && id <= last; id++)
        if (ours[id] && slots[id])
            *slots[id] = ours[id];
}

static bool is_recording;

static void open_segments(void)
{
    is_recording = segment_open();
}

__attribute__((visibility("default"))) int
InitializeInjectionNvtx2(const void *(*get_table)(uint32_t))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_segments);
    const struct callbacks *table = get_table(TABLE_OF_CALLBACKS);
    if (!is_recording || !table)
        return 0;
    fill(table, MODULE_CORE, core, sizeof core / sizeof *core);
    fill(table, MODULE_DOMAINS, domains, sizeof domains / sizeof *domains);
    return 1;
}
