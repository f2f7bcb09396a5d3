/* What the files that parse a function's body share. */
#ifndef HOSTWARP_PTX_BODY_H
#define HOSTWARP_PTX_BODY_H

#include "ptx/form.h"
#include "ptx/parser.h"

enum binding_kind {
    BIND_REGISTER,
    BIND_RANGE, /* `%r<10>`, under the name `%r` */
    BIND_VARIABLE,
    BIND_LABEL,
    BIND_BRANCH_TARGETS,
    BIND_PROTOTYPE, /* a .callprototype, or the first function of a .calltargets */
};

/* What a name means in a scope. */
struct binding {
    enum binding_kind kind;
    struct span name;
    unsigned depth;
    struct binding *shadowed; /* the same name, further out */
    struct binding *older;    /* the binding made before this one */
    enum ptx_type type;       /* of registers */
    uint32_t vector;          /* of registers */
    uint32_t count;           /* of a range or branch targets; of a range's member, its number */
    union {
        uint32_t registers[MAX_VECTOR]; /* one more than each member's index; 0 until it is used */
        struct ptx_names members;       /* those of a range that are in use */
        const struct ptx_variable *variable;
        uint32_t target;
        const struct ptx_operand *targets;
        const struct ptx_function *prototype;
    };
};

/* A branch to a label that may be defined further on. */
struct label_use {
    struct token name;
    struct ptx_operand *operand;
    struct label_use *older;
    unsigned depth; /* of the innermost scope that may still define it */
};

/* The arrays grow in the scratch arena, and are copied when the body is complete. */
struct body {
    struct parser *p;
    struct ptx_function *function;
    struct ptx_insn *insns;
    struct ptx_register *registers;
    const struct ptx_variable **variables;
    uint32_t insn_count, register_count, variable_count;

    unsigned depth;
    struct ptx_names names, ranges, labels;
    struct binding *newest;
    struct label_use *label_uses;

    uint32_t hoisted_seen;
    const struct ptx_loc *loc;
    struct ptx_names locs;
    struct token start;               /* of the instruction being read */
    const struct ptx_variable *array; /* that the operand being read indexes with a register */
};

/* ---- scope.c ---- */

void scope_open(struct body *body);
/* Also resolves the branches to this scope's labels. */
void scope_close(struct body *body);
struct binding *scope_bind(struct body *body, enum binding_kind kind, struct token name);
/* A register or a variable of this function, or NULL. */
struct binding *scope_find(struct body *body, struct span name);
/* A label, a list of branch targets or a prototype, or NULL. */
const struct binding *scope_find_label(const struct body *body, struct span name);
/* The index of one member of a register, which from now on is listed. */
uint32_t scope_use_register(struct body *body, struct binding *binding, unsigned member);
void scope_use_label(struct body *body, struct token name, struct ptx_operand *operand);

/* ---- operand.c ---- */

/* How an operand was written. */
enum syntax {
    SYNTAX_PLAIN,
    SYNTAX_VECTOR, /* in braces, or a vector register */
    SYNTAX_PAIR,   /* its last item follows a `|` */
    SYNTAX_ADDRESS,
    SYNTAX_COORDS,
    SYNTAX_PARENS,
};

/* Operands as written. A register has its own type, and a literal that of a struct constant. A name
 * that is not declared is a label. */
struct written {
    struct ptx_operand operands[MAX_OPERANDS];
    enum syntax syntax[MAX_OPERANDS];
    struct token tokens[MAX_OPERANDS]; /* the first of each */
    /* For `a[i]` the operand is a register with the element's address, and this is `a`. */
    const struct ptx_variable *arrays[MAX_OPERANDS];
    unsigned count;
};

/* Takes the operands and the semicolon. */
void ptx_parse_operands(struct body *body, struct written *written);
_Noreturn void ptx_refuse_undeclared(struct body *body, struct token name);

/* ---- check.c and call.c ---- */

/* Picks the row, and gives `insn` the operands in that row's types. */
void ptx_check_operands(struct body *body, const struct form *form, struct written *written,
                        struct ptx_insn *insn);
/* Gives an operand, or each of its items, a type. PTX_NO_TYPE stands for its own. */
void ptx_give_type(struct body *body, struct ptx_operand *operand, enum ptx_type type);
/* Rearranges a call's operands into results, callee and arguments. */
void ptx_check_call(struct body *body, struct written *written);

/* ---- helper.c. Each appends instructions, and returns the register that has their result. ---- */

struct ptx_operand helper_sum(struct body *body, struct ptx_operand reg, int64_t offset);
struct ptx_operand helper_address(struct body *body, struct ptx_operand variable);
/* The address of `array[index]`. */
struct ptx_operand helper_element(struct body *body, struct ptx_operand array,
                                  struct ptx_operand index);

/* ---- rules.c and vet.c. Each raises ptxas's objections, to operands as they were written. ---- */

void ptx_vet_form(struct body *body, const struct form *form);
void ptx_vet_count(struct body *body, const struct form *form, unsigned count);
void ptx_vet_operand(struct body *body, const struct form *form, const struct row *row,
                     const struct slot *slot, const struct written *written, unsigned index);
void ptx_vet_value(struct body *body, const struct form *form, const struct written *written,
                   unsigned index, enum ptx_type type);

/* ---- operand_counts.c ---- */

/* Does nothing unless it is a `wgmma`, a tensor copy or a scaled `mma`, with typed operands. */
void ptx_check_operand_counts(struct body *body, const struct form *form,
                              const struct ptx_insn *insn);

#endif
