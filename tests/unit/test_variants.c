/* When a kernel gets new code, and what its key in the cache depends on. */
#include "emu/exec/routines/table.h"
#include "jit/cache/key.h"
#include "jit/kernel.h"
#include "tests/unit/modules.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define POINTER 0x7f0000001000ULL

struct launch {
    struct ptx_module *ptx;
    struct jit_module *jit;
    uint64_t params[5];
    struct jit_spec spec;
    struct ptx_error error;
    const struct jit_code *code;
};

static struct launch new_launch(void)
{
    struct ptx_module *ptx =
        must_parse(HEAD ".entry k(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d,"
                        ".param .u32 x, .param .u32 y) {}");
    return (struct launch){ptx, jit_module_create(ptx, &emu_routines),
                           .spec.block_dim = {32, 1, 1}};
}

static void *get_code(void *argument)
{
    struct launch *launch = argument;
    const struct ptx_kernel *kernel =
        jit_kernel_prepare(launch->jit, ptx_find_function(launch->ptx, "k"), &launch->error);
    launch->code = jit_code_get(launch->jit, kernel, &launch->spec, launch->params, &launch->error);
    return NULL;
}

/* Numbers the variants from 1, in the order in which they are first used. */
static unsigned variant(struct launch *launch)
{
    static const struct jit_code *seen[64];
    get_code(launch);
    ck_assert_msg(launch->code != NULL, "%s", launch->error.text);
    unsigned n = 0;
    while (seen[n] && seen[n] != launch->code)
        ck_assert_uint_lt(++n, COUNT_OF(seen));
    seen[n] = launch->code;
    return n + 1;
}

static unsigned variant_for(struct launch *launch, uint32_t x, uint32_t y)
{
    launch->spec = (struct jit_spec){.block_dim = {x, y, 1}};
    return variant(launch);
}

UNIT_TEST(each_block_shape_gets_code_once_up_to_a_cap)
{
    enum { CAP = 12 };
    struct launch launch = new_launch();
    for (uint32_t x = 1; x <= 1024; x++)
        ck_assert_uint_eq(variant_for(&launch, x, 1), x <= CAP ? x : CAP + 1);
    ck_assert(launch.spec.block_dim[0] == 0 && launch.spec.block_dim[1] == 1);
    for (uint32_t y = 2; y <= 32; y++)
        ck_assert_uint_eq(variant_for(&launch, 32, y), CAP + 2);
    ck_assert(launch.spec.block_dim[0] == 0 && launch.spec.block_dim[1] == 0);
    ck_assert_uint_eq(variant_for(&launch, 3, 1), 3);
    jit_module_release(launch.jit);
}

UNIT_TEST(only_alignment_that_holds_is_assumed)
{
    static const struct {
        uint64_t params[5], assumed;
        unsigned variant;
    } steps[] = {
        {{POINTER, POINTER, POINTER, 1024, POINTER}, 0x7, 1},
        {{POINTER, 0, POINTER + 16, 1001, 1}, 0x7, 1},
        {{POINTER, POINTER + 4, POINTER, POINTER}, 0x5, 2},
        {{POINTER, POINTER, POINTER}, 0x7, 1},
        {{POINTER + 8, POINTER, POINTER}, 0x4, 3},
        {{POINTER, POINTER, POINTER + 1}, 0x0, 4},
        {{1, 1, 1}, 0x0, 4},
    };
    struct launch launch = new_launch();
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        memcpy(launch.params, steps[i].params, sizeof launch.params);
        ck_assert_uint_eq(variant(&launch), steps[i].variant);
        ck_assert_uint_eq(launch.spec.aligned_params, steps[i].assumed);
    }
}

UNIT_TEST(a_mistyped_processor_is_named_and_the_refusal_remembered)
{
    struct launch launch = new_launch();
    setenv("HOSTWARP_CPU", "avx3", 1);
    for (int attempt = 0; attempt < 2; attempt++, unsetenv("HOSTWARP_CPU")) {
        launch.error = (struct ptx_error){0};
        get_code(&launch);
        ck_assert_ptr_null(launch.code);
        ASSERT_CONTAINS(launch.error.text, "HOSTWARP_CPU is 'avx3'");
    }
}

