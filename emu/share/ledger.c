/* A share is the length of a read lock on the file that states a limit: /proc/meminfo, or a
 * cgroup's memory.max. Every process under that limit can open the file, nothing is written or left
 * behind, and Linux drops the lock when its process ends in any way. A process locks one byte for
 * each MiB, from an offset of its own. That is made of its number and of random bits, since two
 * containers may use one number.
 *
 * No process ever waits for another, which might be stopped. It publishes a claim and then adds up
 * the others' shares, so of two claims that do not fit together, at least one sees the other. That
 * one is withdrawn, and tried again after a random pause. */
#include "emu/share/ledger.h"

#include "emu/device/machine.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    MIB_BITS = 20,
    STEPS = 1024,
    SHARE_BITS = 24, /* a lock can stand for up to 16 TiB */
    RANDOM_BITS = 16,
    PLACE_BITS = 22 + RANDOM_BITS, /* Linux numbers its processes below 2^22 */
    MAX_LIMITS = 16,
    LONGEST_PAUSE_MICROSECONDS = 1000,
};

static struct limit {
    int file;
    uint64_t bytes;
} limits[MAX_LIMITS];
static unsigned limit_count;

static const off_t all_places = (off_t)1 << (PLACE_BITS + SHARE_BITS);
static const char *machine_root;
static bool opened;
static off_t own_offset;
static uint64_t step, share, last_room;

void emu_ledger_configure(const char *root, uint64_t memory)
{
    machine_root = root;
    step = MAX(memory / STEPS >> MIB_BITS, 1) << MIB_BITS;
}

static uint64_t draw(void)
{
    uint64_t number = 0;
    return getrandom(&number, sizeof number, 0) == sizeof number ? number : (uint64_t)getpid();
}

static void add_limit(const char *path, uint64_t bytes)
{
    int file = limit_count < MAX_LIMITS ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0)
        limits[limit_count++] = (struct limit){file, emu_machine_for_devices(bytes)};
}

/* A child has no device, and must not keep its parent's locks alive. */
static void leave_in_child(void)
{
    while (limit_count)
        close(limits[--limit_count].file);
}

/* Most processes never leave their first step, and so never get here. */
static void open_limits(void)
{
    if (opened)
        return;
    opened = true;
    own_offset = ((off_t)getpid() << RANDOM_BITS | (off_t)(draw() % (1 << RANDOM_BITS)))
                 << SHARE_BITS;
    emu_machine_visit_limits(machine_root, add_limit);
    pthread_atfork(NULL, NULL, leave_in_child);
}

/* The bytes that other processes have locked in a range. Linux names any one lock in it. */
static uint64_t count_locked(int file, off_t start, off_t end, emu_ledger_visitor *visit,
                             void *data)
{
    uint64_t count = 0;
    while (start < end) {
        struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = end - start};
        if (fcntl(file, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK || lock.l_len == 0 ||
            lock.l_len >> SHARE_BITS)
            break;
        count += (uint64_t)lock.l_len + count_locked(file, start, lock.l_start, visit, data);
        if (visit)
            visit((int)(lock.l_start >> (SHARE_BITS + RANDOM_BITS)),
                  (uint64_t)lock.l_len << MIB_BITS, data);
        start = lock.l_start + lock.l_len;
    }
    return count;
}

uint64_t emu_ledger_room(void)
{
    open_limits();
    uint64_t room = UINT64_MAX;
    for (const struct limit *limit = limits; limit < limits + limit_count; limit++) {
        uint64_t taken = count_locked(limit->file, 0, all_places, NULL, NULL);
        room = MIN(room, limit->bytes - MIN(limit->bytes, taken << MIB_BITS));
    }
    return last_room = MAX(room, step);
}

void emu_ledger_visit(emu_ledger_visitor *visit, void *data)
{
    open_limits();
    if (limit_count)
        count_locked(limits[0].file, 0, all_places, visit, data);
}

void emu_ledger_settle(uint64_t bytes)
{
    bytes -= bytes % step;
    if (bytes == share)
        return;
    open_limits();
    struct flock change = {.l_type = bytes > share ? F_RDLCK : F_UNLCK,
                           .l_start = own_offset + (off_t)(MIN(bytes, share) >> MIB_BITS),
                           .l_len = (off_t)((MAX(bytes, share) - MIN(bytes, share)) >> MIB_BITS)};
    for (unsigned i = 0; i < limit_count; i++)
        fcntl(limits[i].file, F_OFD_SETLK, &change);
    share = bytes;
}

bool emu_ledger_claim(uint64_t bytes)
{
    if (bytes <= step || (bytes < share + step && bytes <= last_room))
        return true;
    for (uint64_t before = share; bytes <= emu_ledger_room();) {
        emu_ledger_settle(MAX(bytes, before));
        if (bytes <= emu_ledger_room())
            return true;
        emu_ledger_settle(before);
        usleep((useconds_t)(draw() % LONGEST_PAUSE_MICROSECONDS));
    }
    return false;
}
