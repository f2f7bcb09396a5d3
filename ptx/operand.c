/* The syntax of operands, which is the same for every instruction. */
#include "ptx/body.h"

/* The longest real list is the 128 accumulators of a wgmma, or the arguments of a call. */
enum { MAX_ITEMS = 4096 };

struct list {
    struct ptx_operand *items;
    uint32_t count;
};

static struct ptx_operand literal(struct constant value)
{
    return (struct ptx_operand){.kind = PTX_OPERAND_IMM, .type = value.type, .bits = value.bits};
}

static struct ptx_operand list_of(struct list list)
{
    return (struct ptx_operand){.kind = PTX_OPERAND_LIST, .count = list.count, .items = list.items};
}

/* Lists do not nest: one inside another gives its items. */
static void append(struct body *body, struct list *list, struct ptx_operand operand)
{
    struct parser *p = body->p;
    bool nested = operand.kind == PTX_OPERAND_LIST;
    if (list->count >= MAX_ITEMS)
        UNSUPPORTED(p, p->token, "the limit of %d items in a list is passed", MAX_ITEMS);
    for (uint32_t i = 0; i < (nested ? operand.count : 1); i++)
        ARENA_PUSH(p->arena, list->items, list->count, nested ? operand.items[i] : operand);
}

void ptx_refuse_undeclared(struct body *body, struct token name)
{
    MALFORMED(body->p, name, "'%.*s' is not declared", SPAN_ARGS(name.span));
}

/* Stands in for an operand that makes its instruction a gap. */
static struct ptx_operand gap(struct body *body, const char *what)
{
    ptx_add_gap(body->p, body->function, body->start, what);
    return literal((struct constant){PTX_S64, 0});
}

/* `.x` to `.w`, or `.r` to `.a`. */
static unsigned parse_member(struct parser *p, unsigned count)
{
    static const char letters[] = "xyzwrgba";
    const char *letter = p->token.span.length == 2 ? strchr(letters, p->token.span.text[1]) : NULL;
    if (!letter || (unsigned)(letter - letters) % 4 >= count)
        lex_unexpected(p, "a member of this vector");
    lex_take(p);
    return (unsigned)(letter - letters) % 4;
}

static struct ptx_operand register_member(struct body *body, struct binding *binding,
                                          unsigned member)
{
    return (struct ptx_operand){.kind = PTX_OPERAND_REG,
                                .type = binding->type,
                                .reg = scope_use_register(body, binding, member)};
}

/* `.b` and one to four byte numbers, or `.h` and one or two half-word numbers. */
static const char *parse_selector(struct parser *p)
{
    struct span word = p->token.span;
    bool bytes = word.text[1] == 'b';
    size_t digits = word.length - 2;
    if ((!bytes && word.text[1] != 'h') || digits < 1 || digits > (bytes ? 4 : 2) ||
        strspn(word.text + 2, bytes ? "01234567" : "0123") != digits)
        lex_unexpected(p, "a selector such as .b0 or .h1");
    lex_take(p);
    return arena_strndup(p->arena, word.text + 1, word.length - 1);
}

static struct ptx_operand parse_register(struct body *body, struct binding *binding)
{
    struct parser *p = body->p;
    if (binding->vector > 1 && p->token.kind != TOKEN_DOTTED) {
        struct list list = {0};
        for (unsigned i = 0; i < binding->vector; i++)
            append(body, &list, register_member(body, binding, i));
        return list_of(list);
    }
    unsigned member = binding->vector > 1 ? parse_member(p, binding->vector) : 0;
    struct ptx_operand operand = register_member(body, binding, member);
    if (p->token.kind == TOKEN_DOTTED)
        operand.selector = parse_selector(p);
    return operand;
}

/* After the `[` of `name[element]`, `name[register]` or `name[register + elements]`. */
static struct ptx_operand parse_element(struct body *body, struct ptx_operand array)
{
    struct parser *p = body->p;
    struct binding *binding = p->token.kind == TOKEN_NAME ? scope_find(body, p->token.span) : NULL;
    bool has_register = binding && binding->kind == BIND_REGISTER;
    struct ptx_operand index = {0};
    if (has_register) {
        lex_take(p);
        index = parse_register(body, binding);
        body->array = array.variable;
    }
    uint64_t elements = has_register ? (uint64_t)ptx_parse_offset(p) : ptx_parse_integer(p);
    array.offset = (int64_t)(elements * (ptx_type_bits(array.variable->type) / 8));
    lex_expect(p, ']');
    return has_register ? helper_element(body, array, index) : array;
}

