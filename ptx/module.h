/* A parsed and linked PTX module. Everything in it lives in the module's arena.
 *
 * Function bodies are parsed on demand. Nothing here locks: callers serialize the calls that take
 * a module that is not const. What those calls have returned never changes afterwards. */
#ifndef HOSTWARP_PTX_MODULE_H
#define HOSTWARP_PTX_MODULE_H

#include "base/arena.h"
#include "ptx/ops.h"

#include <stddef.h>

enum ptx_space {
    PTX_GENERIC,
    PTX_GLOBAL,
    PTX_CONST,
    PTX_SHARED, /* shared::cta and shared::cluster alike */
    PTX_LOCAL,
    PTX_PARAM
};

/* An initializer's reference to an address: `size` bytes at `offset` get the bytes of that address
 * plus `addend`, from byte `first_byte` on. Exactly one of `variable` and `function` is set. */
struct ptx_reloc {
    uint64_t offset;
    int64_t addend;
    const struct ptx_variable *variable;
    const struct ptx_function *function;
    uint8_t size, first_byte;
};

struct ptx_variable {
    const char *name;
    enum ptx_space space;
    enum ptx_type type; /* of an element */
    uint64_t size;      /* 0 for dynamic shared memory */
    uint32_t align;
    /* Global, const and shared variables: the place in module->variables, even if declared in a
     * body. Local and param variables: the place in function->variables. */
    uint32_t index;
    uint32_t offset; /* of a kernel parameter, in the parameter buffer */
    uint32_t unit;
    bool managed, undefined;
    bool unsized; /* a last parameter `name[]`, which is passed as its address, in a register */
    /* A device function's `.reg` parameter is a param variable that the body names as register
     * `reg`. Otherwise this is -1. */
    int32_t reg;
    const uint8_t *init; /* the first init_size bytes; the rest are zero */
    uint64_t init_size;
    const struct ptx_reloc *relocs;
    uint32_t reloc_count;
};

enum ptx_operand_kind {
    PTX_OPERAND_REG,      /* reg */
    PTX_OPERAND_IMM,      /* bits, already in `type` */
    PTX_OPERAND_SREG,     /* sreg */
    PTX_OPERAND_VARIABLE, /* the address of `variable` in its space, plus `offset` */
    PTX_OPERAND_FUNCTION, /* function */
    PTX_OPERAND_LABEL,    /* target: an index into insns, which may equal insn_count */
    PTX_OPERAND_SINK,     /* `_` */
    PTX_OPERAND_ADDRESS,  /* items[0] (a register, variable or literal) plus `offset` */
    /* items: `{a, b}`, `p|q`, a vector register, a call's `(a, b)`, the labels of brx.idx, or
     * `[handle, {x, y}]` flattened. Lists do not nest. */
    PTX_OPERAND_LIST
};

struct ptx_operand {
    enum ptx_operand_kind kind;
    enum ptx_type type;   /* what the row asks for; of an address, u32 or u64 as its register is */
    bool negated;         /* `!p`, or `-a` in a video instruction */
    uint32_t count;       /* of items */
    const char *selector; /* of a video operand, such as "b0" or "h10"; else NULL */
    int64_t offset;
    union {
        uint32_t reg, target;
        uint64_t bits;
        enum ptx_sreg sreg;
        const struct ptx_variable *variable;
        const struct ptx_function *function;
        const struct ptx_operand *items;
    };
};

/* A `.loc` directive. `inlined_at` leads outward, to the line that called this one. */
struct ptx_loc {
    const char *file;
    uint32_t line, column;
    const struct ptx_loc *inlined_at;
    const char *function_label; /* of the inlined function's name, or NULL */
};

enum ptx_access {
    PTX_ACCESS_NONE, /* also copies, textures and surfaces, whose routines say what they touch */
    PTX_ACCESS_LOAD,
    PTX_ACCESS_STORE,
    PTX_ACCESS_ATOMIC,
    PTX_ACCESS_FENCE,
    PTX_ACCESS_MBARRIER,
    PTX_ACCESS_PREFETCH,
};

/* The memory order that is written. An atomic or an mbarrier with none has the ISA's default. */
enum ptx_order {
    PTX_ORDER_NONE,
    PTX_ORDER_VOLATILE,
    PTX_ORDER_MMIO,
    PTX_ORDER_RELAXED,
    PTX_ORDER_ACQUIRE,
    PTX_ORDER_RELEASE,
    PTX_ORDER_ACQ_REL,
    PTX_ORDER_SC,
};

