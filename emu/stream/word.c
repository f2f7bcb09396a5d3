#include "emu/stream/word.h"

#include "emu/stream/op.h"

enum status emu_word_check(const struct emu_word *word)
{
    const struct emu_allocation *memory = emu_memory_find_usable(word->address);
    if (!memory || !emu_memory_holds(memory, word->address, word->size) ||
        (uintptr_t)word->address % word->size || (memory->read_only && word->action == EMU_WRITE))
        return refuse(ST_INVALID_VALUE, "%p is not a word of the device's memory", word->address);
    return ST_OK;
}

static bool is_wide(const struct emu_word *word)
{
    return word->size == sizeof(uint64_t);
}

static bool is_met(const void *data)
{
    const struct emu_word *word = data;
    /* A narrow word is compared in the upper half, where its sign is. */
    unsigned shift = is_wide(word) ? 0 : 32;
    uint64_t found = is_wide(word) ? __atomic_load_n((uint64_t *)word->address, __ATOMIC_SEQ_CST)
                                   : __atomic_load_n((uint32_t *)word->address, __ATOMIC_SEQ_CST);
    uint64_t wanted = word->value << shift;
    found <<= shift;
    switch (word->action) {
    case EMU_WAIT_GEQ:
        return (int64_t)(found - wanted) >= 0;
    case EMU_WAIT_EQ:
        return found == wanted;
    case EMU_WAIT_AND:
        return found & wanted;
    default:
        return ~(found | wanted) >> shift;
    }
}

static void carry_out(void *stream, enum status fault, void *data)
{
    (void)stream;
    const struct emu_word *word = data;
    if (fault != ST_OK || word->action != EMU_WRITE)
        return;
    if (is_wide(word))
        __atomic_store_n((uint64_t *)word->address, word->value, __ATOMIC_SEQ_CST);
    else
        __atomic_store_n((uint32_t *)word->address, (uint32_t)word->value, __ATOMIC_SEQ_CST);
}

struct emu_host_call emu_word_call(struct emu_word *word)
{
    return (struct emu_host_call){
        .callback = carry_out, .data = word, .is_ready = word->action == EMU_WRITE ? NULL : is_met};
}
