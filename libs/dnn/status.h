/* cuDNN's statuses, and the ways to return one. */
#ifndef HOSTWARP_LIBS_DNN_STATUS_H
#define HOSTWARP_LIBS_DNN_STATUS_H

#include "libs/common/stand_in.h"

enum dnn_status {
#define STATUS(name, value) DNN_##name = value,
#include "libs/dnn/statuses.def"
};
#define DNN_NO_MEMORY DNN_INTERNAL_ERROR_HOST_ALLOCATION_FAILED

/* Both keep the reason for cudnnGetLastErrorString. A refusal is for a bad argument. A lack is a
 * limit of ours, and is printed the first time that its place in the code meets it. */
void dnn_note_refusal(const char *function, const char *reason);
void dnn_note_lack(atomic_bool *reported, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* These return from the function that they stand in. */
#define REQUIRE_OR(status, condition, reason)   \
    do {                                        \
        if (!(condition)) {                     \
            dnn_note_refusal(__func__, reason); \
            return status;                      \
        }                                       \
    } while (0)
#define REQUIRE(condition, reason) REQUIRE_OR(DNN_BAD_PARAM, condition, reason)
#define UNSUPPORTED_UNLESS(condition, reason) REQUIRE_OR(DNN_NOT_SUPPORTED, condition, reason)
#define LACKING_UNLESS(condition, ...)             \
    do {                                           \
        static atomic_bool reported;               \
        if (!(condition)) {                        \
            dnn_note_lack(&reported, __VA_ARGS__); \
            return DNN_NOT_SUPPORTED;              \
        }                                          \
    } while (0)
#define TRY(call)                         \
    do {                                  \
        enum dnn_status failure = (call); \
        if (failure)                      \
            return failure;               \
    } while (0)

/* Stores a result that the caller need not ask for. */
#define GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

#endif
