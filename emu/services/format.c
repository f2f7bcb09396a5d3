/* Each conversion goes to the C library by itself, as it does behind a GPU. */
#include "emu/services/format.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_CONVERSION = 64, MOST_ARGUMENTS = 32 };

static const char digits[] = "0123456789";

struct conversion {
    char text[LONGEST_CONVERSION + 1];
    size_t length, precision;
    char letter;
    bool has_star, is_wide;
};

struct arguments {
    const char *base;
    size_t offset;
    int count;
};

/* `text` starts with the percent sign. */
static bool parse(const char *text, struct conversion *conversion)
{
    const char *at = text + 1 + strspn(text + 1, "#0- +");
    *conversion = (struct conversion){.has_star = *at == '*', .precision = SIZE_MAX};
    at += conversion->has_star ? 1 : strspn(at, digits);
    if (*at == '.') {
        at++;
        conversion->precision = strspn(at, digits) ? strtoul(at, NULL, 10) : 0;
        at += strspn(at, digits);
    }
    size_t before_size = (size_t)(at - text);
    if (*at && strchr("hlzjt", *at)) {
        conversion->is_wide = *at != 'h';
        at += at[1] == at[0] && strchr("hl", *at) ? 2 : 1;
    }
    conversion->letter = *at;
    conversion->length = (size_t)(at + 1 - text);
    if (!*at || !strchr("%cdiouxXpeEfFgGaAs", *at) || conversion->length > LONGEST_CONVERSION)
        return false;
    /* A size means something to integers only. */
    size_t kept = strchr("diouxX", *at) ? conversion->length - 1 : before_size;
    memcpy(conversion->text, text, kept);
    conversion->text[kept] = *at;
    return true;
}

static void take(struct arguments *arguments, void *value, size_t size)
{
    arguments->offset = (arguments->offset + size - 1) & -size;
    memcpy(value, arguments->base + arguments->offset, size);
    arguments->offset += size;
    arguments->count++;
}

#define PRINT(value)                                                     \
    (conversion->has_star ? fprintf(out, conversion->text, width, value) \
                          : fprintf(out, conversion->text, value))

static void print_one(FILE *out, const struct conversion *conversion, struct arguments *arguments)
{
    int width = 0;
    union {
        int narrow;
        long long wide;
        double real;
        const char *text;
    } value = {.wide = 0};
    if (conversion->has_star)
        take(arguments, &width, sizeof width);
    if (conversion->letter == 'c' ||
        (strchr("diouxX", conversion->letter) && !conversion->is_wide)) {
        /* A GPU takes 8 bytes for %lc. */
        take(arguments, &value, conversion->is_wide ? sizeof value.wide : sizeof value.narrow);
        PRINT(value.narrow);
        return;
    }
    take(arguments, &value, sizeof value);
    if (conversion->letter == 's' && value.text) {
        /* A bad pointer has to fault here, and not inside the C library's locks. */
        volatile size_t length = strnlen(value.text, conversion->precision);
        (void)length;
    }
    if (strchr("sp", conversion->letter))
        PRINT(value.text);
    else if (strchr("diouxX", conversion->letter))
        PRINT(value.wide);
    else
        PRINT(value.real);
}

int format_print(FILE *out, const char *format, const void *arguments)
{
    struct arguments cursor = {.base = arguments};
    if (!format)
        return -1;
    while (*format) {
        struct conversion conversion;
        size_t plain = strcspn(format, "%");
        if (plain || !parse(format, &conversion)) {
            plain += !plain;
            fwrite(format, 1, plain, out);
            format += plain;
            continue;
        }
        if (conversion.letter == '%')
            fputc('%', out);
        else if (arguments && cursor.count < MOST_ARGUMENTS)
            print_one(out, &conversion, &cursor);
        else
            fwrite(format, 1, conversion.length, out);
        format += conversion.length;
    }
    return cursor.count;
}
