/* The mode of hw_commit_group and hw_wait_group, which only code with jit_delays_work calls.
 *
 * The input of a wait is how many of the latest groups it spares. Its result says whether a `wgmma`
 * has had its factors changed while it was in flight. */
#ifndef HOSTWARP_JIT_ROUTINES_GROUPS_H
#define HOSTWARP_JIT_ROUTINES_GROUPS_H

enum group_kind {
    GROUP_COPIES,   /* `cp.async` */
    GROUP_STORES,   /* bulk and tensor copies to global memory */
    GROUP_PRODUCTS, /* `wgmma` */
    GROUP_NONE,     /* bulk and tensor copies that signal an mbarrier instead */
};

#endif
