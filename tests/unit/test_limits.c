/* The reader's limits, and its memory below them. */
#include "tests/unit/modules.h"

#include <stdio.h>
#include <stdlib.h>

/* `item` may hold up to three %d, which get its number. */
static char *repeat(const char *start, const char *item, int count, const char *end)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fputs(start, stream);
    for (int i = 0; i < count; i++)
        fprintf(stream, item, i, i, i);
    fputs(end, stream);
    fclose(stream);
    return text;
}

static bool read_all(const char *text, struct ptx_error *error)
{
    struct ptx_module *module = try_parse(text, error);
    bool read = module && ptx_module_check(module, error);
    for (uint32_t i = 0; read && i < module->function_count; i++)
        read = !module->functions[i]->is_kernel ||
               ptx_kernel_prepare(module, module->functions[i], error);
    ptx_module_release(module);
    return read;
}

#define BODY HEAD ".entry k() { .reg .u32 r; "

static const struct {
    const char *start, *item, *end, *message;
} excesses[] = {
    {HEAD ".global .u32 x = ", "(", "", "256 levels"},
    {HEAD ".global .u32 x = ", "-", "", "256 levels"},
    {HEAD ".global .u32 x = ", "1?", "", "256 levels"},
    {HEAD ".global .u32 x", "[1]", "", "16 dimensions"},
    {BODY "mov.b64 {", "r,", "r}, 0; }", "4096 items"},
    {HEAD ".global .u8 x[999999][1 << 20] = {", "{1},", "};", "initializers are too large"},
};

UNIT_TABLE(what_passes_a_limit_is_refused, excesses)
{
    char *text = repeat(excesses[_i].start, excesses[_i].item, 100000, excesses[_i].end);
    unit_cap_memory(256 << 20);
    struct ptx_error error;
    ck_assert(!read_all(text, &error));
    ASSERT_CONTAINS(error.text, excesses[_i].message);
    ck_assert_int_eq(error.status, PTX_UNSUPPORTED);
    free(text);
}

UNIT_LOOP(scopes_nest_up_to_the_limit, 2)
{
    char *opened = repeat(HEAD ".entry k()", "{", PTX_MAX_NESTING + _i, "");
    char *text = repeat(opened, "}", PTX_MAX_NESTING + _i, "");
    struct ptx_error error;
    ck_assert_int_eq(read_all(text, &error), _i == 0);
    free(opened);
    free(text);
}

UNIT_TEST(a_text_over_the_limit_is_refused_unread)
{
    const char *text = HEAD;
    size_t length = (size_t)PTX_MAX_TEXT + 1;
    struct ptx_error error;
    ck_assert_ptr_null(ptx_module_parse(&text, &length, 1, &error));
    ASSERT_CONTAINS(error.text, "the limit is 1073741824");
}

UNIT_TEST(what_is_only_declared_takes_no_memory)
{
    unit_cap_memory(16 << 20);
    struct ptx_error error;
    ck_assert(read_all(HEAD ".global .u8 x[0x10000000000] = {1};"
                            ".entry k() { .reg .u32 r<999999999>; mov.u32 r999999998, 0; }",
                       &error));
}

static const struct {
    const char *start, *item, *end;
} growths[] = {
    {BODY, "L%d: add.u32 r, r, %d; bra L%d;\n", "}"},
    {BODY, "{ .reg .u32 t<4>; .local .u32 x; mov.u32 t1, %d; }\n", "}"},
    {HEAD, ".entry k%d() { .shared .u32 s; st.shared.u32 [s], %d; }\n", ""},
    {HEAD, ".func f%d() { ret; } .entry k%d() { call f%d; }\n", ""},
    {HEAD ".global .u64 x[] = {", "%d, x + %d, ", "0};"},
};

/* Memory that grew with the square of 30,000 items would pass this cap several times over. */
UNIT_TABLE(memory_follows_the_length_of_the_text, growths)
{
    char *text = repeat(growths[_i].start, growths[_i].item, 30000, growths[_i].end);
    unit_cap_memory(64 * strlen(text) + (8 << 20));
    struct ptx_error error;
    ck_assert_msg(read_all(text, &error), "%s", error.text);
    free(text);
}

#ifndef __SANITIZE_ADDRESS__
UNIT_LOOP(running_out_of_memory_is_an_error, 8)
{
    char *text = repeat(BODY, "L%d: add.u32 r, r, %d; bra L%d;\n", 100000, "}");
    unit_cap_memory((size_t)(_i + 1) << 21);
    struct ptx_error error;
    ck_assert(!read_all(text, &error));
    ck_assert_int_eq(error.status, PTX_NO_MEMORY);
    free(text);
}
#endif
