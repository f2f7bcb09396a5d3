/* Writes findings to the log; see base/finding.h. */
#include "emu/tools/check/check.h"

#include "base/demangle.h"
#include "base/failure.h"
#include "base/suppression.h"
#include "emu/exec/fault.h"
#include "ptx/source.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FINDINGS = 1 << 14, LONGEST_FIELD = 1200, LONGEST_LINE = FIELD_COUNT * LONGEST_FIELD };

static char log_path[PATH_MAX];
static char *rules; /* each ends with a zero */
static size_t rules_size;

static bool read_rules(const char *path)
{
    FILE *file = fopen(path, "re");
    size_t size = 0;
    ssize_t length = file ? getdelim(&rules, &size, '\0', file) : -1;
    rules_size = length > 0 ? (size_t)length : 0;
    for (size_t i = 0; i < rules_size; i++)
        if (rules[i] == '\n')
            rules[i] = '\0';
    return file && fclose(file) == 0;
}

bool report_open(const char *path, const char *rules_path)
{
    (void)snprintf(log_path, sizeof log_path, "%s", path);
    if (access(path, W_OK) == 0 && read_rules(rules_path))
        return true;
    failure_report("this process is not checked, since it cannot open %s: %m", path);
    return false;
}

static uint64_t key_of(enum finding_kind kind, const void *place, const void *other)
{
    return ((uintptr_t)place * 0x9e3779b97f4a7c15U ^ (uintptr_t)other) * 0xff51afd7ed558ccdU +
           kind + 1;
}

static bool is_suppressed(enum finding_kind kind, const struct ptx_kernel *kernel,
                          const struct ptx_insn *insn)
{
    static const char *const names[] = {
#define KIND(id, name, summary) name,
#include "base/finding.def"
#undef KIND
    };
    char name[LONGEST_FIELD]; /* cut as it is in the log */
    char *readable = demangle(kernel->entry->name);
    (void)snprintf(name, sizeof name, "%s", readable ? readable : kernel->entry->name);
    free(readable);
    const struct ptx_loc *loc = insn ? ptx_users_line(insn) : NULL;
    struct suppressible finding = {names[kind], name, .file = loc ? loc->file : NULL,
                                   .line = loc ? loc->line : 0};
    for (const char *rule = rules; rule < rules + rules_size; rule += strlen(rule) + 1)
        if (suppression_matches(rule, &finding))
            return true;
    return false;
}

bool report_is_shown(enum finding_kind kind, const struct jit_warp *warp, jit_site site)
{
    static _Atomic uint64_t answers[1 << 10]; /* each is a key, and the answer in the low bit */
    if (!(check_kinds >> kind & 1))
        return false;
    const struct ptx_kernel *kernel = cluster_of(warp)->grid->config.code->kernel;
    const struct ptx_insn *insn = insn_at(module_of(warp), site);
    uint64_t key = key_of(kind, insn, kernel) << 1;
    _Atomic uint64_t *slot = &answers[(key >> 40) % COUNT_OF(answers)];
    uint64_t answer = *slot;
    if ((answer ^ key) > 1)
        *slot = answer = key | !is_suppressed(kind, kernel, insn);
    return answer & 1;
}

uint64_t report_aliases(const struct jit_warp *warp, const struct record *record)
{
    const struct ptx_function *entry = cluster_of(warp)->grid->config.code->kernel->entry;
    uint64_t aliases = 0;
    uint64_t common = 0;
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const struct ptx_variable *param = entry->variables[i];
        for (uint64_t at = 0, pointer; at + sizeof pointer <= param->size; at += sizeof pointer) {
            memcpy(&pointer, warp->grid->params + param->offset + at, sizeof pointer);
            if (pointer - record->shadow.base >= record->shadow.size)
                continue;
            if (i >= 64 || (aliases && pointer != common) || (aliases >> i & 1))
                return 0;
            common = pointer;
            aliases |= UINT64_C(1) << i;
        }
    }
    return aliases & (aliases - 1) ? aliases : 0;
}

static _Atomic uint64_t seen[MOST_FINDINGS];

