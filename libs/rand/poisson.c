/* Poisson values. The method depends on the mean and on the generator, as it does in cuRAND. */
#include "libs/rand/generator.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum poisson_method poisson_method_for(const struct generator *generator, double mean)
{
    const struct engine *engine = generator->engine;
    if (generator->is_64_bit)
        return mean < 2000 ? POISSON_INVERSION : POISSON_NORMAL;
    if (engine && (!engine->fill_twister || engine == &engine_mt19937))
        return mean < 2000 ? POISSON_HISTOGRAM : POISSON_NORMAL;
    if (mean < (engine ? 32 : 10))
        return POISSON_HISTOGRAM;
    return mean <= 8000 ? POISSON_INVERSION : POISSON_NORMAL;
}

/* One for each value whose probability a double can hold. */
struct column {
    double mass;
    unsigned alias; /* the column that makes up what this one lacks */
    bool is_full;
};

struct table {
    unsigned least, count;
    struct column *columns;
};

static double probability(double mean, unsigned k)
{
    return exp(k * log(mean) - mean - lgamma_r(k + 1, &(int){0}));
}

static struct table make_table(double mean)
{
    unsigned least = (unsigned)mean, end = least + 1;
    while (least && probability(mean, least - 1) > 0)
        least--;
    while (probability(mean, end) > 0)
        end++;
    struct table table = {least, end - least, calloc(end - least, sizeof(struct column))};
    for (unsigned i = 0; table.columns && i < table.count; i++)
        table.columns[i] = (struct column){.mass = probability(mean, least + i), .alias = i};
    return table;
}

/* The square histogram of Marsaglia, Tsang and Wang: each column that is below the average is
 * filled up from one that is above. The order decides the values, and this one gives cuRAND's:
 * sweeps from left to right, each taking from the rightmost column that can give. */
static void square_histogram(const struct table *table)
{
    struct column *columns = table->columns;
    double average = 1.0 / table->count;
    unsigned donor = table->count - 1;
    for (bool filled = true; filled;) {
        filled = false;
        for (unsigned i = 0; i < table->count; i++) {
            if (columns[i].is_full || columns[i].mass >= average)
                continue;
            while (donor && columns[donor].mass <= average)
                donor--;
            if (columns[donor].mass <= average)
                return;
            columns[donor].mass -= average - columns[i].mass;
            columns[i].alias = donor;
            columns[i].is_full = filled = true;
        }
    }
}

static unsigned pick_from_histogram(const struct table *table, double place)
{
    unsigned i = (unsigned)fmin(place * table->count, table->count - 1);
    const struct column *column = &table->columns[i];
    return place < (double)i / table->count + column->mass ? i : column->alias;
}

static void accumulate(const struct table *table)
{
    for (unsigned i = 1; i < table->count; i++)
        table->columns[i].mass += table->columns[i - 1].mass;
}

static unsigned pick_quantile(const struct table *table, double place)
{
    unsigned low = 0, high = table->count - 1;
    /* Rounding leaves the total a little off 1, and the last values are far too rare to pick. */
    place = fmin(place, 1 - 0x1p-33) * table->columns[high].mass;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (table->columns[middle].mass < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct picking {
    const struct fill *fill;
    struct table table;
    bool inverts;
};

static bool pick_piece(const void *data, size_t piece)
{
    const struct picking *picking = data;
    const struct fill *fill = picking->fill;
    const struct table *table = &picking->table;
    uint32_t *values = fill->output;
    for (size_t i = piece * FILL_PIECE; i < MIN((piece + 1) * FILL_PIECE, fill->count); i++) {
        double place = values[i] * 0x1p-32 + (fill->generator.is_64_bit ? 0x1p-54 : 0x1p-32);
        values[i] = table->least + (picking->inverts ? pick_quantile(table, place)
                                                     : pick_from_histogram(table, place));
    }
    return true;
}

bool poisson_from_bits(const struct fill *fill)
{
    struct picking picking = {fill, make_table(fill->mean),
                              poisson_method_for(&fill->generator, fill->mean) ==
                                  POISSON_INVERSION};
    if (!picking.table.columns)
        return false;
    if (picking.inverts)
        accumulate(&picking.table);
    else
        square_histogram(&picking.table);
    bool done = lib_op_share(howmany(fill->count, FILL_PIECE), pick_piece, &picking);
    free(picking.table.columns);
    return done;
}
