/* The statements of a body, and what is said about bad ones. Values are from the PTX ISA. */
#include "tests/unit/modules.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

/* The body starts on line 6. */
static struct ptx_module *module_with(const char *body)
{
    char text[4096];
    snprintf(text, sizeof text,
             HEAD
             ".global .u32 table[8]; .entry k(.param .u64 out) {\n"
             ".reg .pred %%p<4>; .reg .b32 %%r<10>; .reg .b64 %%rd<4>; .reg .v4 .f32 v;\n%s\n}",
             body);
    return must_parse(text);
}

static const struct ptx_function *parse_body(const char *body)
{
    return must_prepare(module_with(body), "k")->entry;
}

static const struct {
    const char *type, *text;
    uint64_t bits;
} literals[] = {
    {"u64", "0x1F", 31},
    {"u64", "017", 15},
    {"u64", "0b101U", 5},
    {"u64", "18446744073709551615", UINT64_MAX},
    {"s32", "-1", 0xffffffff},
    {"u64", "1 + 2 * 3 << 1", 14},
    {"s64", "-8 >> 1", (uint64_t)-4},
    {"u64", "(.u64)-8 >> 60", 15},
    {"s64", "-7 / 2", (uint64_t)-3},
    {"u64", "-1 < 1", 1},
    {"u64", "-1 < 1U", 0},
    {"u64", "0 ? 1 : ~0 & 6 | 8", 14},
    {"u32", "WARP_SZ", 32},
    {"f32", "0f7FA00001", 0x7fa00001},
    {"f32", "-0f3F800000", 0xbf800000},
    {"f32", "0.1", 0x3dcccccd},
    {"f32", "0d3FF8000000000000", 0x3fc00000},
    {"f64", "1e3", 0x408f400000000000},
    {"f64", ".5 * 3.0", 0x3ff8000000000000},
};

UNIT_TABLE(literals_have_their_value_in_any_rounding_mode, literals)
{
    char body[200];
    snprintf(body, sizeof body, "{ .reg .%s x; mov.%s x, %s; }", literals[_i].type,
             literals[_i].type, literals[_i].text);
    fesetround(FE_DOWNWARD);
    const struct ptx_operand *source = &parse_body(body)->insns[0].operands[1];
    ck_assert_int_eq(fegetround(), FE_DOWNWARD);
    ck_assert_int_eq(source->kind, PTX_OPERAND_IMM);
    ck_assert_uint_eq(source->bits, literals[_i].bits);
}

UNIT_TEST(an_instruction_has_its_guard_modifiers_and_address)
{
    const struct ptx_function *k = parse_body("@!%p1 ld.global.nc.v2.u32 {%r1, _}, [%rd2+-8];");
    const struct ptx_insn *ld = k->insns;
    ck_assert(ld->op == OP_LD && ld->space == PTX_GLOBAL && ld->types[0] == PTX_U32);
    ck_assert(ptx_has(ld, MOD_NC) && ptx_has(ld, MOD_V2) && !ptx_has(ld, MOD_VOLATILE));
    ck_assert(ld->guard_negated && ld->line == 6 && ld->result_count == 1);
    ck_assert_str_eq(k->registers[ld->guard].name, "%p1");
    ck_assert_int_eq(ld->operands[0].items[1].kind, PTX_OPERAND_SINK);
    ck_assert_int_eq(ld->operands[1].offset, -8);
    ck_assert_str_eq(k->registers[ld->operands[1].items->reg].name, "%rd2");
    ck_assert_uint_eq(k->register_count, 3);
}

