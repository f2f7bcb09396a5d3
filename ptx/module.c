/* A module's life: reading its units, checking it whole, and freeing it. */
#include "ptx/parser.h"

#include <stdlib.h>
#include <string.h>

/* What initializers may take: enough for any dense array, whose `1,` can make 16 bytes. */
enum { INITIALIZER_BYTES = 64 << 20, INITIALIZER_BYTES_PER_CHARACTER = 64 };
/* What the names of `name<n>` may take, besides the length of the text. */
enum { NUMBERED_BYTES = 1 << 20 };
enum { MAX_CONST_BYTES = 64 << 10 };

struct sources {
    const char *const *texts;
    const size_t *lengths;
    uint32_t count;
};

static struct ptx_unit copy_text(struct parser *p, const char *text, size_t length)
{
    if (length > PTX_MAX_TEXT) {
        ptx_error_set(p->error, PTX_UNSUPPORTED, "the PTX has %zu bytes, and the limit is %d",
                      length, PTX_MAX_TEXT);
        ptx_parser_escape(p);
    }
    length = strnlen(text, length);
    char *copy = memcpy(arena_alloc(p->arena, length + TEXT_PADDING, 1), text, length);
    return (struct ptx_unit){.text = copy, .length = length};
}

static void add_unit(struct parser *p, const char *text, size_t length)
{
    struct ptx_module *module = p->module;
    p->unit = module->unit_count++;
    struct ptx_unit *unit = &module->units[p->unit];
    *unit = copy_text(p, text, length);
    module->state->initializer_budget += INITIALIZER_BYTES_PER_CHARACTER * unit->length;
    module->state->numbered_budget += unit->length;
    ptx_parse_unit(p);
}

static void parse_units(struct parser *p, void *argument)
{
    const struct sources *sources = argument;
    struct ptx_module *module = p->module;
    module->units = ARENA_NEW(p->arena, struct ptx_unit, sources->count + 1);
    module->state = ARENA_NEW(p->arena, struct ptx_module_state, 1);
    module->state->units = ARENA_NEW(p->arena, struct unit_state, sources->count + 1);
    module->state->initializer_budget = INITIALIZER_BYTES;
    module->state->numbered_budget = NUMBERED_BYTES;
    for (uint32_t i = 0; i < sources->count; i++)
        add_unit(p, sources->texts[i], sources->lengths[i]);
    const char *supplement = ptx_supplement(module);
    if (supplement)
        add_unit(p, supplement, strlen(supplement));
    ptx_link_finish(module);
}

struct ptx_module *ptx_module_parse(const char *const *texts, const size_t *lengths, uint32_t count,
                                    struct ptx_error *error)
{
    struct ptx_module *module = calloc(1, sizeof *module);
    if (!module) {
        ptx_error_set(error, PTX_NO_MEMORY, "out of memory while reading PTX");
        return NULL;
    }
    if (!ptx_parser_run(module, parse_units, &(struct sources){texts, lengths, count}, error)) {
        ptx_module_release(module);
        return NULL;
    }
    return module;
}

/* ptxas takes no other bytes, not even in comments. */
static bool check_ascii(const struct ptx_unit *unit, struct ptx_error *error)
{
    uint32_t line = 1;
    for (const char *at = unit->text; *at; line += *at++ == '\n') {
        if (*at & 0x80) {
            ptx_error_set(error, PTX_MALFORMED, "the byte 0x%02x is not ASCII, at PTX line %u",
                          (unsigned char)*at, line);
            error->line = line;
            return false;
        }
    }
    return true;
}

bool ptx_module_check(struct ptx_module *module, struct ptx_error *error)
{
    struct ptx_module_state *state = module->state;
    for (uint32_t i = 0; i < module->unit_count; i++)
        if (!check_ascii(&module->units[i], error))
            return false;
    if (state->const_bytes > MAX_CONST_BYTES)
        return ptx_error_set(error, PTX_MALFORMED,
                             "the module has %lu bytes of constant memory, and a card has %d",
                             state->const_bytes, MAX_CONST_BYTES);
    state->vets = true;
    bool parsed = true;
    for (uint32_t i = 0; parsed && !state->objection && i < module->function_count; i++)
        parsed = ptx_parse_body(module, module->functions[i], error);
    state->vets = false;
    if (parsed && state->objection)
        *error = *state->objection;
    return parsed && !state->objection;
}

void ptx_module_release(struct ptx_module *module)
{
    if (!module)
        return;
    arena_release(&module->arena);
    free(module);
}
