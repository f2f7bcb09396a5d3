/* Switches between stacks the way compiled code does; see jit_warp.context. */
#ifndef HOSTWARP_BASE_X86_CONTEXT_H
#define HOSTWARP_BASE_X86_CONTEXT_H

/* Where a stack stands while it does not run. */
struct stack_context {
    void *ip, *sp, *bp;
};

/* Makes a switch to `context` enter `function` as a call would, with `context` as its argument. The
 * word below `stack_top` is its return address. */
static inline void context_prepare(struct stack_context *context, void *function, void *stack_top)
{
    context->ip = function;
    context->sp = (void **)stack_top - 1;
    context->bp = 0;
}

/* Tells debuggers and unwinders that the enclosing function has no caller. */
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define CONTEXT_END_BACKTRACE() __asm__ volatile(".cfi_undefined rip")
#else
#define CONTEXT_END_BACKTRACE() (void)0
#endif

#ifdef __AVX512F__
#define CONTEXT_WIDE_REGISTERS                                                                    \
    "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",     \
        "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k1", "k2", "k3", "k4", "k5", "k6", \
        "k7",
#else
#define CONTEXT_WIDE_REGISTERS
#endif

#define CONTEXT_LOAD "mov 8(%%rdi), %%rsp\n mov 16(%%rdi), %%rbp\n jmp *(%%rdi)\n"

/* Returns the context that came back here, perhaps on another thread. The saved stack pointer lies
 * below the red zone, so that a copy of the stack from there on is complete. */
static inline struct stack_context *context_switch(struct stack_context *from,
                                                   struct stack_context *to)
{
    __asm__ volatile(
        "lea -128(%%rsp), %%rsp\n lea 1f(%%rip), %%rax\n"
        "mov %%rax, (%%rsi)\n mov %%rsp, 8(%%rsi)\n mov %%rbp, 16(%%rsi)\n" CONTEXT_LOAD
        "1: lea 128(%%rsp), %%rsp\n"
        : "+S"(from), "+D"(to)
        :
        : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",
          "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
          "xmm12", "xmm13", "xmm14", "xmm15", CONTEXT_WIDE_REGISTERS "cc", "memory");
    return from;
}

/* Leaves `from` for good. */
static inline _Noreturn void context_leave(struct stack_context *from, struct stack_context *to)
{
    __asm__ volatile(CONTEXT_LOAD : : "S"(from), "D"(to) : "memory");
    __builtin_unreachable();
}

#endif
