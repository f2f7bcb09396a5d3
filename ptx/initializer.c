/* The initial bytes of global and const variables, and the addresses among them. */
#include "ptx/parser.h"

struct initializer {
    struct parser *p;
    struct ptx_variable *variable;
    const struct extent *extent;
    const struct ptx_names *locals;
    uint32_t element; /* bytes */
    uint8_t *bytes;
    uint64_t capacity;
    struct ptx_reloc *relocs;
};

static void reserve(struct initializer *init, uint64_t end)
{
    struct parser *p = init->p;
    if (init->bytes && end <= init->capacity)
        return;
    uint64_t capacity = 2 * end;
    if (init->variable->size >= end && init->variable->size <= 8 * end)
        capacity = init->variable->size;
    if (capacity > p->module->state->initializer_budget)
        UNSUPPORTED(p, p->token, "the initializers are too large for the length of their text");
    p->module->state->initializer_budget -= capacity;
    uint8_t *bytes = arena_alloc(p->arena, capacity, 1);
    if (init->bytes)
        memcpy(bytes, init->bytes, init->variable->init_size);
    init->bytes = bytes;
    init->capacity = capacity;
}

static void put_constant(struct initializer *init, uint64_t offset, struct token at,
                         struct constant value)
{
    uint64_t bits = ptx_constant_as(init->p, at, value, init->variable->type);
    if (bits == 0)
        return;
    reserve(init, offset + init->element);
    memcpy(init->bytes + offset, &bits, init->element < sizeof bits ? init->element : sizeof bits);
    init->variable->init_size = offset + init->element;
}

static bool at_address(const struct parser *p)
{
    return p->token.kind == TOKEN_NAME && !span_is(p->token.span, "WARP_SZ");
}

/* Global and const addresses are generic already, so generic() changes nothing. */
static void parse_address(struct initializer *init, struct ptx_reloc reloc)
{
    struct parser *p = init->p;
    struct token name = lex_take(p);
    if (span_is(name.span, "generic") && lex_accept(p, '(')) {
        name = lex_expect(p, TOKEN_NAME);
        reloc.addend = ptx_parse_offset(p);
        lex_expect(p, ')');
    }
    reloc.addend = (int64_t)((uint64_t)reloc.addend + (uint64_t)ptx_parse_offset(p));
    const struct symbol *symbol = init->locals ? ptx_names_get(init->locals, name.span) : NULL;
    if (!symbol)
        symbol = ptx_lookup(p, name.span);
    if (!symbol)
        MALFORMED(p, name, "'%.*s' is not declared", SPAN_ARGS(name.span));
    if (symbol->variable && symbol->variable->space == PTX_SHARED)
        MALFORMED(p, name, "an initializer cannot hold the address of a shared variable");
    reloc.variable = symbol->variable;
    reloc.function = symbol->function;
    ARENA_PUSH(p->arena, init->relocs, init->variable->reloc_count, reloc);
}

/* `0xff00(x)` is one byte of x. The mask and the parenthesis have been taken. */
static void parse_masked(struct initializer *init, uint64_t offset, struct token at, uint64_t mask)
{
    struct parser *p = init->p;
    unsigned shift = mask ? (unsigned)__builtin_ctzll(mask) : 0;
    if (shift % 8 != 0 || mask >> shift != 0xff)
        MALFORMED(p, at, "a mask must select one whole byte");
    if (at_address(p)) {
        parse_address(init,
                      (struct ptx_reloc){.offset = offset, .size = 1, .first_byte = shift / 8});
    } else {
        uint64_t byte = (ptx_parse_integer(p) & mask) >> shift;
        put_constant(init, offset, at, (struct constant){PTX_U64, byte});
    }
    lex_expect(p, ')');
}

static void put_literal(struct initializer *init, uint64_t offset, struct token at,
                        struct constant value)
{
    enum ptx_type type = init->variable->type;
    if (ptx_types[type].kind == PTX_KIND_PACKED ||
        (ptx_types[type].kind != PTX_KIND_BITS &&
         ptx_type_is_float(type) != ptx_type_is_float(value.type)))
        ptx_object(init->p, at, "a .%s cannot start with this value", ptx_types[type].spelling);
    put_constant(init, offset, at, value);
}

static void parse_element(struct initializer *init, uint64_t offset)
{
    struct parser *p = init->p;
    struct token at = p->token;
    if (at_address(p)) {
        if (init->element != 4 && init->element != 8)
            MALFORMED(p, at, "an address needs an element of 32 or 64 bits");
        parse_address(init, (struct ptx_reloc){.offset = offset, .size = init->element});
        return;
    }
    struct constant value = ptx_parse_constant(p);
    if (lex_accept(p, '('))
        parse_masked(init, offset, at, value.bits);
    else
        put_literal(init, offset, at, value);
}

/* The bytes of one item of the given dimension. */
static uint64_t stride_of(const struct initializer *init, unsigned dimension)
{
    uint64_t stride = init->element;
    for (unsigned i = dimension + 1; i < init->extent->count; i++)
        stride *= init->extent->lengths[i];
    return stride;
}

/* Returns the bytes that the list covers. */
static uint64_t parse_list(struct initializer *init, unsigned dimension, uint64_t offset)
{
    struct parser *p = init->p;
    uint64_t stride = stride_of(init, dimension);
    uint64_t length = init->extent->lengths[dimension];
    uint64_t room = dimension == 0 && length == 0 && stride ? 1ULL << 46 : length * stride;
    uint64_t used = 0;
    lex_expect(p, '{');
    while (p->token.kind != '}') {
        if (used >= room)
            MALFORMED(p, p->token, "there are more values than elements");
        if (p->token.kind == '{' && dimension + 1 < init->extent->count && used % stride == 0) {
            parse_list(init, dimension + 1, offset + used);
            used += stride;
        } else {
            if (dimension + 1 < init->extent->count)
                ptx_object(p, p->token, "each dimension needs its own braces");
            parse_element(init, offset + used);
            used += init->element;
        }
        if (!lex_accept(p, ','))
            break;
        if (p->token.kind == '}')
            ptx_object(p, p->token, "a list cannot end with a comma");
    }
    lex_expect(p, '}');
    return used ? (used + stride - 1) / stride * stride : 0;
}

void ptx_parse_initializer(struct parser *p, struct ptx_variable *variable,
                           const struct extent *extent, const struct ptx_names *locals)
{
    struct initializer init = {.p = p,
                               .variable = variable,
                               .extent = extent,
                               .locals = locals,
                               .element = ptx_type_bits(variable->type) / 8};
    if (extent->count == 0) {
        parse_element(&init, 0);
    } else {
        uint64_t covered = parse_list(&init, 0, 0);
        if (variable->size == 0)
            variable->size = covered;
    }
    variable->init = init.bytes;
    variable->relocs = init.relocs;
}
