/* Decides whether different workers may run the warps of one block, which lets a grid with few
 * blocks use every core.
 *
 * The warps must have no way to tell but by a race. And the kernel must have loops that compute.
 * Without a loop a block is too short to be worth dividing. In one that mostly streams through
 * memory, each part would read a few lines and skip a few, which is slower than one reading all. */
#include "jit/ssa/ssa.h"

enum {
    TURNS = 8, /* that a loop is taken to make */
    DEEPEST = 4,
    WORK_PER_STREAM = 24, /* instructions for each access whose lanes lie side by side */
};

/* Order within a block costs nothing only while the block is on one thread. A service such as
 * printf would show the order of the warps, and an atomic in a loop would make workers fight over
 * lines that one has to itself. */
static bool needs_one_worker(const struct ssa_insn *insn, bool repeats)
{
    if (insn->kind != SSA_PTX)
        return insn->kind == SSA_SERVICE;
    const struct ptx_insn *ptx = insn->ptx;
    if (ptx->space == PTX_SHARED)
        return true;
    if (ssa_traits(insn) & UPDATES)
        return repeats || ptx->order > PTX_ORDER_RELAXED || ptx_stays_in_cluster(ptx);
    return ptx->order || ptx->wait > PTX_WAIT_WARP;
}

static bool streams(const struct ssa_insn *insn)
{
    if (!(ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_ST)) || insn->ptx->space == PTX_LOCAL)
        return false;
    const struct ssa_value *address = insn->src[0].value;
    return address->shape.kind == SSA_REGULAR ? !ssa_is_uniform(address) : address->shape.guessed;
}

/* How often the basic block runs, or 0 if it is in no loop. */
static uint64_t repeats_of(const struct ssa_bb *bb)
{
    uint64_t repeats = bb->loop != NULL;
    const struct ssa_loop *loop = bb->loop;
    for (unsigned depth = 0; loop && depth < DEEPEST; loop = loop->parent, depth++)
        repeats *= TURNS;
    return repeats;
}

bool ssa_is_divisible(const struct ssa_program *program)
{
    const struct jit_spec *spec = program->spec;
    uint32_t threads = jit_block_threads(spec);
    if (!program->straight || program->kernel->shared_count || (threads && threads <= JIT_LANES) ||
        spec->clustered || spec->hooks || spec->supports ||
        ssa_switched_off(program, DEBUG_NO_DIVIDING))
        return false;
    uint64_t work = 0, stream_count = 0;
    for (uint32_t i = 0; i < program->func_count; i++) {
        ssa_foreach_bb (bb, program->funcs[i]) {
            uint64_t repeats = repeats_of(bb);
            ssa_foreach_insn (insn, bb) {
                if (needs_one_worker(insn, i > 0 || repeats))
                    return false;
                work += repeats;
                stream_count += repeats * streams(insn);
            }
        }
    }
    return work > stream_count * WORK_PER_STREAM;
}