static const struct {
    const char *text;
    struct ptx_insn want;
} meanings[] = {
    {"ld.global.cv.u32 %r1, [%rd1];", {.access = PTX_ACCESS_LOAD, .uncached = true}},
    {"ld.mmio.relaxed.sys.u32 %r1, [%rd1];",
     {.access = PTX_ACCESS_LOAD, .order = PTX_ORDER_MMIO, .scope = PTX_SCOPE_SYS}},
    {"st.volatile.u32 [%rd1], 1;", {.access = PTX_ACCESS_STORE, .order = PTX_ORDER_VOLATILE}},
    {"red.release.cta.add.u32 [%rd1], 1;",
     {.access = PTX_ACCESS_ATOMIC, .order = PTX_ORDER_RELEASE, .scope = PTX_SCOPE_CTA}},
    {"membar.gl;", {.access = PTX_ACCESS_FENCE, .order = PTX_ORDER_SC, .scope = PTX_SCOPE_GPU}},
    {"mbarrier.try_wait.b64 %p1, [%rd1], %rd2;",
     {.access = PTX_ACCESS_MBARRIER, .wait = PTX_WAIT_POLL}},
    {"cp.async.wait_all;", {.async = true}},
    {"bar.warp.sync 3;", {.wait = PTX_WAIT_MEMBERS}},
    {"movmatrix.sync.aligned.m8n8.trans.b16 %r1, %r2;", {.wait = PTX_WAIT_WARP, .aligned = true}},
    {"bar.sync 0;", {.wait = PTX_WAIT_BLOCK, .aligned = true}},
    {"barrier.sync 0;", {.wait = PTX_WAIT_BLOCK}},
    {"barrier.cluster.wait;", {.scope = PTX_SCOPE_CLUSTER, .wait = PTX_WAIT_CLUSTER}},
};

UNIT_TABLE(an_instruction_knows_its_access_order_scope_and_wait, meanings)
{
    const struct ptx_insn *got = parse_body(meanings[_i].text)->insns, *want = &meanings[_i].want;
    ck_assert(got->access == want->access && got->order == want->order);
    ck_assert(got->scope == want->scope && got->wait == want->wait);
    ck_assert(got->async == want->async && got->uncached == want->uncached);
    ck_assert(got->aligned == want->aligned);
}

UNIT_TEST(an_inner_scope_has_its_own_registers_and_labels)
{
    const struct ptx_insn *insns = parse_body("L: mov.b32 %r1, 0;"
                                              "{ .reg .b32 %r1; mov.b32 %r1, 1; bra L; bra E; L: }"
                                              "mov.b32 %r1, 2; bra L; E:")
                                       ->insns;
    ck_assert_uint_ne(insns[1].operands[0].reg, insns[0].operands[0].reg);
    ck_assert_uint_eq(insns[4].operands[0].reg, insns[0].operands[0].reg);
    ck_assert_uint_eq(insns[2].operands[0].target, 4);
    ck_assert_uint_eq(insns[3].operands[0].target, 6);
    ck_assert_uint_eq(insns[5].operands[0].target, 0);
}

UNIT_TEST(vectors_and_packed_values_become_lists)
{
    const struct ptx_insn *insns =
        parse_body("ld.v4.f32 v, [table+4]; mov.f32 %r0, v.z; mov.b64 {%r1, %r2}, %rd1;")->insns;
    ck_assert_uint_eq(insns[0].operands[0].count, 4);
    ck_assert_uint_eq(insns[0].operands[0].items[2].reg, insns[1].operands[1].reg);
    ck_assert_int_eq(insns[0].operands[1].offset, 4);
    ck_assert_str_eq(insns[0].operands[1].items->variable->name, "table");
    ck_assert_int_eq(insns[2].operands[0].items[1].type, PTX_B32);
}

UNIT_TEST(a_jump_table_lists_its_targets)
{
    const struct ptx_operand *list =
        &parse_body("t: .branchtargets B, A<2>; brx.idx %r0, t; A0: ret; A1: ret; B: ret;")
             ->insns[0]
             .operands[1];
    ck_assert_uint_eq(list->count, 3);
    ck_assert(list->items[0].target == 3 && list->items[1].target == 1 &&
              list->items[2].target == 2);
}

