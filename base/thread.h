/* Threads of our own in someone else's process. */
#ifndef HOSTWARP_BASE_THREAD_H
#define HOSTWARP_BASE_THREAD_H

#include <pthread.h>

/* Starts a thread that takes none of the program's signals. Returns an errno value. */
int thread_start_apart(pthread_t *thread, size_t stack_bytes, void *(*run)(void *), void *argument);

#endif
