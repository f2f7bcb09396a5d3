/* Fuses a multiplication with the additions that use it, as ptxas does when neither has a rounding
 * modifier. That changes results, so it has no off switch. Needs dead code to be gone.
 *
 * The rule is the one that tests/conformance/core/fused_products.cu finds on a card. A product is
 * fused only if it then goes away, and so with all of its sums or with none. Where a sum has two
 * products, the one with fewer sums comes first, and otherwise the first source. */
#include "jit/ssa/ssa.h"

static const struct float_ops {
    enum ptx_op add, sub, mul, neg, fma;
} floats = {OP_FADD, OP_FSUB, OP_FMUL, OP_FNEG, OP_FMA},
  halves = {OP_HADD, OP_HSUB, OP_HMUL, OP_HNEG, OP_HFMA};

/* Where a value comes from, if it is a product that has at most been negated. */
struct origin {
    const struct ssa_insn *product;
    bool negated;
};

/* A source of a sum that is a product, or the negation of one. */
struct term {
    struct ssa_insn *sum;
    unsigned index;
    struct origin origin;
};

struct product {
    struct term *terms;
    uint32_t term_count;
    bool stays; /* something needs its rounded value, or it has been dealt with */
};

static bool is_unrounded(const struct ssa_insn *insn, enum ptx_op op)
{
    if (!ssa_is_op(insn, op))
        return false;
    for (unsigned i = 0; i < PTX_MAX_MODS && insn->ptx->mods[i]; i++)
        if (insn->ptx->mods[i] != MOD_FTZ && insn->ptx->mods[i] != MOD_SAT)
            return false;
    return true;
}

static const struct float_ops *float_ops_of(const struct ssa_insn *insn)
{
    bool is_half = ssa_is_op(insn, OP_HADD) || ssa_is_op(insn, OP_HSUB) ||
                   ssa_is_op(insn, OP_HMUL) || ssa_is_op(insn, OP_HNEG);
    return is_half ? &halves : &floats;
}

static bool is_sum(const struct ssa_insn *insn)
{
    return is_unrounded(insn, float_ops_of(insn)->add) ||
           is_unrounded(insn, float_ops_of(insn)->sub);
}

/* Whether the instruction reads the product's type, and flushes no more than it does. */
static bool keeps_format(const struct ssa_insn *insn, const struct ssa_insn *product)
{
    return insn->ptx->types[0] == product->ptx->types[0] &&
           (!ptx_has(insn->ptx, MOD_FTZ) || ptx_has(product->ptx, MOD_FTZ));
}

struct contraction {
    struct ssa_func *func;
    struct origin *origins;   /* by value */
    struct product *products; /* by value */
    uint32_t *stretches;      /* by basic block: the one that starts its stretch of PTX */
};

static struct origin origin_of(const struct contraction *c, const struct ssa_value *value)
{
    return c->origins[value->id];
}

static struct product *product_of(const struct contraction *c, const struct ssa_value *value)
{
    const struct ssa_insn *product = origin_of(c, value).product;
    return product ? &c->products[product->dst[0]->id] : NULL;
}

static void find_origin(struct contraction *c, const struct ssa_insn *insn)
{
    if (is_unrounded(insn, float_ops_of(insn)->mul) && !ptx_has(insn->ptx, MOD_SAT))
        c->origins[insn->dst[0]->id].product = insn;
    if (!ssa_is_op(insn, float_ops_of(insn)->neg))
        return;
    struct origin origin = origin_of(c, insn->src[0].value);
    if (origin.product && keeps_format(insn, origin.product))
        c->origins[insn->dst[0]->id] = (struct origin){origin.product, !origin.negated};
}

static bool is_constant(const struct ssa_value *value)
{
    return !value->def || value->def->kind == SSA_PARAM;
}

/* A product stays in its own stretch, unless a factor needs no register. */
static bool reaches(const struct contraction *c, const struct ssa_insn *product,
                    const struct ssa_insn *sum)
{
    return c->stretches[product->bb->id] == c->stretches[sum->bb->id] ||
           is_constant(product->src[0].value) || is_constant(product->src[1].value);
}

static bool can_absorb(const struct contraction *c, const struct ssa_insn *sum, unsigned index)
{
    const struct ssa_insn *product = origin_of(c, sum->src[index].value).product;
    return is_sum(sum) && sum->ptx->types[0] == product->ptx->types[0] &&
           ptx_has(sum->ptx, MOD_FTZ) == ptx_has(product->ptx, MOD_FTZ) &&
           origin_of(c, sum->src[1 - index].value).product != product && reaches(c, product, sum);
}

