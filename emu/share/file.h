/* Files in memory, which hold what several processes share. Another process of the same user opens
 * one through /proc, for as long as its owner keeps it open. */
#ifndef HOSTWARP_EMU_SHARE_FILE_H
#define HOSTWARP_EMU_SHARE_FILE_H

#include "emu/device/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum emu_ticket_kind {
    EMU_TICKET_MEMORY = 0x4d707748,
    EMU_TICKET_POOLED,
    EMU_TICKET_EVENT,
};

/* What a program passes to another process, in the 64 bytes of a CUDA handle. */
struct emu_ticket {
    uint64_t kind;
    int32_t process, descriptor;
    uint64_t inode;
    uint64_t offset, size; /* within the file */
    uint64_t serial;       /* tells apart the allocations that have lain there */
    uint64_t spare[2];
};
_Static_assert(sizeof(struct emu_ticket) == 64, "the size of CUDA's handles");

/* A file of zeros whose size is fixed. */
enum status emu_file_create(size_t size, int *file);
/* Whether emu_file_create made it, in any process, and its size if so. */
bool emu_file_measure(int file, size_t *size);
/* Fills in where the file is to be found. */
enum status emu_file_describe(int file, struct emu_ticket *ticket);
/* Maps the ticket's range. It is the pages around `*address` that emu_file_unmap gives up. */
enum status emu_file_map(const struct emu_ticket *ticket, enum emu_ticket_kind kind,
                         void **address);
void emu_file_unmap(void *address, size_t size);

#endif
