/* The names of a body: nested scopes, ranges of registers, and labels. */
#include "ptx/body.h"

enum { MAX_INDEX_DIGITS = 9 };

static struct ptx_names *table_for(struct body *body, enum binding_kind kind)
{
    if (kind == BIND_RANGE)
        return &body->ranges;
    return kind >= BIND_LABEL ? &body->labels : &body->names;
}

void scope_open(struct body *body)
{
    lex_descend(body->p);
    body->depth++;
}

/* The innermost range that has the name. Its prefix may itself end in digits, and its number start
 * with zeros. */
static struct binding *find_range(const struct body *body, struct span name, uint32_t *found)
{
    struct binding *best = NULL;
    uint32_t index = 0;
    uint32_t weight = 1;
    for (size_t digits = 1; digits < name.length && digits <= MAX_INDEX_DIGITS; digits++) {
        struct span prefix = {name.text, name.length - digits};
        unsigned digit = (unsigned)(name.text[prefix.length] - '0');
        if (digit > 9)
            break;
        index += digit * weight;
        weight *= 10;
        struct binding *range = ptx_names_get(&body->ranges, prefix);
        while (range && index >= range->count)
            range = range->shadowed;
        if (range && (!best || range->depth > best->depth)) {
            best = range;
            *found = index;
        }
    }
    return best;
}

struct binding *scope_bind(struct body *body, enum binding_kind kind, struct token name)
{
    struct parser *p = body->p;
    struct ptx_names *table = table_for(body, kind);
    struct binding *shadowed = ptx_names_get(table, name.span);
    if (shadowed && shadowed->depth == body->depth)
        MALFORMED(p, name, "'%.*s' is declared twice", SPAN_ARGS(name.span));
    const struct binding *range =
        table == &body->names ? find_range(body, name.span, &(uint32_t){0}) : NULL;
    if (range && range->depth == body->depth)
        ptx_object(p, name, "'%.*s' is declared twice", SPAN_ARGS(name.span));
    struct binding *binding = ARENA_NEW(&p->scratch, struct binding, 1);
    binding->kind = kind;
    binding->name = name.span;
    binding->depth = body->depth;
    binding->shadowed = shadowed;
    binding->older = body->newest;
    body->newest = binding;
    ptx_names_set(table, &p->scratch, name.span, binding);
    return binding;
}

const struct binding *scope_find_label(const struct body *body, struct span name)
{
    return ptx_names_get(&body->labels, name);
}

void scope_use_label(struct body *body, struct token name, struct ptx_operand *operand)
{
    struct label_use *use = ARENA_NEW(&body->p->scratch, struct label_use, 1);
    *use = (struct label_use){name, operand, body->label_uses, body->depth};
    body->label_uses = use;
    operand->kind = PTX_OPERAND_LABEL;
}

static void resolve_labels(struct body *body)
{
    for (struct label_use **link = &body->label_uses; *link && (*link)->depth == body->depth;) {
        struct label_use *use = *link;
        const struct binding *label = scope_find_label(body, use->name.span);
        if (label && label->kind == BIND_LABEL && label->depth == body->depth) {
            use->operand->target = label->target;
            *link = use->older;
        } else if (--use->depth == 0) {
            MALFORMED(body->p, use->name, "there is no label '%.*s'", SPAN_ARGS(use->name.span));
        } else {
            link = &use->older;
        }
    }
}

void scope_close(struct body *body)
{
    resolve_labels(body);
    for (; body->newest && body->newest->depth == body->depth; body->newest = body->newest->older) {
        struct binding *binding = body->newest;
        ptx_names_set(table_for(body, binding->kind), &body->p->scratch, binding->name,
                      binding->shadowed);
    }
    body->depth--;
    lex_ascend(body->p);
}

struct binding *scope_find(struct body *body, struct span name)
{
    struct binding *named = ptx_names_get(&body->names, name);
    uint32_t index = 0;
    struct binding *range = find_range(body, name, &index);
    if (!range || (named && named->depth >= range->depth))
        return named;
    struct binding *member =
        ptx_names_get(&range->members, (struct span){(const char *)&index, sizeof index});
    if (!member) {
        member = ARENA_NEW(&body->p->scratch, struct binding, 1);
        member->name = name;
        member->type = range->type;
        member->vector = range->vector;
        member->count = index;
        ptx_names_set(&range->members, &body->p->scratch,
                      (struct span){(const char *)&member->count, sizeof index}, member);
    }
    return member;
}

uint32_t scope_use_register(struct body *body, struct binding *binding, unsigned member)
{
    if (!binding->registers[member]) {
        struct span name = binding->name;
        char *text = arena_alloc(body->p->arena, name.length + sizeof ".x", 1);
        memcpy(text, name.text, name.length);
        if (binding->vector > 1) {
            text[name.length] = '.';
            text[name.length + 1] = "xyzw4567"[member];
        }
        ARENA_PUSH(&body->p->scratch, body->registers, body->register_count,
                   (struct ptx_register){text, binding->type});
        binding->registers[member] = body->register_count;
    }
    return binding->registers[member] - 1;
}
