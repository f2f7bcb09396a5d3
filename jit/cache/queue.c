/* Each of the queue's threads has a compiler of its own, and passes it one request at a time. Both
 * end after a second without work, so that a program that is under way has neither. */
#include "jit/cache/queue.h"

#include "base/debug.h"
#include "base/io.h"
#include "base/thread.h"
#include "jit/cache/spawn.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MOST_COMPILERS = 8, /* each may take some hundred MiB */
    IDLE_SECONDS = 1,
    THREAD_STACK = 1 << 20,
    MOST_POSTPONED_BYTES = 64 << 20,
};

struct entry {
    TAILQ_ENTRY(entry) link;
    enum { POSTPONED, WAITING, SENDING, SENT } state;
    jit_delivery *deliver;
    void *owner;
    struct jit_request request;
    char text[];
};

struct helper {
    bool is_running;
    int channel; /* to its compiler, or -1 */
};

/* Guards all of the below. A delivery is made with it held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, entry) entries = TAILQ_HEAD_INITIALIZER(entries);
static TAILQ_HEAD(, entry) postponed = TAILQ_HEAD_INITIALIZER(postponed);
static size_t postponed_bytes;
static struct helper helpers[MOST_COMPILERS];

static void finish(struct entry *entry, const struct jit_object *object,
                   const struct ptx_error *error)
{
    if (entry->owner)
        entry->deliver(entry->owner, &entry->request, object, error);
    TAILQ_REMOVE(&entries, entry, link);
    free(entry);
    pthread_cond_broadcast(&changed);
}

/* ---- Talking to a compiler ---- */

/* Other processes may have inherited the descriptor, so closing it would not be enough. */
static void hang_up(struct helper *helper)
{
    if (helper->channel >= 0) {
        shutdown(helper->channel, SHUT_RDWR);
        close(helper->channel);
    }
    helper->channel = -1;
}

static bool connect_helper(struct helper *helper, struct ptx_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return ptx_error_set(error, PTX_UNSUPPORTED, "cannot start the compiler: %s",
                             strerror(errno));
    bool started = jit_spawn_compiler(ends[1], false, error);
    close(ends[1]);
    helper->channel = ends[0];
    return started;
}

/* Called with the lock held, which it releases while it waits. The thread takes no SIGPIPE. */
static void compile(struct helper *helper, struct entry *entry)
{
    struct jit_reply reply = {0};
    struct jit_object object = {.facts = entry->request.facts};
    entry->state = SENDING;
    if (helper->channel < 0 && !connect_helper(helper, &reply.error)) {
        hang_up(helper);
        finish(entry, NULL, &reply.error);
        return;
    }
    pthread_mutex_unlock(&lock);
    bool is_well = io_write_all(helper->channel, &entry->request, sizeof entry->request) &&
                   io_write_all(helper->channel, entry->text, entry->request.text_size);
    pthread_mutex_lock(&lock);
    entry->state = SENT;
    pthread_mutex_unlock(&lock);
    is_well = is_well && io_read_all(helper->channel, &reply, sizeof reply) &&
              (object.bytes = malloc((object.size = reply.size) + 1)) &&
              io_read_all(helper->channel, object.bytes, object.size);
    pthread_mutex_lock(&lock);
    if (!is_well) {
        hang_up(helper);
        ptx_error_set(&reply.error, PTX_UNSUPPORTED,
                      JIT_COMPILER_NAME " has ended without an answer; `hostwarp doctor` tests it");
    }
    finish(entry, reply.error.status == PTX_OK ? &object : NULL, &reply.error);
    free(object.bytes);
}

static struct entry *first_waiting(void)
{
    struct entry *entry = TAILQ_FIRST(&entries);
    while (entry && entry->state != WAITING)
        entry = TAILQ_NEXT(entry, link);
    return entry;
}

static struct timespec in_seconds(clockid_t clock, int seconds)
{
    struct timespec deadline;
    clock_gettime(clock, &deadline);
    deadline.tv_sec += seconds;
    return deadline;
}

static void *help(void *argument)
{
    struct helper *helper = argument;
    pthread_setname_np(pthread_self(), "hostwarp-jit");
    pthread_mutex_lock(&lock);
    for (struct timespec deadline = in_seconds(CLOCK_MONOTONIC, IDLE_SECONDS);;) {
        struct entry *entry = first_waiting();
        if (entry) {
            compile(helper, entry);
            deadline = in_seconds(CLOCK_MONOTONIC, IDLE_SECONDS);
        } else if (pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline) != 0 &&
                   !first_waiting()) {
            break;
        }
    }
    hang_up(helper);
    helper->is_running = false;
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* Starts another helper if there are fewer than entries. Returns whether any is running. */
static bool staff(void)
{
    cpu_set_t cpus;
    int wanted = 0;
    int running = 0;
    struct helper *spare = NULL;
    struct entry *entry;
    TAILQ_FOREACH (entry, &entries, link)
        wanted++;
    for (struct helper *helper = helpers; helper < helpers + MOST_COMPILERS; helper++) {
        running += helper->is_running;
        spare = helper->is_running ? spare : helper;
    }
    if (!spare || running >= wanted ||
        (sched_getaffinity(0, sizeof cpus, &cpus) == 0 && running >= CPU_COUNT(&cpus)))
        return running;
    pthread_t thread;
    spare->channel = -1;
    spare->is_running = thread_start_apart(&thread, THREAD_STACK, help, spare) == 0;
    if (spare->is_running)
        pthread_detach(thread);
    return running || spare->is_running;
}

