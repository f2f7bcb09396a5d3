#include "emu/tools/check/check.h"

#include "base/failure.h"
#include "emu/exec/fault.h"

#include <stdlib.h>

uint32_t check_kinds;

void *check_allocate(size_t count, size_t size)
{
    static atomic_bool said;
    void *memory = calloc(count ? count : 1, size);
    if (!memory && !atomic_exchange(&said, true))
        failure_report("out of memory for the checks, some of which are left out from here on");
    return memory;
}

void check_start(void)
{
    static struct emu_observer checker = {
        .cluster_started = check_cluster_started,
        .access = check_access,
        .event = check_event,
        .deadlocked = check_deadlocked,
        .faulted = host_faulted,
        .launch_failed = host_launch_failed,
        .task_queued = order_queued,
        .task_started = order_started,
        .task_ended = order_ended,
        .allocated = record_add,
        .released = record_release,
        .host_saw = order_host_saw,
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
    else
        checker.hooks |= JIT_HOOK_VALID_RANGES;
    emu_heap_spread();
    emu_observer = &checker;
    host_call_began("");
}
