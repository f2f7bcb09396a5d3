#include "runtime/entry/inherit.h"

#include "base/debug.h"
#include "runtime/entry/next.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ASAN_OPTION "verify_asan_link_order=0"

/* Our items in the LD_PRELOAD that this process started with, each after a colon. */
static char our_preloads[2 * PATH_MAX];
/* The path of libhostwarp.so. */
static const char *our_path = "";

/* What a child needs in order to stay under the command that started this process. Without a tool's
 * variables it would run unwatched, and the tool would report success. */
static const char *const kept_names[] = {
    "HOSTWARP_BUILD_TARGET=", "CCACHE_NAMESPACE=",      "HOSTWARP_FAILURE_LOG=",
    "HOSTWARP_CHECK_LOG=",    "HOSTWARP_CHECK_KINDS=",  "HOSTWARP_CHECK_RULES=",
    "HOSTWARP_RECORDS=",      "HOSTWARP_COVERAGE_DIR=", "HOSTWARP_PROFILE=",
    "HOSTWARP_TRACE_WARP=",
};
enum { BUILD_TARGET, CCACHE_NAMESPACE };
/* Their entries at the start, or NULL. */
static char *kept_entries[COUNT_OF(kept_names)];

/* AddressSanitizer refuses to start behind any preload, in case that replaces malloc. A program's
 * own function of this name hides ours, which is why ASAN_OPTIONS carries the option too. */
WRAPPER const char *__asan_default_options(void)
{
    return ASAN_OPTION;
}

/* The program may change its own environment later. */
__attribute__((constructor)) static void remember_preloads(void)
{
    for (const char *item = getenv("LD_PRELOAD"); item && *item; item += strspn(item, ": ")) {
        size_t length = strcspn(item, ": "), used = strlen(our_preloads);
        const char *slash = memrchr(item, '/', length);
        if (strncmp(slash ? slash + 1 : item, "libhostwarp", strlen("libhostwarp")) == 0 &&
            used + 1 + length < sizeof our_preloads) {
            our_preloads[used] = ':';
            memcpy(our_preloads + used + 1, item, length);
        }
        item += length;
    }
    Dl_info self;
    if (dladdr(our_preloads, &self))
        our_path = self.dli_fname;
}

/* `name` ends with "=". As for the dynamic loader, the last entry of that name counts. */
static char **find_entry(char **environment, const char *name)
{
    char **found = NULL;
    for (; *environment; environment++)
        if (strncmp(*environment, name, strlen(name)) == 0)
            found = environment;
    return found;
}

__attribute__((constructor)) static void remember_variables(void)
{
    for (size_t i = 0; i < COUNT_OF(kept_names) && environ; i++) {
        char **entry = find_entry(environ, kept_names[i]);
        bool is_ours = i != CCACHE_NAMESPACE || kept_entries[BUILD_TARGET];
        kept_entries[i] = entry && is_ours ? strdup(*entry) : NULL;
    }
}

static const char *value_of(char **entry)
{
    return entry ? strchr(*entry, '=') + 1 : "";
}

static bool lists_our_driver(const char *search_path)
{
    /* From the folder of libhostwarp.so: once installed, and in a build tree. */
    static const char *const folders[] = {"hostwarp", "driver"};
    size_t length = (size_t)(basename(our_path) - our_path);
    for (const char *item = search_path; *item; item += strspn(item, ":")) {
        for (size_t i = 0; i < COUNT_OF(folders) && strncmp(item, our_path, length) == 0; i++)
            if (strncmp(item + length, folders[i], strlen(folders[i])) == 0)
                return true;
        item += strcspn(item, ":");
    }
    return false;
}

static int amend_and_start(inherit_start *start, const void *request, char **entries, char **end)
{
    char **preload = find_entry(entries, "LD_PRELOAD=");
    const char *preloads = value_of(preload);
    if (!*our_preloads || (!*preloads && !kept_entries[BUILD_TARGET] &&
                           !lists_our_driver(value_of(find_entry(entries, "LD_LIBRARY_PATH=")))))
        return start(request, entries);

    for (size_t i = 0; i < COUNT_OF(kept_names); i++)
        if (kept_entries[i] && !find_entry(entries, kept_names[i]))
            *end++ = kept_entries[i];
    char new_preload[sizeof "LD_PRELOAD=" + strlen(preloads) + strlen(our_preloads)];
    if (!strstr(preloads, "libhostwarp.so")) {
        stpcpy(stpcpy(stpcpy(new_preload, "LD_PRELOAD="), preloads), our_preloads + !*preloads);
        *(preload ? preload : end++) = new_preload;
    }
    char **asan = find_entry(entries, "ASAN_OPTIONS=");
    const char *options = value_of(asan);
    char new_asan[sizeof "ASAN_OPTIONS=" ASAN_OPTION ":" + strlen(options)];
    if (!strstr(options, "verify_asan_link_order")) {
        stpcpy(stpcpy(new_asan, "ASAN_OPTIONS=" ASAN_OPTION ":"), options);
        *(asan ? asan : end) = new_asan;
    }
    return start(request, entries);
}

int inherit_and_start(inherit_start *start, const void *request, char *const *environment)
{
    enum { MOST_ADDED = 2 + COUNT_OF(kept_names) };
    size_t count = 0;
    while (environment && environment[count])
        count++;
    char *entries[count + MOST_ADDED + 1];
    for (size_t i = 0; i <= count + MOST_ADDED; i++)
        entries[i] = i < count ? environment[i] : NULL;
    return amend_and_start(start, request, entries, entries + count);
}
