#include "emu/tools/check/check.h"

#include "base/failure.h"
#include "emu/exec/fault.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

uint32_t check_kinds;

enum { LEAST_MAPPED = 8 << 20, MOST_IN_HUGE_PAGES = 1 << 30 };

static void *unless_missing(void *memory)
{
    static atomic_bool said;
    if (!memory && !atomic_exchange(&said, true))
        failure_report("out of memory for the checks, some of which are left out from here on");
    return memory;
}

void *check_allocate(size_t count, size_t size)
{
    return unless_missing(calloc(count ? count : 1, size));
}

/* Linux refuses calloc more than the machine has, even if it stays untouched. Huge pages are
 * faster, but scattered accesses would fill all of a very large shadow with them. */
void *check_reserve(size_t bytes)
{
    if (bytes < LEAST_MAPPED)
        return check_allocate(bytes, 1);
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return unless_missing(NULL);
    madvise(memory, bytes, bytes <= MOST_IN_HUGE_PAGES ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return memory;
}

void check_unreserve(void *memory, size_t bytes)
{
    if (bytes < LEAST_MAPPED)
        free(memory);
    else if (memory)
        munmap(memory, bytes);
}

void check_clear(void *memory, size_t bytes)
{
    if (memory && (bytes < LEAST_MAPPED || madvise(memory, bytes, MADV_DONTNEED) != 0))
        memset(memory, 0, bytes);
}

void check_start(void)
{
    static struct emu_observer checker = {
        .cluster_started = check_cluster_started,
        .access = check_access,
        .runs = check_runs,
        .event = check_event,
        .deadlocked = check_deadlocked,
        .faulted = host_faulted,
        .launch_failed = host_launch_failed,
        .stream_created = order_stream_created,
        .stream_destroyed = order_stream_destroyed,
        .task_queued = order_queued,
        .task_started = order_started,
        .task_ended = order_ended,
        .operand_used = operand_used,
        .operand_refused = operand_refused,
        .library_reported = operand_reported,
        .allocated = record_add,
        .released = record_release,
        .host_saw = order_host_saw,
        .excuses_free = callers_free_for_pytorch,
        .call_coming = callers_call_coming,
        .call_began = host_call_began,
        .call_ended = host_call_ended,
    };
    const char *log = getenv("HOSTWARP_CHECK_LOG");
    const char *kinds = getenv("HOSTWARP_CHECK_KINDS");
    const char *rules = getenv("HOSTWARP_CHECK_RULES");
    if (!log || !kinds || !rules || !report_open(log, rules))
        return;
    check_kinds = (uint32_t)strtoul(kinds, NULL, 10);
    checker.hooks = JIT_HOOK_ACCESS | JIT_HOOK_USES;
    if (CHECKS_RACES() || CHECKS(BARRIER_DIVERGENCE) || CHECKS(BAD_MASK) || CHECKS(DEADLOCK))
        checker.hooks |= JIT_HOOK_SYNC;
    if (!debug_enabled(DEBUG_NO_RANGES))
        checker.hooks |= JIT_HOOK_VALID_RANGES;
    emu_heap_spread();
    emu_observer = &checker;
    host_call_began("");
}