UNIT_TEST(a_location_leads_to_the_line_that_inlined_it)
{
    struct ptx_module *module =
        must_parse(HEAD ".entry k() {\n.loc 1 20 3\n"
                        ".loc 2 7 1, function_name $L__info_string0+4, inlined_at 1 20 3\nret; }\n"
                        ".file 1 \"/my files/\\303\\274.cu\"\n.file 2 \"b.h\", 0, 0\n"
                        ".section .debug_str { $L__info_string0:\n.b8 95,0\n.b64 k }");
    const struct ptx_loc *loc = must_prepare(module, "k")->entry->insns[0].loc;
    ck_assert_str_eq(loc->file, "b.h");
    ck_assert_uint_eq(loc->line, 7);
    ck_assert_str_eq(loc->inlined_at->file, "/my files/ü.cu");
    ck_assert_uint_eq(loc->inlined_at->line, 20);
}

static const struct {
    const char *line, *message;
    enum ptx_status status;
} faults[] = {
    {"add.s32 %r1, %r2, %r10;", "'%r10' is not declared", PTX_MALFORMED},
    {"add.s32 %r1, %r2;", "add.s32 needs more operands", PTX_MALFORMED},
    {"add.s32 1, %r2, %r3;", "operand 1 of add.s32 must be a register", PTX_MALFORMED},
    {"add.s32 %r1, %p1, %r3;", "cannot be a predicate", PTX_MALFORMED},
    {"add.s32 %r1, %r2 %r3;", "expected ',' or ';', found '%r3'", PTX_MALFORMED},
    {"ld.u32 %r1, %rd1;", "must be an address", PTX_MALFORMED},
    {"ld.v2.u32 %r1, [%rd1];", "wrong number of items", PTX_MALFORMED},
    {"@%r1 ret;", "a guard must be a predicate", PTX_MALFORMED},
    {"bra nowhere;", "there is no label 'nowhere'", PTX_MALFORMED},
    {"L: L: ret;", "'L' is declared twice", PTX_MALFORMED},
    {".local .u32 x, x;", "'x' is declared twice", PTX_MALFORMED},
    {"t: .branchtargets A<2>; A0:", "there is no label 'A1'", PTX_MALFORMED},
    {"mov.u32 %r1, 1 / 0;", "divided by zero", PTX_MALFORMED},
    {"mov.u64 %rd1, 99999999999999999999999;", "not a number of 64 bits", PTX_MALFORMED},
    {"call k;", "'k' cannot be called", PTX_MALFORMED},
    {"tcgen05.fence::before_thread_sync;", "tcgen05.fence::before_thread_sync is", PTX_UNSUPPORTED},
    {"add.rn.s32 %r1, %r2, %r3;", "add.rn.s32 is not supported", PTX_UNSUPPORTED},
    {"add.rn.rz.f32 %r1, %r2, %r3;", "add.rn.rz.f32 is not supported", PTX_UNSUPPORTED},
    {"mov.u32 %r1, %future_register;", "%future_register is not supported", PTX_UNSUPPORTED},
};

UNIT_TABLE(an_error_says_what_and_where, faults)
{
    struct ptx_module *module = module_with(faults[_i].line);
    for (int attempt = 0; attempt < 2; attempt++) {
        struct ptx_error error = {0};
        ck_assert_ptr_null(ptx_kernel_prepare(module, ptx_find_function(module, "k"), &error));
        ASSERT_CONTAINS(error.text, faults[_i].message);
        ASSERT_CONTAINS(error.text, "line 6");
        ASSERT_CONTAINS(error.text, faults[_i].line);
        ck_assert_int_eq(error.status, faults[_i].status);
    }
}

