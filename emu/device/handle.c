/* A handle is its kind, its slot's generation and its slot's index, from the top bits down. The
 * kind makes it an address that x86-64 cannot map. Its lowest bits are 0, as a pointer's are:
 * PyTorch tells its own streams from others by them. */
#include "emu/device/handle.h"

#include "emu/device/lock.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { INDEX_SHIFT = 4, GENERATION_SHIFT = 28, KIND_SHIFT = 56 };
enum {
    MAX_SLOTS = 1 << (GENERATION_SHIFT - INDEX_SHIFT),
    NO_SLOT = MAX_SLOTS,
    GENERATIONS = 1 << (KIND_SHIFT - GENERATION_SHIFT),
};

struct slot {
    uintptr_t handle; /* 0 while the slot is free */
    void *object;
    uint32_t generation, next_free;
};

static struct slot *slots;
static uint32_t slot_count, slot_capacity, first_free = NO_SLOT;

static bool add_slot(void)
{
    if (slot_count == slot_capacity) {
        uint32_t capacity = slot_capacity ? 2 * slot_capacity : 64;
        struct slot *larger =
            capacity <= MAX_SLOTS ? realloc(slots, capacity * sizeof *slots) : NULL;
        if (!larger)
            return false;
        slots = larger;
        slot_capacity = capacity;
    }
    slots[slot_count] = (struct slot){.next_free = NO_SLOT};
    first_free = slot_count++;
    return true;
}

void *emu_handle_create(enum emu_handle_kind kind, void *object)
{
    EMU_ASSERT_LOCKED();
    if (first_free == NO_SLOT && !add_slot())
        return NULL;
    struct slot *slot = &slots[first_free];
    slot->handle = (uintptr_t)kind << KIND_SHIFT |
                   (uintptr_t)(slot->generation++ % GENERATIONS) << GENERATION_SHIFT |
                   first_free << INDEX_SHIFT;
    slot->object = object;
    first_free = slot->next_free;
    return (void *)slot->handle;
}

void *emu_handle_find(enum emu_handle_kind kind, const void *handle)
{
    EMU_ASSERT_LOCKED();
    uintptr_t value = (uintptr_t)handle;
    uint32_t index = (value >> INDEX_SHIFT) % MAX_SLOTS;
    bool live = value >> KIND_SHIFT == kind && index < slot_count && slots[index].handle == value;
    return live ? slots[index].object : NULL;
}

void emu_handle_release(const void *handle)
{
    EMU_ASSERT_LOCKED();
    if (!handle)
        return;
    uint32_t index = ((uintptr_t)handle >> INDEX_SHIFT) % MAX_SLOTS;
    slots[index].handle = 0;
    slots[index].object = NULL;
    slots[index].next_free = first_free;
    first_free = index;
}
