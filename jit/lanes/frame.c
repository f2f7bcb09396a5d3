/* Gives each value a slot in its function's frame, by a linear scan.
 *
 * A value lives from its definition to its last use, and to the end of any loop that uses it but
 * does not define it. A slot is used again after that, so a frame stays small however long the
 * function is. No result shares a slot with a source of its own instruction. */
#include "jit/lanes/lanes.h"

enum { SMALLEST_SLOT = 8, SIZE_CLASSES = 7 };
_Static_assert(SMALLEST_SLOT << (SIZE_CLASSES - 1) == LANE_MOST_BYTES, "each value has a class");

struct scan {
    struct arena *arena;
    struct lane_frame frame;
    uint32_t *ends; /* by id: the number of the instruction after which the value is dead */
    /* The free slots of each size are a list: its first offset, and by offset / SMALLEST_SLOT the
     * next. The parameters lie at 0, so that ends a list. */
    uint32_t spare[SIZE_CLASSES], *next_spare, next_spare_count;
};

/* The last block that a value must live through, for a use in `bb`, or LANE_NO_LOOP. */
static uint32_t loop_to_outlive(const struct lane_node *nodes, uint32_t defined, uint32_t bb)
{
    uint32_t end = LANE_NO_LOOP;
    for (uint32_t loop = nodes[bb].is_header ? bb : nodes[bb].outer;
         loop != LANE_NO_LOOP && loop > defined; loop = nodes[loop].outer)
        end = nodes[loop].loop_end;
    return end;
}

static void live_until(struct scan *scan, const struct lane_value *value, uint32_t number,
                       uint32_t bb)
{
    if (number >= scan->ends[value->id]) {
        scan->ends[value->id] = number;
        scan->frame.slots[value->id].last_bb = bb;
    }
}

/* Returns the number of instructions. */
static uint32_t find_ends(struct scan *scan, const struct lane_func *func)
{
    uint32_t *last_numbers = ARENA_NEW(scan->arena, uint32_t, func->bb_count);
    uint32_t number = 0;
    lane_foreach_bb (bb, func)
        lane_foreach_insn (insn, bb)
            last_numbers[bb->id] = number++;
    number = 0;
    lane_foreach_bb (bb, func) {
        lane_foreach_insn (insn, bb) {
            for (unsigned i = 0; i < insn->dst_count; i++)
                live_until(scan, &insn->dst[i], number, bb->id);
            for (unsigned i = 0; i < insn->src_count; i++) {
                const struct lane_value *value = insn->src[i];
                if (!value->def)
                    continue;
                uint32_t end = loop_to_outlive(scan->frame.nodes, value->def->bb->id, bb->id);
                if (end == LANE_NO_LOOP)
                    live_until(scan, value, number, bb->id);
                else
                    live_until(scan, value, last_numbers[end], end);
            }
            number++;
        }
    }
    return number;
}

static unsigned size_class(const struct lane_value *value)
{
    unsigned bytes = lane_bytes(value->type);
    return bytes <= SMALLEST_SLOT ? 0 : (unsigned)__builtin_ctz(bytes / SMALLEST_SLOT);
}

static uint32_t align_up(uint32_t offset, uint32_t alignment)
{
    return (offset + alignment - 1) & -alignment;
}

static void give_back(struct scan *scan, unsigned class, uint32_t offset)
{
    while (scan->next_spare_count <= offset / SMALLEST_SLOT)
        ARENA_PUSH(scan->arena, scan->next_spare, scan->next_spare_count, 0);
    scan->next_spare[offset / SMALLEST_SLOT] = scan->spare[class];
    scan->spare[class] = offset;
}

/* Small slots are made a cache line at a time, so that the large ones stay aligned. */
static uint32_t take_slot(struct scan *scan, unsigned class)
{
    uint32_t bytes = SMALLEST_SLOT << class;
    uint32_t offset = scan->spare[class];
    if (offset) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): give_back has made the array */
        scan->spare[class] = scan->next_spare[offset / SMALLEST_SLOT];
        return offset;
    }
    offset = scan->frame.bytes;
    scan->frame.bytes += align_up(bytes, LANE_ALIGNMENT);
    for (uint32_t spare = scan->frame.bytes - bytes; spare > offset; spare -= bytes)
        give_back(scan, class, spare);
    return offset;
}

static void assign_slots(struct scan *scan, const struct lane_func *func, uint32_t insn_count)
{
    /* For each instruction, a list of the values that die there. */
    const struct lane_value **dying = ARENA_NEW(scan->arena, const struct lane_value *, insn_count);
    const struct lane_value **next =
        ARENA_NEW(scan->arena, const struct lane_value *, func->value_count);
    uint32_t number = 0;
    lane_foreach_bb (bb, func) {
        lane_foreach_insn (insn, bb) {
            for (const struct lane_value *value = insn->dst; value < insn->dst + insn->dst_count;
                 value++) {
                scan->frame.slots[value->id].offset = take_slot(scan, size_class(value));
                next[value->id] = dying[scan->ends[value->id]];
                dying[scan->ends[value->id]] = value;
            }
            for (const struct lane_value *value = dying[number++]; value; value = next[value->id])
                give_back(scan, size_class(value), scan->frame.slots[value->id].offset);
        }
    }
}

struct lane_frame lane_lay_out_frame(const struct lane_func *func)
{
    struct arena *arena = func->program->arena;
    struct scan scan = {.arena = arena,
                        .frame = {.nodes = lane_analyze_graph(func),
                                  .slots = ARENA_NEW(arena, struct lane_slot, func->value_count),
                                  .bytes = LANE_ALIGNMENT},
                        .ends = ARENA_NEW(arena, uint32_t, func->value_count)};
    assign_slots(&scan, func, find_ends(&scan, func));
    for (unsigned i = 0; i < LANE_SCRATCH_AREAS; i++) {
        scan.frame.scratch_offsets[i] = scan.frame.scratch_bytes;
        scan.frame.scratch_bytes += align_up(func->scratch_bytes[i], LANE_ALIGNMENT);
    }
    return scan.frame;
}
