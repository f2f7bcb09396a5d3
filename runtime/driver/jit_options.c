#include "runtime/driver/jit_options.h"

#include "emu/device/module.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

static enum status lack(const char *message)
{
    emu_lacked_code = true;
    return report(ST_NOT_SUPPORTED, "%s", message);
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static enum status read_option(struct jit_options *read, CUjit_option option, void **value)
{
    unsigned number = (unsigned)(uintptr_t)*value;
    struct jit_log *log = option < CU_JIT_ERROR_LOG_BUFFER ? &read->info : &read->errors;
    switch (option) {
    case CU_JIT_WALL_TIME:
        read->wall_time = value;
        return ST_OK;
    case CU_JIT_INFO_LOG_BUFFER:
    case CU_JIT_ERROR_LOG_BUFFER:
        log->text = *value;
        return ST_OK;
    case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
    case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
        log->capacity = number;
        log->length = value;
        return ST_OK;
    case CU_JIT_GLOBAL_SYMBOL_COUNT:
        return number ? lack("CU_JIT_GLOBAL_SYMBOL_NAMES is not supported") : ST_OK;
    case CU_JIT_LTO:
        return number ? lack("CU_JIT_LTO is not supported; use nvJitLink") : ST_OK;
    default:
        return option < CU_JIT_NUM_OPTIONS
                   ? ST_OK
                   : refuse(ST_INVALID_VALUE, "there is no option %d", option);
    }
}

enum status jit_options_read(struct jit_options *read, unsigned count, const CUjit_option *options,
                             void **values)
{
    *read = (struct jit_options){.started_ms = now_ms()};
    REQUIRE(!count || (options && values));
    for (unsigned i = 0; i < count; i++)
        TRY(read_option(read, options[i], &values[i]));
    return ST_OK;
}

static void write_log(const struct jit_log *log, const char *text)
{
    if (!log->text || !log->capacity)
        return;
    snprintf(log->text, log->capacity, "%s", text);
    *log->length = (void *)strlen(log->text);
}

void jit_options_answer(const struct jit_options *options, const char *error)
{
    write_log(&options->info, "");
    write_log(&options->errors, error);
    float elapsed = (float)(now_ms() - options->started_ms);
    if (options->wall_time)
        memcpy((void *)options->wall_time, &elapsed, sizeof elapsed);
}
