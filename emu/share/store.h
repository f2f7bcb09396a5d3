/* One file in memory that holds many pieces, so that they take one descriptor between them. */
#ifndef HOSTWARP_EMU_SHARE_STORE_H
#define HOSTWARP_EMU_SHARE_STORE_H

#include "emu/device/status.h"

#include <stddef.h>
#include <sys/types.h>

/* Finds `size` bytes of zeros. The file stays the store's. */
enum status emu_store_take(size_t size, int *file, off_t *offset);
void emu_store_give_back(off_t offset, size_t size);
/* Copies them to the start of a file of zeros. Pages that were never touched stay uncommitted. */
enum status emu_store_copy(off_t offset, size_t size, int file);

#endif
