/* Who has made the call in hand: native frames, a line of Python, and a test of pytest's. */
#include "emu/tools/check/check.h"

#include "base/origin.h"
#include "include/stand_in.h"

#include <ctype.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_CALL = 24 };

static _Thread_local char *script_line; /* of this thread's call, from malloc */
const char *_Atomic callers_latest_test;

/* Equal things get one address, by which findings are folded. */
static const void *intern(void **tree, const void *thing, size_t size,
                          int (*compare)(const void *, const void *))
{
    void *const *found = (void *const *)tfind(thing, tree, compare);
    void *copy = found ? *found : check_allocate(1, size);
    if (!found && copy)
        (void)tsearch(memcpy(copy, thing, size), tree, compare);
    return copy;
}

static int compare_texts(const void *x, const void *y)
{
    return strcmp(x, y);
}

static const char *intern_text(const char *text)
{
    static void *known;
    return text && *text ? intern(&known, text, strlen(text) + 1, compare_texts) : NULL;
}

static int compare_callers(const void *x, const void *y)
{
    return memcmp(x, y, sizeof(struct callers));
}

/* pytest documents the variable, which also reaches the programs that a test starts. */
static const struct callers *complete(struct callers callers)
{
    static void *known;
    callers.script_line = intern_text(script_line);
    callers.test = intern_text(getenv("PYTEST_CURRENT_TEST"));
    if (atomic_exchange(&callers_latest_test, callers.test) != callers.test)
        report_forget(); /* Each test that meets a bug is to fail. */
    return intern(&known, &callers, sizeof callers, compare_callers);
}

/* Whether it is in none of this library, the stand-ins and the C library. */
static bool is_programs(const void *code)
{
    const char *path = origin_of_address(code);
    return path && path != origin_of_address((const void *)&check_kinds) &&
           !stand_in_is_listed(basename(path)) &&
           strncmp(basename(path), "libc.so", strlen("libc.so")) != 0;
}

const struct callers *report_instruction(const void *instruction)
{
    return is_programs(instruction) ? complete((struct callers){.code = {instruction}})
                                    : report_caller();
}

const struct callers *report_caller(void)
{
    EMU_ASSERT_LOCKED();
    void *frames[DEEPEST_CALL];
    struct callers callers = {0};
    int count = backtrace(frames, DEEPEST_CALL);
    int first = 0;
    while (first < count && !is_programs(frames[first]))
        first++;
    for (int i = 0; i < CHECK_CALLERS && first + i < count; i++)
        callers.code[i] = (const char *)frames[first + i] - 1;
    return complete(callers);
}

/* Looking takes the GIL, which an allocator that holds its own lock must not wait for. So of CUDA's
 * own calls, only those that queue work are located. */
static bool queues_work(const char *name)
{
    name += strspn(name, "_");
    if (strncmp(name, "cu", 2) == 0 && (isupper(name[2]) || strncmp(name, "cuda", 4) == 0))
        return strstr(name, "Launch") || strstr(name, "Memcpy") || strstr(name, "Memset");
    return strncmp(name, "hostwarp", strlen("hostwarp")) != 0;
}

const char *callers_framework(const struct callers *callers)
{
    const char *path = callers ? origin_of_address(callers->code[0]) : NULL;
    return path && origin_is_framework(path) ? basename(path) : NULL;
}

bool callers_free_for_pytorch(void)
{
    const struct callers *callers = report_caller();
    const char *path = callers ? origin_of_address(callers->code[0]) : NULL;
    return path && strcmp(basename(path), "libc10_cuda.so") == 0;
}

void callers_call_coming(const char *name)
{
    void (*locate)(char *, size_t) = emu_locate_script;
    if (!locate || !queues_work(name))
        return;
    /* Python may well be waiting, GIL in hand, for a thread that it does not know. */
    static void *(*_Atomic python_thread)(void);
    if (!python_thread)
        python_thread = (void *(*)(void))dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    char place[PATH_MAX] = "";
    if (python_thread && python_thread())
        locate(place, sizeof place);
    free(script_line);
    script_line = strdup(place);
}

void callers_call_ended(void)
{
    free(script_line);
    script_line = NULL;
}
