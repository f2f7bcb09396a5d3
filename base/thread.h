/* Threads of our own in someone else's process. */
#ifndef HOSTWARP_BASE_THREAD_H
#define HOSTWARP_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that takes none of the program's signals. Returns an errno value. */
int thread_start_apart(pthread_t *thread, size_t stack_bytes, void *(*run)(void *), void *argument);
/* The same for one that nobody joins. Returns whether it has started. */
bool thread_start_detached(void *(*run)(void *), void *argument);

#endif
