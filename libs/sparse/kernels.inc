/* The loops of kernels.c for one type: VALUE, with TOTAL for long sums and TYPED for names. */

/* The most columns of a result that are computed at once. Their sums fill eight AVX registers. */
#define TILE ((int)(256 / sizeof(VALUE)))
#define FOREACH_UNROLLED(j, tile) _Pragma("GCC unroll 8") for (int j = 0; j < (tile); j++)

INLINE VALUE TYPED(rounded)(TOTAL total)
{
    return (VALUE)total; /* NOLINT(readability-redundant-casting): two of the types are narrower */
}

INLINE bool TYPED(find_term)(const struct walk *walk, int64_t k, VALUE *term)
{
    uint64_t minor = index_get(walk->minor, k) - walk->base;
    if (__builtin_expect(minor >= walk->length, false))
        return false;
    *term = ((const VALUE *)walk->values)[k] * ((const VALUE *)walk->b)[minor];
    return true;
}

/* For a vector. Four terms at a time shorten the chain of additions and take few jumps, which pays
 * for checking the indices. */
INLINE bool TYPED(sum_terms)(const struct walk *walk, int64_t k, int64_t end, VALUE *result)
{
    VALUE sum = 0, terms[4];
    for (; end - k >= 4; k += 4) {
        FOREACH_UNROLLED (j, 4) {
            if (!TYPED(find_term)(walk, k + j, &terms[j]))
                return false;
        }
        sum += (terms[0] + terms[1]) + (terms[2] + terms[3]);
    }
    FOREACH_UNROLLED (j, 3) {
        if (__builtin_expect(k + j == end, false))
            break;
        if (!TYPED(find_term)(walk, k + j, &terms[j]))
            return false;
        sum += terms[j];
    }
    *result = sum;
    return true;
}

/* Multiplies one row of the blocks from `first` to `end` by `tile` columns of B. */
INLINE bool TYPED(sum_run)(const struct walk *walk, int64_t row, int64_t first, int64_t end,
                           const VALUE *b, int tile, VALUE *restrict sums)
{
    if (tile == 1 && walk->is_vector)
        return TYPED(sum_terms)(walk, first, end, sums);
    const VALUE *values = (const VALUE *)walk->values + row * walk->down;
    FOREACH_UNROLLED (j, tile)
        sums[j] = 0;
    for (int64_t k = first; k < end; k++) {
        uint64_t minor = index_get(walk->minor, k) - walk->base;
        if (__builtin_expect(minor >= walk->length, false))
            return false;
        for (int64_t c = 0; c < walk->width; c++) {
            VALUE factor = values[k * walk->height * walk->width + c * walk->across];
            const VALUE *terms = b + (minor * walk->width + c) * walk->b_step;
            FOREACH_UNROLLED (j, tile)
                sums[j] += factor * terms[j];
        }
    }
    return true;
}

/* A GPU adds a long row as a tree, so one running total would be far less accurate. Where TOTAL is
 * no wider than VALUE, the runs grow with the row so that there are few of them too. */
INLINE bool TYPED(sum_row)(const struct walk *walk, int64_t row, int64_t first, int64_t end,
                           const VALUE *b, int tile, VALUE *restrict sums)
{
    if (__builtin_expect(end - first <= RUN, true))
        return TYPED(sum_run)(walk, row, first, end, b, tile, sums);
    int64_t run = RUN + (__builtin_types_compatible_p(VALUE, TOTAL) ? (end - first) >> 11 : 0);
    TOTAL totals[TILE];
    FOREACH_UNROLLED (j, tile)
        totals[j] = 0;
    for (; first < end; first += run) {
        if (!TYPED(sum_run)(walk, row, first, MIN(first + run, end), b, tile, sums))
            return false;
        FOREACH_UNROLLED (j, tile)
            totals[j] += sums[j];
    }
    FOREACH_UNROLLED (j, tile)
        sums[j] = TYPED(rounded)(totals[j]);
    return true;
}

