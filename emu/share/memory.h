/* Device memory that other processes map. */
#ifndef HOSTWARP_EMU_SHARE_MEMORY_H
#define HOSTWARP_EMU_SHARE_MEMORY_H

#include "emu/memory/memory.h"
#include "emu/share/file.h"

/* Returns once no device has any work, so that bytes can be moved. May unlock. */
enum status emu_await_idle_devices(void);
/* For device memory from the heap. May unlock: moving the bytes into a file waits for all work. */
enum status emu_memory_export(struct emu_allocation *allocation, struct emu_ticket *ticket);
/* The context owns the result. Opening it again there gives the same one, and counts. */
enum status emu_memory_import(struct emu_context *context, const struct emu_ticket *ticket,
                              enum emu_ticket_kind kind, struct emu_allocation **result);
/* Counts one opening less. True if it was the last: the caller then frees the allocation. */
bool emu_import_close(struct emu_import *import);
/* For the memory map, when the allocation ends. */
void emu_import_destroy(struct emu_import *import);

#endif
