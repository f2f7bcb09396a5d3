/* Translates calls. A function is inlined where that costs little code, since lane shapes do not
 * cross a real call. An indirect call is a chain of comparisons with each function it could mean,
 * so lanes that call different functions diverge like any others. */
#include "jit/ssa/translate.h"

#include <assert.h>
#include <string.h>

enum { INLINE_SIZE = 150, INDIRECT_INLINE_SIZE = 40 };
enum { RESULTS, TARGET, ARGUMENTS };

static const char *find_service(const char *name)
{
    static const struct {
        const char *ptx, *routine;
    } services[] = {
#define LANE_ROUTINE(name)
#define WARP_ROUTINE(name)
#define ROUTINE(name)
#define SERVICE(ptx, name) {#ptx, #name},
#include "jit/routines.def"
        {NULL, NULL}};
    for (unsigned i = 0; services[i].ptx; i++)
        if (strcmp(services[i].ptx, name) == 0)
            return services[i].routine;
    return NULL;
}

static uint32_t item_word_count(const struct ptx_operand *item)
{
    if (item->kind == PTX_OPERAND_VARIABLE && item->variable->space == PTX_PARAM)
        return variable_word_count(item->variable);
    return (ptx_type_bits(item->type) + 31) / 32;
}

static bool list_fits(const struct ptx_operand *list, const struct ptx_variable *const *variables,
                      uint32_t count)
{
    for (uint32_t i = 0; i < count && list->count == count; i++)
        if (item_word_count(&list->items[i]) != variable_word_count(variables[i]))
            return false;
    return list->count == count;
}

static bool signature_fits(const struct ptx_insn *call, const struct ptx_function *f)
{
    return list_fits(&call->operands[RESULTS], f->variables, f->result_count) &&
           list_fits(&call->operands[ARGUMENTS], f->variables + f->result_count, f->param_count);
}

static bool may_call(const struct ptx_insn *call, const struct ptx_function *f)
{
    return f->address_taken && !f->is_kernel && (f->defined || find_service(f->name)) &&
           signature_fits(call, f);
}

/* ---- Planning ---- */

typedef void call_visitor(struct ssa_program *program, struct callee *callees,
                          const struct ptx_function *caller, const struct ptx_function *callee,
                          bool indirect);

static void visit_calls(struct ssa_program *program, struct callee *callees,
                        const struct ptx_function *f, call_visitor *visit)
{
    const struct ptx_kernel *kernel = program->kernel;
    if (!f->defined || find_service(f->name))
        return;
    for (const struct ptx_insn *insn = f->insns; insn < f->insns + f->insn_count; insn++) {
        if (insn->op != OP_CALL)
            continue;
        if (insn->operands[TARGET].kind == PTX_OPERAND_FUNCTION) {
            visit(program, callees, f, insn->operands[TARGET].function, false);
            continue;
        }
        for (uint32_t i = 0; i < kernel->function_count; i++)
            if (may_call(insn, kernel->functions[i]))
                visit(program, callees, f, kernel->functions[i], true);
    }
}

static void count_site(struct ssa_program *program, struct callee *callees,
                       const struct ptx_function *caller, const struct ptx_function *callee,
                       bool indirect)
{
    (void)program, (void)caller;
    callees[callee->index].call_sites += indirect ? 2 : 1;
}

static bool inlines(const struct callee *callee, bool indirect)
{
    return callee->inlined && (!indirect || callee->size <= INDIRECT_INLINE_SIZE);
}

/* Every cycle of calls has an edge to a function that is still open: that one is not inlined. */
static void weigh(struct ssa_program *program, struct callee *callees,
                  const struct ptx_function *caller, const struct ptx_function *f, bool indirect)
{
    struct callee *callee = &callees[f->index];
    if (callee->state == CALLEE_OPEN)
        program->recursive = callee->recursive = true;
    if (callee->state == CALLEE_NEW) {
        callee->state = CALLEE_OPEN;
        callee->size = f->insn_count;
        visit_calls(program, callees, f, weigh);
        callee->state = CALLEE_DONE;
        callee->inlined = !callee->recursive && !ssa_switched_off(program, DEBUG_NO_INLINE) &&
                          (callee->size <= INLINE_SIZE || callee->call_sites == 1);
    }
    if (caller && inlines(callee, indirect))
        callees[caller->index].size += callee->size;
}

struct callee *plan_calls(struct ssa_program *program)
{
    const struct ptx_kernel *kernel = program->kernel;
    struct callee *callees =
        ARENA_NEW(program->arena, struct callee, kernel->module->function_count);
    for (uint32_t i = 0; i < kernel->function_count; i++)
        visit_calls(program, callees, kernel->functions[i], count_site);
    weigh(program, callees, NULL, kernel->entry, false);
    return callees;
}

/* ---- Translating ---- */

struct ssa_func *add_func(struct ssa_program *program, const struct ptx_function *ptx)
{
    struct ssa_func *func = ARENA_NEW(program->arena, struct ssa_func, 1);
    func->program = program;
    func->ptx = ptx;
    func->index = program->func_count;
    ARENA_PUSH(program->arena, program->funcs, program->func_count, func);
    return func;
}

static struct values read_arguments(struct body *body, const struct ptx_operand *list)
{
    struct values words = {0};
    for (const struct ptx_operand *item = list->items; item < list->items + list->count; item++) {
        if (item->kind == PTX_OPERAND_VARIABLE && item->variable->space == PTX_PARAM)
            variable_read_words(body, item->variable, &words);
        else
            split_into_words(body, translate_read(body, item), &words);
    }
    return words;
}

