/* Reads the arguments of an exported function into a structure, as a list of parameters says. */
#ifndef HOSTWARP_LIBS_SOLVER_ARGUMENTS_H
#define HOSTWARP_LIBS_SOLVER_ARGUMENTS_H

#include "libs/common/number.h"

#include <stdarg.h>

/* Whole numbers land in an int64_t, a REAL in a double and a NUMBER in a double complex. */
enum parameter_kind {
    PARAMETER_END,
    PARAMETER_CHAR,
    PARAMETER_INT,
    PARAMETER_INDEX, /* an int, or an int64_t in the 64-bit interface */
    PARAMETER_WORD,  /* a pointer or 64 bits */
    PARAMETER_REAL,
    PARAMETER_NUMBER,
};

struct parameter {
    uint8_t kind;
    bool not_in_query; /* the function's _bufferSize twin lacks it */
    bool is_extra;     /* only the 64-bit interface has it */
    uint16_t offset;
};

/* What is known of an exported function before it is called. */
struct solver_entry {
    const char *name;
    const void *routine;
    const struct parameter *parameters;
    enum number_type type; /* NO_TYPE if the arguments give it */
    bool is_wide, is_query, on_host;
};

struct solver_arguments {
    double registers[3];
    va_list list;
};

void solver_read_arguments(void *call, const struct solver_entry *entry,
                           struct solver_arguments *arguments);

/* x86-64 passes integers and pointers alike whether or not a function is variadic. Floating-point
 * arguments, of which there are few, have registers of their own wherever they stand. */
#define SOLVER_ENTRY(enter, name, ...)                                                          \
    EXPORTED int name(const struct solver_handle *handle, double x0, double x1, double x2, ...) \
    {                                                                                           \
        static const struct solver_entry entry = {#name, __VA_ARGS__};                          \
        struct solver_arguments arguments = {.registers = {x0, x1, x2}};                        \
        va_start(arguments.list, x2);                                                           \
        int status = enter(&entry, handle, &arguments);                                         \
        va_end(arguments.list);                                                                 \
        return status;                                                                          \
    }

#endif
