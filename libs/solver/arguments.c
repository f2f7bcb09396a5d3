#include "libs/solver/arguments.h"

#include <string.h>

void solver_read_arguments(void *call, const struct solver_entry *entry,
                           struct solver_arguments *arguments)
{
    const double *next_register = arguments->registers;
    for (const struct parameter *parameter = entry->parameters; parameter->kind; parameter++) {
        void *field = (char *)call + parameter->offset;
        if (entry->is_query && parameter->not_in_query)
            continue;
        if (parameter->kind == PARAMETER_REAL || parameter->kind == PARAMETER_NUMBER) {
            bool is_real = parameter->kind == PARAMETER_REAL;
            enum number_type type = is_real ? number_real_type(entry->type) : entry->type;
            union number bits;
            memcpy(&bits, next_register, number_size(type));
            next_register += type == C_64F ? 2 : 1;
            double complex value = number_load(type, &bits, 0);
            memcpy(field, &value, is_real ? sizeof(double) : sizeof value);
            continue;
        }
        /* The caller leaves the upper bits of a narrow argument undefined. */
        int64_t word = va_arg(arguments->list, int64_t);
        if (parameter->kind == PARAMETER_CHAR)
            word = (uint8_t)word;
        if (parameter->kind == PARAMETER_INT ||
            (parameter->kind == PARAMETER_INDEX && !entry->is_wide))
            word = (int)word;
        memcpy(field, &word, sizeof word);
    }
}