/* `name`, `name + bytes` or `name[element]`. */
static struct ptx_operand parse_variable(struct body *body, const struct ptx_variable *variable)
{
    struct parser *p = body->p;
    struct ptx_operand operand = {
        .kind = PTX_OPERAND_VARIABLE, .type = PTX_U64, .variable = variable};
    if (variable->undefined) {
        char *what = arena_alloc(p->arena, strlen(variable->name) + 32, 1);
        stpcpy(stpcpy(what, "the undefined variable "), variable->name);
        gap(body, what);
    }
    if (lex_accept(p, '['))
        return parse_element(body, operand);
    operand.offset = ptx_parse_offset(p);
    return operand;
}

/* The fourth member of a special vector is unused, and reads as 0. */
static struct ptx_operand special(enum ptx_sreg first, unsigned member)
{
    if (member == 3)
        return literal((struct constant){PTX_S64, 0});
    return (struct ptx_operand){
        .kind = PTX_OPERAND_SREG, .type = ptx_sregs[first].type, .sreg = first + member};
}

static struct ptx_operand parse_special_vector(struct body *body, enum ptx_sreg x)
{
    if (body->p->token.kind == TOKEN_DOTTED)
        return special(x, parse_member(body->p, 4));
    struct list list = {0};
    for (unsigned member = 0; member < 4; member++)
        append(body, &list, special(x, member));
    return list_of(list);
}

/* Tells a slip such as `%r99` from a special register that we lack, such as `%pm0`. */
static bool looks_special(struct span name)
{
    size_t letters = strspn(name.text + 1, "abcdefghijklmnopqrstuvwxyz_");
    return letters > 2 || strncmp(name.text, "%pm", 3) == 0;
}

static struct ptx_operand parse_special(struct body *body, struct token name)
{
    for (enum ptx_sreg sreg = 0; sreg < SREG_COUNT; sreg++) {
        const char *spelling = ptx_sregs[sreg].spelling;
        if (strncmp(spelling, name.span.text, name.span.length) != 0)
            continue;
        if (spelling[name.span.length] == '.')
            return parse_special_vector(body, sreg);
        if (spelling[name.span.length] == 0)
            return special(sreg, 0);
    }
    if (!looks_special(name.span))
        ptx_refuse_undeclared(body, name);
    if (strncmp(name.span.text, "%pm", strlen("%pm")) != 0 &&
        strncmp(name.span.text, "%envreg", strlen("%envreg")) != 0)
        ptx_object(body->p, name, "'%.*s' is not declared", SPAN_ARGS(name.span));
    lex_accept(body->p, TOKEN_DOTTED);
    return gap(body, arena_strndup(body->p->arena, name.span.text, name.span.length));
}

static bool is_declared_later(const struct parser *p, const struct symbol *symbol, struct token use)
{
    const struct ptx_unit *unit = &p->module->units[p->unit];
    size_t declaration = (uintptr_t)symbol->declared_at - (uintptr_t)unit->text;
    return declaration < unit->length && declaration > (size_t)(use.span.text - unit->text);
}

static struct ptx_operand parse_name(struct body *body)
{
    struct token name = lex_take(body->p);
    if (span_is(name.span, "_"))
        return (struct ptx_operand){.kind = PTX_OPERAND_SINK};
    struct binding *binding = scope_find(body, name.span);
    if (binding && binding->kind == BIND_REGISTER)
        return parse_register(body, binding);
    if (binding)
        return parse_variable(body, binding->variable);
    const struct symbol *symbol = ptx_lookup(body->p, name.span);
    if (symbol && is_declared_later(body->p, symbol, name))
        ptx_object(body->p, name, "'%.*s' is used before it is declared", SPAN_ARGS(name.span));
    if (symbol && symbol->opaque)
        return gap(body, "a texture or surface reference");
    if (symbol && symbol->variable)
        return parse_variable(body, symbol->variable);
    if (symbol)
        return (struct ptx_operand){.kind = PTX_OPERAND_FUNCTION,
                                    .type = PTX_U64,
                                    .function = ptx_resolve_alias(symbol->function)};
    if (name.span.text[0] == '%')
        return parse_special(body, name);
    return (struct ptx_operand){.kind = PTX_OPERAND_LABEL};
}

static bool is_name(struct token token)
{
    return token.kind == TOKEN_NAME && !span_is(token.span, "WARP_SZ");
}

