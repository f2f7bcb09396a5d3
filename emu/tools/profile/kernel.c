/* The kernels that have been launched, and the counts of their lines. */
#include "emu/tools/profile/profile.h"

#include "base/demangle.h"
#include "ptx/resources.h"
#include "ptx/source.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *kernels; /* a tree */

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* A module's address may be used again once it is unloaded, but not its function base. */
static int compare_kernels(const void *x, const void *y)
{
    const struct profiled_kernel *a = x, *b = y;
    return a->library != b->library ? compare(a->library, b->library)
                                    : compare(a->function, b->function);
}

static int compare_places(const void *x, const void *y)
{
    const struct step *a = *(struct step *const *)x, *b = *(struct step *const *)y;
    const struct ptx_loc *p = a->loc, *q = b->loc;
    if (!p || !q)
        return p || q ? compare(!p, !q) : compare((uintptr_t)a, (uintptr_t)b);
    return p->line != q->line ? compare(p->line, q->line) : strcmp(p->file, q->file);
}

static bool find_lines(struct profiled_kernel *kernel)
{
    struct step **order = (struct step **)calloc(kernel->step_count + 1, sizeof *order);
    if (!order)
        return false;
    for (uint32_t i = 0; i < kernel->step_count; i++)
        order[i] = &kernel->steps[i];
    qsort((void *)order, kernel->step_count, sizeof *order, compare_places);
    for (uint32_t i = 0; i < kernel->step_count; i++) {
        if (i == 0 || compare_places((void *)&order[i - 1], (void *)&order[i]) != 0)
            kernel->lines[kernel->line_count++].step = order[i];
        order[i]->line = kernel->line_count - 1;
    }
    free((void *)order);
    return true;
}

/* The compiler gives line 0 to what it has merged or moved. That goes with the line before it. */
static void add_steps(struct profiled_kernel *kernel, const struct ptx_function *function)
{
    const struct ptx_loc *loc = NULL;
    for (uint32_t i = 0; !loc && i < function->insn_count; i++)
        loc = ptx_users_line(&function->insns[i]);
    for (uint32_t i = 0; i < function->insn_count; i++) {
        const struct ptx_loc *own = ptx_users_line(&function->insns[i]);
        struct step *step = &kernel->steps[kernel->step_count++];
        *step = step_of(&function->insns[i]);
        step->loc = loc = own ? own : loc;
    }
}

static bool find_steps(struct profiled_kernel *kernel, const struct ptx_kernel *ptx)
{
    size_t count = 1;
    for (uint32_t i = 0; i < ptx->function_count; i++)
        count += ptx->functions[i]->insn_count;
    kernel->steps = calloc(count, sizeof *kernel->steps);
    kernel->lines = calloc(count, sizeof *kernel->lines);
    if (!kernel->steps || !kernel->lines)
        return false;
    for (uint32_t i = 0; i < ptx->function_count; i++)
        add_steps(kernel, ptx->functions[i]);
    return find_lines(kernel);
}

static void write_kernel(struct profiled_kernel *kernel, const struct emu_grid *grid)
{
    const struct ptx_kernel *ptx = grid->config.code->kernel;
    const struct ptx_function *entry = ptx->entry;
    const uint32_t *most =
        entry->required_threads[0] ? entry->required_threads : entry->max_threads;
    struct kernel_record record = {kernel->library,
                                   kernel->id,
                                   ptx->static_shared,
                                   ptx->local_bytes,
                                   most[0] * most[1] * most[2],
                                   grid->config.device->card.capability,
                                   !profile_wants(grid->config.module->library, entry),
                                   0};
    char *name = demangle(entry->name);
    kernel->record = segment_write(RECORD_KERNEL, &record, sizeof record,
                                   TEXTS(entry->name, name ? name : entry->name));
    free(name);
}

static struct profiled_kernel *add_kernel(struct profiled_kernel key, const struct emu_grid *grid)
{
    static uint32_t count;
    struct profiled_kernel *kernel = malloc(sizeof *kernel);
    if (kernel && find_steps(&key, grid->config.code->kernel)) {
        *kernel = key;
        if (tsearch(kernel, &kernels, compare_kernels)) {
            kernel->id = count++;
            write_kernel(kernel, grid);
            return kernel;
        }
    }
    free(key.steps);
    free(key.lines);
    free(kernel);
    return NULL;
}

struct profiled_kernel *profile_kernel(const struct emu_grid *grid)
{
    const struct ptx_kernel *ptx = grid->config.code->kernel;
    struct profiled_kernel key = {.library = grid->config.launch.function_base,
                                  .function = ptx->entry->index};
    pthread_mutex_lock(&lock);
    struct profiled_kernel **found =
        (struct profiled_kernel **)tfind(&key, &kernels, compare_kernels);
    struct profiled_kernel *kernel = found ? *found : add_kernel(key, grid);
    if (kernel && kernel->record)
        kernel->record->begun++;
    pthread_mutex_unlock(&lock);
    return kernel;
}

static struct line_record *write_line(uint32_t kernel, const struct step *step)
{
    const struct ptx_insn *insn = step->insn;
    const struct ptx_loc *loc = step->loc;
    struct line_record record = {.kernel = kernel, .line = loc ? loc->line : insn->line};
    char text[PTX_QUOTE_BYTES];
    ptx_quote(insn, text);
    return segment_write(RECORD_LINE, &record, sizeof record,
                         TEXTS(loc ? loc->file : "", loc ? "" : text));
}

void profile_add_lines(struct profiled_launch *launch, const struct meter *meter)
{
    const struct profiled_kernel *kernel = launch->kernel;
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < kernel->line_count; i++) {
        struct source_line *line = &kernel->lines[i];
        if (!meter->lines[i])
            continue;
        counts_add(&launch->record.counts, &meter->lines[i]->counts);
        if (line->record || (line->record = write_line(kernel->id, line->step)))
            line_record_add(line->record, meter->lines[i]);
    }
    pthread_mutex_unlock(&lock);
}

static void write_registers(const char *function, uint32_t registers, void *context)
{
    struct library_record *record = context;
    record->registers = registers;
    segment_write(RECORD_REGISTERS, record, sizeof *record, TEXTS(function));
}

void profile_library(struct emu_library *library, const struct ptx_module *ptx,
                     const struct emu_card *card)
{
    struct library_record record = {.library = library->function_base};
    if (!ptx_image_registers(library->image, library->image_size, card->capability, write_registers,
                             &record) &&
        ptx->unit_count == 1)
        segment_write(RECORD_PTX, &record, sizeof record, TEXTS(ptx->units[0].text));
}
