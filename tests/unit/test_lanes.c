/* The lane IR: its text, its validator, its dominators and loops, and its frames. */
#include "tests/unit/lane_text.h"

#define END "  return\n"
#define COUNTING \
    "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31"

static const char *const printed[] = {
    START END,
    START "  %1:<i32> = add <i32>(" COUNTING "), <i32>(0xffffffff)\n"
          "  %2:<f32> = fneg %1\n"
          "  %3:i128 = add i128(0x10000000000000001), i128(65535)\n"
          "  %4:<i1> = and <i1>(1), <i1>(0)\n"
          "  %5:<i32> = shuffle %1, %1 #32 [7 0 1 4]\n"
          "  %6:<i8>, %7:<i8> = load_runs.ordered i32(1), %0 #-2\n"
          "  call_c %0 \"hw_tick\"\n" END,
    START "  jump b1\nb1 region:\n  branch.rare i1(1), b1, b2\nb2:\n  call %0, i32(3) #1\n" END
          "function \"g\" (i64 i32) scratch 64 0 0 128\nb0:\n  unreachable\n",
    "program 0 2\n"
    "place \"a \\22b\\22\\5c41\\0a\xc3\xa9.cu\" 4294967295 3 \"\" 0\n"
    "place \"%1, b0 @2 #3\" 1 0 \"\\09\" 1\n"
    "function \"\\5c\" (i32) scratch 0 0 0 0 @1\nb0:\n  return @2\n",
};

UNIT_TABLE(what_is_parsed_is_printed_alike, printed)
{
    ck_assert_str_eq(text_of(assert_valid(parse_lanes(printed[_i])), NULL), printed[_i]);
}

UNIT_TEST(escapes_stand_for_their_bytes)
{
    const struct lane_program *program = parse_lanes(printed[COUNT_OF(printed) - 1]);
    ck_assert_str_eq(program->places[1].file, "a \"b\"\\41\n\xc3\xa9.cu");
    ck_assert_str_eq(program->funcs[0]->name, "\\");
}

static const struct {
    const char *text, *message;
} malformed[] = {
    {"", "line 1 of the lane IR: expected 'program'"},
    {"program 4294967296 0\n", "a smaller number"},
    {"program 0 0\nplace \"a\" 1 1 \"f\" 1\n", "a smaller number"},
    {"program 0 0\nfunction \"f\n", "line 2 of the lane IR: expected '\"'"},
    {"program 0 0\nfunction \"f\" ()\n", "'scratch'"},
    {"program 0 0\nfunction \"f\" (i7)", "a type"},
    {FUNCTION "b1:\n" END, "the next block's number"},
    {START, "line 5 of the lane IR: expected an operation"},
    {START "  returned\n", "an operation at 'returned'"},
    {START "  return.soon\n", "a flag"},
    {START "  return", "the end of the line"},
    {START "  return @1\n", "a smaller number"},
    {START "  %2:i64 = warp\n" END, "the next value's number"},
    {START "  %1:i64 = abs %1\n" END, "already defined"},
    {START "  %1:<i8> = abs <i8>(1 2)\n" END, "a number"},
    {START "  %1:<i8> = shuffle <i8>(1) [0]\n" END, "the size of a piece"},
    {START "  jump b1\n", "another block"},
    {START END END, "a block or a function"},
};

UNIT_TABLE(the_parser_says_what_it_expected, malformed)
{
    struct ptx_error error;
    ck_assert(!lane_parse(new_program(), malformed[_i].text, &error));
    ck_assert_int_eq(error.status, PTX_MALFORMED);
    ASSERT_CONTAINS(error.text, malformed[_i].message);
}

#define SIGNATURE "do not fit the operation's signature"
#define DETAILS "does not take these operands"
/* A row whose only fault is in this instruction. */
#define WRONG(insn, message) {START "  " insn "\n" END, message, "->" insn}

