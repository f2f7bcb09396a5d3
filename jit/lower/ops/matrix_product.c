/* mma and wmma.mma: from their registers to tiles and back. */
#include "jit/lower/ops/matrix.h"

enum { MAX_SUMS = 8 };

struct product {
    struct matrix_shape shape;
    enum ptx_type d_type, a_type, b_type, c_type;
    unsigned a_count, b_count; /* of registers */
    unsigned sum_count;        /* of numbers in a lane */
    struct val sources[MATRIX_MAX_OPERANDS];
    struct val sums[MAX_SUMS];
};

static unsigned registers_for(enum ptx_type type, unsigned sums)
{
    return type == PTX_F16 ? sums / 2 : sums;
}

static struct product product_of(const struct ptx_insn *insn)
{
    const enum ptx_type *t = insn->types;
    struct product p = {.shape = matrix_shape_of(insn), .d_type = t[0]};
    /* A wmma of f16s names only the types of D and C. */
    p.a_type = t[2] ? t[1] : PTX_F16;
    p.b_type = t[2] ? t[2] : PTX_F16;
    p.c_type = t[2] ? t[3] : t[1];
    /* These have two numbers in a byte, and so the layout of 4-bit integers. */
    if (modifier_among(insn, MOD_KIND_MXF4, MOD_KIND_MXF4NVF4))
        p.a_type = p.b_type = PTX_U4;
    unsigned steps = matrix_steps(p.shape, p.a_type);
    p.a_count = steps * p.shape.m / 8;
    p.b_count = steps * p.shape.n / 8;
    p.sum_count = p.shape.m * p.shape.n / JIT_LANES;
    return p;
}

static bool is_sparse(const struct ptx_insn *insn)
{
    return modifier_among(insn, MOD_SP, MOD_SP_ORDERED_METADATA);
}

/* Fills in the sources and the sums. They stay f16s only if both C and D are. */
static bool gather_operands(struct builder *b, const struct operands *o, struct product *p)
{
    unsigned sizes[] = {registers_for(p->d_type, p->sum_count), p->a_count, p->b_count,
                        registers_for(p->c_type, p->sum_count), 1};
    bool sparse = is_sparse(o->insn);
    if (!matrix_check_sizes(b, o, 0, sizes, 4 + sparse))
        return false;
    /* A sparsity selector at the end is a literal. */
    matrix_meet(b, o->src, o->src_count - (sparse && !ptx_has(o->insn, MOD_BLOCK_SCALE)),
                p->sources);
    const struct val *c = p->sources + p->a_count + p->b_count;
    for (unsigned i = 0; i < p->sum_count; i++) {
        p->sums[i] = p->c_type == PTX_F16 ? pair_part(b, bld_as(b, PTX_F16X2, c[i / 2]), i % 2)
                                          : bld_as(b, p->c_type, c[i]);
        if (p->c_type != p->d_type)
            p->sums[i] = flt_widen(b, p->sums[i]);
    }
    return true;
}

static void give_results(struct builder *b, const struct operands *o, struct product *p)
{
    for (unsigned i = 0; i < p->sum_count; i++) {
        if (p->sums[i].type != p->d_type)
            p->sums[i] = flt_narrow(b, p->d_type, p->sums[i], MOD_RN, false);
        if (p->d_type != PTX_F16)
            o->dst[i] = p->sums[i];
        else if (i % 2)
            o->dst[i / 2] = pair_join(b, PTX_B32, p->sums[i - 1], p->sums[i]);
    }
}

/* A tile of 8 rows is filled up with zeros. */
static struct matrix_tile tile_of(struct builder *b, const struct product *p, unsigned steps,
                                  const struct val *rows, const struct val *columns,
                                  const struct val *sums)
{
    unsigned height = p->sum_count == 2 ? 1 : 2;
    struct matrix_tile tile = {.a_type = p->a_type,
                               .b_type = p->b_type,
                               .steps = steps,
                               .half_sums = sums->type == PTX_F16};
    for (unsigned h = 0; h < 2; h++) {
        for (unsigned step = 0; step < steps; step++) {
            tile.a[step][h] = h < height ? rows[step * height + h] : bld_imm(b, rows->type, 0);
            tile.b[step] = columns[step];
        }
        for (unsigned c = 0; c < 2; c++)
            tile.sum[h][c] = h < height ? sums[2 * h + c] : bld_imm(b, sums->type, 0);
    }
    return tile;
}

static void keep_sums(const struct matrix_tile *tile, struct val *sums)
{
    for (unsigned i = 0; i < 4; i++)
        sums[i] = tile->sum[i / 2][i % 2];
}

void lower_mma(struct builder *b, const struct operands *o)
{
    struct product p = product_of(o->insn);
    bool sparse = is_sparse(o->insn);
    if (sparse)
        p.a_count /= 2;
    if (!gather_operands(b, o, &p))
        return;
    const struct val *scales =
        p.sources + o->src_count - (ptx_has(o->insn, MOD_BLOCK_SCALE) ? MATRIX_SCALE_OPERANDS : 0);
    /* Of a sparse A, the upper steps are read from whatever follows it, and then replaced. */
    struct matrix_tile tile = tile_of(b, &p, p.b_count, p.sources, p.sources + p.a_count, p.sums);
    if (sparse)
        matrix_expand(b, &tile, scales[-2], o->insn->operands[5].bits % 4);
    if (modifier_among(o->insn, MOD_KIND_F8F6F4, MOD_KIND_MXF4NVF4))
        matrix_multiply_scaled(b, o->insn, &tile, scales);
    else
        matrix_multiply(b, o->insn, &tile);
    keep_sums(&tile, p.sums);
    give_results(b, o, &p);
}

