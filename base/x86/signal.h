/* The registers of the code that a signal has interrupted. */
#ifndef HOSTWARP_BASE_X86_SIGNAL_H
#define HOSTWARP_BASE_X86_SIGNAL_H

#include "base/x86/context.h"

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

static inline uintptr_t signal_stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

static inline const void *signal_instruction(const ucontext_t *context)
{
    return (const void *)context->uc_mcontext.gregs[REG_RIP];
}

/* Whether the access that caused a page fault was a write. */
static inline bool signal_was_write(const ucontext_t *context)
{
    enum { PAGE_FAULT_WRITES = 2 };
    return context->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_WRITES;
}

/* Makes the handler return to `to`, as if the interrupted code had called context_leave. */
static inline void signal_resume_at(ucontext_t *context, const struct stack_context *to)
{
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)to->ip;
    context->uc_mcontext.gregs[REG_RSP] = (greg_t)to->sp;
    context->uc_mcontext.gregs[REG_RBP] = (greg_t)to->bp;
}

#endif
