/* Makes and edits the IR. */
#include "jit/ir/ir.h"

#include <stdarg.h>

void ir_fail(struct ir_program *program, enum ptx_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)vsnprintf(program->error->text, sizeof program->error->text, format, args);
    va_end(args);
    program->error->status = status;
    longjmp(*program->arena->on_failure, 1);
}

struct ir_bb *ir_new_bb(struct ir_func *func)
{
    struct ir_bb *bb = ARENA_NEW(func->program->arena, struct ir_bb, 1);
    bb->id = func->bb_count;
    bb->end = IR_EXIT;
    ARENA_PUSH(func->program->arena, func->bbs, func->bb_count, bb);
    return bb;
}

void ir_add_edge(struct ir_func *func, struct ir_bb *from, struct ir_bb *to)
{
    from->succ[from->succ_count++] = to;
    ARENA_PUSH(func->program->arena, to->preds, to->pred_count, from);
}

unsigned ir_pred_index(const struct ir_bb *bb, const struct ir_bb *pred)
{
    unsigned index = bb->pred_count - 1;
    while (bb->preds[index] != pred)
        index--;
    return index;
}

void ir_redirect(struct ir_func *func, struct ir_bb *from, unsigned edge, struct ir_bb *to)
{
    struct ir_bb *old = from->succ[edge];
    unsigned index = ir_pred_index(old, from);
    old->preds[index] = old->preds[--old->pred_count];
    from->succ[edge] = to;
    ARENA_PUSH(func->program->arena, to->preds, to->pred_count, from);
}

void ir_jump(struct ir_func *func, struct ir_bb *from, struct ir_bb *to)
{
    from->end = IR_JUMP;
    ir_add_edge(func, from, to);
}

void ir_branch(struct ir_func *func, struct ir_bb *from, struct ir_value *cond, struct ir_bb *yes,
               struct ir_bb *no)
{
    from->end = IR_BRANCH;
    from->cond = cond;
    ir_add_edge(func, from, yes);
    ir_add_edge(func, from, no);
}

static struct ir_value *new_value(struct ir_func *func, enum ptx_type type)
{
    struct ir_value *value = ARENA_NEW(func->program->arena, struct ir_value, 1);
    value->id = func->value_count++;
    value->type = type;
    return value;
}

struct ir_value *ir_const(struct ir_func *func, enum ptx_type type, uint64_t bits)
{
    struct ir_value *value = new_value(func, type);
    unsigned width = ptx_type_bits(type);
    value->bits = width < 64 ? bits & ((1ULL << width) - 1) : bits;
    value->shape = (struct ir_shape){.kind = IR_REGULAR, .run = JIT_LANES, .repeats = true};
    value->shape.zeros = value->bits ? (uint8_t)__builtin_ctzll(value->bits) : 64;
    return value;
}

struct ir_value *ir_undefined(struct ir_func *func, enum ptx_type type)
{
    struct ir_value *value = ir_const(func, type, 0);
    value->undefined = true;
    return value;
}

