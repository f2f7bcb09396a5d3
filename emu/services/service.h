/* Device services: the functions that PTX calls but does not define. jit/routines/services.def
 * lists them. They run on a warp's stack without the device's lock, and a bad pointer in them is
 * the kernel's fault, so they never touch the program's memory while they hold a lock. */
#ifndef HOSTWARP_EMU_SERVICES_SERVICE_H
#define HOSTWARP_EMU_SERVICES_SERVICE_H

#include "emu/device/module.h"
#include "emu/exec/fault.h"
#include "emu/exec/launch.h"
#include "emu/services/heap.h"
#include "jit/routines.h"

/* A context's state, from the first call that needs it to the context's reset. */
struct emu_services {
    struct emu_resource resource;
    struct emu_context *context;
    pthread_mutex_t lock; /* over what follows; taken after the device's */
    char *output;         /* printed since the last flush */
    size_t output_size, output_capacity;
    uint64_t output_began; /* by emu_now() */
    bool has_printed, has_writer;
    struct heap *heap;
};

/* One lane's call. */
struct service_call {
    struct jit_warp *warp;
    jit_site site;
    uint32_t lane;
    const struct jit_lanes *in;
    struct emu_grid *grid;
    struct emu_context *context;
    void *data;
};

enum service_trait {
    SERVICE_VOID = 1 << 0,
    SERVICE_ACTS = 1 << 1, /* it must not happen again when a fault is replayed */
    SERVICE_API = 1 << 2,  /* it returns a status, and a failure becomes the thread's last error */
};

typedef uint64_t service_function(const struct service_call *call);

/* Calls `function` for each active lane. `call` needs only warp, site, in and data. */
void service_run(struct service_call call, uint32_t active, unsigned traits,
                 service_function *function, struct jit_lanes *out);

/* Opens the body of a service, which sees one lane's `call`. */
#define DEFINE_SERVICE(name, traits)                                                             \
    static service_function name##_lane;                                                         \
    void name(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,              \
              const struct jit_lanes *in, struct jit_lanes *out)                                 \
    {                                                                                            \
        (void)mode;                                                                              \
        service_run((struct service_call){.warp = warp, .site = site, .in = in}, active, traits, \
                    name##_lane, out);                                                           \
    }                                                                                            \
    static uint64_t name##_lane(const struct service_call *call __attribute__((unused)))

/* Arguments count in pieces of 8 bytes, so a dim3 takes two. */
static inline uint64_t service_argument(const struct service_call *call, unsigned index)
{
    return call->in[index].lane[call->lane];
}

static inline void *service_pointer(const struct service_call *call, unsigned index)
{
    return (void *)service_argument(call, index);
}

/* These end the launch if they cannot go on. */
struct emu_services *service_state(struct jit_warp *warp);
_Noreturn void service_fault(const struct service_call *call, enum emu_grid_error error,
                             const char *what);
_Noreturn void service_out_of_memory(struct jit_warp *warp);

/* The calling thread's number in its grid. */
uint64_t service_thread(const struct service_call *call);

/* print.c: writes what kernels have printed to the program's standard output. */
void print_flush(struct emu_context *context);
/* allocate.c */
bool allocate_holds(const struct service_call *call, const void *address, size_t size);
bool allocate_was_freed(const struct service_call *call, const void *address);
/* child_launch.c: the kernel at a device function pointer. */
enum status child_kernel(const struct service_call *call, uint64_t address,
                         struct emu_kernel **kernel);

#endif
