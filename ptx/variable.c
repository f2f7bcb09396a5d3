/* Declarations of variables and parameters. */
#include "base/debug.h"
#include "ptx/parser.h"

#include <stdio.h>

#define MAX_VARIABLE_BYTES (1ULL << 46)

static const char *const space_words[] = {
    [PTX_GENERIC] = ".reg",   [PTX_GLOBAL] = ".global", [PTX_CONST] = ".const",
    [PTX_SHARED] = ".shared", [PTX_LOCAL] = ".local",   [PTX_PARAM] = ".param"};
static const char *const linkage_words[] = {[LINK_EXTERN] = ".extern",
                                            [LINK_WEAK] = ".weak",
                                            [LINK_COMMON] = ".common",
                                            [LINK_VISIBLE] = ".visible"};

/* The place of the token among the words, or -1. */
static int find_word(struct token token, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] && span_is(token.span, words[i]))
            return (int)i;
    return -1;
}

static int space_named(struct token token)
{
    if (span_is(token.span, ".shared::cta"))
        return PTX_SHARED;
    return find_word(token, space_words, COUNT_OF(space_words));
}

enum ptx_type ptx_type_named(struct span name)
{
    for (enum ptx_type type = PTX_PRED; type < PTX_TYPE_COUNT; type++)
        if (span_is(name, ptx_types[type].spelling))
            return type;
    return PTX_NO_TYPE;
}

enum linkage ptx_parse_linkage(struct parser *p)
{
    int linkage = find_word(p->token, linkage_words, COUNT_OF(linkage_words));
    if (linkage < 0)
        return LINK_STATIC;
    lex_take(p);
    return (enum linkage)linkage;
}

struct token ptx_past_alignments(struct parser *p)
{
    struct token start = p->token;
    while (lex_accept_word(p, ".align"))
        lex_accept(p, TOKEN_NUMBER);
    struct token found = p->token;
    p->token = start;
    return found;
}

bool ptx_starts_declaration(struct token token)
{
    return space_named(token) >= 0;
}

bool ptx_starts_module_variable(struct token token)
{
    int space = space_named(token);
    return space == PTX_GLOBAL || space == PTX_CONST || space == PTX_SHARED ||
           find_word(token, linkage_words, COUNT_OF(linkage_words)) >= 0;
}

/* Returns whether one is .managed. `.unified` asks for one address on all devices, as we give. */
bool ptx_parse_attributes(struct parser *p)
{
    bool managed = false;
    lex_expect(p, '(');
    do {
        if (lex_accept_word(p, ".managed")) {
            managed = true;
        } else if (lex_accept_word(p, ".unified")) {
            lex_expect(p, '(');
            ptx_parse_integer(p);
            lex_expect(p, ',');
            ptx_parse_integer(p);
            lex_expect(p, ')');
        } else {
            lex_unexpected(p, ".managed or .unified");
        }
    } while (lex_accept(p, ','));
    lex_expect(p, ')');
    return managed;
}

static uint32_t parse_alignment(struct parser *p)
{
    struct token at = p->token;
    uint32_t align = ptx_parse_count(p);
    if (align == 0 || (align & (align - 1)) != 0)
        MALFORMED(p, at, "an alignment must be a power of two");
    return align;
}

/* `.ptr .global .align 16` describes what a parameter points to, not the parameter. */
static void skip_pointee(struct parser *p)
{
    if (ptx_starts_declaration(p->token))
        lex_take(p);
    if (lex_accept_word(p, ".align"))
        parse_alignment(p);
}

