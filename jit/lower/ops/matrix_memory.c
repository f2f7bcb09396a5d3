/* Moves blocks of matrices between memory and registers: ldmatrix, stmatrix, wmma.load, wmma.store,
 * and movmatrix. A block's lines are moved whole, and a shuffle deals their numbers to the lanes.
 */
#include "jit/lower/ops/matrix.h"

enum {
    MAX_LINES = 16,
    MAX_VECTORS = 4,
    MAX_ELEMENTS = 4 * JIT_LANES,
    MAX_REGISTERS = 8,
    LINE_ALIGNMENT = 16
};

struct block {
    enum ptx_space space;
    unsigned bits; /* of a number */
    unsigned run;  /* numbers in a lane */
    /* Whether memory holds 4 * run lines of 8 numbers, rather than the block's own 8 lines. */
    bool transposed;
    struct val lines[MAX_LINES]; /* scalar addresses */
};

static unsigned line_count(const struct block *block)
{
    return block->transposed ? 4 * block->run : 8;
}

static unsigned line_length(const struct block *block)
{
    return block->transposed ? 8 : 4 * block->run;
}

static unsigned register_count(const struct block *block)
{
    return block->bits < 32 ? 1 : block->run;
}

/* Where a lane's number is among those of all lines in memory. */
static unsigned place_in_memory(const struct block *block, unsigned lane, unsigned index)
{
    return block->transposed ? (lane % 4 * block->run + index) * 8 + lane / 4
                             : lane * block->run + index;
}

/* And among those of all registers. */
static unsigned place_in_registers(const struct block *block, unsigned lane, unsigned index)
{
    return block->bits < 32 ? lane * block->run + index : index * JIT_LANES + lane;
}

static enum ptx_type register_type(const struct block *block)
{
    return block->bits == 64 ? PTX_U64 : PTX_U32;
}

/* Memory's lines, one after another, fill as many vectors of words as this. */
static unsigned vector_count(const struct block *block)
{
    return block->run * block->bits / 32;
}

/* Deals the numbers of those vectors to the registers, or the other way round. */
static void rearrange(struct builder *b, const struct block *block, const struct val *sources,
                      bool to_memory, struct val *results)
{
    unsigned from[MAX_ELEMENTS] = {0};
    unsigned numbers = JIT_LANES * block->run;
    for (unsigned i = 0; i < numbers; i++) {
        unsigned in_memory = place_in_memory(block, i / block->run, i % block->run);
        unsigned in_registers = place_in_registers(block, i / block->run, i % block->run);
        from[to_memory ? in_memory : in_registers] = to_memory ? in_registers : in_memory;
    }
    unsigned source_count = to_memory ? register_count(block) : vector_count(block);
    unsigned count = to_memory ? vector_count(block) : register_count(block);
    for (size_t i = 0; i < count; i++)
        results[i] = bld_shuffle(b, to_memory ? PTX_U32 : register_type(block), sources,
                                 source_count, block->bits / 8, from + i * numbers / count);
}

/* ---- Lane by lane, so that the hooks see every access ---- */

static struct val lane_addresses(struct builder *b, const struct block *block, unsigned index)
{
    struct val starts[JIT_LANES];
    uint64_t offsets[JIT_LANES];
    for (unsigned lane = 0; lane < JIT_LANES; lane++) {
        unsigned place = place_in_memory(block, lane, index);
        starts[lane] = block->lines[place / line_length(block)];
        offsets[lane] = place % line_length(block) * block->bits / 8;
    }
    struct val steps = {lane_constant(b->func, LANE_I64 | LANE_VARYING, offsets), PTX_U64};
    struct val lines = bld_spread(b, starts, JIT_LANES);
    return bld_add(b, lines, bld_convert(b, lines.type, steps));
}

static void load_by_lanes(struct builder *b, const struct block *block, struct val *registers)
{
    for (unsigned i = 0; i < block->run; i++) {
        struct val x = {.type = ptx_int_type(block->bits, false)};
        bld_load(b, block->space, lane_addresses(b, block, i), &x, 1);
        x = bld_convert(b, register_type(block), x);
        if (block->bits >= 32 || i == 0)
            registers[i] = x;
        else
            *registers = bld_or(b, *registers, BLD_IMM(bld_shl, b, x, (uint64_t)i * block->bits));
    }
}

static void store_by_lanes(struct builder *b, const struct block *block,
                           const struct val *registers)
{
    for (unsigned i = 0; i < block->run; i++) {
        struct val x = as_unsigned(b, registers[i % register_count(block)]);
        x = BLD_IMM(bld_shr, b, x, i * block->bits % 32);
        x = bld_convert(b, ptx_int_type(block->bits, false), x);
        bld_store(b, block->space, lane_addresses(b, block, i), &x, 1);
    }
}

/* ---- Line by line ---- */

/* The generic addresses of the lines in one of the block's vectors. Returns their number. */
static unsigned lines_of(struct builder *b, const struct block *block, unsigned vector,
                         struct val *lines)
{
    unsigned count = line_count(block) / vector_count(block);
    for (unsigned i = 0; i < count; i++)
        lines[i] = bld_generic_address(b, block->space, block->lines[vector * count + i]);
    return count;
}

