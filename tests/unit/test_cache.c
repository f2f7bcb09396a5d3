/* The disk cache, when all is well and when it is not. */
#include "jit/cache/disk.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { OBJECT_BYTES = 20000, NOBODY = 65534 };

static enum { DISK_SOUND, DISK_FULL, DISK_KILLS } disk;

/* Takes the place of the C library's, to fail after half of an entry. */
ssize_t writev(int fd, const struct iovec *iovec, int count)
{
    if (disk == DISK_SOUND)
        return syscall(SYS_writev, fd, iovec, count);
    ssize_t written = write(fd, iovec->iov_base, iovec->iov_len / 2);
    if (disk == DISK_KILLS)
        raise(SIGKILL);
    return written;
}

/* All keys fall into one share of the limit. */
static struct jit_key key_of(unsigned n)
{
    return (struct jit_key){.low = n};
}

static bool store(unsigned n)
{
    static uint8_t bytes[OBJECT_BYTES];
    memset(bytes, (int)n, sizeof bytes);
    int folder = jit_cache_open(true);
    bool stored = jit_cache_store_in(folder, jit_cache_limit(), key_of(n),
                                     &(struct jit_object){bytes, sizeof bytes, {.polls = n}});
    close(folder);
    return stored;
}

/* A hit must be right. */
static bool holds(unsigned n)
{
    struct jit_object object;
    if (!jit_cache_find(key_of(n), &object))
        return false;
    const uint8_t *bytes = object.bytes;
    if (object.size != OBJECT_BYTES || object.facts.polls != n || bytes[0] != n ||
        memcmp(bytes, bytes + 1, OBJECT_BYTES - 1) != 0)
        abort();
    free(object.bytes);
    return true;
}

static struct jit_cache_usage usage(void)
{
    struct jit_cache_usage result;
    ck_assert(jit_cache_measure(&result));
    return result;
}

/* The path of the nth file, in the order of their names. */
static const char *file_at(size_t n)
{
    static char path[PATH_MAX];
    glob_t found;
    ck_assert(glob("kernels-*/*", 0, NULL, &found) == 0 && n < found.gl_pathc);
    snprintf(path, sizeof path, "%s", found.gl_pathv[n]);
    globfree(&found);
    return path;
}

static void age(const char *path, time_t hours)
{
    struct timespec then = {time(NULL) - 3600 * hours, 0};
    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

UNIT_TEST(an_entry_comes_back_until_the_cache_is_cleared)
{
    ck_assert(!holds(1) && store(1) && holds(1) && !holds(2));
    ck_assert_uint_eq(usage().entries, 1);
    ck_assert(jit_cache_clear() && !holds(1));
    ck_assert_uint_eq(usage().bytes, 0);
}

static const struct {
    const char *own, *xdg, *home, *folder;
} settings[] = {
    {"a b/c", "/x", "/h", "a b/c/kernels-"},
    {"", "/x", "/h", "/x/hostwarp/kernels-"},
    {"", "relative", "/h", "/h/.cache/hostwarp/kernels-"},
};

UNIT_TABLE(the_environment_names_the_folder, settings)
{
    setenv("HOSTWARP_CACHE_DIR", settings[_i].own, 1);
    setenv("XDG_CACHE_HOME", settings[_i].xdg, 1);
    setenv("HOME", settings[_i].home, 1);
    struct jit_cache_usage found = usage();
    ck_assert_mem_eq(found.folder, settings[_i].folder, strlen(settings[_i].folder));
}

UNIT_TEST(without_a_home_every_lookup_misses)
{
    clearenv();
    ck_assert(!store(1) && !holds(1));
    ck_assert_int_eq(usage().folder[0], 0);
}

UNIT_TEST(it_is_private_whatever_the_umask)
{
    umask(0);
    ck_assert(store(1));
    struct jit_cache_usage found = usage();
    struct stat status;
    ck_assert(stat(found.folder, &status) == 0 && (status.st_mode & 0777) == 0700);
    ck_assert(stat(file_at(0), &status) == 0 && (status.st_mode & 0777) == 0600);
}

UNIT_TEST(what_others_could_have_written_is_not_used)
{
    ck_assert(store(1));
    struct jit_cache_usage found = usage();
    ck_assert(chmod(file_at(0), 0620) == 0 && !holds(1));
    ck_assert(chmod(file_at(0), 0600) == 0 && holds(1));
    ck_assert(chmod(found.folder, 0702) == 0 && !holds(1) && !store(2));
    ck_assert(chmod(found.folder, 0700) == 0 && rename(found.folder, "elsewhere") == 0);
    ck_assert(symlink("elsewhere", found.folder) == 0 && !holds(1) && !store(2));
    ck_assert(unlink(found.folder) == 0 && rename("elsewhere", found.folder) == 0 && holds(1));
    if (geteuid() == 0 && chown(found.folder, NOBODY, NOBODY) == 0)
        ck_assert(!holds(1) && !store(2));
}

UNIT_TEST(a_damaged_entry_is_a_miss_and_is_replaced)
{
    ck_assert(store(1));
    const char *path = file_at(0);
    size_t size;
    uint8_t *bytes = unit_read_file(path, &size);
    for (size_t at = 0; at < size; at += at < OBJECT_BYTES ? OBJECT_BYTES / 8 : 1) {
        unit_write_file(path, bytes, at);
        ck_assert(!holds(1));
        bytes[at] ^= 1;
        unit_write_file(path, bytes, size);
        ck_assert(!holds(1));
        bytes[at] ^= 1;
    }
    ck_assert(store(1) && holds(1) && store(2));
    unit_write_file(file_at(1), bytes, size);
    ck_assert(!holds(2));
    free(bytes);
}

UNIT_TEST(a_full_disk_leaves_nothing_behind)
{
    ck_assert(store(1));
    disk = DISK_FULL;
    ck_assert(!store(1) && !store(2) && holds(1) && !holds(2));
    ck_assert_uint_eq(usage().entries, 1);
}

UNIT_TEST(a_limit_on_file_size_raises_no_signal)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
    bool stored = store(1);
    setrlimit(RLIMIT_FSIZE, &before);
    ck_assert(!stored);
}

