/* A stream's operation on one word of memory: it writes the word, or waits until it has a value. */
#ifndef HOSTWARP_EMU_STREAM_WORD_H
#define HOSTWARP_EMU_STREAM_WORD_H

#include "emu/device/status.h"

#include <stdint.h>

struct emu_host_call;

/* The waits are in the order of CUstreamWaitValue_flags. */
enum emu_word_action { EMU_WAIT_GEQ, EMU_WAIT_EQ, EMU_WAIT_AND, EMU_WAIT_NOR, EMU_WRITE };

struct emu_word {
    enum emu_word_action action;
    unsigned size; /* 4 or 8 */
    void *address;
    uint64_t value;
};

enum status emu_word_check(const struct emu_word *word);
/* The host call that carries it out. `word` must last as long as that does. */
struct emu_host_call emu_word_call(struct emu_word *word);

#endif
