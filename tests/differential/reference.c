/* CUDA's threads in plain C, one at a time. It shares no code with hostwarp. */
#include "prelude.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { MAX_THREADS = 256, LANES = 32, STACK_BYTES = 32 << 10 };

static struct thread {
    enum { RUNNABLE, AT_BARRIER, AT_MEETING, EXITED } state;
    uint32_t members, brought, seen[LANES];
    ucontext_t context;
    char stack[STACK_BYTES];
} threads[MAX_THREADS], *current;

static struct {
    const struct trial *trial;
    uint32_t *out;
    const uint32_t *in;
    const uint8_t *edges;
    uint32_t a, b, near;
} launch;

static ucontext_t scheduler;
static int votes_so_far, tally; /* at this barrier, and at the last one */
struct shape threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads(void)
{
    current->state = AT_BARRIER;
    swapcontext(&current->context, &scheduler);
}

int __syncthreads_count(int vote)
{
    votes_so_far += vote != 0;
    __syncthreads();
    return tally;
}

static const uint32_t *meet(uint32_t members, uint32_t value)
{
    current->state = AT_MEETING;
    current->members = members;
    current->brought = value;
    swapcontext(&current->context, &scheduler);
    return current->seen;
}

uint32_t __ballot_sync(uint32_t members, int vote)
{
    const uint32_t *votes = meet(members, vote != 0);
    uint32_t ballot = 0;
    for (unsigned lane = 0; lane < LANES; lane++)
        ballot |= votes[lane] << lane;
    return ballot & members;
}

uint32_t __shfl_sync(uint32_t members, uint32_t value, uint32_t lane)
{
    return meet(members, value)[lane];
}

void atomicAdd(uint32_t *counter, uint32_t value)
{
    *counter += value;
}

union word {
    uint32_t bits;
    float value;
};

static uint32_t bits_of(float value)
{
    return isnan(value) ? 0x7fffffff : (union word){.value = value}.bits;
}

uint32_t float_add(uint32_t x, uint32_t y)
{
    return bits_of((union word){x}.value + (union word){y}.value);
}

uint32_t float_mul(uint32_t x, uint32_t y)
{
    return bits_of((union word){x}.value * (union word){y}.value);
}

uint32_t float_fma(uint32_t x, uint32_t y, uint32_t z)
{
    return bits_of(fmaf((union word){x}.value, (union word){y}.value, (union word){z}.value));
}

uint32_t floor_of_fraction(uint32_t x)
{
    double fraction = fmin(fmax((union word){x}.value, 0), 1);
    return bits_of((float)(floor(fraction * 252) + 12582913));
}

static void run_thread(void)
{
    launch.trial->kernel(launch.out, launch.in, launch.edges, launch.a, launch.b, launch.near);
    current->state = EXITED;
}

static bool end_meeting(struct thread *warp, uint32_t members)
{
    for (unsigned lane = 0; lane < LANES; lane++)
        if (members >> lane & 1 &&
            (warp[lane].state != AT_MEETING || warp[lane].members != members))
            return false;
    for (unsigned lane = 0; lane < LANES; lane++) {
        if (!(members >> lane & 1))
            continue;
        warp[lane].state = RUNNABLE;
        for (unsigned other = 0; other < LANES; other++)
            warp[lane].seen[other] = members >> other & 1 ? warp[other].brought : 0;
    }
    return true;
}

/* Once no thread can run. Returns false if all have exited. */
static bool wake_threads(uint32_t count)
{
    bool woken = false;
    bool meeting = false;
    for (uint32_t i = 0; i < count; i++) {
        if (threads[i].state == AT_MEETING) {
            meeting = true;
            woken |= end_meeting(&threads[i - i % LANES], threads[i].members);
        }
    }
    if (meeting && !woken) {
        fprintf(stderr, "%s would hang\n", launch.trial->name);
        abort();
    }
    if (meeting)
        return true;
    for (uint32_t i = 0; i < count; i++) {
        if (threads[i].state == AT_BARRIER) {
            threads[i].state = RUNNABLE;
            woken = true;
        }
    }
    tally = votes_so_far;
    votes_so_far = 0;
    return woken;
}

static void prepare_thread(struct thread *thread)
{
    thread->state = RUNNABLE;
    getcontext(&thread->context);
    thread->context.uc_stack = (stack_t){.ss_sp = thread->stack, .ss_size = STACK_BYTES};
    thread->context.uc_link = &scheduler;
    makecontext(&thread->context, run_thread, 0);
}

static void run_block(void)
{
    uint32_t count = blockDim.x * blockDim.y * blockDim.z;
    for (uint32_t i = 0; i < count; i++)
        prepare_thread(&threads[i]);
    do {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t row = i / blockDim.x;
            threadIdx = (struct shape){i % blockDim.x, row % blockDim.y, row / blockDim.y};
            current = &threads[i];
            if (current->state == RUNNABLE)
                swapcontext(&scheduler, &current->context);
        }
    } while (wake_threads(count));
}

void reference_launch(const struct trial *trial, uint32_t blocks, PARAMETERS)
{
    launch = (__typeof__(launch)){trial, out, in, edges, a, b, near};
    blockDim = trial->block;
    gridDim = (struct shape){blocks, 1, 1};
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        run_block();
}
