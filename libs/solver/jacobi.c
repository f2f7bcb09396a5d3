/* Makes LAPACK's vectors look like those of Jacobi's method.
 *
 * That method starts from the identity and turns it by small angles. So in a small matrix, each
 * vector tends to keep a large, positive component at the place where it began, and stays in that
 * column unless it is sorted. We take the largest components for those places. */
#include "libs/solver/dense.h"

int jacobi_check(struct dense_call *call)
{
    if (!dense_has(call, JACOBI))
        return SOLVER_SUCCESS;
    REQUIRE(call, jacobi, call->jacobi);
    call->jacobi->was_batched = dense_has(call, BATCHED);
    /* The single forms always sort. */
    call->is_unsorted = dense_has(call, BATCHED) && !call->jacobi->is_sorted;
    return SOLVER_SUCCESS;
}

/* A card's batches never report a failure. */
int jacobi_failure(const struct dense_call *call, int64_t count)
{
    return dense_has(call, BATCHED) || count == 1 ? 0 : (int)count + 1;
}

/* Gives each column a row of its own, the largest elements first. */
static void find_places(const struct matrix *square, int *places)
{
    int n = (int)square->rows;
    double weights[JACOBI_LARGEST_BATCHED][JACOBI_LARGEST_BATCHED];
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < n; i++) {
            double complex value = matrix_get(square, i, j);
            weights[j][i] = creal(value) * creal(value) + cimag(value) * cimag(value);
        }
    }
    /* The rows and columns from `done` on are still free. */
    int rows[JACOBI_LARGEST_BATCHED], columns[JACOBI_LARGEST_BATCHED];
    for (int i = 0; i < n; i++)
        rows[i] = columns[i] = i;
    for (int done = 0; done < n; done++) {
        int row = done, column = done;
        double largest = 0;
        for (int j = done; j < n; j++) {
            for (int i = done; i < n; i++) {
                if (weights[columns[j]][rows[i]] > largest) {
                    largest = weights[columns[j]][rows[i]];
                    row = i;
                    column = j;
                }
            }
        }
        places[columns[column]] = rows[row];
        rows[row] = rows[done];
        columns[column] = columns[done];
    }
}

static void move_columns(struct arena *scratch, const struct matrix *matrix, const int *places,
                         int64_t count)
{
    struct matrix used = matrix_columns(matrix, 0, count);
    struct matrix copy = scratch_copy(scratch, matrix->type, &used);
    for (int64_t j = 0; j < count; j++) {
        struct matrix to = matrix_columns(matrix, places[j], 1), from = matrix_columns(&copy, j, 1);
        matrix_copy(&to, &from);
    }
}

void jacobi_arrange(const struct dense_call *call, const struct matrix *square,
                    const struct matrix *partner)
{
    int64_t n = square->rows;
    if (n > JACOBI_LARGEST_BATCHED)
        return;
    int places[JACOBI_LARGEST_BATCHED] = {0};
    find_places(square, places);
    const struct matrix *sides[] = {square, partner};
    for (int64_t j = 0; j < n; j++) {
        double complex own = matrix_get(square, places[j], j);
        for (int side = 0; own != 0 && side < 2 && sides[side]; side++) {
            struct matrix column = matrix_columns(sides[side], j, 1);
            matrix_scale(&column, WHOLE_MATRIX, conj(own) / cabs(own));
        }
    }
    if (!call->is_unsorted)
        return;
    struct matrix values = {call->s.data, call->s.type, 1, n, 1};
    move_columns(call->scratch, &values, places, n);
    for (int side = 0; side < 2 && sides[side]; side++)
        move_columns(call->scratch, sides[side], places, n);
}
