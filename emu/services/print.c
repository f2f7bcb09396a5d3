/* printf and assert. Output waits until the host synchronizes or leaves the device alone for a
 * while, as on a GPU, but a full buffer is written out early where a GPU would lose the oldest
 * lines.
 */
#include "emu/device/debugging.h"
#include "emu/device/machine.h"
#include "emu/services/format.h"
#include "emu/services/service.h"
#include "emu/stream/turns.h"

#include <stdlib.h>
#include <string.h>

/* In nanoseconds. An H100's output appears by itself after more than 1 ms and less than this. */
enum { OUTPUT_DELAY = 100000000 };

static void write_out(struct emu_services *services)
{
    if (services->output_size)
        fwrite(services->output, 1, services->output_size, stdout);
    services->output_size = 0;
}

void print_flush(struct emu_context *context)
{
    pthread_mutex_lock(&context->services->lock);
    write_out(context->services);
    pthread_mutex_unlock(&context->services->lock);
}

/* Returns when the output is next due, or 0 if there is none left. Each launch puts it off, so that
 * a slow compilation cannot move it ahead of what the host prints next. */
static uint64_t write_out_if_due(struct emu_services *services, uint64_t *launches)
{
    pthread_mutex_lock(&services->lock);
    uint64_t now = emu_now();
    bool has_launched = emu_turns_delayed_since(EMU_DELAY_COMPILER, launches);
    uint64_t due = (has_launched ? now : services->output_began) + OUTPUT_DELAY;
    if (due <= now)
        write_out(services);
    services->has_writer = services->output_size > 0;
    due = services->has_writer ? due : 0;
    pthread_mutex_unlock(&services->lock);
    return due;
}

static void *write_out_later(void *argument)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    struct emu_context *context = argument;
    uint64_t launches = 0;
    emu_lock();
    for (uint64_t due; context->services && (due = write_out_if_due(context->services, &launches));)
        while (emu_now() < due)
            emu_lock_wait_until(&never, due);
    emu_unlock();
    return NULL;
}

/* Under a schedule seed the order of output must repeat, so it never depends on the clock. */
static void begin_output(struct emu_services *services)
{
    services->output_began = emu_now();
    if (!services->has_writer && !emu_debugging.random_schedule)
        services->has_writer =
            emu_machine_start_thread(write_out_later, services->context, "hostwarp-printf");
}

static void append(struct emu_services *services, const char *text, size_t size)
{
    pthread_mutex_lock(&services->lock);
    services->has_printed = true;
    size_t needed = services->output_size + size;
    if (needed > services->output_capacity &&
        needed <= services->context->limits[cudaLimitPrintfFifoSize]) {
        char *larger = realloc(services->output, 2 * needed);
        if (larger) {
            services->output = larger;
            services->output_capacity = 2 * needed;
        }
    }
    if (needed > services->output_capacity) {
        write_out(services);
        fwrite(text, 1, size, stdout);
    } else if (size) {
        if (!services->output_size)
            begin_output(services);
        memcpy(services->output + services->output_size, text, size);
        services->output_size = needed;
    }
    pthread_mutex_unlock(&services->lock);
}

static uint64_t print_lane(const struct service_call *call)
{
    return (uint32_t)format_print(call->data, service_pointer(call, 0), service_pointer(call, 1));
}

/* A warp's lines stay together. */
void hw_printf(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
               const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)mode;
    struct emu_services *services = service_state(warp);
    char *text = NULL;
    size_t size = 0;
    FILE *lines = open_memstream(&text, &size);
    if (!lines)
        service_out_of_memory(warp);
    service_run((struct service_call){.warp = warp, .site = site, .in = in, .data = lines}, active,
                SERVICE_ACTS, print_lane, out);
    bool complete = fclose(lines) == 0;
    if (complete)
        append(services, text, size);
    free(text);
    if (!complete)
        service_out_of_memory(warp);
}

/* The arguments are the expression, the file, the line and the function. */
static uint64_t describe_assertion(const struct service_call *call)
{
    const uint32_t *block = call->warp->block->id;
    uint32_t thread[3];
    char line[4096];
    fault_thread_id(call->grid, call->warp->index * JIT_LANES + call->lane, thread);
    snprintf(line, sizeof line,
             "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.",
             (char *)service_pointer(call, 1), (unsigned)service_argument(call, 2),
             (char *)service_pointer(call, 3), block[0], block[1], block[2], thread[0], thread[1],
             thread[2], (char *)service_pointer(call, 0));
    fprintf(stderr, "%s\n", line);
    return 0;
}

void hw_assert_fail(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                    const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)mode;
    struct emu_grid *grid = cluster_of(warp)->grid;
    if (grid_fail(grid, EMU_GRID_ASSERT)) {
        struct culprit culprit = fault_culprit(warp, active, site);
        service_run((struct service_call){.warp = warp, .site = site, .in = in}, active,
                    SERVICE_VOID, describe_assertion, out);
        fault_report(grid, &culprit, "failed assertion");
    }
    warp_abort(warp);
}
