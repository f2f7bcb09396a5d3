/* Finds all that a kernel can reach, and lays out its shared memory. */
#include "ptx/parser.h"

#include <assert.h>
#include <stdlib.h>

enum {
    DYNAMIC_SHARED_ALIGN = 16,
    SHARED_PIECE = 128, /* what a card rounds a block's shared memory up to */
    /* Code that aligns a generic pointer to a tile expects its shared address to be aligned too. */
    GENERIC_SHARED_ALIGN = 1024,
    MAX_STATIC_BYTES = 1 << 30,
};

struct reach {
    struct parser *p;
    struct ptx_kernel *kernel;
    uint32_t *shared; /* the index of the variable, for each use of a shared one */
    uint32_t shared_count;
    bool calls_indirectly, converts_shared;
};

typedef void visitor(struct reach *reach, const struct ptx_insn *insn,
                     const struct ptx_operand *operand);

static void visit_operands(struct reach *reach, const struct ptx_function *function, visitor *visit)
{
    for (uint32_t i = 0; i < function->insn_count; i++) {
        const struct ptx_insn *insn = &function->insns[i];
        for (unsigned n = 0; n < insn->operand_count && insn->op != OP_BRX; n++) {
            const struct ptx_operand *operand = &insn->operands[n];
            visit(reach, insn, operand);
            for (uint32_t item = 0; item < operand->count; item++)
                visit(reach, insn, &operand->items[item]);
        }
    }
}

static bool is_callee(const struct ptx_insn *insn, const struct ptx_operand *operand)
{
    return insn->op == OP_CALL && operand == &insn->operands[1];
}

static void take_address(struct ptx_module *module, const struct ptx_function *function)
{
    module->functions[function->index]->address_taken = true;
}

static void note_address(struct reach *reach, const struct ptx_insn *insn,
                         const struct ptx_operand *operand)
{
    if (operand->kind == PTX_OPERAND_FUNCTION && !is_callee(insn, operand))
        take_address(reach->p->module, operand->function);
}

/* Another kernel may have stored the pointer that this one calls, so every body counts. One that is
 * malformed never runs, and so stores nothing. */
static void find_taken_addresses(struct reach *reach)
{
    struct parser *p = reach->p;
    struct ptx_module *module = p->module;
    for (uint32_t i = 0; i < module->function_count; i++) {
        if (ptx_parse_body(module, module->functions[i], p->error))
            visit_operands(reach, module->functions[i], note_address);
        else if (p->error->status == PTX_NO_MEMORY)
            ptx_parser_escape(p);
    }
    for (uint32_t i = 0; i < module->variable_count; i++) {
        const struct ptx_variable *variable = module->variables[i];
        for (uint32_t n = 0; n < variable->reloc_count; n++)
            if (variable->relocs[n].function)
                take_address(module, variable->relocs[n].function);
    }
    module->state->addresses_known = true;
}

static void add_function(struct reach *reach, const struct ptx_function *function)
{
    struct ptx_kernel *kernel = reach->kernel;
    if (function->state->reached_by == kernel)
        return;
    function->state->reached_by = kernel;
    ARENA_PUSH(reach->p->arena, kernel->functions, kernel->function_count, function);
}

static void add_indirect_targets(struct reach *reach)
{
    const struct ptx_module *module = reach->p->module;
    reach->calls_indirectly = true;
    if (!module->state->addresses_known)
        find_taken_addresses(reach);
    for (uint32_t i = 0; i < module->function_count; i++)
        if (module->functions[i]->address_taken && !module->functions[i]->is_kernel)
            add_function(reach, module->functions[i]);
}

static void follow(struct reach *reach, const struct ptx_insn *insn,
                   const struct ptx_operand *operand)
{
    if (is_callee(insn, operand) && operand->kind == PTX_OPERAND_FUNCTION)
        add_function(reach, operand->function);
    else if (is_callee(insn, operand) && !reach->calls_indirectly)
        add_indirect_targets(reach);
    reach->converts_shared |= insn->op == OP_CVTA && insn->space == PTX_SHARED;
    if (operand->kind == PTX_OPERAND_VARIABLE && operand->variable->space == PTX_SHARED)
        ARENA_PUSH(&reach->p->scratch, reach->shared, reach->shared_count,
                   operand->variable->index);
}

static uint64_t align_up(uint64_t offset, uint64_t align)
{
    return (offset + align - 1) & -align;
}

/* The device refuses a launch that needs more than the card has; this keeps the sums in range. */
static uint32_t bounded(struct reach *reach, uint64_t bytes, const char *space)
{
    if (bytes > MAX_STATIC_BYTES) {
        ptx_error_set(reach->p->error, PTX_MALFORMED,
                      "%.300s declares more %s memory than any card has",
                      reach->kernel->entry->name, space);
        ptx_parser_escape(reach->p);
    }
    return (uint32_t)bytes;
}

