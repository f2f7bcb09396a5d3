/* In a long function, lowers a long instruction that keeps recurring only once, as a function.
 *
 * An attention kernel has hundreds of each of `mma`, `ldmatrix` and `ex2`, and LLVM's time goes by
 * the vector instructions that it is given. `apply` passes operands where they lie in the frame, so
 * each use costs three scalar instructions. The operands would have been spilled there anyway. */
#include "jit/lower/emitter.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    SHORTEST_OUTLINED = 6, /* in lane instructions on vectors */
    /* In SSA instructions. A shorter loop may keep its values in registers. */
    SHORTEST_LOOP = 200,
    MOST_OPERANDS = 64,
};
enum { PARAM_FRAME, PARAM_OFFSETS };

/* All that decides how an instruction is lowered: its row, its modifiers and its kinds of operand.
 */
struct form {
    XXH128_hash_t hash;
    uint32_t length;     /* of its first lowering, or 0 */
    uint32_t function;   /* once it has one */
    struct val *results; /* as that function has them */
};

/* ---- Forms ---- */

struct description {
    uint64_t words[8 * MOST_OPERANDS];
    unsigned count;
};

static void say(struct description *d, uint64_t word)
{
    d->words[d->count++] = word;
}

static void describe_operand(struct description *d, const struct ptx_operand *operand)
{
    uint64_t selector =
        operand->selector ? XXH3_64bits(operand->selector, strlen(operand->selector)) : 0;
    say(d, operand->type | operand->negated << 8 | (uint64_t)operand->count << 16);
    say(d, selector);
    for (uint32_t i = 0; operand->kind == PTX_OPERAND_LIST && i < operand->count; i++)
        say(d, operand->items[i].type);
}

static void describe_value(struct description *d, struct val x)
{
    say(d, x.type | bld_is_varying(x) << 8 | bld_is_known(x) << 9);
    say(d, bld_is_known(x) ? XXH3_64bits(x.ref->bytes, lane_bytes(x.ref->type)) : 0);
}

static struct form *form_of(struct emitter *e, const struct operands *o)
{
    const struct ptx_insn *insn = o->insn;
    struct description d;
    d.count = 0;
    say(&d, insn->op | insn->space << 16 | o->results_used << 24 | (uint64_t)o->dst_count << 32);
    say(&d, XXH3_64bits(insn->types, sizeof insn->types));
    say(&d, XXH3_64bits(insn->mods, sizeof insn->mods));
    for (unsigned i = 0; i < insn->operand_count; i++)
        describe_operand(&d, &insn->operands[i]);
    for (unsigned i = 0; i < o->src_count; i++)
        describe_value(&d, o->src[i]);
    if (!ssa_is_pure(e->insn)) {
        say(&d, e->b.together);
        describe_value(&d, e->b.active);
    }
    XXH128_hash_t hash = XXH3_128bits(d.words, d.count * sizeof *d.words);
    /* Versions lower an instruction at most twice, and the table is never half full. */
    size_t capacity = 4 * (size_t)e->size;
    if (!e->forms)
        e->forms = ARENA_NEW(e->b.arena, struct form *, capacity);
    for (size_t at = hash.low64 % capacity;; at = (at + 1) % capacity) {
        if (!e->forms[at])
            (e->forms[at] = ARENA_NEW(e->b.arena, struct form, 1))->hash = hash;
        if (XXH128_isEqual(e->forms[at]->hash, hash))
            return e->forms[at];
    }
}

/* ---- The function ---- */

/* What `apply` passes after the results: the sources, and for an effect the mask and the site. The
 * function has the constants among those built in. */
static unsigned list_inputs(struct emitter *e, const struct operands *o, struct val *inputs)
{
    unsigned count = o->src_count;
    memcpy(inputs, o->src, count * sizeof *inputs);
    if (!ssa_is_pure(e->insn)) {
        inputs[count++] = e->b.active;
        inputs[count++] = emit_site(e);
    }
    return count;
}

static struct val address_of_operand(struct builder *b, const struct val *params, unsigned index)
{
    struct val offset = bld_read(b, params[PARAM_OFFSETS], index * sizeof(uint32_t), PTX_U32);
    return bld_add(b, params[PARAM_FRAME], bld_convert(b, PTX_U64, offset));
}

/* A frame holds predicates as struct lane_value says. */
static struct val read_operand(struct builder *b, struct val address, struct val like)
{
    if (like.type != PTX_PRED)
        return (bld_is_varying(like) ? bld_read_lanes : bld_read)(b, address, 0, like.type);
    if (bld_is_varying(like))
        return bld_unballot(b, bld_read(b, address, 0, PTX_U32));
    return bld_convert(b, PTX_PRED, bld_read(b, address, 0, PTX_U8));
}

