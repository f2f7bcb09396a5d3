/* What the compiler and the device need to know of line.c. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_LINE_H
#define HOSTWARP_EMU_EXEC_ROUTINES_LINE_H

/* The mode of hw_load_lines: each lane loads `count` items of `bytes` bytes. */
#define LINE_LOAD_MODE(count, bytes) ((count) << 8 | (bytes))

/* Frees the lines that this thread has locked, for when a fault has come before hw_unlock_lines. */
void lines_unlock(void);

#endif
