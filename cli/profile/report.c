/* The JSON report, which docs/profile.md describes. */
#include "cli/profile/profile.h"

static const char *const counter_names[COUNTERS] = {
#define COUNTER(id, name, is_cost) name,
#include "emu/tools/profile/counters.def"
#undef COUNTER
};

static void add_ratio(cJSON *object, const char *name, double part, double whole, bool sparse)
{
    if (whole > 0)
        cJSON_AddNumberToObject(object, name, part / whole);
    else if (!sparse)
        cJSON_AddNullToObject(object, name);
}

/* A sparse object leaves out what is zero. */
static void add_counts(cJSON *object, const struct counts *counts, bool sparse)
{
    const uint64_t *of = counts->of;
    cJSON *mix = json_object();
    for (unsigned i = 0; i < COUNTERS; i++)
        if (of[i] || !sparse)
            cJSON_AddNumberToObject(i < FIRST_OF_MIX ? object : mix, counter_names[i],
                                    (double)of[i]);
    cJSON_AddItemToObject(object, "instruction_mix", mix);
    add_ratio(object, "coalescing_efficiency",
              (double)(of[COUNT_GLOBAL_LOAD_IDEAL] + of[COUNT_GLOBAL_STORE_IDEAL]),
              (double)(of[COUNT_GLOBAL_LOAD_SECTORS] + of[COUNT_GLOBAL_STORE_SECTORS]), sparse);
    add_ratio(object, "mean_active_lanes", (double)of[COUNT_THREAD_INSTRUCTIONS],
              (double)of[COUNT_WARP_INSTRUCTIONS], sparse);
    add_ratio(object, "arithmetic_intensity", counts_flops(counts), counts_global_bytes(counts),
              sparse);
}

cJSON *dimensions_as_json(const uint32_t dim[3])
{
    return cJSON_CreateDoubleArray((double[]){dim[0], dim[1], dim[2]}, 3);
}

static void add_line(cJSON *list, const struct line *line)
{
    cJSON *object = json_append_object(list);
    cJSON_AddStringToObject(object, "file", line->file);
    cJSON_AddNumberToObject(object, "line", line->sum.line);
    if (!*line->file)
        cJSON_AddStringToObject(object, "ptx", line->ptx);
    add_counts(object, &line->sum.counts, true);
}

static void add_launch(cJSON *list, const struct emu_card *card, const struct kernel *kernel,
                       const struct launch_record *launch)
{
    cJSON *object = json_append_object(list);
    cJSON_AddItemToObject(object, "grid", dimensions_as_json(launch->grid));
    cJSON_AddItemToObject(object, "block", dimensions_as_json(launch->block));
    cJSON_AddNumberToObject(object, "dynamic_shared_bytes", launch->dynamic_shared);
    cJSON_AddBoolToObject(object, "from_device", !launch->place.stream);
    cJSON_AddBoolToObject(object, "failed", launch->failed);
    cJSON_AddNumberToObject(
        object, "theoretical_occupancy",
        kernel_occupancy(card, kernel, volume(launch->block), launch->dynamic_shared).fraction);
    add_counts(object, &launch->counts, true);
}

static void add_resources(cJSON *object, const struct emu_card *card, const struct kernel *kernel)
{
    bool known = kernel->registers_from;
    cJSON_AddItemToObject(object, "registers_per_thread",
                          known ? cJSON_CreateNumber(kernel->registers) : cJSON_CreateNull());
    cJSON_AddStringToObject(object, "registers_from", known ? kernel->registers_from : "unknown");
    cJSON_AddNumberToObject(object, "static_shared_bytes", kernel->facts.static_shared);
    cJSON_AddNumberToObject(object, "local_bytes_per_thread", kernel->facts.local_bytes);
    cJSON *occupancy = occupancy_as_json(card, kernel);
    cJSON_AddNumberToObject(object, "theoretical_occupancy", json_number(occupancy, "occupancy"));
    cJSON_AddItemToObject(object, "occupancy", occupancy);
}

static void add_kernel(cJSON *list, const struct emu_card *card, const struct kernel *kernel)
{
    const struct shape *shape = kernel_main_shape(kernel);
    cJSON *object = json_append_object(list);
    cJSON_AddStringToObject(object, "name", kernel->name);
    cJSON_AddStringToObject(object, "short_name", say_kernel(kernel->name).text);
    cJSON_AddStringToObject(object, "symbol", kernel->symbol);
    cJSON_AddNumberToObject(object, "launch_count", (double)kernel->launch_count);
    cJSON_AddNumberToObject(object, "failed_launches", (double)kernel->failures);
    cJSON_AddItemToObject(object, "grid", dimensions_as_json(shape->largest_grid));
    cJSON_AddItemToObject(object, "block", dimensions_as_json(shape->block));
    cJSON_AddBoolToObject(object, "may_wait", kernel->waits);
    add_counts(object, &kernel->counts, false);
    add_resources(object, card, kernel);
    cJSON_AddItemToObject(object, "roofline", roofline_as_json(card, &kernel->counts));
    cJSON_AddItemToObject(object, "advice", advice_as_json(card, kernel));
    cJSON *lines = cJSON_AddArrayToObject(object, "lines");
    for (size_t i = 0; i < kernel->line_count; i++)
        add_line(lines, &kernel->lines[i]);
    cJSON *launches = cJSON_AddArrayToObject(object, "launches");
    for (size_t i = 0; i < kernel->listed_count; i++)
        add_launch(launches, card, kernel, &kernel->launches[i]);
}

void make_tree_printable(cJSON *tree)
{
    if (cJSON_IsString(tree))
        make_printable(tree->valuestring);
    for (cJSON *child = tree->child; child; child = child->next)
        make_tree_printable(child);
}

cJSON *profile_as_json(const struct profile *profile, char **command_line, int status)
{
    cJSON *report = json_object();
    cJSON_AddNumberToObject(report, "version", PROFILE_FORMAT_VERSION);
    cJSON *command = cJSON_AddArrayToObject(report, "command");
    for (char **word = command_line; *word; word++)
        cJSON_AddItemToArray(command, cJSON_CreateString(*word));
    cJSON_AddNumberToObject(report, "exit_status", status);
    cJSON_AddNumberToObject(report, "unfinished_launches",
                            profile->unfinished > 0 ? (double)profile->unfinished : 0);
    cJSON_AddItemToObject(report, "device", card_as_json(&profile->card));
    cJSON *kernels = cJSON_AddArrayToObject(report, "kernels");
    for (size_t i = 0; i < profile->kernel_count; i++)
        add_kernel(kernels, &profile->card, profile->kernels[i]);
    make_tree_printable(report);
    return report;
}
