/* Expands runtime/driver/api.def into the exported functions and their table. */
#include "runtime/driver/exports.h"

#include "runtime/activity.h"
#include "runtime/driver/api.h"
#include "runtime/driver/call.h"

#define THUNK(name, suffix, origin, ...)                 \
    static CUresult name##suffix PARAMETERS(__VA_ARGS__) \
    {                                                    \
        return name(origin MORE_ARGUMENTS(__VA_ARGS__)); \
    }

#define CALL_AS(name, implementation, since, twin, rules, ...)                                   \
    __attribute__((noinline)) static CUresult name(unsigned origin MORE_PARAMETERS(__VA_ARGS__)) \
    {                                                                                            \
        origin |= ANNOUNCE(#name, origin, __VA_ARGS__);                                          \
        struct call call;                                                                        \
        enum status result = driver_begin(&call, #name, origin, rules);                          \
        if (result == ST_OK)                                                                     \
            result = impl_##implementation(&call MORE_ARGUMENTS(__VA_ARGS__));                   \
        if (call.traced)                                                                         \
            call_trace(                                                                          \
                &call, result,                                                                   \
                (const struct trace_argument[]){__VA_OPT__(EACH(TRACED, __VA_ARGS__), ){0}});    \
        return driver_end(&call, result);                                                        \
    }                                                                                            \
    THUNK(name, _plain, 0, __VA_ARGS__)                                                          \
    IF_##twin(THUNK(name, _twin, ORIGIN_PER_THREAD, __VA_ARGS__))
#define MISSING(name, since, twin)                                            \
    static CUresult name(void)                                                \
    {                                                                         \
        static atomic_bool reported;                                          \
        return driver_missing(#name, &reported, __builtin_return_address(0)); \
    }
#include "runtime/driver/rows.h"

#define ENTRIES(name, since, twin, plain, per_thread)  \
    {name, since, false, (runtime_function *)(plain)}, \
        IF_##twin({name SUFFIX_##twin, since, true, (runtime_function *)(per_thread)}, )

const struct driver_export driver_exports[] = {
#define CALL_AS(name, implementation, since, twin, ...) \
    ENTRIES(#name, since, twin, name##_plain, name##_twin)
#define MISSING(name, since, twin) ENTRIES(#name, since, twin, name, name)
#include "runtime/driver/rows.h"
};

const size_t driver_export_count = COUNT_OF(driver_exports);
