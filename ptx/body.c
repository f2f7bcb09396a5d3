/* The statements of a function's body. */
#include "ptx/body.h"

static void bind_variable(struct body *body, struct token at, const struct ptx_variable *variable)
{
    at.span = span_of(variable->name);
    scope_bind(body, BIND_VARIABLE, at)->variable = variable;
}

static struct binding *bind_register(struct body *body, enum binding_kind kind, struct token name,
                                     enum ptx_type type, uint32_t vector)
{
    struct binding *binding = scope_bind(body, kind, name);
    binding->type = type;
    binding->vector = vector;
    return binding;
}

/* The members of a vector are parameters that share the very same name. */
static void bind_register_param(struct body *body, uint32_t first)
{
    const struct ptx_function *function = body->function;
    const struct ptx_variable *param = function->variables[first];
    if (first > 0 && function->variables[first - 1]->name == param->name)
        return;
    uint32_t count = 1;
    while (first + count < function->variable_count &&
           function->variables[first + count]->name == param->name)
        count++;
    struct token name = {.line = function->line, .span = span_of(param->name)};
    struct binding *binding = bind_register(body, BIND_REGISTER, name, param->type, count);
    for (uint32_t member = 0; member < count; member++)
        scope_use_register(body, binding, member);
}

static void bind_params(struct body *body)
{
    const struct ptx_function *function = body->function;
    for (uint32_t i = 0; i < function->variable_count; i++) {
        const struct ptx_variable *param = function->variables[i];
        ARENA_PUSH(&body->p->scratch, body->variables, body->variable_count, param);
        if (param->reg < 0)
            bind_variable(body, function->state->body, param);
        else
            bind_register_param(body, i);
    }
}

static void parse_register(struct body *body, const struct specifier *specifier)
{
    struct parser *p = body->p;
    struct token name = lex_expect(p, TOKEN_NAME);
    bool is_range = lex_accept(p, '<');
    struct binding *binding = bind_register(body, is_range ? BIND_RANGE : BIND_REGISTER, name,
                                            specifier->type, specifier->vector);
    if (is_range) {
        binding->count = ptx_parse_count(p);
        lex_expect(p, '>');
    }
}

static void parse_private_variable(struct body *body, struct token name,
                                   const struct specifier *specifier)
{
    struct parser *p = body->p;
    struct extent extent;
    struct ptx_variable *variable = ARENA_NEW(p->arena, struct ptx_variable, 1);
    *variable = ptx_parse_declarator(p, name, specifier, &extent);
    if (variable->size == 0 && variable->space == PTX_LOCAL)
        ptx_object(p, name, "'%.*s' needs a size", SPAN_ARGS(name.span));
    variable->index = body->variable_count;
    ARENA_PUSH(&p->scratch, body->variables, body->variable_count, variable);
    bind_variable(body, name, variable);
}

static void parse_private_variables(struct body *body, const struct specifier *specifier)
{
    struct parser *p = body->p;
    struct token name = lex_expect(p, TOKEN_NAME);
    if (p->token.kind != '<') {
        parse_private_variable(body, name, specifier);
        return;
    }
    for (uint32_t i = 0, count = ptx_parse_numbering(p, name); i < count; i++)
        parse_private_variable(body, ptx_numbered_name(p, name, i), specifier);
}

static void parse_declaration(struct body *body)
{
    struct specifier specifier = ptx_parse_specifier(body->p);
    do {
        if (specifier.space == PTX_GENERIC)
            parse_register(body, &specifier);
        else
            parse_private_variables(body, &specifier);
    } while (lex_accept(body->p, ','));
    lex_expect(body->p, ';');
}

/* ptx_skip_block has read this declaration already. */
static void pass_hoisted(struct body *body)
{
    struct parser *p = body->p;
    const struct ptx_function_state *state = body->function->state;
    if (body->hoisted_seen == state->hoisted_count ||
        state->hoisted[body->hoisted_seen].start != p->token.span.text)
        lex_unexpected(p, "the end of a statement");
    const struct hoisted *hoisted = &state->hoisted[body->hoisted_seen++];
    for (uint32_t i = 0; i < hoisted->count; i++)
        bind_variable(body, p->token, p->module->variables[hoisted->first + i]);
    p->token = hoisted->after;
}