/* ---- Forks, and the program's end ---- */

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

/* The parent sees to what is queued. */
static void in_child(void)
{
    for (struct helper *helper = helpers; helper < helpers + MOST_COMPILERS; helper++) {
        if (helper->is_running && helper->channel >= 0)
            close(helper->channel);
        helper->is_running = false;
    }
    TAILQ_INIT(&entries);
    TAILQ_INIT(&postponed);
    postponed_bytes = 0;
    pthread_cond_init(&changed, NULL);
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

/* A write past `ulimit -f` would raise SIGXFSZ in the program. */
static void write_undone(int file, const struct entry *first, rlim_t *room)
{
    for (const struct entry *entry = first; entry; entry = TAILQ_NEXT(entry, link)) {
        size_t size = sizeof entry->request + entry->request.text_size;
        if (entry->state == SENT || !entry->request.cache_limit || size > *room)
            continue;
        *room -= size;
        io_write_all(file, &entry->request, sizeof entry->request);
        io_write_all(file, entry->text, entry->request.text_size);
    }
}

static void hand_over(void)
{
    struct rlimit allowed = {0};
    int file = memfd_create("hostwarp requests", MFD_CLOEXEC);
    if (file < 0)
        return;
    getrlimit(RLIMIT_FSIZE, &allowed);
    write_undone(file, TAILQ_FIRST(&entries), &allowed.rlim_cur);
    write_undone(file, TAILQ_FIRST(&postponed), &allowed.rlim_cur);
    if (lseek(file, 0, SEEK_CUR) > 0 && lseek(file, 0, SEEK_SET) == 0)
        jit_spawn_compiler(file, true, &(struct ptx_error){0});
    close(file);
}

/* A signal handler may call `exit` on a thread that holds the lock. The deadline is by the wall
 * clock, since a program's ThreadSanitizer may not know pthread_mutex_clocklock. */
__attribute__((destructor)) static void at_the_end(void)
{
    struct timespec deadline = in_seconds(CLOCK_REALTIME, 1);
    if (pthread_mutex_timedlock(&lock, &deadline) != 0)
        return;
    if (!TAILQ_EMPTY(&entries) || !TAILQ_EMPTY(&postponed))
        hand_over();
    pthread_mutex_unlock(&lock);
}

/* ---- The interface ---- */

static struct entry *new_entry(const struct jit_request *request, const char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    struct entry *entry = malloc(sizeof *entry + request->text_size);
    if (entry) {
        *entry = (struct entry){.request = *request};
        memcpy(entry->text, text, request->text_size);
    }
    return entry;
}

static void drop_postponed(struct jit_key key)
{
    struct entry *entry = TAILQ_FIRST(&postponed);
    while (entry && memcmp(&entry->request.key, &key, sizeof key) != 0)
        entry = TAILQ_NEXT(entry, link);
    if (!entry)
        return;
    TAILQ_REMOVE(&postponed, entry, link);
    postponed_bytes -= entry->request.text_size;
    free(entry);
}

void jit_queue_add(const struct jit_request *request, const char *text, jit_delivery *deliver,
                   void *owner)
{
    struct ptx_error error;
    struct entry *entry = new_entry(request, text);
    ptx_error_set(&error, PTX_NO_MEMORY, "there is no memory or thread left to compile with");
    if (!entry) {
        deliver(owner, request, NULL, &error);
        return;
    }
    entry->state = WAITING;
    entry->deliver = deliver;
    entry->owner = owner;
    pthread_mutex_lock(&lock);
    drop_postponed(request->key);
    TAILQ_INSERT_TAIL(&entries, entry, link);
    if (!staff())
        finish(entry, NULL, &error);
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void postpone(struct entry *entry)
{
    if (!entry->request.cache_limit || postponed_bytes >= MOST_POSTPONED_BYTES) {
        free(entry);
        return;
    }
    entry->state = POSTPONED;
    postponed_bytes += entry->request.text_size;
    TAILQ_INSERT_TAIL(&postponed, entry, link);
}

void jit_queue_postpone(const struct jit_request *request, const char *text)
{
    struct entry *entry = new_entry(request, text);
    if (!entry)
        return;
    pthread_mutex_lock(&lock);
    drop_postponed(request->key);
    postpone(entry);
    pthread_mutex_unlock(&lock);
}

static struct entry *first_of(const void *owner)
{
    struct entry *entry = TAILQ_FIRST(&entries);
    while (entry && entry->owner != owner)
        entry = TAILQ_NEXT(entry, link);
    return entry;
}

void jit_queue_wait(const void *owner)
{
    pthread_mutex_lock(&lock);
    while (first_of(owner))
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

void jit_queue_disown(const void *owner)
{
    pthread_mutex_lock(&lock);
    for (struct entry *entry; (entry = first_of(owner));) {
        entry->owner = NULL;
        /* Code that nothing can run must not hold up the kernels that are still loaded. */
        if (entry->state == WAITING) {
            TAILQ_REMOVE(&entries, entry, link);
            postpone(entry);
        }
    }
    pthread_mutex_unlock(&lock);
}