static struct ptx_operand parse_value(struct body *body)
{
    struct parser *p = body->p;
    struct token sign = p->token;
    if (is_name(sign))
        return parse_name(body);
    if ((sign.kind != '!' && sign.kind != '-') || !is_name(lex_peek(p))) {
        if (sign.kind != TOKEN_NUMBER && sign.kind != TOKEN_NAME &&
            (sign.kind == TOKEN_END || sign.kind >= TOKEN_NAME || !strchr("(+-!~", sign.kind)))
            lex_unexpected(p, "an operand");
        return literal(ptx_parse_constant(p));
    }
    lex_take(p);
    struct ptx_operand operand = parse_name(body);
    bool in_register = operand.kind == PTX_OPERAND_REG || operand.kind == PTX_OPERAND_SREG;
    if (!in_register || (sign.kind == '!') != (operand.type == PTX_PRED))
        MALFORMED(p, sign, "'%c' cannot be applied to this operand", sign.kind);
    operand.negated = true;
    return operand;
}

/* A value inside another operand, where no label can be. */
static struct ptx_operand parse_item(struct body *body)
{
    struct token first = body->p->token;
    struct ptx_operand item = parse_value(body);
    if (item.kind == PTX_OPERAND_LABEL)
        ptx_refuse_undeclared(body, first);
    return item;
}

static void parse_items(struct body *body, struct list *list, int close)
{
    do
        append(body, list, parse_item(body));
    while (lex_accept(body->p, ','));
    lex_expect(body->p, close);
}

/* `[base + offset]`, or `[handle, {x, y}]` with maybe a sampler between. */
static struct ptx_operand parse_brackets(struct body *body, enum syntax *syntax)
{
    struct parser *p = body->p;
    struct token first = p->token;
    struct ptx_operand base = parse_item(body);
    if (p->token.kind == ',') {
        struct list list = {0};
        append(body, &list, base);
        while (lex_accept(p, ',')) {
            if (lex_accept(p, '{'))
                parse_items(body, &list, '}');
            else
                append(body, &list, parse_item(body));
        }
        lex_expect(p, ']');
        *syntax = SYNTAX_COORDS;
        return list_of(list);
    }
    if (base.kind == PTX_OPERAND_LIST || base.kind == PTX_OPERAND_SINK || base.negated ||
        base.selector || base.type == PTX_PRED || ptx_type_is_float(base.type))
        MALFORMED(p, first, "'%.*s' cannot be an address", SPAN_ARGS(first.span));
    struct ptx_operand address = {.kind = PTX_OPERAND_ADDRESS, .count = 1};
    address.type = base.type = ptx_type_bits(base.type) <= 32 ? PTX_U32 : PTX_U64;
    address.offset = base.kind == PTX_OPERAND_VARIABLE ? base.offset : ptx_parse_offset(p);
    base.offset = 0;
    address.items = memcpy(ARENA_NEW(p->arena, struct ptx_operand, 1), &base, sizeof base);
    lex_expect(p, ']');
    *syntax = SYNTAX_ADDRESS;
    return address;
}

static struct ptx_operand parse_operand(struct body *body, enum syntax *syntax)
{
    struct parser *p = body->p;
    struct list list = {0};
    if (lex_accept(p, '['))
        return parse_brackets(body, syntax);
    if (span_is(body->start.span, "call") && lex_accept(p, '(')) {
        if (!lex_accept(p, ')'))
            parse_items(body, &list, ')');
        *syntax = SYNTAX_PARENS;
        return list_of(list);
    }
    struct token first = p->token;
    if (lex_accept(p, '{'))
        parse_items(body, &list, '}');
    struct ptx_operand operand = list.count ? list_of(list) : parse_value(body);
    if (operand.kind == PTX_OPERAND_REG && !operand.negated && p->token.kind == '+')
        operand = helper_sum(body, operand, ptx_parse_offset(p));
    *syntax = operand.kind == PTX_OPERAND_LIST ? SYNTAX_VECTOR : SYNTAX_PLAIN;
    if (!lex_accept(p, '|'))
        return operand;
    if (operand.kind == PTX_OPERAND_LABEL)
        ptx_refuse_undeclared(body, first);
    struct ptx_operand second = parse_item(body);
    if (second.type != PTX_PRED && second.kind != PTX_OPERAND_SINK)
        MALFORMED(p, first, "a predicate must follow '|'");
    list = (struct list){0};
    append(body, &list, operand);
    append(body, &list, second);
    *syntax = SYNTAX_PAIR;
    return list_of(list);
}

void ptx_parse_operands(struct body *body, struct written *written)
{
    struct parser *p = body->p;
    written->count = 0;
    if (lex_accept(p, ';'))
        return;
    do {
        unsigned i = written->count++;
        if (i == MAX_OPERANDS)
            MALFORMED(p, p->token, "no instruction has so many operands");
        written->tokens[i] = p->token;
        body->array = NULL;
        written->operands[i] = parse_operand(body, &written->syntax[i]);
        written->arrays[i] = body->array;
    } while (lex_accept(p, ','));
    if (!lex_accept(p, ';'))
        lex_unexpected(p, "',' or ';'");
}
