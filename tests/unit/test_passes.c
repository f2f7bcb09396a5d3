/* Each pass of the lane IR, by the text that it leaves and by what that computes. */
#include "jit/passes/passes.h"
#include "tests/unit/lane_text.h"

#define LOAD START "  %1:i32 = load %0\n"

/* Each program gets a word that is 5, and leaves `result` in it. */
static const struct {
    void (*pass)(struct lane_func *func);
    uint32_t result;
    const char *before, *after; /* NULL if nothing may change */
} rewrites[] = {
    {lane_tidy_blocks, 7,
     START "  jump b2\nb1:\n  store %0, i32(1)\n  jump b2\nb2:\n  store %0, i32(7)\n  return\n",
     START "  store %0, i32(7)\n  return\n"},
    {lane_tidy_blocks, 5, START "  jump.boundary b1\nb1:\n  return\n", NULL},
    {lane_tidy_blocks, 5, START "  jump b1\nb1:\n  branch i1(0), b1, b2\nb2:\n  return\n", NULL},

    {lane_share_subexpressions, 36,
     LOAD "  %2:i32 = add %1, i32(1)\n  %3:i32 = add %1, i32(1)\n  %4:i32 = mul %2, %3\n"
          "  store %0, %4\n  return\n",
     LOAD "  %2:i32 = add %1, i32(1)\n  %3:i32 = mul %2, %2\n  store %0, %3\n  return\n"},
    /* Memory changes between two loads. */
    {lane_share_subexpressions, 14,
     LOAD "  store %0, i32(9)\n  %2:i32 = load %0\n  %3:i32 = add %1, %2\n  store %0, %3\n"
          "  return\n",
     NULL},
    /* The first of two equal sums is on a way that is not taken. */
    {lane_share_subexpressions, 10,
     LOAD "  branch i1(0), b1, b2\nb1:\n  %2:i32 = add %1, %1\n  store %0, %2\n  jump b2\n"
          "b2:\n  %3:i32 = add %1, %1\n  store %0, %3\n  return\n",
     NULL},
    {lane_share_subexpressions, 5,
     LOAD "  %2:i32 = var\n  set %2, %1\n  %3:i32 = get %2\n  store %0, %3\n  return\n",
     LOAD "  %2:i32 = var\n  set %2, %1\n  store %0, %1\n  return\n"},
    /* A later block sets the variable that the loop's header reads. */
    {lane_share_subexpressions, 20,
     LOAD "  %2:i32 = var\n  set %2, %1\n  jump b1\nb1:\n  %3:i32 = get %2\n  store %0, %3\n"
          "  %4:i32 = add %3, %3\n  set %2, %4\n  %5:i1 = ult %3, i32(20)\n  branch %5, b1, b2\n"
          "b2:\n  return\n",
     NULL},

    {lane_remove_dead, 5, LOAD "  %2:i32 = abs %1\n  %3:i32 = abs %2\n  return\n",
     FUNCTION "b0:\n  return\n"},
    {lane_remove_dead, 5, START "  %1:i32 = load.ordered %0\n  return\n", NULL},
    {lane_remove_dead, 5,
     FUNCTION "b0:\n  %0:i32 = var\n  jump b1\nb1:\n  %1:i32 = get %0\n  set %0, i32(1)\n"
              "  branch i1(0), b1, b2\nb2:\n  return\n",
     FUNCTION "b0:\n  jump b1\nb1:\n  branch i1(0), b1, b2\nb2:\n  return\n"},
    {lane_remove_dead, 8,
     START "  %1:i32 = var\n  set %1, i32(8)\n  %2:i32 = get %1\n  store %0, %2\n  return\n", NULL},

    {lane_make_sweeps, 5, LOAD "  return\n", NULL},
    {lane_cut_regions, 5, START "  jump b1\nb1:\n  return\n", NULL},
};

static uint32_t result_of(struct lane_program *program, uint32_t word)
{
    interpret(assert_valid(program), &word);
    return word;
}

UNIT_TABLE(a_pass_changes_the_text_but_not_the_result, rewrites)
{
    struct lane_program *program = parse_lanes(rewrites[_i].before);
    if (rewrites[_i].pass != lane_tidy_blocks) /* only that one takes unreachable blocks */
        ck_assert_uint_eq(result_of(program, 5), rewrites[_i].result);
    rewrites[_i].pass(program->funcs[0]);
    ck_assert_str_eq(text_of(program, NULL), rewrites[_i].after ?: rewrites[_i].before);
    ck_assert_uint_eq(result_of(program, 5), rewrites[_i].result);
}

UNIT_TEST(a_long_function_is_cut_between_its_loops)
{
    enum { LOOPS = 60, STEPS = 100 };
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    int value = 1;
    fputs(LOAD "  jump b1\n", stream);
    for (int header = 1; header < 2 * LOOPS; header += 2) {
        fprintf(stream, "b%d:\n", header);
        for (int step = 0; step < STEPS; step++, value++)
            fprintf(stream, "  %%%d:i32 = add %%%d, i32(1)\n", value + 1, value);
        fprintf(stream, "  jump b%d\nb%d:\n", header + 1, header + 1);
        fprintf(stream, "  branch i1(0), b%d, b%d\n", header, header + 2);
    }
    fprintf(stream, "b%d:\n  store %%0, %%%d\n  return\n", 2 * LOOPS + 1, value);
    fclose(stream);
    struct lane_program *program = parse_lanes(text);
    lane_cut_regions(program->funcs[0]);
    unsigned cuts = 0;
    lane_foreach_bb (bb, program->funcs[0]) {
        ck_assert_msg(!bb->starts_region || bb->id % 2 == 1, "b%u is inside a loop", bb->id);
        cuts += bb->starts_region;
    }
    ck_assert_uint_ge(cuts, 2);
    ck_assert_uint_eq(result_of(program, 5), 5 + LOOPS * STEPS);
}
