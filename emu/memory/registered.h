/* The program's own memory, registered for the device.
 *
 * The host may go on writing a range that is registered as read-only, so its pages cannot be
 * protected. Such a range is *guarded* instead: a kernel that is given a pointer into one is
 * compiled with the access hook, which tests its stores. */
#ifndef HOSTWARP_EMU_MEMORY_REGISTERED_H
#define HOSTWARP_EMU_MEMORY_REGISTERED_H

#include "emu/memory/memory.h"

#include <stdatomic.h>

/* Refuses pages that the program itself cannot use in that way. The context owns the result. */
enum status emu_register(struct emu_context *context, void *base, size_t size, bool read_only,
                         struct emu_allocation **allocation);

/* The lowest address that was ever guarded, and the end of the highest; zeros if there is none. */
extern _Atomic uintptr_t emu_guarded_begin, emu_guarded_end;

/* Needs no lock. */
static inline bool emu_may_be_guarded(uintptr_t address)
{
    return address < atomic_load_explicit(&emu_guarded_end, memory_order_relaxed) &&
           address >= atomic_load_explicit(&emu_guarded_begin, memory_order_relaxed);
}

bool emu_is_guarded(uintptr_t address);
/* Whether an aligned word of these bytes is a guarded address. */
bool emu_names_guarded(const void *bytes, size_t size);

#endif
