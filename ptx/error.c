/* The text of errors, and the jump that carries one out of the parser. */
#include "ptx/parser.h"

#include <stdarg.h>
#include <stdio.h>

enum { OUT_OF_MEMORY = 1 /* as the arena jumps */, FAILED };
enum { QUOTED_BYTES = 160 };

bool ptx_error_set(struct ptx_error *error, enum ptx_status status, const char *format, ...)
{
    error->status = status;
    error->line = 0;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
    return false;
}

struct token lex_place(const struct parser *p, struct token token)
{
    const struct ptx_unit *unit = &p->module->units[p->unit];
    if ((uintptr_t)token.span.text - (uintptr_t)unit->text <= unit->length)
        return token;
    const char *text = p->token.span.text;
    for (uint32_t line = p->token.line; line > token.line && text > unit->text;)
        line -= *--text == '\n';
    return (struct token){.line = token.line, .span = {text, 0}};
}

/* Copies the line around a token, with one space for each run of blanks or control characters. */
static void quote_line(char quote[static QUOTED_BYTES + 1], const struct ptx_unit *unit,
                       struct token place)
{
    const char *at = place.span.text;
    const char *text = at;
    while (text > unit->text && text[-1] != '\n' && at - text < QUOTED_BYTES / 2)
        text--;
    size_t length = 0;
    for (; *text && *text != '\n' && length < QUOTED_BYTES; text++) {
        if ((unsigned char)*text > ' ')
            quote[length++] = *text;
        else if (length > 0 && quote[length - 1] != ' ')
            quote[length++] = ' ';
    }
    quote[length - (length > 0 && quote[length - 1] == ' ')] = 0;
}

void ptx_error_at(struct ptx_error *error, enum ptx_status status, const struct ptx_unit *unit,
                  struct token at, const char *format, ...)
{
    char what[sizeof error->text - QUOTED_BYTES - 32];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(what, sizeof what, format, args);
    va_end(args);
    char quote[QUOTED_BYTES + 1];
    quote_line(quote, unit, at);
    ptx_error_set(error, status, "%s, at PTX line %u%s%s", what, at.line, *quote ? ": " : "",
                  quote);
    error->line = at.line;
}

void ptx_object(struct parser *p, struct token at, const char *format, ...)
{
    if (p->module->state->objection)
        return;
    struct ptx_error *error = ARENA_NEW(p->arena, struct ptx_error, 1);
    char what[sizeof error->text];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(what, sizeof what, format, args);
    va_end(args);
    ptx_error_at(error, PTX_MALFORMED, &p->module->units[p->unit], lex_place(p, at), "%s", what);
    p->module->state->objection = error;
}

void ptx_parser_escape(struct parser *p)
{
    longjmp(p->escape, FAILED);
}

static bool attempt(struct parser *p, void (*step)(struct parser *p, void *argument),
                    void *argument)
{
    switch (setjmp(p->escape)) {
    case 0:
        step(p, argument);
        return true;
    case OUT_OF_MEMORY:
        return ptx_error_set(p->error, PTX_NO_MEMORY, "out of memory while reading PTX");
    default:
        return false;
    }
}

bool ptx_parser_run(struct ptx_module *module, void (*step)(struct parser *p, void *argument),
                    void *argument, struct ptx_error *error)
{
    struct parser p = {.module = module, .arena = &module->arena, .error = error};
    jmp_buf *outer = module->arena.on_failure;
    module->arena.on_failure = p.scratch.on_failure = &p.escape;
    bool done = attempt(&p, step, argument);
    module->arena.on_failure = outer;
    arena_release(&p.scratch);
    return done;
}
