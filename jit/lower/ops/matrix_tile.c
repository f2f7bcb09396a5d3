/* The product of one tile, for each kind of number. Most go to jit/routines/matrix.h: inline, a
 * single product would be a thousand instructions. */
#include "jit/lower/ops/matrix.h"
#include "jit/routines/microscale.h"

_Static_assert(MATRIX_MAX_STEPS - TILE_STEPS <= 0, "a tile must fit the routine's operands");

/* ---- Calling the routine ---- */

static size_t register_at(size_t field, unsigned index)
{
    return field + index * sizeof(uint32_t[JIT_LANES]);
}

static void put(struct builder *b, struct val operands, size_t field, unsigned index, struct val x)
{
    bld_write(b, operands, register_at(field, index), bld_splat(b, x));
}

static void put_tile(struct builder *b, struct val operands, const struct matrix_tile *tile)
{
    for (unsigned step = 0; step < tile->steps; step++) {
        put(b, operands, offsetof(struct tile_operands, b), step, tile->b[step]);
        for (unsigned h = 0; h < 2; h++) {
            put(b, operands, offsetof(struct tile_operands, a), 2 * step + h, tile->a[step][h]);
            if (tile->sparse)
                put(b, operands, offsetof(struct tile_operands, present), 2 * step + h,
                    tile->present[step][h]);
        }
    }
    for (unsigned i = 0; i < 4; i++)
        put(b, operands, offsetof(struct tile_operands, sum), i, tile->sum[i / 2][i % 2]);
}

static void take_sums(struct builder *b, struct val operands, struct matrix_tile *tile)
{
    for (unsigned i = 0; i < 4; i++) {
        struct val *sum = &tile->sum[i / 2][i % 2];
        *sum = bld_read_lanes(b, operands, register_at(offsetof(struct tile_operands, sum), i),
                              sum->type);
    }
}

/* The sums are f32 or s32. */
static void call_routine(struct builder *b, struct matrix_tile *tile, enum tile_format format)
{
    struct val operands = bld_scratch(b, SCRATCH_TILE, sizeof(struct tile_operands));
    put_tile(b, operands, tile);
    union tile_mode_bits mode = {.bits = 0};
    mode.mode.format = format;
    mode.mode.steps = tile->steps;
    mode.mode.sparse = tile->sparse;
    mode.mode.half_sums = tile->half_sums;
    bld_call(b, "hw_tile_product", PTX_NO_TYPE,
             BLD_VALUES(operands, bld_imm(b, PTX_U32, mode.bits), bld_imm(b, PTX_U64, 0)));
    take_sums(b, operands, tile);
}

/* ---- Products with a .kind ---- */

static uint8_t scale_count(const struct ptx_insn *insn)
{
    if (ptx_has(insn, MOD_SCALE_VEC_4X))
        return 4;
    return ptx_has(insn, MOD_KIND_F8F6F4) ? 0 : ptx_has(insn, MOD_KIND_MXF8F6F4) ? 1 : 2;
}

void matrix_multiply_scaled(struct builder *b, const struct ptx_insn *insn,
                            struct matrix_tile *tile, const struct val *scales)
{
    union microscale_mode mode = {.bits = 0};
    mode.a_type = insn->types[1];
    mode.b_type = insn->types[2];
    mode.scale_type = insn->types[4];
    mode.steps = tile->steps;
    mode.block_count = scale_count(insn);
    mode.sparse = tile->sparse;
    mode.two_in_a_byte = ptx_type_bits(tile->a_type) == 4;

    struct val operands = bld_scratch(b, SCRATCH_TILE, sizeof(struct microscale_operands));
    for (unsigned i = 0; i < 4; i++)
        tile->sum[i / 2][i % 2] = flt_widen(b, tile->sum[i / 2][i % 2]);
    put_tile(b, operands, tile);
    for (unsigned i = 0; i < MATRIX_SCALE_OPERANDS && mode.block_count; i++)
        put(b, operands, offsetof(struct microscale_operands, scales), i,
            bld_convert(b, PTX_U32, as_unsigned(b, scales[i])));
    bld_call(b, "hw_microscale_product", PTX_NO_TYPE,
             BLD_VALUES(operands, bld_imm(b, PTX_U64, mode.bits)));
    take_sums(b, operands, tile);
    for (unsigned i = 0; i < 4; i++)
        tile->sum[i / 2][i % 2] = flt_canonical(b, tile->sum[i / 2][i % 2]);
}

