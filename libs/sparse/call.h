/* One call of any routine, from its entry point to its turn in the stream. */
#ifndef HOSTWARP_LIBS_SPARSE_CALL_H
#define HOSTWARP_LIBS_SPARSE_CALL_H

#include "libs/sparse/handle.h"
#include "libs/sparse/pattern.h"

#include <pthread.h>

/* ---- What one call leaves for the next ---- */

struct scalar {
    const void *source; /* NULL once `value` holds it */
    enum number_type type;
    double complex value;
};

enum stage { FRESH, SIZED, ANALYSED };
#define NO_PIVOT INT64_MAX

/* A triangle that is ready for solving, or a product of sparse matrices. All of it is ours. */
struct kept {
    struct pattern pattern;
    struct sparse matrix; /* the triangle without its diagonal */
    void *numbers;        /* the diagonal unless it is a unit one, or the product's values */
    int64_t source_count; /* of the entries of the matrix that the triangle is part of */
};

void kept_free(struct kept *kept);

/* All of the library's info objects and routines' descriptors are this. Queued work holds a
 * reference, since the program may destroy one at once. */
struct plan {
    atomic_uint references;
    /* The calling thread's: */
    enum stage stage;
    struct sparse analysed; /* the operand as it was then, with its operation applied */
    bool boosts;
    struct scalar tolerance, boost;
    int64_t term_count; /* of a product */
    /* The running work's, under the lock: */
    pthread_rwlock_t lock;
    struct kept kept;
    _Atomic int64_t pivot; /* the number of the first row or block whose pivot is missing or 0 */
};

/* Puts `kept` in place of what the plan had, if `succeeded`, or else frees it. Returns that. */
bool plan_keep(struct plan *plan, struct kept *kept, bool succeeded);
int plan_create(const char *name, struct plan **plan);
void plan_release(struct plan *plan);

#define PLAN_TYPE(create, destroy)                    \
    EXPORTED int cusparse##create(struct plan **plan) \
    {                                                 \
        return plan_create(__func__, plan);           \
    }                                                 \
    EXPORTED int cusparse##destroy(struct plan *plan) \
    {                                                 \
        plan_release(plan);                           \
        return SPARSE_SUCCESS;                        \
    }

/* ---- A call ---- */

/* Each routine uses the members that it needs. Operations are already applied to the operands. */
struct sparse_call {
    struct lib_op op;
    /* As `run` of struct lib_op, but on a copy of its own, whose scalars have been loaded. */
    bool (*run)(struct sparse_call *call);
    struct sparse a, b, c;
    struct dense x, y;
    struct scalar alpha, beta;
    enum number_type compute;
    struct plan *plan;
    void *arrays[5];
    int option;
    /* A result that lies where the pointer mode says. */
    void *result;
    bool result_on_host;
};

/* A scalar that lies where the pointer mode says. */
struct scalar sparse_scalar(const struct sparse_handle *handle, const void *source,
                            enum number_type type);

/* Queues the call, unless it has a result for the host. Both return a status. */
int sparse_submit(const struct sparse_handle *handle, const char *name, struct sparse_call *call);
/* Runs the call when the stream gets there, and waits for it. */
int sparse_wait_for(const struct sparse_handle *handle, const char *name, struct sparse_call *call);
/* For a running call. */
bool sparse_give_result(const struct sparse_call *call, enum number_type type,
                        double complex value);

static inline enum access sparse_result_access(const struct sparse_call *call)
{
    return call->beta.value == 0 ? WRITES : UPDATES;
}

/* alpha times a sum, plus beta times what was there unless beta is 0. */
void sparse_update(const struct sparse_call *call, enum number_type type, void *array,
                   int64_t place, double complex sum);

/* Our scratch memory is the host's. Programs take a size of 0, or the NULL that allocating it
 * gives, for a failure or for another request of the size, so each routine asks for this much. */
enum { TOKEN_BUFFER_SIZE = 128 };
/* Answers such a request after the arguments' verdict. */
int sparse_answer_size(const char *name, int status, size_t *size);

#endif
