/* An audit hook is the documented way into an interpreter that needs nothing of its paths, options
 * or environment. It is added only when PyTorch's or JAX's binding is loaded, or under a tool, so
 * any other Python runs as if we were not there. The hook then starts our package at the next
 * import. The loader's callback could not: it holds a lock that a thread with the GIL may be
 * waiting for. */
#include "runtime/entry/python.h"

#include "base/debug.h"
#include "runtime/entry/stand_in.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int audit_hook(const char *event, void *arguments, void *data);

static bool is_hooked, has_started;
static const char *awaited_event; /* or its beginning */

static void start_package(void)
{
    char path[PATH_MAX];
    int (*run)(const char *) = (int (*)(const char *))dlsym(RTLD_DEFAULT, "PyRun_SimpleString");
    if (!run || !stand_in_find_file("../python", "_hostwarp/start.py", path)) {
        hw_message("PyTorch's operators and Python's lines are not served: the folder _hostwarp is "
                   "missing; install hostwarp again");
        return;
    }
    /* In hexadecimal, any path is a literal. The code binds no name in __main__. */
    static char code[2 * PATH_MAX + 256];
    int length = sprintf(code, "(lambda p: exec(__import__('importlib.machinery').machinery."
                               "SourceFileLoader('s', p).get_code('s'), {'__file__': p}))"
                               "(__import__('os').fsdecode(bytes.fromhex('");
    for (const char *at = path; *at; at++)
        length += sprintf(code + length, "%02x", (unsigned char)*at);
    memcpy(code + length, "')))", sizeof "')))");
    run(code);
}

/* It has the GIL. */
static int on_event(const char *event, void *arguments, void *data)
{
    (void)arguments, (void)data;
    if (!has_started && strncmp(event, awaited_event, strlen(awaited_event)) == 0) {
        has_started = true;
        start_package();
    }
    return 0;
}

static bool is_under_tool(void)
{
    return getenv("HOSTWARP_CHECK_LOG") || getenv("HOSTWARP_COVERAGE_DIR") ||
           getenv("HOSTWARP_PROFILE");
}

void python_notice(const char *soname)
{
    if (strcmp(soname, "libtorch_python.so") == 0 || strcmp(soname, "libjax_common.so") == 0)
        awaited_event = "import";
    else if (!*soname && !is_hooked && is_under_tool())
        awaited_event = "cpython.run_"; /* of a file, a module or a command */
    else
        return;
    int (*add)(audit_hook *, void *) =
        (int (*)(audit_hook *, void *))dlsym(RTLD_DEFAULT, "PySys_AddAuditHook");
    if (!add)
        dlerror(); /* the program must not find an error of ours there */
    else if (!is_hooked)
        is_hooked = add(on_event, NULL) == 0;
}
