#include "emu/memory/registered.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Atomic uintptr_t emu_guarded_begin, emu_guarded_end;

/* How much of a range the process can read without a gap, and what it may write of that. */
struct survey {
    uintptr_t reached;
    bool all_writable, any_writable;
};

/* Linux has no call that tells a page's protection. It lists the mappings by rising address. */
static enum status survey_pages(uintptr_t begin, uintptr_t end, struct survey *survey)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return report(ST_OPERATING_SYSTEM, "cannot register memory: /proc/self/maps: %m");
    *survey = (struct survey){.reached = begin, .all_writable = true};
    char *line = NULL;
    size_t room = 0;
    while (survey->reached < end && getline(&line, &room, maps) > 0) {
        char *rest = NULL; /* a line begins "LOW-HIGH rw" */
        uintptr_t low = strtoul(line, &rest, 16), high = strtoul(rest + 1, &rest, 16);
        if (high <= survey->reached)
            continue;
        if (low > survey->reached || rest[1] != 'r')
            break;
        survey->reached = high;
        survey->all_writable &= rest[2] == 'w';
        survey->any_writable |= rest[2] == 'w';
    }
    free(line);
    (void)fclose(maps);
    return ST_OK;
}

static void guard(struct emu_allocation *allocation)
{
    uintptr_t begin = (uintptr_t)allocation->base, end = begin + allocation->size;
    allocation->guarded = true;
    if (!emu_guarded_end || begin < emu_guarded_begin)
        emu_guarded_begin = begin;
    if (end > emu_guarded_end)
        emu_guarded_end = end;
}

enum status emu_register(struct emu_context *context, void *base, size_t size, bool read_only,
                         struct emu_allocation **allocation)
{
    uintptr_t begin = (uintptr_t)base, end = begin + size;
    struct survey survey;
    TRY(survey_pages(begin, end, &survey));
    if (survey.reached < end || (!read_only && !survey.all_writable))
        return refuse(ST_INVALID_VALUE, "the program cannot %s all %zu bytes at %p",
                      survey.reached < end ? "read" : "write", size, base);
    TRY(emu_memory_register(context, base, size, allocation));
    (*allocation)->read_only = read_only;
    if (read_only && survey.any_writable)
        guard(*allocation);
    return ST_OK;
}

bool emu_is_guarded(uintptr_t address)
{
    const struct emu_allocation *allocation =
        emu_may_be_guarded(address) ? emu_memory_find_kept((void *)address) : NULL;
    return allocation && allocation->guarded;
}

bool emu_names_guarded(const void *bytes, size_t size)
{
    for (size_t at = 0; emu_guarded_end && at + sizeof(uintptr_t) <= size;
         at += sizeof(uintptr_t)) {
        uintptr_t word = 0;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        if (emu_is_guarded(word))
            return true;
    }
    return false;
}
