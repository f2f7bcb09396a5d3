/* Checks what lanes.h and ops.def promise: the signatures, the order of blocks, and that every
 * definition dominates its uses. */
#include "jit/lanes/lanes.h"

#include <string.h>

/* What an instruction's signature has fixed so far. Each field is UNSET at first. */
struct binding {
    int width, varies;
};
enum { UNSET = -1 };

static bool bind(int *field, int value)
{
    if (*field == UNSET)
        *field = value;
    return *field == value;
}

static bool fits(struct binding *own, char letter, lane_type type)
{
    bool varies = lane_varies(type);
    switch (letter) {
    case 'x':
        return bind(&own->width, lane_width(type)) && bind(&own->varies, varies);
    case 's':
        return !varies && bind(&own->width, lane_width(type));
    case 'v':
        return varies && bind(&own->varies, true) && bind(&own->width, lane_width(type));
    case 'p':
        return lane_width(type) == LANE_I1 && bind(&own->varies, varies);
    case 'y':
        return bind(&own->varies, varies);
    case '+':
        return true;
    case 'b':
        return type == LANE_I1;
    case 'w':
        return !varies && lane_width(type) == LANE_I32;
    case 'a':
        return !varies && lane_width(type) == LANE_I64;
    default:
        return varies == (letter == 'V');
    }
}

static lane_type type_at(const struct lane_insn *insn, bool of_results, unsigned index)
{
    return of_results ? insn->dst[index].type : insn->src[index]->type;
}

static bool side_fits(struct binding *own, const char *letters, const struct lane_insn *insn,
                      bool of_results)
{
    unsigned count = of_results ? insn->dst_count : insn->src_count;
    unsigned index = 0;
    for (; *letters && *letters != '='; letters++) {
        if (letters[1] == '*') {
            while (index < count && fits(own, *letters, type_at(insn, of_results, index)))
                index++;
            letters++;
        } else if (index < count && fits(own, *letters, type_at(insn, of_results, index))) {
            index++;
        } else {
            return false;
        }
    }
    return index == count;
}

static bool is_power_of_two(unsigned n, unsigned limit)
{
    return n > 0 && n <= limit && !(n & (n - 1));
}

static bool has_items(unsigned count)
{
    return count > 0 && count <= LANE_MOST_ITEMS;
}

static bool call_fits(const struct lane_insn *insn, const struct lane_program *program)
{
    if (insn->imm <= 0 || insn->imm >= program->func_count)
        return false;
    const struct lane_func *callee = program->funcs[insn->imm];
    for (unsigned i = 0; i < insn->src_count && i < callee->param_count; i++)
        if (lane_width(insn->src[i]->type) != lane_width(callee->params[i]))
            return false;
    return insn->src_count == callee->param_count;
}

static bool application_fits(const struct lane_insn *insn, const struct lane_program *program)
{
    for (unsigned i = 0; i < insn->src_count; i++)
        if (!insn->src[i]->def)
            return false;
    return insn->imm > 0 && insn->imm < program->func_count &&
           program->funcs[insn->imm]->param_count == 2;
}

static bool table_fits(const struct lane_insn *insn)
{
    if (!insn->src_count || !is_power_of_two(insn->imm, lane_bytes(insn->src[0]->type)))
        return false;
    for (unsigned i = 0; i < lane_table_length(insn); i++)
        if (insn->table[i] * insn->imm >= insn->src_count * lane_bytes(insn->src[0]->type))
            return false;
    return true;
}

/* What a signature cannot say. */
static bool details_fit(const struct lane_insn *insn, const struct lane_func *func)
{
    enum { STRUCTURES = LANE_FIXED - 1 };
    switch (insn->op) {
    case LANE_TRUNC:
        return lane_bits(insn->dst->type) < lane_bits(insn->src[0]->type);
    case LANE_ZEXT:
    case LANE_SEXT:
        return lane_bits(insn->dst->type) > lane_bits(insn->src[0]->type);
    case LANE_SPREAD:
        return is_power_of_two(insn->src_count, JIT_LANES);
    case LANE_SHUFFLE:
        return table_fits(insn);
    case LANE_FIELD:
    case LANE_SET_FIELD:
        return __builtin_popcount(insn->flags & STRUCTURES) == 1 && insn->imm >= 0;
    case LANE_PARAM:
        return insn->bb->id == 0 && insn->imm >= 0 && insn->imm < func->param_count &&
               lane_width(insn->dst->type) == lane_width(func->params[insn->imm]);
    case LANE_SCRATCH:
        return insn->imm >= 0 && insn->imm < LANE_SCRATCH_AREAS;
    case LANE_LOAD:
    case LANE_STORE:
        return has_items(insn->dst_count + insn->src_count - 1);
    case LANE_LOAD_RUNS:
    case LANE_STORE_RUNS:
        return is_power_of_two(lane_run_count(insn), LANE_MOST_RUNS) &&
               has_items(insn->dst_count + insn->src_count - 1 - lane_run_count(insn));
    case LANE_GATHER:
    case LANE_SCATTER:
    case LANE_SCATTER_ADD:
        return lane_width(insn->src[2]->type) == (insn->imm ? LANE_I32 : LANE_I64) &&
               has_items(insn->dst_count + insn->src_count - 3);
    case LANE_CALL:
        return call_fits(insn, func->program);
    case LANE_APPLY:
        return application_fits(insn, func->program);
    case LANE_ROUTINE:
    case LANE_CALL_C:
        return insn->name && insn->dst_count <= 1 && insn->src_count <= LANE_MOST_ARGUMENTS;
    default:
        return true;
    }
}

