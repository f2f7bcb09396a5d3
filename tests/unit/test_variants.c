/* When a kernel is compiled, reused or read from the cache. The compiler is compiler.c. */
#include "jit/kernel.h"
#include "tests/unit/modules.h"

#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define KERNELS                                                                                    \
    HEAD ".entry k(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d, .param .u32 x,"     \
         ".param .u32 y) {} .entry refused() {} .entry slow() {} .entry left() {} .entry right() " \
         "{}"
#define POINTER 0x7f0000001000ULL

struct launch {
    struct ptx_module *ptx;
    struct jit_module *jit;
    const char *name;
    uint64_t params[5];
    struct jit_spec spec;
    struct ptx_error error;
    const struct jit_code *code;
};

static struct launch launch_of(const char *text)
{
    struct ptx_module *ptx = must_parse(text);
    return (struct launch){ptx, jit_module_create(ptx), "k", .spec.block_dim = {32, 1, 1}};
}

static void *get_code(void *argument)
{
    struct launch *launch = argument;
    const struct ptx_kernel *kernel = jit_kernel_prepare(
        launch->jit, ptx_find_function(launch->ptx, launch->name), &launch->error);
    launch->code = jit_code_get(launch->jit, kernel, &launch->spec, launch->params, &launch->error);
    return NULL;
}

/* Which of this process's compilations made the launch's code. */
static unsigned compilation(struct launch *launch)
{
    get_code(launch);
    ck_assert_msg(launch->code != NULL, "%s", launch->error.text);
    return launch->code->facts.native_stack;
}

UNIT_TEST(code_is_made_once_for_each_block_shape)
{
    struct launch launch = launch_of(KERNELS);
    fesetround(FE_UPWARD);
    ck_assert_uint_eq(compilation(&launch), 1);
    ck_assert_msg(!launch.code->facts.polls, "the compiler got the program's rounding mode");
    ck_assert_int_eq(((long (*)(long))(uintptr_t)launch.code->entry)(2), 1008);
    launch.spec.block_dim[1] = 2;
    ck_assert_uint_eq(compilation(&launch), 2);
    launch.spec.block_dim[1] = 1;
    ck_assert_uint_eq(compilation(&launch), 1);
    jit_module_release(launch.jit);
}

UNIT_TEST(only_alignment_that_holds_is_assumed)
{
    static const struct {
        uint64_t params[5], assumed;
        unsigned compilation;
    } steps[] = {
        {{POINTER, POINTER, POINTER, 1024, POINTER}, 0x7, 1},
        {{POINTER, 0, POINTER + 16, 1001, 1}, 0x7, 1},
        {{POINTER, POINTER + 4, POINTER, POINTER}, 0x5, 2},
        {{POINTER, POINTER, POINTER}, 0x7, 1},
        {{POINTER + 8, POINTER, POINTER}, 0x4, 3},
        {{POINTER, POINTER, POINTER + 1}, 0x0, 4},
        {{1, 1, 1}, 0x0, 4},
    };
    struct launch launch = launch_of(KERNELS);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        memcpy(launch.params, steps[i].params, sizeof launch.params);
        ck_assert_uint_eq(compilation(&launch), steps[i].compilation);
        ck_assert_uint_eq(launch.spec.aligned_params, steps[i].assumed);
    }
}

UNIT_TEST(the_cache_serves_only_the_same_text_and_processor)
{
    unsetenv("HOSTWARP_CPU");
    struct launch launches[] = {launch_of(KERNELS), launch_of(KERNELS),
                                launch_of(KERNELS ".global .u8 more;"), launch_of(KERNELS)};
    ck_assert_uint_eq(compilation(&launches[0]), 1);
    ck_assert_uint_eq(compilation(&launches[1]), 1);
    ck_assert_uint_eq(compilation(&launches[2]), 2);
    setenv("HOSTWARP_CPU", "avx2", 1);
    ck_assert_uint_eq(compilation(&launches[3]), 3);
    ck_assert(launches[3].code->facts.straight && !launches[0].code->facts.straight);
}

UNIT_TEST(a_warm_start_does_not_load_the_compiler)
{
    struct launch launch = launch_of(KERNELS);
    if (fork() == 0) {
        get_code(&launch);
        _exit(launch.code == NULL);
    }
    int status;
    ck_assert(wait(&status) > 0 && status == 0);
    ck_assert_uint_eq(compilation(&launch), 1);
    ck_assert_ptr_null(dlopen("libhostwarp-compiler.so", RTLD_NOW | RTLD_NOLOAD));
    launch.spec.hooks = JIT_HOOK_ACCESS;
    ck_assert_uint_eq(compilation(&launch), 1);
    ck_assert_ptr_nonnull(dlopen("libhostwarp-compiler.so", RTLD_NOW | RTLD_NOLOAD));
    ck_assert_ptr_null(dlsym(RTLD_DEFAULT, JIT_COMPILE_SYMBOL));
}

UNIT_TEST(a_refusal_is_remembered)
{
    struct launch launch = launch_of(KERNELS);
    launch.name = "refused";
    for (int attempt = 0; attempt < 2; attempt++) {
        launch.error = (struct ptx_error){0};
        get_code(&launch);
        ck_assert_ptr_null(launch.code);
        ck_assert_str_eq(launch.error.text, "refusal 1");
    }
}

UNIT_TEST(a_mistyped_processor_is_named)
{
    setenv("HOSTWARP_CPU", "avx3", 1);
    struct launch launch = launch_of(KERNELS);
    get_code(&launch);
    ck_assert_ptr_null(launch.code);
    ASSERT_CONTAINS(launch.error.text, "HOSTWARP_CPU is 'avx3'");
}

UNIT_TEST(two_kernels_compile_at_once_and_each_only_once)
{
    struct launch launches[16] = {launch_of(KERNELS)};
    pthread_t threads[COUNT_OF(launches)];
    for (size_t i = 0; i < COUNT_OF(launches); i++) {
        launches[i] = launches[0];
        launches[i].name = i % 2 ? "right" : "left";
    }
    for (size_t i = 0; i < COUNT_OF(launches); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, get_code, &launches[i]), 0);
    for (size_t i = 0; i < COUNT_OF(launches); i++) {
        pthread_join(threads[i], NULL);
        ck_assert_ptr_eq(launches[i].code, launches[i % 2].code);
    }
    ck_assert_uint_eq(compilation(&launches[0]) + compilation(&launches[1]), 1 + 2);
}

UNIT_LOOP(a_long_compilation_shows_progress_only_on_a_terminal, 2)
{
    int ends[2];
    bool on_terminal = _i == 0;
    ck_assert((on_terminal ? openpty(&ends[0], &ends[1], NULL, NULL, NULL) : pipe(ends)) == 0);
    ck_assert_int_eq(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
    struct launch launch = launch_of(KERNELS);
    launch.name = "slow";
    compilation(&launch);
    close(ends[1]);
    close(STDERR_FILENO);
    char text[200] = "";
    ck_assert_int_eq(read(ends[0], text, sizeof text - 1) > 0, on_terminal);
    if (on_terminal)
        ASSERT_CONTAINS(text, "hostwarp: compiling slow: 2 s");
}
