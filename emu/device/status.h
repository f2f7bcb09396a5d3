/* How an operation of the device ended. */
#ifndef HOSTWARP_EMU_DEVICE_STATUS_H
#define HOSTWARP_EMU_DEVICE_STATUS_H

#include "base/failure.h"

/* The numbers are CUDA's. Its runtime and its driver agree on each one that both have. */
enum status {
    ST_OK = 0,
    ST_INVALID_VALUE = 1,
    ST_NO_MEMORY = 2,
    ST_NOT_INITIALIZED = 3,
    ST_UNLOADING = 4,
    ST_INVALID_CONFIGURATION = 9,
    ST_INVALID_PITCH = 12,
    ST_INVALID_SYMBOL = 13,
    ST_INVALID_CHANNEL = 20,
    ST_INVALID_DIRECTION = 21,
    ST_INVALID_FILTER = 26,
    ST_INVALID_NORM = 27,
    ST_MISSING_CONFIGURATION = 52,
    ST_TOO_MANY_PENDING = 69,
    ST_INVALID_FUNCTION = 98,
    ST_NO_DEVICE = 100,
    ST_INVALID_DEVICE = 101,
    ST_INVALID_IMAGE = 200,
    ST_INVALID_CONTEXT = 201,
    ST_MAP_FAILED = 205,
    ST_NO_KERNEL_IMAGE = 209,
    ST_UNSUPPORTED_LIMIT = 215,
    ST_PEER_UNSUPPORTED = 217,
    ST_INVALID_PTX = 218,
    ST_UNSUPPORTED_PTX_VERSION = 222,
    ST_FILE_NOT_FOUND = 301,
    ST_OPERATING_SYSTEM = 304,
    ST_INVALID_HANDLE = 400,
    ST_ILLEGAL_STATE = 401,
    ST_LOSSY_QUERY = 402,
    ST_NOT_FOUND = 500,
    ST_NOT_READY = 600,
    ST_ILLEGAL_ADDRESS = 700,
    ST_OUT_OF_RESOURCES = 701,
    ST_LAUNCH_TIMEOUT = 702,
    ST_PEER_ALREADY_ENABLED = 704,
    ST_PEER_NOT_ENABLED = 705,
    ST_CONTEXT_DESTROYED = 709,
    ST_ASSERT = 710,
    ST_ALREADY_REGISTERED = 712,
    ST_NOT_REGISTERED = 713,
    ST_STACK_ERROR = 714,
    ST_ILLEGAL_INSTRUCTION = 715,
    ST_MISALIGNED = 716,
    ST_INVALID_PC = 718,
    ST_LAUNCH_FAILURE = 719,
    ST_COOPERATIVE_TOO_LARGE = 720,
    ST_NOT_PERMITTED = 800,
    ST_NOT_SUPPORTED = 801,
    ST_CAPTURE_UNSUPPORTED = 900,
    ST_CAPTURE_INVALIDATED = 901,
    ST_CAPTURE_MERGE = 902,
    ST_CAPTURE_UNMATCHED = 903,
    ST_CAPTURE_UNJOINED = 904,
    ST_CAPTURE_ISOLATION = 905,
    ST_CAPTURE_IMPLICIT = 906,
    ST_CAPTURED_EVENT = 907,
    ST_CAPTURE_WRONG_THREAD = 908,
    ST_UPDATE_FAILURE = 910,
    ST_INVALID_CLUSTER_SIZE = 912,
    ST_UNKNOWN = 999,
};

/* Both return `status`. `refuse` is for the caller's mistake, and prints the reason only under
 * HOSTWARP_DEBUG=api, since programs probe with bad arguments on purpose. `report` is for a limit
 * of ours, and always prints it. */
#define refuse(status, ...) (emu_explain_refusal(__VA_ARGS__), (status))
#define report(status, ...) (hw_message(__VA_ARGS__), (status))
/* The same for a limit that keeps a kernel from running, which also fails a tool's run. */
#define report_failure(status, ...) (failure_report(__VA_ARGS__), (status))

void emu_explain_refusal(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));
/* Once this is set, a thread's latest reason is kept until it is taken. There may be none. */
extern _Atomic bool emu_keeps_refusals;
enum { EMU_REFUSAL_BYTES = 256 };
const char *emu_take_refusal(void);

/* Returns from the calling function if `expression` fails. */
#define TRY(expression)                        \
    do {                                       \
        enum status try_status = (expression); \
        if (try_status != ST_OK)               \
            return try_status;                 \
    } while (0)

/* Refuses a call whose pointer argument is NULL. */
#define REQUIRE(pointer)                                             \
    do {                                                             \
        if (!(pointer))                                              \
            return refuse(ST_INVALID_VALUE, "%s is NULL", #pointer); \
    } while (0)

#endif
