#include "case.h"

#include <string.h>

enum { WORD = 16, SIZE = 20011, KNOWN = 10000, VOCABULARY = 14000, N = 400000 };

/* The word's slot, or the empty one where it would go. */
static inline int find(const char *table, int size, const char *word)
{
    uint32_t hash = 2166136261u;
    for (const char *p = word; *p; p++)
        hash = (hash ^ *p) * 16777619u;
    for (int attempt = 1;; attempt++) {
        int slot = hash % size;
        if (!table[slot * WORD] || strcmp(&table[slot * WORD], word) == 0)
            return slot;
        hash = slot + 2 * attempt - 1;
    }
}

void describe(struct bench_case *c)
{
    static char vocabulary[VOCABULARY][WORD];
    for (int w = 0; w < VOCABULARY; w++)
        for (int k = 2 + random_bits() % 11; k >= 0; k--)
            vocabulary[w][k] = 'a' + random_bits() % 26;

    cover_1d(c, N, 256);
    char *table = memset(add_input(c, SIZE * WORD), 0, SIZE * WORD);
    for (int w = 0; w < KNOWN; w++)
        memcpy(&table[find(table, SIZE, vocabulary[w]) * WORD], vocabulary[w], WORD);
    char *words = add_input(c, N * WORD);
    for (int i = 0; i < N; i++)
        memcpy(&words[i * WORD], vocabulary[random_bits() % VOCABULARY], WORD);
    add_int_output(c, N, 0);
    add_int(c, SIZE);
    add_int(c, N);
}

void openmp_port(const union value *arg)
{
    const char *table = arg[0].p, *words = arg[1].p;
    int *slots = arg[2].p, size = arg[3].i, n = arg[4].i;
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int slot = find(table, size, &words[i * WORD]);
        slots[i] = table[slot * WORD] ? slot : size;
    }
}
