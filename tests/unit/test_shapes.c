/* What the compiler works out about a kernel: lane shapes, masks, waits and NaN fixes. */
#include "jit/ssa/shapes.h"
#include "tests/unit/modules.h"

/* The body gets the thread's index in %x and %y, the block's in %b, and a parameter in %n. */
#define KERNEL                                                                                 \
    HEAD ".entry k(.param .u64 out, .param .u32 n) {"                                          \
         ".reg .b32 %%x, %%y, %%b, %%n, %%i, %%r; .reg .b64 %%out, %%w; .reg .f32 %%f;"        \
         ".reg .pred %%p; mov.u32 %%x, %%tid.x; mov.u32 %%y, %%tid.y; mov.u32 %%b, %%ctaid.x;" \
         "ld.param.u32 %%n, [n]; ld.param.u64 %%out, [out]; %s }"
#define STORE_R "st.global.u32 [%out], %r;"
#define STORE_W "st.global.u64 [%out], %w;"

static const struct ssa_program *build(const char *body, uint32_t width, uint32_t height)
{
    static struct arena arena;
    static jmp_buf on_failure;
    static struct ptx_error error;
    static struct jit_spec spec;
    static struct ssa_program program;
    char text[2048];
    (void)snprintf(text, sizeof text, KERNEL, body);
    spec = (struct jit_spec){.block_dim = {width, height, 1}, .small_grid = true};
    program =
        (struct ssa_program){&arena, must_prepare(must_parse(text), "k"), &spec, .error = &error};
    arena.on_failure = &on_failure;
    if (setjmp(on_failure))
        ck_abort_msg("%s", error.text);
    ssa_build(&program);
    ssa_validate(program.funcs[0], "all passes");
    return &program;
}

static const struct ssa_insn *last_store(const struct ssa_program *program)
{
    const struct ssa_insn *store = NULL;
    ssa_foreach_bb (bb, program->funcs[0])
        ssa_foreach_insn (insn, bb)
            if (ssa_is_op(insn, OP_ST))
                store = insn;
    ck_assert_ptr_nonnull(store);
    return store;
}

enum { VARIES = 0 };
static const struct {
    const char *body;
    uint32_t width, height;
    unsigned run; /* or VARIES */
    int stride;
    bool guarded;
} shapes[] = {
    {"add.s32 %r, %n, %b;" STORE_R, 256, 1, 32, 0, false},
    {"mad.lo.s32 %r, %b, 256, %x;" STORE_R, 256, 1, 32, 1, false},
    {"sub.s32 %r, %n, %x;" STORE_R, 256, 1, 32, -1, false},
    {"mad.lo.s32 %r, %y, %n, %x;" STORE_R, 16, 16, 16, 1, false},
    {"mov.u32 %r, %y;" STORE_R, 8, 8, 8, 0, false},
    {"mov.u32 %r, %x;" STORE_R, 10, 10, VARIES, 0, false},
    {"shr.u32 %r, %x, 5;" STORE_R, 256, 1, 32, 0, false},
    {"and.b32 %r, %x, 15;" STORE_R, 256, 1, 16, 1, false},
    {"mul.lo.s32 %r, %x, %x;" STORE_R, 256, 1, VARIES, 0, false},
    /* A multiple of 256 plus a thread's index cannot wrap inside a warp. Any other sum can. */
    {"mad.lo.s32 %i, %b, 256, %x; mul.wide.s32 %w, %i, 4;" STORE_W, 256, 1, 32, 4, false},
    {"add.s32 %i, %n, %x; mul.wide.s32 %w, %i, 4;" STORE_W, 256, 1, 32, 4, true},
    {"cvt.u64.u32 %w, %x; shl.b64 %w, %w, 32; shr.s64 %w, %w, 30;" STORE_W, 256, 1, 32, 4, false},
    {"mad.lo.s32 %i, %b, 256, %x; div.s32 %r, %i, 32;" STORE_R, 256, 1, 32, 0, false},
    /* Below zero, the lanes of an aligned run round to different quotients. */
    {"mad.lo.s32 %i, %n, 256, %x; div.s32 %r, %i, 32;" STORE_R, 256, 1, VARIES, 0, false},
    /* These follow from the block's size. */
    {"mad.lo.s32 %r, %y, 16, %x;" STORE_R, 16, 16, 32, 1, false},
    {"mad.lo.s32 %r, %y, 10, %x;" STORE_R, 10, 10, 32, 1, false},
    {"mad.lo.s32 %r, %y, 11, %x;" STORE_R, 10, 10, VARIES, 0, false},
    {"max.s32 %i, %x, 768; sub.s32 %i, %i, %x; add.s32 %i, %i, 255; shr.u32 %r, %i, 8;" STORE_R,
     256, 1, 32, 0, false},
    /* A counter that stays below a constant is not negative, but one below a parameter may wrap. */
    {"mov.u32 %i, %x; L: div.s32 %r, %i, 32;" STORE_R
     "add.s32 %i, %i, 256; setp.lt.s32 %p, %i, 999; @%p bra L;",
     256, 1, 32, 0, false},
    {"mov.u32 %i, %x; L: div.s32 %r, %i, 32;" STORE_R
     "add.s32 %i, %i, 256; setp.lt.s32 %p, %i, %n; @%p bra L;",
     256, 1, VARIES, 0, false},
    /* Whole warps take this branch, */
    {"mov.u32 %r, 1; setp.lt.u32 %p, %x, 64; @%p mov.u32 %r, 2;" STORE_R, 256, 1, 32, 0, false},
    /* but not this one. */
    {"mov.u32 %r, 1; setp.lt.u32 %p, %x, 65; @%p mov.u32 %r, 2;" STORE_R, 256, 1, VARIES, 0, false},
    /* A counter is uniform inside a loop, but varies after it if lanes leave on different turns. */
    {"mov.u32 %r, 0; L: " STORE_R "add.s32 %r, %r, 1; setp.lt.u32 %p, %r, %x; @%p bra L;", 256, 1,
     32, 0, false},
    {"mov.u32 %r, 0; L: add.s32 %r, %r, 1; setp.lt.u32 %p, %r, %x; @%p bra L;" STORE_R, 256, 1,
     VARIES, 0, false},
};

