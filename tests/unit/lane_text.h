/* Makes programs of the lane IR from text that a test holds, prints them and interprets them. */
#ifndef HOSTWARP_TESTS_UNIT_LANE_TEXT_H
#define HOSTWARP_TESTS_UNIT_LANE_TEXT_H

#include "emu/exec/routines/table.h"
#include "jit/interp/interp.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

/* Lines 1 and 2. */
#define FUNCTION "program 8 0\nfunction \"f\" (i32) scratch 0 0 0 0\n"
/* Lines 1 to 4. %0 is the address that `interpret` is given. */
#define START FUNCTION "b0:\n  %0:i64 = field.params.fixed\n"

static inline struct lane_program *new_program(void)
{
    static struct arena arena;
    static jmp_buf on_failure;
    arena.on_failure = &on_failure;
    struct lane_program *program = ARENA_NEW(&arena, struct lane_program, 1);
    program->arena = &arena;
    return program;
}

static inline struct lane_program *parse_lanes(const char *text)
{
    struct ptx_error error;
    struct lane_program *program = new_program();
    ck_assert_msg(lane_parse(program, text, &error), "%s", error.text);
    return program;
}

static inline struct lane_program *assert_valid(struct lane_program *program)
{
    const struct lane_insn *culprit;
    const char *fault = lane_validate(program, &culprit);
    ck_assert_msg(fault == NULL, "%s", fault);
    return program;
}

static inline char *text_of(const struct lane_program *program, const struct lane_insn *culprit)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    lane_print(program, culprit, stream);
    fclose(stream);
    return text;
}

static inline struct jit_target native_target(void)
{
    struct jit_target target;
    struct ptx_error error;
    ck_assert_msg(jit_target_choose(NULL, &target, &error), "%s", error.text);
    return target;
}

static inline void ignore_steps(struct interp_program *program, uint32_t steps)
{
    (void)program, (void)steps;
}

static inline void interpret(const struct lane_program *lanes, void *memory)
{
    struct jit_target target = native_target();
    struct interp_program program = {.worked = ignore_steps};
    struct jit_symbols symbols = {&emu_routines, &target};
    ck_assert_ptr_null(interp_translate(&program, lanes, &symbols, lanes->arena));
    struct jit_grid grid = {.params = (const uint8_t *)&memory};
    struct jit_block block = {.program = &program};
    interp_entry(&(struct jit_warp){.grid = &grid, .block = &block}, 1);
}

#endif
