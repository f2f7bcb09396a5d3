/* Lays out a thread's local memory: where each called function's frame starts, how much the frames
 * need together, and how far apart the lanes are. Runs once every function has been translated. */
#include "jit/ssa/translate.h"

#include <sys/param.h>

enum { MAX_LOCAL_BYTES = 512 << 10, CACHE_LINE = 64, LEAST_ALIGNMENT = 16 };

struct calls {
    struct ssa_insn **items;
    uint32_t count;
};

static struct calls *find_calls(struct ssa_program *program)
{
    struct calls *calls = ARENA_NEW(program->arena, struct calls, program->func_count);
    for (uint32_t i = 0; i < program->func_count; i++)
        ssa_foreach_bb (bb, program->funcs[i])
            ssa_foreach_insn (insn, bb)
                if (insn->kind == SSA_CALL)
                    ARENA_PUSH(program->arena, calls[i].items, calls[i].count, insn);
    return calls;
}

/* A callee's frame lies at a constant offset in its caller's, which must be as well aligned. */
static void align_frames(struct ssa_program *program, const struct calls *calls)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = program->func_count; i-- > 0;) {
            struct ssa_func *func = program->funcs[i];
            func->frame_alignment = MAX(func->frame_alignment, LEAST_ALIGNMENT);
            for (uint32_t n = 0; n < calls[i].count; n++) {
                struct ssa_insn *call = calls[i].items[n];
                uint32_t needed = MAX(call->callee->frame_alignment, LEAST_ALIGNMENT);
                call->imm = roundup(call->imm, needed);
                changed |= needed > func->frame_alignment;
                func->frame_alignment = MAX(func->frame_alignment, needed);
            }
        }
    }
}

/* The bytes that a function needs with its deepest chain of calls, not counting recursion. */
static uint64_t depth_of(const struct ssa_func *func, const struct calls *calls, uint64_t *depths,
                         bool *seen)
{
    if (seen[func->index])
        return depths[func->index];
    seen[func->index] = true;
    uint64_t depth = func->frame_bytes;
    for (uint32_t n = 0; n < calls[func->index].count; n++) {
        const struct ssa_insn *call = calls[func->index].items[n];
        uint64_t below = depth_of(call->callee, calls, depths, seen);
        depth = below ? MAX(depth, call->imm + below) : depth;
    }
    return depths[func->index] = depth;
}

/* A GPU's frames are not ours, so recursion gets the stack limit on top of one frame of each
 * function. */
static uint64_t room_for_recursion(const struct ssa_program *program, uint64_t depth)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < program->func_count; i++)
        sum += roundup(program->funcs[i]->frame_bytes, program->funcs[0]->frame_alignment);
    return MAX(depth, MIN(sum, MAX_LOCAL_BYTES)) + program->spec->stack_bytes;
}

/* An odd number of cache lines keeps the lanes in different cache sets. */
static uint32_t stride_for(uint32_t bytes, uint32_t alignment)
{
    if (bytes <= CACHE_LINE)
        return roundup(bytes, alignment);
    uint32_t unit = MAX(alignment, CACHE_LINE);
    return (howmany(bytes, unit) | 1) * unit;
}

void lay_out_frames(struct ssa_program *program)
{
    const struct calls *calls = find_calls(program);
    align_frames(program, calls);
    uint32_t alignment = program->funcs[0]->frame_alignment;
    uint64_t bytes =
        depth_of(program->funcs[0], calls, ARENA_NEW(program->arena, uint64_t, program->func_count),
                 ARENA_NEW(program->arena, bool, program->func_count));
    if (bytes > MAX_LOCAL_BYTES || alignment > MAX_LOCAL_BYTES)
        ssa_fail(program, PTX_UNSUPPORTED, "a thread needs more than %d bytes of local memory",
                 MAX_LOCAL_BYTES);
    if (bytes > 0 && program->recursive)
        bytes = room_for_recursion(program, bytes);
    program->frame_room = (uint32_t)bytes;
    program->local_stride =
        stride_for(roundup(program->frame_room, LEAST_ALIGNMENT) + program->alloca_room, alignment);
}
