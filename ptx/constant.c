/* Literals and constant expressions, which PTX evaluates in s64, u64 and f64. */
#include "ptx/parser.h"

#include <fenv.h>
#include <locale.h>
#include <stdlib.h>

static bool is_float(struct constant value)
{
    return ptx_type_is_float(value.type);
}

static struct constant from_double(double value)
{
    struct constant result = {PTX_F64, 0};
    memcpy(&result.bits, &value, sizeof value);
    return result;
}

static struct constant from_bool(bool value)
{
    return (struct constant){PTX_S64, value};
}

static double to_double(struct constant value)
{
    union {
        uint64_t bits;
        double f64;
        float f32;
    } view = {value.bits};
    if (is_float(value))
        return value.type == PTX_F32 ? view.f32 : view.f64;
    return value.type == PTX_S64 ? (double)(int64_t)value.bits : (double)value.bits;
}

/* The host's thread may round upward, flush subnormals or trap, and must not see our flags. */
static fenv_t enter_default_modes(void)
{
    fenv_t saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    return saved;
}

static uint64_t rounded_to(enum ptx_type type, struct constant value)
{
    if (value.type == type)
        return value.bits;
    fenv_t saved = enter_default_modes();
    volatile struct constant source = value;
    volatile union {
        uint64_t bits;
        double f64;
        float f32;
    } result = {0};
    if (type == PTX_F32)
        result.f32 = (float)to_double(source);
    else
        result.f64 = to_double(source);
    fesetenv(&saved);
    return result.bits;
}

uint64_t ptx_constant_as(struct parser *p, struct token at, struct constant value,
                         enum ptx_type type)
{
    unsigned bits = ptx_type_bits(type);
    if (is_float(value) && bits != 32 && bits != 64)
        MALFORMED(p, at, "a floating-point literal cannot be a .%s", ptx_types[type].spelling);
    if (is_float(value) || ptx_type_is_float(type))
        return rounded_to(bits == 32 ? PTX_F32 : PTX_F64, value);
    if (type == PTX_PRED)
        return value.bits != 0;
    return bits < 64 ? value.bits & ((1ULL << bits) - 1) : value.bits;
}

/* Like ptxas, it wraps, and sees an overflow only if a digit follows a value whose top bit is set.
 */
static bool read_digits(const char *text, const char *end, unsigned base, uint64_t *value)
{
    *value = 0;
    for (const char *at = text; at < end; at++) {
        unsigned digit = *at <= '9' ? (unsigned)(*at - '0') : (unsigned)((*at | 0x20) - 'a') + 10;
        if (digit >= base || *value > INT64_MAX)
            return false;
        *value = *value * base + digit;
    }
    return text < end;
}

static bool read_integer(struct span span, struct constant *value)
{
    const char *text = span.text;
    const char *end = text + span.length;
    bool is_unsigned = end[-1] == 'U';
    unsigned base = *text == '0' ? 8 : 10;
    if (base == 8 && ((text[1] | 0x20) == 'x' || (text[1] | 0x20) == 'b')) {
        base = (text[1] | 0x20) == 'x' ? 16 : 2;
        text += 2;
    }
    if (!read_digits(text, end - is_unsigned, base, &value->bits))
        return false;
    value->type = is_unsigned || value->bits > INT64_MAX ? PTX_U64 : PTX_S64;
    return true;
}

static bool read_float_bits(struct span span, struct constant *value)
{
    int letter = span.text[0] == '0' ? span.text[1] | 0x20 : 0;
    value->type = letter == 'f' ? PTX_F32 : PTX_F64;
    return (letter == 'f' || letter == 'd') && span.length == 2 + ptx_type_bits(value->type) / 4 &&
           read_digits(span.text + 2, span.text + span.length, 16, &value->bits);
}

static bool read_decimal(struct span span, struct constant *value)
{
    size_t whole = strspn(span.text, "0123456789");
    if (whole >= span.length || !strchr(".eE", span.text[whole]))
        return false;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    fenv_t saved = enter_default_modes();
    char *end;
    *value = from_double(strtod_l(span.text, &end, plain));
    fesetenv(&saved);
    freelocale(plain);
    return end == span.text + span.length;
}

