/* Turns the counts of PTX instructions into marks on the source lines that they came from. */
#include "base/debug.h"
#include "base/elf_file.h"
#include "base/origin.h"
#include "cli/coverage/tally.h"
#include "emu/tools/coverage.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct reader {
    struct tally *tally;
    uint64_t functions_read;
    /* Files as the PTX spells them, and at the same index the marks' file, or "" to leave it out.
     */
    struct words spellings, meanings;
};

/* Whether some folder above the file has CUDA's own headers, or it is the system's or a
 * framework's. */
static bool is_foreign(const char *path)
{
    bool foreign = !*path || *path == '<' || text_starts_with(path, "/usr/include/") ||
                   origin_is_framework(path);
    for (const char *end = path; !foreign && (end = strchr(end + 1, '/'));) {
        char *witness = text_format("%.*s/cuda_runtime_api.h", (int)(end - path), path);
        foreign = access(witness, F_OK) == 0;
        free(witness);
    }
    return foreign;
}

static size_t index_of(const struct words *words, const char *word)
{
    size_t index = 0;
    while (index < words->count && strcmp(words->items[index], word) != 0)
        index++;
    return index;
}

/* NULL if the line is not to be counted. */
static const char *file_of(struct reader *reader, const struct ptx_loc *loc)
{
    size_t index = index_of(&reader->spellings, loc->file);
    if (index == reader->spellings.count) {
        char *real = realpath(loc->file, NULL);
        const char *path = real ? real : loc->file;
        words_add(&reader->spellings, loc->file);
        words_add(&reader->meanings, is_foreign(path) ? "" : path);
        free(real);
    }
    const char *path = reader->meanings.items[index];
    if (!*path || !loc->line)
        return NULL;
    struct words *files = &reader->tally->files;
    if ((index = index_of(files, path)) == files->count)
        words_add(files, path);
    return files->items[index];
}

static uint64_t copy_of(const struct reader *reader, const struct ptx_loc *loc)
{
    uint64_t copy = reader->functions_read;
    while ((loc = loc->inlined_at)) {
        uint32_t call[] = {loc->line, loc->column};
        copy = XXH3_64bits_withSeed(call, sizeof call, copy);
    }
    return copy;
}

static void add_mark(struct reader *reader, const struct ptx_loc *loc, struct mark mark)
{
    struct tally *tally = reader->tally;
    if (!(mark.file = file_of(reader, loc)))
        return;
    if (tally->count == tally->capacity) {
        tally->capacity = 2 * tally->capacity + 1;
        tally->marks = must_have(reallocarray(tally->marks, tally->capacity, sizeof mark));
    }
    mark.line = loc->line;
    mark.column = mark.kind == MARK_BRANCH ? loc->column : 0;
    mark.copy = copy_of(reader, loc);
    mark.function = mark.function ? must_have(strdup(mark.function)) : NULL;
    tally->marks[tally->count++] = mark;
}

static void mark_entry(struct reader *reader, const struct ptx_function *function, uint64_t count)
{
    const struct ptx_loc *loc = NULL;
    for (uint32_t i = 0; i < function->insn_count && !(loc && loc->line); i++)
        loc = function->insns[i].loc;
    while (loc && loc->inlined_at)
        loc = loc->inlined_at;
    struct mark mark = {
        .kind = MARK_FUNCTION, .function = (char *)function->name, .arrived = count};
    if (loc)
        add_mark(reader, loc, mark);
    else
        reader->tally->kernels_without_lines += function->is_kernel;
}

