/* Expands runtime/api.def into the exported functions and their table.
 *
 * A row has one wrapper, and in front of it a thunk for each ABI and twin that says who called. */
#include "runtime/exports.h"

#include "runtime/activity.h"
#include "runtime/api.h"

#define THUNK(id, suffix, origin, ...)                    \
    static cudaError_t id##suffix PARAMETERS(__VA_ARGS__) \
    {                                                     \
        return id(origin MORE_ARGUMENTS(__VA_ARGS__));    \
    }
#define THUNKS(id, twin, origin, ...)                    \
    THUNK(id, twin##_11, ABI_11 | (origin), __VA_ARGS__) \
    THUNK(id, twin##_12, ABI_12 | (origin), __VA_ARGS__) \
    THUNK(id, twin##_13, ABI_13 | (origin), __VA_ARGS__)

#define CALL_AS(name, implementation, abis, twin, rules, ...)                                 \
    __attribute__((noinline)) static cudaError_t name##abis(                                  \
        unsigned origin MORE_PARAMETERS(__VA_ARGS__))                                         \
    {                                                                                         \
        origin |= ANNOUNCE(#name, origin, __VA_ARGS__);                                       \
        struct call call;                                                                     \
        enum status result = call_begin(&call, #name, origin, rules);                         \
        if (result == ST_OK)                                                                  \
            result = impl_##implementation(&call MORE_ARGUMENTS(__VA_ARGS__));                \
        if (call.traced)                                                                      \
            call_trace(                                                                       \
                &call, result,                                                                \
                (const struct trace_argument[]){__VA_OPT__(EACH(TRACED, __VA_ARGS__), ){0}}); \
        return call_end(&call, result);                                                       \
    }                                                                                         \
    THUNKS(name##abis, _plain, 0, __VA_ARGS__)                                                \
    IF_##twin(THUNKS(name##abis, _twin, ORIGIN_PER_THREAD, __VA_ARGS__))
#define DIRECT_AS(...)
#define MISSING(name, abis, twin)              \
    static cudaError_t name##abis(void)        \
    {                                          \
        static atomic_bool reported;           \
        return call_missing(#name, &reported); \
    }
#include "runtime/rows.h"

#define ENTRY(name, abis, missing, for_11, for_12, for_13) \
    {name,                                                 \
     abis,                                                 \
     missing,                                              \
     {(runtime_function *)(for_11), (runtime_function *)(for_12), (runtime_function *)(for_13)}},
#define THUNK_ENTRY(name, abis, id) ENTRY(name, abis, false, id##_11, id##_12, id##_13)
#define SHARED_ENTRY(name, abis, missing, id) ENTRY(name, abis, missing, id, id, id)

const struct runtime_export runtime_exports[] = {
#define CALL_AS(name, implementation, abis, twin, ...) \
    THUNK_ENTRY(#name, abis, name##abis##_plain)       \
    IF_##twin(THUNK_ENTRY(#name SUFFIX_##twin, abis, name##abis##_twin))
#define DIRECT_AS(name, implementation, abis, ...) \
    SHARED_ENTRY(#name, abis, false, impl_##implementation)
#define MISSING(name, abis, twin)               \
    SHARED_ENTRY(#name, abis, true, name##abis) \
    IF_##twin(SHARED_ENTRY(#name SUFFIX_##twin, abis, true, name##abis))
#include "runtime/rows.h"
};

const size_t runtime_export_count = sizeof runtime_exports / sizeof runtime_exports[0];
