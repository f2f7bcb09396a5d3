/* What the parser's files share. ptx/module.h is the interface for everyone else. */
#ifndef HOSTWARP_PTX_PARSER_H
#define HOSTWARP_PTX_PARSER_H

#include "ptx/lexer.h"

/* In rising order of the claim that a definition has on its name. */
enum linkage { LINK_STATIC, LINK_EXTERN, LINK_WEAK, LINK_COMMON, LINK_VISIBLE };

/* What a name means at module level. All declarations of one entity share a symbol, and the
 * definition that wins overwrites the variable or function in place. */
struct symbol {
    struct ptx_variable *variable;
    struct ptx_function *function;
    enum linkage linkage;    /* of the definition */
    const char *declared_at; /* the first mention, in the text of some unit */
    bool opaque;             /* a .texref, .samplerref or .surfref */
};

struct unit_state {
    struct ptx_names symbols;
    struct ptx_names files; /* the path, by the bytes of a uint32_t */
};

struct ptx_module_state {
    struct unit_state *units;
    struct ptx_names exported;
    struct ptx_names forms; /* struct form, by an instruction's spelling with all its suffixes */
    uint64_t initializer_budget; /* bytes; sparse arrays must not make memory outgrow the text */
    uint64_t numbered_budget;    /* bytes; likewise for the names that `name<n>` stands for */
    uint64_t const_bytes;
    const struct ptx_error *objection; /* the first, or NULL */
    bool vets;                         /* ptx_module_check is running */
    bool addresses_known;
};

/* A declaration of global, const or shared variables in a body, read with the module. */
struct hoisted {
    const char *start;
    struct token after;
    uint32_t first, count; /* in module->variables */
};

struct ptx_function_state {
    struct token body; /* its opening brace */
    struct hoisted *hoisted;
    uint32_t hoisted_count;
    struct ptx_function *aliasee;
    struct ptx_gap *gaps;
    uint32_t gap_count;
    bool parsed;
    const struct ptx_kernel *reached_by; /* the latest kernel to list it */
    const struct ptx_error *failure;     /* why the body does not parse */
};

/* ---- error.c ---- */

/* Notes a fault that would not stop the code from running. Only ptx_module_check refuses it: other
 * PTX has been through some ptxas, whose word counts for more than ours. */
void ptx_object(struct parser *p, struct token at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* ---- constant.c ---- */

/* The type is s64, u64, f64, or f32 for a `0f` literal, whose bits are kept exactly. */
struct constant {
    enum ptx_type type;
    uint64_t bits;
};

struct constant ptx_parse_constant(struct parser *p);
uint64_t ptx_parse_integer(struct parser *p);
/* One integer literal that fits 32 bits. */
uint32_t ptx_parse_count(struct parser *p);
/* `+ n` or `- n` after a name, or else 0. */
int64_t ptx_parse_offset(struct parser *p);
uint64_t ptx_constant_as(struct parser *p, struct token at, struct constant value,
                         enum ptx_type type);

/* ---- variable.c and initializer.c ---- */

enum { MAX_VECTOR = 8, MAX_DIMENSIONS = 16 };

/* What precedes the names in a declaration. */
struct specifier {
    enum ptx_space space; /* PTX_GENERIC for .reg */
    enum ptx_type type;
    uint32_t align, vector;
    bool managed, opaque;
};

/* The lengths of an array, outermost first; a vector is its last dimension. */
struct extent {
    uint64_t lengths[MAX_DIMENSIONS + 1];
    unsigned count;
};

enum ptx_type ptx_type_named(struct span name);
enum linkage ptx_parse_linkage(struct parser *p);
bool ptx_parse_attributes(struct parser *p);
/* Whether the token is a state space or .reg. */
/* The token after any `.align n`, which may come before a state space. It takes none. */
struct token ptx_past_alignments(struct parser *p);
bool ptx_starts_declaration(struct token token);
/* Whether it starts the declaration of something that is in module->variables. */
bool ptx_starts_module_variable(struct token token);
struct specifier ptx_parse_specifier(struct parser *p);
/* The `<3>` of `name<3>`, which stands for name0, name1 and name2. */
uint32_t ptx_parse_numbering(struct parser *p, struct token name);
/* One of those names, in the module's arena. */
struct token ptx_numbered_name(struct parser *p, struct token name, uint32_t number);
/* The dimensions after a name. */
struct ptx_variable ptx_parse_declarator(struct parser *p, struct token name,
                                         const struct specifier *specifier, struct extent *extent);
/* A declaration of global, const or shared variables. `locals` holds those of the same body, or is
 * NULL at module level. */
void ptx_parse_module_variables(struct parser *p, enum linkage linkage, struct ptx_names *locals);
/* What follows `=`. It also sets the size of an array declared with `[]`. */
void ptx_parse_initializer(struct parser *p, struct ptx_variable *variable,
                           const struct extent *extent, const struct ptx_names *locals);

/* ---- link.c ---- */

struct symbol *ptx_lookup(const struct parser *p, struct span name);
/* The symbol that a declaration refers to, made if it is the first. */
struct symbol *ptx_declare_symbol(struct parser *p, struct token name, enum linkage linkage,
                                  bool is_function);
/* Appends an undefined variable to the module. */
struct ptx_variable *ptx_add_variable(struct parser *p);
/* Each keeps the declaration if it has a better claim than the symbol's present one. */
void ptx_link_variable(struct parser *p, struct token name, struct symbol *symbol,
                       enum linkage linkage, struct ptx_variable variable);
void ptx_link_function(struct parser *p, struct token name, enum linkage linkage,
                       struct ptx_function function);
void ptx_link_alias(struct parser *p, struct token alias, struct token aliasee);
/* After the last unit. */
void ptx_link_finish(struct ptx_module *module);

/* ---- supplement.c ---- */

/* A further unit that defines functions which the module only declares, or NULL. */
const char *ptx_supplement(const struct ptx_module *module);
/* The function itself, or the one that it is an alias of. */
struct ptx_function *ptx_resolve_alias(struct ptx_function *function);

/* ---- unit.c, function.c and skip.c ---- */

void ptx_parse_unit(struct parser *p);
void ptx_parse_pragma(struct parser *p);
void ptx_parse_file(struct parser *p);
void ptx_parse_function(struct parser *p, enum linkage linkage);
/* Results, name, parameters and directives. Returns the name. */
struct token ptx_parse_signature(struct parser *p, struct ptx_function *function);
void ptx_add_gap(struct parser *p, struct ptx_function *function, struct token at,
                 const char *what);
/* Passes the braces that start at the next token, and returns their end. With `function`, it hoists
 * the module-level variables that are declared inside. */
const char *ptx_skip_block(struct parser *p, struct ptx_function_state *function);

#endif
