/* Finds the rows of ops.def for an instruction's spelling. Each spelling is worked out once for a
 * module, so that an instruction costs one hash lookup. */
#ifndef HOSTWARP_PTX_FORM_H
#define HOSTWARP_PTX_FORM_H

#include "ptx/lexer.h"

enum { MAX_OPERANDS = 16 };

enum slot_kind { SLOT_TYPED, SLOT_ANY, SLOT_ADDRESS, SLOT_IMM, SLOT_LABEL, SLOT_COORDS };

/* One word of a row's operands. */
struct slot {
    enum slot_kind kind;
    enum ptx_type type; /* of SLOT_TYPED */
    int suffix;         /* the type suffix that gave `type`, or -1 */
    bool optional;
};

struct row {
    enum ptx_op op;
    struct slot *slots;
    unsigned slot_count, required_count, result_count;
    bool free_form;     /* `...` */
    bool takes_vectors; /* it has .v2 or the like among its modifiers */
};

struct form {
    const char *spelling; /* with all suffixes */
    struct ptx_insn insn; /* its types, modifiers and space */
    unsigned vector;      /* 1 without .v2, .v4 or .v8 */
    unsigned columns;     /* the N of a shape m64nNkK, or 0 */
    struct row *rows;     /* those that accept the suffixes; none for a gap */
    unsigned row_count;
    const struct ptx_unit
        *vetted_for; /* the latest unit whose .version and .target it was held to */
};

/* Takes an instruction's name and suffixes. */
struct form *ptx_parse_form(struct parser *p);

#endif