enum ptx_scope { PTX_SCOPE_NONE, PTX_SCOPE_CTA, PTX_SCOPE_CLUSTER, PTX_SCOPE_GPU, PTX_SCOPE_SYS };

/* Whom an instruction waits for. */
enum ptx_wait {
    PTX_WAIT_NONE,
    PTX_WAIT_POLL,    /* nobody, but it lets others run: an mbarrier's test, or a sleep */
    PTX_WAIT_MEMBERS, /* the lanes of its member mask */
    PTX_WAIT_WARP,
    PTX_WAIT_BLOCK,
    PTX_WAIT_CLUSTER,
};

enum { PTX_MAX_TYPES = 5, PTX_MAX_MODS = 12 };

/* The rows with `...` have these operands:
 *   mov   result, source. The items of a packed list have the bit type of their own width.
 *   call  list of results, callee (function or register), list of arguments. Both lists are always
 *         there; an item is a param variable, or a register or literal with its parameter's type.
 */
struct ptx_insn {
    enum ptx_op op;
    enum ptx_type types[PTX_MAX_TYPES];
    uint16_t mods[PTX_MAX_MODS]; /* enum ptx_mod, as written, then MOD_NONE */
    enum ptx_space space;        /* the first state space among the modifiers */
    /* ptx_decode works these out from the row and the modifiers. */
    enum ptx_access access : 4;
    enum ptx_order order : 4;
    enum ptx_scope scope : 4;
    enum ptx_wait wait : 4;
    bool async : 1;    /* it starts, awaits or orders work that goes on after it */
    bool uncached : 1; /* it passes L1 by, and so sees or shows what other threads store */
    bool aligned : 1;  /* all threads of a warp promise to run this very instruction */
    int32_t guard;     /* a register, or -1 */
    bool guard_negated;
    uint8_t result_count, operand_count; /* results come first, and count as operands */
    const struct ptx_operand *operands;
    uint32_t line;             /* in the unit's text */
    const char *text;          /* where it starts there */
    const struct ptx_loc *loc; /* or NULL */
};

static inline bool ptx_has(const struct ptx_insn *insn, enum ptx_mod mod)
{
    for (unsigned i = 0; i < PTX_MAX_MODS && insn->mods[i]; i++)
        if (insn->mods[i] == mod)
            return true;
    return false;
}

/* An operand that is no list is its own only item. */
static inline uint32_t ptx_item_count(const struct ptx_operand *operand)
{
    return operand->kind == PTX_OPERAND_LIST ? operand->count : 1;
}

static inline const struct ptx_operand *ptx_items(const struct ptx_operand *operand)
{
    return operand->kind == PTX_OPERAND_LIST ? operand->items : operand;
}

/* Fills in the decoded fields. Whoever makes an instruction with an effect calls this. */
void ptx_decode(struct ptx_insn *insn);

static inline bool ptx_acquires(const struct ptx_insn *insn)
{
    return insn->order == PTX_ORDER_ACQUIRE || insn->order >= PTX_ORDER_ACQ_REL;
}

static inline bool ptx_releases(const struct ptx_insn *insn)
{
    return insn->order >= PTX_ORDER_RELEASE;
}

/* Whether its scope ends at the block or the cluster. */
static inline bool ptx_stays_in_cluster(const struct ptx_insn *insn)
{
    return insn->scope == PTX_SCOPE_CTA || insn->scope == PTX_SCOPE_CLUSTER;
}

struct ptx_register {
    const char *name;
    enum ptx_type type;
};

struct ptx_function {
    const char *name;
    uint32_t index; /* in module->functions */
    uint32_t unit, line;
    bool is_kernel, defined; /* one that is not defined may be a device service, such as vprintf */
    bool address_taken;      /* known once ptx_kernel_prepare has met an indirect call */
    /* Results, then parameters, then (once parsed) the body's local and param variables. */
    const struct ptx_variable **variables;
    uint32_t result_count, param_count, variable_count;
    uint32_t param_bytes;                                         /* of a kernel */
    uint32_t max_threads[3], required_threads[3], cluster_dim[3]; /* zeros if not given */
    uint32_t max_registers, min_blocks_per_sm, max_cluster_rank;
    bool explicit_cluster;

    const char *text; /* the whole definition, which starts on `line` */
    size_t text_length;
    /* The body, once parsed. Scopes are resolved, and only registers in use are listed. */
    const struct ptx_insn *insns;
    const struct ptx_register *registers;
    uint32_t insn_count, register_count;
    struct ptx_function_state *state; /* the parser's own */
};

