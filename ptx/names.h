/* Pieces of text, and a hash table keyed by them. */
#ifndef HOSTWARP_PTX_NAMES_H
#define HOSTWARP_PTX_NAMES_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *text;
    size_t length;
};

/* The arguments for "%.*s", cut so that a mangled name leaves room for the rest of a message. */
#define SPAN_ARGS(span) (int)((span).length < 160 ? (span).length : 160), (span).text

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

static inline bool span_is(struct span span, const char *text)
{
    return span.length > 0 && span.text[0] == text[0] && span_equal(span, span_of(text));
}

/* Takes the text up to the next separator, which may be empty. */
static inline struct span span_split(struct span *rest, char separator)
{
    const char *end = memchr(rest->text, separator, rest->length);
    struct span first = {rest->text, end ? (size_t)(end - rest->text) : rest->length};
    size_t taken = first.length + (end != NULL);
    *rest = (struct span){rest->text + taken, rest->length - taken};
    return first;
}

/* Zero-initialize it. */
struct ptx_names {
    struct ptx_name *slots;
    uint32_t count, capacity;
};

void *ptx_names_get(const struct ptx_names *names, struct span key);
/* The key's text must outlive the table. The arena needs `on_failure`. */
void ptx_names_set(struct ptx_names *names, struct arena *arena, struct span key, void *value);

#endif
