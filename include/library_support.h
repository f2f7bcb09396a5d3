/* What the stand-ins for NVIDIA's libraries need of libhostwarp.so beyond CUDA's own API. Their
 * work runs in host functions, yet must behave as kernels do. */
#ifndef HOSTWARP_INCLUDE_LIBRARY_SUPPORT_H
#define HOSTWARP_INCLUDE_LIBRARY_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(default)

/* Whether a kernel that ran now could access all of these bytes. */
bool hostwarp_private_reaches(const void *address, size_t size, bool writes);

/* Only in a host function. When it returns, this cudaError_t becomes its context's sticky error. */
void hostwarp_private_fail_host_call(int error);

/* Replaces the calling thread's last error, and returns what it was. No other call here sets it. */
int hostwarp_private_swap_error(int error);

/* The calling thread's context, or NULL if it can have none. The pointer stays valid for good. */
struct emu_context *hostwarp_private_context(void);
/* Waits for the context's work as cudaFree does, which leaves a stream capture intact. */
void hostwarp_private_wait(struct emu_context *context);

#pragma GCC visibility pop

#endif
