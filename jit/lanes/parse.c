/* Reads the text that print.c describes. It checks the syntax, and leaves the rest to validate.c.
 * Blocks and values must be numbered in order. */
#include "jit/lanes/lanes.h"

#include <ctype.h>
#include <string.h>

struct target {
    struct lane_bb **link;
    uint32_t id;
};

struct parser {
    struct lane_program *program;
    const char *at;
    uint32_t line;
    struct ptx_error *error;
    /* The function in hand. */
    struct lane_func *func;
    struct lane_value **values;
    struct target *targets;
    uint32_t value_count, target_count;
};

static _Noreturn void expected(struct parser *p, const char *what)
{
    ptx_error_set(p->error, PTX_MALFORMED, "line %u of the lane IR: expected %s at '%.*s'", p->line,
                  what, (int)strcspn(p->at, "\n"), p->at);
    longjmp(*p->program->arena->on_failure, 1);
}

static char peek(struct parser *p)
{
    while (*p->at == ' ')
        p->at++;
    return *p->at;
}

static bool accept(struct parser *p, char sign)
{
    if (peek(p) != sign)
        return false;
    p->at++;
    p->line += sign == '\n';
    return true;
}

static void expect(struct parser *p, char sign)
{
    if (!accept(p, sign))
        expected(p, sign == '\n' ? "the end of the line" : (char[]){'\'', sign, '\'', 0});
}

static bool accept_word(struct parser *p, const char *word)
{
    if (peek(p) != *word)
        return false;
    size_t length = strlen(word);
    if (strncmp(p->at, word, length) != 0 || isalnum((unsigned char)p->at[length]) ||
        p->at[length] == '_')
        return false;
    p->at += length;
    return true;
}

static unsigned digit_value(char digit)
{
    return isdigit((unsigned char)digit)  ? (unsigned)(digit - '0')
           : digit >= 'a' && digit <= 'f' ? (unsigned)(digit - 'a' + 10)
                                          : UINT8_MAX;
}

static __uint128_t read_wide_number(struct parser *p)
{
    if (!isdigit((unsigned char)peek(p)))
        expected(p, "a number");
    unsigned base = p->at[1] == 'x' ? 16 : 10;
    __uint128_t number = 0;
    for (p->at += base == 16 ? 2 : 0; digit_value(*p->at) < base; p->at++)
        number = number * base + digit_value(*p->at);
    return number;
}

static uint32_t read_number(struct parser *p, uint32_t limit)
{
    __uint128_t number = read_wide_number(p);
    if (number > limit)
        expected(p, "a smaller number");
    return (uint32_t)number;
}

static const char *read_string(struct parser *p)
{
    expect(p, '"');
    char *text = arena_alloc(p->program->arena, strcspn(p->at, "\"\n") + 1, 1);
    for (char *out = text; *p->at && *p->at != '"' && *p->at != '\n'; p->at++) {
        if (*p->at == '\\' && digit_value(p->at[1]) < 16 && digit_value(p->at[2]) < 16) {
            *out++ = (char)(16 * digit_value(p->at[1]) + digit_value(p->at[2]));
            p->at += 2;
        } else {
            *out++ = *p->at;
        }
    }
    expect(p, '"');
    return text;
}

static unsigned read_one_of(struct parser *p, const char *const *words, unsigned count,
                            const char *what)
{
    for (unsigned i = 0; i < count; i++)
        if (accept_word(p, words[i]))
            return i;
    expected(p, what);
}

static lane_type read_type(struct parser *p)
{
    bool varies = accept(p, '<');
    lane_type type = read_one_of(p, lane_type_names, LANE_VARYING, "a type");
    if (varies)
        expect(p, '>');
    return type | (varies ? LANE_VARYING : 0);
}

static struct lane_value *read_constant(struct parser *p)
{
    lane_type type = read_type(p);
    uint8_t bytes[LANE_MOST_BYTES];
    size_t size = lane_bits(type) / 8;
    uint32_t truths = 0;
    expect(p, '(');
    __uint128_t bits = read_wide_number(p);
    bool is_splat = peek(p) == ')';
    for (unsigned lane = 0; lane < (lane_varies(type) ? JIT_LANES : 1); lane++) {
        if (lane > 0 && !is_splat)
            bits = read_wide_number(p);
        memcpy(bytes + lane * size, &bits, size);
        truths |= (uint32_t)(bits & 1) << lane;
    }
    expect(p, ')');
    return lane_constant(p->func, type, size ? (const void *)bytes : &truths);
}

static struct lane_value *read_value(struct parser *p)
{
    if (!accept(p, '%'))
        return read_constant(p);
    uint32_t number = read_number(p, UINT32_MAX);
    if (number >= p->value_count)
        expected(p, "a value that is already defined");
    return p->values[number];
}

static unsigned read_results(struct parser *p, lane_type types[static UINT8_MAX])
{
    unsigned count = 0;
    for (; count < UINT8_MAX && accept(p, '%'); accept(p, ',')) {
        if (read_number(p, UINT32_MAX) != p->value_count + count)
            expected(p, "the next value's number");
        expect(p, ':');
        types[count++] = read_type(p);
    }
    if (count)
        expect(p, '=');
    return count;
}

static enum lane_op read_op(struct parser *p)
{
    for (enum lane_op op = 0; op < LANE_OP_COUNT; op++)
        if (accept_word(p, lane_ops[op].name))
            return op;
    expected(p, "an operation");
}

