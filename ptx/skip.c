/* Passes over a body without tokenizing it, since a program launches few of its kernels.
 *
 * Only braces, comments, strings and directives need a look. Variables that belong to the module
 * are read on the way, so that their indices do not depend on which kernels are launched. */
#include "base/x86/cpu.h"
#include "ptx/parser.h"

struct skipper {
    const char *text;
    uint32_t line;
    const char *comment_end; /* of the latest comment */
    char before_comment;     /* the last character before it that counts */
    struct ptx_names locals;
};

/* As plain bits, which gcc combines in fewer instructions than the results of comparisons. */
static cpu_word128 equal(cpu_bytes bytes, signed char c)
{
    return (cpu_word128)(bytes == c);
}

/* Goes to the next brace, slash, hash, quote or end, or to a dot that does not follow a letter. */
static void find_stop(struct skipper *s)
{
    for (;; s->text += sizeof(cpu_bytes)) {
        cpu_bytes bytes = *(const cpu_bytes *)s->text;
        cpu_bytes before = *(const cpu_bytes *)(s->text - 1);
        cpu_word128 letter = (cpu_word128)(before > '@') & (cpu_word128)(before < '{');
        cpu_word128 stop = equal(bytes, '{') | equal(bytes, '}') | equal(bytes, '/') |
                           equal(bytes, '#') | equal(bytes, '"') | equal(bytes, 0) |
                           (equal(bytes, '.') & ~letter);
        unsigned stops = cpu_byte_signs(stop);
        unsigned newlines = cpu_byte_signs(equal(bytes, '\n'));
        for (newlines &= (stops - 1) & ~stops; newlines; newlines &= newlines - 1)
            s->line++;
        if (stops) {
            s->text += __builtin_ctz(stops);
            return;
        }
    }
}

/* The character before s->text, not counting blanks and comments. */
static char previous(const struct skipper *s)
{
    const char *text = s->text;
    while (text != s->comment_end && (unsigned char)text[-1] <= ' ')
        text--;
    if (text == s->comment_end)
        return s->before_comment;
    return text[-1];
}

static void pass_inert(struct parser *p, struct skipper *s)
{
    const char *end = lex_skip_inert(p, s->text, &s->line);
    if (end != s->text && *s->text != '"') {
        s->before_comment = previous(s);
        s->comment_end = end;
    }
    s->text = end == s->text ? end + 1 : end;
}

/* A statement starts after one of `;{}:`, or after the last number of a `.loc`. A state space after
 * anything else is a modifier, as in `ld .global` or `.ptr .global`. */
static bool starts_statement(const struct skipper *s)
{
    char c = previous(s);
    if (c < '0' || c > '9')
        return c == ';' || c == '{' || c == '}' || c == ':';
    return (unsigned char)s->text[-1] <= ' ';
}

static void pass_directive(struct parser *p, struct skipper *s, struct ptx_function_state *function)
{
    /* The first letters of .align, .global, .const, .common, .shared, .extern, .visible and .weak.
     */
    char c = s->text[1];
    bool possible =
        c == 'a' || c == 'g' || c == 'c' || c == 's' || c == 'e' || c == 'v' || c == 'w';
    if (function && possible && starts_statement(s)) {
        lex_seek(p, s->text, s->line);
        if (ptx_starts_module_variable(ptx_past_alignments(p))) {
            struct hoisted hoisted = {.start = s->text, .first = p->module->variable_count};
            ptx_parse_module_variables(p, ptx_parse_linkage(p), &s->locals);
            hoisted.count = p->module->variable_count - hoisted.first;
            hoisted.after = p->token;
            ARENA_PUSH(p->arena, function->hoisted, function->hoisted_count, hoisted);
            s->text = s->comment_end = p->token.span.text;
            s->line = p->token.line;
            s->before_comment = ';';
            return;
        }
    }
    s->text++;
}

const char *ptx_skip_block(struct parser *p, struct ptx_function_state *function)
{
    struct token open = p->token;
    if (open.kind != '{')
        lex_unexpected(p, "'{'");
    struct skipper s = {.text = open.span.text + 1, .line = open.line};
    for (size_t depth = 1; depth > 0;) {
        find_stop(&s);
        if (*s.text == 0)
            MALFORMED(p, open, "this '{' is never closed");
        if (*s.text == '.')
            pass_directive(p, &s, function);
        else if (*s.text == '{' || *s.text == '}')
            depth = *s.text++ == '{' ? depth + 1 : depth - 1;
        else
            pass_inert(p, &s);
    }
    lex_seek(p, s.text, s.line);
    return s.text;
}