/* A file's number, a line and a column. `key` gets the bytes of the three. */
static struct ptx_loc *parse_position(struct parser *p, struct span *key)
{
    uint32_t *numbers = ARENA_NEW(&p->scratch, uint32_t, 3);
    for (unsigned i = 0; i < 3; i++)
        numbers[i] = ptx_parse_count(p);
    *key = (struct span){(const char *)numbers, 3 * sizeof *numbers};
    const char *file = ptx_names_get(&p->module->state->units[p->unit].files,
                                     (struct span){key->text, sizeof *numbers});
    struct ptx_loc *loc = ARENA_NEW(p->arena, struct ptx_loc, 1);
    *loc = (struct ptx_loc){.file = file ? file : "", .line = numbers[1], .column = numbers[2]};
    return loc;
}

/* `inlined_at` names the latest .loc of that position, which may be inlined in turn. */
static void parse_loc(struct body *body)
{
    struct parser *p = body->p;
    struct span key;
    struct ptx_loc *loc = parse_position(p, &key);
    while (lex_accept(p, ',')) {
        if (lex_accept_word(p, "function_name")) {
            if (!lex_accept(p, TOKEN_DOTTED)) {
                struct span label = lex_expect(p, TOKEN_NAME).span;
                loc->function_label =
                    memcpy(arena_alloc(p->arena, label.length + 1, 1), label.text, label.length);
            }
            ptx_parse_offset(p);
        } else if (lex_accept_word(p, "inlined_at")) {
            struct span caller_key;
            const struct ptx_loc *caller = parse_position(p, &caller_key);
            const struct ptx_loc *known = ptx_names_get(&body->locs, caller_key);
            loc->inlined_at = known ? known : caller;
        } else {
            lex_unexpected(p, "function_name or inlined_at");
        }
    }
    ptx_names_set(&body->locs, &p->scratch, key, loc);
    body->loc = loc;
}

static void parse_branch_targets(struct body *body, struct binding *list)
{
    struct parser *p = body->p;
    struct token *names = NULL;
    do {
        struct token name = lex_expect(p, TOKEN_NAME);
        if (p->token.kind != '<') {
            ARENA_PUSH(&p->scratch, names, list->count, name);
            continue;
        }
        uint32_t count = ptx_parse_numbering(p, name);
        if (count == 0)
            MALFORMED(p, name, "the function does not have these labels");
        for (uint32_t i = 0; i < count; i++)
            ARENA_PUSH(&p->scratch, names, list->count, ptx_numbered_name(p, name, i));
    } while (lex_accept(p, ','));
    struct ptx_operand *targets = ARENA_NEW(p->arena, struct ptx_operand, list->count);
    for (uint32_t i = 0; i < list->count; i++)
        scope_use_label(body, names[i], &targets[i]);
    list->targets = targets;
}

/* The targets have one signature, so any of them serves as the prototype. */
static const struct ptx_function *parse_call_targets(struct parser *p)
{
    const struct symbol *symbol;
    do {
        struct token name = lex_expect(p, TOKEN_NAME);
        symbol = ptx_lookup(p, name.span);
        if (!symbol || !symbol->function)
            MALFORMED(p, name, "'%.*s' is not a function", SPAN_ARGS(name.span));
    } while (lex_accept(p, ','));
    return symbol->function;
}

static void parse_labeled(struct body *body)
{
    struct parser *p = body->p;
    struct token name = lex_take(p);
    lex_take(p);
    if (lex_accept_word(p, ".branchtargets")) {
        parse_branch_targets(body, scope_bind(body, BIND_BRANCH_TARGETS, name));
    } else if (lex_accept_word(p, ".calltargets")) {
        scope_bind(body, BIND_PROTOTYPE, name)->prototype = parse_call_targets(p);
    } else if (lex_accept_word(p, ".callprototype")) {
        struct ptx_function *prototype = ARENA_NEW(&p->scratch, struct ptx_function, 1);
        ptx_parse_signature(p, prototype);
        scope_bind(body, BIND_PROTOTYPE, name)->prototype = prototype;
    } else {
        scope_bind(body, BIND_LABEL, name)->target = body->insn_count;
        return;
    }
    lex_expect(p, ';');
}

static int32_t parse_guard(struct body *body)
{
    struct token name = lex_expect(body->p, TOKEN_NAME);
    struct binding *binding = scope_find(body, name.span);
    if (!binding)
        ptx_refuse_undeclared(body, name);
    if (binding->type != PTX_PRED)
        MALFORMED(body->p, name, "a guard must be a predicate");
    return (int32_t)scope_use_register(body, binding, 0);
}

