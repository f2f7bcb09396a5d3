#include "emu/device/machine.h"

#include "base/debug.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static bool read_text(const char *folder, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* The file's first number, or 0 if it has none or says "no limit". `second` gets the next one. */
static uint64_t read_limit(const char *folder, const char *name, uint64_t *second)
{
    char text[64];
    if (!read_text(folder, name, text, sizeof text))
        return 0;
    char *rest = NULL;
    long long value = strtoll(text, &rest, 10);
    if (second)
        *second = strtoull(rest, NULL, 10);
    return value > 0 ? (uint64_t)value : 0;
}

struct survey {
    struct emu_machine machine;
    uint64_t installed; /* the machine's own memory */
    emu_limit_visitor *visit;
};

static void obey_memory(struct survey *survey, const char *folder, const char *name, uint64_t bytes)
{
    char path[PATH_MAX];
    survey->machine.memory = MIN(survey->machine.memory, bytes);
    if (survey->visit && snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path)
        survey->visit(path, bytes);
}

static void obey_group(struct survey *survey, const char *folder, bool unified)
{
    struct emu_machine *machine = &survey->machine;
    const char *name = unified ? "memory.max" : "memory.limit_in_bytes";
    uint64_t memory = read_limit(folder, name, NULL);
    if (memory && memory < survey->installed)
        obey_memory(survey, folder, name, memory);
    uint64_t period = 0;
    uint64_t quota = read_limit(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", &period);
    if (quota && !unified)
        period = read_limit(folder, "cpu.cfs_period_us", NULL);
    if (quota && period && (quota + period - 1) / period < machine->cpus)
        machine->cpus = (unsigned)((quota + period - 1) / period);
}

/* A line is "id:controllers:path". The limits of every group above ours hold too. */
static void obey_hierarchy(struct survey *survey, const char *root, char *line)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line || (*controllers && !strstr(controllers, "memory") && !strstr(controllers, "cpu")))
        return;
    char folder[PATH_MAX];
    int length = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, line);
    if (length >= (int)sizeof folder)
        return;
    char *mount_end = folder + length - strlen(line);
    for (char *end = folder + length; end && end >= mount_end; end = strrchr(folder, '/')) {
        *end = '\0';
        obey_group(survey, folder, !*controllers);
    }
}

/* Ranks that their launcher has not bound to cores share the machine's. */
static unsigned local_ranks(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                            "LOCAL_WORLD_SIZE"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *text = getenv(variables[i]);
        long count = text ? strtol(text, NULL, 10) : 0;
        if (count > 0 && count <= INT_MAX)
            return (unsigned)count;
    }
    return 1;
}

uint64_t emu_machine_address_space(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

static struct emu_machine survey_limits(const char *root, emu_limit_visitor *visit)
{
    struct sysinfo system = {0};
    sysinfo(&system);
    uint64_t installed = (uint64_t)system.totalram * system.mem_unit;
    struct survey survey = {{(unsigned)get_nprocs(), installed}, installed, visit};
    obey_memory(&survey, root, "proc/meminfo", installed);

    char groups[4096];
    if (read_text(root, "proc/self/cgroup", groups, sizeof groups))
        for (char *rest = groups; rest;)
            obey_hierarchy(&survey, root, strsep(&rest, "\n"));
    return survey.machine;
}

void emu_machine_visit_limits(const char *root, emu_limit_visitor *visit)
{
    survey_limits(root, visit);
}

struct emu_machine emu_machine_measure(const char *root)
{
    struct emu_machine machine = survey_limits(root, NULL);

    /* The ranks have the machine and its quota in common, but each has its own affinity. */
    unsigned ranks = local_ranks();
    machine.cpus = (machine.cpus + ranks - 1) / ranks;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        machine.cpus = MIN(machine.cpus, (unsigned)CPU_COUNT(&allowed));
    return machine;
}

bool emu_machine_start_thread(void *(*run)(void *), void *argument, const char *name)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked, callers;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}
