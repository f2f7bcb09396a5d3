/* The operands of `call (results), callee, (arguments), prototype`, of which only the callee must
 * be there. */
#include "ptx/body.h"

static struct ptx_operand take_list(const struct written *written, unsigned *next)
{
    if (*next < written->count && written->syntax[*next] == SYNTAX_PARENS)
        return written->operands[(*next)++];
    return (struct ptx_operand){.kind = PTX_OPERAND_LIST};
}

/* An indirect call names a prototype, a list of targets, or a table of functions. */
static const struct ptx_function *find_prototype(struct body *body, const struct written *written,
                                                 unsigned at)
{
    if (at >= written->count)
        MALFORMED(body->p, body->start, "a call through a register needs a prototype");
    struct token name = written->tokens[at];
    const struct binding *label = scope_find_label(body, name.span);
    if (label && label->kind == BIND_PROTOTYPE)
        return label->prototype;
    const struct ptx_operand *table = &written->operands[at];
    if (table->kind != PTX_OPERAND_VARIABLE || table->variable->reloc_count == 0 ||
        !table->variable->relocs[0].function)
        MALFORMED(body->p, name, "'%.*s' is not a prototype", SPAN_ARGS(name.span));
    return table->variable->relocs[0].function;
}

/* The callee gets the address of the array that it has no size for, or 0 if that is left out. */
static struct ptx_operand *with_address_last(struct body *body, const struct ptx_operand *list,
                                             uint32_t count)
{
    struct ptx_operand *items = ARENA_NEW(body->p->arena, struct ptx_operand, count);
    struct ptx_operand *last = &items[count - 1];
    *last = (struct ptx_operand){.kind = PTX_OPERAND_IMM, .type = PTX_U64};
    for (uint32_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    if (list->count < count)
        return items;
    if (last->kind != PTX_OPERAND_VARIABLE || last->variable->space != PTX_PARAM)
        MALFORMED(body->p, body->start, "argument %u must be a .param array", count);
    *last = helper_address(body, *last);
    return items;
}

static void check_list(struct body *body, struct ptx_operand *list,
                       const struct ptx_function *callee, bool results)
{
    uint32_t first = results ? 0 : callee->result_count;
    uint32_t count = results ? callee->result_count : callee->param_count;
    const char *noun = results ? "result" : "argument";
    /* A last parameter of no fixed size may be left out. */
    bool open = count > 0 && callee->variables[first + count - 1]->unsized;
    if (list->count != count && !(open && list->count == count - 1))
        MALFORMED(body->p, body->start, "the call has %u %ss, and its callee has %u", list->count,
                  noun, count);
    struct ptx_operand *items = (struct ptx_operand *)list->items;
    if (open)
        list->items = items = with_address_last(body, list, count);
    list->count = count;
    for (uint32_t i = 0; i < list->count; i++) {
        struct ptx_operand *item = &items[i];
        const struct ptx_variable *param = callee->variables[first + i];
        if (item->kind == PTX_OPERAND_VARIABLE && item->variable->space == PTX_PARAM) {
            if (item->variable->size != param->size)
                ptx_object(body->p, body->start, "%s %u has the wrong size", noun, i + 1);
            item->type = param->type;
            continue;
        }
        bool is_register = item->kind == PTX_OPERAND_REG;
        bool is_scalar = param->size == (ptx_type_bits(param->type) + 7) / 8;
        if (!is_scalar || item->selector || item->negated || item->kind == PTX_OPERAND_SINK ||
            (results && !is_register) ||
            (is_register && (item->type == PTX_PRED) != (param->type == PTX_PRED)))
            MALFORMED(body->p, body->start, "%s %u does not suit the callee", noun, i + 1);
        if (is_register && ptx_type_bits(item->type) != ptx_type_bits(param->type))
            ptx_object(body->p, body->start, "%s %u has the wrong size", noun, i + 1);
        ptx_give_type(body, item, param->type);
    }
}

void ptx_check_call(struct body *body, struct written *written)
{
    unsigned next = 0;
    struct ptx_operand results = take_list(written, &next);
    if (next == written->count)
        MALFORMED(body->p, body->start, "the call has no callee");
    struct token name = written->tokens[next];
    struct ptx_operand callee = written->operands[next++];
    struct ptx_operand arguments = take_list(written, &next);

    const struct ptx_function *signature = NULL;
    if (callee.kind == PTX_OPERAND_LABEL)
        ptx_refuse_undeclared(body, name);
    if (callee.kind == PTX_OPERAND_FUNCTION)
        signature = callee.function;
    else if (callee.kind == PTX_OPERAND_REG && callee.type != PTX_PRED)
        signature = find_prototype(body, written, next++);
    if (!signature || signature->is_kernel)
        MALFORMED(body->p, name, "'%.*s' cannot be called", SPAN_ARGS(name.span));
    if (next != written->count)
        MALFORMED(body->p, written->tokens[next], "the call has too many operands");
    check_list(body, &results, signature, true);
    check_list(body, &arguments, signature, false);

    callee.type = PTX_U64;
    written->operands[0] = results;
    written->operands[1] = callee;
    written->operands[2] = arguments;
    written->count = 3;
}
