/* What this machine, and the cgroup that we run in, allow us. Nothing here needs the lock. */
#ifndef HOSTWARP_EMU_DEVICE_MACHINE_H
#define HOSTWARP_EMU_DEVICE_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

struct emu_machine {
    unsigned cpus;
    uint64_t memory;
};

/* `root` is put before the paths of /proc and /sys: it is "" except in tests. */
struct emu_machine emu_machine_measure(const char *root);
/* Calls `visit` for the machine's memory and for each lower limit of a cgroup, with the path of
 * the file that states it. */
typedef void emu_limit_visitor(const char *path, uint64_t bytes);
void emu_machine_visit_limits(const char *root, emu_limit_visitor *visit);
/* The part of a limit that devices may use. The rest is for the programs themselves, the compiler
 * and the kernels' stacks. */
static inline uint64_t emu_machine_for_devices(uint64_t bytes)
{
    return (bytes - bytes / 16) & -(uint64_t)(1 << 20);
}

/* What `ulimit -v` allows, in bytes. */
uint64_t emu_machine_address_space(void);

/* A process lasts as long as any of its threads, and ours take no signal that could end it. So each
 * returns once it has been idle for this many nanoseconds, and is started again when needed. */
enum { EMU_THREAD_IDLE_TIME = 1000000000 };

/* Starts a detached thread that takes none of the program's signals. */
bool emu_machine_start_thread(void *(*run)(void *), void *argument, const char *name);

#endif
