#include "libs/common/openblas.h"

#include "base/debug.h"
#include "base/x86/float.h"
#include "libs/common/lib_op.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#define SONAME "libopenblas.so.0"

static void *library;
/* NULL if the program has loaded OpenBLAS itself. */
static void (*set_threads)(int);
static int (*get_threads)(void);

/* OpenBLAS stops its threads before a fork and in its destructor, and hangs if a call is using them
 * then. So each call holds this lock for reading, and `fork` and `exit` first take it to write. */
static pthread_rwlock_t calls = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static bool is_closed;
/* A signal handler that forks or exits must not wait for the call that it has interrupted. */
static _Thread_local bool is_calling;

static void hold_calls(void)
{
    if (!is_calling)
        pthread_rwlock_wrlock(&calls);
}

static void resume_calls(void)
{
    if (!is_calling)
        pthread_rwlock_unlock(&calls);
}

static void reset_in_child(void)
{
    calls = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static void close_for_good(void)
{
    hold_calls();
    is_closed = true;
    resume_calls();
}

static void register_for_exit(void)
{
    atexit(close_for_good);
}

void openblas_watch_exit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_for_exit);
}

/* OpenBLAS is opened, not linked, so that it and a BLAS of the program's own do not take each
 * other's calls. If the program has loaded it, its threads stay as the program set them. */
static void open_library(void)
{
    if ((library = dlopen(SONAME, RTLD_NOW | RTLD_NOLOAD)))
        return;
    /* The threads that OpenBLAS starts as it loads inherit our floating-point modes. */
    uint32_t modes = float_control();
    float_set_control(FLOAT_CONTROL_ROUNDING(0));
    library = dlopen(SONAME, RTLD_NOW);
    if (library) {
        int threads = (int)hostwarp_private_worker_count();
        set_threads = (void (*)(int))dlsym(library, "openblas_set_num_threads");
        get_threads = (int (*)(void))dlsym(library, "openblas_get_num_threads");
        if (set_threads && get_threads && threads < get_threads())
            set_threads(threads);
    } else {
        hw_message("cuBLAS and cuSOLVER need OpenBLAS: %s", dlerror());
    }
    float_set_control(modes);
}

static void load(void)
{
    open_library();
    openblas_watch_exit();
    /* Fork handlers run in reverse order, so ours is registered after OpenBLAS's to run first. */
    pthread_atfork(hold_calls, resume_calls, reset_in_child);
}

static void spell(char *name, const char *pattern, enum number_type type)
{
    static const char letters[] = {[R_32F] = 's', [R_64F] = 'd', [C_32F] = 'c', [C_64F] = 'z'};
    for (; *pattern; pattern++) {
        if (*pattern == '?')
            *name++ = letters[type];
        else if (*pattern != '#')
            *name++ = *pattern;
        else if (number_is_complex(type))
            *name++ = letters[number_real_type(type)];
    }
    name[0] = '_';
    name[1] = '\0';
}

void *openblas_find(struct fortran_routine *fortran, enum number_type type)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (library && !fortran->found[type]) {
        char name[16];
        spell(name, fortran->pattern, type);
        if (!(fortran->found[type] = dlsym(library, name)))
            hw_message("this build of OpenBLAS has no %s", name);
    }
    return fortran->found[type];
}

#define FOUR_TIMES(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define FOUR_FROM(i) items[i], items[(i) + 1], items[(i) + 2], items[(i) + 3]

void openblas_call(void *function, const struct fortran_arguments *arguments)
{
    typedef void routine(FOUR_TIMES(FOUR_TIMES(const void *), const void *, const void *));
    const void *const *items = arguments->items;
    lib_op_take_workers();
    is_calling = true;
    pthread_rwlock_rdlock(&calls);
    if (is_closed)
        lib_op_fail(FAULT_UNLOADING);
    else
        ((routine *)function)(FOUR_FROM(0), FOUR_FROM(4), FOUR_FROM(8), FOUR_FROM(12),
                              FOUR_FROM(16), FOUR_FROM(20));
    pthread_rwlock_unlock(&calls);
    is_calling = false;
}

/* ---- Batches ---- */

/* OpenBLAS has one number of threads for all callers, which is 1 while any batch is shared. */
static void count_shared_batches(int change)
{
    static int batches, usual_threads;
    hold_calls();
    if (!is_closed && batches == 0) {
        usual_threads = get_threads();
        set_threads(1);
    }
    batches += change;
    if (!is_closed && batches == 0)
        set_threads(usual_threads);
    resume_calls();
}

struct batch {
    int64_t count, per_piece;
    bool (*run)(const void *data, int64_t member);
    const void *data;
};

static bool run_members(const void *data, size_t piece)
{
    const struct batch *batch = data;
    int64_t first = (int64_t)piece * batch->per_piece;
    for (int64_t i = first; i < MIN(first + batch->per_piece, batch->count); i++) {
        if (!batch->run(batch->data, i))
            return false;
    }
    return true;
}

bool openblas_run_batch(int64_t count, size_t elements,
                        bool (*run)(const void *data, int64_t member), const void *data)
{
    /* All in elements. The threads of OpenBLAS gain nothing on less than a piece. */
    enum { CALL_COST = 64, PIECE = 1 << 14, LARGEST_SHARED = 1 << 20 };
    struct batch batch = {count, MAX(PIECE / (int64_t)(MIN(elements, PIECE) + CALL_COST), 1), run,
                          data};
    size_t pieces = howmany(count, batch.per_piece);
    bool fills_workers = pieces >= hostwarp_private_worker_count() && elements <= LARGEST_SHARED;
    if (pieces < 2 || !set_threads || !get_threads || !(elements <= PIECE || fills_workers)) {
        batch.per_piece = count;
        return run_members(&batch, 0);
    }
    count_shared_batches(1);
    bool done = lib_op_share(pieces, run_members, &batch);
    count_shared_batches(-1);
    return done;
}

bool openblas_run_small_batch(int64_t count, size_t elements,
                              bool (*run)(const void *data, int64_t member), const void *data)
{
    bool has_threads = set_threads && get_threads && hostwarp_private_worker_count() > 1;
    if (has_threads)
        count_shared_batches(1);
    bool done = openblas_run_batch(count, elements, run, data);
    if (has_threads)
        count_shared_batches(-1);
    return done;
}
