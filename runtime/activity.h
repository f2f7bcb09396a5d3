/* Tells the listener of include/activity.h of the calls of the API. */
#ifndef HOSTWARP_RUNTIME_ACTIVITY_H
#define HOSTWARP_RUNTIME_ACTIVITY_H

#include "emu/stream/tracer.h"
#include "runtime/call.h"
#include "runtime/parameters.h"

struct activity_argument {
    const void *value; /* NULL ends a list */
    unsigned short size, alignment;
};

/* Both come before the lock is taken, and return what is to join the call's origin. With
 * ORIGIN_ANNOUNCED there, call_end or driver_end calls activity_end. */
unsigned activity_begin(const char *name, unsigned origin, const struct activity_argument *list);
unsigned activity_begin_library(const char *routine, void *stream);
void activity_end(int result);

#define ACTIVITY_ARGUMENT(type, name) {&name, sizeof(type), _Alignof(type)}
#define ANNOUNCE(name, origin, ...)                                                            \
    (EMU_TRACES() ? activity_begin(name, origin,                                               \
                                   (const struct activity_argument[]){                         \
                                       __VA_OPT__(EACH(ACTIVITY_ARGUMENT, __VA_ARGS__), ){0}}) \
                  : 0)

#endif
