/* For the order to follow from the seed alone, the device stands still while the host runs. When
 * the host waits or asks, jobs are drawn at random and run one at a time, a batch of blocks each.
 *
 * A host may also wait in a way that we cannot see, as by polling mapped memory. So when it has
 * left work lying for some time, a thread of ours takes the turns. That time shrinks for as long
 * as this keeps happening. */
#include "emu/stream/turns.h"

#include "emu/device/debugging.h"
#include "emu/device/machine.h"

/* In nanoseconds. */
enum { LONGEST_PATIENCE = 1000000000, SHORTEST_PATIENCE = 200000, NAP = 10000000 };

static TAILQ_HEAD(, emu_job) offers = TAILQ_HEAD_INITIALIZER(offers);
static uint32_t offer_count;
static uint64_t turn_count;
static bool in_turn, has_stand_in;
static unsigned delays[EMU_DELAY_COUNT];
static uint64_t delays_ended[EMU_DELAY_COUNT];
static uint64_t host_seen_at, call_began_at, patience = LONGEST_PATIENCE;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER, offered = PTHREAD_COND_INITIALIZER;

/* A host function may be waiting for another stream, so it holds the others up only for a while. */
static bool may_take_turn(void)
{
    return offer_count && !in_turn &&
           (!delays[EMU_DELAY_HOST_CALL] || emu_now() - call_began_at > patience);
}

static void take_turn(void)
{
    struct emu_job *job = TAILQ_FIRST(&offers);
    /* A lone job uses up no random number, since the number of its turns may depend on a clock. */
    if (offer_count > 1)
        for (uint64_t n = emu_mix(emu_debugging.seed, turn_count++) % offer_count; n > 0; n--)
            job = TAILQ_NEXT(job, link);
    in_turn = true;
    job->make_way = true;
    if (emu_job_work(job, emu_now()) == EMU_GRID_FINISHED) {
        TAILQ_REMOVE(&offers, job, link);
        offer_count--;
        job->finish(job);
    }
    in_turn = false;
    pthread_cond_broadcast(&changed);
}

static void take_turns_for_host(void)
{
    uint64_t seen_at = host_seen_at;
    patience = patience / 4 > SHORTEST_PATIENCE ? patience / 4 : SHORTEST_PATIENCE;
    while (offer_count && seen_at == host_seen_at) {
        if (may_take_turn())
            take_turn();
        else
            emu_lock_wait_until(&changed, emu_now() + NAP);
    }
}

static void *stand_in_for_host(void *unused)
{
    emu_lock();
    for (uint64_t now; (now = emu_now()) < host_seen_at + EMU_THREAD_IDLE_TIME || offer_count;) {
        if (!offer_count)
            emu_lock_wait_until(&offered, host_seen_at + EMU_THREAD_IDLE_TIME);
        else if (in_turn || delays[EMU_DELAY_COMPILER])
            emu_lock_wait_until(&offered, now + NAP);
        else if (now < host_seen_at + patience)
            emu_lock_wait_until(&offered, host_seen_at + patience);
        else
            take_turns_for_host();
    }
    has_stand_in = false;
    emu_unlock();
    return unused;
}

void emu_turns_offer(struct emu_job *job)
{
    if (!has_stand_in)
        has_stand_in = emu_machine_start_thread(stand_in_for_host, NULL, "hostwarp");
    if (!in_turn)
        host_seen_at = emu_now();
    TAILQ_INSERT_TAIL(&offers, job, link);
    if (offer_count++ == 0)
        pthread_cond_signal(&offered);
    pthread_cond_broadcast(&changed);
}

void emu_turns_urge(void)
{
    if (may_take_turn())
        take_turn();
    host_seen_at = emu_now();
}

void emu_turns_await(struct emu_signal *signal)
{
    while (!signal->raised) {
        if (may_take_turn()) {
            take_turn();
            patience = delays[EMU_DELAY_HOST_CALL] ? patience : LONGEST_PATIENCE;
        } else {
            emu_lock_wait_until(&changed, emu_now() + NAP);
        }
        host_seen_at = emu_now();
    }
}

void emu_turns_delay(enum emu_delay delay)
{
    delays[delay]++;
    if (emu_debugging.random_schedule && delay == EMU_DELAY_HOST_CALL)
        call_began_at = emu_now();
}

void emu_turns_resume(enum emu_delay delay)
{
    delays[delay]--;
    delays_ended[delay]++;
    if (!emu_debugging.random_schedule)
        return;
    if (delay == EMU_DELAY_COMPILER && !in_turn)
        host_seen_at = emu_now();
    pthread_cond_broadcast(&changed);
}

bool emu_turns_delayed_since(enum emu_delay delay, uint64_t *mark)
{
    bool delayed = delays[delay] || delays_ended[delay] != *mark;
    *mark = delays_ended[delay];
    return delayed;
}
