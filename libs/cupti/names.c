/* The names and ids of the calls, and the names of kernels. */
#include "libs/cupti/cupti.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_NAME = 96 };

#define NEXT(name) #name,
static const char *const driver_names[] = {
#include "libs/cupti/driver_calls.def"
};
static const char *const runtime_names[] = {
#include "libs/cupti/runtime_calls.def"
};
#undef NEXT

struct function {
    const char *name;
    uint32_t id;
};

static struct table {
    const char *const *names;
    size_t count;
    struct function sorted[ID_LIMIT];
    size_t sorted_count;
} tables[] = {
    [DOMAIN_DRIVER - 1] = {.names = driver_names, .count = COUNT_OF(driver_names)},
    [DOMAIN_RUNTIME - 1] = {.names = runtime_names, .count = COUNT_OF(runtime_names)},
};

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct function *)left)->name, ((const struct function *)right)->name);
}

static int compare_newest_first(const void *left, const void *right)
{
    return compare_names(left, right)
               ?: (int)(((const struct function *)right)->id - ((const struct function *)left)->id);
}

/* A name of the runtime's ends with the release that gave the call its parameters, as _v12000. Of
 * several, a program means the newest that its own major version has. */
static void sort_table(struct table *table, bool has_releases)
{
    size_t count = 0;
    for (uint32_t id = 1; id < table->count; id++) {
        const char *name = table->names[id], *release = has_releases ? strrchr(name, '_') : NULL;
        if (release && strtol(release + 2, NULL, 10) / 1000 > stand_in_version[VERSION_MAJOR])
            continue;
        if (!release || (name = strndup(name, (size_t)(release - name))))
            table->sorted[count++] = (struct function){name, id};
    }
    qsort(table->sorted, count, sizeof *table->sorted, compare_newest_first);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare_names(&table->sorted[i], &table->sorted[i - 1]) != 0)
            table->sorted[table->sorted_count++] = table->sorted[i];
}

static void sort_tables(void)
{
    sort_table(&tables[DOMAIN_DRIVER - 1], false);
    sort_table(&tables[DOMAIN_RUNTIME - 1], true);
}

static const struct function *find(enum domain domain, const char *name, const char *suffix)
{
    const struct table *table = &tables[domain - 1];
    char joined[LONGEST_NAME];
    if (*suffix)
        (void)snprintf(joined, sizeof joined, "%s%s", name, suffix);
    struct function key = {.name = *suffix ? joined : name};
    return bsearch(&key, table->sorted, table->sorted_count, sizeof key, compare_names);
}

bool names_look_up(struct frame *frame)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, sort_tables);
    const char *name = frame->call.name;
    /* What <<<...>>> calls since CUDA 13 is reported as what it called before. */
    if (strcmp(name, "__cudaLaunchKernel") == 0)
        name += strlen("__");
    frame->domain = frame->call.from_driver ? DOMAIN_DRIVER : DOMAIN_RUNTIME;
    const struct function *found =
        frame->call.per_thread
            ? find(frame->domain, name, "_ptsz") ?: find(frame->domain, name, "_ptds")
            : find(frame->domain, name, "");
    if (!found || *name == '_')
        return false;
    frame->id = found->id;
    frame->function = found->name;
    return true;
}

EXPORTED enum result cuptiGetCallbackName(enum domain domain, uint32_t id, const char **name)
{
    REQUIRE(name && (domain == DOMAIN_DRIVER || domain == DOMAIN_RUNTIME));
    const struct table *table = &tables[domain - 1];
    *name = id < table->count ? table->names[id] : NULL;
    return *name ? CUPTI_SUCCESS : fail(CUPTI_INVALID_PARAMETER);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

const char *names_keep(const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *kept;
    pthread_mutex_lock(&lock);
    char *const *node = (char *const *)tfind(name, &kept, compare_texts);
    char *copy = node ? NULL : strdup(name);
    if (copy && !(node = (char *const *)tsearch(copy, &kept, compare_texts)))
        free(copy);
    const char *result = node ? *node : "(out of memory)";
    pthread_mutex_unlock(&lock);
    return result;
}
