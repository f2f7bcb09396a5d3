/* An entry is one file, named by its key, in a folder that only its user can write to.
 *
 * The first digit of the name puts it in one of 16 shares, each of which may take a sixteenth of
 * the limit, so that a store looks at the sizes of few files. */
#include "jit/cache/disk.h"

#include "base/debug.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    SHARES = 16,
    DEFAULT_LIMIT_MB = 1024,
    NAME_BYTES = 80,
    /* An entry's time is renewed this seldom, and a draft this old has lost its writer. */
    STALE_SECONDS = 3600,
    USES = 1 << 16,
};

#define DRAFT_SUFFIX ".draft"
/* A sparse table of USES words, each a part of a key that the rest of the key has chosen it for. */
#define USES_NAME "uses"

/* Follows the object, so that the object is aligned as malloc's memory is. */
struct trailer {
    struct jit_facts facts;
    struct jit_key key;
    uint64_t checksum; /* of the object and the fields above */
};

struct file {
    char name[NAME_BYTES];
    uint64_t bytes;
    struct timespec used;
};

struct listing {
    struct file *files;
    size_t count;
    uint64_t bytes;
};

static const char *setting(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

uint64_t jit_cache_limit(void)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    const char *text = setting("HOSTWARP_CACHE_MB");
    if (text && !text[strspn(text, "0123456789")] && strlen(text) <= 9)
        return strtoull(text, NULL, 10) << 20;
    if (text && !atomic_flag_test_and_set(&warned))
        hw_message("HOSTWARP_CACHE_MB is '%s', which is no number of MiB: using %d", text,
                   DEFAULT_LIMIT_MB);
    return (uint64_t)DEFAULT_LIMIT_MB << 20;
}

/* Each user has a folder of their own below the one given, which may therefore be shared. */
bool jit_cache_find_folder(char path[static PATH_MAX])
{
    const char *root = setting("HOSTWARP_CACHE_DIR");
    const char *below = "";
    if (!root) {
        root = setting("XDG_CACHE_HOME");
        below = "/hostwarp";
        if (!root || *root != '/') {
            root = setting("HOME");
            below = "/.cache/hostwarp";
        }
    }
    if (root && snprintf(path, PATH_MAX, "%s%s/kernels-%u", root, below, geteuid()) < PATH_MAX)
        return true;
    *path = 0;
    errno = root ? ENAMETOOLONG : ENOENT;
    return false;
}

static void make_folders(const char *whole)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", whole);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* The check is made on the descriptor, so nobody can swap the folder after it. */
int jit_cache_open_path(const char *path, bool create)
{
    if (create && access(path, F_OK) != 0)
        make_folders(path);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (folder < 0 || (fstat(folder, &status) == 0 && is_private(&status)))
        return folder;
    close(folder);
    errno = EPERM;
    return -1;
}

int jit_cache_open(bool create)
{
    char path[PATH_MAX];
    return jit_cache_find_folder(path) ? jit_cache_open_path(path, create) : -1;
}

static void name_entry(char name[static NAME_BYTES], struct jit_key key)
{
    snprintf(name, NAME_BYTES, "%016" PRIx64 "%016" PRIx64, key.high, key.low);
}

static uint64_t checksum(const void *bytes, size_t size, const struct trailer *trailer)
{
    return XXH3_64bits_withSeed(bytes, size,
                                XXH3_64bits(trailer, offsetof(struct trailer, checksum)));
}

static bool read_entry(int file, struct jit_key key, struct jit_object *object)
{
    struct stat status;
    struct trailer trailer;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !is_private(&status) ||
        (size_t)status.st_size <= sizeof trailer)
        return false;
    size_t size = (size_t)status.st_size - sizeof trailer;
    if (pread(file, &trailer, sizeof trailer, (off_t)size) != sizeof trailer ||
        memcmp(&trailer.key, &key, sizeof key) != 0)
        return false;
    void *bytes = malloc(size);
    if (!bytes || pread(file, bytes, size, 0) != (ssize_t)size ||
        checksum(bytes, size, &trailer) != trailer.checksum) {
        free(bytes);
        return false;
    }
    if (status.st_mtime < time(NULL) - STALE_SECONDS)
        futimens(file, NULL);
    *object = (struct jit_object){.bytes = bytes, .size = size, .facts = trailer.facts};
    return true;
}

bool jit_cache_find_in(int folder, struct jit_key key, struct jit_object *object)
{
    char name[NAME_BYTES];
    name_entry(name, key);
    int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    bool found = read_entry(file, key, object);
    close(file);
    return found;
}

bool jit_cache_find(struct jit_key key, struct jit_object *object)
{
    int folder = jit_cache_open(false);
    if (folder < 0)
        return false;
    bool found = jit_cache_find_in(folder, key, object);
    close(folder);
    return found;
}

/* A write past `ulimit -f` would raise SIGXFSZ. */
static bool may_write(uint64_t size)
{
    struct rlimit allowed;
    return getrlimit(RLIMIT_FSIZE, &allowed) == 0 && size <= allowed.rlim_cur;
}

