/* Texture and surface instructions. Their routines take operands in the order that
 * union jit_texture_access describes. */
#include "jit/routines/texture.h"
#include "base/debug.h"
#include "jit/lower/builder.h"

enum { MAX_INPUTS = 1 + 4 + 2 * 3 + 3 };

struct texture_call {
    union jit_texture_access access;
    const struct operands *o;
    unsigned operand, source; /* the next of the instruction's, and where its items start */
    struct val in[MAX_INPUTS];
    unsigned count;
};

/* Passes on the first `wanted` items of the next operand. The rest are padding. */
static void take(struct builder *b, struct texture_call *call, unsigned wanted)
{
    const struct ptx_operand *operand = &call->o->insn->operands[call->operand++];
    unsigned items = ptx_item_count(operand);
    if (items < wanted)
        bld_fault_if(b, bld_imm(b, PTX_PRED, 1), JIT_FAULT_ILLEGAL_INSTRUCTION,
                     bld_imm(b, PTX_U64, 0));
    for (unsigned i = 0; i < wanted; i++) {
        struct val item = call->o->src[call->source + (i < items ? i : 0)];
        /* A literal coordinate has no type of its own, so it arrives as a double. */
        call->in[call->count++] = item.type == PTX_F64 ? bld_convert(b, PTX_F32, item) : item;
    }
    call->source += items;
}

static struct texture_call take_coordinates(struct builder *b, const struct operands *o)
{
    const struct ptx_insn *insn = o->insn;
    struct texture_call call = {.o = o, .operand = insn->result_count};
    call.access.cubemap = ptx_has(insn, MOD_CUBE) || ptx_has(insn, MOD_ACUBE);
    call.access.layered =
        ptx_has(insn, MOD_A1D) || ptx_has(insn, MOD_A2D) || ptx_has(insn, MOD_ACUBE);
    call.access.axes = ptx_has(insn, MOD_1D) || ptx_has(insn, MOD_A1D)   ? 1
                       : ptx_has(insn, MOD_2D) || ptx_has(insn, MOD_A2D) ? 2
                                                                         : 3;
    take(b, &call, 1 + call.access.layered + call.access.axes);
    return call;
}

/* The place in `mods` of the one that the instruction has, or 0. */
static unsigned choice(const struct ptx_insn *insn, const enum ptx_mod *mods, unsigned count)
{
    for (unsigned i = 1; i < count; i++)
        if (ptx_has(insn, mods[i]))
            return i;
    return 0;
}
#define CHOICE(insn, ...)                             \
    choice(insn, (const enum ptx_mod[]){__VA_ARGS__}, \
           sizeof((enum ptx_mod[]){__VA_ARGS__}) / sizeof(enum ptx_mod))

static struct val zero_extend(struct builder *b, enum ptx_type type, struct val x)
{
    return bld_convert(b, type, bld_as(b, ptx_int_type(ptx_type_bits(x.type), false), x));
}

/* Calls hw_texels, or else the general `routine`. The caller sets each out[i].type. */
static void perform(struct builder *b, const struct texture_call *call, const char *routine,
                    struct val *out, unsigned out_count)
{
    enum { WORDS = JIT_LANES * sizeof(uint32_t) };
    if (!jit_is_plain_access(call->access) || bld_is_varying(call->in[0]) ||
        (b->spec->debug >> DEBUG_NO_TEXELS & 1)) {
        bld_call_warp(b, routine, call->access.mode, call->in, call->count, out, out_count);
        return;
    }
    struct val texels = bld_scratch(b, SCRATCH_IN, sizeof(struct jit_texels));
    for (size_t i = 1; i < call->count; i++)
        bld_write(b, texels, offsetof(struct jit_texels, in) + (i - 1) * WORDS,
                  bld_splat(b, zero_extend(b, PTX_U32, call->in[i])));
    struct val mode = bld_imm(b, PTX_U64, call->access.mode);
    bld_call_active(b, "hw_texels", BLD_VALUES(mode, zero_extend(b, PTX_U64, call->in[0]), texels));
    for (size_t i = 0; i < out_count; i++) {
        size_t offset = offsetof(struct jit_texels, out) + i * WORDS;
        out[i] = bld_convert(b, out[i].type, bld_read_lanes(b, texels, offset, PTX_U32));
    }
}