void report_forget(void)
{
    for (size_t i = 0; i < MOST_FINDINGS; i++)
        atomic_store_explicit(&seen[i], 0, memory_order_relaxed);
}

bool report_is_new(enum finding_kind kind, const void *place, const void *other)
{
    uint64_t key = key_of(kind, place, other);
    if (!(check_kinds >> kind & 1))
        return false;
    for (uint32_t probe = 0; probe < MOST_FINDINGS; probe++) {
        _Atomic uint64_t *slot = &seen[((key >> 40) + probe) % MOST_FINDINGS];
        uint64_t found = atomic_load(slot);
        if (!found && atomic_compare_exchange_strong(slot, &found, key))
            return true;
        if (found == key)
            return false;
    }
    failure_log("it has more than %d findings, and the rest are lost", MOST_FINDINGS);
    return false;
}

struct line {
    char text[LONGEST_LINE];
    size_t length;
};

__attribute__((format(printf, 2, 3))) static void add_field(struct line *line, const char *format,
                                                            ...)
{
    char *field = line->text + line->length;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(field, LONGEST_FIELD, format, args);
    va_end(args);
    for (; *field; field++)
        if (*field == '\t' || *field == '\n')
            *field = ' ';
    *field++ = '\t';
    line->length = (size_t)(field - line->text);
}

static void add_host_code(struct line *line, const struct callers *callers)
{
    Dl_info info;
    struct link_map *map = NULL;
    char program[PATH_MAX] = "";
    if (!callers || !dladdr1(callers->code[0], &info, (void **)&map, RTLD_DL_LINKMAP)) {
        add_field(line, "%s", "");
        add_field(line, "%s", "");
        return;
    }
    add_field(line, "%s",
              realpath(*map->l_name ? map->l_name : "/proc/self/exe", program) ? program : "?");
    char offsets[CHECK_CALLERS * sizeof "0x1122334455667788,"];
    int length = 0;
    Dl_info outer;
    for (int i = 0;
         i < CHECK_CALLERS && dladdr(callers->code[i], &outer) && outer.dli_fbase == info.dli_fbase;
         i++)
        length +=
            sprintf(offsets + length, "%#" PRIxPTR ",", (uintptr_t)callers->code[i] - map->l_addr);
    add_field(line, "%.*s", length, offsets);
}

static void add_place(struct line *line, const struct place *place, const struct callers *callers)
{
    add_field(line, "%s", place->message);
    add_field(line, "%s", callers && callers->script_line ? callers->script_line : "");
    if (!place->insn) {
        add_host_code(line, place->host_code);
        return;
    }
    const struct ptx_loc *loc = ptx_users_line(place->insn);
    add_field(line, "%s", loc ? loc->file : "");
    add_field(line, "%u", loc ? loc->line : place->insn->line);
}

static void add_thread(struct line *line, const struct finding *finding)
{
    const struct jit_warp *warp = finding->warp;
    const char *name =
        warp ? cluster_of(warp)->grid->config.code->kernel->entry->name : finding->kernel;
    char *readable = name ? demangle(name) : NULL;
    add_field(line, "%s", readable ? readable : name ? name : "");
    free(readable);
    if (!warp) {
        add_field(line, "%s", "");
        add_field(line, "%s", "");
        return;
    }
    uint32_t thread[3];
    const uint32_t *block = warp->block->id;
    fault_thread_id(cluster_of(warp)->grid, warp->index * JIT_LANES + finding->lane, thread);
    add_field(line, "%u,%u,%u", block[0], block[1], block[2]);
    add_field(line, "%u,%u,%u", thread[0], thread[1], thread[2]);
}

static void add_aliases(struct line *line, uint64_t aliases)
{
    char list[64 * sizeof "63,"] = "";
    for (int length = 0; aliases; aliases &= aliases - 1)
        length += sprintf(list + length, length ? ",%d" : "%d", __builtin_ctzll(aliases));
    add_field(line, "%s", list);
}

static const struct work *work_of(const struct jit_warp *warp)
{
    return cluster_of(warp)->grid->config.watch;
}

