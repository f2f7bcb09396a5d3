#include "ptx/lexer.h"

#include "base/debug.h"

enum { CONTROL_Z = 0x1a }; /* a blank, to ptxas */

/* The host program's locale must not change what is a letter, so <ctype.h> is out. */
static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(char c)
{
    return (unsigned)((c | 0x20) - 'a') < 26 || is_digit(c) || c == '_' || c == '$';
}

static const char *skip_word(const char *text)
{
    while (is_word(*text))
        text++;
    return text;
}

static const char *skip_digits(const char *text)
{
    while (is_digit(*text))
        text++;
    return text;
}

static const char *skip_decimal(const char *text)
{
    text = skip_digits(text);
    if (*text == '.')
        text = skip_digits(text + 1);
    if ((*text | 0x20) != 'e')
        return text;
    const char *exponent = text + 1 + (text[1] == '+' || text[1] == '-');
    return is_digit(*exponent) ? skip_digits(exponent) : text;
}

static const char *skip_dotted(const char *text)
{
    text = skip_word(text + 1);
    while (text[0] == ':' && text[1] == ':')
        text = skip_word(text + 2);
    return text;
}

static const char *skip_string(struct parser *p, const char *start, uint32_t line)
{
    for (const char *text = start + 1; *text && *text != '\n'; text++) {
        if (*text == '"')
            return text + 1;
        text += text[0] == '\\' && (text[1] == '"' || text[1] == '\\');
    }
    MALFORMED(p, ((struct token){.line = line, .span = {start, 1}}), "this string has no end");
}

static const char *skip_block_comment(struct parser *p, const char *start, uint32_t *line)
{
    struct token at = {.line = *line, .span = {start, 2}};
    for (const char *text = start + 2; *text; text++) {
        if (text[0] == '*' && text[1] == '/')
            return text + 2;
        *line += *text == '\n';
    }
    MALFORMED(p, at, "this comment has no end");
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* What cpp leaves: `#line 5 "file"`, or `# 5 "file"` and flags. Messages keep to the PTX's lines.
 */
static const char *skip_line_marker(struct parser *p, const char *start, uint32_t line)
{
    const char *text = skip_blanks(start + 1);
    if (strncmp(text, "line", strlen("line")) == 0)
        text = skip_blanks(text + strlen("line"));
    const char *file = skip_blanks(skip_digits(text));
    if (is_digit(*text) && *file == '"') {
        text = skip_string(p, file, line);
        text += strspn(text, "0123456789 \t\r");
        if (*text == '\n')
            return text;
    }
    MALFORMED(p, ((struct token){.line = line, .span = {start, 1}}),
              "PTX has no preprocessor, and takes only line markers such as #line 5 \"file\"");
}

const char *lex_skip_inert(struct parser *p, const char *text, uint32_t *line)
{
    if (*text == '"')
        return skip_string(p, text, *line);
    if (text[0] == '/' && text[1] == '/')
        return strchrnul(text, '\n');
    if (text[0] == '/' && text[1] == '*')
        return skip_block_comment(p, text, line);
    return *text == '#' ? skip_line_marker(p, text, *line) : text;
}

static const char *skip_space(struct parser *p, const char *text, uint32_t *line)
{
    for (;;) {
        if (*text == ' ' || (*text >= '\t' && *text <= '\r' && *text != '\v') || *text == CONTROL_Z)
            *line += *text++ == '\n';
        else if (*text == '#' || (text[0] == '/' && (text[1] == '/' || text[1] == '*')))
            text = lex_skip_inert(p, text, line);
        else
            return text;
    }
}

static int punctuation(const char *text)
{
    static const char pairs[][3] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    if (text[1] > ' ')
        for (unsigned i = 0; i < COUNT_OF(pairs); i++)
            if (text[0] == pairs[i][0] && text[1] == pairs[i][1])
                return TOKEN_SHL + (int)i;
    return (unsigned char)*text;
}

static struct token scan(struct parser *p, const char *text, uint32_t line)
{
    text = skip_space(p, text, &line);
    int kind = TOKEN_END;
    const char *end = text;
    /* `.5` is a number, and `.2d` a modifier. */
    if (is_digit(*text) || (*text == '.' && is_digit(text[1]) && !is_word(*skip_decimal(text)))) {
        kind = TOKEN_NUMBER;
        end = skip_word(skip_decimal(text));
    } else if (is_word(*text) || (*text == '%' && is_word(text[1]))) {
        kind = TOKEN_NAME;
        end = skip_word(text + 1);
    } else if (*text == '.' && is_word(text[1])) {
        kind = TOKEN_DOTTED;
        end = skip_dotted(text);
    } else if (*text == '"') {
        kind = TOKEN_STRING;
        end = skip_string(p, text, line);
    } else if (*text) {
        kind = punctuation(text);
        end += kind >= TOKEN_SHL ? 2 : 1;
    }
    return (struct token){kind, line, {text, (size_t)(end - text)}};
}

void lex_seek(struct parser *p, const char *text, uint32_t line)
{
    p->token = scan(p, text, line);
}

struct token lex_peek(struct parser *p)
{
    return scan(p, p->token.span.text + p->token.span.length, p->token.line);
}

struct token lex_take(struct parser *p)
{
    struct token taken = p->token;
    p->token = lex_peek(p);
    return taken;
}

bool lex_accept(struct parser *p, int kind)
{
    if (p->token.kind != kind)
        return false;
    lex_take(p);
    return true;
}

bool lex_accept_word(struct parser *p, const char *word)
{
    return span_is(p->token.span, word) && lex_accept(p, p->token.kind);
}

void lex_unexpected(struct parser *p, const char *expected)
{
    struct token found = p->token;
    if (found.kind == TOKEN_END)
        MALFORMED(p, found, "expected %s, found the end of the text", expected);
    if (found.kind < ' ' || (found.kind > '~' && found.kind < TOKEN_NAME))
        MALFORMED(p, found, "expected %s, found the byte 0x%02x", expected, found.kind);
    MALFORMED(p, found, "expected %s, found '%.*s'", expected, SPAN_ARGS(found.span));
}

struct token lex_expect(struct parser *p, int kind)
{
    static const char *const names[] = {"a name", "a directive", "a number", "a string"};
    if (p->token.kind == kind)
        return lex_take(p);
    char quoted[] = {'\'', (char)kind, '\'', 0};
    lex_unexpected(p, kind < TOKEN_NAME ? quoted : names[kind - TOKEN_NAME]);
}

void lex_descend(struct parser *p)
{
    if (++p->depth > PTX_MAX_NESTING)
        UNSUPPORTED(p, p->token, "the limit of %d levels of nesting is passed", PTX_MAX_NESTING);
}

void lex_ascend(struct parser *p)
{
    p->depth--;
}
