/* The warp's state, calls to C and waits, as jit/lower/builder.h declares them. */
#include "jit/lower/emitter.h"

#include <string.h>

enum { LANES_BYTES = sizeof(struct jit_lanes) };

struct val bld_field(struct builder *b, unsigned flags, size_t offset, enum ptx_type type)
{
    struct val field = bld_make(b, LANE_FIELD, type, false, (int64_t)offset, NULL, 0);
    field.ref->def->flags = flags;
    return field;
}

void bld_set_field(struct builder *b, unsigned flags, size_t offset, struct val x)
{
    struct lane_insn *insn = bld_insn(b, LANE_SET_FIELD, 0, &x, 1);
    insn->flags = flags;
    insn->imm = (int64_t)offset;
}

/* ---- Memory of our own ---- */

struct val bld_read(struct builder *b, struct val address, size_t offset, enum ptx_type type)
{
    return bld_make(b, LANE_LOAD, type, false, 0, BLD_VALUES(BLD_IMM(bld_add, b, address, offset)));
}

static struct lane_insn *move_lines(struct builder *b, enum ptx_type type, const struct val *stored,
                                    const struct val *lines, unsigned count)
{
    struct val sources[LANE_MOST_RUNS + 2] = {bld_imm(b, PTX_U32, UINT32_MAX)};
    for (unsigned i = 0; i < count; i++)
        sources[1 + i] = lines[i];
    if (stored)
        sources[1 + count] = bld_splat(b, *stored);
    struct lane_insn *insn = bld_insn(b, stored ? LANE_STORE_RUNS : LANE_LOAD_RUNS, !stored,
                                      sources, 1 + count + !!stored);
    insn->imm = ptx_type_bits(type) / 8;
    return insn;
}

struct val bld_load_lines(struct builder *b, enum ptx_type type, const struct val *lines,
                          unsigned count)
{
    struct lane_value *loaded = move_lines(b, type, NULL, lines, count)->dst;
    loaded->type = bld_lane_type(type, true);
    return (struct val){loaded, type};
}

void bld_store_lines(struct builder *b, struct val x, const struct val *lines, unsigned count)
{
    move_lines(b, x.type, &x, lines, count);
}

struct val bld_read_lanes(struct builder *b, struct val address, size_t offset, enum ptx_type type)
{
    return bld_load_lines(b, type, BLD_VALUES(BLD_IMM(bld_add, b, address, offset)));
}

void bld_write(struct builder *b, struct val address, size_t offset, struct val x)
{
    address = BLD_IMM(bld_add, b, address, offset);
    if (bld_is_varying(x))
        bld_store_lines(b, x, &address, 1);
    else
        bld_insn(b, LANE_STORE, 0, BLD_VALUES(address, x));
}

struct val bld_scratch(struct builder *b, enum bld_scratch area, size_t bytes)
{
    uint32_t *room = &b->func->scratch_bytes[area];
    *room = bytes > *room ? (uint32_t)bytes : *room;
    return bld_make(b, LANE_SCRATCH, PTX_U64, false, area, NULL, 0);
}

/* ---- struct jit_lanes ---- */

static enum ptx_type bits_type(enum ptx_type type)
{
    return ptx_type_is_float(type) || ptx_type_is_signed(type)
               ? ptx_int_type(ptx_type_bits(type), false)
               : type;
}

static struct val to_word(struct builder *b, struct val x)
{
    return bld_convert(b, PTX_U64, bld_as(b, bits_type(x.type), x));
}

static struct val from_word(struct builder *b, enum ptx_type type, struct val word)
{
    return bld_as(b, type, bld_convert(b, bits_type(type), word));
}

static struct val put_lanes(struct builder *b, enum bld_scratch area, const struct val *values,
                            unsigned count)
{
    struct val memory = bld_scratch(b, area, (size_t)count * LANES_BYTES);
    for (size_t i = 0; i < count; i++)
        bld_write(b, memory, i * LANES_BYTES, bld_splat(b, to_word(b, values[i])));
    return memory;
}

