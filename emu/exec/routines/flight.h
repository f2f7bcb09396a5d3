/* Asynchronous work that a schedule seed keeps in flight for as long as the program allows. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_FLIGHT_H
#define HOSTWARP_EMU_EXEC_ROUTINES_FLIGHT_H

#include "emu/exec/routines/bulk.h"
#include "jit/routines/groups.h"
#include "jit/routines/warpgroup.h"

struct flight {
    struct jit_warp *warp;
    enum group_kind kind;
    uint32_t commits; /* of its kind, by its warp, since it started */
    /* Ends the work. It runs on a warp's stack, where a bad address is caught. */
    void (*land)(const struct flight *flight);
    union {
        struct bulk_copy bulk;
        struct {
            uint32_t lanes;
            struct jit_lanes in[4]; /* as for hw_copy_and_fill */
        } copies;
        struct {
            union warpgroup_mode mode;
            uint64_t a_descriptor, b_descriptor;
            uint64_t digest; /* of its factors in shared memory, when it started */
        } product;
    };
};

/* A flight for the caller to fill in, or NULL if the work is to end at once. */
struct flight *flight_start(struct jit_warp *warp, enum group_kind kind,
                            void (*land)(const struct flight *flight));
/* The lanes have waited in vain for these mbarriers, so the copies that signal them are due. */
void flights_await(struct jit_warp *warp, uint32_t lanes, const struct jit_lanes *mbarriers);
/* A card completes the copies of a thread that exits without waiting for them. */
void flights_end_with(struct jit_warp *warp);

#endif
