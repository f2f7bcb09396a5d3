/* Conversions from the call's A to a C with other blocks. CSR is the case of one element to a
 * block. A routine with no type is the first step, which gives only the offsets and their total. */
#include "libs/sparse/legacy.h"

#include <string.h>

/* Copies each element into its block. `owners` has an entry for each element, in the blocks' order,
 * whose row is the number of the block and whose place is the element's in the list. */
static bool write_values(const struct sparse_call *call, const struct pattern *elements,
                         const struct pattern *owners, int64_t block_count)
{
    const struct sparse *a = &call->a;
    struct sparse c = call->c;
    c.count = block_count;
    if (!pattern_may_access_values(&call->op, elements, a, READS) ||
        !sparse_may_access_values(&call->op, &c, WRITES))
        return false;
    size_t size = number_size(a->type);
    if (block_count)
        memset(c.values, 0, sparse_value_count(&c) * size);
    FOREACH_ENTRY (owner, owners) {
        const struct entry *element = &elements->entries[owner->place];
        int64_t place = owner->row * c.block_height * c.block_width +
                        sparse_place_in_block(&c, element->row % c.block_height,
                                              element->column % c.block_width);
        memmove((char *)c.values + place * size, (char *)a->values + element->place * size, size);
    }
    return true;
}

static bool find_blocks(const struct sparse *c, const struct pattern *elements,
                        struct pattern *owners, struct pattern *blocks)
{
    int64_t rows = sparse_line_count(c), columns = sparse_line_length(c);
    if (!pattern_create(owners, rows, columns, elements->count) ||
        !pattern_create(blocks, rows, columns, elements->count))
        return false;
    FOREACH_ENTRY (element, elements) {
        pattern_add(owners, element->row / c->block_height, element->column / c->block_width,
                    element - elements->entries);
    }
    if (!pattern_sort(owners))
        return false;
    const struct entry *last = NULL;
    FOREACH_ENTRY (owner, owners) {
        if (!last || last->row != owner->row || last->column != owner->column)
            pattern_add(blocks, owner->row, owner->column, 0);
        last = &blocks->entries[blocks->count - 1];
        owner->row = blocks->count - 1;
    }
    return pattern_group(blocks);
}

static bool run(struct sparse_call *call)
{
    const struct lib_op *op = &call->op;
    bool has_values = call->a.type != NO_TYPE;
    struct pattern elements = {0}, owners = {0}, blocks = {0};
    bool done = sparse_settle_count(op, &call->a) &&
                (!has_values || sparse_may_access_values(op, &call->a, EXISTS)) &&
                pattern_list(op, &call->a, &elements) &&
                find_blocks(&call->c, &elements, &owners, &blocks) &&
                pattern_write_offsets(op, &blocks, &call->c) && legacy_give_total(call, &blocks) &&
                (!has_values || (pattern_write_indices(op, &blocks, &call->c) &&
                                 write_values(call, &elements, &owners, blocks.count)));
    pattern_free(&elements);
    pattern_free(&owners);
    pattern_free(&blocks);
    return done;
}

/* The last blocks are padded with zeros. */
static int reblock(struct legacy *in)
{
    const struct sparse *a = &in->call.a;
    int64_t height = in->c.height, width = in->c.width ?: height;
    in->call.a = legacy_matrix(in, &in->a, in->m, in->n);
    const char *name = in->name;
    int64_t rows = (a->rows + height - 1) / height, columns = (a->columns + width - 1) / width;
    REQUIRE(rows <= INT32_MAX && columns <= INT32_MAX);
    in->call.c = legacy_matrix(in, &in->c, rows, columns);
    if (!in->m || !in->n)
        in->call.a.count = 0;
    return in->m || in->c.offsets ? legacy_submit(in, run) : SPARSE_SUCCESS;
}

/* clang-format off */
#define SOURCE DIRECTION, M, N
UNTYPED(Xcsr2bsrNnz, reblock, DIRECTION, ARGUMENT(m, POSITIVE), ARGUMENT(n, POSITIVE), DESCR(a),
        PATTERN(a), BLOCK(c), DESCR(c), OFFSETS(c), RESULT)
TYPED(csr2bsr, reblock, SOURCE, MATRIX(a), BLOCK(c), MATRIX(c))
TYPED(bsr2csr, reblock, SOURCE, MATRIX(a), BLOCK(a), MATRIX(c))
TYPED(gebsr2csr, reblock, SOURCE, MATRIX(a), BLOCKS(a), MATRIX(c))

TYPED(csr2gebsr_bufferSize, legacy_answer_int, SOURCE, MATRIX(a), BLOCKS(c), SIZE)
UNTYPED(Xcsr2gebsrNnz, reblock, SOURCE, DESCR(a), PATTERN(a), DESCR(c), OFFSETS(c), BLOCKS(c), RESULT)
TYPED(csr2gebsr, reblock, SOURCE, MATRIX(a), MATRIX(c), BLOCKS(c))

TYPED(gebsr2gebsr_bufferSize, legacy_answer_int, SOURCE, NNZ(a), MATRIX(a), BLOCKS(a), BLOCKS(c), SIZE)
UNTYPED(Xgebsr2gebsrNnz, reblock, SOURCE, NNZ(a), DESCR(a), PATTERN(a), BLOCKS(a), DESCR(c),
        OFFSETS(c), BLOCKS(c), RESULT)
TYPED(gebsr2gebsr, reblock, SOURCE, NNZ(a), MATRIX(a), BLOCKS(a), MATRIX(c), BLOCKS(c))
/* clang-format on */