INLINE void TYPED(update)(VALUE *restrict c, int64_t step, const VALUE *restrict sums, int tile,
                          VALUE alpha, VALUE beta)
{
    if (beta == 0)
        FOREACH_UNROLLED (j, tile)
            c[j * step] = alpha * sums[j];
    else
        FOREACH_UNROLLED (j, tile)
            c[j * step] = alpha * sums[j] + beta * c[j * step];
}

/* Computes `tile` columns of the result, from `column` on, for some lines. */
INLINE bool TYPED(multiply_tile)(struct walk walk, int64_t line, int64_t end_line, int64_t column,
                                 int tile, VALUE alpha, VALUE beta)
{
    for (int64_t first = 0, end = 0; line < end_line; line++) {
        if (!find_line(&walk, line, &first, &end))
            return false;
        for (int64_t row = 0; row < walk.height; row++) {
            VALUE sums[TILE];
            if (!TYPED(sum_row)(&walk, row, first, end, (const VALUE *)walk.b + column, tile, sums))
                return false;
            VALUE *c =
                (VALUE *)walk.c + (line * walk.height + row) * walk.c_down + column * walk.c_across;
            if (tile == 1 || walk.c_across == 1)
                TYPED(update)(c, 1, sums, tile, alpha, beta);
            else
                TYPED(update)(c, walk.c_across, sums, tile, alpha, beta);
        }
    }
    return true;
}

CPU_UNFUSED_WIDTHS static bool TYPED(multiply_columns)(const struct walk *walk, int64_t first,
                                                       int64_t end, int64_t columns, VALUE alpha,
                                                       VALUE beta)
{
    bool valid = true;
    int64_t j = 0;
    for (; valid && j + TILE <= columns; j += TILE)
        valid = TYPED(multiply_tile)(*walk, first, end, j, TILE, alpha, beta);
    for (; valid && j + TILE / 4 <= columns; j += TILE / 4)
        valid = TYPED(multiply_tile)(*walk, first, end, j, TILE / 4, alpha, beta);
    for (; valid && TILE > 16 && j + TILE / 16 <= columns; j += TILE / 16)
        valid = TYPED(multiply_tile)(*walk, first, end, j, TILE / 16, alpha, beta);
    for (; valid && j < columns; j++)
        valid = TYPED(multiply_tile)(*walk, first, end, j, 1, alpha, beta);
    return valid;
}

/* Goes on while the rows are short and valid, and returns the line at which it stopped. With so
 * few terms to a row, what a row itself costs decides the speed. */
INLINE int64_t TYPED(short_rows)(struct walk walk, int64_t line, int64_t end_line, VALUE alpha,
                                 VALUE beta)
{
    uint64_t first = index_get(walk.major, line) - walk.base;
    if (first > walk.count)
        return line;
    for (; line < end_line; line++) {
        uint64_t end = index_get(walk.major, line + 1) - walk.base;
        VALUE sum = 0;
        if (__builtin_expect(end > walk.count || end - first > RUN, false) ||
            !TYPED(sum_run)(&walk, 0, (int64_t)first, (int64_t)end, walk.b, 1, &sum))
            break;
        TYPED(update)((VALUE *)walk.c + line, 1, &sum, 1, alpha, beta);
        first = end;
    }
    return line;
}

/* The commonest layout: 32-bit indices from 0. */
__attribute__((noinline)) static int64_t TYPED(plain_rows)(const struct walk *given, int64_t line,
                                                           int64_t end, VALUE alpha, VALUE beta)
{
    struct walk walk = for_vector(*given, false);
    walk.base = 0;
    return beta == 0 ? TYPED(short_rows)(walk, line, end, alpha, 0)
                     : TYPED(short_rows)(walk, line, end, alpha, beta);
}

static bool TYPED(multiply)(const struct product *product, int64_t first, int64_t end)
{
    struct walk walk = walk_of(&product->a, &product->b, &product->c);
    VALUE alpha = (VALUE)product->alpha, beta = (VALUE)product->beta;
    if (product->c.columns != 1 || walk.b_step != 1 || walk.height * walk.width != 1)
        return TYPED(multiply_columns)(&walk, first, end, product->c.columns, alpha, beta);
    if (walk.minor.wide)
        return TYPED(multiply_tile)(for_vector(walk, true), first, end, 0, 1, alpha, beta);
    bool is_plain = walk.base == 0 && walk.c_down == 1;
    while (is_plain && first < end &&
           (first = TYPED(plain_rows)(&walk, first, end, alpha, beta)) < end) {
        if (!TYPED(multiply_tile)(for_vector(walk, false), first, first + 1, 0, 1, alpha, beta))
            return false;
        first++;
    }
    return TYPED(multiply_tile)(for_vector(walk, false), first, end, 0, 1, alpha, beta);
}

