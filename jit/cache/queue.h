/* The queue of compilations. They run in the background, as many at once as there are CPUs. What is
 * left when the program ends goes to one more compiler, which fills the cache for the next run.
 * Every call here is safe from any thread. */
#ifndef HOSTWARP_JIT_CACHE_QUEUE_H
#define HOSTWARP_JIT_CACHE_QUEUE_H

#include "jit/cache/request.h"

/* Gets the object, which it does not own, or else the error. It runs on one of the queue's threads,
 * or inside jit_queue_add, and must not call the queue. */
typedef void jit_delivery(void *owner, const struct jit_request *request,
                          const struct jit_object *object, const struct ptx_error *error);

/* These copy the text. */
void jit_queue_add(const struct jit_request *request, const char *text, jit_delivery *deliver,
                   void *owner);
/* For code that this run can do without: it is compiled only once the program has ended. */
void jit_queue_postpone(const struct jit_request *request, const char *text);

/* Returns once the owner has had all its deliveries. */
void jit_queue_wait(const void *owner);
/* The owner gets no more deliveries. Its code still reaches the cache. */
void jit_queue_disown(const void *owner);

#endif
