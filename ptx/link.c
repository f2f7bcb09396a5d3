/* Gives each module-level name its meaning, across units. */
#include "ptx/parser.h"

struct symbol *ptx_lookup(const struct parser *p, struct span name)
{
    return ptx_names_get(&p->module->state->units[p->unit].symbols, name);
}

struct ptx_variable *ptx_add_variable(struct parser *p)
{
    struct ptx_module *module = p->module;
    struct ptx_variable *variable = ARENA_NEW(p->arena, struct ptx_variable, 1);
    variable->index = module->variable_count;
    variable->undefined = true;
    ARENA_PUSH(p->arena, module->variables, module->variable_count, variable);
    return variable;
}

static struct symbol *add_symbol(struct parser *p, bool is_function)
{
    struct ptx_module *module = p->module;
    struct symbol *symbol = ARENA_NEW(p->arena, struct symbol, 1);
    if (is_function) {
        symbol->function = ARENA_NEW(p->arena, struct ptx_function, 1);
        symbol->function->index = module->function_count;
        ARENA_PUSH(p->arena, module->functions, module->function_count, symbol->function);
    } else {
        symbol->variable = ptx_add_variable(p);
    }
    return symbol;
}

struct symbol *ptx_declare_symbol(struct parser *p, struct token name, enum linkage linkage,
                                  bool is_function)
{
    struct ptx_module_state *state = p->module->state;
    struct symbol *exported = linkage ? ptx_names_get(&state->exported, name.span) : NULL;
    struct symbol *symbol = ptx_lookup(p, name.span);
    if (!symbol) {
        symbol = exported ? exported : add_symbol(p, is_function);
        symbol->declared_at = p->token.span.text;
        ptx_names_set(&state->units[p->unit].symbols, p->arena, name.span, symbol);
    }
    if (linkage && !exported)
        ptx_names_set(&state->exported, p->arena, name.span, symbol);
    if (is_function != (symbol->function != NULL))
        MALFORMED(p, name, "'%.*s' is both a function and a variable", SPAN_ARGS(name.span));
    return symbol;
}

static bool is_strong(enum linkage linkage)
{
    return linkage != LINK_WEAK && linkage != LINK_COMMON;
}

/* Whether a second definition replaces the first. */
static bool overrides(struct parser *p, struct token name, enum linkage second, enum linkage first)
{
    if (is_strong(first) && is_strong(second))
        MALFORMED(p, name, "'%.*s' is defined twice", SPAN_ARGS(name.span));
    return !is_strong(first) && (is_strong(second) || second > first);
}

void ptx_link_variable(struct parser *p, struct token name, struct symbol *symbol,
                       enum linkage linkage, struct ptx_variable variable)
{
    struct ptx_variable *present = symbol->variable;
    if (present->name && present->space != variable.space)
        MALFORMED(p, name, "'%.*s' is declared in two state spaces", SPAN_ARGS(name.span));
    uint32_t align = present->align > variable.align ? present->align : variable.align;
    bool wins = present->undefined;
    if (!present->undefined && !variable.undefined) {
        bool both_common = linkage == LINK_COMMON && symbol->linkage == LINK_COMMON;
        wins = both_common ? variable.size > present->size
                           : overrides(p, name, linkage, symbol->linkage);
    }
    if (wins) {
        variable.index = present->index;
        *present = variable;
        symbol->linkage = linkage;
    }
    present->align = align;
}

static bool same_signature(const struct ptx_function *a, const struct ptx_function *b)
{
    bool same = a->result_count == b->result_count && a->param_count == b->param_count;
    for (uint32_t i = 0; same && i < a->result_count + a->param_count; i++)
        same = a->variables[i]->size == b->variables[i]->size;
    return same;
}

void ptx_link_function(struct parser *p, struct token name, enum linkage linkage,
                       struct ptx_function function)
{
    struct symbol *symbol = ptx_declare_symbol(p, name, linkage, true);
    struct ptx_function *present = symbol->function;
    if (present->name && present->unit == function.unit && !same_signature(present, &function))
        ptx_object(p, name, "'%.*s' was declared with other parameters", SPAN_ARGS(name.span));
    if (present->name && !function.defined)
        return;
    bool taken = present->defined || (present->name && present->state->aliasee);
    if (taken && !overrides(p, name, linkage, symbol->linkage))
        return;
    function.index = present->index;
    *present = function;
    symbol->linkage = linkage;
}

static struct ptx_function *function_named(struct parser *p, struct token name)
{
    const struct symbol *symbol = ptx_lookup(p, name.span);
    if (!symbol || !symbol->function || symbol->function->is_kernel)
        MALFORMED(p, name, "'%.*s' is not a device function", SPAN_ARGS(name.span));
    return symbol->function;
}

void ptx_link_alias(struct parser *p, struct token alias, struct token aliasee)
{
    struct ptx_function *function = function_named(p, alias);
    struct ptx_function *target = ptx_resolve_alias(function_named(p, aliasee));
    if (function->defined || function == target)
        MALFORMED(p, alias, "'%.*s' is defined twice", SPAN_ARGS(alias.span));
    function->state->aliasee = target;
}

struct ptx_function *ptx_resolve_alias(struct ptx_function *function)
{
    return function->state->aliasee ? function->state->aliasee : function;
}

static void finish_relocs(struct ptx_module *module, const struct ptx_variable *variable)
{
    struct ptx_reloc *relocs = (struct ptx_reloc *)variable->relocs;
    for (uint32_t i = 0; i < variable->reloc_count; i++)
        if (relocs[i].function)
            relocs[i].function = ptx_resolve_alias(module->functions[relocs[i].function->index]);
}

void ptx_link_finish(struct ptx_module *module)
{
    uint64_t *const_bytes = &module->state->const_bytes;
    for (uint32_t i = 0; i < module->variable_count; i++) {
        struct ptx_variable *variable = module->variables[i];
        finish_relocs(module, variable);
        /* Shared memory that no unit defines is the launch's dynamic shared memory. */
        if (variable->space == PTX_SHARED && variable->undefined) {
            variable->undefined = false;
            variable->size = 0;
        }
        if (variable->space == PTX_CONST && !variable->undefined)
            *const_bytes = ((*const_bytes + variable->align - 1) & -(uint64_t)variable->align) +
                           variable->size;
    }
}

void ptx_module_define_externs(struct ptx_module *module)
{
    for (uint32_t i = 0; i < module->variable_count; i++)
        if (module->variables[i]->size > 0)
            module->variables[i]->undefined = false;
}

static const struct symbol *find_symbol(const struct ptx_module *module, const char *name)
{
    const struct symbol *symbol = ptx_names_get(&module->state->exported, span_of(name));
    for (uint32_t i = 0; !symbol && i < module->unit_count; i++)
        symbol = ptx_names_get(&module->state->units[i].symbols, span_of(name));
    return symbol;
}

const struct ptx_function *ptx_find_function(const struct ptx_module *module, const char *name)
{
    const struct symbol *symbol = find_symbol(module, name);
    return symbol && symbol->function ? ptx_resolve_alias(symbol->function) : NULL;
}

const struct ptx_variable *ptx_find_variable(const struct ptx_module *module, const char *name)
{
    const struct symbol *symbol = find_symbol(module, name);
    return symbol ? symbol->variable : NULL;
}
