/* What `hostwarp profile` and `hostwarp trace` agree on with the processes that they watch.
 *
 * A process writes records to segments: mapped files in the folder that HOSTWARP_RECORDS names. So
 * they need no flush, and outlive a crash. A segment is called WRITER-PID-ORDER, and sorting the
 * names brings each writer's segments together, the lasting ones first. A record of kind 0 ends a
 * segment. Ids mean something only within one writer. Times are CLOCK_MONOTONIC's nanoseconds. */
#ifndef HOSTWARP_EMU_TOOLS_PROFILE_RECORD_H
#define HOSTWARP_EMU_TOOLS_PROFILE_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum counter {
#define COUNTER(id, name, is_cost) COUNT_##id,
#include "emu/tools/profile/counters.def"
#undef COUNTER
    COUNTERS,
    FIRST_OF_MIX = COUNT_MIX_INTEGER
};

struct counts {
    uint64_t of[COUNTERS];
};

static inline void counts_add(struct counts *sum, const struct counts *more)
{
    for (unsigned i = 0; i < COUNTERS; i++)
        sum->of[i] += more->of[i];
}

/* The comments name the texts that follow each kind's structure, each ended by a zero. */
enum record_kind {
    RECORD_REGISTERS = 1,              /* a kernel's symbol */
    RECORD_PTX,                        /* the PTX of a library that has no cubin for the card */
    RECORD_KERNEL,                     /* symbol, readable name */
    RECORD_LINE,                       /* source file and "", or "" and a PTX instruction */
    LAST_LASTING_RECORD = RECORD_LINE, /* up to here, they stay mapped and may still change */
    RECORD_LAUNCH,
    RECORD_SPAN,    /* name, and a call's result or an NVTX domain */
    RECORD_SEEN,    /* trace: the readable name of a kernel that was launched; no structure */
    RECORD_TRACED,  /* trace: the kernel's readable name */
    RECORD_STEP,    /* trace: source file, PTX instruction, the names of the registers it sets */
    RECORD_CUT_OFF, /* trace: the limit was reached; no structure */
};

enum { RECORD_MOST_TEXTS = 3, RECORD_ALIGNMENT = 8 };

struct record_head {
    uint32_t kind;
    uint32_t size, body_size; /* of the whole record, and of the structure after this head */
    uint32_t text_count;
};

/* Of RECORD_REGISTERS and RECORD_PTX. */
struct library_record {
    uint64_t library;
    uint32_t registers;
};

struct kernel_record {
    uint64_t library;
    uint32_t id; /* from 0 up */
    uint32_t static_shared, local_bytes, max_threads;
    uint32_t capability; /* of the card */
    bool is_left_out;    /* by --own; its launches have no counts */
    uint64_t begun;      /* launches so far. One that ends has a record of its own. */
};

/* A line's most wasteful request of one kind. */
enum sample_kind {
    SAMPLE_GLOBAL_LOAD,
    SAMPLE_GLOBAL_STORE,
    SAMPLE_SHARED_LOAD,
    SAMPLE_SHARED_STORE,
    SAMPLE_KINDS
};

/* How the addresses of neighbouring lanes lie. */
enum spacing {
    SPACING_SCATTERED,
    SPACING_EVEN, /* `distance` apart */
    SPACING_ROWS, /* side by side or alike, in groups that start `distance` apart */
};

struct sample {
    uint32_t excess; /* sectors or wavefronts beyond the ideal; 0 if there is no sample */
    uint32_t bytes, spacing;
    uint32_t offset; /* of the lowest address in its sector */
    uint64_t distance;
};

/* A total order, so that the sample that is kept does not depend on the schedule. */
static inline void sample_keep_worse(struct sample *kept, const struct sample *other)
{
    uint64_t a[] = {kept->excess, kept->spacing, kept->distance, kept->bytes, kept->offset};
    uint64_t b[] = {other->excess, other->spacing, other->distance, other->bytes, other->offset};
    size_t i = 0;
    while (i + 1 < sizeof a / sizeof *a && a[i] == b[i])
        i++;
    if (b[i] > a[i])
        *kept = *other;
}

struct line_record {
    uint32_t kernel, line;
    struct counts counts; /* of all launches that have ended */
    struct sample samples[SAMPLE_KINDS];
};

static inline void line_record_add(struct line_record *sum, const struct line_record *more)
{
    counts_add(&sum->counts, &more->counts);
    for (unsigned i = 0; i < SAMPLE_KINDS; i++)
        sample_keep_worse(&sum->samples[i], &more->samples[i]);
}

/* Where work ran. The branches of a graph count as the stream that it was launched in. */
struct place_record {
    uint64_t stream; /* 0 for a launch from device code */
    uint32_t device;
    bool is_branch;
};

struct launch_record {
    uint64_t begin, end;
    struct place_record place;
    uint64_t allocated; /* bytes of CUDA's memory that the process had */
    uint32_t kernel;
    uint32_t grid[3], block[3], dynamic_shared;
    bool failed;
    bool waits; /* it has a loop that may wait for other threads, so counts may vary */
    struct counts counts;
};

enum span_kind {
    SPAN_CALL,
    SPAN_COPY,
    SPAN_FILL,
    SPAN_HOST_FUNCTION,
    SPAN_LIBRARY_CALL,
    /* NVTX's, which have only a `begin`. `id` is the domain of a push or pop, or else the range. */
    SPAN_MARK,
    SPAN_PUSH,
    SPAN_POP,
    SPAN_START,
    SPAN_END,
};

struct span_record {
    uint64_t begin, end;
    uint64_t id, bytes;
    struct place_record place;
    uint32_t kind, thread;
};

struct traced_record {
    uint32_t grid[3], block[3];
    bool has_warp; /* whether the launch has the block and the warp that were asked for */
};

enum { STEP_MOST_VALUES = 8, STEP_LANES = 32 };

/* Only `value_count` of the values are written. */
struct step_record {
    uint32_t active, ran; /* the lanes that came to it, and those that its guard let through */
    uint32_t line;
    uint32_t value_count;
    bool jumps;
    struct step_value {
        uint64_t type; /* enum ptx_type */
        uint64_t lanes[STEP_LANES];
    } values[STEP_MOST_VALUES];
};

#endif
