/* Accesses with the flag `per_lane`: one inline move for each lane, of up to 16 bytes, and for
 * several items a transposition in registers. All lanes are active. */
#include "jit/llvm/backend.h"

#include <assert.h>

enum { MOVE_BYTES = 16, MOST_COLUMNS = 4, MOST_PIECES = 8 };

struct moves {
    const struct lane_insn *insn;
    LLVMTypeRef item;
    unsigned item_bytes, columns; /* how many items fill one move */
    unsigned run_count; /* 0 if the lanes are scattered; their indices are then in memory */
    LLVMValueRef starts[LANE_MOST_RUNS], base;
};

/* Each address is made just before its use, since 32 would not fit in registers. */
static LLVMValueRef start_of(struct backend *b, const struct moves *moves, unsigned lane,
                             unsigned item)
{
    int64_t offset = (int64_t)item * moves->item_bytes;
    int64_t step = moves->insn->imm;
    if (moves->run_count) {
        unsigned length = JIT_LANES / moves->run_count;
        return llvm_offset(b, moves->starts[lane / length], step * (lane % length) + offset);
    }
    lane_type type = step ? LANE_I32 : LANE_I64;
    LLVMValueRef index = llvm_load(b, llvm_type(b, type),
                                   llvm_offset(b, b->indices, (int64_t)lane * lane_bytes(type)), 1);
    if (step)
        index = LLVMBuildMul(b->llvm, LLVMBuildSExt(b->llvm, index, llvm_type(b, LANE_I64), ""),
                             llvm_number(b, LANE_I64, step), "");
    LLVMValueRef address = LLVMBuildAdd(b->llvm, moves->base, index, "");
    return llvm_offset(b, LLVMBuildIntToPtr(b->llvm, address, llvm_pointer_type(b), ""), offset);
}

/* ---- A piece is 32 bytes: the moves of two lanes, or an item of twice `columns` lanes. ---- */

/* Transposes the low halves of the pieces, and likewise the high ones. */
static void transpose(struct backend *b, LLVMValueRef *pieces, unsigned columns)
{
    for (unsigned round = 1; round < columns; round *= 2) {
        LLVMValueRef zipped[MOST_COLUMNS];
        for (unsigned i = 0; i < columns; i++) {
            int from[2 * MOST_COLUMNS];
            for (unsigned k = 0; k < 2 * columns; k++)
                from[k] = (int)(k % 2 * 2 * columns + k / columns * columns + i % 2 * columns / 2 +
                                k % columns / 2);
            zipped[i] =
                llvm_shuffle(b, pieces[i / 2], pieces[i / 2 + columns / 2], from, 2 * columns);
        }
        for (unsigned i = 0; i < columns; i++)
            pieces[i] = zipped[i];
    }
}

static LLVMValueRef load_piece(struct backend *b, const struct moves *moves, unsigned lane,
                               unsigned first, unsigned count)
{
    LLVMTypeRef type = LLVMVectorType(moves->item, count);
    LLVMValueRef halves[2];
    int from[2 * MOST_COLUMNS];
    for (unsigned i = 0; i < 2; i++)
        halves[i] = llvm_load(b, type, start_of(b, moves, lane + i * moves->columns, first), 1);
    for (unsigned k = 0; k < 2 * moves->columns; k++)
        from[k] = k % moves->columns < count
                      ? (int)(k / moves->columns * count + k % moves->columns)
                      : -1;
    return llvm_shuffle(b, halves[0], halves[1], from, 2 * moves->columns);
}

static void load_items(struct backend *b, const struct moves *moves, unsigned first, unsigned count,
                       LLVMValueRef *items)
{
    LLVMValueRef by_item[MOST_COLUMNS][MOST_PIECES];
    unsigned width = 2 * moves->columns;
    for (unsigned lane = 0; lane < JIT_LANES; lane += width) {
        LLVMValueRef pieces[MOST_COLUMNS] = {0};
        for (unsigned i = 0; i < moves->columns; i++)
            pieces[i] = load_piece(b, moves, lane + i, first, count);
        transpose(b, pieces, moves->columns);
        for (unsigned i = 0; i < count; i++)
            by_item[i][lane / width] = pieces[i];
    }
    for (unsigned i = 0; i < count; i++)
        items[first + i] = llvm_concat(b, by_item[i], JIT_LANES / width);
}

