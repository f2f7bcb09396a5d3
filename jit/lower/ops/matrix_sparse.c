/* The sparse A of mma.sp. Of each four units in a row, two are stored, and a hex digit of the
 * metadata has their two places. A unit is 16 bits, half of a tf32 too, or 8 bits: a pair, if the
 * numbers have 4. */
#include "jit/lower/ops/matrix.h"

/* t, in lane 4g + t. */
static struct val quarter(struct builder *b)
{
    return BLD_IMM(bld_and, b, bld_lane_ids(b), 3);
}

/* Each lane's digit for step `step` of row h, in the low bits. */
static struct val digit_for(struct builder *b, const struct matrix_tile *tile, struct val metadata,
                            unsigned selector, unsigned step, unsigned h)
{
    bool bytes = ptx_type_bits(tile->a_type) <= 8;
    /* The selector chooses among the lanes of a quad, or among its pairs if a row needs more. */
    unsigned holder = selector * tile->steps / 2 + step / 2;
    holder = (bytes ? 2 * holder + h : holder) % 4;
    struct val word = matrix_from_quad(b, metadata, (unsigned[]){holder, holder, holder, holder});
    struct val place = BLD_IMM(bld_add, b, quarter(b), step % 2 ? 4 : 0);
    if (!bytes)
        place = BLD_IMM(bld_add, b, BLD_IMM(bld_shr, b, place, 1), h ? 4 : 0);
    return bld_shr(b, word, BLD_IMM(bld_shl, b, place, 2));
}

/* Puts the two units of `kept` in their places. Four 16-bit units fill the words of two lanes. */
static struct val spread(struct builder *b, struct val kept, struct val digit, bool bytes)
{
    struct val odd_lane = BLD_IMM(bld_and, b, quarter(b), 1);
    unsigned bits = bytes ? 8 : 16;
    if (bytes)
        kept = bld_shr(b, kept, BLD_IMM(bld_shl, b, odd_lane, 4));
    struct val zero = bld_imm(b, PTX_U32, 0);
    struct val word = zero;
    for (unsigned i = 0; i < 2; i++) {
        struct val unit = int_field(b, kept, i * bits, bits);
        struct val place = int_field(b, digit, 2 * i, 2);
        if (!bytes) {
            struct val is_mine = bld_cmp(b, MOD_EQ, BLD_IMM(bld_shr, b, place, 1), odd_lane);
            unit = bld_select(b, is_mine, unit, zero);
        }
        struct val shift = BLD_IMM(bld_and, b, BLD_IMM(bld_mul, b, place, bits), 31);
        word = bld_or(b, word, bld_shl(b, unit, shift));
    }
    return word;
}

void matrix_expand(struct builder *b, struct matrix_tile *tile, struct val metadata,
                   unsigned selector)
{
    bool bytes = ptx_type_bits(tile->a_type) <= 8;
    tile->sparse = true;
    for (unsigned step = tile->steps; step--;) {
        unsigned first = step % 2 * 2;
        for (unsigned h = 0; h < 2; h++) {
            struct val kept = matrix_from_quad(b, as_unsigned(b, tile->a[step / 2][h]),
                                               (unsigned[]){first, first, first + 1, first + 1});
            struct val digit = digit_for(b, tile, as_unsigned(b, metadata), selector, step, h);
            tile->a[step][h] = spread(b, kept, digit, bytes);
            tile->present[step][h] = spread(b, bld_imm(b, PTX_U32, UINT32_MAX), digit, bytes);
        }
    }
}