static const char *check_types(const struct lane_insn *insn, const struct lane_func *func)
{
    const struct lane_op_info *info = &lane_ops[insn->op];
    struct binding own = {UNSET, UNSET};
    if (!side_fits(&own, info->signature, insn, true) ||
        !side_fits(&own, strchr(info->signature, '=') + 1, insn, false))
        return "the operands do not fit the operation's signature";
    if ((info->traits & LANE_IS_FLOATS) && own.width != LANE_I32 && own.width != LANE_I64)
        return "a float has 32 or 64 bits";
    return details_fit(insn, func) ? NULL : "the operation does not take these operands";
}

static const char *check_sources(const struct lane_insn *insn, const struct lane_node *nodes,
                                 const bool *defined)
{
    for (unsigned i = 0; i < insn->src_count; i++) {
        const struct lane_value *value = insn->src[i];
        if (value->def && (!defined[value->id] ||
                           !lane_dominates(&nodes[value->def->bb->id], &nodes[insn->bb->id])))
            return "a source's definition does not dominate it";
        bool needs_variable = i == 0 && (insn->op == LANE_GET || insn->op == LANE_SET);
        if (lane_is_op(value, LANE_VAR) != needs_variable)
            return "only `get` and `set` take a variable, and as their first source";
    }
    return NULL;
}

static const char *check_blocks(const struct lane_func *func, const struct lane_insn **culprit)
{
    bool *reached = ARENA_NEW(func->program->arena, bool, func->bb_count);
    for (uint32_t id = 0; id < func->bb_count; id++) {
        const struct lane_bb *bb = func->bbs[id];
        *culprit = bb->last;
        if (bb->id != id || !bb->last || (id > 0 && !reached[id]))
            return "a block is empty, or no earlier block leads to it";
        lane_foreach_insn (insn, bb)
            if (insn->bb != bb || !(lane_ops[insn->op].traits & LANE_IS_ENDS) != (insn != bb->last))
                return "a block must end in its only jump, branch or return";
        for (unsigned i = 0; i < lane_succ_count(bb); i++) {
            uint32_t to = bb->succ[i]->id;
            if (to == 0 || to >= func->bb_count || func->bbs[to] != bb->succ[i])
                return "a target is the first block, or is not in the function";
            reached[to] = true;
        }
    }
    return func->bb_count ? NULL : "a function has no block";
}

static const char *check_func(const struct lane_func *func, const struct lane_insn **culprit)
{
    const char *fault = check_blocks(func, culprit);
    if (fault)
        return fault;
    const struct lane_node *nodes = lane_analyze_graph(func);
    bool *defined = ARENA_NEW(func->program->arena, bool, func->value_count);
    lane_foreach_bb (bb, func) {
        lane_foreach_insn (insn, bb) {
            *culprit = insn;
            if ((fault = check_types(insn, func)) || (fault = check_sources(insn, nodes, defined)))
                return fault;
            for (unsigned i = 0; i < insn->dst_count; i++)
                defined[insn->dst[i].id] = true;
        }
        for (unsigned i = 0; i < lane_succ_count(bb); i++)
            if (bb->succ[i]->id <= bb->id &&
                !lane_dominates(&nodes[bb->succ[i]->id], &nodes[bb->id]))
                return "an edge leads back to a block that does not dominate it";
    }
    return NULL;
}

const char *lane_validate(const struct lane_program *program, const struct lane_insn **culprit)
{
    const char *fault = program->func_count ? NULL : "the program has no function";
    *culprit = NULL;
    for (uint32_t i = 0; i < program->func_count && !fault; i++)
        fault = check_func(program->funcs[i], culprit);
    return fault;
}
