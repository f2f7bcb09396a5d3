/* The top level of a PTX text. */
#include "base/debug.h"
#include "ptx/parser.h"

#include <stdlib.h>

/* Later versions of PTX 9 pass, since programs from any CUDA 13 are to run. */
static bool is_known_version(unsigned long version)
{
    static const uint8_t last_minors[] = {[1] = 5, 3, 2, 3, 1, 5, 8, 8, 9};
    return version >= 10 && version / 10 < COUNT_OF(last_minors) &&
           version % 10 <= last_minors[version / 10];
}

static void parse_version(struct parser *p)
{
    if (!span_is(p->token.span, ".version")) {
        ptx_error_set(p->error, PTX_NOT_PTX,
                      "it is no fat binary, no cubin and no PTX, which starts with .version");
        ptx_parser_escape(p);
    }
    lex_take(p);
    struct token number = p->token;
    const char *dot = memchr(number.span.text, '.', number.span.length);
    if (number.kind != TOKEN_NUMBER || !dot || dot == number.span.text)
        lex_unexpected(p, "a version such as 8.0");
    unsigned long major = strtoul(number.span.text, NULL, 10), minor = strtoul(dot + 1, NULL, 10);
    /* For ptxas, 8.10 is 9.0. */
    if (major > UINT8_MAX || minor > UINT8_MAX || !is_known_version(10 * major + minor))
        PARSE_ERROR(p, PTX_UNKNOWN_VERSION, number, "this is no version of PTX from 1.0 to 9.x");
    lex_take(p);
    p->module->units[p->unit].version = (uint32_t)(10 * major + minor);
}

/* The version of PTX that brought a target, or 0 if there is no such target. */
static unsigned first_version(uint32_t target, char suffix)
{
    static const uint8_t versions[] = {
        [10] = 10, [11] = 10,  [12] = 12,  [13] = 12,  [20] = 20,  [21] = 20,  [30] = 30, [32] = 40,
        [35] = 31, [37] = 41,  [50] = 40,  [52] = 41,  [53] = 42,  [60] = 50,  [61] = 50, [62] = 50,
        [70] = 60, [72] = 61,  [75] = 63,  [80] = 70,  [86] = 71,  [87] = 74,  [88] = 73, [89] = 78,
        [90] = 78, [100] = 86, [101] = 86, [103] = 88, [110] = 90, [120] = 87, [121] = 88};
    if (target >= COUNT_OF(versions))
        return 90;
    unsigned of_suffix = suffix == 'f' ? 88 : suffix ? 80 : 0;
    if (!versions[target] || (suffix && target < 90))
        return 0;
    return versions[target] > of_suffix ? versions[target] : of_suffix;
}

static void parse_architecture(struct parser *p, struct token name)
{
    struct ptx_unit *unit = &p->module->units[p->unit];
    char *end;
    unit->target = (uint32_t)strtoul(strchr(name.span.text, '_') + 1, &end, 10);
    if (*end == 'a' || *end == 'f')
        unit->target_suffix = *end++;
    unsigned version = first_version(unit->target, unit->target_suffix);
    if (!version || end != name.span.text + name.span.length)
        ptx_object(p, name, "there is no target '%.*s'", SPAN_ARGS(name.span));
    else if (unit->version < version)
        ptx_object(p, name, "%.*s needs at least .version %u.%u", SPAN_ARGS(name.span),
                   version / 10, version % 10);
}

static void parse_target(struct parser *p)
{
    const struct ptx_unit *unit = &p->module->units[p->unit];
    struct token start = p->token;
    do {
        struct token name = lex_expect(p, TOKEN_NAME);
        const char *text = name.span.text;
        if (strncmp(text, "sm_", 3) == 0 || strncmp(text, "compute_", 8) == 0) {
            parse_architecture(p, name);
        } else if (span_is(name.span, "map_f64_to_f32")) {
            /* Code for the first cards has this whether or not it has any doubles. */
            if (memmem(unit->text, unit->length, ".f64", strlen(".f64")))
                UNSUPPORTED(p, name, "doubles under map_f64_to_f32 are not supported");
            if (unit->target >= 13)
                ptx_object(p, name, "map_f64_to_f32 is for targets before sm_13");
        } else if (!span_is(name.span, "debug") && !span_is(name.span, "texmode_unified") &&
                   !span_is(name.span, "texmode_independent")) {
            UNSUPPORTED(p, name, "the target '%.*s' is not supported", SPAN_ARGS(name.span));
        }
    } while (lex_accept(p, ','));
    if (!unit->target)
        ptx_object(p, start, "the .target names no architecture");
}