bool jit_cache_note_use(struct jit_key key)
{
    uint64_t noted = 0;
    int folder = may_write(USES * sizeof noted) ? jit_cache_open(true) : -1;
    if (folder < 0)
        return false;
    int file = openat(folder, USES_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                      S_IRUSR | S_IWUSR);
    close(folder);
    if (file < 0)
        return false;
    off_t place = (off_t)(key.high % USES * sizeof noted);
    bool was_noted = pread(file, &noted, sizeof noted, place) == sizeof noted && noted == key.low;
    if (!was_noted && pwrite(file, &key.low, sizeof key.low, place) < 0)
        was_noted = false; /* then the kernel is compiled only when it is hot */
    close(file);
    return was_noted;
}

static bool add_file(struct listing *listing, const char *name, const struct stat *status)
{
    size_t count = listing->count;
    if ((count & (count - 1)) == 0) {
        struct file *files = reallocarray(listing->files, 2 * count + 1, sizeof *files);
        if (!files)
            return false;
        listing->files = files;
    }
    struct file *file = &listing->files[listing->count++];
    *file = (struct file){.bytes = (uint64_t)status->st_size, .used = status->st_mtim};
    memcpy(file->name, name, strlen(name) + 1);
    listing->bytes += file->bytes;
    return true;
}

/* The entries and drafts of one share, or of all if `share` is 0. The caller frees the files. */
static bool list_files(int folder, char share, struct listing *listing)
{
    *listing = (struct listing){0};
    int own = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (own < 0)
        return false;
    DIR *stream = fdopendir(own);
    if (!stream) {
        close(own);
        return false;
    }
    bool complete = true;
    for (const struct dirent *item; complete && (item = readdir(stream));) {
        const char *name = item->d_name;
        struct stat status;
        if ((!share || *name == share) && strlen(name) < NAME_BYTES &&
            strspn(name, "0123456789abcdef") == 2 * sizeof(struct jit_key) &&
            fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            complete = add_file(listing, name, &status);
    }
    closedir(stream);
    return complete;
}

static int by_last_use(const void *a, const void *b)
{
    struct timespec x = ((const struct file *)a)->used;
    struct timespec y = ((const struct file *)b)->used;
    if (x.tv_sec != y.tv_sec)
        return x.tv_sec < y.tv_sec ? -1 : 1;
    return (x.tv_nsec > y.tv_nsec) - (x.tv_nsec < y.tv_nsec);
}

static void trim_share(int folder, char share, uint64_t limit)
{
    struct listing listing;
    list_files(folder, share, &listing);
    if (listing.count > 0)
        qsort(listing.files, listing.count, sizeof *listing.files, by_last_use);
    time_t stale = time(NULL) - STALE_SECONDS;
    for (size_t i = 0; i < listing.count; i++) {
        const struct file *file = &listing.files[i];
        if (listing.bytes > limit ||
            (strstr(file->name, DRAFT_SUFFIX) && file->used.tv_sec < stale)) {
            unlinkat(folder, file->name, 0);
            listing.bytes -= file->bytes;
        }
    }
    free(listing.files);
}

/* A reader sees a whole entry or none. There is no fsync: the checksum catches what a crash of the
 * machine leaves. */
static bool write_entry(int folder, const char *name, const struct iovec parts[static 2])
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char draft[NAME_BYTES];
    snprintf(draft, sizeof draft, "%.32s.%d.%ld" DRAFT_SUFFIX, name, gettid(), now.tv_nsec);
    int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return false;
    bool written = writev(file, parts, 2) == (ssize_t)(parts[0].iov_len + parts[1].iov_len);
    if (close(file) == 0 && written && renameat(folder, draft, folder, name) == 0)
        return true;
    unlinkat(folder, draft, 0);
    return false;
}

bool jit_cache_store_in(int folder, uint64_t limit, struct jit_key key,
                        const struct jit_object *object)
{
    struct trailer trailer;
    uint64_t share_limit = limit / SHARES;
    uint64_t size = object->size + sizeof trailer;
    if (size > share_limit || !may_write(size))
        return false;
    memset(&trailer, 0, sizeof trailer);
    trailer.facts = object->facts;
    trailer.key = key;
    trailer.checksum = checksum(object->bytes, object->size, &trailer);
    char name[NAME_BYTES];
    name_entry(name, key);
    const struct iovec parts[] = {{object->bytes, object->size}, {&trailer, sizeof trailer}};
    bool stored = write_entry(folder, name, parts);
    trim_share(folder, name[0], share_limit);
    return stored;
}

bool jit_cache_measure(struct jit_cache_usage *usage)
{
    *usage = (struct jit_cache_usage){.limit = jit_cache_limit()};
    jit_cache_find_folder(usage->folder);
    int folder = jit_cache_open(false);
    if (folder < 0)
        return errno == ENOENT;
    struct listing listing;
    bool complete = list_files(folder, 0, &listing);
    usage->entries = listing.count;
    usage->bytes = listing.bytes;
    free(listing.files);
    close(folder);
    return complete;
}

bool jit_cache_clear(void)
{
    int folder = jit_cache_open(false);
    if (folder < 0)
        return errno == ENOENT;
    struct listing listing;
    int failure = list_files(folder, 0, &listing) ? 0 : errno;
    for (size_t i = 0; i < listing.count; i++)
        if (unlinkat(folder, listing.files[i].name, 0) != 0 && errno != ENOENT)
            failure = errno;
    unlinkat(folder, USES_NAME, 0);
    free(listing.files);
    close(folder);
    errno = failure;
    return failure == 0;
}