static void parse_qualifier(struct parser *p, struct specifier *specifier)
{
    static const char *const vectors[] = {NULL, ".v2", ".v4", ".v8"};
    static const char *const opaques[] = {".texref", ".samplerref", ".surfref"};
    struct token token = lex_take(p);
    enum ptx_type type = ptx_type_named((struct span){token.span.text + 1, token.span.length - 1});
    int vector = find_word(token, vectors, COUNT_OF(vectors));
    if (specifier->type && !span_is(token.span, ".ptr"))
        ptx_object(p, token, "'%.*s' cannot follow the type", SPAN_ARGS(token.span));
    if (type && !specifier->type) {
        specifier->type = type;
    } else if (vector > 0) {
        specifier->vector = 1U << vector;
    } else if (span_is(token.span, ".align")) {
        specifier->align = parse_alignment(p);
    } else if (span_is(token.span, ".attribute")) {
        specifier->managed |= ptx_parse_attributes(p);
    } else if (span_is(token.span, ".ptr")) {
        skip_pointee(p);
    } else if (find_word(token, opaques, COUNT_OF(opaques)) >= 0) {
        specifier->type = PTX_B64;
        specifier->opaque = true;
    } else {
        MALFORMED(p, token, "'%.*s' does not belong in a declaration", SPAN_ARGS(token.span));
    }
}

/* The other types exist only in instructions. */
static bool is_fundamental(enum ptx_type type)
{
    if (ptx_types[type].kind == PTX_KIND_PACKED)
        return type == PTX_F16 || type == PTX_F16X2;
    return type != PTX_U128 && type != PTX_S128;
}

static void vet_specifier(struct parser *p, const struct specifier *specifier)
{
    if (!is_fundamental(specifier->type))
        ptx_object(p, p->token, "a variable cannot be a .%s", ptx_types[specifier->type].spelling);
    if (specifier->vector > 4 || specifier->vector * ptx_type_bits(specifier->type) > 128 ||
        (specifier->vector > 1 && specifier->type == PTX_PRED))
        ptx_object(p, p->token, "a variable cannot be such a vector");
}

struct specifier ptx_parse_specifier(struct parser *p)
{
    uint32_t align = 0;
    while (lex_accept_word(p, ".align"))
        align = parse_alignment(p);
    int space = space_named(p->token);
    if (space < 0)
        lex_unexpected(p, "a state space");
    lex_take(p);
    struct specifier specifier = {.space = (enum ptx_space)space, .align = align, .vector = 1};
    while (p->token.kind == TOKEN_DOTTED)
        parse_qualifier(p, &specifier);
    if (!specifier.type)
        lex_unexpected(p, "a type");
    bool is_predicate = specifier.type == PTX_PRED && specifier.space == PTX_GENERIC;
    if (ptx_type_bits(specifier.type) < 8 && !is_predicate)
        MALFORMED(p, p->token, "a variable cannot be a .%s", ptx_types[specifier.type].spelling);
    vet_specifier(p, &specifier);
    return specifier;
}

static void parse_dimensions(struct parser *p, struct extent *extent)
{
    while (lex_accept(p, '[')) {
        if (extent->count == MAX_DIMENSIONS)
            UNSUPPORTED(p, p->token, "the limit of %d dimensions is passed", MAX_DIMENSIONS);
        bool is_open = extent->count == 0 && p->token.kind == ']';
        if (!is_open && lex_peek(p).kind != ']')
            ptx_object(p, p->token, "an array's length must be one number");
        extent->lengths[extent->count++] = is_open ? 0 : ptx_parse_integer(p);
        lex_expect(p, ']');
    }
}

uint32_t ptx_parse_numbering(struct parser *p, struct token name)
{
    lex_expect(p, '<');
    uint32_t count = ptx_parse_count(p);
    lex_expect(p, '>');
    if (p->token.kind != ',' && p->token.kind != ';')
        lex_unexpected(p, "',' or ';'");
    uint64_t bytes = (uint64_t)count * (name.span.length + 1);
    if (bytes > p->module->state->numbered_budget)
        UNSUPPORTED(p, name, "the limit on the names that name<n> may stand for is passed");
    p->module->state->numbered_budget -= bytes;
    return count;
}