static bool TYPED(scatter)(const struct product *product, int64_t first, int64_t end, void *sums)
{
    const struct sparse *a = &product->a;
    struct walk walk = walk_of(a, &product->b, &product->c);
    const VALUE *values = walk.values, *b = walk.b;
    TOTAL *totals = sums;
    uint64_t rows = a->rows, columns = a->columns;
    if (a->format == COO) {
        struct indices of_rows = a->transposed ? a->minor : a->major;
        struct indices of_columns = a->transposed ? a->major : a->minor;
        for (int64_t k = first; k < end; k++) {
            uint64_t i = index_get(of_rows, k) - walk.base;
            uint64_t j = index_get(of_columns, k) - walk.base;
            if (i >= rows || j >= columns)
                return false;
            totals[i] += values[k] * b[j * walk.b_step];
        }
        return true;
    }
    for (int64_t j = first, k = 0, stop = 0; j < end; j++) {
        if (!find_line(&walk, j, &k, &stop))
            return false;
        for (VALUE factor = b[j * walk.b_step]; k < stop; k++) {
            uint64_t i = index_get(walk.minor, k) - walk.base;
            if (i >= rows)
                return false;
            totals[i] += values[k] * factor;
        }
    }
    return true;
}

static void TYPED(collect)(const struct product *product, const void *sums, int count)
{
    const struct dense *c = &product->c;
    for (int64_t i = 0; i < c->rows; i++) {
        TOTAL total = 0;
        for (int part = 0; part < count; part++)
            total += ((const TOTAL *)sums)[part * c->rows + i];
        VALUE sum = TYPED(rounded)(total), *result = (VALUE *)c->data + dense_place(c, i, 0);
        TYPED(update)(result, 1, &sum, 1, (VALUE)product->alpha, (VALUE)product->beta);
    }
}

static void TYPED(substitute)(const struct sparse *a, const void *diagonal, const struct dense *c)
{
    struct walk walk = without_blocks(walk_of(a, c, c));
    for (int64_t done = 0; done < a->rows; done++) {
        int64_t i = a->descr.fill == MATRIX_FILL_LOWER ? done : a->rows - 1 - done;
        if (c->columns == 1)
            TYPED(multiply_tile)(walk, i, i + 1, 0, 1, -1, 1);
        else
            TYPED(multiply_columns)(&walk, i, i + 1, c->columns, -1, 1);
        VALUE *row = (VALUE *)c->data + i * c->step;
        for (int64_t j = 0; diagonal && j < c->columns; j++)
            row[j] /= ((const VALUE *)diagonal)[i];
    }
}

/* Adds pairwise, and each short stretch in several lanes. */
static double complex TYPED(dot)(const void *first, const void *second, int64_t count)
{
    enum { LANES = TILE / 8 };
    const VALUE *x = first, *y = second;
    if (count > RUN * LANES)
        return TYPED(dot)(x, y, count / 2) +
               TYPED(dot)(x + count / 2, y + count / 2, count - count / 2);
    VALUE lanes[LANES] = {0}, sum = 0;
    int64_t k = 0;
    for (; k + LANES <= count; k += LANES)
        FOREACH_UNROLLED (j, LANES)
            lanes[j] += x[k + j] * y[k + j];
    for (; k < count; k++)
        sum += x[k] * y[k];
    FOREACH_UNROLLED (j, LANES)
        sum += lanes[j];
    return sum;
}

static const struct kernels TYPED(kernels) = {TYPED(multiply), TYPED(scatter), TYPED(collect),
                                              TYPED(substitute), TYPED(dot)};

#undef FOREACH_UNROLLED
#undef TILE
#undef TYPED
#undef TOTAL
#undef VALUE