static uint32_t read_place(struct parser *p)
{
    uint32_t count = p->program->place_count;
    return accept(p, '@') ? read_number(p, count ? count - 1 : 0) : 0;
}

static void read_details(struct parser *p, struct lane_insn *insn)
{
    if (accept(p, '#')) {
        bool is_negative = accept(p, '-');
        uint64_t size = (uint64_t)read_wide_number(p);
        insn->imm = (int64_t)(is_negative ? -size : size);
    }
    if (insn->op == LANE_SHUFFLE) {
        if (insn->dst_count != 1 || insn->imm <= 0 || insn->imm > LANE_MOST_BYTES)
            expected(p, "one result and the size of a piece");
        uint16_t *table = ARENA_NEW(p->program->arena, uint16_t, lane_table_length(insn));
        expect(p, '[');
        for (unsigned i = 0; i < lane_table_length(insn); i++)
            table[i] = read_number(p, UINT16_MAX);
        expect(p, ']');
        insn->table = table;
    } else if (peek(p) == '"') {
        insn->name = read_string(p);
    }
    insn->place = read_place(p);
}

static void read_insn(struct parser *p, struct lane_bb *bb)
{
    lane_type types[UINT8_MAX];
    struct lane_value *sources[UINT8_MAX];
    unsigned dst_count = read_results(p, types);
    enum lane_op op = read_op(p);
    unsigned flags = 0;
    while (accept(p, '.'))
        flags |= 1U << read_one_of(p, lane_flag_names, LANE_FLAG_COUNT, "a flag");
    unsigned src_count = 0;
    for (; src_count < UINT8_MAX && peek(p) && strchr("%<if", *p->at); accept(p, ','))
        sources[src_count++] = read_value(p);

    struct lane_insn *insn = lane_new_insn(p->func, op, dst_count, src_count);
    insn->flags = flags;
    for (unsigned i = 0; i < src_count; i++)
        insn->src[i] = sources[i];
    for (unsigned i = 0; i < dst_count; i++) {
        insn->dst[i].type = types[i];
        ARENA_PUSH(p->program->arena, p->values, p->value_count, &insn->dst[i]);
    }
    lane_insert(bb, bb->last, insn);
    for (unsigned i = 0; i < lane_succ_count(bb); i++, accept(p, ',')) {
        expect(p, 'b');
        struct target target = {&bb->succ[i], read_number(p, UINT32_MAX)};
        ARENA_PUSH(p->program->arena, p->targets, p->target_count, target);
    }
    read_details(p, insn);
    expect(p, '\n');
}

static void read_bb(struct parser *p)
{
    struct lane_bb *bb = lane_new_bb(p->func);
    lane_place_bb(p->func, bb);
    if (read_number(p, UINT32_MAX) != bb->id)
        expected(p, "the next block's number");
    bb->starts_region = accept_word(p, "region");
    expect(p, ':');
    expect(p, '\n');
    do
        read_insn(p, bb);
    while (!(lane_ops[bb->last->op].traits & LANE_IS_ENDS));
}

static void read_func(struct parser *p)
{
    struct lane_func *func = p->func = lane_new_func(p->program, read_string(p));
    expect(p, '(');
    while (peek(p) != ')' && func->param_count < LANE_MOST_PARAMS)
        func->params[func->param_count++] = read_type(p);
    expect(p, ')');
    if (!accept_word(p, "scratch"))
        expected(p, "'scratch'");
    for (unsigned i = 0; i < LANE_SCRATCH_AREAS; i++)
        func->scratch_bytes[i] = read_number(p, INT32_MAX / LANE_SCRATCH_AREAS);
    func->place = read_place(p);
    expect(p, '\n');
    p->value_count = p->target_count = 0;
    while (accept(p, 'b'))
        read_bb(p);
    for (uint32_t i = 0; i < p->target_count; i++) {
        const struct target *target = &p->targets[i];
        if (target->id >= func->bb_count)
            expected(p, "another block, which a jump names");
        *target->link = func->bbs[target->id];
    }
}

static void read_places(struct parser *p)
{
    struct lane_program *program = p->program;
    while (accept_word(p, "place")) {
        if (!program->place_count)
            ARENA_PUSH(program->arena, program->places, program->place_count,
                       (struct lane_place){0});
        struct lane_place place = {.file = read_string(p)};
        place.line = read_number(p, UINT32_MAX);
        place.column = read_number(p, UINT32_MAX);
        place.function = read_string(p);
        place.caller = read_number(p, program->place_count - 1);
        ARENA_PUSH(program->arena, program->places, program->place_count, place);
        expect(p, '\n');
    }
}

static void read_program(struct parser *p)
{
    if (!accept_word(p, "program"))
        expected(p, "'program'");
    p->program->param_bytes = read_number(p, UINT32_MAX);
    p->program->link_count = read_number(p, UINT32_MAX);
    expect(p, '\n');
    read_places(p);
    while (accept_word(p, "function"))
        read_func(p);
    if (peek(p))
        expected(p, "a block or a function");
}

bool lane_parse(struct lane_program *program, const char *text, struct ptx_error *error)
{
    jmp_buf on_failure;
    jmp_buf *outer = program->arena->on_failure;
    program->arena->on_failure = &on_failure;
    ptx_error_set(error, PTX_NO_MEMORY, "out of memory while reading the lane IR");
    if (setjmp(on_failure) == 0) {
        read_program(&(struct parser){.program = program, .at = text, .line = 1, .error = error});
        *error = (struct ptx_error){0};
    }
    program->arena->on_failure = outer;
    return error->status == PTX_OK;
}
