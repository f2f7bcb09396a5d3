/* Writes the records of emu/tools/profile/record.h. Every call here is safe from any thread. */
#ifndef HOSTWARP_EMU_TOOLS_PROFILE_SEGMENT_H
#define HOSTWARP_EMU_TOOLS_PROFILE_SEGMENT_H

#include "emu/tools/profile/record.h"

/* Call it once, first. False if this process is not watched, or after a message. */
bool segment_open(void);

/* `texts` ends with NULL, or is NULL. Returns the copy of `body` if its kind is lasting. After a
 * failure, which has had its message, it returns NULL. */
void *segment_write(enum record_kind kind, const void *body, size_t size, const char *const *texts);
#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Fills in the thread. Past a limit, spans are dropped with one message. */
void segment_write_span(struct span_record span, const char *name, const char *detail);
uint64_t record_now(void);

#endif