static void give_texel(struct builder *b, const struct operands *o, const struct val *channels)
{
    enum ptx_type type = o->insn->types[0];
    unsigned count = ptx_has(o->insn, MOD_V2) ? 2 : 4;
    for (size_t i = 0; i < count; i++) {
        if (type == PTX_F16X2)
            o->dst[i] =
                bld_or(b, channels[2 * i % 4], BLD_IMM(bld_shl, b, channels[(2 * i + 1) % 4], 16));
        else
            o->dst[i] = type == PTX_F16 ? bld_convert(b, PTX_U16, channels[i]) : channels[i];
    }
    /* No array is sparse, so every texel is resident. */
    if (o->dst_count > count)
        o->dst[count] = bld_imm(b, PTX_PRED, 1);
}

void lower_tex(struct builder *b, const struct operands *o)
{
    const struct ptx_insn *insn = o->insn;
    struct texture_call call = take_coordinates(b, o);
    call.access.op = JIT_TEX_BASE;
    call.access.halves = insn->types[0] == PTX_F16 || insn->types[0] == PTX_F16X2;
    if (insn->op == OP_TLD4) {
        call.access.op = JIT_TEX_GATHER;
        call.access.detail = CHOICE(insn, MOD_R, MOD_G, MOD_B, MOD_A);
    } else if (insn->op == OP_TEX_LEVEL) {
        call.access.op = JIT_TEX_LEVEL;
        take(b, &call, 1);
    } else if (insn->op == OP_TEX_GRAD) {
        call.access.op = JIT_TEX_GRAD;
        take(b, &call, call.access.axes);
        take(b, &call, call.access.axes);
    }
    if (insn->types[1] == PTX_S32) {
        call.access.op = JIT_TEX_FETCH;
        call.access.integer_lod = insn->op == OP_TEX_LEVEL;
    }
    call.access.offset = call.operand < insn->operand_count;
    if (call.access.offset)
        take(b, &call, call.access.axes);

    struct val channels[4];
    for (unsigned i = 0; i < 4; i++)
        channels[i].type = PTX_U32;
    perform(b, &call, "hw_texture", channels, 4);
    give_texel(b, o, channels);
}

void lower_surface(struct builder *b, const struct operands *o)
{
    const struct ptx_insn *insn = o->insn;
    struct texture_call call = take_coordinates(b, o);
    call.access.op = insn->op == OP_SULD
                         ? JIT_SURFACE_LOAD
                         : JIT_SURFACE_STORE +
                               CHOICE(insn, MOD_NONE, MOD_ADD, MOD_MIN, MOD_MAX, MOD_AND, MOD_OR);
    call.access.edge = CHOICE(insn, MOD_TRAP, MOD_CLAMP, MOD_ZERO);
    call.access.detail = 1 << CHOICE(insn, MOD_NONE, MOD_V2, MOD_V4);
    call.access.bytes = ptx_type_bits(insn->types[0]) / 8;
    call.access.is_signed = ptx_type_is_signed(insn->types[0]);
    call.access.formatted = ptx_has(insn, MOD_P);
    if (insn->op != OP_SULD)
        take(b, &call, call.access.detail);
    for (unsigned i = 0; i < o->dst_count; i++)
        o->dst[i].type = insn->types[0];
    perform(b, &call, "hw_surface", o->dst, o->dst_count);
}

void lower_txq(struct builder *b, const struct operands *o)
{
    enum jit_texture_query query = CHOICE(o->insn, MOD_WIDTH, MOD_HEIGHT, MOD_DEPTH, MOD_ARRAY_SIZE,
                                          MOD_NUM_MIPMAP_LEVELS, MOD_NUM_SAMPLES);
    struct val in[] = {o->src[0], o->insn->op == OP_TXQ_LEVEL ? o->src[o->src_count - 1]
                                                              : bld_imm(b, PTX_U32, 0)};
    o->dst[0].type = PTX_U32;
    bld_call_warp(b, "hw_texture_query", query, in, 2, o->dst, 1);
}
