/* The order in which sweeps run a block's warps, and what each warp keeps meanwhile. Each kernel
 * writes a log, by calling a function that appends a hex digit to a word. */
#include "jit/passes/passes.h"
#include "tests/unit/lane_text.h"

_Static_assert(offsetof(struct jit_warp, index) == 64, "KERNEL has this offset");

/* %0 is the log's address, %1 the warp's index w, %2 is w + 1, and %3 is w + 5. */
#define KERNEL(warps)                                                          \
    START "  warps i32(0), i32(" #warps "), i32(" #warps "), i32(1), i64(0)\n" \
          "  %1:i32 = field.warp #64\n  %2:i32 = add %1, i32(1)\n  %3:i32 = add %1, i32(5)\n"
#define LOG(digit) "  call " digit " #1\n"
#define BARRIER "  switch_warp\n"
#define END                                                                     \
    "  return\nfunction \"log\" (i32) scratch 0 0 0 0\nb0:\n  %0:i32 = param\n" \
    "  %1:i64 = field.params.fixed\n  %2:i64 = load %1\n  %3:i64 = zext %0\n"   \
    "  %4:i64 = shl %2, i64(4)\n  %5:i64 = or %4, %3\n  store %1, %5\n  return\n"

static struct lane_program *with_sweeps(const char *text, uint64_t debug)
{
    struct ptx_error error;
    struct lane_program *program = parse_lanes(text);
    program->debug = debug | 1ULL << DEBUG_VALIDATE;
    ck_assert_msg(lane_run_passes(program, &error), "%s", error.text);
    return program;
}

static bool keeps_ring(const struct lane_program *program)
{
    return strstr(text_of(program, NULL), "switch_warp");
}

static uint64_t log_of(const struct lane_program *program)
{
    uint64_t log = 0;
    ck_assert(!keeps_ring(program));
    interpret(program, &log);
    return log;
}

/* clang-format off */
static const char one_barrier[] = KERNEL(3) LOG("%2") BARRIER LOG("%3") END;

/* Warp w logs 4w + 5 to 4w + 7, one on each turn of its loop. */
static const char turns[] = KERNEL(2)
    "  %4:i32 = shl %2, i32(2)\n  %5:i32 = var\n  set %5, i32(1)\n  jump b1\n"
    "b1:\n  %6:i32 = get %5\n  %7:i32 = add %4, %6\n" LOG("%7")
    "  %8:i32 = add %6, i32(1)\n  set %5, %8\n  %9:i1 = ult %6, i32(3)\n  branch %9, b2, b3\n"
    "b2:\n  jump.turn b1\n"
    "b3:\n" END;

static const struct {
    uint64_t log;
    const char *text;
} orders[] = {
    {0x152637, KERNEL(3) LOG("%2") LOG("%3") END},
    {0x123567, one_barrier},
    {0x596a7b, turns},
    /* Each warp keeps the digit that came before its own, which it cannot load again. */
    {0x567056, KERNEL(3)
     "  %4:i32 = load %0\n  %5:i32 = and %4, i32(15)\n" LOG("%3") BARRIER LOG("%5") END},
    /* Two variables trade their contents at a loop's barrier. */
    {0x123567123, KERNEL(3)
     "  %4:i32 = var\n  %5:i32 = var\n  %6:i32 = var\n"
     "  set %4, %2\n  set %5, %3\n  set %6, i32(0)\n  jump b1\n"
     "b1:\n  %7:i32 = get %4\n  %8:i32 = get %5\n  %9:i32 = get %6\n" LOG("%7") BARRIER
     "  set %4, %8\n  set %5, %7\n  %10:i32 = add %9, i32(1)\n  set %6, %10\n"
     "  %11:i1 = ult %10, i32(3)\n  branch %11, b1, b2\n"
     "b2:\n" END},
    /* Warp w takes w + 1 turns, and none goes past the barrier before the last has. */
    {0x123233567, KERNEL(3)
     "  %4:i32 = var\n  set %4, i32(0)\n  jump b1\n"
     "b1:\n  %5:i32 = get %4\n" LOG("%2") "  %6:i32 = add %5, i32(1)\n  set %4, %6\n"
     "  %7:i1 = ult %5, %1\n  branch %7, b2, b3\n"
     "b2:\n  jump.turn b1\n"
     "b3:\n" BARRIER LOG("%3") END},
    /* Warp 1 exits before the first barrier. */
    {0x1235713, KERNEL(3) LOG("%2")
     "  %4:i1 = eq %1, i32(1)\n  branch %4, b2, b1\n"
     "b1:\n" BARRIER LOG("%3") BARRIER LOG("%2") "  jump b2\n"
     "b2:\n" END},
    /* Of the most warps that a block can have, only the last two stay. */
    {0xefef, KERNEL(32)
     "  %4:i32 = and %1, i32(15)\n  %5:i1 = ult %1, i32(30)\n  branch %5, b2, b1\n"
     "b1:\n" LOG("%4") BARRIER LOG("%4") "  jump b2\n"
     "b2:\n" END},
    /* The load that decides on a barrier comes after a store in its own interval. */
    {0x9123567, KERNEL(3)
     "  store %0, i32(9)\n  %4:i32 = load %0\n  %5:i1 = eq %4, i32(9)\n  branch %5, b1, b2\n"
     "b1:\n" BARRIER LOG("%2") "  jump b2\n"
     "b2:\n" BARRIER LOG("%3") END},
};