static void get_lanes(struct builder *b, struct val memory, struct val *values, unsigned count)
{
    for (size_t i = 0; i < count; i++)
        values[i] =
            from_word(b, values[i].type, bld_read_lanes(b, memory, i * LANES_BYTES, PTX_U64));
}

/* ---- Routines ---- */

struct val bld_call(struct builder *b, const char *name, enum ptx_type result,
                    const struct val *args, unsigned count)
{
    struct lane_insn *insn = bld_insn(b, LANE_CALL_C, result != PTX_NO_TYPE, args, count);
    insn->name = name;
    if (result == PTX_NO_TYPE)
        return (struct val){0};
    insn->dst->type = bld_lane_type(result, false);
    return (struct val){insn->dst, result};
}

struct val bld_routine(struct builder *b, const char *name)
{
    struct val routine = bld_make(b, LANE_ROUTINE, PTX_U64, false, 0, NULL, 0);
    routine.ref->def->name = name;
    return routine;
}

struct val bld_call_lanes(struct builder *b, const char *name, uint64_t mode, enum ptx_type result,
                          const struct val *args, unsigned count)
{
    enum { MOST = 3 };
    struct val words[MOST + 1] = {[MOST] = bld_imm(b, PTX_U64, mode)};
    if (!bld_any_varying(args, count)) {
        for (unsigned i = 0; i < MOST; i++)
            words[i] = i < count ? to_word(b, args[i]) : bld_imm(b, PTX_U64, 0);
        return from_word(b, result, bld_call(b, name, PTX_U64, words, MOST + 1));
    }
    struct val routine = bld_routine(b, name);
    struct val lanes = put_lanes(b, SCRATCH_IN, args, count);
    bld_call(b, "hw_each_lane", PTX_NO_TYPE,
             BLD_VALUES(routine, words[MOST], lanes, bld_imm(b, PTX_U32, count)));
    struct val out = {.type = result};
    get_lanes(b, lanes, &out, 1);
    return out;
}

/* Calls a routine whose first arguments are the warp, some lanes and the site. */
static struct val call_for(struct builder *b, const char *name, enum ptx_type result,
                           struct val lanes, const struct val *more, unsigned count)
{
    struct val args[LANE_MOST_ARGUMENTS] = {bld_make(b, LANE_WARP, PTX_U64, false, 0, NULL, 0),
                                            lanes, emit_site(b->emitter)};
    for (unsigned i = 0; i < count; i++)
        args[3 + i] = more[i];
    return bld_call(b, name, result, args, 3 + count);
}

void bld_call_active(struct builder *b, const char *name, const struct val *args, unsigned count)
{
    call_for(b, name, PTX_NO_TYPE, b->active, args, count);
}

void bld_call_warp(struct builder *b, const char *name, uint64_t mode, const struct val *in,
                   unsigned in_count, struct val *out, unsigned out_count)
{
    struct val results = bld_scratch(b, SCRATCH_OUT, (size_t)out_count * LANES_BYTES);
    struct val inputs = put_lanes(b, SCRATCH_IN, in, in_count);
    if ((ssa_traits(b->emitter->insn) & (POLLS | MEETS)) == (POLLS | MEETS))
        emit_useful_lanes(b->emitter);
    if ((ssa_traits(b->emitter->insn) & BLOCKS) || strcmp(name, "hw_give_way") == 0)
        b->emitter->asks_for_sweeps = false;
    call_for(b, name, PTX_NO_TYPE, b->active,
             BLD_VALUES(bld_imm(b, PTX_U64, mode), inputs, results));
    emit_split_test(b->emitter);
    get_lanes(b, results, out, out_count);
}

void emit_fault(struct emitter *e, struct val lanes, enum jit_fault fault, struct val address)
{
    struct builder *b = &e->b;
    address = bld_extract(b, address, BLD_OP(b, LANE_CTZ, lanes));
    call_for(b, "hw_fault", PTX_NO_TYPE, lanes, BLD_VALUES(bld_imm(b, PTX_U32, fault), address));
    bld_insn(b, LANE_UNREACHABLE, 0, NULL, 0);
}