static struct constant parse_literal(struct parser *p)
{
    struct token token = lex_expect(p, TOKEN_NUMBER);
    struct constant value;
    if (!read_integer(token.span, &value) && !read_float_bits(token.span, &value) &&
        !read_decimal(token.span, &value))
        MALFORMED(p, token, "'%.*s' is not a number of 64 bits", SPAN_ARGS(token.span));
    return value;
}

static struct constant need_integer(struct parser *p, struct token at, struct constant value)
{
    if (is_float(value))
        MALFORMED(p, at, "expected an integer, found a floating-point value");
    return value;
}

static struct constant apply_unary(struct parser *p, struct token op, struct constant x)
{
    if (op.kind == '!')
        return from_bool(!need_integer(p, op, x).bits);
    if (op.kind == '~')
        return (struct constant){PTX_U64, ~need_integer(p, op, x).bits};
    if (op.kind == '-')
        x.bits = is_float(x) ? x.bits ^ 1ULL << (ptx_type_bits(x.type) - 1) : -x.bits;
    return x;
}

static struct constant parse_unary(struct parser *p);

/* A cast, or an expression in parentheses. */
static struct constant parse_parenthesized(struct parser *p)
{
    struct token at = p->token;
    bool to_signed = lex_accept_word(p, ".s64");
    if (to_signed || lex_accept_word(p, ".u64")) {
        lex_expect(p, ')');
        uint64_t bits = need_integer(p, at, parse_unary(p)).bits;
        return (struct constant){to_signed ? PTX_S64 : PTX_U64, bits};
    }
    struct constant value = ptx_parse_constant(p);
    lex_expect(p, ')');
    return value;
}

static struct constant parse_unary(struct parser *p)
{
    int kind = p->token.kind;
    if (lex_accept_word(p, "WARP_SZ"))
        return (struct constant){PTX_S64, 32};
    if (kind != '(' && kind != '+' && kind != '-' && kind != '!' && kind != '~')
        return parse_literal(p);
    lex_descend(p);
    struct token op = lex_take(p);
    struct constant value =
        kind == '(' ? parse_parenthesized(p) : apply_unary(p, op, parse_unary(p));
    lex_ascend(p);
    return value;
}

/* 0 for what is not a binary operator. */
static unsigned precedence(int kind)
{
    static const uint8_t levels[TOKEN_OR + 1] = {
        [TOKEN_OR] = 1, [TOKEN_AND] = 2, ['|'] = 3,       ['^'] = 4, ['&'] = 5,
        [TOKEN_EQ] = 6, [TOKEN_NE] = 6,  ['<'] = 7,       ['>'] = 7, [TOKEN_LE] = 7,
        [TOKEN_GE] = 7, [TOKEN_SHL] = 8, [TOKEN_SHR] = 8, ['+'] = 9, ['-'] = 9,
        ['*'] = 10,     ['/'] = 10,      ['%'] = 10};
    return levels[kind];
}

static bool is_comparison(int kind)
{
    return precedence(kind) == precedence(TOKEN_EQ) || precedence(kind) == precedence('<');
}

static struct constant compare(int kind, bool less, bool equal, bool greater)
{
    if (kind == TOKEN_EQ || kind == TOKEN_NE)
        return from_bool(equal == (kind == TOKEN_EQ));
    if (kind == '<' || kind == '>')
        return from_bool(kind == '<' ? less : greater);
    return from_bool(equal || (kind == TOKEN_LE ? less : greater));
}

static struct constant compute_float(int kind, double x, double y)
{
    switch (kind) {
    case '+':
        return from_double(x + y);
    case '-':
        return from_double(x - y);
    case '*':
        return from_double(x * y);
    case '/':
        return from_double(x / y);
    default:
        return compare(kind, (x < y), x == y, (x > y));
    }
}

static struct constant apply_float(int kind, struct constant x, struct constant y)
{
    fenv_t saved = enter_default_modes();
    volatile struct constant sources[] = {x, y};
    volatile struct constant result =
        compute_float(kind, to_double(sources[0]), to_double(sources[1]));
    fesetenv(&saved);
    return result;
}