/* A wmma is one tile or two: side by side, or for 32 rows one above the other. With 32 columns it
 * is the transposed product, in which A and B change places. */
void lower_wmma(struct builder *b, const struct operands *o)
{
    struct product p = product_of(o->insn);
    if (p.a_type == PTX_F16)
        p.a_count = p.b_count = 8; /* a smaller factor is there several times */
    if (!gather_operands(b, o, &p))
        return;
    const struct val *rows = p.sources;
    const struct val *columns = p.sources + p.a_count;
    if (p.shape.n == 32) {
        rows = columns;
        columns = p.sources;
        p.a_type = p.b_type;
        p.b_type = o->insn->types[2] ? o->insn->types[1] : PTX_F16;
    }
    size_t steps = matrix_steps(p.shape, p.a_type);
    /* Unlike mma, it rounds after every four tf32s. */
    size_t at_once = p.a_type == PTX_TF32 ? 1 : steps;
    for (unsigned first = 0; first < p.sum_count; first += 4) {
        for (size_t step = 0; step < steps; step += at_once) {
            struct matrix_tile tile =
                tile_of(b, &p, at_once, rows + 2 * step, columns + step, p.sums + first);
            matrix_multiply(b, o->insn, &tile);
            keep_sums(&tile, p.sums + first);
        }
        if (p.shape.n == 16)
            columns += steps;
        else
            rows += 2 * steps;
    }
    give_results(b, o, &p);
}

/* ---- mma.m8n8k4 of f16s: four products, each by a quad of lanes and the quad 16 lanes on ---- */

/* The lane that is number `member` of the eight that `lane` works with. */
static unsigned lane_of(unsigned lane, unsigned member)
{
    return (lane & 12) + member % 4 + member / 4 * 16;
}

static unsigned row_of(unsigned lane, unsigned index, enum ptx_type sums)
{
    return lane / 16 * 4 + (sums == PTX_F16 ? lane % 4 : (lane & 1) + (index & 2));
}

static unsigned column_of(unsigned lane, unsigned index, enum ptx_type sums)
{
    return sums == PTX_F16 ? index : (index & 5) + (lane & 2);
}

/* Where number k of a row of A or a column of B is, as matrix_gather counts. */
static unsigned place_of_factor(unsigned lane, unsigned line, unsigned k, bool along_k)
{
    return along_k ? k * JIT_LANES + lane_of(lane, line)
                   : line % 4 * JIT_LANES + lane_of(lane, line / 4 * 4 + k);
}

static unsigned place_of_sum(unsigned lane, unsigned row, unsigned column, enum ptx_type sums)
{
    if (sums == PTX_F16)
        return column * JIT_LANES + lane_of(lane, row);
    return ((column & 5) + (row & 2)) * JIT_LANES + lane_of(lane, (row & 5) + (column & 2));
}

/* An H100 has no such tensor operation, and computes it with f32 arithmetic. */
static struct val quad_sum(struct builder *b, const struct product *p, const struct val *factors,
                           const bool *along_k, unsigned index)
{
    unsigned from[2][JIT_LANES];
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        from[0][lane] = place_of_sum(lane, row_of(lane, index, p->d_type),
                                     column_of(lane, index, p->d_type), p->c_type);
    struct val old = flt_widen(b, matrix_gather(b, p->sums, MAX_SUMS, from[0]));
    struct val sum = p->d_type == PTX_F16 ? old : bld_fimm(b, PTX_F32, 0);
    for (unsigned k = 0; k < 4; k++) {
        for (unsigned lane = 0; lane < JIT_LANES; lane++) {
            from[0][lane] = place_of_factor(lane, row_of(lane, index, p->d_type), k, along_k[0]);
            from[1][lane] = place_of_factor(lane, column_of(lane, index, p->d_type), k, along_k[1]);
        }
        sum = BLD_OP(b, LANE_FMA, matrix_gather(b, factors, 4, from[0]),
                     matrix_gather(b, factors + 4, 4, from[1]), sum);
    }
    return p->d_type == PTX_F16 ? sum : flt_canonical(b, bld_add(b, sum, old));
}

void lower_mma_quads(struct builder *b, const struct operands *o)
{
    struct product p = product_of(o->insn);
    p.a_count = p.b_count = 2;
    p.sum_count = MAX_SUMS;
    if (!gather_operands(b, o, &p))
        return;
    bool along_k[2] = {0};
    for (unsigned i = 0, found = 0; found < 2; i++) {
        enum ptx_mod mod = o->insn->mods[i];
        if (mod != MOD_ROW && mod != MOD_COL)
            continue;
        along_k[found] = mod == (found ? MOD_COL : MOD_ROW);
        found++;
    }
    struct val factors[8];
    for (unsigned i = 0; i < 8; i++)
        factors[i] = flt_widen(b, pair_part(b, bld_as(b, PTX_F16X2, p.sources[i / 2]), i % 2));
    struct val results[MAX_SUMS];
    for (unsigned i = 0; i < MAX_SUMS; i++)
        results[i] = quad_sum(b, &p, factors, along_k, i);
    for (unsigned i = 0; i < MAX_SUMS; i++)
        p.sums[i] = results[i];
    give_results(b, o, &p);
}
