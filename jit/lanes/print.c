/* Writes the lane IR as text, for people and for parse.c. A kernel that starts in the interpreter
 * is kept in this form until it is compiled, so the numbers do not go through printf.
 *
 *     program 24 0                          the sizes of the parameters and the links
 *     place "add.cu" 7 3 "add" 0            file, line, column, function and caller
 *     function "add" (i32) scratch 0 0 0 0
 *     b0:                                   or `b0 region:`
 *       %2:i64 = field.params.fixed #8      flags follow dots, and # is the immediate
 *       %5:<f32> = fmul %4, <i32>(0x40000000) @1
 *       branch.rare %6, b1, b2
 *
 * A type in angle brackets varies. A constant has its bits for each lane, or once for all. */
#include "jit/lanes/lanes.h"

#include <string.h>

static void put(FILE *out, const char *text)
{
    while (*text)
        putc_unlocked(*text++, out);
}

static void put_digits(FILE *out, uint64_t number, unsigned base, unsigned least)
{
    char digits[sizeof "18446744073709551615"];
    unsigned count = 0;
    for (; number || count < least; number = base == 10 ? number / 10 : number / 16)
        digits[count++] = "0123456789abcdef"[base == 10 ? number % 10 : number % 16];
    while (count)
        putc_unlocked(digits[--count], out);
}

static void put_number(FILE *out, const char *prefix, uint64_t number)
{
    put(out, prefix);
    put_digits(out, number, 10, 1);
}

/* A byte that could end the string or the line is written as a backslash and two hex digits. */
static void put_string(FILE *out, const char *text)
{
    put(out, " \"");
    for (; *text; text++) {
        if (*text == '"' || *text == '\\' || (unsigned char)*text < ' ') {
            putc_unlocked('\\', out);
            put_digits(out, (unsigned char)*text, 16, 2);
        } else {
            putc_unlocked(*text, out);
        }
    }
    putc_unlocked('"', out);
}

static void put_type(FILE *out, lane_type type)
{
    put(out, lane_varies(type) ? "<" : "");
    put(out, lane_type_names[lane_scalar(type)]);
    put(out, lane_varies(type) ? ">" : "");
}

static void put_lane(FILE *out, const struct lane_value *constant, unsigned lane)
{
    uint64_t low = lane_constant_bits(constant, lane);
    uint64_t high = 0;
    if (lane_scalar(constant->type) == LANE_I128)
        memcpy(&high, constant->bytes + (2 * lane + 1) * sizeof high, sizeof high);
    if (!high && low <= UINT16_MAX) {
        put_number(out, "", low);
        return;
    }
    put(out, "0x");
    put_digits(out, high, 16, 0);
    put_digits(out, low, 16, high ? 16 : 1);
}

static void put_value(FILE *out, const struct lane_value *value, const uint32_t *numbers)
{
    if (value->def) {
        put_number(out, "%", numbers[value->id]);
        return;
    }
    put_type(out, value->type);
    unsigned count = lane_is_splat(value) ? 1 : JIT_LANES;
    for (unsigned lane = 0; lane < count; lane++) {
        put(out, lane ? " " : "(");
        put_lane(out, value, lane);
    }
    put(out, ")");
}

static void put_details(FILE *out, const struct lane_insn *insn)
{
    if (insn->imm)
        put_number(out, insn->imm < 0 ? " #-" : " #",
                   insn->imm < 0 ? -(uint64_t)insn->imm : (uint64_t)insn->imm);
    if (insn->op == LANE_SHUFFLE) {
        for (unsigned i = 0; i < lane_table_length(insn); i++)
            put_number(out, i ? " " : " [", insn->table[i]);
        put(out, "]");
    } else if (insn->name) {
        put_string(out, insn->name);
    }
    if (insn->place)
        put_number(out, " @", insn->place);
}

static void put_insn(FILE *out, const struct lane_insn *insn, const uint32_t *numbers)
{
    for (unsigned i = 0; i < insn->dst_count; i++) {
        put_number(out, i ? ", %" : "%", numbers[insn->dst[i].id]);
        put(out, ":");
        put_type(out, insn->dst[i].type);
    }
    put(out, insn->dst_count ? " = " : "");
    put(out, lane_ops[insn->op].name);
    for (unsigned flags = insn->flags; flags; flags &= flags - 1) {
        put(out, ".");
        put(out, lane_flag_names[__builtin_ctz(flags)]);
    }
    for (unsigned i = 0; i < insn->src_count; i++) {
        put(out, i ? ", " : " ");
        put_value(out, insn->src[i], numbers);
    }
    for (unsigned i = 0; insn == insn->bb->last && i < lane_succ_count(insn->bb); i++)
        put_number(out, i || insn->src_count ? ", b" : " b", insn->bb->succ[i]->id);
    put_details(out, insn);
    put(out, "\n");
}

static void put_heading(FILE *out, const struct lane_func *func)
{
    put(out, "function");
    put_string(out, func->name);
    put(out, " (");
    for (uint32_t i = 0; i < func->param_count; i++) {
        put(out, i ? " " : "");
        put_type(out, func->params[i]);
    }
    put(out, ") scratch");
    for (unsigned i = 0; i < LANE_SCRATCH_AREAS; i++)
        put_number(out, " ", func->scratch_bytes[i]);
    if (func->place)
        put_number(out, " @", func->place);
    put(out, "\n");
}

/* Values are numbered afresh, in the order of their definitions. */
static void put_func(FILE *out, const struct lane_func *func, const struct lane_insn *culprit)
{
    uint32_t *numbers = ARENA_NEW(func->program->arena, uint32_t, func->value_count);
    uint32_t count = 0;
    put_heading(out, func);
    lane_foreach_bb (bb, func) {
        put_number(out, "b", bb->id);
        put(out, bb->starts_region ? " region:\n" : ":\n");
        lane_foreach_insn (insn, bb) {
            for (unsigned i = 0; i < insn->dst_count; i++)
                numbers[insn->dst[i].id] = count++;
            put(out, insn == culprit ? "->" : "  ");
            put_insn(out, insn, numbers);
        }
    }
}

void lane_print(const struct lane_program *program, const struct lane_insn *culprit, FILE *out)
{
    put_number(out, "program ", program->param_bytes);
    put_number(out, " ", program->link_count);
    put(out, "\n");
    for (uint32_t i = 1; i < program->place_count; i++) {
        const struct lane_place *place = &program->places[i];
        put(out, "place");
        put_string(out, place->file);
        put_number(out, " ", place->line);
        put_number(out, " ", place->column);
        put_string(out, place->function);
        put_number(out, " ", place->caller);
        put(out, "\n");
    }
    for (uint32_t i = 0; i < program->func_count; i++)
        put_func(out, program->funcs[i], culprit);
}
