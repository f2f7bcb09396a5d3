/* `wgmma`. Each warp works out its own rows, and is done by the time the instruction ends. */
#include "jit/routines/warpgroup.h"
#include "jit/lower/ops/matrix.h"

enum { REGISTER_BYTES = JIT_LANES * sizeof(uint32_t), MOST_SUMS = WARPGROUP_MOST_COLUMNS / 2 };

#define FIELD(name) offsetof(struct warpgroup_operands, name)

/* The sources, which start with the old sums. */
struct parts {
    unsigned a_count;
    const struct val *a, *b, *metadata, *keeps_sums;
};

static struct parts parts_of(const struct operands *o)
{
    const struct ptx_operand *a = &o->insn->operands[1];
    struct parts parts = {.a_count = ptx_item_count(a), .a = o->src + o->dst_count};
    parts.b = parts.a + parts.a_count;
    parts.metadata = ptx_has(o->insn, MOD_SP) ? parts.b + 1 : NULL;
    parts.keeps_sums = parts.b + (parts.metadata ? 3 : 1);
    return parts;
}

/* After the predicate come the two signs and then the transpositions, as far as the type has them.
 */
static union warpgroup_mode mode_of(const struct builder *b, const struct ptx_insn *insn,
                                    unsigned sums, bool a_in_registers)
{
    bool sparse = ptx_has(insn, MOD_SP);
    const struct ptx_operand *literals = insn->operands + (sparse ? 6 : 4);
    ptrdiff_t count = insn->operands + insn->operand_count - literals;
    union warpgroup_mode mode = {.bits = 0};
    mode.a_type = insn->types[1];
    mode.b_type = insn->types[2];
    mode.tile_count = (uint8_t)(sums / 4);
    mode.selector = sparse ? (uint8_t)insn->operands[4].bits : 0;
    mode.a_in_registers = a_in_registers;
    mode.sparse = sparse;
    mode.half_sums = insn->types[0] == PTX_F16;
    mode.saturates = ptx_has(insn, MOD_SATFINITE);
    mode.negates = count >= 2 && (literals[0].bits == 1) != (literals[1].bits == 1);
    mode.transposes_a = count == 4 && literals[2].bits;
    mode.transposes_b = count >= 3 && literals[count - 1].bits;
    mode.shows_reads = b->spec->hooks & JIT_HOOK_USES;
    mode.may_be_late = jit_delays_work(b->spec);
    return mode;
}

static void put_sums(struct builder *b, struct val operands, const struct val *registers,
                     unsigned count, bool are_halves)
{
    for (size_t i = 0; i < count; i++) {
        struct val sum = registers[i >> are_halves];
        if (are_halves)
            sum = flt_widen(b, pair_part(b, bld_as(b, PTX_F16X2, sum), i % 2));
        bld_write(b, operands, FIELD(sums) + i * REGISTER_BYTES, sum);
    }
}

static void take_sums(struct builder *b, const struct operands *o, struct val operands,
                      bool are_halves)
{
    for (size_t i = 0; i < o->dst_count; i++) {
        struct val sums[2];
        for (size_t k = 0; k <= are_halves; k++)
            sums[k] =
                bld_read_lanes(b, operands, FIELD(sums) + ((i << are_halves) + k) * REGISTER_BYTES,
                               o->insn->types[0] == PTX_S32 ? PTX_S32 : PTX_F32);
        o->dst[i] = are_halves ? pair_join(b, PTX_B32, matrix_narrow_sum(b, sums[0]),
                                           matrix_narrow_sum(b, sums[1]))
                               : sums[0];
    }
}

void lower_wgmma(struct builder *b, const struct operands *o)
{
    struct parts parts = parts_of(o);
    bool are_halves = o->insn->types[0] == PTX_F16;
    unsigned sums = o->dst_count << are_halves;
    union warpgroup_mode mode = mode_of(b, o->insn, sums, parts.a_count > 1);

    struct val registers[MOST_SUMS + 4 + 1];
    unsigned count = o->dst_count + (mode.a_in_registers ? parts.a_count : 0);
    for (unsigned i = 0; i < count; i++)
        registers[i] = o->src[i];
    if (parts.metadata)
        registers[count] = *parts.metadata;
    bld_meet(b, bld_imm(b, PTX_U32, UINT32_MAX), registers, count + mode.sparse);

    struct val operands = bld_scratch(b, SCRATCH_TILE, FIELD(sums) + (size_t)sums * REGISTER_BYTES);
    put_sums(b, operands, registers, sums, are_halves);
    for (size_t i = o->dst_count; i < count; i++)
        bld_write(b, operands, FIELD(a) + (i - o->dst_count) * REGISTER_BYTES, registers[i]);
    if (!mode.a_in_registers)
        bld_write(b, operands, FIELD(a_descriptor), bld_first_active(b, *parts.a));
    if (parts.metadata)
        bld_write(b, operands, FIELD(metadata), registers[count]);
    bld_write(b, operands, FIELD(b_descriptor), bld_first_active(b, *parts.b));
    bld_write(b, operands, FIELD(keeps_sums),
              bld_convert(b, PTX_U32, bld_first_active(b, *parts.keeps_sums)));
    bld_write(b, operands, FIELD(mode), bld_imm(b, PTX_U64, mode.bits));
    bld_call_active(b, "hw_warpgroup_product",
                    BLD_VALUES(operands, bld_routine(b, "hw_tile_product")));
    take_sums(b, o, operands, are_halves);
}