static int by_value(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

uint32_t ptx_shared_address(const struct ptx_kernel *kernel, const struct ptx_variable *variable)
{
    const struct ptx_shared_place *place =
        bsearch(&variable->index, kernel->shared, kernel->shared_count, sizeof *place, by_value);
    assert(place);
    return place->address;
}

/* Sorts the indices and drops those that repeat. Returns how many are left. */
static uint32_t make_set(uint32_t *indices, uint32_t count)
{
    if (count > 0)
        qsort(indices, count, sizeof *indices, by_value);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (kept == 0 || indices[i] != indices[kept - 1])
            indices[kept++] = indices[i];
    return kept;
}

/* Static variables go in the order of their declarations. All dynamic ones start after them. */
static void lay_out_shared(struct reach *reach)
{
    struct ptx_kernel *kernel = reach->kernel;
    struct ptx_variable *const *variables = kernel->module->variables;
    uint32_t count = make_set(reach->shared, reach->shared_count);
    struct ptx_shared_place *places = ARENA_NEW(reach->p->arena, struct ptx_shared_place, count);
    uint32_t end = PTX_RESERVED_SHARED;
    uint32_t dynamic_align = DYNAMIC_SHARED_ALIGN;
    bool has_dynamic = false;
    kernel->shared_alignment = reach->converts_shared ? GENERIC_SHARED_ALIGN : SHARED_PIECE;
    for (uint32_t i = 0; i < count; i++) {
        const struct ptx_variable *variable = variables[reach->shared[i]];
        places[i].variable = variable->index;
        if (reach->converts_shared && kernel->shared_alignment < variable->align)
            kernel->shared_alignment = variable->align;
        if (variable->size > 0) {
            places[i].address = bounded(reach, align_up(end, variable->align), "shared");
            end = bounded(reach, places[i].address + variable->size, "shared");
        } else {
            has_dynamic = true;
            dynamic_align = variable->align > dynamic_align ? variable->align : dynamic_align;
        }
    }
    kernel->dynamic_shared_address = bounded(reach, align_up(end, dynamic_align), "shared");
    kernel->static_shared =
        (has_dynamic ? kernel->dynamic_shared_address : end) - PTX_RESERVED_SHARED;
    for (uint32_t i = 0; i < count; i++)
        if (variables[reach->shared[i]]->size == 0)
            places[i].address = kernel->dynamic_shared_address;
    kernel->shared = places;
    kernel->shared_count = count;
}

static void count_local(struct reach *reach, const struct ptx_function *function)
{
    uint32_t *bytes = &reach->kernel->local_bytes;
    for (uint32_t i = 0; i < function->variable_count; i++) {
        const struct ptx_variable *variable = function->variables[i];
        if (variable->space == PTX_LOCAL)
            *bytes = bounded(reach, align_up(*bytes, variable->align) + variable->size, "local");
        else
            bounded(reach, variable->align + variable->size, "parameter");
    }
}

/* `argument` points to a kernel that has its entry. It is replaced by one in the module's arena. */
static void explore(struct parser *p, void *argument)
{
    struct ptx_module *module = p->module;
    struct ptx_kernel **result = (struct ptx_kernel **)argument;
    struct ptx_kernel *kernel = ARENA_NEW(p->arena, struct ptx_kernel, 1);
    *kernel = **result;
    struct reach reach = {.p = p, .kernel = kernel};
    add_function(&reach, kernel->entry);
    for (uint32_t i = 0; i < kernel->function_count; i++) {
        struct ptx_function *function = module->functions[kernel->functions[i]->index];
        if (!ptx_parse_body(module, function, p->error))
            ptx_parser_escape(p);
        visit_operands(&reach, function, follow);
        count_local(&reach, function);
    }
    lay_out_shared(&reach);
    *result = kernel;
}

const struct ptx_kernel *ptx_kernel_gaps(struct ptx_module *module,
                                         const struct ptx_function *entry,
                                         void (*report)(const struct ptx_gap *gap, void *context),
                                         void *context, struct ptx_error *error)
{
    if (!entry->is_kernel || !entry->defined) {
        ptx_error_set(error, PTX_MALFORMED, "the module defines no kernel %.400s", entry->name);
        return NULL;
    }
    struct ptx_kernel *kernel = &(struct ptx_kernel){
        .module = module, .entry = entry, .const_bytes = (uint32_t)module->state->const_bytes};
    if (!ptx_parser_run(module, explore, (void *)&kernel, error))
        return NULL;
    error->status = PTX_OK;
    for (uint32_t i = 0; i < kernel->function_count; i++) {
        const struct ptx_function *function = kernel->functions[i];
        for (uint32_t n = 0; n < function->state->gap_count; n++) {
            struct ptx_gap gap = function->state->gaps[n];
            gap.function = function;
            report(&gap, context);
        }
    }
    return kernel;
}

static void keep_first(const struct ptx_gap *gap, void *context)
{
    struct ptx_gap *first = context;
    if (!first->what)
        *first = *gap;
}

const struct ptx_kernel *ptx_kernel_prepare(struct ptx_module *module,
                                            const struct ptx_function *entry,
                                            struct ptx_error *error)
{
    struct ptx_gap gap = {0};
    const struct ptx_kernel *kernel = ptx_kernel_gaps(module, entry, keep_first, &gap, error);
    if (!gap.what)
        return kernel;
    struct token at = {.line = gap.line, .span = {gap.text, 0}};
    ptx_error_at(error, PTX_UNSUPPORTED, &module->units[gap.function->unit], at,
                 "%.256s is not supported", gap.what);
    return NULL;
}
