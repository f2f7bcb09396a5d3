/* Makes and edits the IR. */
#include "jit/ssa/ssa.h"

#include <stdarg.h>

void ssa_fail(struct ssa_program *program, enum ptx_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)vsnprintf(program->error->text, sizeof program->error->text, format, args);
    va_end(args);
    program->error->status = status;
    longjmp(*program->arena->on_failure, 1);
}

struct ssa_bb *ssa_new_bb(struct ssa_func *func)
{
    struct ssa_bb *bb = ARENA_NEW(func->program->arena, struct ssa_bb, 1);
    bb->id = func->bb_count;
    bb->end = SSA_EXIT;
    ARENA_PUSH(func->program->arena, func->bbs, func->bb_count, bb);
    return bb;
}

void ssa_add_edge(struct ssa_func *func, struct ssa_bb *from, struct ssa_bb *to)
{
    from->succ[from->succ_count++] = to;
    ARENA_PUSH(func->program->arena, to->preds, to->pred_count, from);
}

unsigned ssa_pred_index(const struct ssa_bb *bb, const struct ssa_bb *pred)
{
    unsigned index = bb->pred_count - 1;
    while (bb->preds[index] != pred)
        index--;
    return index;
}

void ssa_redirect(struct ssa_func *func, struct ssa_bb *from, unsigned edge, struct ssa_bb *to)
{
    struct ssa_bb *old = from->succ[edge];
    unsigned index = ssa_pred_index(old, from);
    old->preds[index] = old->preds[--old->pred_count];
    from->succ[edge] = to;
    ARENA_PUSH(func->program->arena, to->preds, to->pred_count, from);
}

void ssa_jump(struct ssa_func *func, struct ssa_bb *from, struct ssa_bb *to)
{
    from->end = SSA_JUMP;
    ssa_add_edge(func, from, to);
}

void ssa_branch(struct ssa_func *func, struct ssa_bb *from, struct ssa_value *cond,
                struct ssa_bb *yes, struct ssa_bb *no)
{
    from->end = SSA_BRANCH;
    from->cond = cond;
    ssa_add_edge(func, from, yes);
    ssa_add_edge(func, from, no);
}

static struct ssa_value *new_value(struct ssa_func *func, enum ptx_type type)
{
    struct ssa_value *value = ARENA_NEW(func->program->arena, struct ssa_value, 1);
    value->id = func->value_count++;
    value->type = type;
    return value;
}

struct ssa_value *ssa_const(struct ssa_func *func, enum ptx_type type, uint64_t bits)
{
    struct ssa_value *value = new_value(func, type);
    unsigned width = ptx_type_bits(type);
    value->bits = width < 64 ? bits & ((1ULL << width) - 1) : bits;
    value->shape = (struct ssa_shape){.kind = SSA_REGULAR, .run = JIT_LANES, .repeats = true};
    value->shape.zeros = value->bits ? (uint8_t)__builtin_ctzll(value->bits) : 64;
    return value;
}

struct ssa_value *ssa_undefined(struct ssa_func *func, enum ptx_type type)
{
    struct ssa_value *value = ssa_const(func, type, 0);
    value->undefined = true;
    return value;
}

struct ssa_insn *ssa_insert(struct ssa_cursor *at, enum ssa_kind kind, uint32_t src_count,
                            uint32_t dst_count)
{
    struct arena *arena = at->func->program->arena;
    struct ssa_insn *insn = ARENA_NEW(arena, struct ssa_insn, 1);
    *insn = (struct ssa_insn){
        .kind = kind,
        .site = at->site,
        .src = ARENA_NEW(arena, struct ssa_use, src_count),
        .dst = ARENA_NEW(arena, struct ssa_value *, dst_count),
        .src_count = src_count,
        .dst_count = dst_count,
        .bb = at->bb,
        .prev = at->before ? at->before->prev : at->bb->last,
        .next = at->before,
    };
    *(insn->prev ? &insn->prev->next : &at->bb->first) = insn;
    *(insn->next ? &insn->next->prev : &at->bb->last) = insn;
    return insn;
}

struct ssa_value *ssa_define(struct ssa_func *func, struct ssa_insn *insn, uint32_t index,
                             enum ptx_type type)
{
    insn->dst[index] = new_value(func, type);
    insn->dst[index]->def = insn;
    return insn->dst[index];
}

