#include "base/thread.h"

#include <signal.h>

int thread_start_apart(pthread_t *thread, size_t stack_bytes, void *(*run)(void *), void *argument)
{
    sigset_t all;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_attr_setsigmask_np(&attributes, &all);
    int failure = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return failure;
}

bool thread_start_detached(void *(*run)(void *), void *argument)
{
    enum { STACK_BYTES = 8 << 20 }; /* the program's thread-local variables lie there too */
    pthread_t thread;
    return thread_start_apart(&thread, STACK_BYTES, run, argument) == 0 &&
           pthread_detach(thread) == 0;
}
