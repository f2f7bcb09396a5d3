/* The inside of a launch tree, shared by launch_tree.c, which runs operations, and nested.c, which
 * adds them. */
#ifndef HOSTWARP_EMU_EXEC_NESTED_H
#define HOSTWARP_EMU_EXEC_NESTED_H

#include "emu/exec/launch_tree.h"

#include <pthread.h>

/* A stream or an event of device code. Either is just the operation that later work waits for. */
struct nested_slot {
    enum nested_handle_kind kind;
    struct nested_op *last; /* holds a reference */
};

struct nested_op {
    struct launch_tree *tree;
    struct nested_op *parent;
    uint32_t references; /* not being complete counts as one */

    /* Its own work: a launch, which gets its grid when it starts, or a transfer, or none. */
    struct nested_buffer *buffer;
    struct emu_grid *grid;
    struct nested_transfer transfer;

    uint32_t blockers;   /* what it waits for before it starts */
    uint32_t users;      /* threads that are in its grid */
    uint64_t unfinished; /* its own work, and the children that are due */
    bool is_ready, has_ended, is_complete;
    TAILQ_ENTRY(nested_op) ready_link;
    struct nested_op *follower;                   /* in its stream */
    struct nested_op *first_waiter, *next_waiter; /* through an event */
    struct nested_op *first_tail;
    uint64_t tail_count;

    /* What its threads have made. */
    struct nested_slot *slots;
    size_t slot_count, slot_capacity;
    LIST_HEAD(, nested_buffer) buffers;
    void *errors; /* a tsearch tree */
};

struct launch_tree {
    pthread_mutex_t lock; /* over all of its operations */
    TAILQ_HEAD(, nested_op) ready;
    struct nested_op first;
    bool has_finished;     /* and a caller has been told */
    uint64_t random_state; /* used under a schedule seed */
};

/* These need the launch tree's lock. */
void nested_unblock(struct nested_op *op);
void nested_release(struct nested_op *op);
/* Frees what the operation's threads have made, once they have all ended. */
void nested_clear(struct nested_op *op);

#endif