struct token ptx_numbered_name(struct parser *p, struct token name, uint32_t number)
{
    size_t size = name.span.length + sizeof "4294967295";
    char *text = arena_alloc(p->arena, size, 1);
    (void)snprintf(text, size, "%.*s%u", (int)name.span.length, name.span.text, number);
    name.span = span_of(text);
    return name;
}

struct ptx_variable ptx_parse_declarator(struct parser *p, struct token name,
                                         const struct specifier *specifier, struct extent *extent)
{
    extent->count = 0;
    parse_dimensions(p, extent);
    if (specifier->vector > 1)
        extent->lengths[extent->count++] = specifier->vector;
    uint32_t element = (ptx_type_bits(specifier->type) + 7) / 8;
    uint64_t size = element;
    for (unsigned i = extent->count; i-- > 0;)
        if (__builtin_mul_overflow(size, extent->lengths[i], &size) || size > MAX_VARIABLE_BYTES)
            MALFORMED(p, name, "'%.*s' is larger than any memory", SPAN_ARGS(name.span));
    uint32_t natural = element * specifier->vector;
    return (struct ptx_variable){.name = arena_strndup(p->arena, name.span.text, name.span.length),
                                 .space =
                                     specifier->space == PTX_GENERIC ? PTX_PARAM : specifier->space,
                                 .type = specifier->type,
                                 .size = size,
                                 .align = specifier->align > natural ? specifier->align : natural,
                                 .unit = p->unit,
                                 .managed = specifier->managed,
                                 .reg = -1};
}

static struct symbol *declare_in_body(struct parser *p, struct token name, struct ptx_names *locals)
{
    struct symbol *symbol = ARENA_NEW(&p->scratch, struct symbol, 1);
    symbol->variable = ptx_add_variable(p);
    ptx_names_set(locals, &p->scratch, name.span, symbol);
    return symbol;
}

static void parse_module_variable(struct parser *p, struct token name,
                                  const struct specifier *specifier, enum linkage linkage,
                                  struct ptx_names *locals)
{
    struct extent extent;
    struct ptx_variable variable = ptx_parse_declarator(p, name, specifier, &extent);
    variable.undefined = linkage == LINK_EXTERN;
    /* An initializer may hold the address of its own variable. */
    struct symbol *symbol =
        locals ? declare_in_body(p, name, locals) : ptx_declare_symbol(p, name, linkage, false);
    symbol->opaque = specifier->opaque;
    if (lex_accept(p, '=')) {
        if (variable.undefined || variable.space == PTX_SHARED)
            MALFORMED(p, name, "an extern or shared variable cannot have an initializer");
        if (specifier->opaque)
            ptx_skip_block(p, NULL); /* every use of it is a gap */
        else
            ptx_parse_initializer(p, &variable, &extent, locals);
    }
    if (variable.size == 0 && !variable.undefined)
        ptx_object(p, name, "'%.*s' needs a size, or to be .extern", SPAN_ARGS(name.span));
    ptx_link_variable(p, name, symbol, linkage, variable);
}

void ptx_parse_module_variables(struct parser *p, enum linkage linkage, struct ptx_names *locals)
{
    struct token start = ptx_past_alignments(p);
    struct specifier specifier = ptx_parse_specifier(p);
    if (!ptx_starts_module_variable(start))
        UNSUPPORTED(p, start, "%.*s variables are supported only inside a function",
                    SPAN_ARGS(start.span));
    do {
        struct token name = lex_expect(p, TOKEN_NAME);
        if (p->token.kind != '<') {
            parse_module_variable(p, name, &specifier, linkage, locals);
            continue;
        }
        for (uint32_t i = 0, count = ptx_parse_numbering(p, name); i < count; i++)
            parse_module_variable(p, ptx_numbered_name(p, name, i), &specifier, linkage, locals);
    } while (lex_accept(p, ','));
    lex_expect(p, ';');
}
