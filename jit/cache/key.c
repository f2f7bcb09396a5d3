/* The hash covers the parsed form and not the text, in which nvcc numbers labels and lines through
 * the whole file. Functions and variables count by their place in the kernel's links.
 *
 * Each structure is hashed whole, less the fields that are cleared here. So a new field counts by
 * itself, and a new pointer makes the cache miss; neither can bring stale code. */
#include "jit/cache/key.h"

#include "jit/cache/locate.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#if __has_builtin(__builtin_clear_padding)
#define CLEAR_PADDING(pointer) __builtin_clear_padding(pointer)
#else
#define CLEAR_PADDING(pointer) /* the parser's memory starts as zeros, so this seldom matters */
#endif
#define ADD(walk, structure)                              \
    do {                                                  \
        CLEAR_PADDING(&(structure));                      \
        add_bytes(walk, &(structure), sizeof(structure)); \
    } while (0)

struct walk {
    XXH3_state_t state;
    const struct ptx_kernel *kernel;
    struct jit_links *links;
    /* By index in the module: 1 more than the place in the links, or 0. */
    uint32_t *function_links, *variable_links;
    bool calls_indirectly;
};

static void add_bytes(struct walk *walk, const void *bytes, size_t size)
{
    XXH3_128bits_update(&walk->state, bytes, size);
}

static void add_number(struct walk *walk, uint64_t number)
{
    add_bytes(walk, &number, sizeof number);
}

static void add_text(struct walk *walk, const char *text)
{
    add_bytes(walk, text ? text : "", text ? strlen(text) + 1 : 1);
}

static uint32_t link_to(struct walk *walk, uint32_t link)
{
    struct jit_links *links = walk->links;
    uint32_t *place = link & JIT_LINK_FUNCTION ? &walk->function_links[link - JIT_LINK_FUNCTION]
                                               : &walk->variable_links[link];
    if (!*place) {
        links->indices[links->count] = link;
        *place = ++links->count;
    }
    return *place;
}

/* The code depends on neither its name nor what it holds at first. */
static void add_variable(struct walk *walk, const struct ptx_variable *variable)
{
    struct ptx_variable own = *variable;
    own.name = NULL;
    own.init = NULL;
    own.relocs = NULL;
    own.init_size = own.reloc_count = own.unit = 0;
    if (own.space == PTX_GLOBAL || own.space == PTX_CONST)
        own.index = link_to(walk, variable->index);
    else if (own.space == PTX_SHARED)
        own.index = ptx_shared_address(walk->kernel, variable);
    ADD(walk, own);
}

static void add_operand(struct walk *walk, const struct ptx_operand *operand)
{
    struct ptx_operand own = *operand;
    add_text(walk, own.selector);
    own.selector = NULL;
    if (own.kind == PTX_OPERAND_VARIABLE) {
        add_variable(walk, own.variable);
        own.variable = NULL;
    } else if (own.kind == PTX_OPERAND_FUNCTION) {
        own.bits = link_to(walk, JIT_LINK_FUNCTION + own.function->index);
    } else if (own.kind == PTX_OPERAND_ADDRESS || own.kind == PTX_OPERAND_LIST) {
        for (uint32_t i = 0; i < own.count; i++)
            add_operand(walk, &own.items[i]);
        own.items = NULL;
    }
    ADD(walk, own);
}

static void add_insn(struct walk *walk, const struct ptx_insn *insn)
{
    struct ptx_insn own = *insn;
    own.operands = NULL;
    own.text = NULL;
    own.loc = NULL;
    own.line = 0;
    ADD(walk, own);
    for (unsigned i = 0; i < insn->operand_count; i++)
        add_operand(walk, &insn->operands[i]);
    walk->calls_indirectly |= insn->op == OP_CALL && insn->operands[1].kind != PTX_OPERAND_FUNCTION;
}

static void add_function(struct walk *walk, const struct ptx_function *function)
{
    struct ptx_unit unit = walk->kernel->module->units[function->unit];
    unit.text = NULL;
    unit.length = 0;
    ADD(walk, unit);
    struct ptx_function own = *function;
    own.name = own.text = NULL;
    own.variables = NULL;
    own.insns = NULL;
    own.registers = NULL;
    own.state = NULL;
    own.index = own.unit = own.line = own.text_length = own.address_taken = 0;
    ADD(walk, own);
    add_text(walk, function->name);
    for (uint32_t i = 0; i < function->variable_count; i++)
        add_variable(walk, function->variables[i]);
    for (uint32_t i = 0; i < function->register_count; i++)
        add_number(walk, function->registers[i].type);
    for (uint32_t i = 0; i < function->insn_count; i++)
        add_insn(walk, &function->insns[i]);
}

static void add_kernel(struct walk *walk)
{
    const struct ptx_kernel *kernel = walk->kernel;
    struct ptx_kernel own = *kernel;
    own.module = NULL;
    own.entry = NULL;
    own.functions = NULL;
    own.shared = NULL;
    own.const_bytes = 0;
    ADD(walk, own);
    for (uint32_t i = 0; i < kernel->shared_count; i++)
        add_variable(walk, kernel->module->variables[kernel->shared[i].variable]);
    for (uint32_t i = 0; i < kernel->function_count; i++)
        link_to(walk, JIT_LINK_FUNCTION + kernel->functions[i]->index);
    for (uint32_t i = 0; i < kernel->function_count; i++)
        add_function(walk, kernel->functions[i]);
    /* The parser learns whose address is taken only when some kernel needs to know. */
    for (uint32_t i = 0; walk->calls_indirectly && i < kernel->function_count; i++)
        add_number(walk, kernel->functions[i]->address_taken);
}

bool jit_identify(const struct ptx_kernel *kernel, struct jit_identity *identity)
{
    const struct ptx_module *module = kernel->module;
    size_t most = (size_t)module->function_count + module->variable_count;
    struct jit_links *links = &identity->links;
    struct walk walk = {
        .kernel = kernel, .links = links, .function_links = calloc(most, sizeof(uint32_t))};
    *links = (struct jit_links){.indices = malloc(most * sizeof *links->indices)};
    if (walk.function_links && links->indices) {
        walk.variable_links = walk.function_links + module->function_count;
        XXH3_128bits_reset(&walk.state);
        add_kernel(&walk);
        XXH128_hash_t hash = XXH3_128bits_digest(&walk.state);
        identity->hash = (struct jit_key){hash.low64, hash.high64};
    }
    free(walk.function_links);
    uint32_t *fitted = links->count ? realloc(links->indices, links->count * sizeof *fitted) : NULL;
    if (!fitted)
        free(links->indices);
    return (links->indices = fitted);
}

struct jit_key jit_key_of(const struct ptx_kernel *kernel, const struct jit_identity *identity,
                          const struct jit_spec *spec, const struct jit_target *target)
{
    struct walk walk = {0};
    XXH3_128bits_reset(&walk.state);
    add_number(&walk, jit_own_build());
    add_number(&walk, jit_compiler_build());
    add_bytes(&walk, &identity->hash, sizeof identity->hash);
    add_bytes(&walk, spec, sizeof *spec);
    add_bytes(&walk, target, sizeof *target);
    /* Code for a debugger has the source's lines and names, which lie all over the text. */
    for (uint32_t i = 0; (spec->supports & JIT_SUPPORT_DEBUGGER) && i < kernel->module->unit_count;
         i++)
        add_bytes(&walk, kernel->module->units[i].text, kernel->module->units[i].length);
    XXH128_hash_t hash = XXH3_128bits_digest(&walk.state);
    return (struct jit_key){hash.low64, hash.high64};
}
