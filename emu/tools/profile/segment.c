#include "emu/tools/profile/segment.h"

#include "base/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SEGMENT_BYTES = 256 << 10, MOST_SPANS = 1000000, NANOSECONDS = 1000000000 };

struct segment {
    char *base;
    size_t size, used;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char folder[PATH_MAX];
static struct segment lasting, passing;
static uint64_t writer;
static unsigned segment_count;
static bool has_failed;

uint64_t record_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

/* A forked child must leave its parent's segments alone. */
static void become_writer(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    lasting = passing = (struct segment){0};
    writer = record_now();
}

bool segment_open(void)
{
    const char *path = getenv("HOSTWARP_RECORDS");
    if (!path)
        return false;
    (void)snprintf(folder, sizeof folder, "%s", path);
    if (access(folder, W_OK) != 0) {
        failure_report("this process is not watched, since it cannot write to %s: %s", folder,
                       strerror(errno));
        return false;
    }
    become_writer();
    pthread_atfork(NULL, NULL, become_writer);
    return true;
}

/* The file's blocks are taken now, since a full disk would later be a SIGBUS. */
static char *map_new_file(const char *path, size_t size)
{
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return NULL;
    int error = posix_fallocate(file, 0, (off_t)size);
    char *base = error ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    error = error ? error : errno;
    close(file);
    errno = error;
    return base == MAP_FAILED ? NULL : base;
}

static bool start_segment(struct segment *segment, size_t size)
{
    char path[PATH_MAX + NAME_MAX];
    (void)snprintf(path, sizeof path, "%s/%016" PRIx64 "-%d-%d%08x", folder, writer, getpid(),
                   segment == &passing, segment_count++);
    size = size > SEGMENT_BYTES ? size : SEGMENT_BYTES;
    int programs_errno = errno;
    char *base = has_failed ? NULL : map_new_file(path, size);
    if (!base && !has_failed)
        failure_report("the report will be incomplete: cannot write to %s: %s", folder,
                       strerror(errno));
    errno = programs_errno;
    if ((has_failed = !base))
        return false;
    if (segment == &passing && segment->base)
        munmap(segment->base, segment->size);
    *segment = (struct segment){base, size, 0};
    return true;
}

void *segment_write(enum record_kind kind, const void *body, size_t size, const char *const *texts)
{
    uint32_t text_count = 0;
    size_t total = sizeof(struct record_head) + size;
    for (; texts && texts[text_count]; text_count++)
        total += strlen(texts[text_count]) + 1;
    total = (total + RECORD_ALIGNMENT - 1) & -(size_t)RECORD_ALIGNMENT;

    struct segment *segment = kind <= LAST_LASTING_RECORD ? &lasting : &passing;
    struct record_head *head = NULL;
    pthread_mutex_lock(&lock);
    if (segment->used + total <= segment->size || start_segment(segment, total)) {
        head = (struct record_head *)(segment->base + segment->used);
        segment->used += total;
        *head = (struct record_head){0, (uint32_t)total, (uint32_t)size, text_count};
        char *next = size ? mempcpy(head + 1, body, size) : head + 1;
        for (uint32_t i = 0; i < text_count; i++)
            next = stpcpy(next, texts[i]) + 1;
        __atomic_store_n(&head->kind, kind, __ATOMIC_RELEASE); /* last, in case we are killed */
    }
    pthread_mutex_unlock(&lock);
    return head && segment == &lasting ? head + 1 : NULL;
}

void segment_write_span(struct span_record span, const char *name, const char *detail)
{
    static _Atomic uint64_t count;
    uint64_t before = atomic_fetch_add_explicit(&count, 1, memory_order_relaxed);
    if (before == MOST_SPANS)
        hw_message("the timeline has %d events of this process; from here on it gets only kernels",
                   MOST_SPANS);
    if (before >= MOST_SPANS)
        return;
    span.thread = (uint32_t)gettid();
    segment_write(RECORD_SPAN, &span, sizeof span, TEXTS(name, detail));
}