UNIT_TEST(a_read_only_cache_is_still_read)
{
    /* Permissions do not hold root back. */
    setenv("HOSTWARP_CACHE_DIR", ".", 1);
    if (geteuid() == 0)
        ck_assert(chown(".", NOBODY, NOBODY) == 0 && seteuid(NOBODY) == 0);
    ck_assert(store(1));
    struct jit_cache_usage found = usage();
    ck_assert(chmod(found.folder, 0500) == 0);
    ck_assert(!store(2) && holds(1));
    ck_assert(!jit_cache_clear() && errno == EACCES);
    ck_assert(chmod(found.folder, 0700) == 0 && seteuid(getuid()) == 0);
}

UNIT_TEST(a_kill_in_mid_write_spoils_nothing)
{
    ck_assert(store(1));
    if (fork() == 0) {
        disk = DISK_KILLS;
        _exit(store(1));
    }
    int status;
    ck_assert(wait(&status) > 0 && WIFSIGNALED(status));
    ck_assert(holds(1));
    ck_assert_uint_eq(usage().entries, 2);
    age(file_at(1), 2);
    ck_assert(store(1));
    ck_assert_uint_eq(usage().entries, 1);
}

UNIT_TEST(the_entry_unused_for_longest_makes_room)
{
    setenv("HOSTWARP_CACHE_MB", "1", 1); /* a share holds three */
    ck_assert(store(1) && store(2) && store(3));
    for (int n = 0; n < 3; n++)
        age(file_at((size_t)n), 10 - n);
    ck_assert(holds(1) && store(4));
    ck_assert(holds(1) && !holds(2) && holds(3) && holds(4));
    setenv("HOSTWARP_CACHE_MB", "0", 1);
    ck_assert(!store(5));
}

UNIT_TEST(sixteen_processes_share_it)
{
    setenv("HOSTWARP_CACHE_MB", "2", 1); /* six of the eight entries, so they also evict */
    for (unsigned process = 0; process < 16; process++) {
        if (fork() != 0)
            continue;
        unsigned hits = 0;
        for (unsigned turn = 0; turn < 100; turn++) {
            store((process + turn) % 8);
            for (unsigned n = 0; n < 8; n++)
                hits += holds(n);
        }
        _exit(hits == 0);
    }
    for (int status; wait(&status) > 0;)
        ck_assert_int_eq(status, 0);
    ck_assert_uint_le(usage().bytes, (2 << 20) / 16);
}