struct lane_bb *emit_fault_test(struct emitter *e, struct val pred, struct val *lanes)
{
    struct builder *b = &e->b;
    *lanes = b->active;
    if (lane_equals(pred.ref, 0))
        return NULL;
    if (bld_is_varying(pred)) {
        *lanes = bld_and(b, b->active, bld_ballot(b, pred));
        pred = bld_cmp_imm(b, MOD_NE, *lanes, 0);
    }
    return bld_if(b, pred, true).join;
}

void bld_fault_if(struct builder *b, struct val pred, enum jit_fault fault, struct val address)
{
    struct val lanes;
    struct lane_bb *next = emit_fault_test(b->emitter, pred, &lanes);
    if (!next)
        return;
    emit_fault(b->emitter, lanes, fault, address);
    bld_enter(b, next);
}

struct val emit_hook_call(struct emitter *e, const char *hook, struct val access, struct val memory)
{
    return call_for(&e->b, hook, PTX_U32, e->b.active, BLD_VALUES(access, memory));
}

struct val emit_access_hook(struct emitter *e, struct val access, struct val addresses)
{
    return emit_hook_call(e, "hw_hook_access", access, put_lanes(&e->b, SCRATCH_IN, &addresses, 1));
}

/* ---- Waits ---- */

/* Counts down a field of the warp, and enters a branch that is taken when it has run out. */
static struct bld_branch when_due(struct builder *b, size_t counter)
{
    struct val left = BLD_IMM(bld_sub, b, bld_field(b, LANE_OF_WARP, counter, PTX_S32), 1);
    bld_set_field(b, LANE_OF_WARP, counter, left);
    return bld_if(b, bld_cmp_imm(b, MOD_LE, left, 0), true);
}

void emit_poll(struct emitter *e)
{
    struct builder *b = &e->b;
    struct bld_branch due = when_due(b, offsetof(struct jit_warp, polls));
    emit_useful_lanes(e);
    call_for(b, "hw_yield", PTX_NO_TYPE, b->active, NULL, 0);
    emit_split_test(e);
    bld_end_if(b, due, NULL, NULL, 0);
}

void emit_tick(struct emitter *e)
{
    struct builder *b = &e->b;
    struct bld_branch due = when_due(b, offsetof(struct jit_warp, ticks));
    call_for(b, "hw_tick", PTX_NO_TYPE, b->active, NULL, 0);
    bld_end_if(b, due, NULL, NULL, 0);
}

struct val bld_meet(struct builder *b, struct val members, struct val *values, unsigned count)
{
    struct val *own = ARENA_NEW(b->arena, struct val, count + 1);
    struct val *met = ARENA_NEW(b->arena, struct val, count + 1);
    for (unsigned i = 0; i < count; i++)
        own[i] = met[i] = values[i] = bld_splat(b, values[i]);
    own[count] = b->active;
    if (b->together || lane_equals(b->active.ref, UINT32_MAX))
        return b->active;

    struct val live = BLD_WARP(b, lanes, PTX_U32);
    live = bld_or(b, live, BLD_WARP(b, others, PTX_U32));
    struct val absent = bld_and(b, bld_and(b, live, bld_not(b, b->active)), members);
    struct val waits = bld_cmp_imm(b, MOD_NE, absent, 0);
    if (bld_is_varying(waits))
        waits = bld_cmp_imm(b, MOD_NE, bld_and(b, b->active, bld_ballot(b, waits)), 0);

    struct bld_branch branch = bld_if(b, waits, true);
    struct val brought = put_lanes(b, SCRATCH_OUT, values, count);
    struct val named = put_lanes(b, SCRATCH_IN, &members, 1);
    met[count] = call_for(b, "hw_meet", PTX_U32, b->active,
                          BLD_VALUES(named, brought, bld_imm(b, PTX_U32, count)));
    emit_split_test(b->emitter);
    get_lanes(b, brought, met, count);
    bld_end_if(b, branch, met, own, count + 1);
    for (unsigned i = 0; i < count; i++)
        values[i] = met[i];
    return met[count];
}

void bld_switch_warp(struct builder *b)
{
    if (b->spec->supports & JIT_SUPPORT_TIMEOUT)
        SET_WARP(b, barrier, emit_site(b->emitter));
    bld_insn(b, LANE_SWITCH_WARP, 0, NULL, 0);
}
