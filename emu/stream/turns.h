/* Takes the workers' place under a schedule seed. The first three calls are those of workers.h. */
#ifndef HOSTWARP_EMU_STREAM_TURNS_H
#define HOSTWARP_EMU_STREAM_TURNS_H

#include "emu/stream/workers.h"

void emu_turns_offer(struct emu_job *job);
void emu_turns_urge(void);
void emu_turns_await(struct emu_signal *signal);

/* Things whose length must not change the order. In a plain run they are only counted. */
enum emu_delay { EMU_DELAY_COMPILER, EMU_DELAY_HOST_CALL, EMU_DELAY_COUNT };
void emu_turns_delay(enum emu_delay delay);
void emu_turns_resume(enum emu_delay delay);
/* Whether there has been such a delay since the last call with this mark. */
bool emu_turns_delayed_since(enum emu_delay delay, uint64_t *mark);

#endif
