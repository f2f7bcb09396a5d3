/* Checks the host's side: its own accesses, the errors that it ignores and the memory that it
 * keeps.
 *
 * Whenever the program gets control back and the device is idle, pages.c hides device
 * memory from it, and the pinned or managed memory of work that it has not waited for. So that the
 * device is idle, a call waits for what it has queued, unless that may be waiting for the host. */
#include "emu/tools/check/check.h"

#include "emu/device/lock.h"
#include "emu/exec/fault.h"
#include "emu/stream/library_call.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static _Thread_local bool is_in_call __attribute__((tls_model("initial-exec")));
static _Thread_local struct failed_launch *own_failure;
static _Atomic unsigned calls;
static pid_t checked_process;
/* Only the program's own code has run since memory was last hidden. */
static bool snapshots_hold;

/* ---- The host's accesses ---- */

static bool is_our_thread(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return gettid() != getpid() && strncmp(name, "hostwarp", strlen("hostwarp")) == 0;
}

/* Returns whether there was a race to report. */
static bool check_against_streams(const struct record *record, uintptr_t address,
                                  const struct callers *code, bool writes, const char *deed)
{
    for (unsigned i = 0; i < (writes ? HISTORY_LENGTH : 1); i++) {
        union cell cell = *history_at(&record->shadow, i, address - record->shadow.base);
        const struct work *work = cell.actor ? order_unseen(time_of(cell).actor) : NULL;
        if (!work || cell.strong || work->release_count ||
            !(cell.bytes >> address % CHECK_WORD & 1))
            continue;
        struct finding finding = {FINDING_RACE_STREAM, .kernel = work_name(work),
                                  .at.host_code = code, .record = record};
        (void)snprintf(finding.at.message, sizeof finding.at.message,
                       "%s this memory without having waited for a stream's %s", deed,
                       i ? "read" : "write");
        race_describe(work, cell, i == 0, &finding.other);
        if (report_is_new(finding.kind, code, work->queued_by))
            report_finding(&finding);
        return true;
    }
    return false;
}

bool host_faulted(void *address, const void *instruction, bool writes, bool in_kernel)
{
    uintptr_t at = (uintptr_t)address;
    struct record *record = emu_heap_covers(address) ? record_near(at) : NULL;
    if (!record || !record->allocation || at / CHECK_PAGE < record->shadow.base / CHECK_PAGE ||
        at / CHECK_PAGE > (record->shadow.base + record->shadow.size - 1) / CHECK_PAGE)
        return false;
    if (emu_host_work_count && !in_kernel) { /* It names its operands afterwards. */
        record->hidden = true;
        pages_reveal(record);
        return true;
    }
    if (in_kernel || is_in_call || is_our_thread() || emu_library_call_running()) {
        /* No hook has seen this access, so nothing is known of what it leaves behind. */
        record->all_written |= writes;
        record->hidden = true;
        pages_reveal(record);
        return true;
    }
    emu_lock();
    const struct callers *code = report_instruction(instruction);
    if (record->kind == EMU_MEMORY_DEVICE) {
        struct finding finding = {FINDING_DEVICE_POINTER_ON_HOST, .at.host_code = code,
                                  .record = record};
        (void)snprintf(finding.at.message, sizeof finding.at.message,
                       "the host %s device memory at %p", writes ? "writes" : "reads", address);
        if (report_is_new(finding.kind, code, NULL))
            report_finding(&finding);
        record->all_written = true;
        pages_reveal(record);
    } else if (at - record->shadow.base < record->shadow.size &&
               check_against_streams(record, at, code, writes,
                                     writes ? "the host writes" : "the host reads")) {
        pages_unguard(record);
    } else {
        pages_admit(record, at, writes);
    }
    emu_unlock();
    return true;
}

static bool check_earlier_write(const struct record *record, uintptr_t address)
{
    return check_against_streams(record, address, report_caller(), true,
                                 "before this call, the host has written");
}

