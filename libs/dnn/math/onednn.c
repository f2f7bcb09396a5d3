/* Loads oneDNN, keeps it to one thread, and keeps `exit` from destroying it under a worker. */
#include "libs/dnn/math/onednn_api.h"

#include "base/debug.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct onednn dnnl;
static bool is_loaded;

/* oneDNN binds to the program's OpenMP runtime if that is global, and otherwise to its own. The
 * number of threads is a setting of the calling thread, which may be one of the program's. */
static struct openmp {
    int (*get_threads)(void);
    void (*set_threads)(int);
} runtimes[2];
static _Thread_local int threads_before[COUNT_OF(runtimes)];

static atomic_int callers;
static atomic_bool is_closed;
static _Thread_local bool is_inside;

static void close_and_wait(void)
{
    is_closed = true;
    /* A signal handler that exits must not wait for the call that it has interrupted. */
    while (callers > is_inside)
        sched_yield();
}

static void forget_other_threads(void)
{
    callers = is_inside;
}

static struct openmp find_openmp(void *scope)
{
    return (struct openmp){(int (*)(void))dlsym(scope, "omp_get_max_threads"),
                           (void (*)(int))dlsym(scope, "omp_set_num_threads")};
}

#define SPELL(number) #number
#define SONAME_OF(major) "libdnnl.so." SPELL(major)

static const char *open_library(void)
{
    /* If the program exports a oneDNN of its own, ours must not take that one's functions. */
    int isolation = dlsym(RTLD_DEFAULT, "dnnl_engine_create") ? RTLD_DEEPBIND : 0;
    void *library = dlopen(SONAME_OF(DNNL_VERSION_MAJOR), RTLD_NOW | isolation);
    if (!library)
        return dlerror();
#define FIND(name)                                                           \
    if (!(dnnl.name = (__typeof__(dnnl.name))dlsym(library, "dnnl_" #name))) \
        return "it has no dnnl_" #name;
    EACH_FUNCTION(FIND)
    runtimes[0] = find_openmp(library);
    runtimes[1] = find_openmp(RTLD_DEFAULT);
    if (runtimes[1].set_threads == runtimes[0].set_threads)
        runtimes[1] = (struct openmp){0};
    dlerror(); /* the program must not find an error of ours there */
    /* Asking for its cache creates it. So our exit handler is the younger, and runs first. */
    int capacity = 0;
    if (dnnl.get_primitive_cache_capacity(&capacity) ||
        dnnl.engine_create(&dnnl.engine, dnnl_cpu, 0) ||
        dnnl.primitive_attr_create(&dnnl.attributes) ||
        dnnl.primitive_attr_set_scratchpad_mode(dnnl.attributes, dnnl_scratchpad_mode_user))
        return "it does not start";
    return NULL;
}

static void load(void)
{
    const char *problem = open_library();
    if (problem) {
        hw_message("cuDNN will be slow without oneDNN (%s); install libdnnl%d", problem,
                   DNNL_VERSION_MAJOR);
        return;
    }
    atexit(close_and_wait);
    pthread_atfork(NULL, NULL, forget_other_threads);
    is_loaded = true;
}

bool onednn_is_available(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded;
}

bool onednn_is_closed(void)
{
    return is_closed && !lib_op_fail(FAULT_UNLOADING);
}

bool onednn_enter(void)
{
    if (!onednn_is_available())
        return false;
    callers++;
    if (onednn_is_closed()) {
        callers--;
        return false;
    }
    is_inside = true;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        if (runtimes[i].set_threads) {
            threads_before[i] = runtimes[i].get_threads();
            runtimes[i].set_threads(1);
        }
    }
    return true;
}

void onednn_leave(void)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        if (runtimes[i].set_threads)
            runtimes[i].set_threads(threads_before[i]);
    }
    is_inside = false;
    callers--;
}

static bool is_by_rows(const struct tensor *matrix)
{
    return matrix->stride[1] == 1 && (matrix->size[0] == 1 || matrix->stride[0] >= matrix->size[1]);
}

static int64_t pitch_of(const struct tensor *matrix)
{
    int major = !is_by_rows(matrix);
    return MAX(matrix->stride[major], matrix->size[!major]);
}

bool onednn_multiply(const struct tensor *c, const struct tensor *a, const struct tensor *b,
                     float beta)
{
    if (!onednn_enter())
        return false;
    dnnl_status_t status =
        dnnl.sgemm(is_by_rows(a) ? 'N' : 'T', is_by_rows(b) ? 'N' : 'T', c->size[0], c->size[1],
                   a->size[1], 1, (const float *)a->data, pitch_of(a), (const float *)b->data,
                   pitch_of(b), beta, (float *)c->data, pitch_of(c));
    onednn_leave();
    return status == dnnl_success;
}
