/* Divides the machine's memory, and that of each cgroup with a limit, among the processes that run
 * under hostwarp. Each publishes its share: the bytes that its devices have been granted, whether
 * or not they have been touched.
 *
 * Shares are whole steps of 1/1024 of the memory, rounded down, so that most allocations make no
 * system call here. Every process may have its first step, whatever the others hold.
 *
 * The caller keeps calls from overlapping. */
#ifndef HOSTWARP_EMU_SHARE_LEDGER_H
#define HOSTWARP_EMU_SHARE_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

/* `root` is as for emu_machine_measure, and `memory` is what that has found. */
void emu_ledger_configure(const char *root, uint64_t memory);
/* The largest share that other processes leave to this one now. */
uint64_t emu_ledger_room(void);
/* Names each other process that has a share, in the order of their numbers. */
typedef void emu_ledger_visitor(int process, uint64_t bytes, void *data);
void emu_ledger_visit(emu_ledger_visitor *visit, void *data);
/* Raises this process's share to `bytes`, if there is room. */
bool emu_ledger_claim(uint64_t bytes);
/* Sets the share to what the process holds, whether or not there is room. */
void emu_ledger_settle(uint64_t bytes);

#endif
