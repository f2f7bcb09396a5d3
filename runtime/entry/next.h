/* For the few functions of the C library that libhostwarp.so wraps. */
#ifndef HOSTWARP_RUNTIME_ENTRY_NEXT_H
#define HOSTWARP_RUNTIME_ENTRY_NEXT_H

#include <dlfcn.h>

#define WRAPPER __attribute__((visibility("default")))

/* Defines next_NAME(), which returns the function that our NAME hides. A constructor looks it up,
 * since a wrapper may run where dlsym must not: in a signal handler, or after vfork. Another
 * library's constructor can still call it before that. */
#define DEFINE_NEXT(name)                                        \
    static __typeof__(name) *next_##name(void)                   \
    {                                                            \
        static __typeof__(name) *found;                          \
        if (!found)                                              \
            found = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
        return found;                                            \
    }                                                            \
    __attribute__((constructor)) static void find_##name(void)   \
    {                                                            \
        next_##name();                                           \
    }

#endif
