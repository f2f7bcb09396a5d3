/* What `hostwarp check` and the processes that it watches agree on.
 *
 * A process appends each finding to the file that HOSTWARP_CHECK_LOG names, as one line of the
 * fields below with tabs between them. HOSTWARP_CHECK_KINDS has a bit for each kind that is wanted.
 * HOSTWARP_CHECK_RULES names a file of suppression rules, one to a line.
 */
#ifndef HOSTWARP_BASE_FINDING_H
#define HOSTWARP_BASE_FINDING_H

enum finding_kind {
#define KIND(id, name, summary) FINDING_##id,
#include "base/finding.def"
#undef KIND
    FINDING_KIND_COUNT
};

/* A place is four fields: a message, the line of Python that led there as FILE:LINE, a file and a
 * line. Its file is a source file, with a line; or empty, with a PTX line; or
 * for host code a program or library, with a line that lists offsets from the innermost call
 * outward, each between 0x and a comma. */
enum finding_field {
    FIELD_KIND,
    FIELD_KERNEL,
    FIELD_BLOCK,
    FIELD_THREAD,
    FIELD_ALIASES,
    FIELD_VARIABLE,
    FIELD_TEST,
    FIELD_MESSAGE,
    FIELD_SCRIPT_LINE,
    FIELD_FILE,
    FIELD_LINE,
    FIELD_OTHER_MESSAGE,
    FIELD_OTHER_SCRIPT_LINE,
    FIELD_OTHER_FILE,
    FIELD_OTHER_LINE,
    FIELD_ALLOCATION_MESSAGE,
    FIELD_ALLOCATION_SCRIPT_LINE,
    FIELD_ALLOCATION_FILE,
    FIELD_ALLOCATION_LINE,
    FIELD_COUNT
};

#endif