static void write_operand(struct builder *b, struct val address, struct val x)
{
    if (x.type == PTX_PRED)
        x = bld_is_varying(x) ? bld_ballot(b, x) : bld_convert(b, PTX_U8, x);
    bld_write(b, address, 0, x);
}

static void fill_function(struct emitter *e, struct form *form, lowering *lower, struct operands o,
                          struct val *inputs, unsigned count)
{
    struct builder *b = &e->b;
    struct val params[PARAM_OFFSETS + 1];
    bld_enter(b, bld_new_bb(b));
    for (unsigned i = 0; i < COUNT_OF(params); i++) {
        b->func->params[b->func->param_count++] = LANE_I64;
        params[i] = bld_make(b, LANE_PARAM, PTX_U64, false, i, NULL, 0);
    }
    for (unsigned i = 0, index = o.dst_count; i < count; i++) {
        struct val x = inputs[i];
        if (bld_is_known(x))
            inputs[i].ref = lane_constant(b->func, x.ref->type, x.ref->bytes);
        else
            inputs[i] = read_operand(b, address_of_operand(b, params, index++), x);
    }
    if (count > o.src_count) {
        b->active = inputs[o.src_count];
        e->passed_site = inputs[o.src_count + 1];
    }
    form->results = ARENA_NEW(b->arena, struct val, o.dst_count);
    memcpy(form->results, o.dst, o.dst_count * sizeof *o.dst);
    o.src = inputs;
    o.dst = form->results;
    lower(b, &o);
    for (unsigned i = 0; i < o.dst_count; i++)
        write_operand(b, address_of_operand(b, params, i), o.dst[i]);
    bld_insn(b, LANE_RETURN, 0, NULL, 0);
}

static void make_function(struct emitter *e, struct form *form, lowering *lower,
                          const struct operands *o)
{
    struct val inputs[MOST_OPERANDS];
    unsigned count = list_inputs(e, o, inputs);
    struct emitter outer = *e;
    struct lane_program *lanes = e->b.func->program;
    form->function = lanes->func_count;
    e->b.func = lane_new_func(lanes, ptx_ops[o->insn->op].spelling);
    e->sources = NULL;
    e->lane_ids.ref = NULL;
    fill_function(e, form, lower, *o, inputs, count);
    *e = outer;
}

static void apply(struct emitter *e, const struct form *form, const struct operands *o)
{
    struct val inputs[MOST_OPERANDS];
    unsigned count = list_inputs(e, o, inputs);
    unsigned passed = 0;
    for (unsigned i = 0; i < count; i++)
        if (!bld_is_known(inputs[i]))
            inputs[passed++] = inputs[i];
    struct lane_insn *insn = bld_insn(&e->b, LANE_APPLY, o->dst_count, inputs, passed);
    insn->imm = form->function;
    for (unsigned i = 0; i < o->dst_count; i++) {
        insn->dst[i].type = form->results[i].ref->type;
        o->dst[i] = (struct val){&insn->dst[i], form->results[i].type};
    }
}

/* ---- Choosing ---- */

static bool is_in_short_loop(const struct emitter *e)
{
    const struct ssa_loop *loop = e->bb->loop;
    unsigned length = 0;
    for (uint32_t id = loop ? loop->header->id : 1; loop && id <= loop->latch->id; id++)
        ssa_foreach_insn (insn, e->func->bbs[id])
            if (++length >= SHORTEST_LOOP)
                return false;
    return loop;
}

static bool has_wide_value(const struct val *values, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (ptx_type_bits(values[i].type) > 64)
            return true;
    return false;
}

/* A wait that may split the warp jumps within its own function, and a hook is told each access's
 * own flags. */
static bool may_outline(const struct emitter *e, const struct operands *o)
{
    return e->size > LONG_FUNCTION && o->src_count + o->dst_count + 2 <= MOST_OPERANDS &&
           !(ssa_traits(e->insn) & (POLLS | BLOCKS)) && !ssa_may_split(e->func, e->insn) &&
           (ssa_is_pure(e->insn) || !e->b.spec->hooks) && !emits_lines(e) &&
           !has_wide_value(o->src, o->src_count) && !has_wide_value(o->dst, o->dst_count) &&
           !ssa_switched_off(e->program, DEBUG_NO_OUTLINING);
}

void emit_lowering(struct emitter *e, lowering *lower, const struct operands *o)
{
    bool *has_been_long = &e->has_been_long[o->insn->op];
    struct form *form = *has_been_long && may_outline(e, o) ? form_of(e, o) : NULL;
    if (form && form->length >= SHORTEST_OUTLINED && !is_in_short_loop(e)) {
        if (!form->function)
            make_function(e, form, lower, o);
        apply(e, form, o);
        return;
    }
    uint32_t before = e->b.vector_count;
    lower(&e->b, o);
    uint32_t length = e->b.vector_count - before;
    *has_been_long |= length >= SHORTEST_OUTLINED;
    if (form)
        form->length = length;
}
