/* A function's header: its parameters and directives. */
#include "base/debug.h"
#include "ptx/parser.h"

/* Of a kernel, as on every card since Volta. */
enum { MAX_PARAM_BYTES = 32764, MAX_PARAM_BYTES_BEFORE_8_1 = 4352 };

void ptx_add_gap(struct parser *p, struct ptx_function *function, struct token at, const char *what)
{
    struct ptx_function_state *state = function->state;
    ARENA_PUSH(p->arena, state->gaps, state->gap_count,
               (struct ptx_gap){.what = what, .line = at.line, .text = at.span.text});
}

static void place_kernel_param(struct parser *p, struct token at, struct ptx_function *kernel,
                               struct ptx_variable *param)
{
    uint64_t offset = (kernel->param_bytes + param->align - 1ULL) & -(uint64_t)param->align;
    if (offset + param->size > MAX_PARAM_BYTES)
        MALFORMED(p, at, "a kernel's parameters cannot take more than %d bytes", MAX_PARAM_BYTES);
    const struct ptx_unit *unit = &p->module->units[p->unit];
    if (offset + param->size > MAX_PARAM_BYTES_BEFORE_8_1 &&
        (unit->version < 81 || unit->target < 70))
        ptx_object(p, at, "more than %d bytes of parameters need .version 8.1 and .target sm_70",
                   MAX_PARAM_BYTES_BEFORE_8_1);
    param->offset = (uint32_t)offset;
    kernel->param_bytes = (uint32_t)(offset + param->size);
}

static void pass_by_address(struct ptx_variable *param)
{
    param->unsized = true;
    param->type = PTX_U64;
    param->size = param->align = sizeof(uint64_t);
}

static void add_param(struct parser *p, struct ptx_function *function, struct ptx_variable *param)
{
    param->index = function->variable_count;
    ARENA_PUSH(p->arena, function->variables, function->variable_count, param);
}

/* Each member becomes a parameter, as it becomes an argument in a call. */
static void add_vector_register(struct parser *p, struct ptx_function *function,
                                struct ptx_variable vector, uint32_t count, int32_t *registers)
{
    for (uint32_t i = 0; i < count; i++) {
        struct ptx_variable *member = ARENA_NEW(p->arena, struct ptx_variable, 1);
        *member = vector;
        member->size = member->align = (uint32_t)(vector.size / count);
        member->reg = (*registers)++;
        add_param(p, function, member);
    }
}

/* `.reg` parameters are the function's first registers, and `registers` counts them. */
static void parse_param(struct parser *p, struct ptx_function *function, int32_t *registers)
{
    struct token at = p->token;
    struct specifier specifier = ptx_parse_specifier(p);
    bool is_register = specifier.space == PTX_GENERIC && !function->is_kernel;
    if (specifier.space != PTX_PARAM && !is_register)
        MALFORMED(p, at, "a parameter cannot be %.*s", SPAN_ARGS(at.span));
    bool is_result = !function->name; /* results come before the name */
    struct extent extent;
    struct ptx_variable *param = ARENA_NEW(p->arena, struct ptx_variable, 1);
    *param = ptx_parse_declarator(p, lex_expect(p, TOKEN_NAME), &specifier, &extent);
    if (param->size == 0 && (function->is_kernel || is_result || p->token.kind != ')'))
        ptx_object(p, at, "only a device function's last parameter can lack a size");
    else if (param->size == 0 && !is_register)
        pass_by_address(param);
    if (is_register && specifier.vector > 1 && extent.count == 1) {
        add_vector_register(p, function, *param, specifier.vector, registers);
        return;
    }
    if (is_register && extent.count > 0)
        ptx_add_gap(p, function, at, "a .reg parameter that is an array");
    if (is_register || param->unsized)
        param->reg = (*registers)++;
    if (function->is_kernel)
        place_kernel_param(p, at, function, param);
    add_param(p, function, param);
}

static uint32_t parse_params(struct parser *p, struct ptx_function *function, int32_t *registers)
{
    uint32_t before = function->variable_count;
    if (!lex_accept(p, '(') || lex_accept(p, ')'))
        return 0;
    do
        parse_param(p, function, registers);
    while (lex_accept(p, ','));
    lex_expect(p, ')');
    return function->variable_count - before;
}

