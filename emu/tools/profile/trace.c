/* The observer of `hostwarp trace`, which records each step of one warp.
 *
 * HOSTWARP_TRACE_WARP is "X Y Z WARP LAUNCH LIMIT KERNEL". */
#include "base/demangle.h"
#include "emu/exec/site.h"
#include "emu/observer.h"
#include "emu/tools/profile/segment.h"
#include "emu/tools/profile/start.h"
#include "ptx/source.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    uint32_t block[3], warp, launch, limit;
    char *kernel;
} wanted;

/* Only the thread that runs the warp's cluster uses these. */
static uint32_t step_count;
static struct {
    jit_site site;
    uint32_t active; /* 0 unless it waits for its results */
} guarded;

/* Whether the readable name is the wanted one, but for its return type, namespaces, template
 * arguments or parameters. */
static bool is_wanted_name(const char *name)
{
    size_t length = strlen(wanted.kernel);
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (depth == 0 && (at == name || strchr(" :", at[-1])) &&
            strncmp(at, wanted.kernel, length) == 0 && strchr("(<[", at[length]))
            return true;
        depth += !!strchr("(<[", *at) - !!strchr(")>]", *at);
    }
    return false;
}

static bool is_wanted(const struct ptx_function *entry)
{
    char *name = demangle(entry->name);
    bool found = strcmp(entry->name, wanted.kernel) == 0 || (name && is_wanted_name(name));
    free(name);
    return found;
}

static bool watches(struct emu_kernel *kernel)
{
    return is_wanted(kernel->entry);
}

static void write_with_name(enum record_kind kind, const void *body, size_t size,
                            const char *symbol)
{
    char *name = demangle(symbol);
    segment_write(kind, body, size, TEXTS(name ? name : symbol));
    free(name);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* So that the command can say what there was to choose from. */
static void note_kernel(const char *symbol)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *seen;
    pthread_mutex_lock(&lock);
    char *copy = tfind(symbol, &seen, compare_texts) ? NULL : strdup(symbol);
    if (copy && tsearch(copy, &seen, compare_texts))
        write_with_name(RECORD_SEEN, NULL, 0, symbol);
    else
        free(copy);
    pthread_mutex_unlock(&lock);
}

static void consider_launch(struct emu_grid *grid)
{
    static _Atomic uint64_t launches;
    const char *symbol = grid->config.code->kernel->entry->name;
    note_kernel(symbol);
    if (!grid->config.spec.hooks || ++launches != wanted.launch)
        return;
    struct traced_record record = {.has_warp =
                                       (uint64_t)wanted.warp * JIT_LANES < grid->block_threads};
    for (int axis = 0; axis < 3; axis++) {
        record.grid[axis] = grid->config.launch.grid_dim[axis];
        record.block[axis] = grid->config.launch.block_dim[axis];
        record.has_warp &= wanted.block[axis] < record.grid[axis];
    }
    grid->config.watch = &wanted;
    write_with_name(RECORD_TRACED, &record, sizeof record, symbol);
}

/* Adds the registers among the first `count` results, and their names with spaces between. */
static void add_values(struct step_record *step, char *names, const struct ptx_function *function,
                       const struct ptx_insn *insn, const struct jit_lanes *in, uint32_t count)
{
    for (const struct ptx_operand *result = insn->operands; count; result++) {
        for (uint32_t i = 0; count && i < ptx_item_count(result); i++, in++, count--) {
            const struct ptx_operand *item = &ptx_items(result)[i];
            if (item->kind != PTX_OPERAND_REG || step->value_count == STEP_MOST_VALUES)
                continue;
            const struct ptx_register *reg = &function->registers[item->reg];
            struct step_value *value = &step->values[step->value_count++];
            bool is_typed = ptx_type_bits(item->type) == ptx_type_bits(reg->type) &&
                            !ptx_type_is_float(reg->type);
            value->type = is_typed ? item->type : reg->type;
            memcpy(value->lanes, in->lane, sizeof value->lanes);
            size_t length = strlen(names);
            (void)snprintf(names + length, PTX_QUOTE_BYTES - length, "%s ", reg->name);
        }
    }
}

static void write_step(const struct jit_warp *warp, jit_site site, uint32_t active, uint32_t ran,
                       const struct jit_lanes *in, uint32_t count)
{
    const struct ptx_function *function = function_at(module_of(warp), site);
    const struct ptx_insn *insn = &function->insns[(uint32_t)site];
    const struct ptx_loc *loc = ptx_users_line(insn);
    if (step_count++ == wanted.limit) {
        segment_write(RECORD_CUT_OFF, NULL, 0, NULL);
        return;
    }
    struct step_record step = {.active = active,
                               .ran = ran,
                               .line = loc ? loc->line : 0,

                               .jumps = insn->op == OP_BRA};
    char text[PTX_QUOTE_BYTES], names[PTX_QUOTE_BYTES] = "";
    ptx_quote(insn, text);
    add_values(&step, names, function, insn, in, count);
    segment_write(RECORD_STEP, &step,
                  (size_t)((char *)&step.values[step.value_count] - (char *)&step),
                  TEXTS(loc ? loc->file : "", text, names));
}

static bool has_results(const struct ptx_insn *insn)
{
    return insn->result_count && insn->op != OP_CALL;
}

/* A guarded instruction without results is written here, since the lanes that jump may wait long
 * before their own event comes. */
static void on_guard(const struct jit_warp *warp, uint32_t active, jit_site site,
                     const struct jit_lanes *guard)
{
    uint32_t runs = 0;
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        runs |= (uint32_t)(guard->lane[lane] & 1) << lane;
    if ((runs & active) && has_results(insn_at(module_of(warp), site))) {
        guarded.site = site;
        guarded.active = active;
    } else {
        write_step(warp, site, active, runs & active, NULL, 0);
    }
}

static void on_values(const struct jit_warp *warp, uint32_t active, jit_site site,
                      const struct jit_lanes *in, uint32_t count)
{
    const struct ptx_insn *insn = insn_at(module_of(warp), site);
    if (insn->guard >= 0 && !has_results(insn))
        return;
    write_step(warp, site, active | (guarded.site == site ? guarded.active : 0), active, in, count);
    guarded.active = 0;
}

static void on_event(struct jit_warp *warp, uint32_t active, jit_site site, enum jit_event event,
                     uint32_t count, const struct jit_lanes *in)
{
    if (warp->index != wanted.warp || cluster_of(warp)->grid->config.watch != &wanted ||
        memcmp(warp->block->id, wanted.block, sizeof wanted.block) != 0 ||
        step_count > wanted.limit)
        return;
    if (event == JIT_EVENT_GUARD)
        on_guard(warp, active, site, in);
    else if (event == JIT_EVENT_VALUES)
        on_values(warp, active, site, in, count);
}

void trace_start(void)
{
    static const struct emu_observer tracer = {
        .hooks = JIT_HOOK_FLOW | JIT_HOOK_VALUES,
        .watches = watches,
        .grid_created = consider_launch,
        .event = on_event,
    };
    char *text = getenv("HOSTWARP_TRACE_WARP");
    if (emu_observer || !text || !segment_open())
        return;
    uint32_t *numbers[] = {&wanted.block[0], &wanted.block[1], &wanted.block[2],
                           &wanted.warp,     &wanted.launch,   &wanted.limit};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = (uint32_t)strtoul(text, &text, 10);
    if ((wanted.kernel = strdup(text + strspn(text, " "))))
        emu_observer = &tracer;
}
