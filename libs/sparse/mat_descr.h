/* What a cusparseMatDescr_t points at. cuSOLVER's sparse routines take one too. */
#ifndef HOSTWARP_LIBS_SPARSE_MAT_DESCR_H
#define HOSTWARP_LIBS_SPARSE_MAT_DESCR_H

enum { MATRIX_GENERAL, MATRIX_SYMMETRIC, MATRIX_HERMITIAN, MATRIX_TRIANGULAR };
enum { MATRIX_FILL_LOWER, MATRIX_FILL_UPPER };
enum { MATRIX_NON_UNIT, MATRIX_UNIT };

struct mat_descr {
    int type, fill, diagonal;
    int base; /* the number of the first row or column: 0 or 1 */
};

#endif
