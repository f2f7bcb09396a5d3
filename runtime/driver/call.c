#include "runtime/driver/call.h"

#include "base/origin.h"
#include "emu/graph/capture.h"
#include "include/stand_in.h"
#include "runtime/activity.h"
#include "runtime/compilers/hooks.h"
#include "runtime/driver/api.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum status driver_begin(struct call *call, const char *name, unsigned origin, enum call_rule rules)
{
    TRY(call_begin(call, name, origin | ABI_13, ANYTIME));
    call->rules = rules;
    call->from_driver = true;
    if (!(rules & DEVICES))
        return ST_OK;
    TRY(emu_is_initialized() ? emu_init() : refuse(ST_NOT_INITIALIZED, "cuInit must come first"));
    if ((rules & CONTEXT) != CONTEXT)
        return rules & UNSAFE ? emu_capture_check_unsafe() : ST_OK;
    if ((rules & BY_HANDLE) == BY_HANDLE && !thread_state.context && emu_context_next(NULL)) {
        call->context = emu_context_next(NULL);
        call->borrows_context = true;
    } else {
        TRY(driver_enter(call, NULL));
    }
    return rules & UNSAFE ? emu_capture_check_unsafe() : ST_OK;
}

static const struct error {
    CUresult code;
    const char *name, *text;
} errors[] = {
#define DRIVER_ERROR(code, name, text) {name, #name, text},
#include "include/cuda_driver_errors.def"
#undef DRIVER_ERROR
};

static const struct error *find_error(CUresult code)
{
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].code == code)
            return &errors[i];
    return NULL;
}

/* The runtime tells several kinds of bad argument apart, with codes that the driver lacks. */
static CUresult result_of(enum status status)
{
    if (status == ST_INVALID_FUNCTION)
        return CUDA_ERROR_INVALID_HANDLE;
    return find_error((CUresult)status) ? (CUresult)status : CUDA_ERROR_INVALID_VALUE;
}

CUresult driver_end(const struct call *call, enum status status)
{
    call_leave(call, status);
    if (call->announced)
        activity_end((int)result_of(status));
    return result_of(status);
}

/* A static CUDA runtime asks for a private table only if it has not been redirected. */
static void explain_private_table(const char *asker)
{
    const char *preloads = getenv("LD_PRELOAD");
    Dl_info self;
    if ((!preloads || !strstr(preloads, "libhostwarp.so")) && dladdr(errors, &self))
        failure_report(
            "cannot redirect the CUDA runtime in %s, because LD_PRELOAD lacks %s; add that "
            "to it, or put `hostwarp run` directly before the program",
            asker, self.dli_fname);
    else if (asker == program_invocation_name) /* It was told the cure as it started. */
        failure_report("the CUDA runtime in %s has not been redirected", asker);
    else if (stand_in_is_listed(basename(asker)))
        failure_report("%s needs a GPU, and this build of hostwarp has no stand-in for it; see "
                       "libraries.md for the versions that it serves, and what they need",
                       asker);
    else
        failure_report("cuGetExportTable is not supported: %s needs NVIDIA's own driver, as a "
                       "library of NVIDIA's or a stripped static CUDA runtime does; %s",
                       asker,
                       origin_is_package(asker)
                           ? "use its package without this part"
                           : "if it is yours, rebuild it with -cudart shared, or do not strip it");
}

CUresult driver_missing(const char *name, atomic_bool *reported, const void *caller)
{
    /* NVRTC and nvJitLink ask for a private table, for a cache that they can do without. */
    static const char *_Atomic last_asker;
    const char *asker = origin_of_address(caller);
    bool is_traced = debug_enabled(DEBUG_API), is_compiler = compilers_hold(caller);
    if (strcmp(name, "cuGetExportTable") == 0 && asker && !is_compiler) {
        if (atomic_exchange(&last_asker, asker) != asker || is_traced)
            explain_private_table(asker);
    } else if (is_traced || (!is_compiler && !atomic_exchange(reported, true))) {
        hw_message("%s is not supported", name);
    }
    return CUDA_ERROR_NOT_SUPPORTED;
}

const char *driver_status_name(enum status status)
{
    return find_error(result_of(status))->name;
}

enum status impl_cuGetErrorName(struct call *call, CUresult error, const char **name)
{
    REQUIRE(name);
    const struct error *found = find_error(error);
    *name = found ? found->name : NULL;
    return found ? ST_OK : ST_INVALID_VALUE;
}

enum status impl_cuGetErrorString(struct call *call, CUresult error, const char **text)
{
    TRY(impl_cuGetErrorName(call, error, text));
    *text = find_error(error)->text;
    return ST_OK;
}
