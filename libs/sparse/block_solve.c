/* bsrsv2 and bsrsm2. Unlike SpSV, they read the matrix at each solve. The triangle is that of the
 * elements, so it cuts through the diagonal blocks. */
#include "libs/sparse/pivot.h"
#include "libs/sparse/triangle.h"

static bool run(struct sparse_call *call)
{
    const struct lib_op *op = &call->op;
    const struct sparse *a = &call->a;
    struct kept triangle = {0};
    int64_t pivot = NO_PIVOT;
    bool done = triangle_list(op, a, &triangle) && triangle_load(op, a, &triangle) &&
                pivot_find_missing(op, a, &pivot) && triangle_solve(call, &triangle);
    for (int64_t i = 0; done && triangle.numbers && i < a->rows && i < pivot; i++) {
        if (number_load(a->type, triangle.numbers, i) == 0)
            pivot = i;
    }
    pivot_record(call, pivot);
    kept_free(&triangle);
    return done;
}

static int analyse(struct legacy *in)
{
    in->call.option = true;
    return pivot_analyse(in);
}

static int solve(struct legacy *in)
{
    const char *name = in->name;
    REQUIRE(in->n > 0 && in->op_x != OP_C && in->call.plan->stage == ANALYSED);
    struct sparse a = legacy_matrix(in, &in->a, in->m, in->m);
    in->call.a = sparse_apply(in->op_a, &a);
    TRY(legacy_dense(in, in->op_x, in->x, a.rows, in->x_step, &in->call.x));
    TRY(legacy_dense(in, in->op_x, in->y, a.rows, in->y_step, &in->call.y));
    return legacy_submit(in, run);
}

/* clang-format off */
#define FOR_VECTOR DIRECTION, OP_A, SQUARE, ENTRIES
#define FOR_MATRIX DIRECTION, OP_A, OP_X, SQUARE, N, ENTRIES
#define TRIANGLE MATRIX(a), BLOCK(a), INFO

WITH_PIVOTS(bsrsv2, Bsrsv2)
TYPED(bsrsv2_bufferSize, pivot_answer_size, FOR_VECTOR, TRIANGLE, SIZE)
TYPED(bsrsv2_analysis, analyse, FOR_VECTOR, TRIANGLE, POLICY, BUFFER)
TYPED(bsrsv2_solve, solve, FOR_VECTOR, ALPHA, TRIANGLE, X, Y, POLICY, BUFFER)

WITH_PIVOTS(bsrsm2, Bsrsm2)
TYPED(bsrsm2_bufferSize, pivot_answer_size, FOR_MATRIX, TRIANGLE, SIZE)
TYPED(bsrsm2_analysis, analyse, FOR_MATRIX, TRIANGLE, POLICY, BUFFER)
TYPED(bsrsm2_solve, solve, FOR_MATRIX, ALPHA, TRIANGLE, X, X_STEP, Y, Y_STEP, POLICY, BUFFER)
/* clang-format on */