struct ir_insn *ir_insert(struct ir_cursor *at, enum ir_kind kind, uint32_t src_count,
                          uint32_t dst_count)
{
    struct arena *arena = at->func->program->arena;
    struct ir_insn *insn = ARENA_NEW(arena, struct ir_insn, 1);
    *insn = (struct ir_insn){
        .kind = kind,
        .site = at->site,
        .src = ARENA_NEW(arena, struct ir_use, src_count),
        .dst = ARENA_NEW(arena, struct ir_value *, dst_count),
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

struct ir_value *ir_define(struct ir_func *func, struct ir_insn *insn, uint32_t index,
                           enum ptx_type type)
{
    insn->dst[index] = new_value(func, type);
    insn->dst[index]->def = insn;
    return insn->dst[index];
}

void ir_remove(struct ir_insn *insn)
{
    *(insn->prev ? &insn->prev->next : &insn->bb->first) = insn->next;
    *(insn->next ? &insn->next->prev : &insn->bb->last) = insn->prev;
}

struct ir_value *ir_simple(struct ir_cursor *at, enum ir_kind kind, enum ptx_type type,
                           uint64_t imm, struct ir_value *source)
{
    struct ir_insn *insn = ir_insert(at, kind, source != NULL, 1);
    insn->imm = imm;
    if (source)
        insn->src[0] = (struct ir_use){source, source->type};
    return ir_define(at->func, insn, 0, type);
}

struct ptx_insn *ir_new_ptx(struct ir_func *func, enum ptx_op op, enum ptx_type type,
                            enum ptx_mod mod)
{
    static const struct ptx_operand registers[4];
    struct ptx_insn *ptx = ARENA_NEW(func->program->arena, struct ptx_insn, 1);
    *ptx = (struct ptx_insn){
        .op = op, .types = {type}, .mods = {mod}, .guard = -1, .operands = registers};
    ptx_decode(ptx);
    return ptx;
}

static struct ir_value *two_sources(struct ir_cursor *at, const struct ptx_insn *ptx,
                                    enum ptx_type result, struct ir_value *x, struct ir_value *y)
{
    struct ir_insn *insn = ir_insert(at, IR_PTX, 2, 1);
    insn->ptx = ptx;
    insn->src[0] = (struct ir_use){x, ptx->types[0]};
    insn->src[1] = (struct ir_use){y, ptx->op == OP_SHL ? PTX_U32 : ptx->types[0]};
    return ir_define(at->func, insn, 0, result);
}

struct ir_value *ir_binary(struct ir_cursor *at, enum ptx_op op, struct ir_value *x,
                           struct ir_value *y)
{
    enum ptx_type type = x->type == PTX_PRED ? PTX_PRED : ptx_int_type(ir_bits(x), false);
    return two_sources(at, ir_new_ptx(at->func, op, type, MOD_NONE), type, x, y);
}

struct ir_value *ir_equal(struct ir_cursor *at, struct ir_value *x, struct ir_value *y)
{
    enum ptx_type type = ptx_int_type(ir_bits(x), false);
    return two_sources(at, ir_new_ptx(at->func, OP_SETP, type, MOD_EQ), PTX_PRED, x, y);
}

struct ir_value *ir_resize(struct ir_cursor *at, struct ir_value *x, unsigned bits, bool is_signed)
{
    if (ir_bits(x) == bits)
        return x;
    if (bits < 8 || ir_bits(x) < 8)
        ir_fail(at->func->program, PTX_MALFORMED, "%s mixes predicates and numbers",
                at->func->ptx->name);
    struct ptx_insn *ptx =
        ir_new_ptx(at->func, OP_CVT_INT, ptx_int_type(bits, is_signed), MOD_NONE);
    ptx->types[1] = ptx_int_type(ir_bits(x), is_signed);
    struct ir_value *result = ir_simple(at, IR_PTX, ptx->types[0], 0, x);
    result->def->ptx = ptx;
    result->def->src[0].type = ptx->types[1];
    return result;
}

struct ir_value *ir_pack(struct ir_cursor *at, struct ir_value *const *parts, uint32_t count)
{
    if (count == 1)
        return parts[0];
    struct ir_insn *insn = ir_insert(at, IR_PACK, count, 1);
    for (uint32_t i = 0; i < count; i++)
        insn->src[i] = (struct ir_use){parts[i], ptx_int_type(ir_bits(parts[i]), false)};
    return ir_define(at->func, insn, 0, ptx_int_type(count * ir_bits(parts[0]), false));
}

struct ir_register *ir_new_register(struct ir_func *func, enum ptx_type type)
{
    struct ir_register *reg = ARENA_NEW(func->program->arena, struct ir_register, 1);
    reg->type = type;
    reg->next = func->registers;
    func->registers = reg;
    return reg;
}

/* A block is written in one go, so its accesses to a register are the last in the lists. */
static struct ir_write *write_in(const struct ir_register *reg, const struct ir_bb *bb)
{
    struct ir_write *last = reg->write_count ? &reg->writes[reg->write_count - 1] : NULL;
    return last && last->bb == bb ? last : NULL;
}

struct ir_value *ir_read(struct ir_cursor *at, struct ir_register *reg)
{
    const struct ir_write *write = write_in(reg, at->bb);
    if (write)
        return write->value;
    if (!reg->read_count || reg->reads[reg->read_count - 1]->bb != at->bb)
        ARENA_PUSH(at->func->program->arena, reg->reads, reg->read_count,
                   ir_simple(at, IR_READ, reg->type, 0, NULL)->def);
    return reg->reads[reg->read_count - 1]->dst[0];
}

void ir_write(struct ir_cursor *at, struct ir_register *reg, struct ir_value *value)
{
    struct ir_write *write = write_in(reg, at->bb);
    if (write)
        write->value = value;
    else
        ARENA_PUSH(at->func->program->arena, reg->writes, reg->write_count,
                   (struct ir_write){at->bb, value});
}

struct ir_value *ir_resolve(struct ir_value *value)
{
    struct ir_value *last = value;
    while (last->same)
        last = last->same;
    while (value->same) {
        struct ir_value *next = value->same;
        value->same = last;
        value = next;
    }
    return last;
}

void ir_apply_replacements(struct ir_func *func)
{
    ir_foreach_bb (bb, func) {
        ir_foreach_insn (insn, bb)
            for (uint32_t i = 0; i < insn->src_count; i++)
                insn->src[i].value = ir_resolve(insn->src[i].value);
        if (bb->cond)
            bb->cond = ir_resolve(bb->cond);
    }
}

unsigned ir_traits(const struct ir_insn *insn)
{
    static const bool is_pure[] = {
#define KIND(id, name, pure) pure,
#include "jit/ir/kinds.def"
#undef KIND
    };
    if (insn->kind == IR_PTX)
        return ptx_ops[insn->ptx->op].traits;
    return is_pure[insn->kind] ? PURE : EFFECT;
}

bool ir_is_pure(const struct ir_insn *insn)
{
    return ir_traits(insn) & PURE;
}

const struct ir_insn *ir_base_of(const struct ir_value *value, uint64_t *offset)
{
    const struct ir_insn *base = value->def;
    *offset = 0;
    for (; ir_is_op(base, OP_ADD) && !base->src[1].value->def; base = base->src[0].value->def)
        *offset += base->src[1].value->bits;
    return base;
}

bool ir_reads_param(const struct ir_insn *insn, uint64_t *offset)
{
    *offset = insn->kind == IR_PARAM ? insn->imm : 0;
    if (!ir_is_op(insn, OP_LD))
        return insn->kind == IR_PARAM;
    const struct ir_insn *address = ir_base_of(insn->src[0].value, offset);
    return address && address->kind == IR_PARAMS;
}

const struct ir_insn *ir_results_of(const struct ir_func *func)
{
    for (uint32_t id = func->bb_count; id-- > 0;)
        for (const struct ir_insn *insn = func->bbs[id]->last;
             insn && func->bbs[id]->end == IR_RETURN; insn = insn->prev)
            if (insn->kind == IR_RESULTS)
                return insn;
    return NULL;
}
