/* Adds up the records of all processes, kernel by kernel. */
#include "cli/profile/profile.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* A RECORD_REGISTERS or RECORD_PTX. */
struct resource {
    struct library_record record;
    const char *symbol, *ptx; /* one is NULL */
};

struct gatherer {
    struct profile *profile;
    void *by_name; /* a tree */
    unsigned writer;
    /* The writer's own. */
    struct kernel **by_id;
    struct resource *resources;
    size_t id_count, resource_count;
};

static const char *keep(struct gatherer *g, const char *text)
{
    return arena_strndup(&g->profile->arena, text, strlen(text));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct kernel *)a)->name, ((const struct kernel *)b)->name);
}

static void add_resource(struct gatherer *g, const struct record *record)
{
    const char *text = keep(g, record->texts[0]);
    bool is_ptx = record->kind == RECORD_PTX;
    ARENA_PUSH(&g->profile->arena, g->resources, g->resource_count,
               (struct resource){record->as.library, is_ptx ? NULL : text, is_ptx ? text : NULL});
}

static void find_resources(const struct gatherer *g, struct kernel *kernel)
{
    for (size_t i = 0; i < g->resource_count; i++) {
        const struct resource *resource = &g->resources[i];
        if (resource->record.library != kernel->facts.library)
            continue;
        if (resource->ptx) {
            kernel->ptx = resource->ptx;
        } else if (strcmp(resource->symbol, kernel->symbol) == 0) {
            kernel->registers = resource->record.registers;
            kernel->registers_from = "cubin";
        }
    }
}

static void add_kernel(struct gatherer *g, const struct record *record)
{
    struct arena *arena = &g->profile->arena;
    struct kernel *kernel = ARENA_NEW(arena, struct kernel, 1);
    *kernel = (struct kernel){.symbol = keep(g, record->texts[0]),
                              .name = keep(g, record->texts[1]),
                              .facts = record->as.kernel};
    struct kernel *known =
        *(struct kernel **)must_have(tsearch(kernel, &g->by_name, compare_names));
    g->profile->unfinished += kernel->facts.is_left_out ? 0 : (int64_t)kernel->facts.begun;
    /* Unless the user has named the card, the program's PTX has chosen it. */
    struct emu_card card;
    for (unsigned i = 0; emu_card_at(i, &card); i++)
        if (card.capability == kernel->facts.capability)
            g->profile->card = card;
    if (known == kernel)
        find_resources(g, kernel);
    ARENA_PUSH(arena, g->by_id, g->id_count, known);
}

static void add_line(struct gatherer *g, struct kernel *kernel, const struct record *record)
{
    struct line line = {keep(g, record->texts[0]), keep(g, record->texts[1]), record->as.line};
    ARENA_PUSH(&g->profile->arena, kernel->lines, kernel->line_count, line);
}

static void add_shape(struct arena *arena, struct kernel *kernel,
                      const struct launch_record *launch)
{
    size_t i = 0;
    while (i < kernel->shape_count &&
           (memcmp(kernel->shapes[i].block, launch->block, sizeof launch->block) != 0 ||
            kernel->shapes[i].dynamic_shared != launch->dynamic_shared))
        i++;
    if (i == kernel->shape_count)
        ARENA_PUSH(arena, kernel->shapes, kernel->shape_count,
                   (struct shape){.dynamic_shared = launch->dynamic_shared});
    struct shape *shape = &kernel->shapes[i];
    memcpy(shape->block, launch->block, sizeof shape->block);
    if (volume(launch->grid) > volume(shape->largest_grid))
        memcpy(shape->largest_grid, launch->grid, sizeof launch->grid);
    shape->warp_instructions += launch->counts.of[COUNT_WARP_INSTRUCTIONS];
}