/* ---- Floats of 8 to 32 bits ---- */

struct val matrix_narrow_sum(struct builder *b, struct val sum)
{
    struct val half = flt_narrow(b, PTX_F16, sum, MOD_RN, false);
    struct val is_minus_zero = bld_cmp_imm(b, MOD_EQ, half, flt_sign_bit(PTX_F16));
    return bld_select(b, is_minus_zero, bld_imm(b, PTX_F16, 0), half);
}

static void multiply_floats(struct builder *b, struct matrix_tile *tile, enum tile_format format)
{
    for (unsigned i = 0; i < 4; i++)
        tile->sum[i / 2][i % 2] = flt_widen(b, tile->sum[i / 2][i % 2]);
    call_routine(b, tile, format);
    for (unsigned i = 0; i < 4 && tile->half_sums; i++)
        tile->sum[i / 2][i % 2] = matrix_narrow_sum(b, tile->sum[i / 2][i % 2]);
}

/* The two bytes that a lane brings to one of the two passes. The passes take turns in pairs of
 * stored numbers, which in a sparse matrix makes whole words. */
static struct val bytes_for_pass(struct builder *b, struct val word, bool sparse, unsigned pass)
{
    word = as_unsigned(b, word);
    if (!sparse)
        return BLD_IMM(bld_shr, b, word, pass ? 16 : 0);
    word = matrix_from_quad(b, word, (unsigned[]){pass, pass, pass + 2, pass + 2});
    return bld_shr(b, word, BLD_IMM(bld_shl, b, BLD_IMM(bld_and, b, bld_lane_ids(b), 1), 4));
}

static struct val bytes_to_halves(struct builder *b, enum ptx_type type, struct val bytes)
{
    struct val halves[2];
    for (unsigned i = 0; i < 2; i++) {
        struct val byte = int_field(b, bytes, 8 * i, 8);
        if (type == PTX_E4M3) {
            struct val wide = flt_widen(b, bld_as(b, type, bld_convert(b, PTX_U8, byte)));
            halves[i] = flt_narrow(b, PTX_F16, wide, MOD_RN, false);
        } else {
            halves[i] = BLD_IMM(bld_shl, b, byte, 8);
        }
    }
    return pair_join(b, PTX_U32, halves[0], halves[1]);
}

/* An H100 makes f16s of these, multiplies in two passes, and only then adds the old sum. */
static void multiply_fp8(struct builder *b, struct matrix_tile *tile)
{
    struct matrix_tile part = *tile;
    enum ptx_type type = tile->sum[0][0].type;
    for (unsigned i = 0; i < 4; i++)
        part.sum[i / 2][i % 2] = bld_imm(b, type, 0);
    for (unsigned pass = 0; pass < 2; pass++) {
        for (unsigned i = 0; i < 2 * tile->steps; i++) {
            struct val bytes = bytes_for_pass(b, tile->a[i / 2][i % 2], tile->sparse, pass);
            part.a[i / 2][i % 2] = bytes_to_halves(b, tile->a_type, bytes);
            if (tile->sparse)
                part.present[i / 2][i % 2] = bytes_to_halves(
                    b, PTX_E5M2, bytes_for_pass(b, tile->present[i / 2][i % 2], true, pass));
        }
        for (unsigned step = 0; step < tile->steps; step++)
            part.b[step] = bytes_to_halves(b, tile->b_type,
                                           bytes_for_pass(b, tile->b[step], tile->sparse, pass));
        multiply_floats(b, &part, TILE_F16);
    }
    for (unsigned i = 0; i < 4; i++) {
        struct val *sum = &tile->sum[i / 2][i % 2];
        *sum = bld_add(b, flt_widen(b, *sum), flt_widen(b, part.sum[i / 2][i % 2]));
        *sum = tile->half_sums ? flt_narrow(b, type, *sum, MOD_RN, false) : flt_canonical(b, *sum);
    }
}

/* ---- Integers of 4 and 8 bits ---- */

