#include "libs/solver/lapack.h"

#include "libs/common/lib_op.h"

#include <limits.h>
#include <math.h>

const char lapack_marks[5];

enum { WORKSPACE_COUNT = 3 };

struct workspace {
    void *data;
    int length;
};

/* Fills in the marks, and returns whether any of them was a workspace. */
static bool spell_out(struct fortran_arguments *list, const void *const *arguments, size_t count,
                      bool is_complex, const struct workspace *spaces, const int *info)
{
    const void **next = list->items;
    bool has_workspace = false;
    for (size_t i = 0; i < count; i++) {
        uintptr_t mark = (uintptr_t)arguments[i] - (uintptr_t)lapack_marks;
        if (arguments[i] == LAPACK_NOTHING || (arguments[i] == LAPACK_REAL_WORK && !is_complex))
            continue;
        if (mark < WORKSPACE_COUNT) {
            *next++ = spaces[mark].data;
            *next++ = &spaces[mark].length;
            has_workspace = true;
        } else {
            *next++ = arguments[i] == LAPACK_INFO ? info : arguments[i];
        }
    }
    return has_workspace;
}

int lapack_call(struct arena *scratch, struct fortran_routine *routine, enum number_type type,
                const void *const *arguments, size_t count)
{
    void *function = openblas_find(routine, type);
    if (!function) {
        lib_op_fail(FAULT_OUT_OF_MEMORY);
        scratch_abandon(scratch);
    }
    const enum number_type types[WORKSPACE_COUNT] = {type, number_real_type(type), R_32I};
    union number answers[WORKSPACE_COUNT] = {0};
    struct workspace spaces[] = {{&answers[0], -1}, {&answers[1], -1}, {&answers[2], -1}};
    struct fortran_arguments list = {0};
    int info = 0;
    if (spell_out(&list, arguments, count, number_is_complex(type), spaces, &info)) {
        openblas_call(function, &list);
        for (int i = 0; i < WORKSPACE_COUNT; i++) {
            /* A float may have rounded the length down. A negative one has overflowed. */
            double length = ceil(creal(number_load(types[i], &answers[i], 0)) * (1 + 0x1p-22));
            if (length < 0 || length >= INT_MAX)
                scratch_abandon(scratch);
            spaces[i].length = (int)length + 1;
            spaces[i].data = scratch_matrix(scratch, types[i], spaces[i].length, 1).data;
        }
        spell_out(&list, arguments, count, number_is_complex(type), spaces, &info);
    }
    openblas_call(function, &list);
    return info;
}

bool lapack_is_present(void)
{
    static struct fortran_routine sample = {.pattern = "?geqrf"};
    return openblas_find(&sample, R_64F);
}

static union number number_of(enum number_type type, double value)
{
    union number number;
    number_store(type, &number, 0, value);
    return number;
}

void lapack_multiply(struct arena *scratch, double alpha, const char *operation,
                     const struct matrix *a, const struct matrix *b, double beta,
                     const struct matrix *c)
{
    union number factors[] = {number_of(c->type, alpha), number_of(c->type, beta)};
    LAPACK(scratch, c->type, "gemm", operation, "N", ROWS(*c), COLUMNS(*c), ROWS(*b), &factors[0],
           STORAGE(*a), STORAGE(*b), &factors[1], STORAGE(*c));
}

void lapack_solve_triangular(struct arena *scratch, const char *form, const struct matrix *a,
                             const struct matrix *b)
{
    union number one = number_of(b->type, 1);
    LAPACK(scratch, b->type, "trsm", "L", form, form + 1, form + 2, ROWS(*b), COLUMNS(*b), &one,
           STORAGE(*a), STORAGE(*b));
}