/* One PTX text. A module has several if it was built with separate compilation. */
struct ptx_unit {
    const char *text;
    size_t length;
    uint32_t version;   /* 90 for PTX 9.0 */
    uint32_t target;    /* 75 for sm_75 */
    char target_suffix; /* 'a' for sm_90a, 'f' for sm_100f, or 0 */
};

struct ptx_module {
    struct arena arena;
    struct ptx_unit *units;
    struct ptx_function **functions;
    struct ptx_variable **variables;
    uint32_t unit_count, function_count, variable_count;
    struct ptx_module_state *state; /* the parser's own */
};

/* Static shared memory starts here in a block's window, as on an H100. */
enum { PTX_RESERVED_SHARED = 1024 };

struct ptx_shared_place {
    uint32_t variable, address;
};

/* A kernel with all that it can reach. */
struct ptx_kernel {
    const struct ptx_module *module;
    const struct ptx_function *entry;
    /* All parsed, entry first. An indirect call reaches every device function whose address is
     * taken. Functions that are not defined are listed too. */
    const struct ptx_function **functions;
    uint32_t function_count;
    const struct ptx_shared_place *shared; /* of the shared variables in reach, by rising index */
    uint32_t shared_count;
    uint32_t static_shared, dynamic_shared_address;
    uint32_t shared_alignment;         /* what the generic address of shared address 0 needs */
    uint32_t local_bytes, const_bytes; /* as declared, for cudaFuncGetAttributes */
};

/* Of a shared variable that the kernel can reach. */
uint32_t ptx_shared_address(const struct ptx_kernel *kernel, const struct ptx_variable *variable);

/* Copies the string at a label of the .debug_str section. If there is none, `string` stays. */
void ptx_debug_string(const struct ptx_unit *unit, const char *label, char *string, size_t size);

enum ptx_status {
    PTX_OK,
    PTX_MALFORMED,
    PTX_UNSUPPORTED,
    PTX_NO_MEMORY,
    PTX_NOT_PTX,         /* the text does not start with .version */
    PTX_UNKNOWN_VERSION, /* there is no such .version, or not yet */
};

/* `text` is one line that says what is wrong and gives the PTX line's number and text. */
struct ptx_error {
    enum ptx_status status;
    uint32_t line;
    char text[512];
};

/* Limits, past which a module is refused as PTX_UNSUPPORTED. */
enum {
    PTX_MAX_TEXT = 1 << 30, /* bytes in one unit */
    PTX_MAX_NESTING = 256,  /* of scopes and parentheses */
};

/* Fills in an error that belongs to no line. Returns false. */
bool ptx_error_set(struct ptx_error *error, enum ptx_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Reads the declarations of each text and links them. It copies the texts. */
struct ptx_module *ptx_module_parse(const char *const *texts, const size_t *lengths, uint32_t count,
                                    struct ptx_error *error);
void ptx_module_release(struct ptx_module *module);
const struct ptx_function *ptx_find_function(const struct ptx_module *module, const char *name);
const struct ptx_variable *ptx_find_variable(const struct ptx_module *module, const char *name);

/* Parses the body unless that has been tried. */
bool ptx_parse_body(struct ptx_module *module, struct ptx_function *function,
                    struct ptx_error *error);

/* For a text that is a whole program, before any body is parsed: like ptxas, this defines the
 * variables that are only declared. */
void ptx_module_define_externs(struct ptx_module *module);
/* Parses every body now, for PTX that has not been through ptxas, and also refuses what ptxas would
 * although we could run it. Gaps pass, and so do bodies that were parsed before. */
bool ptx_module_check(struct ptx_module *module, struct ptx_error *error);

/* Parses and checks what the kernel can reach. Fails with PTX_UNSUPPORTED at the first gap. */
const struct ptx_kernel *ptx_kernel_prepare(struct ptx_module *module,
                                            const struct ptx_function *entry,
                                            struct ptx_error *error);

/* Something that a kernel can reach and we lack. */
struct ptx_gap {
    const char *what; /* an instruction with its modifiers, or a special register */
    const struct ptx_function *function;
    uint32_t line;
    const char *text; /* where the instruction starts in the unit's text */
};

/* Calls `report` for each gap that the kernel can reach, and then returns what ptx_kernel_prepare
 * would if there were none. The result must not be compiled. NULL means malformed PTX. */
const struct ptx_kernel *ptx_kernel_gaps(struct ptx_module *module,
                                         const struct ptx_function *entry,
                                         void (*report)(const struct ptx_gap *gap, void *context),
                                         void *context, struct ptx_error *error);

#endif
