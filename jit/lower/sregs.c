/* The special registers, but for those that the translation has turned into something else. */
#include "jit/lower/emitter.h"

struct val emit_block_size(struct emitter *e, unsigned axis)
{
    uint32_t size = e->b.spec->block_dim[axis];
    return size ? bld_imm(&e->b, PTX_U32, size) : FIXED_GRID(&e->b, block_dim[axis], PTX_U32);
}

/* Idle lanes past the end of the block go on counting, which keeps the outermost index linear. */
static struct val thread_index(struct emitter *e, unsigned axis, struct val lane)
{
    struct builder *b = &e->b;
    struct val inner = bld_imm(b, PTX_U32, 1);
    bool outermost = true;
    for (unsigned i = 0; i < 3; i++) {
        inner = i < axis ? bld_mul(b, inner, emit_block_size(e, i)) : inner;
        outermost &= i <= axis || b->spec->block_dim[i] == 1;
    }
    struct val linear = bld_add(b, BLD_IMM(bld_mul, b, e->warp_index, JIT_LANES), lane);
    struct val index = bld_div(b, linear, inner);
    return outermost ? index : bld_rem(b, index, emit_block_size(e, axis));
}

static struct val block_index(struct emitter *e, unsigned axis)
{
    return axis == 0 ? e->block_x : FIXED_BLOCK(&e->b, id[axis], PTX_U32);
}

static struct val cluster_size(struct emitter *e, unsigned axis)
{
    return e->b.spec->clustered ? FIXED_GRID(&e->b, cluster_dim[axis], PTX_U32)
                                : bld_imm(&e->b, PTX_U32, 1);
}

/* Returns no value for a register that is not a member of a vector. */
static struct val geometry(struct emitter *e, enum ptx_sreg sreg, struct val lane)
{
    struct builder *b = &e->b;
    unsigned axis = (sreg - SREG_TID_X) % 3;
    switch (sreg - axis) {
    case SREG_TID_X:
        return thread_index(e, axis, lane);
    case SREG_NTID_X:
        return emit_block_size(e, axis);
    case SREG_CTAID_X:
        return block_index(e, axis);
    case SREG_NCTAID_X:
        return FIXED_GRID(b, grid_dim[axis], PTX_U32);
    case SREG_CLUSTERID_X:
        return bld_div(b, block_index(e, axis), cluster_size(e, axis));
    case SREG_NCLUSTERID_X:
        return bld_div(b, FIXED_GRID(b, grid_dim[axis], PTX_U32), cluster_size(e, axis));
    case SREG_CLUSTER_CTAID_X:
        return bld_rem(b, block_index(e, axis), cluster_size(e, axis));
    case SREG_CLUSTER_NCTAID_X:
        return cluster_size(e, axis);
    default:
        return (struct val){0};
    }
}

static struct val lane_mask(struct builder *b, enum ptx_sreg sreg, struct val lane)
{
    struct val own = bld_shl(b, bld_imm(b, PTX_U32, 1), lane);
    struct val below = BLD_IMM(bld_sub, b, own, 1);
    if (sreg == SREG_LANEMASK_EQ)
        return own;
    if (sreg == SREG_LANEMASK_LE || sreg == SREG_LANEMASK_GT)
        below = bld_or(b, below, own);
    return sreg == SREG_LANEMASK_LT || sreg == SREG_LANEMASK_LE ? below : bld_not(b, below);
}

/* Shared memory is handed out in pieces. */
static struct val shared_size(struct emitter *e, uint32_t reserved)
{
    enum { PIECE = 128 };
    uint32_t fixed = e->b.kernel->dynamic_shared_address - PTX_RESERVED_SHARED + reserved;
    struct val size =
        BLD_IMM(bld_add, &e->b, FIXED_GRID(&e->b, dynamic_shared, PTX_U32), fixed + PIECE - 1);
    return BLD_IMM(bld_and, &e->b, size, ~(PIECE - 1U));
}

struct val emit_sreg(struct emitter *e, enum ptx_sreg sreg, struct val lane)
{
    enum { RESERVED_IN_USE = 64 };
    struct builder *b = &e->b;
    switch (sreg) {
    case SREG_CLUSTER_CTARANK:
        return BLD_IMM(bld_div, b, FIXED_BLOCK(b, origin, PTX_U32), JIT_SHARED_WINDOW);
    case SREG_CLUSTER_NCTARANK:
        return bld_mul(b, bld_mul(b, cluster_size(e, 0), cluster_size(e, 1)), cluster_size(e, 2));
    case SREG_IS_EXPLICIT_CLUSTER:
        return bld_cmp_imm(b, MOD_NE, FIXED_GRID(b, explicit_cluster, PTX_U32), 0);
    case SREG_LANEID:
        return lane;
    case SREG_WARPID:
        return e->warp_index;
    case SREG_NWARPID:
        return FIXED_GRID(b, warps_per_sm, PTX_U32);
    case SREG_SMID:
        return FIXED_BLOCK(b, sm, PTX_U32);
    case SREG_NSMID:
        return FIXED_GRID(b, sm_count, PTX_U32);
    case SREG_GRIDID:
        return FIXED_GRID(b, id, PTX_U64);
    case SREG_LANEMASK_EQ ... SREG_LANEMASK_GT:
        return lane_mask(b, sreg, lane);
    case SREG_ENVREG1:
        return bld_convert(b, PTX_U32, BLD_IMM(bld_shr, b, FIXED_GRID(b, workspace, PTX_U64), 32));
    case SREG_ENVREG2:
        return bld_convert(b, PTX_U32, FIXED_GRID(b, workspace, PTX_U64));
    case SREG_DYNAMIC_SMEM_SIZE:
        return FIXED_GRID(b, dynamic_shared, PTX_U32);
    case SREG_TOTAL_SMEM_SIZE:
        return shared_size(e, 0);
    case SREG_AGGR_SMEM_SIZE:
        return shared_size(e, PTX_RESERVED_SHARED);
    case SREG_RESERVED_SMEM_OFFSET_BEGIN:
    case SREG_RESERVED_SMEM_OFFSET_0:
        return FIXED_BLOCK(b, origin, PTX_U32);
    case SREG_RESERVED_SMEM_OFFSET_1:
        return BLD_IMM(bld_add, b, FIXED_BLOCK(b, origin, PTX_U32), RESERVED_IN_USE);
    case SREG_RESERVED_SMEM_OFFSET_END:
    case SREG_RESERVED_SMEM_OFFSET_CAP:
        return BLD_IMM(bld_add, b, FIXED_BLOCK(b, origin, PTX_U32), PTX_RESERVED_SHARED);
    case SREG_CURRENT_GRAPH_EXEC:
        return FIXED_GRID(b, graph_exec, PTX_U64);
    default:
        break;
    }
    struct val member = geometry(e, sreg, lane);
    if (!member.ref)
        ssa_fail(e->func->program, PTX_UNSUPPORTED, "%s is not supported",
                 ptx_sregs[sreg].spelling);
    return member;
}
