/* What a backend descriptor holds: a list of settings, whatever its kind. A body does not change
 * once it is final, so descriptors, plans and queued work all share it by counting references. */
#ifndef HOSTWARP_LIBS_DNN_GRAPH_BODY_H
#define HOSTWARP_LIBS_DNN_GRAPH_BODY_H

#include "libs/dnn/status.h"

enum kind {
    KIND_ANY = -1,
#define KIND(kind, number) KIND_##kind = number,
#define ATTRIBUTE(...)
#include "libs/dnn/graph/attributes.def"
    KIND_COUNT = 51,
};

enum name {
#define KIND(...)
#define ATTRIBUTE(name, kind, number, ...) name = number,
#include "libs/dnn/graph/attributes.def"
};

/* The values are those of cudnnBackendAttributeType_t. Those without a remark are enums. */
enum value_type {
    TYPE_HANDLE = 0, /* a pointer */
    TYPE_DATA_TYPE = 1,
    TYPE_BOOLEAN = 2, /* a byte */
    TYPE_INT64 = 3,
    TYPE_FLOAT = 4,
    TYPE_REAL = 5, /* a double, for which a float may be given */
    TYPE_POINTER = 6,
    TYPE_CONVOLUTION_MODE = 7,
    TYPE_HEURISTIC_MODE = 8,
    TYPE_KNOB_TYPE = 9,
    TYPE_NAN_MODE = 10,
    TYPE_NUMERICAL_NOTE = 11,
    TYPE_POINTWISE_MODE = 14,
    TYPE_DESCRIPTOR = 15, /* a pointer */
    TYPE_SUMS_MODE = 16,
    TYPE_REDUCTION = 18,
    TYPE_BEHAVIOR_NOTE = 19,
    TYPE_REORDERING = 20,
    TYPE_RESAMPLE_MODE = 21,
    TYPE_PADDING_MODE = 22,
    TYPE_INT32 = 23,
    TYPE_CHAR = 24,
    TYPE_FRACTION = 26, /* two of int64_t, kept as their quotient */
    TYPE_NORM_MODE = 27,
    TYPE_NORM_PHASE = 28,
    TYPE_DISTRIBUTION = 29,
    TYPE_RESHAPE_MODE = 31,
    TYPE_GRAPH_MODE = 32,
    TYPE_RETENTION = 33,
};

enum attribute_flags {
    NEEDED = 1,
    MANY = 2,
    RESULT = 4, /* it can only be read, and is 0 or empty unless finalizing fills it in */
    OR_INT64 = 8,
    IS_INPUT = 16,
    IS_OUTPUT = 32,
    LENGTHS = 64, /* it says how much of the other tensors is used */
    WHOLE = 128,  /* its first axes are not the batch and the heads */
    SUMMED = 256, /* several heads or batch entries add to it */
};

struct attribute {
    enum name name;
    enum kind kind;
    enum value_type type;
    enum kind part_kind;
    unsigned flags;
};

union item {
    int64_t integer;
    double real;
    void *pointer;
    struct body *body;
};

struct setting {
    struct setting *next;
    const struct attribute *attribute;
    enum value_type type;
    int64_t count;
    union item items[];
};

struct body {
    atomic_uint references;
    enum kind kind;
    bool is_final;
    struct setting *settings;
    struct graph *graph; /* of a final operation graph */
};

struct descriptor {
    struct body *body;
};

bool kind_is_known(int64_t kind);
/* NULL if we do not know it. */
const struct attribute *attribute_find(int64_t name);

struct body *body_create(enum kind kind);
struct body *body_retain(struct body *body);
void body_release(struct body *body);
/* Replaces a setting, if the attribute can hold these items. */
enum dnn_status body_set(struct body *body, int64_t name, enum value_type type, int64_t count,
                         const union item *items);
enum dnn_status body_finalize(struct body *body);
bool body_has_all_it_needs(const struct body *body);

/* NULL if it is unset or empty. */
const struct setting *body_find(const struct body *body, enum name name);
/* Each of these gives the first item, or else `otherwise` or NULL. */
int64_t body_integer(const struct body *body, enum name name, int64_t otherwise);
double body_real(const struct body *body, enum name name, double otherwise);
struct body *body_part(const struct body *body, enum name name);
/* Copies whole numbers. False unless there are exactly `count`, all from `least` to `most`. */
bool body_integers(const struct body *body, enum name name, int64_t count, int64_t least,
                   int64_t most, int64_t *values);

static inline bool type_is_real(enum value_type type)
{
    return type == TYPE_FLOAT || type == TYPE_REAL || type == TYPE_FRACTION;
}

/* A final body and all its parts as JSON, which the caller frees. NULL if memory ran out. */
char *body_to_json(const struct body *body);
/* The text need not end in a NUL. */
enum dnn_status body_from_json(const struct setting *text, struct body **body);

#endif
