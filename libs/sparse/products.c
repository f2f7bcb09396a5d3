/* The entry points of the products of sparse and dense operands. */
#include "libs/sparse/legacy.h"
#include "libs/sparse/multiply.h"
#include "libs/sparse/rules.h"

/* ---- SpMV and SpMM ---- */

/* What a routine can do with one format. Every algorithm is the same here. */
struct ability {
    unsigned algorithms; /* a bit for each; 0 if the format is not taken */
    enum use use;
    bool transposes;
};

#define BIT(n) (1U << (n))

static const struct ability vector_abilities[SLICED_ELL + 1] = {
    [COO] = {BIT(0) | BIT(1) | BIT(4), FOR_MV, true},
    [CSR] = {BIT(0) | BIT(2) | BIT(3), FOR_MV, true},
    [CSC] = {BIT(0) | BIT(2) | BIT(3), FOR_MV, true},
    [SLICED_ELL] = {BIT(0) | BIT(5), FOR_MV, true},
    [BSR] = {BIT(0) | BIT(6), FOR_MV, false},
};

static const struct ability matrix_abilities[SLICED_ELL + 1] = {
    [COO] = {BIT(0) | BIT(1) | BIT(2) | BIT(3) | BIT(5), FOR_MM, true},
    [CSR] = {BIT(0) | BIT(4) | BIT(6) | BIT(12), FOR_MM, true},
    [CSC] = {BIT(0) | BIT(4) | BIT(6), FOR_MM, true},
    [BLOCKED_ELL] = {BIT(0) | BIT(13), FOR_MM_ELL, false},
    [BSR] = {BIT(0) | BIT(14), FOR_MM_BSR, false},
};

#define OPERANDS                                                                        \
    const void *alpha, const struct sparse *a, const struct dense *x, const void *beta, \
        const struct dense *y, enum number_type compute, unsigned algorithm
#define MV_PARAMETERS const struct sparse_handle *handle, int op_a, OPERANDS
#define MM_PARAMETERS const struct sparse_handle *handle, int op_a, int op_x, OPERANDS
#define MV_ARGUMENTS vector_abilities, handle, op_a, OP_N, alpha, a, x, beta, y, compute, algorithm
#define MM_ARGUMENTS matrix_abilities, handle, op_a, op_x, alpha, a, x, beta, y, compute, algorithm

static int describe(const char *name, const struct ability *abilities, MM_PARAMETERS,
                    struct sparse_call *call)
{
    REQUIRE(handle && alpha && a && x && beta && y);
    REQUIRE(is_operation_on(op_a, a->type) && is_operation_on(op_x, x->type));
    unsigned known = 0;
    for (int format = 0; format <= SLICED_ELL; format++)
        known |= abilities[format].algorithms;
    REQUIRE(is_among(algorithm, known));
    const struct ability *ability = &abilities[a->format];
    SUPPORT(ability->algorithms);
    REQUIRE(is_among(algorithm, ability->algorithms));
    SUPPORT(op_a == OP_N || ability->transposes);
    SUPPORT(!a->blocks_by_column || ability->use == FOR_MV);
    TRY(sparse_check_types(name, ability->use, a->type, x->type, y->type, compute));
    *call = (struct sparse_call){
        .run = sparse_run_product,
        .a = sparse_apply(op_a, a),
        .x = dense_apply(op_x, x),
        .y = *y,
        .alpha = sparse_scalar(handle, alpha, compute),
        .beta = sparse_scalar(handle, beta, compute),
        .compute = compute,
    };
    REQUIRE(call->a.rows == y->rows && call->a.columns == call->x.rows);
    REQUIRE(call->x.columns == y->columns);
    REQUIRE(a->batch_count == y->batch_count && x->batch_count == y->batch_count);
    return SPARSE_SUCCESS;
}

BUFFER_SIZE(SpMV_bufferSize, describe, MV_PARAMETERS, MV_ARGUMENTS)
PREPROCESS(SpMV_preprocess, describe, MV_PARAMETERS, MV_ARGUMENTS)
SUBMIT(SpMV, describe, MV_PARAMETERS, MV_ARGUMENTS)
BUFFER_SIZE(SpMM_bufferSize, describe, MM_PARAMETERS, MM_ARGUMENTS)
PREPROCESS(SpMM_preprocess, describe, MM_PARAMETERS, MM_ARGUMENTS)
SUBMIT(SpMM, describe, MM_PARAMETERS, MM_ARGUMENTS)

/* ---- The legacy routines ---- */

static int bsrmm(struct legacy *in)
{
    const char *name = in->name;
    REQUIRE(in->op_a == OP_N && in->op_x != OP_C && in->a.height > 1);
    if (!in->m || !in->n || !in->k)
        return SPARSE_SUCCESS;
    in->call.a = legacy_matrix(in, &in->a, in->m, in->k);
    TRY(legacy_dense(in, in->op_x, in->x, in->call.a.columns, in->x_step, &in->call.x));
    TRY(legacy_dense(in, OP_N, in->y, in->call.a.rows, in->y_step, &in->call.y));
    return legacy_submit(in, sparse_run_product);
}

/* The sparse vector is a row, which multiplies the transposed matrix. */
static int gemvi(struct legacy *in)
{
    const char *name = in->name;
    REQUIRE(in->x_step >= in->m && in->op_a != OP_C);
    struct dense matrix = {in->x, in->type, in->m, in->n, .step = in->x_step};
    in->call.x = dense_apply(in->op_a == OP_N ? OP_T : OP_N, &matrix);
    in->call.y = (struct dense){in->y, in->type, 1, in->call.x.columns, .step = 1};
    in->call.a = legacy_matrix(in, &in->a, 1, in->call.x.rows);
    in->call.a.format = VECTOR;
    return legacy_submit(in, sparse_run_product);
}

/* clang-format off */
TYPED(bsrmv, bsrmm, DIRECTION, OP_A, M, K, NNZ(a), ALPHA, MATRIX(a), BLOCK(a), X, BETA, Y)
TYPED(bsrmm, bsrmm, DIRECTION, OP_A, OP_X, M, N, K, NNZ(a), ALPHA, MATRIX(a), BLOCK(a), X, X_STEP,
      BETA, Y, Y_STEP)
TYPED(gemvi, gemvi, OP_A, M, N, ALPHA, X, X_STEP, NNZ(a), VALUES(a), INDICES(a), BETA, Y, BASE)
TYPED(gemvi_bufferSize, legacy_answer_int, OP_A, M, N, NNZ(a), SIZE)
/* clang-format on */
