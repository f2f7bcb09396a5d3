/* What the scheduler needs to know of line.c. */
#ifndef HOSTWARP_EMU_EXEC_ROUTINES_LINE_H
#define HOSTWARP_EMU_EXEC_ROUTINES_LINE_H

/* Frees the lines that this thread has locked, for when a fault has come before hw_unlock_lines. */
void lines_unlock(void);

#endif