/* A system call that races gets EFAULT from a protected page, and leaves no other trace. */
static bool check_system_call(const struct record *record)
{
    const struct work *work = pages_protector(record);
    if (!work)
        return false;
    struct finding finding = {
        FINDING_RACE_STREAM, .record = record,
        .at = {"before this call, a system call has failed with EFAULT, probably on pinned or "
               "managed memory that a stream was still using",
               .host_code = report_caller()},
        .other = {"the host had not waited for this work", .host_code = work->queued_by}};
    if (report_is_new(finding.kind, finding.at.host_code, work->queued_by))
        report_finding(&finding);
    return true;
}

static void check_since_last_call(void)
{
    bool has_bad_address = errno == EFAULT;
    for (struct record *record = record_first(); record; record = LIST_NEXT(record, link)) {
        has_bad_address = has_bad_address && !check_system_call(record);
        pages_find_writes(record, check_earlier_write);
    }
}

/* ---- Calls ---- */

/* A <<<...>>> launch that failed. Only the last error can tell the program. */
struct failed_launch {
    const struct callers *code;
    enum status status;
    bool is_unread;
    struct failed_launch *next;
};
static struct failed_launch *failures;

void host_launch_failed(enum status status)
{
    if (own_failure && own_failure->is_unread)
        return;
    if (!own_failure && (own_failure = check_allocate(1, sizeof *own_failure))) {
        own_failure->next = failures;
        failures = own_failure;
    }
    if (own_failure)
        *own_failure = (struct failed_launch){report_caller(), status, true, own_failure->next};
}

void host_call_began(const char *name)
{
    (void)name;
    checked_process = checked_process ? checked_process : getpid();
    calls += !is_in_call;
    is_in_call = true;
    if (snapshots_hold)
        check_since_last_call();
    snapshots_hold = false;
}

void host_call_ended(const char *name, enum status status)
{
    (void)status;
    if (own_failure &&
        (strcmp(name, "cudaGetLastError") == 0 || strcmp(name, "cudaPeekAtLastError") == 0))
        own_failure->is_unread = false;
    record_settle();
    if (CHECKS(DEVICE_POINTER_ON_HOST) || CHECKS(RACE_STREAM)) {
        order_drain();
        signals_claim();
        bool is_idle = order_is_idle() && calls == 1 && !emu_host_work_count;
        bool is_unseen = order_unseen(0);
        for (struct record *record = record_first(); record; record = LIST_NEXT(record, link))
            if (is_idle || (!is_unseen && record->kind != EMU_MEMORY_DEVICE))
                pages_hide(record, is_unseen);
        snapshots_hold = is_idle && is_unseen;
        errno = errno == EFAULT ? 0 : errno;
    }
    callers_call_ended();
    calls -= is_in_call;
    is_in_call = false;
}

bool host_is_in_call(void)
{
    return calls > 0;
}

/* This runs after the program's own destructors, which may free memory. */
__attribute__((destructor)) static void report_at_exit(void)
{
    if (checked_process != getpid() || emu_lock_is_held)
        return;
    emu_lock();
    if (snapshots_hold)
        check_since_last_call();
    for (const struct failed_launch *failure = failures; failure; failure = failure->next) {
        struct finding finding = {FINDING_UNCHECKED_ERROR, .at.host_code = failure->code};
        (void)snprintf(
            finding.at.message, sizeof finding.at.message,
            "a launch failed with error %d, and cudaGetLastError was not called after it",
            failure->status);
        if (failure->is_unread && report_is_new(finding.kind, failure->code, NULL))
            report_finding(&finding);
    }
    for (const struct record *record = record_first(); record; record = LIST_NEXT(record, link)) {
        const struct emu_allocation *allocation = record->allocation;
        /* Python's frameworks keep pools, and Python does not destroy all objects at its end. */
        if (allocation->internal || allocation->freed || allocation->graph_memory ||
            allocation->kind == EMU_MEMORY_REGISTERED || allocation->context->fault != ST_OK ||
            callers_framework(record->allocated_by) ||
            !report_is_new(FINDING_LEAK, record->allocated_by, NULL))
            continue;
        struct finding finding = {FINDING_LEAK, .at.host_code = record->allocated_by};
        (void)snprintf(finding.at.message, sizeof finding.at.message,
                       "%zu bytes allocated here were never freed", allocation->size);
        report_finding(&finding);
    }
    emu_unlock();
}
