/* Compares a report with a saved one, kernel by kernel. */
#include "cli/profile/profile.h"

#include "base/elf_file.h"
#include "cli/cards.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    bool is_cost;
} counters[] = {
#define COUNTER(id, name, is_cost) {name, is_cost},
#include "emu/tools/profile/counters.def"
#undef COUNTER
};

/* NULL if nothing is wrong. */
static const char *fault_of(const cJSON *baseline)
{
    const cJSON *kernels = json_member(baseline, "kernels");
    if (!cJSON_IsArray(kernels) || !json_text(json_member(baseline, "device"), "card"))
        return "it is no report of `hostwarp profile --json`";
    if (json_number(baseline, "version") != PROFILE_FORMAT_VERSION)
        return "it is in another version of the format; save it again";
    for (const cJSON *kernel = kernels->child; kernel; kernel = kernel->next)
        if (!json_text(kernel, "name"))
            return "one of its kernels has no name";
    return kernels->child ? NULL : "it has no kernels";
}

cJSON *baseline_read(const char *path)
{
    struct elf_bytes bytes;
    if (!elf_map(path, &bytes)) {
        hw_message("cannot read the baseline %s: %s", path, strerror(errno));
        return NULL;
    }
    char *syntax = NULL;
    cJSON *baseline = json_parse((const char *)bytes.data, bytes.size, &syntax);
    elf_unmap(bytes);
    if (!baseline) {
        hw_message("cannot use the baseline %s: it is not valid JSON; %s", path, syntax);
        free(syntax);
        return NULL;
    }
    const char *fault = fault_of(baseline);
    if (!fault)
        make_tree_printable(baseline);
    const char *its_card = json_text(json_member(baseline, "device"), "card");
    if (!fault && !card_is_named())
        text_set_variable("HOSTWARP_DEVICE", its_card);
    if (fault)
        hw_message("cannot use the baseline %s: %s", path, fault);
    else if (strcmp(its_card, card_chosen().id) != 0)
        hw_message("cannot use the baseline %s: it was saved with --device %s", path, its_card);
    else
        return baseline;
    cJSON_Delete(baseline);
    return NULL;
}

static const cJSON *find_kernel(const cJSON *report, const char *name)
{
    const cJSON *kernel = json_member(report, "kernels")->child;
    while (kernel && strcmp(json_text(kernel, "name"), name) != 0)
        kernel = kernel->next;
    return kernel;
}

/* Lines move when a file is edited, so the one to look at is the one that now has the most. */
static void print_heaviest_line(const cJSON *kernel, const char *counter)
{
    const cJSON *most = NULL;
    for (const cJSON *line = json_member(kernel, "lines")->child; line; line = line->next)
        if (json_number(line, counter) > json_number(most, counter))
            most = line;
    if (most && *json_text(most, "file"))
        fprintf(stderr, ", most at %s:%.0f", basename(json_text(most, "file")),
                json_number(most, "line"));
}

/* A figure that has been taken out of the baseline is not judged. */
static unsigned compare_counts(const cJSON *old, const cJSON *new, double tolerance)
{
    unsigned worse = 0;
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        const char *name = counters[i].name;
        double before = json_number(old, name), now = json_number(new, name);
        if (!counters[i].is_cost || !cJSON_IsNumber(json_member(old, name)) ||
            now <= before * (1 + tolerance))
            continue;
        fprintf(stderr, "hostwarp: %s: %s rose from %.0f to %.0f", json_text(new, "short_name"),
                name, before, now);
        print_heaviest_line(new, name);
        fputc('\n', stderr);
        worse++;
    }
    return worse;
}

static unsigned compare_kernel(const cJSON *old, const cJSON *new, double tolerance)
{
    const char *name = json_text(new, "short_name");
    unsigned worse = compare_counts(old, new, tolerance);
    double before = json_number(old, "launch_count"), now = json_number(new, "launch_count");
    if (worse && before != now && before > 0)
        hw_message("%s: it ran %.0f times, and in the baseline %.0f", name, now, before);
    if (worse && cJSON_IsTrue(json_member(new, "may_wait")))
        hw_message("%s: it has a loop that may wait for other threads, so its counts can vary; "
                   "see --tolerance",
                   name);
    before = json_number(old, "theoretical_occupancy");
    now = json_number(new, "theoretical_occupancy");
    /* Occupancy without registers is only an upper limit. */
    bool comparable = json_number(old, "registers_per_thread") > 0 ||
                      json_number(new, "registers_per_thread") == 0;
    if (comparable && now < before * (1 - tolerance) - 1e-9) {
        hw_message("%s: theoretical_occupancy fell from %.3g to %.3g", name, before, now);
        worse++;
    }
    return worse;
}

bool baseline_holds(const cJSON *baseline, const cJSON *report, double tolerance)
{
    unsigned compared = 0, worse = 0;
    for (const cJSON *new = json_member(report, "kernels")->child; new; new = new->next) {
        const cJSON *old = find_kernel(baseline, json_text(new, "name"));
        if (!old)
            hw_message("%s is not in the baseline", json_text(new, "short_name"));
        compared += old != NULL;
        worse += old && compare_kernel(old, new, tolerance) > 0;
    }
    for (const cJSON *old = json_member(baseline, "kernels")->child; old; old = old->next)
        if (!find_kernel(report, json_text(old, "name")))
            hw_message("%s is in the baseline, but did not run",
                       say_kernel(json_text(old, "name")).text);
    if (!compared)
        hw_message("no kernel of the baseline ran");
    else if (worse)
        hw_message("worse than the baseline: %u of %s", worse, say_some(compared, "kernel").text);
    else
        hw_message("no worse than the baseline, in %s", say_some(compared, "kernel").text);
    return compared && !worse;
}