static uint64_t divide(struct parser *p, struct token op, uint64_t x, uint64_t y, bool is_signed)
{
    if (y == 0)
        MALFORMED(p, op, "a constant is divided by zero");
    if (op.kind == '%')
        return x % y;
    if (!is_signed)
        return x / y;
    return y == UINT64_MAX ? -x : (uint64_t)((int64_t)x / (int64_t)y);
}

static struct constant shift(int kind, struct constant x, uint64_t count)
{
    uint64_t fill = kind == TOKEN_SHR && x.type == PTX_S64 && x.bits > INT64_MAX ? UINT64_MAX : 0;
    if (count > 63)
        x.bits = fill;
    else
        x.bits = kind == TOKEN_SHL ? x.bits << count : ((x.bits ^ fill) >> count) ^ fill;
    return x;
}

static struct constant apply_integer(struct parser *p, struct token op, struct constant left,
                                     struct constant right)
{
    enum ptx_type type = left.type == PTX_U64 ? PTX_U64 : right.type;
    uint64_t x = left.bits;
    uint64_t y = right.bits;
    bool less = type == PTX_S64 ? (int64_t)x < (int64_t)y : x < y;
    switch (op.kind) {
    case '+':
        return (struct constant){type, x + y};
    case '-':
        return (struct constant){type, x - y};
    case '*':
        return (struct constant){type, x * y};
    case '/':
        return (struct constant){type, divide(p, op, x, y, type == PTX_S64)};
    case '%': /* unlike C's, it takes both operands as unsigned */
        return (struct constant){PTX_S64, divide(p, op, x, y, false)};
    case '&':
        return (struct constant){PTX_U64, x & y};
    case '|':
        return (struct constant){PTX_U64, x | y};
    case '^':
        return (struct constant){PTX_U64, x ^ y};
    case TOKEN_AND:
        return from_bool(x && y);
    case TOKEN_OR:
        return from_bool(x || y);
    case TOKEN_SHL:
    case TOKEN_SHR:
        return shift(op.kind, left, (uint32_t)y);
    default:
        return compare(op.kind, less, x == y, !less && x != y);
    }
}

static struct constant parse_binary(struct parser *p, unsigned above)
{
    struct constant x = parse_unary(p);
    while (precedence(p->token.kind) > above) {
        struct token op = lex_take(p);
        struct constant y = parse_binary(p, precedence(op.kind));
        bool takes_floats =
            is_comparison(op.kind) || (precedence(op.kind) >= precedence('+') && op.kind != '%');
        if (is_float(x) != is_float(y) || x.type == PTX_F32 || y.type == PTX_F32)
            ptx_object(p, op, "a constant expression must be all integers or all doubles");
        if (takes_floats && (is_float(x) || is_float(y)))
            x = apply_float(op.kind, x, y);
        else
            x = apply_integer(p, op, need_integer(p, op, x), need_integer(p, op, y));
    }
    return x;
}

struct constant ptx_parse_constant(struct parser *p)
{
    struct constant condition = parse_binary(p, 0);
    if (p->token.kind != '?')
        return condition;
    need_integer(p, lex_take(p), condition);
    lex_descend(p);
    struct constant x = ptx_parse_constant(p);
    lex_expect(p, ':');
    struct constant y = ptx_parse_constant(p);
    lex_ascend(p);
    struct constant chosen = condition.bits ? x : y;
    if (!is_float(chosen) && (x.type == PTX_U64 || y.type == PTX_U64))
        chosen.type = PTX_U64;
    return chosen;
}

uint64_t ptx_parse_integer(struct parser *p)
{
    struct token at = p->token;
    return need_integer(p, at, ptx_parse_constant(p)).bits;
}

uint32_t ptx_parse_count(struct parser *p)
{
    struct token at = p->token;
    uint64_t count = need_integer(p, at, parse_literal(p)).bits;
    if (count > UINT32_MAX)
        MALFORMED(p, at, "'%.*s' does not fit 32 bits", SPAN_ARGS(at.span));
    return (uint32_t)count;
}

int64_t ptx_parse_offset(struct parser *p)
{
    if (p->token.kind == '-')
        ptx_object(p, p->token, "a negative offset is written '+-'");
    return p->token.kind == '+' || p->token.kind == '-' ? (int64_t)ptx_parse_integer(p) : 0;
}
