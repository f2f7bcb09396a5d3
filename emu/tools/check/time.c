/* Lets a cell's 16 bits of time last however long a cluster runs.
 *
 * Whenever those bits wrap, the cluster's warps get fresh actor numbers for their cells. A table
 * gives, for each such number, the warp's first one and the upper bits of the time. The detector's
 * quick tests know only the current numbers, and leave older cells to its exact ones. */
#include "emu/tools/check/check.h"

struct renewal {
    uint32_t actor; /* 0 if the number is no renewal */
    uint32_t era;
};

static const size_t table_bytes = CHECK_ACTORS * sizeof(struct renewal);
static struct renewal *_Atomic renewals;

static struct renewal *table(void)
{
    struct renewal *none = NULL;
    struct renewal *made = renewals ? NULL : check_reserve(table_bytes);
    if (made && !atomic_compare_exchange_strong(&renewals, &none, made))
        check_unreserve(made, table_bytes);
    return renewals;
}

void time_renew(struct cluster_watch *watch)
{
    if (!watch->work)
        return;
    uint32_t first = table() ? order_take_actors(watch->actor_count) : 0;
    if (!first) {
        order_give_up(watch->work);
        watch->launch = 0;
        watch->work = NULL;
        return;
    }
    for (uint32_t i = 0; i < watch->actor_count; i++)
        renewals[first + i] =
            (struct renewal){watch->first_actor + i, (uint32_t)(watch->time / CHECK_ERA)};
    atomic_thread_fence(memory_order_release);
    watch->renewed_by = first - watch->first_actor;
}

struct moment time_of(union cell cell)
{
    const struct renewal *all = renewals;
    struct renewal renewal = all ? all[cell.actor] : (struct renewal){0};
    return (struct moment){renewal.actor ? renewal.actor : cell.actor,
                           (uint64_t)renewal.era * CHECK_ERA + cell.time};
}

void time_forget(void)
{
    check_clear(renewals, table_bytes);
}
