/* A cubin for the card says how many registers a kernel takes. Without one, a card's driver would
 * compile the PTX, and the nearest that we have to its compiler is ptxas. That is slow, so it is
 * asked only about a block for which the binary's cubin for an older card has too many registers.
 * Both must then agree that the block does not fit. */
#include "emu/device/registers.h"

#include "base/io.h"
#include "emu/device/lock.h"
#include "emu/device/occupancy.h"
#include "jit/cache/spawn.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* The driver's compiler may be of another release, and get by with a few registers less. */
enum { MARGIN = 8 };

static const struct emu_card *card_of(const struct emu_kernel *kernel)
{
    return &kernel->module->context->device->card;
}

void emu_registers_init(struct emu_kernel *kernel)
{
    const struct emu_library *library = kernel->module->library;
    uint32_t count = library->registers[kernel->entry->index];
    kernel->registers = library->has_older_cubin ? 0 : count;
    kernel->fitting_threads = emu_fitting_threads(card_of(kernel), count);
    kernel->more_may_fit = library->has_older_cubin;
}

/* Reads what `ptxas -v` says to its end, and closes the descriptor. 0 if it names no count. */
static uint32_t read_count(int descriptor)
{
    FILE *log = fdopen(descriptor, "r");
    if (!log) {
        close(descriptor);
        return 0;
    }
    uint32_t count = 0;
    char line[256];
    while (fgets(line, sizeof line, log)) {
        const char *used = strstr(line, ": Used ");
        if (used)
            count = (uint32_t)strtoul(used + strlen(": Used "), NULL, 10);
    }
    (void)fclose(log);
    return count;
}

static void start_ptxas(const struct emu_kernel *kernel,
                        const int descriptors[JIT_SPAWN_DESCRIPTORS])
{
    char target[sizeof "-arch=sm_4294967295"];
    (void)snprintf(target, sizeof target, "-arch=sm_%u", card_of(kernel)->capability);
    char *path = NULL;
    if (asprintf(&path, "PATH=%s", getenv("PATH") ?: "") < 0)
        return;
    jit_spawn((char *[]){"/usr/bin/env", path, "ptxas", "-v", target, "--entry",
                         (char *)kernel->entry->name, "-o", "/proc/self/fd/3", "/proc/self/fd/0",
                         NULL},
              descriptors);
    free(path);
}

/* 0 if there is no ptxas, or it cannot compile this unit alone. */
static uint32_t ask_ptxas(const struct emu_kernel *kernel)
{
    const struct ptx_unit *unit = &kernel->module->library->ptx->units[kernel->entry->unit];
    int input = memfd_create("ptx", MFD_CLOEXEC);
    int output = memfd_create("cubin", MFD_CLOEXEC);
    int log[2];
    uint32_t count = 0;
    if (input >= 0 && output >= 0 &&
        io_write_all(input, unit->text, strnlen(unit->text, unit->length)) &&
        pipe2(log, O_CLOEXEC) == 0) {
        start_ptxas(kernel, (int[]){input, log[1], log[1], output});
        close(log[1]);
        count = read_count(log[0]);
    }
    if (input >= 0)
        close(input);
    if (output >= 0)
        close(output);
    return count;
}

uint32_t emu_registers_fit(const struct emu_kernel *kernel, uint32_t threads)
{
    if (threads > kernel->fitting_threads && kernel->more_may_fit) {
        assert(emu_lock_is_held);
        struct emu_kernel *settled = kernel->module->kernels[kernel->entry->index];
        uint32_t count = ask_ptxas(kernel);
        uint32_t most = emu_fitting_threads(card_of(kernel), count > MARGIN ? count - MARGIN : 0);
        settled->fitting_threads = MAX(kernel->fitting_threads, most);
        settled->more_may_fit = false;
    }
    return MIN(threads, kernel->fitting_threads);
}
