/* Reading the mask takes a system call, which a run of short launches would feel. So a thread
 * trusts what it last saw until runtime/entry/sigmask.c reports a change. Changes that go past
 * that file, such as siglongjmp's, are caught by trusting it only for a short time. */
#include "emu/exec/mask.h"

enum { TRUSTED_NANOSECONDS = 100000 };

static _Thread_local uint64_t trusted_until __attribute__((tls_model("initial-exec")));

bool mask_admit_faults(uint64_t now, sigset_t *before)
{
    if (now < trusted_until)
        return false;
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &faults, before);
    bool was_blocked = sigismember(before, SIGSEGV) || sigismember(before, SIGBUS);
    trusted_until = was_blocked ? 0 : now + TRUSTED_NANOSECONDS;
    return was_blocked;
}

void mask_forget(void)
{
    trusted_until = 0;
}