/* A tool that looks at a product must not change the result, so its use does not count. */
static void note_uses(struct contraction *c, struct ssa_insn *insn)
{
    if (insn->kind == SSA_HOOK ||
        (ssa_is_op(insn, float_ops_of(insn)->neg) && origin_of(c, insn->dst[0]).product))
        return;
    for (uint32_t i = 0; i < insn->src_count; i++) {
        struct product *product = product_of(c, insn->src[i].value);
        if (product && can_absorb(c, insn, i))
            ARENA_PUSH(c->func->program->arena, product->terms, product->term_count,
                       (struct term){insn, i, origin_of(c, insn->src[i].value)});
        else if (product)
            product->stays = true;
    }
}

static struct ssa_use negated(struct ssa_cursor *at, enum ptx_op neg, struct ssa_use use)
{
    struct ssa_value *value = ssa_simple(at, SSA_PTX, use.type, 0, use.value);
    value->def->ptx = ssa_new_ptx(at->func, neg, use.type, MOD_NONE);
    value->def->src[0] = use;
    return (struct ssa_use){value, use.type};
}

static void fuse(struct contraction *c, struct term term)
{
    struct ssa_insn *sum = term.sum;
    struct ssa_cursor at = {.func = c->func, .bb = sum->bb, .before = sum, .site = sum->site};
    const struct float_ops *ops = float_ops_of(sum);
    const struct ssa_insn *product = term.origin.product;
    struct ssa_use *src = ARENA_NEW(c->func->program->arena, struct ssa_use, 3);
    src[0] = product->src[0];
    src[1] = product->src[1];
    src[2] = sum->src[1 - term.index];
    struct product *addend = product_of(c, src[2].value);
    if (addend)
        addend->stays = true;

    bool subtracts = ssa_is_op(sum, ops->sub);
    if (term.origin.negated != (subtracts && term.index == 1))
        src[0] = negated(&at, ops->neg, src[0]);
    if (subtracts && term.index == 0)
        src[2] = negated(&at, ops->neg, src[2]);
    struct ptx_insn *fma = ssa_new_ptx(c->func, ops->fma, sum->ptx->types[0], MOD_RN);
    fma->mods[1] = sum->ptx->mods[0];
    fma->mods[2] = sum->ptx->mods[1];
    sum->ptx = fma;
    sum->src = src;
    sum->src_count = 3;
}

/* Fuses the products that have at most so many sums. Returns the next greater number, or 0. */
static uint32_t fuse_products(struct contraction *c, uint32_t most_terms)
{
    uint32_t next = 0;
    ssa_foreach_bb (bb, c->func) {
        ssa_foreach_insn (insn, bb) {
            for (unsigned i = 0; i < 2 && is_sum(insn); i++) {
                struct product *product = product_of(c, insn->src[i].value);
                if (!product || product->stays)
                    continue;
                if (product->term_count > most_terms) {
                    next = next && next < product->term_count ? next : product->term_count;
                    continue;
                }
                product->stays = true;
                for (uint32_t n = 0; n < product->term_count; n++)
                    fuse(c, product->terms[n]);
            }
        }
    }
    return next;
}

/* Whether ptxas would see the block as part of the one before it. */
static bool continues_stretch(const struct ssa_bb *bb)
{
    return bb->follows_guard || (bb->pred_count == 1 && bb->preds[0]->end == SSA_JUMP);
}

void ssa_contract(struct ssa_func *func)
{
    struct arena *arena = func->program->arena;
    struct contraction c = {.func = func,
                            .origins = ARENA_NEW(arena, struct origin, func->value_count),
                            .products = ARENA_NEW(arena, struct product, func->value_count),
                            .stretches = ARENA_NEW(arena, uint32_t, func->bb_count)};
    ssa_foreach_bb (bb, func) {
        c.stretches[bb->id] = continues_stretch(bb) ? c.stretches[bb->parent->id] : bb->id;
        ssa_foreach_insn (insn, bb)
            find_origin(&c, insn);
    }
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            note_uses(&c, insn);
    for (uint32_t terms = 1; terms > 0;)
        terms = fuse_products(&c, terms);
}