/* Number `index` of each half of the word, extended to fill that half. */
static struct val extend_halves(struct builder *b, enum ptx_type type, struct val word,
                                unsigned index)
{
    unsigned bits = ptx_type_bits(type);
    struct val moved = BLD_IMM(bld_shr, b, as_unsigned(b, word), (uint64_t)index * bits);
    struct val fields = BLD_IMM(bld_and, b, moved, ((UINT64_C(1) << bits) - 1) * 0x10001);
    if (!ptx_type_is_signed(type))
        return fields;
    /* The top bit of each half is set for the subtraction, so that it borrows from no other. */
    uint64_t signs = UINT64_C(0x10001) << (bits - 1);
    struct val biased = BLD_IMM(bld_xor, b, fields, signs | 0x80008000);
    return BLD_IMM(bld_xor, b, BLD_IMM(bld_sub, b, biased, signs), 0x80008000);
}

static void multiply_integers(struct builder *b, struct matrix_tile *tile, bool saturate)
{
    unsigned per_half = 16 / ptx_type_bits(tile->a_type);
    unsigned count = tile->steps * per_half;
    struct matrix_tile part = {0};
    for (unsigned i = 0; i < 4; i++)
        part.sum[i / 2][i % 2] = saturate ? bld_imm(b, PTX_S32, 0) : tile->sum[i / 2][i % 2];
    for (unsigned i = 0; i < count; i++) {
        unsigned step = i / per_half;
        for (unsigned h = 0; h < 2; h++)
            part.a[part.steps][h] = extend_halves(b, tile->a_type, tile->a[step][h], i % per_half);
        part.b[part.steps++] = extend_halves(b, tile->b_type, tile->b[step], i % per_half);
        if (part.steps == MATRIX_MAX_STEPS || i + 1 == count) {
            call_routine(b, &part, TILE_S16);
            part.steps = 0;
        }
    }
    for (unsigned i = 0; i < 4; i++) {
        struct val *sum = &tile->sum[i / 2][i % 2];
        struct val total = part.sum[i / 2][i % 2];
        *sum = saturate ? BLD_OP(b, LANE_ADD_SAT, *sum, total) : total;
    }
}

/* ---- f64 and single bits: one operation for each register of a row ---- */

static struct val accumulate(struct builder *b, const struct ptx_insn *insn, struct val x,
                             struct val y, struct val sum)
{
    if (sum.type == PTX_F64)
        return flt_fma(b, (struct val[]){x, y, sum}, rounding_of(insn));
    struct val both = (ptx_has(insn, MOD_AND) ? bld_and : bld_xor)(b, x, y);
    return bld_add(b, sum, BLD_OP(b, LANE_POPC, both));
}

static void multiply_in_order(struct builder *b, const struct ptx_insn *insn,
                              struct matrix_tile *tile)
{
    for (unsigned k = 0; k < 4 * tile->steps; k++) {
        unsigned word = k % 4;
        for (unsigned i = 0; i < 4; i++) {
            unsigned columns[JIT_LANES];
            for (unsigned lane = 0; lane < JIT_LANES; lane++)
                columns[lane] = lane % 4 * 8 + i % 2 * 4 + word;
            struct val x =
                matrix_from_quad(b, tile->a[k / 4][i / 2], (unsigned[]){word, word, word, word});
            struct val y = matrix_gather(b, &tile->b[k / 4], 1, columns);
            tile->sum[i / 2][i % 2] = accumulate(b, insn, x, y, tile->sum[i / 2][i % 2]);
        }
    }
}

void matrix_multiply(struct builder *b, const struct ptx_insn *insn, struct matrix_tile *tile)
{
    switch (tile->a_type) {
    case PTX_F16:
        multiply_floats(b, tile, TILE_F16);
        break;
    case PTX_BF16:
        multiply_floats(b, tile, TILE_BF16);
        break;
    case PTX_TF32:
        multiply_floats(b, tile, TILE_TF32);
        break;
    case PTX_E4M3:
    case PTX_E5M2:
        multiply_fp8(b, tile);
        break;
    case PTX_F64:
    case PTX_B1:
        multiply_in_order(b, insn, tile);
        break;
    default:
        multiply_integers(b, tile, ptx_has(insn, MOD_SATFINITE));
    }
}
