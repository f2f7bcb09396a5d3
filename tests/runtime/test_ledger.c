/* How processes divide the machine's memory. No test here touches what it is granted. */
#include "emu/device/machine.h"
#include "emu/share/ledger.h"
#include "tests/runtime/client.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Devices may use 15/16 of a limit. */
enum { MIB = 1 << 20, LIMIT = 256 * MIB, USABLE = 240 * MIB };

static void write_text(const char *path, const char *text)
{
    unit_write_file(path, text, strlen(text));
}

/* A cgroup of 256 MiB, whose groups have no limit of their own. */
static void make_cgroups(void)
{
    static const char *const folders[] = {"proc",   "proc/self",     "sys",
                                          "sys/fs", "sys/fs/cgroup", "sys/fs/cgroup/jobs"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        ck_assert_int_eq(mkdir(folders[i], 0700), 0);
    write_text("sys/fs/cgroup/jobs/memory.max", "268435456\n");
    write_text("proc/self/cgroup", "0::/jobs/one\n");
    ck_assert_ptr_nonnull(freopen("messages", "w", stderr));
}

static void start_in_cgroup(void)
{
    OK(cudaFree(NULL));
    emu_ledger_configure(".", LIMIT);
}

static size_t free_memory(void)
{
    size_t available = 0;
    OK(cudaMemGetInfo(&available, NULL));
    return available;
}

/* Another process, which asks for memory once `gate` is closed and then keeps it. */
struct rival {
    pid_t process;
    int answer;
};

static struct rival start_rival(void (*start)(void), size_t size, const int gate[2])
{
    int answer[2];
    ck_assert_int_eq(pipe(answer), 0);
    pid_t process = fork();
    if (process) {
        close(answer[1]);
        return (struct rival){process, answer[0]};
    }
    start();
    close(gate[1]);
    void *memory = NULL;
    cudaError_t error = read(gate[0], &error, 1) ? cudaErrorUnknown : cudaMalloc(&memory, size);
    /* A child of its own answers, and must not keep the share alive. Check ends both. */
    if (fork() != 0 || write(answer[1], &error, sizeof error) == sizeof error)
        pause();
    _exit(1);
}

static cudaError_t answer_of(struct rival rival)
{
    cudaError_t error = cudaErrorUnknown;
    ck_assert_int_eq(read(rival.answer, &error, sizeof error), sizeof error);
    return error;
}

static struct rival start_holder(void (*start)(void), size_t size)
{
    int gate[2];
    ck_assert_int_eq(pipe(gate), 0);
    struct rival rival = start_rival(start, size, gate);
    close(gate[1]);
    OK(answer_of(rival));
    return rival;
}

static void end_rival(struct rival rival)
{
    kill(rival.process, SIGKILL);
    ck_assert_int_eq(waitpid(rival.process, NULL, 0), rival.process);
}

UNIT_TEST(what_others_hold_is_not_free_until_they_are_killed)
{
    make_cgroups();
    struct rival first = start_holder(start_in_cgroup, (size_t)100 * MIB);
    write_text("proc/self/cgroup", "0::/jobs/two\n");
    struct rival second = start_holder(start_in_cgroup, (size_t)40 * MIB);
    start_in_cgroup();
    void *memory = NULL;
    EXPECT(free_memory(), USABLE - 140 * MIB);
    EXPECT(cudaMalloc(&memory, free_memory() + 1), cudaErrorMemoryAllocation);
    EXPECT(cudaMallocHost(&memory, free_memory() + 1), cudaErrorMemoryAllocation);
    OK(cudaMalloc(&memory, free_memory()));
    EXPECT(cudaMalloc(&(void *){NULL}, 1), cudaErrorMemoryAllocation);
    end_rival(first);
    EXPECT(free_memory(), 100 * MIB);
    OK(cudaFree(memory));
    end_rival(second);
    OK(cudaMalloc(&memory, USABLE));

    fflush(stderr);
    char *messages = unit_read_file("messages", &(size_t){0});
    ASSERT_CONTAINS(messages, "other processes under hostwarp hold");
    free(messages);
}

static void start_and_use_all(void)
{
    start_in_cgroup();
    void *memory = NULL;
    OK(cudaMalloc(&memory, USABLE));
    OK(cudaFree(memory));
}

UNIT_TEST(freed_memory_goes_back_to_the_others)
{
    make_cgroups();
    start_holder(start_and_use_all, (size_t)10 * MIB);
    start_in_cgroup();
    EXPECT(free_memory(), USABLE - 10 * MIB);
}

UNIT_TEST(a_small_program_runs_beside_one_that_has_taken_everything)
{
    make_cgroups();
    start_holder(start_in_cgroup, USABLE);
    start_in_cgroup();
    void *memory = NULL;
    OK(cudaMalloc(&memory, 1000));
    EXPECT(cudaMalloc(&memory, MIB), cudaErrorMemoryAllocation);
}

UNIT_LOOP(of_processes_that_ask_at_once_exactly_one_is_granted, 5)
{
    make_cgroups();
    int gate[2];
    ck_assert_int_eq(pipe(gate), 0);
    struct rival rivals[4];
    for (size_t i = 0; i < COUNT_OF(rivals); i++)
        rivals[i] = start_rival(start_in_cgroup, (size_t)200 * MIB, gate);
    close(gate[1]);
    unsigned granted = 0;
    for (size_t i = 0; i < COUNT_OF(rivals); i++)
        granted += answer_of(rivals[i]) == cudaSuccess;
    EXPECT(granted, 1);
}

static void start_on_machine(void)
{
    OK(cudaFree(NULL));
}

/* Other tests may hold memory meanwhile, and a share is rounded down. */
UNIT_TEST(the_real_machine_is_divided_too)
{
    uint64_t memory = emu_machine_measure("").memory, held = memory / 64;
    unsetenv("HOSTWARP_MEMORY_MB");
    start_holder(start_on_machine, held);
    start_on_machine();
    ck_assert_uint_lt(emu_ledger_room(), emu_machine_for_devices(memory) - held / 2);
}