static void count_block(struct builder *b, enum jit_access_kind kind, const struct block *block)
{
    bld_count_lines(b, kind, block->space, block->lines, line_count(block),
                    block->run * block->bits / 8);
}

static void load_block(struct builder *b, const struct block *block, struct val *registers)
{
    if (b->spec->hooks & JIT_HOOK_ACCESS) {
        load_by_lanes(b, block, registers);
        return;
    }
    count_block(b, JIT_LOAD, block);
    struct val vectors[MAX_VECTORS];
    struct val lines[MAX_LINES];
    for (unsigned i = 0; i < vector_count(block); i++)
        vectors[i] = bld_load_lines(b, PTX_U32, lines, lines_of(b, block, i, lines));
    rearrange(b, block, vectors, false, registers);
}

static void store_block(struct builder *b, const struct block *block, const struct val *registers)
{
    count_block(b, JIT_STORE, block);
    struct val vectors[MAX_VECTORS];
    struct val lines[MAX_LINES];
    rearrange(b, block, registers, true, vectors);
    for (unsigned i = 0; i < vector_count(block); i++)
        bld_store_lines(b, vectors[i], lines, lines_of(b, block, i, lines));
}

/* If the lanes that `met` run in several strands, the one with the lowest lane stores for all. */
static void store_blocks(struct builder *b, const struct block *blocks, unsigned count,
                         const struct val *registers, struct val met)
{
    if (b->spec->hooks & JIT_HOOK_ACCESS) {
        for (unsigned i = 0; i < count; i++)
            store_by_lanes(b, &blocks[i], registers + i * register_count(&blocks[i]));
        return;
    }
    struct val lowest = bld_and(b, met, bld_neg(b, met));
    struct bld_branch branch =
        bld_if(b, bld_cmp_imm(b, MOD_NE, bld_and(b, lowest, b->active), 0), false);
    for (unsigned i = 0; i < count; i++)
        store_block(b, &blocks[i], registers + i * register_count(&blocks[i]));
    bld_end_if(b, branch, NULL, NULL, 0);
}

static void fault_if_misaligned(struct builder *b, enum ptx_space space, struct val address,
                                unsigned bytes)
{
    struct val misaligned = bld_cmp_imm(b, MOD_NE, BLD_IMM(bld_and, b, address, bytes - 1), 0);
    bld_fault_if(b, misaligned, JIT_FAULT_MISALIGNED, bld_generic_address(b, space, address));
}

/* ---- ldmatrix, stmatrix and movmatrix: lane 8i + g names row g of block i ---- */

static struct block block_of_halves(const struct ptx_insn *insn)
{
    return (struct block){
        .space = insn->space, .bits = 16, .run = 2, .transposed = ptx_has(insn, MOD_TRANS)};
}

static unsigned block_count(const struct ptx_insn *insn)
{
    return 1U << (modifier_among(insn, MOD_X1, MOD_X4) - MOD_X1);
}

static void place_rows(struct builder *b, const struct ptx_insn *insn, struct val addresses,
                       struct block *blocks)
{
    unsigned rows = 8 * block_count(insn);
    struct val names_a_row = bld_cmp_imm(b, MOD_LO, bld_lane_ids(b), rows);
    struct val used = bld_select(b, names_a_row, addresses, bld_imm(b, addresses.type, 0));
    fault_if_misaligned(b, insn->space, used, LINE_ALIGNMENT);
    for (unsigned row = 0; row < rows; row++) {
        if (row % 8 == 0)
            blocks[row / 8] = block_of_halves(insn);
        blocks[row / 8].lines[row % 8] = bld_extract(b, addresses, bld_imm(b, PTX_U32, row));
    }
}

void lower_ldmatrix(struct builder *b, const struct operands *o)
{
    unsigned count = block_count(o->insn);
    if (!matrix_check_sizes(b, o, 0, &count, 1))
        return;
    struct val addresses;
    struct block blocks[4] = {0};
    matrix_meet(b, o->src, 1, &addresses);
    place_rows(b, o->insn, addresses, blocks);
    for (unsigned i = 0; i < count; i++)
        load_block(b, &blocks[i], &o->dst[i]);
}

void lower_stmatrix(struct builder *b, const struct operands *o)
{
    unsigned count = block_count(o->insn);
    if (!matrix_check_sizes(b, o, 1, &count, 1))
        return;
    struct val sources[5];
    struct block blocks[4] = {0};
    struct val met = matrix_meet(b, o->src, 1 + count, sources);
    place_rows(b, o->insn, sources[0], blocks);
    store_blocks(b, blocks, count, sources + 1, met);
}

void lower_movmatrix(struct builder *b, const struct operands *o)
{
    if (!matrix_check_sizes(b, o, 0, (unsigned[]){1, 1}, 2))
        return;
    struct val x;
    matrix_meet(b, o->src, 1, &x);
    struct block block = block_of_halves(o->insn);
    rearrange(b, &block, &x, false, o->dst);
}

