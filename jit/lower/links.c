/* Code holds no index into its module, but reads each from the kernel's links; see jit/spec.h. */
#include "jit/lower/emitter.h"

void emit_find_links(struct emitter *e, const struct jit_links *links)
{
    const struct ptx_module *module = e->b.kernel->module;
    e->function_links = ARENA_NEW(e->b.arena, uint32_t, module->function_count);
    e->variable_links = ARENA_NEW(e->b.arena, uint32_t, module->variable_count);
    for (uint32_t place = 0; place < links->count; place++) {
        uint32_t link = links->indices[place];
        (link & JIT_LINK_FUNCTION ? e->function_links
                                  : e->variable_links)[link & ~JIT_LINK_FUNCTION] = place;
    }
}

static struct val index_at(struct builder *b, uint32_t place)
{
    struct val link = bld_field(b, LANE_OF_LINKS | LANE_FIXED, place * sizeof(uint32_t), PTX_U32);
    return bld_convert(b, PTX_U64, BLD_IMM(bld_and, b, link, ~JIT_LINK_FUNCTION));
}

struct val emit_variable_address(struct emitter *e, uint64_t index)
{
    struct builder *b = &e->b;
    struct val offset =
        BLD_IMM(bld_mul, b, index_at(b, e->variable_links[index]), sizeof(uint64_t));
    struct val address =
        bld_read(b, bld_add(b, FIXED_GRID(b, variables, PTX_U64), offset), 0, PTX_U64);
    address.ref->def->flags = LANE_FIXED;
    return address;
}

struct val emit_function_address(struct emitter *e, uint64_t index)
{
    struct builder *b = &e->b;
    struct val offset =
        BLD_IMM(bld_mul, b, index_at(b, e->function_links[index]), JIT_FUNCTION_STRIDE);
    return bld_add(b, FIXED_GRID(b, function_base, PTX_U64), offset);
}

struct val emit_site(struct emitter *e)
{
    struct builder *b = &e->b;
    if (e->passed_site.ref)
        return e->passed_site;
    struct val function = index_at(b, e->function_links[b->site >> 32]);
    return BLD_IMM(bld_or, b, BLD_IMM(bld_shl, b, function, 32), (uint32_t)b->site);
}
