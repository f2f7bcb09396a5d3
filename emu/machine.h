/* What this machine, and the cgroup that we run in, allow us. Nothing here needs the lock. */
#ifndef HOSTWARP_EMU_MACHINE_H
#define HOSTWARP_EMU_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

struct emu_machine {
    unsigned cpus;
    uint64_t memory;
};

/* `root` is put before the paths of /proc and /sys: it is "" except in tests. */
struct emu_machine emu_machine_measure(const char *root);
/* What `ulimit -v` allows, in bytes. */
uint64_t emu_machine_address_space(void);

/* A process lasts as long as any of its threads, and ours take no signal that could end it. So each
 * returns once it has been idle for this many nanoseconds, and is started again when needed. */
enum { EMU_THREAD_IDLE_TIME = 1000000000 };

/* Starts a detached thread that takes none of the program's signals. */
bool emu_machine_start_thread(void *(*run)(void *), void *argument, const char *name);

#endif
