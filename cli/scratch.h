/* A temporary file that the processes of a run find through a variable. */
#ifndef HOSTWARP_CLI_SCRATCH_H
#define HOSTWARP_CLI_SCRATCH_H

#include <stdbool.h>
#include <stdio.h>

struct scratch {
    char *path;
    FILE *file; /* open for reading and writing */
};

/* False after a message. */
bool scratch_create(struct scratch *scratch, const char *variable);
/* Does nothing to one that is zeroed, or that could not be created. */
void scratch_remove(struct scratch *scratch);

#endif