static const struct {
    const char *text, *message, *marked;
} invalid[] = {
    {"program 0 0\n", "has no function", ""},
    {FUNCTION, "has no block", ""},
    {START END "b1:\n  unreachable\n", "no earlier block leads to it", "->unreachable"},
    {START "  jump b0\n", "a target is the first block", "->jump b0"},
    {START "  branch i1(1), b1, b2\nb1:\n  jump b2\nb2:\n  jump b1\n", "leads back", "->jump b1"},
    {START "  branch i1(1), b1, b2\nb1:\n  %1:i64 = warp\n  jump b2\nb2:\n  prefetch %1\n" END,
     "does not dominate it", "->prefetch"},
    {START "  %1:i64 = var\n  prefetch %1\n" END, "take a variable", "->prefetch"},
    WRONG("%1:i64 = get %0", "take a variable"),
    WRONG("%1:i64 = add %0", SIGNATURE),
    WRONG("%1:i64 = add %0, %0, %0", SIGNATURE),
    WRONG("%1:i64 = add %0, i32(1)", SIGNATURE),
    WRONG("%1:i64 = add %0, <i64>(1)", SIGNATURE),
    WRONG("%1:<i1> = eq %0, %0", SIGNATURE),
    WRONG("%1:i16 = fneg i16(1)", "32 or 64 bits"),
    WRONG("%1:i64 = trunc %0", DETAILS),
    WRONG("%1:i32 = zext %0", DETAILS),
    WRONG("%1:<i64> = spread %0, %0, %0", DETAILS),
    WRONG("%1:<i8> = shuffle <i8>(1) #16 [0 2]", DETAILS),
    WRONG("%1:i64 = field.warp.grid", DETAILS),
    WRONG("%1:i32 = param #1", DETAILS),
    WRONG("%1:i64 = param", DETAILS),
    WRONG("%1:i64 = scratch #4", DETAILS),
    WRONG("store %0", DETAILS),
    WRONG("%1:<i8> = load_runs i32(1), %0, %0, %0", DETAILS),
    WRONG("%1:<i8> = gather i32(1), %0, <i32>(0)", DETAILS),
    WRONG("call i32(1)", DETAILS),
    WRONG("call_c %0", DETAILS),
};

UNIT_TABLE(the_validator_objects_and_the_printer_marks_the_place, invalid)
{
    const struct lane_program *program = parse_lanes(invalid[_i].text);
    const struct lane_insn *culprit;
    const char *fault = lane_validate(program, &culprit);
    ck_assert_ptr_nonnull(fault);
    ASSERT_CONTAINS(fault, invalid[_i].message);
    ASSERT_CONTAINS(text_of(program, culprit), invalid[_i].marked);
}

/* No text can say this, since the parser ends a block at its first jump. */
UNIT_TEST(the_validator_objects_to_a_return_in_mid_block)
{
    const struct lane_program *program = parse_lanes(START "  fence\n" END);
    const struct lane_insn *culprit;
    program->funcs[0]->bbs[0]->first->next->op = LANE_RETURN;
    ASSERT_CONTAINS(lane_validate(program, &culprit), "must end in its only jump");
}

enum { BB_COUNT = 24 };

/* Each block leads to later ones only, and some earlier one leads to it. */
static const struct lane_func *random_graph(unsigned seed)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    bool reached[BB_COUNT] = {0};
    fputs(FUNCTION, stream);
    for (int bb = 0; bb < BB_COUNT - 1; bb++) {
        int far = bb + 1 + rand_r(&seed) % (BB_COUNT - 1 - bb);
        int near = reached[bb + 1] ? bb + 1 + rand_r(&seed) % (far - bb) : bb + 1;
        reached[far] = reached[near] = true;
        fprintf(stream, "b%d:\n  branch i1(1), b%d, b%d\n", bb, near, far);
    }
    fprintf(stream, "b%d:\n" END, BB_COUNT - 1);
    fclose(stream);
    return assert_valid(parse_lanes(text))->funcs[0];
}

