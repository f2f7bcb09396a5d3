/* The addresses of one access, in the forms that make it cheap. */
#ifndef HOSTWARP_JIT_LOWER_MEMORY_ADDRESS_H
#define HOSTWARP_JIT_LOWER_MEMORY_ADDRESS_H

#include "jit/lower/emitter.h"
#include "jit/ssa/instrument.h"

struct address {
    enum ptx_space space;
    const struct ssa_value *value; /* NULL if a lowering has computed it, */
    struct val computed;           /* as this */
    struct val is_level;           /* if set, a scalar: whether the active lanes store one value */
    const struct range_test *test; /* of its valid range, or NULL */
};

/* Lane i of run r is at `starts[r] + i * stride`, if `holds` does or is not set. */
struct runs {
    struct val starts[SSA_MAX_RUNS];
    unsigned length, count;
    int64_t stride;
    struct val holds;
    bool is_guess;
};

/* Each lane is at `base + index * scale` with an s32 index, or if scale is 0, at base plus a u64.
 */
struct scattered {
    struct val base, index;
    int64_t scale;
};

/* `x` may be one of the sources of the instruction in hand, whose shape is then known. */
struct address address_of(struct emitter *e, enum ptx_space space, struct val x);
struct val address_generic(struct emitter *e, struct address address);
/* Faults unless it is a multiple of `bytes`, and calls the hooks. Returns the lanes that go on. */
struct val address_check(struct emitter *e, struct address address, enum jit_access_kind kind,
                         unsigned bytes);
/* Returns false unless the lanes are evenly spaced, or may well be. */
bool address_runs(struct emitter *e, struct address address, struct runs *runs);
/* For an address without a shape: sets `runs` to a guess that the lanes lie side by side, unless
 * that is unlikely. */
bool address_may_be_dense(struct emitter *e, struct address address, unsigned bytes,
                          struct runs *runs);
struct scattered address_scattered(struct emitter *e, struct address address);

/* ---- valid_range.c ---- */

struct range_test {
    struct address address;
    struct runs runs; /* none if each lane is tested */
    unsigned bytes;
    uint32_t index, below, above; /* see struct jit_runs */
};

/* Gives the access a test, unless it can have none. `runs` and `group` may be NULL. */
void range_prepare(struct emitter *e, struct address *address, const struct runs *runs,
                   enum jit_access_kind kind, unsigned bytes, const struct ssa_group *group);
/* A scalar that says whether the access may pass by the hook. */
struct val range_passes(struct emitter *e, const struct range_test *test);
/* Calls hw_hook_runs. */
struct val emit_runs_hook(struct emitter *e, struct address address, struct val access);

/* batch.c: the lanes that go on with a load of the batch in hand, or no value for all of them. */
struct val batch_lanes(struct emitter *e, struct address address, unsigned bytes);

/* count.c */
void emit_count_access(struct emitter *e, struct address address, enum jit_access_kind kind,
                       unsigned bytes);

/* prefetch.c */
void emit_prefetch(struct emitter *e, struct address address, const struct runs *runs, bool writes);

#endif