UNIT_TABLE(a_value_gets_its_shape, shapes)
{
    const struct ssa_program *program = build(shapes[_i].body, shapes[_i].width, shapes[_i].height);
    struct ssa_shape shape = last_store(program)->src[1].value->shape;
    ck_assert_uint_eq(shape.kind == SSA_REGULAR ? shape.run : VARIES, shapes[_i].run);
    ck_assert_int_eq(shape.kind == SSA_REGULAR ? shape.stride : 0, shapes[_i].stride);
    ck_assert_int_eq(shape.guard != NULL, shapes[_i].guarded);
}

/* A chase of indices through `out`. */
#define CHASE                                                                         \
    "mul.lo.s32 %r, %x, %x; L: mad.wide.u32 %w, %r, 4, %out; ld.global.u32 %r, [%w];" \
    "setp.gt.u32 %p, %r, %n; @%p bra L;"
#define OWN_WORD "mad.wide.u32 %w, %x, 4, %out;"
static const struct {
    const char *body;
    bool has_serial_form;
} serial_kernels[] = {
    {CHASE OWN_WORD "st.global.u32 [%w], %r;", true},
    {OWN_WORD "ld.global.u32 %r, [%w]; add.s32 %r, %r, 1; st.global.u32 [%w], %r;", false},
    /* The lanes of these could tell. */
    {CHASE OWN_WORD "ld.global.u32 %i, [%w+4]; add.s32 %r, %r, %i; st.global.u32 [%w], %r;", false},
    {CHASE OWN_WORD "st.volatile.global.u32 [%w], %r;", false},
    {CHASE "red.global.add.u32 [%out], %r;", false},
    {CHASE "shfl.sync.down.b32 %r, %r, 1, 31, -1;" OWN_WORD "st.global.u32 [%w], %r;", false},
};

UNIT_TABLE(only_independent_lanes_that_go_their_own_ways_get_a_serial_form, serial_kernels)
{
    ck_assert_int_eq(build(serial_kernels[_i].body, 256, 1)->serial_form.exists,
                     serial_kernels[_i].has_serial_form);
}

UNIT_TEST(lanes_reconverge_after_a_branch)
{
    const struct ssa_program *program = build(
        "setp.lt.u32 %p, %x, %n; @%p st.global.u32 [%out+4], %x; mov.u32 %r, 0;" STORE_R, 64, 1);
    const struct ssa_bb *bb = last_store(program)->bb;
    ck_assert_ptr_eq(bb->mask_of, program->funcs[0]->bbs[0]);
    ck_assert_uint_eq(bb->waiting.count, 0);
}

UNIT_TEST(a_cycle_with_two_entries_becomes_one_loop)
{
    const struct ssa_program *program =
        build("mov.u32 %r, 0; setp.lt.u32 %p, %x, %n; @%p bra B; A: add.s32 %r, %r, 1;"
              "B: add.s32 %r, %r, 2; setp.lt.u32 %p, %r, %x; @%p bra A;" STORE_R,
              64, 1);
    ck_assert_uint_eq(program->funcs[0]->loop_count, 1);
}

static const struct {
    const char *body;
    bool straight, polls, may_split;
} waits[] = {
    {"L: ld.global.u32 %r, [%out]; setp.eq.u32 %p, %r, 0; @%p bra L;", true, false, false},
    {"L: ld.volatile.global.u32 %r, [%out]; setp.eq.u32 %p, %r, 0; @%p bra L;", false, true, false},
    {"setp.ge.u32 %p, %x, %n; @%p exit; bar.sync 0;", false, false, false},
    {"setp.ge.u32 %p, %x, %n; @%p bar.sync 0; mov.u32 %r, 0;" STORE_R, false, false, true},
    {"shfl.sync.down.b32 %r, %x, 1, 31, -1;" STORE_R, true, false, false},
};

UNIT_TABLE(a_kernel_waits_only_where_it_may_have_to, waits)
{
    const struct ssa_program *program = build(waits[_i].body, 64, 1);
    ck_assert_int_eq(program->straight, waits[_i].straight);
    ck_assert_int_eq(program->polls, waits[_i].polls);
    ck_assert_int_eq(program->may_split, waits[_i].may_split);
}

static const struct {
    const char *body;
    unsigned fixes;
} nans[] = {
    {"ld.global.f32 %f, [%out]; st.global.f32 [%out+4], %f;", 0},
    {"ld.global.f32 %f, [%out]; add.f32 %f, %f, %f; mul.f32 %f, %f, %f; st.global.f32 [%out], %f;",
     1},
    {"ld.global.f32 %f, [%out]; add.f32 %f, %f, %f; mov.b32 %r, %f; add.s32 %r, %r, 1;" STORE_R, 1},
};

UNIT_TABLE(a_nan_is_fixed_only_where_its_bits_show, nans)
{
    unsigned fixes = 0;
    const struct ssa_program *program = build(nans[_i].body, 32, 1);
    ssa_foreach_bb (bb, program->funcs[0])
        ssa_foreach_insn (insn, bb)
            fixes += insn->kind == SSA_FIX_NAN;
    ck_assert_uint_eq(fixes, nans[_i].fixes);
}
