/* Tells emu/exec/mask.c when the program changes a thread's signal mask. */
#include "emu/exec/mask.h"
#include "runtime/entry/next.h"

DEFINE_NEXT(pthread_sigmask)
DEFINE_NEXT(sigprocmask)

WRAPPER int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
    mask_forget();
    return next_pthread_sigmask()(how, newmask, oldmask);
}

WRAPPER int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
    mask_forget();
    return next_sigprocmask()(how, set, oset);
}
