/* Runs a program that writes the records of emu/tools/profile/record.h, and reads them back. */
#ifndef HOSTWARP_CLI_PROFILE_RECORDING_H
#define HOSTWARP_CLI_PROFILE_RECORDING_H

#include "emu/tools/profile/record.h"

struct recording {
    char *folder;
    uint64_t begin, end; /* of the run */
    int status;          /* the program's */
    bool complete;       /* no kernel has faulted or failed to run */
};

/* Sets `variable` for the run, to choose the observer. False after a message. */
bool recording_make(struct recording *recording, const char *variable, const char *value,
                    char **command_line);
/* Removes the folder with all that is in it. */
void recording_release(struct recording *recording);

/* Good only during the visit. Bytes that the writer left out of `as` are zeros, and texts "". */
struct record {
    enum record_kind kind;
    unsigned writer; /* from 0 up. One writer's records come together, the lasting ones first. */
    int process;
    const char *texts[RECORD_MOST_TEXTS];
    union {
        struct library_record library;
        struct kernel_record kernel;
        struct line_record line;
        struct launch_record launch;
        struct span_record span;
        struct traced_record traced;
        struct step_record step;
    } as;
};

void recording_read(const struct recording *recording,
                    void (*visit)(const struct record *record, void *context), void *context);

#endif