UNIT_TEST(threads_that_launch_at_once_share_one_variant)
{
    struct launch launches[16] = {new_launch()};
    pthread_t threads[COUNT_OF(launches)];
    for (size_t i = 1; i < COUNT_OF(launches); i++)
        launches[i] = launches[0];
    for (size_t i = 0; i < COUNT_OF(launches); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, get_code, &launches[i]), 0);
    for (size_t i = 0; i < COUNT_OF(launches); i++) {
        pthread_join(threads[i], NULL);
        ck_assert(launches[i].code && launches[i].code == launches[0].code);
    }
}

static const char original[] =
    HEAD "/* before */ .global .u32 unused; .const .u32 table[2] = {1, 2};\n"
         ".global .u32 first; .global .u32 second; .shared .u32 tile[8];\n"
         ".entry other() { .reg .u32 r; mov.u32 r, 100; st.u32 [unused], r; }\n"
         ".func callee() { st.u32 [first], 200; }\n"
         ".entry k() { .reg .u32 r; .reg .pred p; .local .u32 own[3];\n"
         "again: ld.u32 r, [table]; st.u32 [tile], r; st.u32 [own], r; call callee;\n"
         "  add.u32 r, r, 300; st.u32 [second], r; setp.eq.u32 p, r, 0; @p bra again; }\n";

static const struct {
    const char *old, *new;
    bool keeps_key;
} edits[] = {
    {"100", "101", true},
    {".entry other() { .reg .u32 r; mov.u32 r, 100; st.u32 [unused], r; }\n", "", true},
    {"/* before */", ".entry added() { .shared .u64 more[9]; st.u64 [more], 0; }\n\n", true},
    {"/* before */", ".global .u8 a[3]; .const .u8 b[5]; .shared .u8 c[7]; .func d() {}", true},
    {"{1, 2}", "{3, 4}", true},
    {"300", "301", false},
    {"200", "201", false},
    {"add.u32", "sub.u32", false},
    {"setp.eq", "setp.ne", false},
    {"@p", "@!p", false},
    {"[table]", "[table+4]", false},
    {"[second]", "[first]", false},
    {"again: ld.u32 r, [table];", "ld.u32 r, [table]; again:", false},
    {"tile[8]", "tile[9]", false},
    {"own[3]", "own[4]", false},
    {".const .u32 table", ".global .u32 table", false},
    {"k()", "k() .maxntid 64", false},
    {"sm_90", "sm_80", false},
};

static struct jit_key key_of(const char *text, bool is_native, uint32_t threads)
{
    const struct ptx_kernel *kernel = must_prepare(must_parse(text), "k");
    struct jit_identity identity;
    struct jit_target target = {.is_native = is_native};
    ck_assert(jit_identify(kernel, &identity));
    return jit_key_of(kernel, &identity, &(struct jit_spec){.block_dim = {threads, 1, 1}}, &target);
}

static bool are_equal(struct jit_key a, struct jit_key b)
{
    return a.low == b.low && a.high == b.high;
}

UNIT_TABLE(the_key_follows_only_what_the_kernel_reaches, edits)
{
    char edited[2 * sizeof original];
    const char *at = strstr(original, edits[_i].old);
    ck_assert_ptr_nonnull(at);
    snprintf(edited, sizeof edited, "%.*s%s%s", (int)(at - original), original, edits[_i].new,
             at + strlen(edits[_i].old));
    ck_assert_int_eq(are_equal(key_of(original, true, 32), key_of(edited, true, 32)),
                     edits[_i].keeps_key);
}

UNIT_TEST(the_key_follows_the_processor_and_the_block)
{
    ck_assert(!are_equal(key_of(original, true, 32), key_of(original, false, 32)));
    ck_assert(!are_equal(key_of(original, true, 32), key_of(original, true, 64)));
}