static void mark_function(struct reader *reader, const struct ptx_function *function,
                          const struct coverage_counter *counters)
{
    reader->functions_read++;
    mark_entry(reader, function, counters->arrived);
    for (uint32_t i = 0, start = 0; i < function->insn_count; i++) {
        const struct ptx_insn *insn = &function->insns[i];
        start = i - start < counters[start].stretch ? start : i;
        struct mark mark = {.kind = MARK_LINE, .arrived = counters[start].arrived};
        /* The jumps where paths join have no .loc of their own, and are no part of the last. */
        bool only_jumps = (insn->op == OP_BRA || insn->op == OP_RET) && insn->guard < 0;
        if (i == 0 || insn->loc != insn[-1].loc || (i == start && !only_jumps))
            for (const struct ptx_loc *loc = insn->loc; loc; loc = loc->inlined_at)
                add_mark(reader, loc, mark);
        mark.kind = MARK_BRANCH;
        mark.ordinal = i;
        mark.taken = counters[i].guard_held;
        if (insn->loc && insn->guard >= 0)
            add_mark(reader, insn->loc, mark);
    }
}

/* The sum of the next function's rows, from malloc. */
static struct coverage_counter *read_rows(FILE *file, size_t length)
{
    struct coverage_counter *sums = must_have(calloc(length + 1, sizeof *sums));
    struct coverage_counter counter;
    for (size_t i = 0; i < COVERAGE_SHARDS * length && fread(&counter, sizeof counter, 1, file);
         i++) {
        sums[i % length].arrived += counter.arrived;
        sums[i % length].guard_held += counter.guard_held;
        sums[i % length].stretch |= counter.stretch;
    }
    return sums;
}

static struct ptx_module *parse_units(struct elf_bytes bytes, struct ptx_error *error)
{
    const char **texts = NULL;
    size_t *lengths = NULL;
    uint32_t count = 0;
    for (size_t at = 0; at < bytes.size; at += lengths[count++] + 1) {
        texts = (const char **)must_have(reallocarray((void *)texts, count + 1, sizeof *texts));
        lengths = must_have(reallocarray(lengths, count + 1, sizeof *lengths));
        texts[count] = (const char *)bytes.data + at;
        lengths[count] = strnlen(texts[count], bytes.size - at);
    }
    struct ptx_module *module = ptx_module_parse(texts, lengths, count, error);
    free((void *)texts);
    free(lengths);
    return module;
}

static bool read_module(struct reader *reader, const char *path)
{
    struct elf_bytes bytes;
    struct ptx_error error = {0};
    struct ptx_module *module = NULL;
    char *counts_path = text_format("%.*s.counts", (int)(strrchr(path, '.') - path), path);
    FILE *counts = fopen(counts_path, "re");
    if (counts && elf_map(path, &bytes)) {
        module = parse_units(bytes, &error);
        elf_unmap(bytes);
    }
    if (!module)
        hw_message("cannot read a module's counts: %s", *error.text ? error.text : strerror(errno));
    for (uint32_t i = 0; module && i < module->function_count; i++) {
        struct ptx_function *function = module->functions[i];
        struct coverage_counter *counters = read_rows(counts, coverage_row_length(function));
        if (!ptx_parse_body(module, function, &error))
            hw_message("%s is left out: %s", function->name, error.text);
        else if (function->defined)
            mark_function(reader, function, counters);
        free(counters);
    }
    if (counts)
        (void)fclose(counts);
    free(counts_path);
    bool was_read = module != NULL;
    ptx_module_release(module);
    return was_read;
}

bool tally_collect(struct tally *tally, const char *folder)
{
    struct reader reader = {.tally = tally};
    struct words paths = {0};
    DIR *listing = opendir(folder);
    if (!listing) {
        hw_message("cannot read %s: %s", folder, strerror(errno));
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char *path = text_format("%s/%s", folder, entry->d_name);
        if (entry->d_name[0] != '.')
            words_add(&paths, path);
        free(path);
    }
    closedir(listing);
    bool good = true;
    for (size_t i = 0; i < paths.count; i++) {
        const char *suffix = strrchr(paths.items[i], '.');
        if (suffix && strcmp(suffix, ".ptx") == 0)
            good &= read_module(&reader, paths.items[i]);
    }
    for (size_t i = 0; i < paths.count; i++)
        unlink(paths.items[i]);
    words_release(&paths);
    words_release(&reader.spellings);
    words_release(&reader.meanings);
    return good;
}