void ssa_remove(struct ssa_insn *insn)
{
    *(insn->prev ? &insn->prev->next : &insn->bb->first) = insn->next;
    *(insn->next ? &insn->next->prev : &insn->bb->last) = insn->prev;
}

struct ssa_value *ssa_simple(struct ssa_cursor *at, enum ssa_kind kind, enum ptx_type type,
                             uint64_t imm, struct ssa_value *source)
{
    struct ssa_insn *insn = ssa_insert(at, kind, source != NULL, 1);
    insn->imm = imm;
    if (source)
        insn->src[0] = (struct ssa_use){source, source->type};
    return ssa_define(at->func, insn, 0, type);
}

struct ptx_insn *ssa_new_ptx(struct ssa_func *func, enum ptx_op op, enum ptx_type type,
                             enum ptx_mod mod)
{
    static const struct ptx_operand registers[4];
    struct ptx_insn *ptx = ARENA_NEW(func->program->arena, struct ptx_insn, 1);
    *ptx = (struct ptx_insn){
        .op = op, .types = {type}, .mods = {mod}, .guard = -1, .operands = registers};
    ptx_decode(ptx);
    return ptx;
}

static struct ssa_value *two_sources(struct ssa_cursor *at, const struct ptx_insn *ptx,
                                     enum ptx_type result, struct ssa_value *x, struct ssa_value *y)
{
    struct ssa_insn *insn = ssa_insert(at, SSA_PTX, 2, 1);
    insn->ptx = ptx;
    insn->src[0] = (struct ssa_use){x, ptx->types[0]};
    insn->src[1] = (struct ssa_use){y, ptx->op == OP_SHL ? PTX_U32 : ptx->types[0]};
    return ssa_define(at->func, insn, 0, result);
}

struct ssa_value *ssa_binary(struct ssa_cursor *at, enum ptx_op op, struct ssa_value *x,
                             struct ssa_value *y)
{
    enum ptx_type type = x->type == PTX_PRED ? PTX_PRED : ptx_int_type(ssa_bits(x), false);
    return two_sources(at, ssa_new_ptx(at->func, op, type, MOD_NONE), type, x, y);
}

struct ssa_value *ssa_equal(struct ssa_cursor *at, struct ssa_value *x, struct ssa_value *y)
{
    enum ptx_type type = ptx_int_type(ssa_bits(x), false);
    return two_sources(at, ssa_new_ptx(at->func, OP_SETP, type, MOD_EQ), PTX_PRED, x, y);
}

struct ssa_value *ssa_select(struct ssa_cursor *at, struct ssa_value *pred, struct ssa_value *yes,
                             struct ssa_value *no)
{
    enum ptx_type type = ptx_int_type(ssa_bits(yes), false);
    struct ssa_insn *choice = ssa_insert(at, SSA_PTX, 3, 1);
    choice->ptx = ssa_new_ptx(at->func, OP_SELP, type, MOD_NONE);
    choice->src[0] = (struct ssa_use){yes, type};
    choice->src[1] = (struct ssa_use){no, type};
    choice->src[2] = (struct ssa_use){pred, PTX_PRED};
    return ssa_define(at->func, choice, 0, type);
}

struct ssa_value *ssa_resize(struct ssa_cursor *at, struct ssa_value *x, unsigned bits,
                             bool is_signed)
{
    if (ssa_bits(x) == bits)
        return x;
    if (bits < 8 || ssa_bits(x) < 8)
        ssa_fail(at->func->program, PTX_MALFORMED, "%s mixes predicates and numbers",
                 at->func->ptx->name);
    struct ptx_insn *ptx =
        ssa_new_ptx(at->func, OP_CVT_INT, ptx_int_type(bits, is_signed), MOD_NONE);
    ptx->types[1] = ptx_int_type(ssa_bits(x), is_signed);
    struct ssa_value *result = ssa_simple(at, SSA_PTX, ptx->types[0], 0, x);
    result->def->ptx = ptx;
    result->def->src[0].type = ptx->types[1];
    return result;
}

