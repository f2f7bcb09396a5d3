#include "emu/tools/coverage.h"

#include "base/failure.h"
#include "base/origin.h"
#include "emu/device/module.h"
#include "emu/device/settings.h"
#include "emu/exec/launch.h"
#include "emu/observer.h"
#include "ptx/fatbin.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct emu_coverage {
    struct coverage_counter *counters;
    size_t bytes;
    size_t starts[]; /* of each function in one shard's worth of rows, and then their end */
};

static const char *folder;

size_t coverage_row_length(const struct ptx_function *function)
{
    size_t semicolons = 0;
    for (size_t i = 0; function->defined && i < function->text_length; i++)
        semicolons += function->text[i] == ';';
    return semicolons;
}

/* ---- Counting ---- */

static void count_event(struct jit_warp *warp, uint32_t active, jit_site site, enum jit_event event,
                        uint32_t count, const struct jit_lanes *in)
{
    const struct emu_coverage *coverage = cluster_of(warp)->grid->config.module->library->watch;
    if (!coverage)
        return;
    const size_t *start = &coverage->starts[site >> 32];
    size_t shard = (unsigned)sched_getcpu() % COVERAGE_SHARDS;
    struct coverage_counter *counter =
        &coverage->counters[start[0] * COVERAGE_SHARDS + shard * (start[1] - start[0])];
    counter += (uint32_t)site;
    if (event == JIT_EVENT_STRETCH) {
        __atomic_store_n(&counter->stretch, count, __ATOMIC_RELAXED);
        __atomic_fetch_add(&counter->arrived, __builtin_popcount(active), __ATOMIC_RELAXED);
        return;
    }
    uint64_t held = 0;
    FOREACH_BIT (lane, active)
        held += in->lane[lane] & 1;
    if (held)
        __atomic_fetch_add(&counter->guard_held, held, __ATOMIC_RELAXED);
}

/* ---- Files. What fails leaves the reason in errno. ---- */

static bool save_text(const struct ptx_module *ptx, const char *stem)
{
    char path[PATH_MAX];
    char partial[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s.ptx", stem);
    (void)snprintf(partial, sizeof partial, "%s.XXXXXX", stem);
    if (access(path, F_OK) == 0)
        return true;
    int descriptor = mkostemp(partial, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file)
        return false;
    bool written = true;
    for (const struct ptx_unit *unit = ptx->units; unit < ptx->units + ptx->unit_count; unit++)
        written &= fwrite(unit->text, 1, unit->length, file) == unit->length && !fputc(0, file);
    return fclose(file) == 0 && written && rename(partial, path) == 0;
}

static void *map_counters(const char *stem, size_t bytes)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s.counts", stem);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return NULL;
    void *counters = ftruncate(file, (off_t)bytes)
                         ? MAP_FAILED
                         : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return counters == MAP_FAILED ? NULL : counters;
}

static struct emu_coverage *open_files(const struct ptx_module *ptx)
{
    struct emu_coverage *coverage =
        calloc(1, sizeof *coverage + (ptx->function_count + 1) * sizeof coverage->starts[0]);
    if (!coverage)
        return NULL;
    for (uint32_t i = 0; i < ptx->function_count; i++)
        coverage->starts[i + 1] = coverage->starts[i] + coverage_row_length(ptx->functions[i]);
    coverage->bytes =
        (coverage->starts[ptx->function_count] * COVERAGE_SHARDS + 1) * sizeof *coverage->counters;
    uint64_t hash = 0;
    for (uint32_t i = 0; i < ptx->unit_count; i++)
        hash = XXH3_64bits_withSeed(ptx->units[i].text, ptx->units[i].length, hash);
    char stem[PATH_MAX - sizeof ".counts"];
    (void)snprintf(stem, sizeof stem, "%s/%016" PRIx64, folder, hash);
    if ((coverage->counters = map_counters(stem, coverage->bytes)) && save_text(ptx, stem))
        return coverage;
    if (coverage->counters)
        munmap(coverage->counters, coverage->bytes);
    free(coverage);
    return NULL;
}

static struct emu_coverage *open_or_report(const struct ptx_module *ptx)
{
    struct emu_coverage *coverage = open_files(ptx);
    if (!coverage)
        failure_report("a module's coverage is lost: cannot write to %s: %s", folder,
                       strerror(errno));
    return coverage;
}

static void close_files(struct emu_coverage *coverage)
{
    if (coverage)
        munmap(coverage->counters, coverage->bytes);
    free(coverage);
}

/* A module that is never used counts too, so it is read now, for the card that would suit it. If it
 * cannot be read, its first use will say why. A framework's can run to gigabytes, and must wait. */
static void list_library(struct emu_library *library)
{
    static struct emu_settings settings;
    if (origin_is_framework(origin_of_address(library->image)) ||
        (!settings.devices && !emu_settings_read(&settings)))
        return;
    struct emu_card card = settings.card;
    struct emu_device *device = NULL;
    if (emu_device_count() && emu_device_find(0, &device) == ST_OK)
        card = device->card;
    else if (!settings.names_card)
        emu_libraries_choose_card(&card, false);
    struct ptx_fatbin_choice choice;
    struct ptx_error error;
    struct ptx_module *ptx =
        ptx_image_load(library->image, library->image_size, card.capability, &choice, &error);
    if (ptx)
        close_files(open_or_report(ptx));
    ptx_module_release(ptx);
}

static void open_library(struct emu_library *library, const struct ptx_module *ptx,
                         const struct emu_card *card)
{
    (void)card;
    /* Nobody can add lines to a framework's kernels, so their lack is no news. */
    bool is_wanted = !origin_is_framework(origin_of_address(library->image));
    for (uint32_t i = 0; !is_wanted && i < ptx->unit_count; i++)
        is_wanted = memmem(ptx->units[i].text, ptx->units[i].length, ".file", strlen(".file"));
    if (is_wanted)
        library->watch = open_or_report(ptx);
}

static bool is_counted(struct emu_kernel *kernel)
{
    return kernel->module->library->watch;
}

static void close_library(struct emu_library *library)
{
    close_files(library->watch);
}

void coverage_start(void)
{
    static const struct emu_observer counting = {
        .hooks = JIT_HOOK_FLOW,
        .event = count_event,
        .watches = is_counted,
        .library_created = list_library,
        .library_parsed = open_library,
        .library_released = close_library,
    };
    const char *wanted = getenv(COVERAGE_VARIABLE);
    if (wanted && (folder = strdup(wanted)))
        emu_observer = &counting;
}