static void add_launch(struct profile *profile, struct kernel *kernel,
                       const struct launch_record *launch)
{
    if (volume(launch->block) == 0 || kernel->facts.is_left_out)
        return;
    profile->unfinished--;
    if (kernel->launch_count++ == 0)
        ARENA_PUSH(&profile->arena, profile->kernels, profile->kernel_count, kernel);
    counts_add(&kernel->counts, &launch->counts);
    kernel->failures += launch->failed;
    kernel->waits |= launch->waits;
    double loaded = (double)launch->counts.of[COUNT_GLOBAL_LOAD_IDEAL] * SECTOR_BYTES;
    if (launch->allocated && loaded > kernel->loaded_per_allocated * (double)launch->allocated)
        kernel->loaded_per_allocated = loaded / (double)launch->allocated;
    add_shape(&profile->arena, kernel, launch);
    if (kernel->listed_count < MOST_LISTED_LAUNCHES)
        ARENA_PUSH(&profile->arena, kernel->launches, kernel->listed_count, *launch);
}

static void take_record(const struct record *record, void *context)
{
    struct gatherer *g = context;
    if (record->writer != g->writer)
        *g = (struct gatherer){g->profile, g->by_name, .writer = record->writer};
    if (record->kind == RECORD_REGISTERS || record->kind == RECORD_PTX)
        add_resource(g, record);
    else if (record->kind == RECORD_KERNEL)
        add_kernel(g, record);
    else if (record->kind == RECORD_LINE && record->as.line.kernel < g->id_count)
        add_line(g, g->by_id[record->as.line.kernel], record);
    else if (record->kind == RECORD_LAUNCH && record->as.launch.kernel < g->id_count)
        add_launch(g->profile, g->by_id[record->as.launch.kernel], &record->as.launch);
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_lines(const void *x, const void *y)
{
    const struct line *a = x, *b = y;
    int order = strcmp(a->file, b->file);
    order = order ? order : compare(a->sum.line, b->sum.line);
    return order ? order : strcmp(a->ptx, b->ptx);
}

/* Each process has had its own. */
static void merge_lines(struct kernel *kernel)
{
    if (!kernel->line_count)
        return;
    qsort(kernel->lines, kernel->line_count, sizeof *kernel->lines, compare_lines);
    struct line *last = kernel->lines;
    for (size_t i = 1; i < kernel->line_count; i++) {
        if (compare_lines(last, &kernel->lines[i]) == 0)
            line_record_add(&last->sum, &kernel->lines[i].sum);
        else
            *++last = kernel->lines[i];
    }
    kernel->line_count = (size_t)(last + 1 - kernel->lines);
}

static int compare_launches(const void *a, const void *b)
{
    return compare(((const struct launch_record *)a)->begin,
                   ((const struct launch_record *)b)->begin);
}

static uint64_t work_of(const struct kernel *kernel)
{
    return kernel->counts.of[COUNT_WARP_INSTRUCTIONS] +
           (uint64_t)counts_global_bytes(&kernel->counts) / SECTOR_BYTES;
}

static int compare_work(const void *x, const void *y)
{
    const struct kernel *a = *(struct kernel *const *)x, *b = *(struct kernel *const *)y;
    int order = compare(work_of(b), work_of(a));
    return order ? order : compare_names(a, b);
}

static void keep_node(void *kernel)
{
    (void)kernel;
}

void profile_gather(struct profile *profile, const struct recording *recording)
{
    jmp_buf no_memory;
    if (setjmp(no_memory))
        must_have(NULL);
    profile->arena.on_failure = &no_memory;
    struct gatherer gatherer = {.profile = profile};
    recording_read(recording, take_record, &gatherer);
    profile->arena.on_failure = NULL;
    tdestroy(gatherer.by_name, keep_node);
    for (size_t i = 0; i < profile->kernel_count; i++) {
        struct kernel *kernel = profile->kernels[i];
        merge_lines(kernel);
        qsort(kernel->launches, kernel->listed_count, sizeof *kernel->launches, compare_launches);
    }
    if (profile->kernel_count)
        qsort((void *)profile->kernels, profile->kernel_count, sizeof *profile->kernels,
              compare_work);
}

const struct shape *kernel_main_shape(const struct kernel *kernel)
{
    const struct shape *best = kernel->shapes;
    for (size_t i = 1; i < kernel->shape_count; i++)
        if (kernel->shapes[i].warp_instructions > best->warp_instructions)
            best = &kernel->shapes[i];
    return best;
}