struct ssa_value *ssa_pack(struct ssa_cursor *at, struct ssa_value *const *parts, uint32_t count)
{
    if (count == 1)
        return parts[0];
    struct ssa_insn *insn = ssa_insert(at, SSA_PACK, count, 1);
    for (uint32_t i = 0; i < count; i++)
        insn->src[i] = (struct ssa_use){parts[i], ptx_int_type(ssa_bits(parts[i]), false)};
    return ssa_define(at->func, insn, 0, ptx_int_type(count * ssa_bits(parts[0]), false));
}

struct ssa_register *ssa_new_register(struct ssa_func *func, enum ptx_type type)
{
    struct ssa_register *reg = ARENA_NEW(func->program->arena, struct ssa_register, 1);
    reg->type = type;
    reg->next = func->registers;
    func->registers = reg;
    return reg;
}

/* A block is written in one go, so its accesses to a register are the last in the lists. */
static struct ssa_write *write_in(const struct ssa_register *reg, const struct ssa_bb *bb)
{
    struct ssa_write *last = reg->write_count ? &reg->writes[reg->write_count - 1] : NULL;
    return last && last->bb == bb ? last : NULL;
}

struct ssa_value *ssa_read(struct ssa_cursor *at, struct ssa_register *reg)
{
    const struct ssa_write *write = write_in(reg, at->bb);
    if (write)
        return write->value;
    if (!reg->read_count || reg->reads[reg->read_count - 1]->bb != at->bb)
        ARENA_PUSH(at->func->program->arena, reg->reads, reg->read_count,
                   ssa_simple(at, SSA_READ, reg->type, 0, NULL)->def);
    return reg->reads[reg->read_count - 1]->dst[0];
}

void ssa_write(struct ssa_cursor *at, struct ssa_register *reg, struct ssa_value *value)
{
    struct ssa_write *write = write_in(reg, at->bb);
    if (write)
        write->value = value;
    else
        ARENA_PUSH(at->func->program->arena, reg->writes, reg->write_count,
                   (struct ssa_write){at->bb, value});
}

struct ssa_value *ssa_resolve(struct ssa_value *value)
{
    struct ssa_value *last = value;
    while (last->same)
        last = last->same;
    while (value->same) {
        struct ssa_value *next = value->same;
        value->same = last;
        value = next;
    }
    return last;
}

void ssa_apply_replacements(struct ssa_func *func)
{
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb)
            for (uint32_t i = 0; i < insn->src_count; i++)
                insn->src[i].value = ssa_resolve(insn->src[i].value);
        if (bb->cond)
            bb->cond = ssa_resolve(bb->cond);
    }
}

unsigned ssa_traits(const struct ssa_insn *insn)
{
    static const bool is_pure[] = {
#define KIND(id, name, pure) pure,
#include "jit/ssa/kinds.def"
#undef KIND
    };
    if (insn->kind == SSA_PTX)
        return ptx_ops[insn->ptx->op].traits;
    return is_pure[insn->kind] ? PURE : EFFECT;
}

bool ssa_is_pure(const struct ssa_insn *insn)
{
    return ssa_traits(insn) & PURE;
}

const struct ssa_insn *ssa_base_of(const struct ssa_value *value, uint64_t *offset)
{
    const struct ssa_insn *base = value->def;
    *offset = 0;
    for (; ssa_is_op(base, OP_ADD) && !base->src[1].value->def; base = base->src[0].value->def)
        *offset += base->src[1].value->bits;
    return base;
}

bool ssa_reads_param(const struct ssa_insn *insn, uint64_t *offset)
{
    *offset = insn->kind == SSA_PARAM ? insn->imm : 0;
    if (!ssa_is_op(insn, OP_LD))
        return insn->kind == SSA_PARAM;
    const struct ssa_insn *address = ssa_base_of(insn->src[0].value, offset);
    return address && address->kind == SSA_PARAMS;
}

const struct ssa_insn *ssa_results_of(const struct ssa_func *func)
{
    for (uint32_t id = func->bb_count; id-- > 0;)
        for (const struct ssa_insn *insn = func->bbs[id]->last;
             insn && func->bbs[id]->end == SSA_RETURN; insn = insn->prev)
            if (insn->kind == SSA_RESULTS)
                return insn;
    return NULL;
}
