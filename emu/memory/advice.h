/* What a program has said about managed memory. Its pages never move, so we only remember it. */
#ifndef HOSTWARP_EMU_MEMORY_ADVICE_H
#define HOSTWARP_EMU_MEMORY_ADVICE_H

#include "emu/device/device.h"
#include "include/cuda_memory.h"

enum status emu_advise(const void *address, size_t size, enum cudaMemoryAdvise advice,
                       struct cudaMemLocation location);
enum status emu_prefetch(const void *address, size_t size, struct cudaMemLocation location);
/* Fills `data` as cudaMemRangeGetAttribute does. */
enum status emu_advice_query(const void *address, size_t size, enum cudaMemRangeAttribute attribute,
                             int *data, size_t data_size);
/* Checks that the range is not empty and lies in one managed allocation. */
enum status emu_advice_check(const void *address, size_t size);

#endif