/* One to `count` numbers; those left out are 1. */
static void parse_numbers(struct parser *p, uint32_t *numbers, unsigned count)
{
    numbers[0] = ptx_parse_count(p);
    for (unsigned i = 1; i < count; i++)
        numbers[i] = lex_accept(p, ',') ? ptx_parse_count(p) : 1;
}

static void parse_directive(struct parser *p, struct ptx_function *function)
{
    uint32_t for_ptxas;
    const struct {
        const char *word;
        uint32_t *numbers;
        unsigned count;
    } tunings[] = {
        {".maxntid", function->max_threads, 3},
        {".reqntid", function->required_threads, 3},
        {".reqnctapercluster", function->cluster_dim, 3},
        {".maxnreg", &function->max_registers, 1},
        {".minnctapersm", &function->min_blocks_per_sm, 1},
        {".maxnctapersm", &function->min_blocks_per_sm, 1},
        {".maxclusterrank", &function->max_cluster_rank, 1},
        {".abi_preserve", &for_ptxas, 1},
        {".abi_preserve_control", &for_ptxas, 1},
    };
    struct token word = lex_take(p);
    for (size_t i = 0; i < COUNT_OF(tunings); i++) {
        if (span_is(word.span, tunings[i].word)) {
            parse_numbers(p, tunings[i].numbers, tunings[i].count);
            if (tunings[i].numbers != &for_ptxas && (!function->is_kernel || !*tunings[i].numbers))
                ptx_object(p, word, "%s needs a kernel and a positive number", tunings[i].word);
            return;
        }
    }
    if (span_is(word.span, ".explicitcluster")) {
        function->explicit_cluster = true;
    } else if (span_is(word.span, ".pragma")) {
        ptx_parse_pragma(p);
    } else if (!span_is(word.span, ".noreturn")) {
        if (!span_is(word.span, ".blocksareclusters"))
            ptx_object(p, word, "'%.*s' is no directive of a function", SPAN_ARGS(word.span));
        ptx_add_gap(p, function, word, arena_strndup(p->arena, word.span.text, word.span.length));
        while (lex_accept(p, TOKEN_NUMBER) && lex_accept(p, ','))
            continue;
    }
}

/* A declaration may end without a semicolon, right before the next statement. */
static bool at_directive(const struct parser *p)
{
    struct token token = p->token;
    return token.kind == TOKEN_DOTTED && !ptx_starts_module_variable(token) &&
           !span_is(token.span, ".align") && !span_is(token.span, ".func") &&
           !span_is(token.span, ".entry");
}

struct token ptx_parse_signature(struct parser *p, struct ptx_function *function)
{
    int32_t registers = 0;
    function->state = ARENA_NEW(p->arena, struct ptx_function_state, 1);
    if (lex_accept_word(p, ".attribute"))
        ptx_parse_attributes(p);
    if (!function->is_kernel)
        function->result_count = parse_params(p, function, &registers);
    struct token name = lex_expect(p, TOKEN_NAME);
    function->name = arena_strndup(p->arena, name.span.text, name.span.length);
    function->param_count = parse_params(p, function, &registers);
    while (at_directive(p))
        parse_directive(p, function);
    if (function->max_threads[0] && function->required_threads[0])
        ptx_object(p, name, "a kernel cannot have both .maxntid and .reqntid");
    return name;
}

void ptx_parse_function(struct parser *p, enum linkage linkage)
{
    struct token start = lex_take(p);
    struct ptx_function function = {.unit = p->unit,
                                    .line = start.line,
                                    .is_kernel = span_is(start.span, ".entry"),
                                    .text = start.span.text};
    struct token name = ptx_parse_signature(p, &function);
    if (p->token.kind == '{') {
        if (linkage == LINK_EXTERN)
            ptx_object(p, name, "an .extern function cannot have a body");
        /* A variable in the body may hold this function's address. */
        ptx_link_function(p, name, linkage, function);
        function.defined = true;
        function.state->body = p->token;
        function.text_length = (size_t)(ptx_skip_block(p, function.state) - function.text);
    } else if (p->token.kind != TOKEN_DOTTED && !lex_accept(p, ';')) {
        lex_unexpected(p, "'{' or ';'");
    }
    ptx_link_function(p, name, linkage, function);
}