static void write_results(struct body *body, const struct ptx_operand *list,
                          struct ssa_value *const *words)
{
    for (const struct ptx_operand *item = list->items; item < list->items + list->count; item++) {
        if (item->kind == PTX_OPERAND_VARIABLE)
            variable_write_words(body, item->variable, words);
        else
            translate_write(body, item, join_words(body, item->type, words));
        words += item_word_count(item);
    }
}

static struct ssa_insn *insert_call(struct body *body, enum ssa_kind kind, struct values arguments,
                                    uint32_t result_count, enum ptx_type type)
{
    struct ssa_insn *insn = ssa_insert(body->at, kind, arguments.count, result_count);
    for (uint32_t i = 0; i < arguments.count; i++)
        insn->src[i] = (struct ssa_use){arguments.items[i], type};
    for (uint32_t i = 0; i < result_count; i++)
        ssa_define(body->at->func, insn, i, type);
    return insn;
}

/* A service takes and returns its parameters in pieces of 8 bytes. */
static struct values call_service(struct body *body, const struct ptx_function *f,
                                  struct values words)
{
    struct values pieces = {0};
    for (uint32_t i = 0; i < f->param_count; i++) {
        uint32_t count = variable_word_count(f->variables[f->result_count + i]);
        assert(words.items || count == 0); /* the call fits the signature */
        for (uint32_t at = 0; at < count; at += 2)
            ARENA_PUSH(body_arena(body), pieces.items, pieces.count,
                       at + 1 < count ? ssa_pack(body->at, words.items + at, 2)
                                      : ssa_resize(body->at, words.items[at], 64, false));
        words.items += count;
    }
    uint32_t result_words = f->result_count ? variable_word_count(f->variables[0]) : 0;
    if (f->result_count > 1)
        translate_refuse(body, PTX_MALFORMED, "a device service has at most one result");
    struct ssa_insn *insn = insert_call(body, SSA_SERVICE, pieces, (result_words + 1) / 2, PTX_U64);
    insn->routine = find_service(f->name);
    struct values results = {0};
    for (uint32_t i = 0; i < insn->dst_count; i++)
        split_into_words(body, insn->dst[i], &results);
    return results;
}

static struct values call_function(struct body *body, const struct ptx_function *f,
                                   struct values arguments, bool indirect)
{
    struct callee *callee = &body->callees[f->index];
    if (find_service(f->name))
        return call_service(body, f, arguments);
    if (!f->defined) {
        char why[256];
        (void)snprintf(why, sizeof why, "the device function %s is not supported", f->name);
        translate_refuse(body, PTX_UNSUPPORTED, why);
    }
    if (inlines(callee, indirect))
        return translate_body(body->at, body->callees, f, body->frame_end, arguments);

    if (!callee->func)
        callee->func = add_func(body->at->func->program, f);
    uint32_t result_words = 0;
    for (uint32_t i = 0; i < f->result_count; i++)
        result_words += variable_word_count(f->variables[i]);
    struct ssa_insn *insn = insert_call(body, SSA_CALL, arguments, result_words, PTX_U32);
    insn->callee = callee->func;
    insn->imm = body->frame_end;
    return (struct values){insn->dst, insn->dst_count};
}

static struct ssa_register *keep(struct ssa_cursor *at, struct ssa_value *value)
{
    struct ssa_register *reg = ssa_new_register(at->func, value->type);
    ssa_write(at, reg, value);
    return reg;
}

static void translate_indirect(struct body *body, const struct ptx_insn *insn)
{
    struct ssa_cursor *at = body->at;
    const struct ptx_kernel *kernel = at->func->program->kernel;
    struct ssa_register *pointer =
        keep(at, ssa_resize(at, translate_read(body, &insn->operands[TARGET]), 64, false));
    struct ssa_bb *after = ssa_new_bb(at->func);
    for (uint32_t i = 0; i < kernel->function_count; i++) {
        const struct ptx_function *f = kernel->functions[i];
        if (!may_call(insn, f))
            continue;
        struct ssa_bb *found = ssa_new_bb(at->func);
        struct ssa_bb *next = ssa_new_bb(at->func);
        struct ssa_value *address = ssa_simple(at, SSA_FUNCTION, PTX_U64, f->index, NULL);
        ssa_branch(at->func, at->bb, ssa_equal(at, ssa_read(at, pointer), address), found, next);
        at->bb = found;
        struct values arguments = read_arguments(body, &insn->operands[ARGUMENTS]);
        write_results(body, &insn->operands[RESULTS],
                      call_function(body, f, arguments, true).items);
        ssa_jump(at->func, at->bb, after);
        at->bb = next;
    }
    translate_fault(body, JIT_FAULT_BAD_CALL, ssa_read(at, pointer));
    at->bb = after;
}

void translate_call(struct body *body, const struct ptx_insn *insn)
{
    const struct ptx_operand *target = &insn->operands[TARGET];
    if (target->kind != PTX_OPERAND_FUNCTION) {
        translate_indirect(body, insn);
        return;
    }
    struct values arguments = read_arguments(body, &insn->operands[ARGUMENTS]);
    if (target->function->is_kernel || !signature_fits(insn, target->function))
        translate_refuse(body, PTX_MALFORMED, "the call does not fit the function's parameters");
    write_results(body, &insn->operands[RESULTS],
                  call_function(body, target->function, arguments, false).items);
}