UNIT_LOOP(a_block_dominates_those_that_no_way_reaches_without_it, 40)
{
    const struct lane_func *func = random_graph((unsigned)_i);
    const struct lane_node *nodes = lane_analyze_graph(func);
    for (uint32_t avoided = 0; avoided < BB_COUNT; avoided++) {
        bool reached[BB_COUNT] = {true};
        lane_foreach_bb (bb, func) {
            reached[bb->id] &= bb->id != avoided;
            ck_assert_int_eq(lane_dominates(&nodes[avoided], &nodes[bb->id]), !reached[bb->id]);
            for (unsigned i = 0; i < lane_succ_count(bb); i++)
                reached[bb->succ[i]->id] |= reached[bb->id];
        }
    }
}

static const char nested_loops[] = START "  jump b1\n"
                                         "b1:\n  %1:i64 = warp\n  jump b2\n"
                                         "b2:\n  %2:i64 = add %0, %1\n  jump b3\n"
                                         "b3:\n  %3:i64 = warp\n  branch i1(1), b2, b4\n"
                                         "b4:\n  %4:i64 = warp\n  branch i1(1), b1, b5\n"
                                         "b5:\n" END;

UNIT_TEST(loops_nest)
{
    const struct lane_node *nodes = lane_analyze_graph(parse_lanes(nested_loops)->funcs[0]);
    static const uint32_t depths[] = {0, 1, 2, 2, 1, 0};
    static const uint32_t outers[] = {LANE_NO_LOOP, LANE_NO_LOOP, 1, 2, 1, LANE_NO_LOOP};
    for (unsigned i = 0; i < COUNT_OF(depths); i++) {
        ck_assert_uint_eq(nodes[i].depth, depths[i]);
        ck_assert_uint_eq(nodes[i].outer, outers[i]);
        ck_assert_int_eq(nodes[i].is_header, i == 1 || i == 2);
    }
    ck_assert(nodes[1].loop_end == 4 && nodes[2].loop_end == 3);
}

UNIT_TEST(a_value_keeps_its_slot_through_the_loops_that_use_it)
{
    const struct lane_func *func = parse_lanes(nested_loops)->funcs[0];
    struct lane_frame frame = lane_lay_out_frame(func);
    struct lane_slot slots[5]; /* block n defines %n */
    for (unsigned n = 0; n < COUNT_OF(slots); n++)
        slots[n] = frame.slots[func->bbs[n]->first->dst->id];
    ck_assert(slots[0].last_bb == 4 && slots[1].last_bb == 3 && slots[2].last_bb == 2);
    for (unsigned n = 1; n < COUNT_OF(slots); n++)
        ck_assert_uint_ne(slots[n].offset, slots[0].offset);
    ck_assert(slots[2].offset != slots[1].offset && slots[3].offset != slots[1].offset);
}

UNIT_TEST(a_long_chain_needs_two_aligned_slots)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fputs(START "  %1:<i64> = spread %0\n", stream);
    for (int n = 1; n < 1000; n++)
        fprintf(stream, "  %%%d:<i64> = abs %%%d\n", n + 1, n);
    fputs(END, stream);
    fclose(stream);
    const struct lane_func *func = parse_lanes(text)->funcs[0];
    struct lane_frame frame = lane_lay_out_frame(func);
    /* The parameters and %0 take a cache line each. */
    ck_assert_uint_le(frame.bytes, 2 * LANE_ALIGNMENT + 2 * lane_bytes(LANE_I64 | LANE_VARYING));
    lane_foreach_insn (insn, func->bbs[0]) {
        if (insn->op != LANE_ABS)
            continue;
        ck_assert_uint_eq(frame.slots[insn->dst->id].offset % LANE_ALIGNMENT, 0);
        ck_assert_uint_ne(frame.slots[insn->dst->id].offset, frame.slots[insn->src[0]->id].offset);
    }
}
