/* The signal mask of a thread that runs kernels. A fault whose signal is blocked ends the process,
 * whatever the handler, and a thread of the program may block every signal at any time. */
#ifndef HOSTWARP_EMU_EXEC_MASK_H
#define HOSTWARP_EMU_EXEC_MASK_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Unblocks the signals of faults on this thread. Returns whether one was blocked, in which case
 * `before` gets the mask to restore. It usually makes no system call. `now` is from emu_now. */
bool mask_admit_faults(uint64_t now, sigset_t *before);
/* Notes that this thread's mask may have changed. A signal handler may call it. */
void mask_forget(void);

#endif
