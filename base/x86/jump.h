/* Machine code that passes a call on to another function, whatever the types of its arguments. */
#ifndef HOSTWARP_BASE_X86_JUMP_H
#define HOSTWARP_BASE_X86_JUMP_H

#include <stdint.h>

#ifndef __x86_64__
#error "hostwarp runs on x86-64 only: each x86 folder and file needs a twin for this processor."
#endif

typedef void jump_target(void);

/* `movabs $target, %rax; jmp *%rax`. The target may not be variadic, since that would need rax. */
struct __attribute__((packed)) jump {
    uint8_t load[2];
    jump_target *target;
    uint8_t jump[2];
};

static inline struct jump jump_to(jump_target *target)
{
    return (struct jump){{0x48, 0xb8}, target, {0xff, 0xe0}};
}

/* A jump that first replaces one argument, by a `movabs` to its register. */
struct __attribute__((packed)) jump_with_argument {
    uint8_t load[2];
    const void *argument;
    struct jump jump;
};

static inline struct jump_with_argument jump_with_first(jump_target *target, const void *argument)
{
    return (struct jump_with_argument){{0x48, 0xbf}, argument, jump_to(target)}; /* rdi */
}

static inline struct jump_with_argument jump_with_sixth(jump_target *target, const void *argument)
{
    return (struct jump_with_argument){{0x49, 0xb9}, argument, jump_to(target)}; /* r9 */
}

/* `jmp *2(%rip); ud2`, which changes no register. Other code may read its aligned `address`. */
struct jump_stub {
    uint8_t jump[8];
    uint64_t address;
};

static inline struct jump_stub jump_stub_to(uint64_t address)
{
    return (struct jump_stub){{0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b}, address};
}

/* Defines the global function `name` as a jump through the variable `slot`. All three arguments are
 * string literals. */
#define JUMP_DEFINE(section, name, slot)                                                          \
    __asm__(".pushsection " section ", \"ax\"\n.globl " name "\n.type " name ", @function\n" name \
            ":\njmp *" slot "(%rip)\n.size " name ", . - " name "\n.popsection")

#endif