static void parse_address_size(struct parser *p)
{
    struct token at = p->token;
    if (ptx_parse_count(p) != 64)
        UNSUPPORTED(p, at, "only 64-bit addresses are supported");
}

/* Pragmas are hints to ptxas, such as "nounroll", and change no result. */
void ptx_parse_pragma(struct parser *p)
{
    do
        lex_expect(p, TOKEN_STRING);
    while (lex_accept(p, ','));
    lex_expect(p, ';');
}

/* nvcc writes a path's backslashes, quotes and bytes outside ASCII as C escapes. */
static char *unquote(struct parser *p, struct span string)
{
    char *path = arena_alloc(p->arena, string.length, 1);
    char *out = path;
    const char *end = string.text + string.length - 1;
    for (const char *text = string.text + 1; text < end; text++) {
        if (*text == '\\' && strspn(text + 1, "01234567") >= 3) {
            *out++ = (char)((text[1] & 7) << 6 | (text[2] & 7) << 3 | (text[3] & 7));
            text += 3;
        } else {
            text += *text == '\\' && (text[1] == '\\' || text[1] == '"');
            *out++ = *text;
        }
    }
    return path;
}

void ptx_parse_file(struct parser *p)
{
    uint32_t *number = ARENA_NEW(p->arena, uint32_t, 1);
    *number = ptx_parse_count(p);
    char *path = unquote(p, lex_expect(p, TOKEN_STRING).span);
    /* clang gives the folder and the name apart. */
    if (p->token.kind == TOKEN_STRING) {
        ptx_object(p, p->token, "a .file has only one path");
        char *name = unquote(p, lex_take(p).span);
        char *joined = arena_alloc(p->arena, strlen(path) + strlen(name) + 2, 1);
        stpcpy(stpcpy(stpcpy(joined, path), "/"), name);
        path = *name == '/' ? name : joined;
    }
    while (lex_accept(p, ','))
        ptx_parse_integer(p); /* time and size */
    ptx_names_set(&p->module->state->units[p->unit].files, p->arena,
                  (struct span){(const char *)number, sizeof *number}, path);
}

/* Sections hold DWARF for debuggers. */
static void parse_section(struct parser *p)
{
    if (!lex_accept(p, TOKEN_NAME))
        lex_expect(p, TOKEN_DOTTED);
    ptx_skip_block(p, NULL);
}

static void parse_alias(struct parser *p)
{
    struct token alias = lex_expect(p, TOKEN_NAME);
    lex_expect(p, ',');
    ptx_link_alias(p, alias, lex_expect(p, TOKEN_NAME));
    lex_expect(p, ';');
}

static const struct {
    const char *word;
    void (*parse)(struct parser *p);
} directives[] = {
    {".pragma", ptx_parse_pragma},
    {".file", ptx_parse_file},
    {".section", parse_section},
    {".alias", parse_alias},
};

static void parse_statement(struct parser *p)
{
    for (size_t i = 0; i < COUNT_OF(directives); i++) {
        if (lex_accept_word(p, directives[i].word)) {
            directives[i].parse(p);
            return;
        }
    }
    enum linkage linkage = ptx_parse_linkage(p);
    if (span_is(p->token.span, ".entry") || span_is(p->token.span, ".func"))
        ptx_parse_function(p, linkage);
    else if (ptx_starts_declaration(ptx_past_alignments(p)))
        ptx_parse_module_variables(p, linkage, NULL);
    else
        lex_unexpected(p, "a directive, a function or a variable");
}

void ptx_parse_unit(struct parser *p)
{
    lex_seek(p, p->module->units[p->unit].text, 1);
    parse_version(p);
    if (!span_is(p->token.span, ".target"))
        lex_unexpected(p, ".target");
    while (lex_accept_word(p, ".target"))
        parse_target(p);
    if (lex_accept_word(p, ".address_size"))
        parse_address_size(p);
    while (p->token.kind != TOKEN_END) {
        if (p->token.kind == ';')
            ptx_object(p, lex_take(p), "this ';' ends no statement");
        else
            parse_statement(p);
    }
}