bool runs_frameworks_kernel(const struct jit_warp *warp)
{
    const struct work *work = work_of(warp);
    return work && work->is_frameworks;
}

/* A framework's kernels race on purpose, and compute with padding that they then drop. The user can
 * neither read nor change them, so only what the user's own code can have caused counts there. */
static bool is_frameworks_business(const struct finding *finding)
{
    if (!finding->warp || !runs_frameworks_kernel(finding->warp))
        return false;
    switch (finding->kind) {
    case FINDING_UNINITIALIZED:
        return !finding->record || !finding->record->given_to_user;
    case FINDING_RACE_SHARED:
    case FINDING_RACE_GLOBAL:
    case FINDING_RACE_REGISTER:
    case FINDING_BARRIER_DIVERGENCE:
    case FINDING_BAD_MASK:
        return true;
    default:
        return false;
    }
}

/* Those of the call that has led to the finding, or NULL. */
static const struct callers *callers_of(const struct finding *finding)
{
    if (!finding->warp)
        return finding->at.host_code;
    const struct work *work = work_of(finding->warp);
    return work ? work->queued_by : NULL;
}

/* pytest ends the name with the test's phase, as in " (setup)". */
static void add_test(struct line *line, const struct callers *callers)
{
    const char *test = (callers ? callers->test : callers_latest_test) ?: "";
    const char *phase = strrchr(test, ' ');
    add_field(line, "%.*s", (int)(phase ? (size_t)(phase - test) : strlen(test)), test);
}

void report_finding(const struct finding *finding)
{
    static const char *const kinds[] = {[EMU_MEMORY_DEVICE] = "device",
                                        [EMU_MEMORY_MANAGED] = "managed",
                                        [EMU_MEMORY_PINNED] = "pinned",
                                        [EMU_MEMORY_REGISTERED] = "registered"};
    if (is_frameworks_business(finding))
        return;
    struct line line = {.length = 0};
    struct place allocation = {0};
    const struct record *record = finding->record;
    const char *package =
        record && !record->internal ? callers_framework(record->allocated_by) : NULL;
    if (package) {
        (void)snprintf(allocation.message, sizeof allocation.message,
                       "the %zu bytes of %s memory at %#" PRIxPTR " were allocated by %s",
                       record->shadow.size, kinds[record->kind], record->shadow.base, package);
    } else if (record) {
        (void)snprintf(allocation.message, sizeof allocation.message,
                       "the %zu bytes of %s memory at %#" PRIxPTR " were %s here",
                       record->shadow.size, kinds[record->kind], record->shadow.base,
                       record->internal ? "set up for a variable or array" : "allocated");
        allocation.host_code = record->allocated_by;
    }
    add_field(&line, "%d", finding->kind);
    add_thread(&line, finding);
    add_aliases(&line, finding->aliases);
    add_field(&line, "%s", finding->variable ? finding->variable : "");
    const struct callers *callers = callers_of(finding);
    add_test(&line, callers);
    add_place(&line, &finding->at, callers);
    add_place(&line, &finding->other, finding->other.host_code);
    add_place(&line, &allocation, allocation.host_code);
    line.text[line.length - 1] = '\n';
    /* Opened each time, since the program may close descriptors that it does not know. */
    int log = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log < 0 || write(log, line.text, line.length) != (ssize_t)line.length)
        failure_report("cannot log a finding (%m): %s", finding->at.message);
    if (log >= 0)
        close(log);
}

void report_at(enum finding_kind kind, const struct jit_warp *warp, uint32_t lane, jit_site site,
               const struct record *record, const char *format, ...)
{
    const struct ptx_insn *insn = insn_at(module_of(warp), site);
    if (!report_is_new(kind, insn, cluster_of(warp)->grid->config.code->kernel))
        return;
    struct finding finding = {
        .kind = kind, .warp = warp, .lane = lane, .at.insn = insn, .record = record};
    va_list args;
    va_start(args, format);
    (void)vsnprintf(finding.at.message, sizeof finding.at.message, format, args);
    va_end(args);
    report_finding(&finding);
}
