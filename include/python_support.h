/* What python/_hostwarp calls in libhostwarp.so, through ctypes, beside library_support.h. */
#ifndef HOSTWARP_INCLUDE_PYTHON_SUPPORT_H
#define HOSTWARP_INCLUDE_PYTHON_SUPPORT_H

#include "include/library_support.h"

#pragma GCC visibility push(default)

/* Whether most modules of the loaded files that have this text in their paths carry PTX that is the
 * card's own. The device must have started. */
bool hostwarp_private_has_own_ptx(const char *part_of_path);

/* Python code that computes in device memory takes these three steps. It does not hold up its
 * stream as a library's call does, since a thread that waits for the stream may have the GIL.
 *
 * The first waits until the stream is idle, and returns a cudaError_t. After 0, the host may use
 * device memory until the third. The second tells the tools what has been used, as one call. */
int hostwarp_private_enter(void *stream);
int hostwarp_private_record(void *stream, const char *name, const struct library_operand *operands,
                            size_t count);
void hostwarp_private_leave(void);

/* `check` asks this where the calling thread is in Python's code, as "FILE:LINE". It may be NULL.
 */
void hostwarp_private_set_locator(void (*locate)(char *place, size_t size));

#pragma GCC visibility pop

#endif
