#include "case.h"

#include <stdbool.h>
#include <string.h>

enum { LINES = 60000, MOST_FIELDS = 15, LONGEST_FIELD = 24 };
enum state { FIELD_START, NUMBER, TEXT, QUOTED, QUOTE_SEEN };

static char *write_some(char *at, const char *alphabet, int most)
{
    for (int count = 1 + random_bits() % most; count > 0; count--)
        *at++ = alphabet[random_bits() % strlen(alphabet)];
    return at;
}

static char *write_field(char *at)
{
    unsigned kind = random_bits() % 8;
    if (kind < 4)
        return write_some(at, "0123456789", 6);
    if (kind < 6)
        return write_some(at, "etaoinshrdlu42", 12);
    if (kind == 6) {
        *at++ = '"';
        at = write_some(at, "etaoin shrdlu,", 20);
        *at++ = '"';
    }
    return at;
}

void describe(struct bench_case *c)
{
    static char text[LINES * MOST_FIELDS * LONGEST_FIELD];
    static int starts[LINES + 1];
    char *at = text;
    for (int line = 0; line < LINES; line++) {
        for (int fields = 4 + random_bits() % (MOST_FIELDS - 3); fields > 0; fields--) {
            at = write_field(at);
            *at++ = fields > 1 ? ',' : '\n';
        }
        starts[line + 1] = at - text;
    }
    cover_1d(c, LINES, 128);
    memcpy(add_input(c, at - text), text, at - text);
    memcpy(add_input(c, sizeof starts), starts, sizeof starts);
    add_int_output(c, LINES, 0);
    add_int_output(c, LINES, 0);
    add_int(c, LINES);
}

void openmp_port(const union value *arg)
{
    const char *text = arg[0].p;
    const int *starts = arg[1].p;
    int *fields = arg[2].p, *sums = arg[3].p, lines = arg[4].i;
#pragma omp parallel for
    for (int line = 0; line < lines; line++) {
        enum state state = FIELD_START;
        int count = 0, sum = 0, value = 0;
        for (int i = starts[line]; i < starts[line + 1]; i++) {
            char c = text[i];
            bool digit = c >= '0' && c <= '9';
            if (state == QUOTED) {
                state = c == '"' ? QUOTE_SEEN : QUOTED;
            } else if (c == ',' || c == '\n') {
                sum += state == NUMBER ? value : 0;
                count++;
                value = 0;
                state = FIELD_START;
            } else if (digit && (state == FIELD_START || state == NUMBER)) {
                value = value * 10 + (c - '0');
                state = NUMBER;
            } else {
                state = c == '"' && (state == FIELD_START || state == QUOTE_SEEN) ? QUOTED : TEXT;
            }
        }
        fields[line] = count;
        sums[line] = sum;
    }
}