/* ---- wmma. Its fragments are laid out as lower_wmma's tiles need them. ---- */

enum role { ROWS, COLUMNS, SUMS };

/* One of the three matrices, as `outer` lines of `inner` numbers. */
struct fragment {
    enum role role;
    unsigned outer, inner;
    unsigned number_bits; /* numbers of under 8 bits are moved a word at a time */
    unsigned block_count;
    struct block block;
};

static struct fragment fragment_of(const struct ptx_insn *insn)
{
    struct matrix_shape shape = matrix_shape_of(insn);
    bool swapped = shape.n == 32;
    bool is_b = ptx_has(insn, MOD_B);
    unsigned bits = ptx_type_bits(insn->types[0]);
    struct fragment f = {.number_bits = bits};
    f.block = (struct block){.space = insn->space, .bits = bits < 8 ? 32 : bits};
    if (is_b || ptx_has(insn, MOD_A)) {
        f.role = is_b == swapped ? ROWS : COLUMNS;
        f.outer = is_b ? shape.n : shape.m;
        f.inner = shape.k * bits / f.block.bits;
        f.block.run = f.block.bits < 32 ? 32 / bits : 1;
        f.block.transposed = bits >= 8 && ptx_has(insn, MOD_ROW) == is_b;
    } else {
        f.role = SUMS;
        f.outer = swapped ? shape.n : shape.m;
        f.inner = swapped ? shape.m : shape.n;
        f.block.run = 2;
        f.block.transposed = ptx_has(insn, MOD_ROW) == swapped;
    }
    f.block_count = f.outer * f.inner / (JIT_LANES * f.block.run);
    return f;
}

/* `stride` is the instruction's last source, if it has one more than `required`. */
static void place_blocks(struct builder *b, const struct operands *o, const struct fragment *f,
                         unsigned required, struct block *blocks)
{
    struct val base = as_unsigned(b, bld_first_active(b, o->src[0]));
    unsigned bytes = f->block.bits / 8;
    uint64_t packed = (uint64_t)(f->block.transposed ? f->outer : f->inner) * bytes;
    struct val stride = bld_imm(b, base.type, packed);
    if (o->src_count > required) {
        stride = bld_convert(b, base.type, bld_first_active(b, o->src[required]));
        stride = BLD_IMM(bld_shr, b, BLD_IMM(bld_mul, b, stride, f->number_bits), 3);
    }
    /* The ISA asks for more, but this is what a lane's own accesses need. */
    unsigned alignment = f->block.transposed ? bytes : bytes * f->block.run;
    fault_if_misaligned(b, f->block.space, base, alignment);
    fault_if_misaligned(b, f->block.space, bld_add(b, base, stride), alignment);

    unsigned steps = f->inner / (4 * f->block.run);
    /* Rows and sums come in pairs of blocks, one above the other. */
    unsigned height = f->role == COLUMNS || f->outer == 8 ? 1 : 2;
    for (unsigned i = 0; i < f->block_count; i++) {
        unsigned outer = 8 * (i / (height * steps) * height + i % height);
        unsigned inner = i / height % steps * 4 * f->block.run;
        unsigned first = f->block.transposed ? inner : outer;
        uint64_t offset = (uint64_t)(f->block.transposed ? outer : inner) * bytes;
        blocks[i] = f->block;
        for (unsigned line = 0; line < line_count(&f->block); line++) {
            struct val start = bld_add(b, base, BLD_IMM(bld_mul, b, stride, first + line));
            blocks[i].lines[line] = BLD_IMM(bld_add, b, start, offset);
        }
    }
}

void lower_wmma_load(struct builder *b, const struct operands *o)
{
    struct fragment f = fragment_of(o->insn);
    size_t each = register_count(&f.block);
    unsigned distinct = f.block_count * each;
    unsigned count = o->insn->types[0] == PTX_F16 && f.role != SUMS ? MAX_REGISTERS : distinct;
    if (!matrix_check_sizes(b, o, 0, &count, 1))
        return;
    struct block blocks[MAX_REGISTERS] = {0};
    place_blocks(b, o, &f, 1, blocks);
    for (unsigned i = 0; i < f.block_count; i++)
        load_block(b, &blocks[i], o->dst + i * each);
    for (unsigned i = distinct; i < count; i++)
        o->dst[i] = o->dst[i - distinct];
}

void lower_wmma_store(struct builder *b, const struct operands *o)
{
    struct fragment f = fragment_of(o->insn);
    unsigned count = f.block_count * register_count(&f.block);
    if (!matrix_check_sizes(b, o, 1, &count, 1))
        return;
    struct val registers[MAX_REGISTERS];
    struct block blocks[MAX_REGISTERS] = {0};
    struct val met = matrix_meet(b, o->src + 1, count, registers);
    place_blocks(b, o, &f, 1 + count, blocks);
    store_blocks(b, blocks, f.block_count, registers, met);
}