#define GUARDED(test) KERNEL(4) LOG("%2") BARRIER                       \
    "  %4:i32 = shl %1, i32(30)\n  %5:i1 = " test "\n  branch %5, b1, b2\n" \
    "b1:\n" LOG("%3") "  jump b2\n"                                     \
    "b2:\n" END

static const struct {
    uint64_t log;
    bool is_bound;
    const char *text;
} guards[] = {
    {0x123456, true, GUARDED("ult %1, i32(2)")},
    {0x1234567, true, GUARDED("sle %1, i32(2)")},
    {0x12345, true, GUARDED("eq %1, i32(0)")},
    {0x1234, true, GUARDED("slt %1, i32(0xffffffff)")},
    {0x12345678, true, GUARDED("ult %1, i32(0xffffffff)")},
    /* In these, a warp that has nothing to do comes before one that has. */
    {0x123478, false, GUARDED("ule i32(2), %1")},
    {0x1234578, false, GUARDED("ne %1, i32(1)")},
    {0x1234578, false, GUARDED("slt %4, i32(1)")},
};

/* Warp 0 waits at one barrier, and the others at another. */
static const char two_barriers[] = KERNEL(3)
    "  %4:i1 = eq %1, i32(0)\n  branch %4, b1, b2\n"
    "b1:\n" BARRIER LOG("%2") "  jump b3\n"
    "b2:\n" BARRIER LOG("%3") "  jump b3\n"
    "b3:\n" BARRIER END;
/* clang-format on */

UNIT_TABLE(warps_run_in_order_and_keep_their_state, orders)
{
    ck_assert_uint_eq(log_of(with_sweeps(orders[_i].text, 0)), orders[_i].log);
}

UNIT_TABLE(a_guard_is_a_bound_only_if_no_later_warp_passes_it, guards)
{
    const struct lane_program *bounded = with_sweeps(guards[_i].text, 0);
    const struct lane_program *plain = with_sweeps(guards[_i].text, 1ULL << DEBUG_NO_BOUNDS);
    ck_assert_uint_eq(log_of(bounded), guards[_i].log);
    ck_assert_uint_eq(log_of(plain), guards[_i].log);
    ck_assert_int_eq(strcmp(text_of(bounded, NULL), text_of(plain, NULL)) != 0,
                     guards[_i].is_bound);
}

UNIT_TEST(without_turns_each_warp_ends_its_loop)
{
    ck_assert_uint_eq(log_of(with_sweeps(turns, 1ULL << DEBUG_NO_TURNS)), 0x5679ab);
}

UNIT_TEST(a_branch_that_parts_the_warps_keeps_the_ring)
{
    const struct lane_program *program = with_sweeps(two_barriers, 0);
    ck_assert(keeps_ring(program));
    ck_assert_uint_eq(program->sweep_count, 0);
}

UNIT_TEST(the_switch_keeps_the_ring)
{
    ck_assert(keeps_ring(with_sweeps(one_barrier, 1ULL << DEBUG_NO_SWEEPS)));
}
