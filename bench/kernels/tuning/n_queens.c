#include "case.h"

#include <stdbool.h>

enum { MAX_N = 16, N = 10, FIXED = 4, PLACEMENTS = N * N * N * N };

void describe(struct bench_case *c)
{
    cover_1d(c, PLACEMENTS, 128);
    add_int_output(c, PLACEMENTS, 0);
    add_int(c, N);
    add_int(c, FIXED);
    add_int(c, PLACEMENTS);
}

static inline bool is_safe(const signed char *board, int row, int column)
{
    for (int i = 0; i < row; i++) {
        int apart = board[i] - column;
        if (apart == 0 || apart == row - i || apart == i - row)
            return false;
    }
    return true;
}

static int count_solutions(int code, int n, int fixed)
{
    signed char board[MAX_N];
    for (int row = 0; row < fixed; row++, code /= n) {
        board[row] = code % n;
        if (!is_safe(board, row, board[row]))
            return 0;
    }
    int count = 0, row = fixed;
    board[row] = -1;
    while (row >= fixed) {
        int column = ++board[row];
        if (column == n)
            row--;
        else if (!is_safe(board, row, column))
            continue;
        else if (row == n - 1)
            count++;
        else
            board[++row] = -1;
    }
    return count;
}

void openmp_port(const union value *arg)
{
    int *solutions = arg[0].p;
    int n = arg[1].i, fixed = arg[2].i, placements = arg[3].i;
#pragma omp parallel for schedule(dynamic, 64)
    for (int id = 0; id < placements; id++)
        solutions[id] = count_solutions(id, n, fixed);
}
