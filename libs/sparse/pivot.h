/* What the legacy solves and the incomplete factors share: an analysis, and a record of the first
 * row, or row of blocks, whose pivot is missing or 0. */
#ifndef HOSTWARP_LIBS_SPARSE_PIVOT_H
#define HOSTWARP_LIBS_SPARSE_PIVOT_H

#include "libs/sparse/legacy.h"

/* Lowers `*row` to the first row of elements whose diagonal block is not stored. */
bool pivot_find_missing(const struct lib_op *op, const struct sparse *a, int64_t *row);
/* Takes a row of the elements of the call's A, or NO_PIVOT. */
void pivot_record(const struct sparse_call *call, int64_t row);

/* These are functions of rows. An analysis finds only the pivots that are missing, and none on a
 * unit diagonal if the call's option is set. */
int pivot_answer_size(struct legacy *in);
int pivot_analyse(struct legacy *in);
int pivot_ask(struct legacy *in);

#define SQUARE ARGUMENT(m, POSITIVE)
#define ENTRIES ARGUMENT(a.count, POSITIVE)
#define WITH_PIVOTS(name, Name)                        \
    PLAN_TYPE(Create##Name##Info, Destroy##Name##Info) \
    UNTYPED(X##name##_zeroPivot, pivot_ask, INFO, ARGUMENT(call.result, NOT_NULL))

#endif
