/* What the stand-in for CUPTI needs of libhostwarp.so: word of each call of the API and of each
 * piece of the device's work. This is apart from emu/observer.h, so it works under any tool. */
#ifndef HOSTWARP_INCLUDE_ACTIVITY_H
#define HOSTWARP_INCLUDE_ACTIVITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ACTIVITY_PARAMETER_BYTES = 192 };

struct activity_call {
    const char *name;
    const char *routine; /* if a library queues its work, which counts as cuLaunchKernel */
    bool from_driver, per_thread;
    /* As a structure with a member for each parameter. */
    _Alignas(8) unsigned char parameters[ACTIVITY_PARAMETER_BYTES];
};

struct activity_place {
    uint32_t device, context, stream;
};

enum activity_memory {
    ACTIVITY_PAGEABLE = 1,
    ACTIVITY_PINNED,
    ACTIVITY_DEVICE,
    ACTIVITY_MANAGED = 5
};

struct activity_side {
    enum activity_memory memory;
    uint32_t device, context; /* of device memory */
};

struct activity_work {
    /* A library's call counts as a kernel of one thread. */
    enum { ACTIVITY_KERNEL, ACTIVITY_COPY, ACTIVITY_FILL, ACTIVITY_EVENT } kind;
    struct activity_place place;
    uint32_t correlation, graph;
    uint64_t node, serial;
    uint64_t queued, start, end;
    unsigned record_kind;
    bool asynchronous;
    union {
        struct {
            const char *name; /* it lasts only while a listener's function runs */
            uint32_t grid[3], block[3], cluster[3];
            uint32_t registers, static_shared, dynamic_shared, local;
            int priority;
            bool cooperative;
        } kernel;
        struct {
            struct activity_side to, from;
            uint64_t bytes;
            uint32_t value;
        } transfer;
        struct {
            uint32_t id;
            uint64_t record;
        } event;
    };
};

struct activity_listener {
    /* These run on the caller's thread, and may call CUDA. The second follows if the first has
     * returned true. */
    bool (*call_began)(const struct activity_call *call);
    void (*call_ended)(int result);

    /* The rest run on any thread, with the device's lock held. */
    uint64_t (*now)(void);
    uint32_t (*correlation)(void); /* of the thread's call */
    /* It may set `queued`, `record_kind` and `asynchronous`. If it returns true, `work_ended`
     * follows, unless a fault drops the work. */
    bool (*work_queued)(struct activity_work *work);
    void (*work_ended)(const struct activity_work *work);
};

enum activity_object {
    OF_CONTEXT,
    OF_STREAM,
    OF_THREAD_STREAM,
    OF_EVENT,
    OF_GRAPH,
    OF_EXEC,
    OF_NODE
};

struct activity_identity {
    void *context;
    struct activity_place place;
    uint64_t id;     /* of an event, graph, executable graph or node */
    uint64_t record; /* an event's latest */
};

#pragma GCC visibility push(default)

/* False if the process has another listener. It stays for good. */
bool hostwarp_private_listen(const struct activity_listener *listener);
/* False if the handle is not such an object. A `context` of NULL is the thread's. */
bool hostwarp_private_identify(enum activity_object kind, void *context, const void *handle,
                               struct activity_identity *identity);
/* Each context that has been made since the listener came, once, and otherwise NULL. */
void *hostwarp_private_new_context(void);
/* NULL if `function` is not a kernel. The name lasts as long as its module. */
const char *hostwarp_private_kernel_name(const void *function, bool from_driver);

#pragma GCC visibility pop

#endif