/* We know nothing of a gap's operands, except that its braces match. */
static void skip_operands(struct parser *p)
{
    for (size_t depth = 0; depth > 0 || !lex_accept(p, ';'); lex_take(p)) {
        if (p->token.kind == TOKEN_END || (p->token.kind == '}' && depth-- == 0))
            lex_unexpected(p, "';'");
        depth += p->token.kind == '{';
    }
}

static void parse_instruction(struct body *body)
{
    struct parser *p = body->p;
    struct token first = p->token;
    bool guarded = lex_accept(p, '@');
    bool negated = guarded && lex_accept(p, '!');
    int32_t guard = guarded ? parse_guard(body) : -1;
    body->start = p->token;
    struct form *form = ptx_parse_form(p);
    if (p->module->state->vets && form->vetted_for != &p->module->units[p->unit]) {
        form->vetted_for = &p->module->units[p->unit];
        ptx_vet_form(body, form);
    }
    struct ptx_insn insn = form->insn;
    insn.guard = guard;
    insn.guard_negated = negated;
    insn.line = first.line;
    insn.text = first.span.text;
    insn.loc = body->loc;
    if (form->row_count == 0) {
        ptx_add_gap(p, body->function, body->start, form->spelling);
        skip_operands(p);
    } else {
        struct written written;
        ptx_parse_operands(body, &written);
        ptx_check_operands(body, form, &written, &insn);
    }
    ARENA_PUSH(&p->scratch, body->insns, body->insn_count, insn);
}

static void parse_directive(struct body *body)
{
    struct parser *p = body->p;
    if (lex_accept_word(p, ".loc"))
        parse_loc(body);
    else if (lex_accept_word(p, ".pragma"))
        ptx_parse_pragma(p);
    else if (lex_accept_word(p, ".file"))
        ptx_parse_file(p);
    else if (ptx_starts_module_variable(ptx_past_alignments(p)))
        pass_hoisted(body);
    else if (ptx_starts_declaration(ptx_past_alignments(p)))
        parse_declaration(body);
    else
        lex_unexpected(p, "a declaration or an instruction");
}

static void parse_statement(struct body *body)
{
    struct parser *p = body->p;
    if (lex_accept(p, '{'))
        scope_open(body);
    else if (lex_accept(p, '}'))
        scope_close(body);
    else if (p->token.kind == TOKEN_DOTTED)
        parse_directive(body);
    else if (p->token.kind == TOKEN_NAME && lex_peek(p).kind == ':')
        parse_labeled(body);
    else if (p->token.kind == ';')
        ptx_object(p, lex_take(p), "this ';' ends no statement");
    else
        parse_instruction(body);
}

static void *keep(struct parser *p, const void *items, size_t count, size_t size)
{
    return count ? memcpy(arena_alloc(p->arena, count, size), items, count * size) : NULL;
}

static void parse_body(struct parser *p, void *argument)
{
    struct ptx_function *function = argument;
    struct body body = {.p = p, .function = function};
    p->unit = function->unit;
    p->token = function->state->body;
    bind_params(&body);
    do
        parse_statement(&body);
    while (body.depth > 0);

    function->insns = keep(p, body.insns, body.insn_count, sizeof *body.insns);
    function->insn_count = body.insn_count;
    function->registers = keep(p, body.registers, body.register_count, sizeof *body.registers);
    function->register_count = body.register_count;
    if (body.variable_count > function->variable_count) {
        function->variables = (const struct ptx_variable **)keep(
            p, (const void *)body.variables, body.variable_count, sizeof(void *));
        function->variable_count = body.variable_count;
    }
}

bool ptx_parse_body(struct ptx_module *module, struct ptx_function *function,
                    struct ptx_error *error)
{
    struct ptx_function_state *state = function->state;
    if (state->parsed || !function->defined)
        return true;
    if (state->failure) {
        *error = *state->failure;
        return false;
    }
    uint32_t header_gaps = state->gap_count;
    state->parsed = ptx_parser_run(module, parse_body, function, error);
    if (state->parsed)
        return true;
    state->gap_count = header_gaps;
    struct ptx_error *failure = ARENA_NEW(&module->arena, struct ptx_error, 1);
    if (failure && error->status != PTX_NO_MEMORY)
        state->failure = memcpy(failure, error, sizeof *error);
    return false;
}