static const struct {
    const char *text, *message;
} bad_modules[] = {
    {"", "starts with .version"},
    {HEAD "#define N 4\n", "no preprocessor"},
    {HEAD ".global .u8 x<99999999>;", "the limit on the names"},
    {".version 9.0\n.entry k() {}", "expected .target"},
    {".version 9.0\n.target sm_90\n.address_size 32", "only 64-bit"},
    {HEAD "\n.entry k() { ret;", "never closed, at PTX line 5"},
    {HEAD "/* .entry k() {}", "comment has no end"},
    {HEAD ".global .u32 a[2] = {1, 2, 3};", "more values than elements"},
    {HEAD ".global .align 3 .u32 a;", "power of two"},
    {HEAD ".global .u64 a[1 << 40][1 << 40];", "larger than any memory"},
    {HEAD ".entry k(.param .b8 p[32765]) {}", "32764 bytes"},
    {HEAD ".func f() {} .func f() {}", "'f' is defined twice"},
    {HEAD "\xc3\xa9", "the byte 0xc3"},
};

UNIT_TABLE(a_bad_module_is_refused, bad_modules)
{
    struct ptx_error error;
    ck_assert_ptr_null(try_parse(bad_modules[_i].text, &error));
    ASSERT_CONTAINS(error.text, bad_modules[_i].message);
}

UNIT_TEST(checking_a_module_holds_it_to_its_target)
{
    struct ptx_error error;
    struct ptx_module *module = must_parse(
        ".version 9.0\n.target sm_50\n.entry k() { .reg .b32 a; dp4a.u32.u32 a, a, a, a; }");
    must_prepare(module, "k");
    ck_assert(!ptx_module_check(module, &error));
    ASSERT_CONTAINS(error.text, "needs at least .target sm_61");
}

UNIT_TEST(checking_a_module_tells_nonsense_from_a_gap)
{
    struct ptx_error error;
    struct ptx_module *module = must_parse(
        ".version 9.0\n.target sm_100a\n.entry k() { tcgen05.fence::before_thread_sync; }");
    ck_assert(ptx_module_check(module, &error));
    ptx_module_release(module);
    module = must_parse(".version 9.0\n.target sm_90a\n.entry k() { jump; }");
    ck_assert(!ptx_module_check(module, &error));
    ASSERT_CONTAINS(error.text, "jump is no instruction");
}

UNIT_TEST(doubles_cannot_be_mapped_to_floats)
{
    const char *text = ".version 1.4\n.target sm_10, map_f64_to_f32\n.global .f64 x;";
    size_t length = strlen(text) - strlen(".global .f64 x;");
    struct ptx_error error;
    struct ptx_module *module = ptx_module_parse(&text, &length, 1, &error);
    ck_assert_ptr_nonnull(module);
    ptx_module_release(module);
    length = strlen(text);
    ck_assert_ptr_null(ptx_module_parse(&text, &length, 1, &error));
    ck_assert_int_eq(error.status, PTX_UNSUPPORTED);
}

static const struct {
    const char *start, *newline, *blank, *end;
} styles[] = {
    {"", "\n", " ", "\n"},
    {"", "\r\n", " ", "\r\n"},
    {"", " # 9 \"{.ptx\" 2\n", " ", ""},
    {"", "\r\n", "\t", ""},
    {"/* größe } */", " // 温度 { \"\n", " \t ", "// no newline after this"},
    {"", "\n", "/**/", "\n\n\f"},
};

UNIT_TABLE(ptx_reads_the_same_however_it_was_saved, styles)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fputs(styles[_i].start, stream);
    for (const char *c = HEAD ".entry k() {\n.shared .u32 s[3];\n.reg .u32 a;\nmov.u32 a, s+4;\n}";
         *c; c++)
        fputs(*c == '\n'  ? styles[_i].newline
              : *c == ' ' ? styles[_i].blank
                          : (char[]){*c, 0},
              stream);
    fputs(styles[_i].end, stream);
    fclose(stream);
    const struct ptx_kernel *kernel = must_prepare(must_parse(text), "k");
    ck_assert_uint_eq(kernel->static_shared, 12);
    ck_assert_uint_eq(kernel->entry->insn_count, 1);
    ck_assert_uint_eq(kernel->entry->insns[0].line, 7);
    ck_assert_int_eq(kernel->entry->insns[0].operands[1].offset, 4);
    free(text);
}