static void store_items(struct backend *b, const struct moves *moves, unsigned first,
                        unsigned count, LLVMValueRef *items)
{
    unsigned width = 2 * moves->columns;
    for (unsigned lane = 0; lane < JIT_LANES; lane += width) {
        LLVMValueRef pieces[MOST_COLUMNS] = {0};
        for (unsigned i = 0; i < moves->columns; i++)
            pieces[i] = llvm_slice(b, items[first + (i < count ? i : count - 1)], lane, width);
        transpose(b, pieces, moves->columns);
        for (unsigned i = 0; i < width; i++)
            llvm_store(b,
                       llvm_slice(b, pieces[i % moves->columns],
                                  i / moves->columns * moves->columns, count),
                       start_of(b, moves, lane + i, first), 1);
    }
}

static void move_single_items(struct backend *b, const struct moves *moves, bool stores,
                              LLVMValueRef *item)
{
    if (!stores)
        *item = LLVMGetPoison(LLVMVectorType(moves->item, JIT_LANES));
    for (unsigned lane = 0; lane < JIT_LANES; lane++) {
        LLVMValueRef index = llvm_number(b, LANE_I32, lane);
        LLVMValueRef pointer = start_of(b, moves, lane, 0);
        if (!stores) {
            *item = LLVMBuildInsertElement(b->llvm, *item, llvm_load(b, moves->item, pointer, 1),
                                           index, "");
            continue;
        }
        LLVMValueRef x = LLVMBuildExtractElement(b->llvm, *item, index, "");
        if (moves->insn->op == LANE_SCATTER_ADD)
            x = LLVMBuildAdd(b->llvm, llvm_load(b, moves->item, pointer, 1), x, "");
        llvm_store(b, x, pointer, 1);
    }
}

static void place_lanes(struct backend *b, struct moves *moves)
{
    const struct lane_insn *insn = moves->insn;
    if (insn->op == LANE_LOAD_RUNS || insn->op == LANE_STORE_RUNS) {
        moves->run_count = lane_run_count(insn);
        for (unsigned run = 0; run < moves->run_count; run++)
            moves->starts[run] = pointer_of(b, insn->src[1 + run]);
        return;
    }
    if (!b->indices)
        b->indices = llvm_memory(b, sizeof(struct jit_lanes));
    llvm_store(b, integer_of(b, insn->src[2]), b->indices, sizeof(uint64_t));
    moves->base = integer_of(b, insn->src[1]);
}

void build_per_lane(struct backend *b, const struct lane_insn *insn, LLVMValueRef *items,
                    unsigned count)
{
    bool stores = !insn->dst_count;
    lane_type type = stores ? insn->src[insn->src_count - count]->type : insn->dst->type;
    struct moves moves = {
        .insn = insn, .item = llvm_type(b, lane_scalar(type)), .item_bytes = lane_bits(type) / 8};
    assert(moves.item_bytes > 0);
    moves.columns = MOVE_BYTES / moves.item_bytes;
    if (!lane_equals(insn->src[0], UINT32_MAX) || (count > 1 && moves.columns > MOST_COLUMNS))
        backend_fail(b, "`per_lane` needs all lanes, and several items need 32 bits each");
    place_lanes(b, &moves);
    if (count == 1) {
        move_single_items(b, &moves, stores, items);
        return;
    }
    for (unsigned first = 0; first < count; first += moves.columns) {
        unsigned some = count - first < moves.columns ? count - first : moves.columns;
        (stores ? store_items : load_items)(b, &moves, first, some, items);
    }
}
